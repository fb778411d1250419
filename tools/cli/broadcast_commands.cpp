// The commands that hand a signed transaction to the network, list such transactions, and give one up.
#include <algorithm>
#include <future>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "json_views.hpp"
#include "remedy_flags.hpp"
#include "sync_run.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

void broadcast(const Arguments& arguments) {
    const SyncOptions options = read_connection_options(arguments);
    const Transaction tx = must(extract_transaction(read_pasted(arguments.text("TRANSACTION"))));
    Client client = must(Client::open(arguments.wallet()));

    const std::vector<Broadcast> before = must(client.broadcasts());
    catch_stop_signals();
    std::future<Result<Broadcast>> outcome =
        std::async(std::launch::async, [&] { return client.broadcast(tx, options); });
    while (outcome.wait_for(signal_poll_interval) != std::future_status::ready) {
        if (stop_signalled()) client.stop();
    }
    const Broadcast sent = must(outcome.get());
    for (const Broadcast& other : must(client.broadcasts())) {
        const auto was_live = [&](const Broadcast& old) {
            return old.txid == other.txid && old.state < BroadcastState::confirmed;
        };
        if (other.state == BroadcastState::conflicted &&
            std::any_of(before.begin(), before.end(), was_live)) {
            report(fmt::format("It replaces {}, which will not be paid if this one confirms.",
                               other.txid.hex()));
        }
    }
    if (arguments.json()) return print_json(to_json(sent));
    report(describe(sent));
    print_line(sent.txid.hex());
}

void broadcasts(const Arguments& arguments) {
    const std::vector<Broadcast> all = must(must(Client::open(arguments.wallet())).broadcasts());
    if (arguments.json()) return print_json_list(all);
    Table table("lll");
    table.add({"Transaction", "State", "Note"});
    for (const Broadcast& one : all)
        table.add({one.txid.hex(), std::string(to_string(one.state)), with_flags(one.note)});
    table.print();
}

void abandon(const Arguments& arguments) {
    const Txid txid = usable("TXID", Txid::from_hex(arguments.text("TXID")));
    must(must(Client::open(arguments.wallet())).abandon(txid));
    if (arguments.json()) return print_json(Json::object({{"txid", txid.hex()}, {"state", "abandoned"}}));
    print_line(fmt::format("Abandoned {}. It may still be mined, until one of its coins is spent otherwise.",
                           txid.hex()));
}

}  // namespace

std::vector<Command> broadcast_commands() {
    return {
        {"broadcast", "Send a signed transaction to the network",
         with_route_options(
             {{"TRANSACTION", "", "Hex or a signed PSBT, a file of either, or - for standard input",
               Occurs::once},
              connect_option(),
              timeout_option()}),
         broadcast},
        {"broadcasts", "List what has been broadcast, and how far each has come", {}, broadcasts},
        {"abandon",
         "Stop sending an unconfirmed transaction, and free its coins",
         {{"TXID", "", "One of the wallet's broadcasts", Occurs::once}},
         abandon},
    };
}

}  // namespace petal::cli
