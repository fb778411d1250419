// What a command is. Each group of commands describes itself as data, which main.cpp hands to the parser.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "petal/result.hpp"

namespace petal::cli {

/// Ends the command with exit code 1. An empty message prints nothing.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Ends it with exit code 2.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The value, or a `Failure` with the error's message.
template <typename T>
T must(Result<T> result) {
    if (!result) throw Failure(result.error().message);
    if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// The value, or a `UsageError` that names the option which it came from.
template <typename T>
T usable(std::string_view option, Result<T> result) {
    if (!result) throw UsageError(std::string(option) + ": " + result.error().message);
    return std::move(*result);
}

/// What was typed, under each option's name.
class Arguments {
public:
    void add(const std::string& name, std::string value) { values_[name].push_back(std::move(value)); }

    [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
    [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
    /// The last value. The option is a required one, or `has` holds.
    [[nodiscard]] const std::string& text(const std::string& name) const { return values_.at(name).back(); }

    /// Nothing if the option is absent, and a `UsageError` if `parse` refuses its value.
    template <typename Parse>
    [[nodiscard]] auto parsed(const std::string& name, Parse&& parse) const {
        return has(name) ? std::optional(usable(name, parse(text(name)))) : std::nullopt;
    }

    /// A whole number, in decimal or after `0x`. Like `text`, it needs the option to be there.
    template <typename T>
    [[nodiscard]] T integer(const std::string& name, T least, T most) const {
        return static_cast<T>(wide_integer(name, least, most));
    }

    [[nodiscard]] bool json() const { return has("--json"); }
    /// `--wallet`, or else the default that the environment gives.
    [[nodiscard]] std::filesystem::path wallet() const;

private:
    [[nodiscard]] std::uint64_t wide_integer(const std::string& name, std::uint64_t least,
                                             std::uint64_t most) const;

    std::map<std::string, std::vector<std::string>> values_;
};

enum class Occurs { optional, once, any, at_least_once };

struct Option {
    /// `--name`, or `NAME` for a positional argument.
    std::string name;
    /// What the help calls its value. Empty for a flag and for a positional argument.
    std::string value;
    std::string help;
    Occurs occurs = Occurs::optional;
};

struct Command {
    /// The words that choose it, such as `sync` or `filter build`. A group comes before its members.
    std::string path;
    std::string summary;
    std::vector<Option> options;
    /// Null for a group.
    void (*run)(const Arguments&) = nullptr;
};

[[nodiscard]] std::vector<Command> setup_commands();
[[nodiscard]] std::vector<Command> sync_commands();
[[nodiscard]] std::vector<Command> query_commands();
[[nodiscard]] std::vector<Command> spend_commands();
[[nodiscard]] std::vector<Command> privacy_commands();
[[nodiscard]] std::vector<Command> broadcast_commands();
[[nodiscard]] std::vector<Command> demo_commands();
[[nodiscard]] std::vector<Command> filter_commands();
/// Only in a build with petal::relay.
[[nodiscard]] std::vector<Command> relay_commands();

inline constexpr std::string_view privacy_settings =
    "auto (the default), own-node, frugal, balanced, wide, max, a false-positive rate, or a month's data, as "
    "50MB";

/// Nothing if the variable is unset or empty.
[[nodiscard]] std::optional<std::string> environment(const char* name);

/// The bytes of a file, or of standard input for `-`. Fails past `max_megabytes`, without reading the rest.
[[nodiscard]] std::string read_input(const std::string& path, std::size_t max_megabytes);
/// Makes or replaces a file.
void write_output(const std::string& path, std::string_view contents);
/// A PSBT or a transaction: the argument itself, or the bytes of the file that it names.
[[nodiscard]] std::string read_pasted(const std::string& argument);

}  // namespace petal::cli
