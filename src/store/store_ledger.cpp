// The store's records of coins and transactions.
#include "store/store.hpp"

namespace petal::store {
namespace {

/// The `carried_until` of a coin that is neither spent nor dropped.
constexpr Height for_ever = std::numeric_limits<Height>::max();

Bytes encode_outpoints(const std::vector<OutPoint>& outpoints) {
    Bytes bytes;
    for (const OutPoint& outpoint : outpoints) Writer(bytes).bytes(outpoint.bytes());
    return bytes;
}

std::vector<OutPoint> decode_outpoints(const Bytes& bytes) {
    std::vector<OutPoint> outpoints;
    for (Reader reader(bytes); !reader.rest().empty();) outpoints.push_back(reader.outpoint());
    return outpoints;
}

}  // namespace

HistoryEntry read_confirmed(Query& row) {
    HistoryEntry entry{.state = TxState::confirmed};
    row.read_all(entry.txid, entry.height, entry.time, entry.amount, entry.fee);
    return entry;
}

HistoryEntry read_unconfirmed(Query& row) {
    HistoryEntry entry{row.next<Txid>(), row.next<bool>() ? TxState::conflicted : TxState::pending};
    row.read_all(entry.time, entry.amount, entry.fee);
    return entry;
}

bool Store::add_coin(const wallet::CoinRecord& coin) {
    const auto insert = [&](const auto& value, const auto& script) {
        return database().run("INSERT OR IGNORE INTO coins VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, ?)",
                              coin.outpoint, coin.height, coin.rank, static_cast<int>(coin.source), value,
                              script, for_ever) > 0;
    };
    if (coin.own ? insert(coin.own->value, coin.own->script) : insert(std::nullopt, std::nullopt))
        return true;
    if (coin.own) {
        database().run(
            "UPDATE coins SET value = ?, script = ?, dropped_at = NULL, carried_until = ifnull(spent_at, ?) "
            "WHERE txid = ? AND output = ? AND value IS NULL",
            coin.own->value, coin.own->script, for_ever, coin.outpoint);
    }
    return false;
}

std::optional<wallet::CoinState> Store::find_coin(const OutPoint& outpoint) {
    Query row = database().query(
        "SELECT value, script, spent_by, dropped_at FROM coins WHERE txid = ? AND output = ?", outpoint);
    if (!row.step()) return std::nullopt;
    wallet::CoinState coin;
    row.read_all(coin.own_value, coin.own_script, coin.spent_by, coin.dropped_at);
    return coin;
}

void Store::spend_coin(const OutPoint& outpoint, const Txid& by, Height height) {
    database().run(
        "UPDATE coins SET spent_at = ?1, spent_by = ?2, carried_until = min(carried_until, ?1) WHERE txid = "
        "?3 AND output = ?4",
        height, by, outpoint);
}

std::vector<privacy::CarriedCoin> Store::carried(Height made_by, Height alive_at) {
    std::vector<privacy::CarriedCoin> coins;
    Query rows = database().query(
        "SELECT txid, output, rank, value IS NOT NULL FROM coins WHERE carried_until >= ? AND height <= ?",
        alive_at, made_by);
    while (rows.step())
        coins.push_back({rows.next<OutPoint>(), rows.next<std::int64_t>(), rows.next<bool>()});
    return coins;
}

void Store::drop_coins(std::span<const OutPoint> coins, Height height) {
    for (const OutPoint& coin : coins) {
        database().run("UPDATE coins SET dropped_at = ?1, carried_until = ?1 WHERE txid = ?2 AND output = ?3",
                       height, coin);
    }
}

std::vector<Txid> Store::spends_at(Height height) {
    std::vector<Txid> txids;
    Query rows =
        database().query("SELECT spent_by FROM coins WHERE carried_until = ?1 AND spent_at = ?1", height);
    while (rows.step()) txids.push_back(rows.next<Txid>());
    return txids;
}

void Store::add_payment(const wallet::PaymentRecord& payment) {
    database().run("INSERT OR IGNORE INTO payments VALUES (?, ?, ?)", payment.txid, payment.height,
                   encode_outpoints(payment.inputs));
}

bool Store::has_payment(const Txid& txid) {
    return database().query("SELECT 1 FROM payments WHERE txid = ?", txid).step();
}

std::vector<wallet::PaymentRecord> Store::payments_between(Height first, Height last) {
    std::vector<wallet::PaymentRecord> payments;
    Query rows = database().query(
        "SELECT txid, height, inputs FROM payments WHERE height BETWEEN ? AND ? ORDER BY height", first,
        last);
    while (rows.step())
        payments.push_back({rows.next<Txid>(), rows.next<Height>(), decode_outpoints(rows.next<Bytes>())});
    return payments;
}

std::optional<HistoryEntry> Store::find_confirmed(const Txid& txid) {
    Query row = database().query("SELECT txid, height, time, amount, fee FROM history WHERE txid = ?", txid);
    return row.step() ? std::optional(read_confirmed(row)) : std::nullopt;
}

void Store::put_confirmed(const wallet::ConfirmedRecord& record) {
    const HistoryEntry& entry = record.entry;
    if (database().run("UPDATE history SET amount = ?, fee = ?, position = max(position, ?) WHERE txid = ?",
                       entry.amount, entry.fee, record.position, entry.txid) > 0)
        return;
    database().run("INSERT INTO evidence VALUES (NULL, ?, ?)", record.transaction, record.proof);
    database().run("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?, last_insert_rowid())", entry.height,
                   record.position, entry.txid, entry.time, entry.amount, entry.fee);
}

std::vector<wallet::ConfirmedRecord> Store::confirmed_above(Height height) {
    std::vector<wallet::ConfirmedRecord> records;
    Query rows = database().query(
        "SELECT txid, height, time, amount, fee, position, tx, proof FROM history JOIN evidence ON id = "
        "evidence "
        "WHERE height > ? ORDER BY height, position",
        height);
    while (rows.step())
        records.push_back(
            {read_confirmed(rows), rows.next<std::int64_t>(), rows.next<Bytes>(), rows.next<Bytes>()});
    return records;
}

void Store::add_block(const BlockRef& block) {
    database().run("INSERT OR IGNORE INTO blocks VALUES (?, ?)", block.height, block.hash);
}

std::vector<BlockRef> Store::blocks_between(Height first, Height last) {
    std::vector<BlockRef> blocks;
    Query rows = database().query(
        "SELECT height, hash FROM blocks WHERE height BETWEEN ? AND ? ORDER BY height", first, last);
    while (rows.step()) blocks.push_back({rows.next<Height>(), rows.next<BlockHash>()});
    return blocks;
}

Height Store::highest_block() {
    return database().query("SELECT ifnull(max(height), -1) FROM blocks").row().next<Height>();
}

void Store::undo_above(Height height) {
    database().run("DELETE FROM blocks WHERE height > ?", height);
    database().run("DELETE FROM evidence WHERE id IN (SELECT evidence FROM history WHERE height > ?)",
                   height);
    database().run("DELETE FROM history WHERE height > ?", height);
    database().run("DELETE FROM payments WHERE height > ?", height);
    database().run("DELETE FROM coins WHERE height > ?", height);
    database().run(
        "UPDATE coins SET spent_at = NULL, spent_by = NULL, carried_until = ifnull(dropped_at, ?) WHERE "
        "spent_at > ?",
        for_ever, height);
    database().run(
        "UPDATE coins SET dropped_at = NULL, carried_until = ifnull(spent_at, ?) WHERE dropped_at >= ?",
        for_ever, height);
}

std::vector<wallet::UnconfirmedRecord> Store::unconfirmed() {
    std::vector<wallet::UnconfirmedRecord> records;
    Query rows = database().query(
        "SELECT txid, conflicted, time, amount, fee, ours, sequence, source, last_offered, beaten_at, "
        "retired, tx, inputs "
        "FROM unconfirmed ORDER BY sequence");
    while (rows.step()) {
        wallet::UnconfirmedRecord& r =
            records.emplace_back(wallet::UnconfirmedRecord{read_unconfirmed(rows)});
        rows.read_all(r.ours, r.sequence, r.source, r.last_offered, r.beaten_at, r.retired, r.transaction);
        r.inputs = decode_outpoints(rows.next<Bytes>());
    }
    return records;
}

void Store::put_unconfirmed(const wallet::UnconfirmedRecord& record) {
    const HistoryEntry& entry = record.entry;
    database().run("REPLACE INTO unconfirmed VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", record.sequence,
                   entry.txid, record.ours, entry.state == TxState::conflicted, entry.time, entry.amount,
                   entry.fee, record.source, record.last_offered, record.beaten_at, record.retired,
                   encode_outpoints(record.inputs), record.transaction);
}

void Store::erase_unconfirmed(const Txid& txid) {
    database().run("DELETE FROM unconfirmed WHERE txid = ?", txid);
}

void Store::forget_scripts() {
    database().run("DELETE FROM scripts");
    database().run("UPDATE filter SET scripts = 0");
}

void Store::forget_decoys() {
    database().run("DELETE FROM coins WHERE value IS NULL");
    database().run("DELETE FROM payments WHERE NOT EXISTS (SELECT 1 FROM coins WHERE txid = payments.txid)");
}

privacy::MatchStats Store::match_stats() {
    privacy::MatchStats stats;
    Query rows = database().query("SELECT txid, rank, script, spent_by, dropped_at IS NOT NULL FROM coins");
    while (rows.step()) {
        const auto txid = rows.next<Txid>();
        const auto rank = rows.next<std::int64_t>();
        const auto own_script = rows.next<std::optional<Bytes>>();
        const auto spent_by = rows.next<std::optional<Txid>>();
        if (own_script) {
            stats.add_own(rank, to_bytes(locking_script(*own_script, rules_)), txid, spent_by);
        } else {
            stats.add_decoy(rank, spent_by.has_value(), rows.next<bool>());
        }
    }
    return stats;
}

}  // namespace petal::store
