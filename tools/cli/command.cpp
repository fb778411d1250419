#include "command.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <fmt/core.h>

#include "petal/bytes.hpp"

namespace petal::cli {

std::vector<std::string> Arguments::all(const std::string& name) const {
    return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::uint64_t Arguments::wide_integer(const std::string& name, std::uint64_t least,
                                      std::uint64_t most) const {
    const std::string& typed = text(name);
    const bool hex = typed.starts_with("0x");
    const char* const end = typed.data() + typed.size();
    std::uint64_t value = 0;
    const auto [stop, error] = std::from_chars(typed.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10);
    if (error != std::errc{} || stop != end || value < least || value > most) {
        throw UsageError(
            fmt::format("{}: '{}' is not a whole number from {} to {}", name, printable(typed), least, most));
    }
    return value;
}

std::filesystem::path Arguments::wallet() const {
    if (has("--wallet")) {
        if (text("--wallet").empty()) throw UsageError("--wallet: the directory's name is empty");
        return text("--wallet");
    }
    if (const auto wallet = environment("PETAL_WALLET")) return *wallet;
    // The XDG specification says to ignore a relative path.
    if (const auto data = environment("XDG_DATA_HOME"); data && data->starts_with('/')) {
        return std::filesystem::path(*data) / "petal";
    }
    if (const auto home = environment("HOME")) return std::filesystem::path(*home) / ".local/share/petal";
    throw UsageError("HOME is not set, so there is no default wallet; name one with --wallet DIR");
}

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::string read_input(const std::string& path, std::size_t max_megabytes) {
    const auto unreadable = [&](const std::string& cause) {
        return Failure(fmt::format("cannot read '{}': {}", printable(path), cause));
    };
    const auto close = [](std::FILE* file) {
        if (file != stdin) std::fclose(file);
    };
    const std::unique_ptr<std::FILE, decltype(close)> file(
        path == "-" ? stdin : std::fopen(path.c_str(), "rb"), close);
    if (!file) throw unreadable(std::generic_category().message(errno));

    std::string contents;
    std::array<char, 65536> chunk{};
    while (const std::size_t size = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
        contents.append(chunk.data(), size);
        if (contents.size() > max_megabytes * 1'000'000) {
            throw unreadable(fmt::format("it is larger than the limit of {} MB", max_megabytes));
        }
    }
    if (std::ferror(file.get()) != 0) throw unreadable(std::generic_category().message(errno));
    return contents;
}

std::string read_pasted(const std::string& argument) {
    constexpr std::size_t max_megabytes = 200;
    std::error_code ignored;
    // Neither base64 nor hex has a dot, so a name with one is a missing file.
    const bool path = argument == "-" || std::filesystem::exists(argument, ignored) ||
                      (!argument.starts_with("cHNidP") && argument.find('.') != std::string::npos);
    return path ? read_input(argument, max_megabytes) : argument;
}

void write_output(const std::string& path, std::string_view contents) {
    if (std::FILE* const file = std::fopen(path.c_str(), "wb")) {
        const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
        if (std::fclose(file) == 0 && written) return;
    }
    throw Failure(
        fmt::format("cannot write '{}': {}", printable(path), std::generic_category().message(errno)));
}

}  // namespace petal::cli
