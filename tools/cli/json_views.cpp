#include "json_views.hpp"

#include <nlohmann/json.hpp>

#include "remedy_flags.hpp"

namespace petal::cli {

Json to_json(const FilterSummary& filter) {
    return Json::object({{"bytes", filter.bytes},
                         {"hash_functions", filter.hash_functions},
                         {"scripts", filter.scripts},
                         {"rate", filter.rate}});
}

Json to_json(const Status& status) {
    return Json::object({{"network", status.network},
                         {"header_height", status.header_height},
                         {"header_hash", status.header_hash.hex()},
                         {"scanned_height", status.scanned_height},
                         {"cross_checked", status.cross_checked},
                         {"complete", status.complete},
                         {"waiting_for", status.waiting_for},
                         {"encryption_available", status.encryption_available},
                         {"filter", to_json(status.filter)},
                         {"mode", std::string(to_string(status.mode))},
                         {"last_synced", status.last_synced},
                         {"bytes_received", status.bytes_received},
                         {"bytes_sent", status.bytes_sent}});
}

Json to_json(const Balance& balance) {
    return Json::object({{"confirmed", balance.confirmed},
                         {"pending", balance.pending},
                         {"immature", balance.immature},
                         {"complete", balance.complete},
                         {"spendable", balance.spendable},
                         {"with_tokens", balance.with_tokens}});
}

Json to_json(const HistoryEntry& entry) {
    Json json = Json::object({{"txid", entry.txid.hex()},
                              {"height", entry.height},
                              {"time", entry.time},
                              {"confirmations", entry.confirmations},
                              {"amount", entry.amount},
                              {"fee", entry.fee},
                              {"state", std::string(to_string(entry.state))}});
    if (entry.state != TxState::confirmed) json["last_seen"] = entry.last_seen;
    return json;
}

Json to_json(const Token& token) {
    Json nft;
    if (token.nft) {
        nft = Json::object({{"capability", std::string(to_string(token.nft->capability))},
                            {"commitment", to_hex(token.nft->commitment)}});
    }
    // As text, since many readers of JSON round numbers of this size.
    return Json::object(
        {{"category", token.category.hex()}, {"amount", std::to_string(token.amount)}, {"nft", nft}});
}

Json to_json(const Coin& coin) {
    return Json::object({{"txid", coin.outpoint.txid.hex()},
                         {"vout", coin.outpoint.index},
                         {"value", coin.value},
                         {"height", coin.height},
                         {"address", coin.address},
                         {"script", to_hex(coin.script)},
                         {"mature", coin.mature},
                         {"locked", coin.locked},
                         {"token", coin.token ? to_json(*coin.token) : Json()}});
}

Json to_json(const Broadcast& broadcast) {
    return Json::object({{"txid", broadcast.txid.hex()},
                         {"state", std::string(to_string(broadcast.state))},
                         {"note", broadcast.note}});
}

Json to_json(const std::vector<Txid>& txids) {
    std::vector<std::string> texts;
    texts.reserve(txids.size());
    for (const Txid& txid : txids) texts.push_back(txid.hex());
    return texts;
}

Json joined(Json first, const Json& second) {
    first.update(second);
    return first;
}

std::string json_line(const Json& value) {
    // No phrase or flag holds a character that JSON escapes.
    return with_flags(value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace));
}

void print_json(const Json& value) {
    print_line(json_line(value));
}

void print_status_json(const Status& status) {
    print_json(to_json(status));
}

}  // namespace petal::cli
