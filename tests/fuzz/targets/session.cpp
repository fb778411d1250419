// The real engine and store against three loopback sessions, whose replies the input delivers, drops, damages
// or adds to. Time is virtual and no socket is opened.
#include <deque>
#include <random>

#include "base/overloaded.hpp"
#include "fuzz/targets/targets.hpp"
#include "loopback/session.hpp"
#include "store/queries.hpp"
#include "store/wallet_directory.hpp"
#include "sync/engine.hpp"
#include "unit/wire/samples.hpp"

namespace petal::fuzz {
namespace {

using loopback::Chain;
using namespace std::chrono_literals;

/// Made once. Between inputs its tables are refilled, which is far cheaper than making a wallet.
class World {
public:
    World() {
        const auto entries = keys::parse_watch_list({{"wpkh(" + sample_tpub + "/0/*)"}}, network).value();
        const wallet::Settings settings{2, {1e-24, 4}, privacy::Secret(Hash256{})};
        const scan::ScanState origin = scan::initial_state(network, {}, {}).value();
        PETAL_PROPERTY(store::build(store, {{network.name, {}}, settings, origin, entries}));
        grow_chains(entries[0].descriptor);

        std::string save;
        for (store::Query rows =
                 store.database().query("SELECT name FROM sqlite_schema WHERE type = 'table'");
             rows.step();) {
            const auto table = rows.next<std::string>();
            save.append("CREATE TEMP TABLE new_").append(table).append(" AS SELECT * FROM ").append(table) +=
                ';';
            refill_.push_back("DELETE FROM " + table);
            refill_.push_back(
                std::string("INSERT INTO ").append(table).append(" SELECT * FROM new_").append(table));
        }
        store.database().execute(save);
        store.commit();
    }

    void reset() {
        store.roll_back();
        for (const std::string& statement : refill_) store.database().run(statement.c_str());
        store.commit();
    }

    [[nodiscard]] std::map<OutPoint, Amount> coins_on(const Chain& chain) const {
        std::map<OutPoint, Amount> coins;
        for (Height height = 1; height <= chain.height(); ++height) {
            for (const Transaction& tx : chain.block_at(height)->transactions) {
                for (const TxInput& input : tx.inputs()) coins.erase(input.previous);
                const TxOutput& output = tx.outputs().front();
                if (std::count(scripts_.begin(), scripts_.end(), output.script) > 0)
                    coins[{tx.txid(), 0}] = output.value;
            }
        }
        return coins;
    }

    const Network network = Network::named("regtest").value();
    store::Store store{store::Database::in_memory(), store::Access::write};
    /// What the nodes serve as time passes: a start, a relayed payment, more blocks, and a reorg.
    std::vector<Chain> stages;

private:
    void grow_chains(const keys::Descriptor& descriptor) {
        // The last lies beyond the range that is watched at first.
        const std::uint32_t watched = store.ranged_keychains().at(0).size;
        for (const std::uint32_t index : {0U, 1U, watched - 1, watched})
            scripts_.push_back(descriptor.scripts(index).at(0));
        const auto pay = [&](std::size_t script, std::uint64_t seed) {
            return loopback::payment(scripts_[script], static_cast<Amount>(1000 * seed + script), seed);
        };
        const auto sweep = [](const Transaction& tx) {
            return loopback::spend({{tx.txid(), 0}}, {{1, loopback::stranger_script(0)}});
        };
        Chain chain(network);
        chain.mine({pay(0, 1), loopback::payment(loopback::stranger_script(1), 5, 99)});
        chain.mine({}, scripts_[1]);
        chain.mine_empty(2);
        chain.mine({sweep(pay(0, 1)), pay(1, 2)});
        stages.push_back(chain);
        chain.mempool().add(pay(0, 3));
        stages.push_back(chain);
        chain.mine({pay(0, 3), pay(3, 4)});
        chain.mine({pay(2, 5), sweep(pay(1, 2))});
        stages.push_back(chain);
        chain.rewind(4);
        chain.mine({pay(1, 3), pay(2, 5), pay(1, 2)});
        chain.mine_empty(3);
        stages.push_back(chain);
    }

    std::vector<Bytes> scripts_;
    std::vector<std::string> refill_;
};

enum class Move : std::uint8_t {
    deliver,
    settle,
    wait,
    next_stage,
    hang_up,
    restart,
    drop,
    damage,
    repeat,
    invent,
    count
};

sync::Mode mode_for(std::uint8_t flags) {
    const bool follow = (flags & 2) != 0;
    if ((flags & 1) == 0) return {ScanMode::bloom, p2p::FilterRecipients::named_peers, follow};
    return {(flags & 8) != 0 ? ScanMode::blocks : ScanMode::compact,
            (flags & 4) != 0 ? p2p::FilterRecipients::named_peers : p2p::FilterRecipients::nobody, follow};
}

class Play {
public:
    Play(World& world, std::uint8_t flags)
        : world_(world), policy_(sync::ModePolicy::fixed(mode_for(flags))) {
        world.reset();
        options_.goal.follow = (flags & 2) != 0;
        options_.goal.attesters = (flags & 4) != 0 ? 1 : 2;
        options_.tuning.parallel_above = (flags & 8) != 0 ? 1 : options_.tuning.parallel_above;
        for (int port = 1; port <= 1 + (flags >> 4) % 3; ++port)
            options_.route.named_peers.push_back({"127.0.0.1", static_cast<std::uint16_t>(port)});
        lied_ = first_omits_ = (flags & 0x80) != 0;
        restart();
    }

    void move(Reader& input) {
        const auto code = input.integer<std::uint8_t>();
        const auto move = static_cast<Move>(code % 16 % static_cast<int>(Move::count));
        if (move == Move::restart || engine_->finished()) return restart();
        if (move == Move::settle) return settle();
        if (move == Move::wait) return wait(10ms * (1 << code / 16));
        if (move == Move::next_stage) return next_stage();
        if (nodes_.empty()) return;

        auto& [id, node] = *std::next(nodes_.begin(), static_cast<std::ptrdiff_t>(code / 16 % nodes_.size()));
        if (move == Move::hang_up) return hang_up(id);
        if (move == Move::invent) {
            static const std::vector<wire::Message> kinds = wire::sample_messages();
            lied_ = true;
            const std::string_view command =
                wire::command_of(kinds[input.integer<std::uint8_t>() % kinds.size()]);
            node.forged_headers |= command == "headers";
            return send(id, command, input.sized_bytes());
        }
        if (node.replies.empty()) return;
        const std::string command(wire::command_of(node.replies.front()));
        Bytes payload = wire::encode_payload(node.replies.front());
        if (move != Move::repeat) node.replies.pop_front();
        if (move == Move::damage && !payload.empty()) {
            const std::size_t at = input.integer<std::uint8_t>() % payload.size();
            const ByteView mask = input.take(input.integer<std::uint8_t>() % 5);
            for (std::size_t i = 0; i < mask.size() && at + i < payload.size(); ++i)
                payload[at + i] ^= mask[i];
        }
        lied_ |= move == Move::damage || move == Move::repeat;
        node.forged_headers |= move == Move::damage && command == "headers";
        if (move != Move::drop) send(id, command, payload);
    }

    /// Whatever went before, a run with honest peers ends. If none has lied, it ends right.
    void finish() {
        options_.goal.follow = first_omits_ = false;
        restart();
        for (int step = 0; !engine_->finished(); ++step) {
            PETAL_PROPERTY(step < 2000);
            settle();
            if (!engine_->finished()) wait(std::min<Duration>(engine_->next_deadline() - now_.steady, 1h));
        }
        const Result<void> outcome = engine_->close(now_);
        check_store();
        if (lied_) return;
        PETAL_PROPERTY(accepted(outcome) && store::status(world_.store, world_.network, now_.wall).complete);
        PETAL_PROPERTY(world_.store.scan_state().tip.hash == chain().tip());
    }

private:
    struct Node {
        loopback::Session session;
        wire::V1Transport transport;
        std::deque<wire::Message> replies;
        /// It may then be asked for the filter of a block that it does not have, and hang up.
        bool forged_headers = false;

        void say(const loopback::Messages& messages) {
            replies.insert(replies.end(), messages.begin(), messages.end());
        }
    };

    [[nodiscard]] const Chain& chain() const { return world_.stages[stage_]; }

    /// As after a kill: what was not committed is lost.
    void restart() {
        engine_.reset();
        nodes_.clear();
        world_.store.roll_back();
        check_store();
        engine_.emplace(
            world_.network, world_.store, policy_, options_, std::ref(random_), [](const Event&) {}, now_);
        advance();
    }

    void connect(const action::Dial& dial) {
        loopback::Session::Options conduct;
        conduct.services |= wire::service::compact_filters;
        if (first_omits_ && dial.endpoint.port == 1)
            conduct.omit = [](const Transaction& tx) { return tx.txid().bytes[0] % 2 == 0; };
        nodes_.emplace(dial.peer, Node{loopback::Session(conduct), wire::V1Transport(world_.network.magic)});
        engine_->on_connected(dial.peer, dial.endpoint, now_);
    }

    void answer(const action::Send& sent) {
        Node& node = nodes_.at(sent.peer);
        node.transport.receive(sent.bytes);
        while (true) {
            const std::optional<wire::Message> message = node.transport.next().value();
            if (!message) break;
            node.say(node.session.handle(chain(), *message));
        }
        // Nothing that a peer says may goad the client into breaking the protocol.
        PETAL_PROPERTY(!node.session.closed() || node.forged_headers);
    }

    void advance() {
        for (bool again = true; std::exchange(again, false) && !engine_->finished();) {
            for (const Action& action : engine_->advance(now_)) {
                std::visit(Overloaded{[&](const action::Dial& dial) { connect(dial), again = true; },
                                      [&](const action::Send& sent) { answer(sent); },
                                      [&](const action::Close& close) { nodes_.erase(close.peer); },
                                      [](const action::Resolve&) { require(false, "nothing is looked up"); }},
                           action);
            }
            again |= engine_->next_deadline() <= now_.steady;
            spins_ = again ? spins_ + 1 : 0;
            PETAL_PROPERTY(spins_ < 1000);
        }
    }

    void send(PeerId id, std::string_view command, ByteView payload) {
        engine_->on_bytes(id, wire::v1_frame(world_.network.magic, command, payload), now_);
        advance();
    }

    void hang_up(PeerId id) {
        nodes_.erase(id);
        engine_->on_closed(id, "it hung up", now_);
        advance();
    }

    void wait(Duration time) {
        now_.steady += time;
        now_.wall += std::chrono::duration_cast<std::chrono::seconds>(time);
        advance();
    }

    /// Delivers replies, a node at a time, until there are none.
    void settle() {
        for (int step = 0; !engine_->finished(); ++step) {
            PETAL_PROPERTY(step < 5000);
            const auto ready = std::find_if(nodes_.begin(), nodes_.end(),
                                            [](const auto& node) { return !node.second.replies.empty(); });
            if (ready == nodes_.end()) return;
            wire::V1Transport framing(world_.network.magic);
            for (const wire::Message& reply : std::exchange(ready->second.replies, {})) framing.send(reply);
            engine_->on_bytes(ready->first, framing.take_output(), now_);
            advance();
        }
    }

    void next_stage() {
        stage_ = std::min(stage_ + 1, world_.stages.size() - 1);
        for (auto& [id, node] : nodes_) {
            node.say(node.session.announce_tip(chain()));
            for (const Transaction& tx : chain().mempool().transactions())
                node.say(node.session.announce_transaction(tx));
        }
    }

    /// No lie can make up a confirmed transaction, and without one a complete wallet is right.
    void check_store() {
        store::Store& store = world_.store;
        const Balance balance = store::balance(store, world_.network, now_.wall);
        std::map<OutPoint, Amount> coins;
        Amount sum = 0;
        for (const Coin& coin : store::coins(store, world_.network)) sum += coins[coin.outpoint] = coin.value;
        PETAL_PROPERTY(sum == balance.confirmed + balance.immature);

        const BlockHash tip = store.scan_state().tip.hash;
        for (const Chain& stage : world_.stages) {
            if (stage.tip() != tip) continue;
            for (const HistoryEntry& entry : store::history(store)) {
                if (!entry.height) continue;
                const std::vector<Txid> txids = stage.block_at(*entry.height)->txids();
                PETAL_PROPERTY(std::count(txids.begin(), txids.end(), entry.txid) == 1);
            }
            if (balance.complete && !lied_) PETAL_PROPERTY(coins == world_.coins_on(stage));
        }
        store.commit();
    }

    World& world_;
    sync::ModePolicy policy_;
    sync::EngineOptions options_;
    std::mt19937_64 random_;
    Now now_{Instant(1h), UnixTime(std::chrono::years(55))};
    std::optional<sync::Engine> engine_;
    std::map<PeerId, Node> nodes_;
    std::size_t stage_ = 0;
    int spins_ = 0;
    bool first_omits_ = false;
    /// Silence is no lie: a peer that drops a reply or hangs up must never cause a wrong balance.
    bool lied_ = false;
};

void run(ByteView bytes) {
    constexpr int max_moves = 150;
    static World world;
    Reader input(bytes);
    Play play(world, input.integer<std::uint8_t>());
    for (int i = 0; i < max_moves && !input.rest().empty(); ++i) play.move(input);
    play.finish();
}

std::vector<Bytes> seeds() {
    const auto code = [](Move move, int detail = 0) {
        return static_cast<std::uint8_t>(static_cast<int>(move) + 16 * detail);
    };
    std::vector<Bytes> all;
    for (const int flags : {0x00, 0x01, 0x02, 0x03, 0x12, 0x13, 0x26, 0x2a, 0x2b, 0x92, 0x93}) {
        Bytes& seed = all.emplace_back(Bytes{static_cast<std::uint8_t>(flags)});
        for (int stage = 0; stage < 4; ++stage) {
            for (int i = 0; i < (stage == 0 ? 24 : 8); ++i) seed.push_back(code(Move::deliver, i % 2));
            seed.insert(seed.end(), {code(Move::settle), code(Move::wait, 9), code(Move::settle),
                                     code(Move::next_stage)});
        }
    }
    const std::vector<wire::Message> kinds = wire::sample_messages();
    for (std::size_t i = 0; i < kinds.size(); ++i) {
        Bytes& seed = all.emplace_back(Bytes{static_cast<std::uint8_t>(2 + i % 2)});
        seed.insert(seed.end(), 7, code(Move::deliver));
        seed.insert(seed.end(), {code(Move::invent), static_cast<std::uint8_t>(i)});
        Writer(seed).sized_bytes(wire::encode_payload(kinds[i]));
        seed.push_back(code(Move::settle));
    }
    return all;
}

}  // namespace

Target session_target() {
    return {"session", run, seeds};
}

}  // namespace petal::fuzz
