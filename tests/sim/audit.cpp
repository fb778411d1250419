#include "sim/audit.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "crypto/hash.hpp"
#include "privacy/base_filter.hpp"

namespace petal::sim {

void require(bool condition, std::string_view what) {
    if (!condition) throw Violation(std::string(what));
}

Audit::Audit(WalletFile& file, App& app, Internet& internet, const loopback::Chain& blocks, Paths& paths)
    : file_(file), app_(app), internet_(internet), blocks_(blocks), paths_(paths) {
    gap_limit_ = file.read([](store::Store& store) { return store.settings().gap_limit; });
    app.on_event = [this](const Event& event) { on_event(event); };
    internet.on_action = [this](const Action& action) { trace(action); };
    internet.on_request = [this](const auto&... what) { on_request(what...); };
    internet.on_filtering = [this](const auto&... what) { on_filtering(what...); };
    internet.on_advanced = [this] {
        // Announcing `Synced` follows a commit, and reads again.
        if (std::exchange(just_synced_, false) || !file_.store.in_transaction()) check();
    };
}

void Audit::make_liar(Node& node, const Hides& hides) {
    dishonest_.insert(&node);
    liars_[&node] = hides;
    node.options.omit = [this, &node, hides](const Transaction& tx) {
        if (hides(tx)) hidden_by_[tx.txid()].insert(&node);
        return hides(tx);
    };
}

void Audit::note_birthday(Height birthday) {
    start_ = std::min(start_, std::max(birthday, 1));
    clear_suspicions();
}

// What the app is told.

void Audit::on_event(const Event& event) {
    const auto trace = [&](const std::string& text) {
        if (verbose) fmt::print("{:9.3f} {}\n", internet_.seconds(), text);
    };
    const auto on_dropped = [&](const PeerDropped& dropped) {
        trace(fmt::format("{} is dropped: {}", dropped.peer, dropped.reason));
        const auto says = [&](std::string_view words) {
            return dropped.reason.find(words) != std::string::npos;
        };
        if (says("it sent no")) ++paths_["silent peer dropped"];
        if (says("it would not send")) ++paths_["withholding peer dropped"];
        if (!dropped.misbehaved) return;
        const auto node = std::find_if(internet_.nodes.begin(), internet_.nodes.end(),
                                       [&](const Node& n) { return n.endpoint.text() == dropped.peer; });
        require(!honest(*node), fmt::format("honest {} was blamed: {}", dropped.peer, dropped.reason));
        if (says("left a matching payment")) ++paths_["liar hid a payment"];
        if (says("left a matching spend")) ++paths_["liar hid a spend"];
        if (says("left a script")) ++paths_["liar hid a script"];
        if (says("is false")) ++paths_["false proof or filter"];
        reported_.insert(&*node);
        clear_suspicions();
    };
    const auto on_warning = [&](const Warning& warning) {
        trace(warning.message);
        if (!warning.message.starts_with("an earlier peer lied")) return;
        require(!hidden_by_.empty() || !omissions_.empty(), "a lie was reported, but no peer has lied");
        ++paths_["absent liar exposed"];
        absent_liar_reported_ = true;
        clear_suspicions();
    };
    const auto on_changed = [&](const TransactionChanged& changed) {
        const HistoryEntry& entry = changed.entry;
        trace(fmt::format("{} is {} at {}", entry.txid.hex(), to_string(entry.state),
                          entry.height.value_or(-1)));
        ++paths_[to_string(entry.state)];
        if (entry.state != TxState::expired) return void(told_[entry.txid] = entry);
        require(told_.erase(entry.txid) == 1, "a transaction expired that the app was never told of");
    };
    const auto on_progress = [&](const Progress& progress) {
        trace(fmt::format("pass {} at {} of {}; waiting for {}", progress.pass, progress.reached,
                          progress.last, progress.waiting_for));
        require(!progress.waiting_for.empty() || progress.reached == progress.last,
                "an unfinished sync does not say what it is waiting for");
        if (progress.pass > 1)
            ++paths_[progress.pass > 2 ? "third scan after growth" : "second scan after growth"];
    };
    std::visit(
        Overloaded{on_dropped, on_warning, on_changed, on_progress,
                   [&](const Reorg& reorg) {
                       trace(fmt::format("reorg above {}", reorg.fork_height));
                       on_reorg(reorg);
                   },
                   [&](const ModeChanged& changed) {
                       trace(fmt::format("the mode becomes {}: {}", to_string(changed.mode), changed.reason));
                       ++paths_[changed.mode == ScanMode::bloom     ? "policy chose Bloom filters"
                                : changed.mode == ScanMode::compact ? "policy chose compact filters"
                                                                    : "policy chose whole blocks"];
                   },
                   [&](const Synced&) { just_synced_ = true; }, [](const auto&) {}},
        event);
}

void Audit::on_reorg(const Reorg& reorg) {
    std::set<Txid> undone;
    for (auto& [txid, entry] : told_) {
        if (entry.height <= reorg.fork_height) continue;
        undone.insert(txid);
        entry.height.reset();  // It still says "confirmed", which only a further event can put right.
    }
    require(undone == std::set(reorg.undone.begin(), reorg.undone.end()), "a reorg misstates what it undid");
    if (!undone.empty()) ++paths_[state_.complete ? "reorg of a complete wallet" : "reorg in mid-scan"];
    clear_suspicions();
}

// What the peers see.

/// What is sent stands as its hash, so two builds with equal traces put the same bytes on every link.
void Audit::trace(const Action& action) const {
    if (!verbose) return;
    const auto number = [](PeerId id) { return static_cast<std::uint64_t>(id); };
    const std::string text = std::visit(
        Overloaded{
            [&](const action::Dial& dial) {
                return fmt::format("connection {} is dialled to {}", number(dial.peer), dial.endpoint.text());
            },
            [&](const action::Send& send) {
                return fmt::format("connection {} is sent {} bytes, {}", number(send.peer), send.bytes.size(),
                                   to_hex(crypto::sha256(send.bytes)).substr(0, 16));
            },
            [&](const action::Close& close) {
                return fmt::format("connection {} is closed", number(close.peer));
            },
            [](const action::Resolve& lookup) { return lookup.name + " is looked up"; }},
        action);
    fmt::print("{:9.3f} {}\n", internet_.seconds(), text);
}

void Audit::on_request(const Node& node, PeerId connection, const wire::Message& message) {
    if (verbose)
        fmt::print("{:9.3f} {} gets {}\n", internet_.seconds(), node.endpoint.host,
                   wire::command_of(message));
    std::visit(
        Overloaded{[&](const wire::FilterLoad& load) { on_filter(node, connection, load.filter); },
                   [&](const wire::FilterAdd&) { ++paths_["inputs watched for conflicts"]; },
                   [&](const wire::GetCFilters& request) {
                       ++paths_["compact filters fetched"];
                       on_compact_request(node, static_cast<Height>(request.start_height), request.stop);
                   },
                   [&](const wire::GetCFHeaders& request) {
                       on_compact_request(node, static_cast<Height>(request.start_height), request.stop);
                   },
                   [](const auto&) {}},
        message);
}

void Audit::on_filter(const Node& node, PeerId connection, const BloomFilter& filter) {
    auto& [loaded_on, held] = loaded_[&node];
    if (std::exchange(loaded_on, connection) == connection) ++paths_["reload"];
    if (filter.update() == BloomUpdate::none) ++paths_["pass with coins alone"];
    held.clear();
    for (std::size_t keychain = 0; keychain < file_.keyring.entries().size(); ++keychain) {
        const std::vector<Bytes>& scripts = file_.keyring.scripts(keychain);
        const auto lacked = std::find_if(scripts.begin(), scripts.end(),
                                         [&](const Bytes& script) { return !filter.matches_script(script); });
        held.push_back(static_cast<std::size_t>(lacked - scripts.begin()));
    }
}

void Audit::on_filtering(const Node& node, const BlockHash& hash, const BloomFilter& filter) {
    const loopback::BlockPtr block = node.view->find(hash);
    if (!block) return;
    if (verbose)
        fmt::print("          {} filters block {}\n", node.endpoint.host, *blocks_.known_height(hash));
    Serving& serving = servings_[{&node, hash}].emplace_back(Serving{loaded_.at(&node).second});
    for (const OutPoint& coin : coins_after(block->header.previous)) {
        if (!filter.contains(coin)) serving.coins_lacked.push_back(coin);
    }
    const auto liar = liars_.find(&node);
    if (liar == liars_.end()) return;
    for (const Transaction& tx : block->transactions) {
        if (liar->second(tx)) omissions_.push_back({&node, {*blocks_.known_height(hash), hash}, tx.txid()});
    }
}

void Audit::on_compact_request(const Node& node, Height first, const BlockHash& stop) {
    if (!node.view->find(stop)) return;
    // A compact filter stands for every script, paid or spent from.
    const Serving whole{std::vector(file_.keyring.entries().size(), std::numeric_limits<std::size_t>::max())};
    BlockHash hash = stop;
    for (Height height = *blocks_.known_height(stop); height >= std::max(first, 1); --height) {
        servings_[{&node, hash}] = {whole};
        hash = blocks_.find(hash)->header.previous;
    }
}

const std::vector<OutPoint>& Audit::coins_after(const BlockHash& hash) {
    std::vector<std::pair<BlockHash, loopback::BlockPtr>> unread;
    for (BlockHash at = hash; !coins_after_.contains(at) && blocks_.find(at);
         at = unread.back().second->header.previous) {
        unread.emplace_back(at, blocks_.find(at));
    }
    for (; !unread.empty(); unread.pop_back()) {
        const auto& [at, block] = unread.back();
        std::vector<OutPoint> coins = coins_after_[block->header.previous];
        for (const Transaction& tx : parents_first(block->transactions, blocks_.network().payments)) {
            for (const TxInput& input : tx.inputs()) std::erase(coins, input.previous);
            for (std::uint32_t index = 0; index < tx.outputs().size(); ++index) {
                if (file_.keyring.find(tx.outputs()[index].script)) coins.push_back({tx.txid(), index});
            }
        }
        coins_after_[at] = std::move(coins);
    }
    return coins_after_[hash];
}

const Node& Audit::node_of(p2p::EndpointId attester) {
    for (std::size_t i = nodes_by_id_.size(); i < internet_.nodes.size(); ++i) {
        const Node& node = internet_.nodes[i];
        nodes_by_id_[p2p::endpoint_id_of(node.endpoint)] = &node;
    }
    return *nodes_by_id_.at(attester);
}

// What is committed.

void Audit::check() {
    if (const std::int64_t changes = file_.changes(); std::exchange(changes_, changes) == changes) return;
    file_.read([&](store::Store& store) {
        check_commit(store);
        return true;
    });
}

BlockHash Audit::hash_at(Height height) const {
    return height == state_.tip.height ? state_.tip.hash : chain_.at(height + 1)->header.previous;
}

bool Audit::knowable() const {
    const auto by_two = [](const auto& hidden) { return hidden.second.size() > 1; };
    return hidden_by_.empty() ||
           (state_.cross_checked() && std::none_of(hidden_by_.begin(), hidden_by_.end(), by_two));
}

NaiveWallet Audit::naive_wallet() const {
    const auto watched = [this](const Bytes& script) {
        const std::optional<Keyring::Place> place = file_.keyring.find(script);
        return place && place->keychain < keychains_.size() &&
               place->index < keychains_[place->keychain].size;
    };
    return {chain_, start_, watched, blocks_.network()};
}

void Audit::check_commit(store::Store& store) {
    const BlockHash old_tip = state_.tip.hash;
    state_ = store.scan_state();
    if (state_.tip.hash != old_tip) chain_ = blocks_to(blocks_, state_.tip.hash);
    if (const std::uint32_t count = store.script_count(); std::exchange(script_count_, count) != count)
        clear_suspicions();
    if (verbose)
        fmt::print("          commit: scanned {}, complete {}\n", state_.scanned_height(), state_.complete);

    const std::vector<HistoryEntry> history = store::history(store);
    check_events(history);
    std::vector<HistoryEntry> confirmed;
    for (const HistoryEntry& entry : history) {
        if (!entry.height) continue;
        confirmed.push_back(entry);
        // While headers are fetched again from an earlier anchor, the history reaches above them.
        if (*entry.height > state_.tip.height) continue;
        const std::vector<Transaction>& held = chain_[*entry.height]->transactions;
        require(std::any_of(held.begin(), held.end(),
                            [&](const Transaction& tx) { return tx.txid() == entry.txid; }),
                "a confirmed transaction is not in its block");
    }
    if (state_.coverage.find(0, [](const scan::Attestations& attestations) {
            return attestations.payments.size() > attestations.spends.size();
        }) != scan::Coverage::beyond) {
        ++paths_["payments ahead of spends"];
    }
    check_liars(store);

    exact_ = false;
    if (!state_.complete) return;
    const Balance balance = store::balance(store, test_network(), internet_.now().wall);
    if (!balance.complete) return;
    if (!knowable())
        return void(++paths_[state_.cross_checked() ? "excused: two liars agree" : "excused: one attester"]);

    keychains_ = store.all_keychains();
    check_range();
    const NaiveWallet naive = naive_wallet();
    require(confirmed == naive.history(), "a complete wallet's history is wrong");
    std::vector<Coin> coins = store::coins(store, test_network());
    for (Coin& coin : coins) coin.address.reset();
    require(coins == naive.coins(), "a complete wallet's coins are wrong");
    require(balance.confirmed == naive.balance().confirmed && balance.spendable == balance.confirmed &&
                balance.immature == naive.balance().immature,
            "a complete wallet's balance is wrong");
    check_rule(naive);
    exact_ = true;
    if (!hidden_by_.empty()) ++paths_["right in spite of a liar"];
}

void Audit::check_events(const std::vector<HistoryEntry>& history) const {
    require(history.size() == told_.size(), "the events and the history list different transactions");
    for (HistoryEntry entry : history) {
        const auto told = told_.find(entry.txid);
        require(told != told_.end(), "the history holds a transaction that no event named");
        entry.confirmations = told->second.confirmations;
        require(entry == told->second, "the history differs from the last event about a transaction");
    }
}

/// The range ends a gap limit past every index in it that was paid, so it holds all that a restore can reach.
void Audit::check_range() const {
    for (Height height = start_; height <= state_.tip.height; ++height) {
        for (const Transaction& tx : chain_[height]->transactions) {
            for (const TxOutput& output : tx.outputs()) {
                const std::optional<Keyring::Place> place = file_.keyring.find(output.script);
                if (!place || place->keychain >= keychains_.size()) continue;
                const wallet::Keychain& keychain = keychains_[place->keychain];
                require(!keychain.ranged || place->index >= keychain.size ||
                            place->index + gap_limit_ < keychain.size,
                        "a complete wallet's range stops within the gap limit of a payment");
            }
        }
    }
}

/// Each attester did serve each block, with a filter that held all that it attests.
void Audit::check_rule(const NaiveWallet& naive) {
    const auto holds_scripts = [&](const Serving& serving) {
        return std::equal(
            keychains_.begin(), keychains_.end(), serving.scripts_held.begin(),
            [](const wallet::Keychain& keychain, std::size_t held) { return held >= keychain.size; });
    };
    const auto holds_coins = [&](const Serving& serving) {
        return std::none_of(serving.coins_lacked.begin(), serving.coins_lacked.end(),
                            [&](const OutPoint& coin) { return naive.is_coin(coin); });
    };
    for (Height height = start_; height <= state_.tip.height; ++height) {
        const auto all_served = [&](const scan::Attesters& attesters, const auto& enough) {
            const std::vector<p2p::EndpointId> named = attesters.named();
            return std::all_of(named.begin(), named.end(), [&](p2p::EndpointId attester) {
                const std::vector<Serving>& servings = servings_[{&node_of(attester), hash_at(height)}];
                return std::any_of(servings.begin(), servings.end(), enough);
            });
        };
        const scan::Attestations& attestations = state_.coverage.at(height);
        require(all_served(attestations.payments, holds_scripts),
                "the rule is broken: an attester lacked a script");
        require(all_served(attestations.spends, holds_coins),
                "the rule is broken: an attester lacked a coin");
    }
}

/// The coverage may have been taken back for a reason other than the liar's exposure.
void Audit::clear_suspicions() {
    for (Omission& omission : omissions_) omission.believed = false;
}

void Audit::check_liars(store::Store& store) {
    // A filter can hold a hidden script for another transaction's sake, so only Bloom omissions are listed.
    if (state_.rescan_due || state_.unfiltered_from) return clear_suspicions();
    // A lone attester whose name is gone is replaced rather than checked.
    const bool all_named = state_.coverage.find(0, [](const scan::Attestations& attestations) {
        return attestations.payments.has(p2p::forgotten_endpoint);
    }) == scan::Coverage::beyond;
    for (Omission& omission : omissions_) {
        const Height height = omission.block.height;
        if (height > state_.tip.height || hash_at(height) != omission.block.hash) continue;
        const scan::Attestations& attestations = state_.coverage.at(height);
        const p2p::EndpointId liar = p2p::endpoint_id_of(omission.liar->endpoint);
        omission.believed |= all_named && attestations.payments.has(liar) && attestations.spends.has(liar);
        if (attestations.attesters() < 2) continue;

        const std::vector<Txid> spends = store.spends_at(height);
        const bool hid_spend = std::count(spends.begin(), spends.end(), omission.txid) > 0;
        const bool hid_payment = store.has_payment(omission.txid);
        if (!hid_payment && !hid_spend) continue;
        require(!omission.believed || reported_.contains(omission.liar) || absent_liar_reported_,
                "a liar hid a match from a cross-checked block, and was not reported");
    }
}

void Audit::check_proofs() {
    file_.read([&](store::Store& store) {
        for (const auto& [txid, entry] : told_) {
            if (!entry.height) continue;
            const store::Evidence evidence = store::evidence(store, txid).value();
            const Block& block = *chain_.at(*entry.height);
            const std::vector<Txid> txids = block.txids();
            const std::array position{
                static_cast<std::uint32_t>(std::find(txids.begin(), txids.end(), txid) - txids.begin())};
            require(evidence.transaction == block.transactions.at(position[0]).encode(),
                    "a stored transaction is wrong");
            require(evidence.proof == MerkleBlock::build(block.header, txids, position).encode(),
                    "a stored proof is wrong");
        }
        if (store.database().query("SELECT 1 FROM coins WHERE dropped_at IS NOT NULL").step())
            ++paths_["decoys trimmed"];
        return true;
    });
}

void Audit::check_seen(const std::vector<Transaction>& relayed) {
    for (const auto& [txid, expected] : naive_wallet().pending(relayed)) {
        const auto told = told_.find(txid);
        require(
            told != told_.end() && told->second.state == TxState::pending &&
                told->second.amount == expected.amount,
            fmt::format("{} was relayed, but is not shown as pending with {}", txid.hex(), expected.amount));
        ++paths_["relay matched"];
    }
}

void Audit::check_pending(const loopback::Mempool& mempool) {
    const std::map<Txid, HistoryEntry> expected = naive_wallet().pending(mempool.transactions());
    std::map<Txid, HistoryEntry> pending;
    Amount total = 0;
    for (const auto& [txid, entry] : told_) {
        if (entry.state != TxState::pending) continue;
        pending[txid] = {.txid = txid, .amount = entry.amount, .fee = entry.fee};
        total += entry.amount;
    }
    if (verbose) {
        for (const auto& [txid, entry] : expected)
            fmt::print("expected pending: {} {}\n", txid.hex(), entry.amount);
        for (const auto& [txid, entry] : pending) fmt::print("pending: {} {}\n", txid.hex(), entry.amount);
    }
    require(pending == expected, "the pending transactions are not the mempool's");
    require(app_.balance().pending == total,
            "the pending balance is not the sum of the pending transactions");
    if (!expected.empty()) ++paths_["mempool matched"];
}

}  // namespace petal::sim
