#include "sync_run.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <csignal>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "json_views.hpp"
#include "net/socks5.hpp"
#include "os/terminal.hpp"
#include "progress.hpp"
#include "remedy_flags.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

std::atomic<bool> stop_requested{false};

Result<std::chrono::milliseconds> parse_timeout(std::string_view text) {
    constexpr double max_seconds = 1e9;
    const double seconds = parse_number<double>(text).value_or(0);
    if (seconds > 0 && seconds <= max_seconds) {
        return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
    }
    return fail(ErrorCode::invalid_argument,
                fmt::format("'{}' is not a number of seconds above 0 and at most {:.0f}", printable(text),
                            max_seconds));
}

Result<Encryption> parse_encryption(std::string_view text) {
    if (text == "prefer") return Encryption::prefer;
    if (text == "require") return Encryption::require;
    if (text == "off") return Encryption::off;
    return fail(ErrorCode::invalid_argument,
                fmt::format("'{}' is not prefer, require or off", printable(text)));
}

/// Shows each event, and remembers what decides the exit code.
class EventPrinter {
public:
    EventPrinter(const Network& network, const SyncOptions& options, bool json)
        : network_(network), options_(options), json_(json) {}

    void operator()(const Progress& progress) {
        totals = progress.totals;
        display.update(progress);
    }

    void operator()(const PeerConnected& event) {
        last_failures_.erase(event.peer);
        emit("peer_connected",
             Json::object(
                 {{"peer", event.peer}, {"user_agent", event.user_agent}, {"encrypted", event.encrypted}}),
             fmt::format("Connected to {} {} ({})", event.peer, event.user_agent,
                         event.encrypted ? "encrypted" : "not encrypted"));
    }

    void operator()(const PeerDropped& event) {
        // Strangers' nodes come and go all the time, but one that the user named is worth a line.
        const bool news = !options_.peers.empty() &&
                          std::exchange(last_failures_[event.peer], event.reason) != event.reason;
        emit("peer_dropped",
             Json::object({{"peer", event.peer}, {"reason", event.reason}, {"misbehaved", event.misbehaved}}),
             fmt::format("Dropped {}{}: {}", event.misbehaved ? "misbehaving peer " : "", event.peer,
                         event.reason),
             event.misbehaved || news);
    }

    void operator()(const TransactionChanged& event) {
        if (!options_.follow) return;
        const HistoryEntry& entry = event.entry;
        emit("transaction", to_json(entry),
             fmt::format("{} {} {}{}: {}", format_change(entry.amount), network_.ticker,
                         to_string(entry.state),
                         entry.height ? fmt::format(" at height {}", *entry.height) : "", entry.txid.hex()));
    }

    void operator()(const BroadcastChanged& event) {
        emit("broadcast", to_json(event.broadcast), describe(event.broadcast), !event.broadcast.note.empty());
    }

    void operator()(const Reorg& event) {
        emit("reorg",
             Json::object({{"fork_height", event.fork_height},
                           {"old_height", event.old_height},
                           {"old_hash", event.old_hash.hex()},
                           {"undone", to_json(event.undone)}}),
             fmt::format("Reorg: blocks {} to {} were replaced, which undid {} of the wallet's",
                         event.fork_height + 1, event.old_height,
                         format_count(event.undone.size(), "transaction")),
             true);
    }

    void operator()(const ModeChanged& event) {
        constexpr std::array<std::string_view, 3> sources{"a Bloom filter (BIP37)",
                                                          "compact filters (BIP157)", "whole blocks"};
        emit(
            "mode_changed",
            Json::object({{"mode", std::string(to_string(event.mode))}, {"reason", event.reason}}),
            fmt::format("Changing to {}: {}", sources.at(static_cast<std::size_t>(event.mode)), event.reason),
            true);
    }

    void operator()(const Warning& event) {
        emit("warning", Json::object({{"message", event.message}}), "Warning: " + event.message, true);
    }

    void operator()(const Synced& event) {
        synced = true;
        display.finish();
        emit("synced", to_json(event.status),
             fmt::format("Synced to height {}", event.status.scanned_height));
    }

    void operator()(const Stopped& event) { stopped = event; }

    ProgressDisplay display;
    ScanTotals totals;
    bool synced = false;
    std::optional<Stopped> stopped;

private:
    /// An alert reaches standard error whether or not events are being printed.
    void emit(const char* name, const Json& fields, const std::string& text, bool alert = false) {
        if (options_.follow || alert) display.erase();
        if (options_.follow) {
            print_line(json_ ? json_line(joined(Json::object({{"event", name}}), fields)) : with_flags(text));
            flush();
        }
        const bool on_screen = options_.follow && !json_ && os::is_terminal(os::Stream::output) &&
                               os::is_terminal(os::Stream::error);
        if (alert && !on_screen) report(text);
    }

    const Network& network_;
    const SyncOptions& options_;
    bool json_;
    /// Of the named peers, so that retries do not repeat one line.
    std::map<std::string, std::string> last_failures_;
};

bool at_goal(const Status& status, const SyncOptions& options) {
    return status.scanned_height >=
           std::min(status.header_height, options.until.value_or(status.header_height));
}

}  // namespace

void catch_stop_signals() {
    // Without SA_RESTART, a signal also ends a write to a reader that has stalled.
    struct sigaction action {};
    action.sa_handler = [](int) { stop_requested = true; };
    for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
}

bool stop_signalled() {
    return stop_requested;
}

Option connect_option() {
    return {"--connect", "HOST[:PORT]",
            "Use this trusted node, which may be sent the Bloom filter, and discover no others; repeat it "
            "for more",
            Occurs::any};
}

Option timeout_option() {
    return {"--timeout", "SECONDS", "End the run after this long"};
}

std::vector<Option> with_route_options(std::vector<Option> options) {
    options.insert(
        options.end(),
        {{"--add-peer", "HOST[:PORT]", "Try this peer first, as a stranger; repeat it for more", Occurs::any},
         {"--proxy", "HOST:PORT", "Connect only through this SOCKS5 proxy, such as Tor's 127.0.0.1:9050"},
         {"--encryption", "prefer|require|off", "Whether to use BIP324 (default: prefer)"},
         {"--require-encryption", "", "Short for --encryption require"}});
    return options;
}

SyncOptions read_connection_options(const Arguments& arguments) {
    SyncOptions options{.peers = arguments.all("--connect"),
                        .timeout = arguments.parsed("--timeout", parse_timeout),
                        .added_peers = arguments.all("--add-peer")};
    constexpr std::uint16_t any_port = 1;
    for (const std::string& peer : options.peers) usable("--connect", Endpoint::parse(peer, any_port));
    for (const std::string& peer : options.added_peers) usable("--add-peer", Endpoint::parse(peer, any_port));
    if (const std::optional<Endpoint> proxy = arguments.parsed("--proxy", net::parse_proxy))
        options.proxy = proxy->text();
    const bool required = arguments.has("--require-encryption");
    options.encryption = arguments.parsed("--encryption", parse_encryption)
                             .value_or(required ? Encryption::require : Encryption::prefer);
    if (required && options.encryption != Encryption::require)
        throw UsageError("--require-encryption contradicts --encryption");
    return options;
}

ScanTotals run_sync(Client& client, const SyncOptions& options, bool json,
                    const std::function<void(const Event&)>& on_event) {
    EventPrinter printer(client.network(), options, json);
    must(client.start(options));
    bool interrupted = false;
    while (!printer.stopped) {
        if (stop_requested && !std::exchange(interrupted, true)) client.stop();
        if (const std::optional<Event> event = client.next_event(signal_poll_interval)) {
            std::visit(printer, *event);
            if (on_event) on_event(*event);
        }
        printer.display.tick();
    }

    if (const std::optional<Error>& error = printer.stopped->error) {
        const bool followed_to_the_end = options.follow && error->code == ErrorCode::timed_out &&
                                         printer.synced && at_goal(must(client.status()), options);
        if (!followed_to_the_end) throw Failure(error->message);
    } else if (interrupted && !options.follow && !printer.synced) {
        throw Failure("interrupted; progress is saved");
    }
    return printer.totals;
}

}  // namespace petal::cli
