#include "client/log.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace petal {

std::string_view to_string(LogLevel level) {
    constexpr std::array<std::string_view, 4> names{"debug", "info", "warning", "error"};
    return names.at(static_cast<std::size_t>(level));
}

namespace client {
namespace {

/// The shortest address has 26 characters.
constexpr std::size_t longest_word = 24;

struct Line {
    LogLevel level;
    std::string text;
    /// Follows the text in a sensitive log.
    std::string secret;
};

bool is_alphanumeric(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::string_view source_of(ScanMode mode) {
    constexpr std::array<std::string_view, 3> names{"Bloom filters", "compact filters", "whole blocks"};
    return names.at(static_cast<std::size_t>(mode));
}

Line line_for(const Event& event) {
    using enum LogLevel;
    return std::visit(
        Overloaded{
            [](const Progress& now) {
                return Line{debug,
                            fmt::format("pass {} is at block {} of {}, with {} peers{}{}", now.pass,
                                        now.reached, now.last, now.peers,
                                        now.waiting_for.empty() ? "" : "; waiting for ", now.waiting_for)};
            },
            [](const PeerConnected& peer) {
                return Line{info, fmt::format("connected to {} ({}){}", peer.peer, peer.user_agent,
                                              peer.encrypted ? ", encrypted" : "")};
            },
            [](const PeerDropped& peer) {
                return Line{peer.misbehaved ? warning : info,
                            fmt::format("dropped {}: {}", peer.peer, peer.reason)};
            },
            [](const TransactionChanged& changed) {
                const HistoryEntry& entry = changed.entry;
                return Line{info, fmt::format("a transaction is {}", to_string(entry.state)),
                            fmt::format(": {}, of {} satoshis", entry.txid.hex(), entry.amount)};
            },
            [](const Reorg& reorg) {
                return Line{info, fmt::format("blocks {} to {} were replaced", reorg.fork_height + 1,
                                              reorg.old_height)};
            },
            [](const ModeChanged& changed) {
                return Line{info, fmt::format("changed to {}: {}", source_of(changed.mode), changed.reason)};
            },
            [](const Warning& given) {
                return Line{warning, given.message};
            },
            [](const Synced& synced) {
                return Line{info, fmt::format("synced to block {}", synced.status.scanned_height)};
            },
            [](const Stopped& stopped) {
                return stopped.error ? Line{error, "failed: " + stopped.error->message}
                                     : Line{info, "stopped"};
            },
            [](const BroadcastChanged& changed) {
                const Broadcast& sent = changed.broadcast;
                return Line{info, fmt::format("a broadcast is {}", to_string(sent.state)),
                            fmt::format(": {} {}", sent.txid.hex(), sent.note)};
            },
        },
        event);
}

}  // namespace

std::string redact(std::string_view text) {
    std::string safe;
    for (auto word = text.begin(); word != text.end();) {
        const auto end = std::max(std::find_if_not(word, text.end(), is_alphanumeric), word + 1);
        const std::string_view piece(word, end);
        safe += piece.size() > longest_word ? "[hidden]" : piece;
        word = end;
    }
    return safe;
}

void Log::configure(LogOptions options) {
    auto other = options.sink ? std::make_shared<const LogOptions>(std::move(options)) : nullptr;
    const std::lock_guard lock(mutex_);
    options_.swap(other);
}

std::shared_ptr<const LogOptions> Log::options() const {
    const std::lock_guard lock(mutex_);
    return options_;
}

void Log::write(LogLevel level, std::string_view text) const {
    const std::shared_ptr<const LogOptions> now = options();
    if (now && level >= now->level) now->sink(level, now->sensitive ? std::string(text) : redact(text));
}

void Log::write(const Event& event) const {
    const std::shared_ptr<const LogOptions> now = options();
    if (!now) return;
    const Line line = line_for(event);
    if (line.level >= now->level)
        now->sink(line.level, now->sensitive ? line.text + line.secret : redact(line.text));
}

}  // namespace client
}  // namespace petal
