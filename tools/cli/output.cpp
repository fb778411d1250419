#include "output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "command.hpp"
#include "remedy_flags.hpp"

namespace petal::cli {
namespace {

[[noreturn]] void fail_to_write() {
    // A reader such as `head` that has seen enough needs no telling.
    if (errno == EPIPE) throw Failure("");
    throw Failure("cannot write to standard output: " + std::generic_category().message(errno));
}

bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}

bool is_lower(char c) {
    return c >= 'a' && c <= 'z';
}

bool is_alphanumeric(char c) {
    return is_upper(c) || is_lower(c) || (c >= '0' && c <= '9');
}

/// Goes by shape, since a mistyped or cut key is nearly as secret as a valid one. Only base58 mixes cases.
bool may_be_private_key(std::string_view word, bool cut_short) {
    constexpr std::size_t longest_base58_address = 35;
    constexpr std::size_t harmless_prefix = 12;
    if (word.size() <= harmless_prefix || word.substr(1, 3) == "pub") return false;
    if (word.substr(1, 3) == "prv") return true;
    return (cut_short || word.size() > longest_base58_address) &&
           std::any_of(word.begin(), word.end(), is_upper) && std::any_of(word.begin(), word.end(), is_lower);
}

std::string without_private_keys(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const auto word_end = std::find_if_not(text.begin(), text.end(), is_alphanumeric);
        const std::string_view word = text.substr(0, std::max<std::size_t>(word_end - text.begin(), 1));
        text.remove_prefix(word.size());
        safe += may_be_private_key(word, text.starts_with("...")) ? "<hidden>" : word;
    }
    return safe;
}

}  // namespace

void prepare_output() {
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    // A closed stream's number would go to the next file or socket opened, and our output with it.
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
}

void print(std::string_view text) {
    if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) fail_to_write();
}

void print_line(std::string_view line) {
    print(line);
    print("\n");
}

void flush() {
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_to_write();
}

void report(std::string_view line) {
    std::fputs((without_private_keys(with_flags(std::string(line))) + '\n').c_str(), stderr);
}

void Table::add(std::vector<std::string> row) {
    for (std::size_t i = 0; i < widths_.size(); ++i) widths_[i] = std::max(widths_[i], row.at(i).size());
    rows_.push_back(std::move(row));
}

void Table::print(std::string_view indent) const {
    constexpr std::size_t gutter = 2;
    std::string line;
    for (const std::vector<std::string>& row : rows_) {
        line = indent;
        for (std::size_t i = 0; i < widths_.size(); ++i) {
            const std::size_t padding = widths_[i] - row[i].size();
            const std::size_t before = alignment_[i] == 'r' ? padding : 0;
            line.append(before, ' ').append(row[i]).append(padding - before + gutter, ' ');
        }
        line.erase(line.find_last_not_of(' ') + 1);
        print_line(line);
    }
}

}  // namespace petal::cli
