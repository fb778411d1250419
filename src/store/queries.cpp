#include "store/queries.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "primitives/address.hpp"
#include "scan/status.hpp"
#include "store/outgoing.hpp"
#include "wallet/watch_set.hpp"

namespace petal::store {
namespace {

/// While headers are being fetched again from an earlier anchor, the wallet knows of blocks above the tip.
Height best_height(Store& store) {
    return std::max(store.scan_state().tip.height, store.highest_block());
}

/// Addresses can be handed out beyond what the last sync watched.
bool growth_due(Store& store) {
    const std::uint32_t gap_limit = store.settings().gap_limit;
    const std::vector<wallet::Keychain> keychains = store.ranged_keychains();
    return std::any_of(keychains.begin(), keychains.end(), [&](const wallet::Keychain& keychain) {
        return wallet::needs_growth(keychain, gap_limit);
    });
}

Result<ReceiveAddress> next_address_of(const wallet::Keychain& keychain, const Network& network) {
    const keys::Descriptor descriptor = wallet::descriptor_of(keychain, network.addresses);
    std::uint32_t index = keychain.ranged ? std::max(keychain.used, keychain.offered) : 0;
    std::vector<Bytes> scripts = descriptor.scripts(index);
    if (scripts.empty()) scripts = descriptor.scripts(++index);  // BIP32 skips an invalid child.
    std::optional<std::string> address = encode_address(scripts.at(scripts.size() - 1), network.addresses);
    if (!address) {
        return fail(ErrorCode::unsupported,
                    fmt::format("{} has no address form", printable(keychain.descriptor)));
    }
    return ReceiveAddress{std::move(*address), index};
}

/// The key of the last entry given. Unconfirmed entries lie above every block, in the order seen.
struct Cursor {
    static constexpr Height unconfirmed = std::numeric_limits<Height>::max();

    Height height = unconfirmed;
    std::int64_t position = std::numeric_limits<std::int64_t>::max();
    Txid txid;

    static std::optional<Cursor> parse(std::string_view text) {
        if (text.empty()) return Cursor{};
        const Bytes bytes = from_hex(text).value_or(Bytes{});
        Reader reader(bytes);
        const Cursor cursor{reader.integer<Height>(), reader.integer<std::int64_t>(), {reader.hash()}};
        return reader.finished() ? std::optional(cursor) : std::nullopt;
    }

    [[nodiscard]] std::string text() const {
        Bytes bytes;
        Writer writer(bytes);
        writer.integer(height);
        writer.integer(position);
        writer.bytes(txid.bytes);
        return to_hex(bytes);
    }
};

}  // namespace

NewestMature newest_mature(Store& store, const Network& network) {
    const Height best = best_height(store);
    return {best - network.coinbase_maturity, best - network.payments.peg_out_maturity.value_or(0)};
}

Status status(Store& store, const Network& network, UnixTime now) {
    Status status =
        scan::status_of(network, store.scan_state(), store.filter().base.filter, store.script_count(), now);
    status.complete = status.complete && !growth_due(store);
    return status;
}

Balance balance(Store& store, const Network& network, UnixTime now) {
    Balance balance{.complete = status(store, network, now).complete};
    const NewestMature newest = newest_mature(store, network);
    store.database()
        .query("SELECT ifnull(sum(value), 0), ifnull(sum(value) FILTER (WHERE NOT " PETAL_MATURE
               "), 0) "
               "FROM coins INDEXED BY own_unspent_coins WHERE value IS NOT NULL AND spent_at IS NULL",
               newest.coinbase, newest.peg_out)
        .row()
        .read_all(balance.confirmed, balance.immature);
    balance.confirmed -= balance.immature;

    const wallet::Outbox outbox(store);
    for (const HistoryEntry& entry : outbox.unconfirmed_history(store)) {
        if (entry.state == TxState::pending) balance.pending += entry.amount;
    }
    const bool tokens = network.payments.tokens;
    if (tokens) {
        balance.with_tokens = store.database()
                                  .query(
                                      "SELECT ifnull(sum(value), 0) FROM coins INDEXED BY own_unspent_coins "
                                      "WHERE value IS NOT NULL AND spent_at IS NULL AND " PETAL_TOKEN_MARKED
                                      " AND " PETAL_MATURE,
                                      newest.coinbase, newest.peg_out)
                                  .row()
                                  .next<Amount>();
    }
    balance.spendable = balance.confirmed - balance.with_tokens;
    for (const OutPoint& locked : outbox.locked_coins()) {
        Query coin = store.database().query(
            "SELECT ifnull(value, 0) FROM coins WHERE txid = ? AND output = ? "
            "AND " PETAL_MATURE " AND NOT (? AND " PETAL_TOKEN_MARKED ")",
            locked, newest.coinbase, newest.peg_out, tokens);
        if (coin.step()) balance.spendable -= coin.next<Amount>();
    }
    return balance;
}

std::vector<HistoryEntry> history(Store& store) {
    const Height best = best_height(store);
    std::vector<HistoryEntry> entries;
    for (Query rows = store.database().query(
             "SELECT txid, height, time, amount, fee FROM history ORDER BY height, position");
         rows.step();) {
        HistoryEntry& entry = entries.emplace_back(read_confirmed(rows));
        entry.confirmations = best - *entry.height + 1;
    }
    for (const HistoryEntry& entry : unconfirmed_history(store)) entries.push_back(entry);
    return entries;
}

Result<HistoryPage> history_page(Store& store, std::size_t limit, std::string_view cursor) {
    if (limit == 0) return fail(ErrorCode::invalid_argument, "a page must hold at least one entry");
    const std::optional<Cursor> from = Cursor::parse(cursor);
    if (!from) return fail(ErrorCode::invalid_argument, "the cursor is not the `next` of an earlier page");

    HistoryPage page;
    Cursor last;
    const auto has_room = [&] {
        if (page.entries.size() == limit) page.next = last.text();
        return page.next.empty();
    };
    if (from->height == Cursor::unconfirmed) {
        const std::vector<HistoryEntry> entries = unconfirmed_history(store);
        // Entries may have come and gone since, so the position serves only if the txid is not found.
        const auto given = std::find_if(entries.begin(), entries.end(),
                                        [&](const HistoryEntry& entry) { return entry.txid == from->txid; });
        for (std::int64_t end = given != entries.end()
                                    ? given - entries.begin()
                                    : std::min<std::int64_t>(from->position, std::ssize(entries));
             end > 0 && has_room(); --end) {
            last = {Cursor::unconfirmed, end - 1, page.entries.emplace_back(entries[end - 1]).txid};
        }
    }
    const Height best = best_height(store);
    for (Query rows = store.database().query("SELECT txid, height, time, amount, fee, position FROM history "
                                             "WHERE (height, position, txid) < (?, ?, ?) "
                                             "ORDER BY height DESC, position DESC, txid DESC",
                                             from->height, from->position, from->txid);
         rows.step() && has_room();) {
        HistoryEntry& entry = page.entries.emplace_back(read_confirmed(rows));
        entry.confirmations = best - *entry.height + 1;
        last = {*entry.height, rows.next<std::int64_t>(), entry.txid};
    }
    return page;
}

std::vector<Coin> coins(Store& store, const Network& network) {
    std::vector<Coin> coins;
    const std::set<OutPoint> locked = locked_coins(store);
    const NewestMature newest = newest_mature(store, network);
    Query rows =
        store.database().query("SELECT txid, output, value, height, script, " PETAL_MATURE
                               " FROM coins INDEXED BY own_unspent_coins "
                               "WHERE value IS NOT NULL AND spent_at IS NULL ORDER BY height, txid, output",
                               newest.coinbase, newest.peg_out);
    while (rows.step()) {
        Coin& coin = coins.emplace_back();
        rows.read_all(coin.outpoint, coin.value, coin.height, coin.script, coin.mature);
        coin.locked = locked.contains(coin.outpoint);
        coin.token = token_in(coin.script, network.payments);
        if (coin.token) coin.script = to_bytes(locking_script(coin.script, network.payments));
        coin.address = encode_address(coin.script, network.addresses);
    }
    return coins;
}

Result<Evidence> evidence(Store& store, const Txid& txid) {
    Query row = store.database().query(
        "SELECT tx, proof FROM history JOIN evidence ON id = evidence WHERE txid = ?", txid);
    if (!row.step()) {
        return fail(ErrorCode::not_found,
                    fmt::format("{} is not a confirmed transaction of this wallet", txid.hex()));
    }
    return Evidence{row.next<Bytes>(), row.next<Bytes>()};
}

Result<ReceiveAddress> next_address(Store& store, const Network& network) {
    return next_address_of(store.receiving_keychain(), network);
}

Result<ReceiveAddress> reserve_address(Store& store, const Network& network) {
    const wallet::Keychain keychain = store.receiving_keychain();
    if (!keychain.ranged) {
        return fail(ErrorCode::unsupported,
                    "this wallet has no ranged descriptor, so it has no new address to give");
    }
    Result<ReceiveAddress> address = next_address_of(keychain, network);
    if (address) store.note_used({keychain.id, address->index});
    return address;
}

}  // namespace petal::store
