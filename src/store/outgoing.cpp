#include "store/outgoing.hpp"

namespace petal::store {
namespace {

#define BROADCAST_COLUMNS "tx, time, reach, note, replaced, rival, requests, handed_to"

Transaction read_transaction(Query& row) {
    Result<Transaction> tx = Transaction::decode_stored(row.next<Bytes>());
    if (!tx) throw damage("a transaction does not decode");
    return std::move(*tx);
}

wallet::BroadcastRecord read_broadcast(Query& row) {
    wallet::BroadcastRecord record{read_transaction(row), row.next<UnixTime>(),
                                   static_cast<BroadcastState>(row.next<int>())};
    Bytes nodes;
    row.read_all(record.note, record.replaced, record.conflict, record.requests, nodes);
    for (Reader reader(nodes); reader.ok() && !reader.rest().empty();)
        record.handed_to.insert(reader.integer<std::uint64_t>());
    return record;
}

}  // namespace

std::vector<wallet::BroadcastRecord> Store::broadcasts() {
    std::vector<wallet::BroadcastRecord> records;
    for (Query rows = database().query("SELECT " BROADCAST_COLUMNS " FROM broadcasts ORDER BY sequence");
         rows.step();) {
        records.push_back(read_broadcast(rows));
    }
    return records;
}

std::optional<wallet::BroadcastRecord> Store::find_broadcast(const Txid& txid) {
    Query row = database().query("SELECT " BROADCAST_COLUMNS " FROM broadcasts WHERE txid = ?", txid);
    return row.step() ? std::optional(read_broadcast(row)) : std::nullopt;
}

void Store::put_broadcast(const wallet::BroadcastRecord& record) {
    Bytes nodes;
    for (const std::uint64_t node : record.handed_to) Writer(nodes).integer(node);
    database().run("INSERT INTO broadcasts (txid, " BROADCAST_COLUMNS
                   ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) "
                   "ON CONFLICT DO UPDATE SET (" BROADCAST_COLUMNS ") = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                   record.transaction.txid(), record.transaction.encode(), record.time,
                   static_cast<int>(record.reach), record.note, record.replaced, record.conflict,
                   record.requests, nodes);
}

void Store::erase_broadcast(const Txid& txid) {
    database().run("DELETE FROM broadcasts WHERE txid = ?", txid);
}

std::optional<Transaction> Store::confirmed_transaction(const Txid& txid) {
    Query row =
        database().query("SELECT tx FROM history JOIN evidence ON id = evidence WHERE txid = ?", txid);
    return row.step() ? std::optional(read_transaction(row)) : std::nullopt;
}

std::int64_t Store::outside_version() {
    return database_.query("PRAGMA data_version").row().next<std::int64_t>();
}

std::vector<OutgoingRecord> outgoing(Store& store) {
    return wallet::Outbox(store).all();
}

std::set<OutPoint> locked_coins(Store& store) {
    return wallet::Outbox(store).locked_coins();
}

std::vector<HistoryEntry> unconfirmed_history(Store& store) {
    return wallet::Outbox(store).unconfirmed_history(store);
}

}  // namespace petal::store
