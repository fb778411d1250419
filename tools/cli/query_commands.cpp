// The commands that answer from the stored wallet, with no network.
#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "json_views.hpp"
#include "petal/client.hpp"
#include "remedy_flags.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::string_view incomplete_note =
    "This may be incomplete or out of date: the scan has not reached a recent tip. Run 'petal sync'.";

Client open_wallet(const Arguments& arguments) {
    return must(Client::open(arguments.wallet()));
}

void warn_if_incomplete(const Client& client) {
    flush();
    if (!must(client.status()).complete) report(incomplete_note);
}

void status(const Arguments& arguments) {
    const Status now = must(open_wallet(arguments).status());
    if (arguments.json()) return print_status_json(now);
    Table table("ll");
    table.add({"Network", now.network});
    table.add({"Header height", std::to_string(now.header_height)});
    table.add({"Header hash", now.header_hash.hex()});
    table.add({"Scanned height", std::to_string(now.scanned_height)});
    table.add({"Cross-checked", now.cross_checked ? "yes" : "no"});
    table.add({"Complete", now.complete ? "yes" : "no"});
    if (!now.waiting_for.empty()) table.add({"Waiting for", with_flags(now.waiting_for)});
    table.add({"Mode", std::string(to_string(now.mode))});
    table.add({"Last synced", now.last_synced ? format_time(*now.last_synced) + " UTC" : "not on record"});
    table.add({"Data used", describe_traffic(now)});
    table.add({"Filter", describe(now.filter)});
    if (!now.encryption_available)
        table.add({"Encryption", "none: this build was made with PETAL_ENCRYPTION=OFF"});
    table.print();
}

void balance(const Arguments& arguments) {
    const Client client = open_wallet(arguments);
    const Balance now = must(client.balance());
    if (arguments.json()) return print_json(to_json(now));
    const std::string& ticker = client.network().ticker;
    Table table("lr");
    table.add({"Confirmed", fmt::format("{} {}", format_amount(now.confirmed), ticker)});
    if (now.spendable != now.confirmed)
        table.add({"Spendable", fmt::format("{} {}", format_amount(now.spendable), ticker)});
    if (now.with_tokens != 0)
        table.add({"Held with tokens", fmt::format("{} {}", format_amount(now.with_tokens), ticker)});
    table.add({"Pending", fmt::format("{} {}", format_change(now.pending), ticker)});
    table.add({"Immature", fmt::format("{} {}", format_amount(now.immature), ticker)});
    table.print();
    if (!now.complete) print_line(incomplete_note);
}

void print_csv(const std::vector<HistoryEntry>& entries) {
    const auto or_empty = [](const auto& number) { return number ? std::to_string(*number) : ""; };
    print_line("txid,height,time,confirmations,amount,fee,state");
    for (const HistoryEntry& entry : entries) {
        print_line(fmt::format("{},{},{},{},{},{},{}", entry.txid.hex(), or_empty(entry.height),
                               entry.time.time_since_epoch().count(), entry.confirmations, entry.amount,
                               or_empty(entry.fee), to_string(entry.state)));
    }
}

void history(const Arguments& arguments) {
    if (arguments.json() && arguments.has("--csv")) throw UsageError("give --json or --csv, not both");
    const std::size_t limit =
        arguments.has("--limit") ? arguments.integer<std::uint32_t>("--limit", 1, UINT32_MAX) : 0;
    const Client client = open_wallet(arguments);
    std::vector<HistoryEntry> entries =
        limit > 0 ? must(client.history_page(limit)).entries : must(client.history());
    if (limit > 0) std::reverse(entries.begin(), entries.end());
    if (arguments.json()) {
        print_json_list(entries);
    } else if (arguments.has("--csv")) {
        print_csv(entries);
    } else if (entries.empty()) {
        print_line("No transactions.");
    } else {
        print_history(entries, client.network());
    }
    warn_if_incomplete(client);
}

std::string note_on(const Coin& coin) {
    if (coin.token) return "not spendable here: carries " + describe(*coin.token);
    return coin.locked ? "locked" : coin.mature ? "" : "immature";
}

void print_coins(const std::vector<Coin>& coins, const Network& network) {
    Table table("rrlll");
    table.add({"Height", fmt::format("Value ({})", network.ticker), "Address", "Outpoint", ""});
    for (const Coin& coin : coins) {
        table.add({std::to_string(coin.height), format_amount(coin.value), coin.address.value_or("-"),
                   fmt::format("{}:{}", coin.outpoint.txid.hex(), coin.outpoint.index), note_on(coin)});
    }
    table.print();
}

void utxos(const Arguments& arguments) {
    const Client client = open_wallet(arguments);
    std::vector<Coin> coins = must(client.coins());
    if (!arguments.has("--all")) std::erase_if(coins, [](const Coin& coin) { return !coin.mature; });
    if (arguments.json()) {
        print_json_list(coins);
    } else if (coins.empty()) {
        print_line("No spendable coins.");
    } else {
        print_coins(coins, client.network());
    }
    warn_if_incomplete(client);
}

void address(const Arguments& arguments) {
    Client client = open_wallet(arguments);
    const ReceiveAddress next =
        must(arguments.has("--new") ? client.reserve_address() : client.next_address());
    if (arguments.json()) return print_json(Json::object({{"address", next.address}, {"index", next.index}}));
    print_line(next.address);
}

void proof(const Arguments& arguments) {
    const Txid txid = usable("TXID", Txid::from_hex(arguments.text("TXID")));
    const std::string hex = to_hex(must(open_wallet(arguments).proof(txid)));
    if (arguments.json()) return print_json(Json::object({{"txid", txid.hex()}, {"proof", hex}}));
    print_line(hex);
}

}  // namespace

std::vector<Command> query_commands() {
    return {
        {"status", "Show how far the headers and the scan have got", {}, status},
        {"balance", "Show the confirmed, pending and immature balance", {}, balance},
        {"history",
         "List the wallet's transactions, oldest first",
         {{"--csv", "", "Print CSV, with amounts in satoshis"}, {"--limit", "N", "List only the newest N"}},
         history},
        {"utxos",
         "List the wallet's confirmed, unspent coins",
         {{"--all", "", "Include coinbase outputs that cannot be spent yet"}},
         utxos},
        {"address",
         "Show the next unused receiving address",
         {{"--new", "", "Reserve it, so that it is never given out again"}},
         address},
        {"proof",
         "Print a transaction's Merkle proof, as gettxoutproof does",
         {{"TXID", "", "A confirmed transaction of the wallet's", Occurs::once}},
         proof},
    };
}

}  // namespace petal::cli
