#include "wallet/outbox.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "chain/networks/other_networks.hpp"
#include "primitives/script.hpp"
#include "wallet/tally.hpp"
#include "wallet/tx_graph.hpp"

namespace petal::wallet {
namespace {

// Bitcoin Core's MAX_STANDARD_TX_WEIGHT and MIN_STANDARD_TX_NONWITNESS_SIZE.
constexpr std::size_t max_weight = 400'000;
constexpr std::size_t min_stripped_size = 65;
/// Above any network's money, and far from overflow. Amounts are checked against the network on the way in.
constexpr Amount no_limit = std::numeric_limits<Amount>::max() / 4;

TxGraph unconfirmed_graph(const std::vector<OutgoingRecord>& all) {
    TxGraph graph;
    for (const OutgoingRecord& outgoing : all) {
        if (!outgoing.height) graph.add(outgoing.transaction);
    }
    return graph;
}

bool spends_any(const std::vector<OutPoint>& inputs, const std::set<OutPoint>& coins) {
    return std::any_of(inputs.begin(), inputs.end(), [&](const OutPoint& in) { return coins.contains(in); });
}

/// A wrapped segwit input has its script before it has its signature.
bool is_unsigned(const TxInput& input) {
    const Bytes& script = input.script;
    const bool wraps_program = (script.size() == 23 || script.size() == 35) &&
                               script[0] == script.size() - 1 && script[1] == script::op_0 &&
                               script[2] == script.size() - 3;
    return input.witness.empty() && (script.empty() || wraps_program);
}

/// Why no node would relay it, as far as its form shows.
std::optional<std::string> flaw_of(const Transaction& tx, Amount max_money) {
    const std::vector<TxInput>& inputs = tx.inputs();
    if (inputs.empty()) return "it has no inputs";
    if (tx.outputs().empty()) return "it has no outputs";
    if (tx.is_coinbase()) return "it is a coinbase, which only a block can hold";
    if (const std::size_t weight = 3 * tx.stripped_size() + tx.encode().size(); weight > max_weight)
        return fmt::format("its weight is {}, and nodes relay no more than {}", weight, max_weight);
    if (!tx.amounts_within(max_money)) return "its amounts are negative, or more than all the money there is";
    std::set<OutPoint> coins;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (!coins.insert(inputs[i].previous).second)
            return fmt::format("input {} repeats an earlier one", i);
        if (is_unsigned(inputs[i])) return fmt::format("input {} is not signed; sign it first", i);
    }
    if (tx.stripped_size() < min_stripped_size)
        return fmt::format("nodes relay nothing under {} bytes without witnesses", min_stripped_size);
    return std::nullopt;
}

/// Whether the script holds a DER signature with a fork ID, or one without.
bool has_signature(ByteView script, bool with_fork_id) {
    return script::any_push(script, [&](ByteView data) {
        return data.size() > 8 && data[0] == 0x30 && data[1] == data.size() - 3 &&
               ((data.back() & script::sighash_fork_id) != 0) == with_fork_id;
    });
}

/// Chains that share a past share coins, so one of the wallet's may have been signed for on another.
Result<void> check_network(const Transaction& tx, WalletStorage& storage, const Network& network) {
    const bool forked = network.payments.fork_id.has_value();
    const bool foreign_signature =
        std::any_of(tx.inputs().begin(), tx.inputs().end(), [&](const TxInput& in) {
            return has_signature(in.script, !forked) &&
                   storage.find_coin(in.previous).value_or(CoinState{}).own_value;
        });
    if (!foreign_signature && (network.payments.segwit || !tx.has_witness())) return {};
    const std::string theirs = chain::names_of_networks([&](const Network& other) {
        return foreign_signature ? other.payments.fork_id.has_value() != forked : other.payments.segwit;
    });
    return fail(ErrorCode::wrong_network,
                fmt::format("the transaction cannot be broadcast: it is signed as on {}, and {}", theirs,
                            chain::wallet_is_on(network)));
}

/// Why it can never confirm, as far as the ledger shows.
std::optional<std::string> conflict_of(const Transaction& tx, WalletStorage& storage) {
    std::optional<Amount> available = 0;
    for (const TxInput& input : tx.inputs()) {
        const std::optional<CoinState> coin = storage.find_coin(input.previous);
        if (coin && coin->spent_by.value_or(tx.txid()) != tx.txid()) {
            return fmt::format("its coin {}:{} was spent by the confirmed transaction {}",
                               input.previous.txid.hex(), input.previous.index, coin->spent_by->hex());
        }
        available = available && coin && coin->own_value
                        ? std::optional(std::min(*available + *coin->own_value, no_limit))
                        : std::nullopt;
    }
    if (available && paid_out(tx, no_limit) > *available) return "it pays out more than its coins hold";
    return std::nullopt;
}

}  // namespace

Outbox::Outbox(WalletStorage& storage) {
    for (BroadcastRecord& record : storage.broadcasts()) {
        const std::optional<HistoryEntry> confirmed = storage.find_confirmed(record.transaction.txid());
        const BroadcastState state = confirmed ? BroadcastState::confirmed : record.reach;
        positions_.emplace(record.transaction.txid(), all_.size());
        all_.push_back({std::move(record), state, confirmed ? confirmed->height : std::nullopt});
    }
    if (!has_unconfirmed()) return;
    relayed_ = storage.unconfirmed();
    judge(storage);
    for (OutgoingRecord& outgoing : all_) {
        if (!outgoing.height) describe(outgoing, storage);
    }
}

const OutgoingRecord* Outbox::find(const Txid& txid) const {
    const auto found = positions_.find(txid);
    return found == positions_.end() ? nullptr : &all_[found->second];
}

bool Outbox::has_unconfirmed() const {
    return std::any_of(all_.begin(), all_.end(), [](const OutgoingRecord& one) { return !one.height; });
}

bool Outbox::note_conflict(const Txid& confirmed, WalletStorage& storage) const {
    bool found = false;
    std::optional<Transaction> conflict;
    for (const OutgoingRecord& outgoing : all_) {
        // With a known fee, all its coins are the wallet's, and the ledger follows those.
        if (!outgoing.live() || outgoing.fee()) continue;
        if (!conflict) conflict = storage.confirmed_transaction(confirmed);
        const std::vector<OutPoint> coins = inputs_of(outgoing.transaction);
        if (!conflict || !spends_any(inputs_of(*conflict), {coins.begin(), coins.end()})) continue;
        BroadcastRecord beaten = outgoing;
        beaten.conflict = confirmed;
        storage.put_broadcast(beaten);
        found = true;
    }
    return found;
}

void Outbox::judge(WalletStorage& storage) {
    TxGraph graph = unconfirmed_graph(all_);
    std::vector<Txid> beaten;
    for (const UnconfirmedRecord& record : relayed_) {
        graph.add(record.entry.txid, record.inputs);
        if (record.beaten_at) beaten.push_back(record.entry.txid);
    }
    for (const OutgoingRecord& outgoing : all_) {
        if (outgoing.height) continue;
        if (outgoing.replaced || (outgoing.conflict && storage.find_confirmed(*outgoing.conflict)) ||
            conflict_of(outgoing.transaction, storage)) {
            beaten.push_back(outgoing.transaction.txid());
        }
    }
    const std::set<Txid> losers = graph.with_descendants(beaten);
    for (OutgoingRecord& outgoing : all_) {
        if (!outgoing.height && losers.contains(outgoing.transaction.txid()))
            outgoing.state = BroadcastState::conflicted;
    }
}

const UnconfirmedRecord* Outbox::relayed(const Txid& txid) const {
    const auto found = std::find_if(relayed_.begin(), relayed_.end(),
                                    [&](const UnconfirmedRecord& one) { return one.entry.txid == txid; });
    return found == relayed_.end() ? nullptr : &*found;
}

void Outbox::describe(OutgoingRecord& outgoing, WalletStorage& storage) const {
    const Transaction& tx = outgoing.transaction;
    Tally tally;
    for (const TxOutput& output : tx.outputs()) {
        if (storage.find_payee(output)) tally.receive(output.value);
    }
    const auto spend_output = [&](const Transaction& parent, std::uint32_t index) {
        if (index < parent.outputs().size() && storage.find_payee(parent.outputs()[index]))
            tally.spend(parent.outputs()[index].value);
    };
    bool counts = outgoing.live();
    for (const auto& [txid, index] : inputs_of(tx)) {
        if (const std::optional<CoinState> coin = storage.find_coin({txid, index})) {
            if (coin->own_value) tally.spend(*coin->own_value);
        } else if (const OutgoingRecord* own_parent = find(txid)) {
            spend_output(own_parent->transaction, index);
        } else if (const UnconfirmedRecord* parent = relayed(txid)) {
            // The balance leaves out a payment that is said to be replaced, so it must leave out its spend.
            counts &= parent->entry.state != TxState::conflicted;
            if (const Result<Transaction> decoded = Transaction::decode_stored(parent->transaction))
                spend_output(*decoded, index);
        }
    }
    if (!tally.ours()) return;
    outgoing.entry = {.txid = tx.txid(),
                      .state = counts ? TxState::pending : TxState::conflicted,
                      .time = outgoing.time,
                      .amount = tally.amount(),
                      .fee = tally.fee(tx.inputs().size(), paid_out(tx, no_limit))};
}

std::set<OutPoint> Outbox::locked_coins() const {
    std::set<OutPoint> coins;
    for (const OutgoingRecord& outgoing : all_) {
        if (!outgoing.live()) continue;
        for (const TxInput& input : outgoing.transaction.inputs()) coins.insert(input.previous);
    }
    return coins;
}

std::vector<Transaction> Outbox::ancestors(const Transaction& tx) const {
    std::vector<Transaction> ordered;
    std::set<Txid> visited;
    // Depth first: each transaction on the path, and how many of its inputs have been followed.
    std::vector<std::pair<const Transaction*, std::size_t>> path{{&tx, 0}};
    while (!path.empty()) {
        auto& [child, followed] = path.back();
        if (followed == child->inputs().size()) {
            if (child != &tx) ordered.push_back(*child);
            path.pop_back();
            continue;
        }
        const OutgoingRecord* parent = find(child->inputs()[followed++].previous.txid);
        if (parent != nullptr && parent->live() && visited.insert(parent->transaction.txid()).second)
            path.emplace_back(&parent->transaction, 0);
    }
    return ordered;
}

std::vector<HistoryEntry> Outbox::unconfirmed_history(WalletStorage& storage) const {
    const std::vector<UnconfirmedRecord> pool = relayed_.empty() ? storage.unconfirmed() : relayed_;
    const std::set<OutPoint> locked = locked_coins();
    // One that has been replaced may still be in a mempool, so only a live one overrides the pool's entry.
    const auto overrides = [&](const OutgoingRecord* own) {
        return own != nullptr && own->entry && (own->live() || relayed(own->entry->txid) == nullptr);
    };

    TxGraph graph = unconfirmed_graph(all_);
    std::vector<Txid> beaten;
    for (const UnconfirmedRecord& record : pool) {
        graph.add(record.entry.txid, record.inputs);
        const OutgoingRecord* own = find(record.entry.txid);
        if ((own == nullptr || !own->live()) && spends_any(record.inputs, locked))
            beaten.push_back(record.entry.txid);
    }
    for (const OutgoingRecord& own : all_) {
        if (overrides(&own) && own.entry->state == TxState::conflicted) beaten.push_back(own.entry->txid);
    }
    const std::set<Txid> losers = graph.with_descendants(beaten);

    std::vector<HistoryEntry> entries;
    for (const UnconfirmedRecord& record : pool) {
        if (record.ours && !overrides(find(record.entry.txid)))
            entries.emplace_back(record.entry).last_seen = record.last_offered;
    }
    for (const OutgoingRecord& own : all_) {
        if (!overrides(&own)) continue;
        const auto earlier = std::find_if(entries.rbegin(), entries.rend(),
                                          [&](const HistoryEntry& entry) { return entry.time <= own.time; });
        HistoryEntry& entry = *entries.insert(earlier.base(), *own.entry);
        if (const UnconfirmedRecord* offered = relayed(entry.txid)) entry.last_seen = offered->last_offered;
    }
    for (HistoryEntry& entry : entries) {
        if (losers.contains(entry.txid)) entry.state = TxState::conflicted;
    }
    return entries;
}

Result<void> queue_broadcast(WalletStorage& storage, const Transaction& tx, const Network& network,
                             UnixTime now) {
    const auto refuse = [](const std::string& reason) {
        return fail(ErrorCode::invalid_argument, "the transaction cannot be broadcast: " + reason);
    };
    if (const std::optional<std::string> flaw = flaw_of(tx, network.max_money)) return refuse(*flaw);
    if (Result<void> ours = check_network(tx, storage, network); !ours) return ours;
    if (const std::optional<std::string> conflict = conflict_of(tx, storage)) return refuse(*conflict);

    const Outbox outbox(storage);
    const std::vector<OutPoint> inputs = inputs_of(tx);
    const std::set<OutPoint> coins(inputs.begin(), inputs.end());
    std::vector<OutgoingRecord> displaced;
    for (OutgoingRecord earlier : outbox.all()) {
        const Transaction& other = earlier.transaction;
        if (earlier.height || other.txid() == tx.txid() || !spends_any(inputs_of(other), coins)) continue;
        if (earlier.live()) displaced.push_back(earlier);
        earlier.replaced = true;
        storage.put_broadcast(earlier);
    }

    const OutgoingRecord* known = outbox.find(tx.txid());
    BroadcastRecord record = known != nullptr ? BroadcastRecord(*known) : BroadcastRecord{tx, now};
    record.replaced = false;
    // It is in no history, and its age decides for how long it is sent.
    if (known != nullptr && !known->entry) record.time = now;
    // Signatures are no part of a txid. New ones may mend bad ones, but do not displace any that have spread.
    if (record.transaction != tx && record.reach != BroadcastState::seen && !known->height) {
        record.transaction = tx;
        record.reach = BroadcastState::queued;
    }
    storage.put_broadcast(record);
    for (const TxOutput& output : tx.outputs()) {
        if (const std::optional<ScriptOrigin> origin = storage.find_payee(output))
            storage.note_offered(*origin);
    }
    const OutgoingRecord queued = *Outbox(storage).find(tx.txid());
    if (queued.state == BroadcastState::conflicted)
        return refuse("it, or a transaction that it spends, has lost to a conflicting transaction");
    // Nodes would keep the earlier one while the history showed it as replaced, and its bill might be paid
    // twice.
    for (const OutgoingRecord& earlier : displaced) {
        if (!network.relay.replace_by_fee) {
            return refuse(fmt::format(
                "it spends a coin that {} is spending, and nodes on {} keep the first spend that they see, "
                "whatever a later one pays. If both are to be paid, build this one again; if no node has "
                "the other, abandon it first",
                earlier.transaction.txid().hex(), printable(network.name)));
        }
        if (!earlier.fee() || !queued.fee() || queued.fee() > earlier.fee()) continue;
        return refuse(fmt::format(
            "it spends a coin that {} is spending, and pays no higher a fee. If both are to be paid, "
            "build this one again; to replace the other, bump it or abandon it first",
            earlier.transaction.txid().hex()));
    }
    return {};
}

void request_sending(WalletStorage& storage, const Txid& txid) {
    std::optional<BroadcastRecord> record = storage.find_broadcast(txid);
    if (!record) return;
    ++record->requests;
    storage.put_broadcast(*record);
}

Result<void> abandon_broadcast(WalletStorage& storage, const Txid& txid) {
    if (storage.find_confirmed(txid)) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("{} is confirmed, so it cannot be abandoned", txid.hex()));
    }
    const Outbox outbox(storage);
    if (outbox.find(txid) == nullptr) {
        return fail(ErrorCode::not_found,
                    fmt::format("{} is not a broadcast of this wallet's, so it locks no coin", txid.hex()));
    }
    for (const Txid& doomed : unconfirmed_graph(outbox.all()).with_descendants({&txid, 1}))
        storage.erase_broadcast(doomed);
    return {};
}

}  // namespace petal::wallet
