// A client's log, for the app's developers. Petal itself writes to no file or stream but the wallet.
#pragma once

#include <functional>
#include <string_view>

namespace petal {

enum class LogLevel {
    debug,    ///< Progress, up to ten lines a second.
    info,     ///< Runs, peers, transactions and reorgs.
    warning,  ///< What Petal has dealt with, such as a lying peer or a damaged file.
    error,    ///< Why a run failed.
};

[[nodiscard]] std::string_view to_string(LogLevel level);

struct LogOptions {
    /// Gets one printable line, which lives until it returns. It is called on the thread that does the work,
    /// which waits for it, so it must be quick and thread-safe, and must not throw or call the client.
    std::function<void(LogLevel, std::string_view line)> sink;
    /// The least that is passed on.
    LogLevel level = LogLevel::info;
    /// If false, no line holds a Bitcoin address, a txid, a key or an amount of the wallet's; lines still
    /// name peers and block heights. No line ever holds a private key.
    bool sensitive = false;
};

}  // namespace petal
