// Runs a sync in the foreground: shows its progress and events, and stops it on a signal.
#pragma once

#include "command.hpp"
#include "petal/client.hpp"

namespace petal::cli {

/// From now on, SIGINT and SIGTERM end `run_sync` in good order, also if they come before it starts.
void catch_stop_signals();
[[nodiscard]] bool stop_signalled();
/// The longest that a signal waits to be noticed.
inline constexpr std::chrono::milliseconds signal_poll_interval{100};

[[nodiscard]] Option connect_option();
[[nodiscard]] Option timeout_option();
/// Adds those for added peers, for the proxy and for encryption.
[[nodiscard]] std::vector<Option> with_route_options(std::vector<Option> options);
/// The options that those three set.
[[nodiscard]] SyncOptions read_connection_options(const Arguments& arguments);

/// Returns once the run has reached its goal. A run that follows also ends well on a signal, and on a timeout
/// at the tip. Any other end is a `Failure`. Only a run that follows prints to standard output.
/// `on_event` gets each event once it has been shown.
ScanTotals run_sync(Client& client, const SyncOptions& options, bool json,
                    const std::function<void(const Event&)>& on_event = {});

}  // namespace petal::cli
