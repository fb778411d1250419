#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace petal::test {
namespace {

std::string read_text(const std::filesystem::path& path) {
    const Bytes bytes = read_file(path);
    return {bytes.begin(), bytes.end()};
}

template <typename Condition>
bool poll_until(std::chrono::milliseconds limit, Condition&& met) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!met()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

}  // namespace

Process::Process(const std::vector<std::string>& argv) {
    std::vector<char*> pointers;
    pointers.reserve(argv.size() + 1);
    for (const std::string& argument : argv) pointers.push_back(const_cast<char*>(argument.c_str()));
    pointers.push_back(nullptr);

    const std::filesystem::path out_path = files_.path() / "out";
    const std::filesystem::path err_path = files_.path() / "err";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out_path.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err_path.c_str(), O_WRONLY | O_CREAT, 0600);
    const int error = posix_spawnp(&pid_, argv.at(0).c_str(), &actions, nullptr, pointers.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + argv[0]);
}

Process::~Process() {
    if (result_) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

void Process::signal(int number) {
    if (running()) kill(pid_, number);
}

bool Process::running() {
    if (result_) return false;
    int status = 0;
    rusage usage{};
    const pid_t ended = wait4(pid_, &status, WNOHANG, &usage);
    if (ended < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for a child");
    if (ended == 0) return true;
    const int exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result_ = ProcessResult{exit_code, out(), err(), usage.ru_maxrss};
    return false;
}

ProcessResult Process::wait(std::chrono::milliseconds limit) {
    poll_until(limit, [this] { return !running(); });
    if (!result_) throw std::runtime_error("a child did not end in time; it wrote:\n" + out() + err());
    return *result_;
}

std::string Process::out() const {
    return read_text(files_.path() / "out");
}

std::string Process::err() const {
    return read_text(files_.path() / "err");
}

bool Process::wait_for_output(std::string_view text, std::chrono::milliseconds limit) {
    const auto written = [&] {
        return out().find(text) != std::string::npos || err().find(text) != std::string::npos;
    };
    poll_until(limit, [&] { return written() || !running(); });
    return written();
}

ProcessResult run(const std::vector<std::string>& argv) {
    return Process(argv).wait();
}

}  // namespace petal::test
