// Stands between SQLite and the system's write call, to count writes, fail them, or look at the files.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <functional>

#include <sqlite3.h>

namespace petal::test {

/// One at a time, made and destroyed while no sync is running.
class WriteHook {
public:
    /// Runs before each write, and returns the `errno` to fail it with, or 0.
    using Before = std::function<int(std::size_t size)>;

    explicit WriteHook(Before before) {
        before_ = std::move(before);
        install(reinterpret_cast<sqlite3_syscall_ptr>(&write_at));
    }
    WriteHook(const WriteHook&) = delete;
    WriteHook& operator=(const WriteHook&) = delete;
    ~WriteHook() { install(nullptr); }

private:
    static ssize_t write_at(int descriptor, const void* bytes, std::size_t size, off_t offset) {
        const int error = before_(size);
        if (error == 0) return ::pwrite(descriptor, bytes, size, offset);
        errno = error;
        return -1;
    }

    static void install(sqlite3_syscall_ptr call) {
        sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
        for (const char* name : {"pwrite", "pwrite64"}) system->xSetSystemCall(system, name, call);
    }

    static inline Before before_;
};

}  // namespace petal::test
