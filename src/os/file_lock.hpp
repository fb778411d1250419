// An advisory lock that the system releases when its holder ends, however that happens.
#pragma once

#include <filesystem>

#include "petal/result.hpp"

namespace petal::os {

/// Each object is a holder of its own, also within one process.
class FileLock {
public:
    /// Opens a directory, or a file, which it makes if need be.
    [[nodiscard]] static Result<FileLock> open(const std::filesystem::path& path);
    FileLock(FileLock&& other) noexcept;
    FileLock& operator=(FileLock&&) = delete;
    ~FileLock();

    void lock();
    [[nodiscard]] bool try_lock();
    void unlock();
    /// Makes what was written to it, or renamed in it, durable.
    void sync();

private:
    explicit FileLock(int descriptor) : descriptor_(descriptor) {}

    int descriptor_;
};

}  // namespace petal::os
