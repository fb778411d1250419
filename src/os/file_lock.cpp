#include "os/file_lock.hpp"

#include <cerrno>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fmt/core.h>

#include "base/interruption.hpp"
#include "petal/bytes.hpp"

namespace petal::os {

Result<FileLock> FileLock::open(const std::filesystem::path& path) {
    std::error_code ignored;
    const int mode = std::filesystem::is_directory(path, ignored) ? O_RDONLY : O_RDWR | O_CREAT;
    const int descriptor = ::open(path.c_str(), mode | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor >= 0) return FileLock(descriptor);
    const std::string cause = std::generic_category().message(errno);
    return fail(ErrorCode::storage, fmt::format("cannot open {}: {}", printable(path.string()), cause));
}

FileLock::FileLock(FileLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

FileLock::~FileLock() {
    if (descriptor_ < 0) return;
    unlock();  // A child that has been forked, and not yet started its program, shares the descriptor.
    ::close(descriptor_);
}

void FileLock::lock() {
    // Nothing could wake a thread that waits in `flock`.
    while (Interruption::possible()) {
        if (try_lock()) return;
        if (Interruption::out_of_patience()) throw Interrupted();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    while (::flock(descriptor_, LOCK_EX) != 0 && errno == EINTR) {
    }
}

bool FileLock::try_lock() {
    return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
}

void FileLock::unlock() {
    ::flock(descriptor_, LOCK_UN);
}

void FileLock::sync() {
    ::fsync(descriptor_);
}

}  // namespace petal::os
