// The command that talks to peers.
#include <limits>

#include <fmt/core.h>

#include "json_views.hpp"
#include "sync_run.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

void sync(const Arguments& arguments) {
    catch_stop_signals();
    SyncOptions options = read_connection_options(arguments);
    options.follow = arguments.has("--follow");
    if (arguments.has("--until")) {
        options.until = arguments.integer<Height>("--until", 0, std::numeric_limits<Height>::max());
    }
    if (arguments.has("--witnesses"))
        options.witnesses = arguments.integer<std::uint32_t>("--witnesses", 1, 2);
    if (arguments.has("--unconfirmed") && arguments.has("--no-unconfirmed"))
        throw UsageError("give --unconfirmed or --no-unconfirmed, not both");
    if (arguments.has("--unconfirmed")) options.unconfirmed = Unconfirmed::fetch;
    if (arguments.has("--no-unconfirmed")) options.unconfirmed = Unconfirmed::off;
    options.max_data = arguments.parsed("--max-data", parse_data_size);

    Client client = must(Client::open(arguments.wallet()));
    run_sync(client, options, arguments.json());

    const Status status = must(client.status());
    const std::string data_used = fmt::format("Data used: {}.", describe_traffic(status));
    if (options.follow) return report(data_used);  // Standard output is for its events.
    if (arguments.json()) return print_status_json(status);
    const Balance balance = must(client.balance());
    print_line(fmt::format("Scanned to height {}, {}.", status.scanned_height,
                           !status.cross_checked             ? "not cross-checked"
                           : status.mode == ScanMode::blocks ? "from whole blocks"
                                                             : "cross-checked by two peers"));
    print_line(fmt::format("Confirmed balance{}: {} {}", balance.complete ? "" : " so far",
                           format_amount(balance.confirmed), client.network().ticker));
    if (balance.with_tokens != 0) {
        print_line(fmt::format("Of that, {} {} is held with tokens, which Petal does not spend.",
                               format_amount(balance.with_tokens), client.network().ticker));
    }
    if (options.unconfirmed == Unconfirmed::fetch)
        print_line(fmt::format("Pending: {} {}", format_change(balance.pending), client.network().ticker));
    print_line(data_used);
}

}  // namespace

std::vector<Command> sync_commands() {
    return {
        {"sync", "Scan the chain for the wallet's transactions",
         with_route_options(
             {connect_option(),
              {"--follow", "", "Stay at the tip, see unconfirmed payments, and print each event"},
              {"--unconfirmed", "", "Also fetch the peers' mempools before ending"},
              {"--no-unconfirmed", "", "Follow blocks alone"},
              {"--max-data", "SIZE", "Stop, with progress kept, before using this much data, such as 200MB"},
              {"--until", "HEIGHT", "Succeed once this height is scanned"},
              timeout_option(),
              {"--witnesses", "1|2", "How many different peers to ask for each block (default: 2)"}}),
         sync}};
}

}  // namespace petal::cli
