#include "sim/scenario.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "sim/chain_generator.hpp"
#include "sim/leak_audit.hpp"
#include "sim/peer_faults.hpp"

namespace petal::sim {
namespace {

/// For a new run, once the faults have stopped. Bad peers may remain, but one is good.
constexpr Duration longest_sync = 3min;
/// For a run that goes on. A lost announcement is made good within ten minutes.
constexpr Duration longest_recovery = 13min;
/// Two rounds of `mempool`: one to find all, and one to miss what has gone.
constexpr Duration two_rounds = 22min;
/// A node that prunes keeps fewer blocks than this.
constexpr Height past_pruning = 300;
/// So many headers take three messages, and a branch of them is too long to be held.
constexpr Height long_prelude = 4100;
constexpr std::string_view seed_host = "seed.petal.test";

struct Shape {
    bool ranged;
    std::uint32_t gap_limit;
    std::uint32_t coin_cap;

    static Shape draw(SeededRandom& rng) {
        const bool ranged = rng.percent(50);
        return {ranged, ranged ? rng.one_of({2U, 4U}) : 1, rng.one_of({0U, 6U, 2000U})};
    }
    [[nodiscard]] std::unique_ptr<WalletFile> make(const PaymentRules& rules) const {
        return std::make_unique<WalletFile>(ranged ? Keyring::ranged() : Keyring::singles(), gap_limit,
                                            Privacy{tiny_rate, coin_cap}, rules);
    }

    friend auto operator<=>(const Shape&, const Shape&) = default;
};

Network with_seed(Network network) {
    network.dns_seeds = {{std::string(seed_host), {}}};
    return network;
}

class Scenario {
public:
    Scenario(SeededRandom& rng, const Shape& shape, WalletFile& file, Paths& paths,
             const ScenarioOptions& options)
        : rng_(rng),
          shape_(shape),
          file_(file),
          paths_(paths),
          options_(options),
          network_(with_seed(*options.network)),
          prelude_(rng.percent(1) ? long_prelude : 0),
          chain_options_{shape.gap_limit, rng.one_of({2U, 6U, 14U}), rng.one_of({25, 45, 60}),
                         prelude_ + rng.between(1, 30)},
          generator_(rng, file.keyring, chain_options_, network_),
          internet_(network_),
          app_(network_, file, internet_),
          audit_(file, app_, internet_, generator_.chain(), paths),
          leaks_(internet_, paths) {
        audit_.verbose = options.verbose;
    }

    void play() {
        const std::vector<View> past = make_past();
        make_wallet();
        make_nodes(past);
        for (int runs = options_.tamper ? 20 : 0; runs > 0; --runs) run_briefly();
        if (rng_.percent(15)) sync_from_one_peer();
        for (int runs = rng_.between(1, 3); runs > 0; --runs) {
            while (rng_.percent(45)) change_offline();
            start_any_run();
            for (int count = rng_.between(0, rng_.one_of({6, 6, 25})); count > 0 && app_.running(); --count) {
                let_time_pass();
                happen();
            }
            let_time_pass();
            if (runs > 1) end_run();
        }
        stop_faults();
        finish();
    }

private:
    void note(const std::string& what) const {
        if (options_.verbose) fmt::print("{:9.3f} == {}\n", internet_.seconds(), what);
    }
    [[nodiscard]] Height height() const { return generator_.chain().height(); }

    // Setting up.

    /// Returns the states in which a node may have got stuck, and last the present.
    std::vector<View> make_past() {
        std::vector<View> past;
        if (prelude_ > 0) {
            generator_.mine_empty(prelude_);
            past.assign(3, generator_.view());
            generator_.reorganise(rng_.one_of({lowest_fork, prelude_ / 2}), 0);
            generator_.mine_empty(prelude_ - height());
            ++paths_["long competing branches"];
        }
        generator_.mine(rng_.between(5, 20));
        if (rng_.percent(2)) generator_.mine_empty(past_pruning);
        past.push_back(generator_.view());
        generator_.mine(rng_.between(1, 20));
        if (rng_.percent(30)) {
            past.push_back(generator_.view());
            reorganise();
        }
        past.push_back(generator_.view());
        return past;
    }

    Height early_height() { return rng_.between(prelude_, std::min(height(), prelude_ + 30) + 2); }

    /// Block times depend on the height alone, so a time can name one exactly.
    Birthday birthday_at(Height first) {
        if (rng_.percent(80)) return first;
        return UnixTime(std::chrono::seconds(network_.anchors[0].time + 600 * first)) + std::chrono::days(3);
    }

    void make_wallet() {
        Height first = rng_.percent(60) ? prelude_ : early_height();
        std::optional<Anchor> checkpoint;
        if (rng_.percent(25)) {
            const loopback::Chain& chain = generator_.chain();
            chain::HeaderCursor cursor(network_, chain.start());
            for (Height at = 1; at <= lowest_fork; ++at)
                must(cursor.advance(chain.block_at(at)->header, chain.hash_at(at), internet_.now().wall));
            checkpoint = {lowest_fork, cursor.hash(), cursor.time(), chain.start().bits, cursor.work()};
            first = std::max(first, lowest_fork);
        }
        file_.reset(scan::initial_state(network_, birthday_at(first), checkpoint).value());
        audit_.note_birthday(first);
        unfiltered_percent_ = rng_.one_of({0, 0, 0, 40, 40, 100});
        if (rng_.percent(45))
            setting_ = rng_.one_of({auto_setting, auto_setting, auto_setting, max_setting, balanced_setting});
        tuning_ = {.reload_after = rng_.one_of({4U, 12U, 500U, 500U}),
                   .first_window = rng_.one_of({2, 4, 16}),
                   .parallel_above = rng_.one_of({4, 4, 500}),
                   .frontier_first_peers = rng_.one_of({4U, 6U}),
                   .scripts_per_element = rng_.one_of({1U, 4000U, 4000U}),
                   .large_download = rng_.one_of<std::uint64_t>({5'000'000, 1'000'000'000}),
                   .waiting_block_bytes = rng_.one_of<std::size_t>({1000, 16'000'000, 16'000'000})};
        if (options_.tamper) {
            // What is tampered with matters only where peers share a Bloom scan.
            setting_.reset();
            unfiltered_percent_ = 0;
            tuning_.parallel_above = 4;
        }
        note(fmt::format("ranged {}, cap {}, birthday {}, checkpoint {}, tip {}", shape_.ranged,
                         shape_.coin_cap, first, checkpoint.has_value(), height()));
    }

    void make_nodes(const std::vector<View>& past) {
        for (int count = rng_.one_of({1, 2, 2, 3, 3, 4, 5, 6, 8}); count > 0; --count) make_node(past);
        if (internet_.nodes.size() < 4 || !rng_.percent(60)) return;
        // Peers scan side by side only if they connect before the quickest has finished.
        for (Node& node : internet_.nodes) node.latency = 1ms * rng_.between(20, 25);
    }

    /// The first node is honest and keeps every block.
    void make_node(const std::vector<View>& past) {
        Node& node = internet_.add_node(rng_.percent(prelude_ > 0 ? 30 : 75) ? past.back() : rng_.pick(past));
        internet_.dns[std::string(seed_host)].push_back(node.endpoint.host);
        node.options.services |= wire::service::compact_filters;
        if (setting_) {
            const int kind = rng_.between(setting_ == balanced_setting ? 1 : 0, 3);
            if ((kind & 1) == 0) node.options.services &= ~wire::service::bloom;
            if ((kind & 2) == 0) node.options.services &= ~wire::service::compact_filters;
        }
        node.latency = std::chrono::milliseconds(rng_.between(1, rng_.one_of({10, 150})));
        node.bytes_per_second = rng_.one_of({3e3, 3e4, 1e6, 1e6, 1e8});
        node.fragment = rng_.percent(3) ? rng_.between(23, 99) : rng_.one_of({536, 1460, 65'536, 65'536});

        node.overtakes = !network_.protocol.answers_in_order && rng_.percent(60);

        PeerFaults& faults = faults_[&node];
        faults.promptness = rng_.one_of({100, 100, 100, 50, 0});
        faults.loss_percent = rng_.percent(12) ? rng_.between(1, 10) : 0;
        apply_faults(faults, node, rng_);
        if (internet_.nodes.size() > 1 && rng_.percent(45)) give_a_lasting_fault(node, faults);
    }

    void give_a_lasting_fault(Node& node, PeerFaults& faults) {
        faults.dependable = false;
        const int kind = rng_.between(0, 9);
        note(fmt::format("{} has lasting fault {}", node.endpoint.host, kind));
        if (kind == 0) {
            faults.forges = true;
            audit_.note_forger(node);
        } else if (kind == 1) {
            faults.withholds = true;
        } else if (kind == 2 || height() - prelude_ > past_pruning) {
            node.options.services &= ~wire::service::network;
            if (height() - prelude_ > past_pruning) ++paths_["pruned peer"];
        } else if (kind == 3) {
            node.options.services &= ~rng_.one_of({wire::service::bloom, wire::service::compact_filters});
        } else {
            // Liars with the same share hide the same transactions.
            const int share = rng_.between(0, 3);
            const bool spends_only = rng_.percent(40);
            audit_.make_liar(node, [share, spends_only](const Transaction& tx) {
                const bool plain = tx.outputs().size() == 1 && tx.outputs()[0].value < 1000;
                return tx.txid().bytes[0] % 4 == share && (plain || !spends_only);
            });
        }
    }

    // Faults.

    void reorganise() {
        const Height fork = std::max(lowest_fork, height() - rng_.between(1, rng_.one_of({2, 6, 30})));
        const Height lead = rng_.between(0, 2);
        note(fmt::format("the chain forks at {}, to {}", fork, height() + lead));
        generator_.reorganise(fork, height() - fork + lead);
    }

    void change_chain() {
        const int change = rng_.between(0, 9);
        if (change < 2) {
            generator_.mine(rng_.between(1, 3));
        } else if (change < 4) {
            reorganise();
        } else if (change < 8) {
            for (int count = rng_.between(1, 3); count > 0; --count) generator_.relay();
        } else if (change == 8) {
            generator_.replace();
        } else {
            generator_.evict();
        }
        note(fmt::format("change {}; the tip is {}", change, height()));
        const View view = generator_.view();
        for (Node& node : internet_.nodes) {
            if (rng_.percent(faults_[&node].promptness)) internet_.show(node, view);
        }
    }

    void change_offline() {
        const int change = rng_.between(0, 9);
        if (change < 6) return change_chain();
        if (change < 8) {
            const Height first = rng_.percent(30) ? prelude_ : early_height();
            note(fmt::format("rescan from {}", first));
            const Height anchor = audit_.state().anchor.height;
            app_.rescan(birthday_at(first));
            audit_.note_birthday(first);
            ++paths_[first < anchor ? "rescan from before the anchor" : "rescan"];
        } else if (change == 8) {
            const bool dated = rng_.percent(70);
            note(fmt::format("the spare is watched, from {}", dated ? chain_options_.spare_birthday : -1));
            app_.watch_spare(dated ? std::optional(birthday_at(chain_options_.spare_birthday))
                                   : std::nullopt);
            audit_.note_birthday(dated ? chain_options_.spare_birthday : scan::Coverage::beyond);
            ++paths_["descriptor added"];
        } else if (shape_.ranged) {
            app_.reserve_address();
        }
        audit_.check();
    }

    void happen() {
        if (rng_.percent(55)) return change_chain();
        // Another process may hand out an address between two commits.
        if (shape_.ranged && rng_.percent(5) && !file_.store.in_transaction()) return app_.reserve_address();
        Node& node = rng_.pick(internet_.nodes);
        const int fault = rng_.between(0, 5);
        note(fmt::format("{} has fault {}", node.endpoint.host, fault));
        if (fault < 2) internet_.cut(node);
        if (fault == 1) node.door = rng_.one_of({Node::Door::refuses, Node::Door::ignores});
        if (fault == 2) internet_.mute(node);
        if (fault == 3) node.stalled_until = internet_.now().steady + 1s * rng_.between(1, 70);
        if (fault == 4) node.door = Node::Door::open;
        if (fault == 5) internet_.show(node, generator_.view());
    }

    /// Counting inputs, not seconds, lands the next event in the thick of whatever is going on.
    void let_time_pass() {
        int inputs = rng_.between(0, rng_.one_of({6, 40, 200}));
        app_.run_until([&] { return inputs-- == 0; }, rng_.one_of<Duration>({700ms, 5s, 40s, 100s}));
    }

    void start(p2p::Route route, const scan::ScanGoal& goal) {
        run_ = {.route = std::move(route), .goal = goal, .tuning = tuning_};
        note(fmt::format(
            "a run starts: {} named and {} added peers, until {}, {} attesters, follow {}, setting {}",
            run_.route.named_peers.size(), run_.route.added_peers.size(), goal.until.value_or(-1),
            goal.attesters, goal.follow, setting_ ? setting_->preset() : "none"));
        started_ = true;
        if (setting_) return start_with_policy();

        const ScanMode mode = rng_.percent(unfiltered_percent_)
                                  ? rng_.one_of({ScanMode::compact, ScanMode::compact, ScanMode::blocks})
                                  : ScanMode::bloom;
        if (mode != audit_.state().mode && audit_.state().scanned_height() > 0) {
            ++paths_[mode == ScanMode::bloom     ? "change to Bloom filters"
                     : mode == ScanMode::compact ? "change to compact filters"
                                                 : "change to whole blocks"];
        }
        note(fmt::format("its mode is {}", to_string(mode)));
        guard([&](const Node&) { return mode != ScanMode::bloom; });
        app_.start(run_, mode, rng_.next());
    }

    void start_with_policy() {
        guard([&](const Node& node) {
            return setting_ == max_setting || (setting_ == auto_setting && !is_named(node));
        });
        sync::EngineOptions run = run_;
        if (options_.mistakes_strangers) std::swap(run.route.named_peers, run.route.added_peers);
        app_.start(run, setting_.value(), rng_.next());
    }

    template <typename Test>
    void guard(Test must_learn_nothing) {
        std::set<const Node*> guarded;
        for (const Node& node : internet_.nodes) {
            if (must_learn_nothing(node)) guarded.insert(&node);
        }
        leaks_.guard(std::move(guarded));
    }

    /// Each of these is named, or added as a stranger.
    p2p::Route route_to(const std::vector<Endpoint>& peers) {
        p2p::Route route;
        const int named_percent = setting_ ? rng_.one_of({0, 50, 100, 100}) : 100;
        for (const Endpoint& peer : peers)
            (rng_.percent(named_percent) ? route.named_peers : route.added_peers).push_back(peer);
        if (route.discovers_peers()) ++paths_["discovery"];
        if (!route.named_peers.empty() && !route.added_peers.empty()) ++paths_["named peers and strangers"];
        return route;
    }

    void start_any_run() {
        std::vector<Endpoint> peers = internet_.endpoints();
        rng_.shuffle(peers);
        if (rng_.percent(45)) peers.resize(rng_.between(0, static_cast<int>(peers.size())));
        scan::ScanGoal goal{.attesters = rng_.percent(85) ? 2U : 1U, .follow = rng_.percent(50)};
        if (rng_.percent(15)) goal.until = rng_.between(prelude_, height() + 1);
        if (rng_.percent(20)) goal.unconfirmed = rng_.one_of({Unconfirmed::fetch, Unconfirmed::off});
        if (!goal.follow && rng_.percent(10)) goal.max_data = rng_.between(1, 200) * 1000;
        start(route_to(peers), goal);
    }

    /// Many short runs give tampering a chance at every stage of a scan.
    void run_briefly() {
        start({internet_.endpoints()}, {});
        app_.run_for(1ms * rng_.between(20, 400));
        end_run();
    }

    /// The wallet syncs from one peer alone, a dishonest one if there is any, which then goes away.
    void sync_from_one_peer() {
        Node* stranger = &internet_.nodes.back();
        for (Node& node : internet_.nodes) {
            if (!audit_.honest(node)) stranger = &node;
        }
        start({{stranger->endpoint}}, {});
        app_.run_for(30s);
        end_run();
        stranger->door = Node::Door::refuses;
    }

    void end_run() {
        if (!std::exchange(started_, false)) return;
        const bool finished = !app_.running();
        if (!finished && rng_.percent(60)) {
            note("killed");
            if (file_.store.in_transaction()) ++paths_["kill with work uncommitted"];
            app_.kill();
        } else if (app_.stop() && finished) {
            audit_.check();
            const scan::ScanState& state = audit_.state();
            require(run_.goal.until ? state.scanned_height() >= *run_.goal.until : state.complete,
                    "a run succeeded short of its goal");
            if (run_.goal.until) ++paths_["until reached"];
        }
        if (options_.tamper) {
            scan::ScanState state = file_.store.scan_state();
            options_.tamper(state);
            file_.store.put_scan_state(state);
            file_.store.commit();
        }
        audit_.check();
    }

    // Recovery.

    /// The first node recovers, and so do most of the others. The rest stay as they are, or fall silent.
    void stop_faults() {
        note("calm");
        generator_.mine(1);  // Ends any tie.
        if (rng_.percent(50)) generator_.relay();
        const View view = generator_.view();
        const bool all_recover = rng_.percent(60);
        for (Node& node : internet_.nodes) {
            PeerFaults& faults = faults_[&node];
            faults.loss_percent = 0;
            if (!all_recover && &node != &internet_.nodes.front() && rng_.percent(50)) {
                note(fmt::format("{} does not recover", node.endpoint.host));
                faults.dependable = false;
                if (rng_.percent(30)) node.stalled_until = internet_.now().steady + 24h;
                continue;
            }
            node.door = Node::Door::open;
            node.stalled_until = {};
            node.bytes_per_second = std::max(node.bytes_per_second, 3e4);
            internet_.show(node, view);
        }
        // A good peer is of no help against a bad one in a mode that it does not serve.
        if (!all_dependable())
            internet_.nodes.front().options.services |= wire::service::bloom | wire::service::compact_filters;
    }

    [[nodiscard]] bool all_dependable() const {
        return std::all_of(faults_.begin(), faults_.end(),
                           [](const auto& entry) { return entry.second.dependable; });
    }
    [[nodiscard]] bool is_named(const Node& node) const {
        return std::count(run_.route.named_peers.begin(), run_.route.named_peers.end(), node.endpoint) > 0;
    }
    [[nodiscard]] bool in_run(const Node& node) const {
        return is_named(node) ||
               std::count(run_.route.added_peers.begin(), run_.route.added_peers.end(), node.endpoint) > 0;
    }
    /// Whole blocks need no second attester, and so give none to blocks that were scanned in another way.
    [[nodiscard]] bool can_attest(const Node& node) const {
        const sync::Mode mode = app_.mode();
        if (!in_run(node) || !faults_.at(&node).dependable || mode.blocks == ScanMode::blocks) return false;
        if (mode.blocks == ScanMode::compact)
            return (node.options.services & wire::service::compact_filters) != 0;
        return (node.options.services & wire::service::bloom) != 0 &&
               includes(mode.filter_recipients, is_named(node) ? p2p::Trust::named : p2p::Trust::discovered);
    }

    /// Whether the wallet is complete at the true tip, and cross-checked if this run's peers allow it.
    [[nodiscard]] bool arrived() const {
        const scan::ScanState& state = audit_.state();
        if (!state.complete || state.tip.hash != generator_.chain().tip()) return false;
        const auto good = std::count_if(internet_.nodes.begin(), internet_.nodes.end(),
                                        [&](const Node& node) { return can_attest(node); });
        return state.cross_checked() || good < 2 || run_.goal.attesters < 2 || state.start > height();
    }

    void follow_to_the_end() {
        require(app_.run_until([&] { return arrived(); }, longest_recovery),
                "stalled: a following run never caught up");
        ++paths_["recovery without a restart"];
        const bool one_mempool = std::all_of(
            internet_.nodes.begin(), internet_.nodes.end(),
            [&](const Node& node) { return !in_run(node) || node.view == internet_.nodes.front().view; });
        if (!one_mempool || !run_.goal.seeks_unconfirmed()) return;
        app_.run_for(two_rounds);
        audit_.check();
        if (!audit_.exact() || !arrived()) return;
        const bool all_known = !run_.route.discovers_peers();
        if (app_.mode().blocks == ScanMode::bloom && all_known)
            audit_.check_pending(generator_.chain().mempool());
        if (all_dependable()) relay_news();
    }

    /// Whatever the source, what is relayed now is seen, and strangers cannot tell whose it is.
    void relay_news() {
        const loopback::Mempool before = generator_.chain().mempool();
        std::set<Txid> pending_before;
        for (const HistoryEntry& entry : app_.history()) {
            if (!entry.height) pending_before.insert(entry.txid);
        }
        for (int count = 0; count < 6; ++count) generator_.relay();
        const View view = generator_.view();
        for (Node& node : internet_.nodes) internet_.show(node, view);
        app_.run_for(20s);
        audit_.check();

        std::vector<Transaction> news;
        std::vector<Transaction> self_contained;
        // A reorg can leave a transaction pending by mining it again before the birthday.
        std::set<Txid> out_of_reach = pending_before;
        for (const Transaction& tx : view->mempool().transactions()) {
            const bool old = before.find(tx.txid()) != nullptr;
            if (!old) news.push_back(tx);
            if (old || std::any_of(tx.inputs().begin(), tx.inputs().end(), [&](const TxInput& input) {
                    return out_of_reach.contains(input.previous.txid);
                })) {
                out_of_reach.insert(tx.txid());
            } else {
                self_contained.push_back(tx);
            }
        }
        const int times = leaks_.times_fetched(news);
        require(times <= 1, "a transaction was fetched twice from strangers");
        if (times == 1) ++paths_["unfiltered relay"];
        audit_.check_seen(self_contained);
    }

    void sync_to_the_end(p2p::Route route) {
        start(std::move(route), {});
        app_.run_for(longest_sync);
        require(!app_.running(), "stalled: a run never ended");
        started_ = false;
        const Result<void> outcome = app_.stop();
        require(outcome.has_value(),
                outcome ? "" : "a run with a good peer failed: " + outcome.error().message);
        audit_.check();
        require(arrived(), "a run ended short of the tip, or of a second attester");
    }

    void finish() {
        const bool can_go_on = run_.goal.follow && !run_.goal.until && in_run(internet_.nodes.front());
        if (can_go_on) follow_to_the_end();
        end_run();
        if (!can_go_on || !audit_.exact()) sync_to_the_end(route_to(internet_.endpoints()));
        if (!audit_.exact()) {
            // What cannot be known from liars is put right by a rescan from an honest peer.
            app_.rescan(std::nullopt);
            audit_.note_birthday(scan::Coverage::beyond);
            audit_.forget_lies();
            sync_to_the_end({{internet_.nodes.front().endpoint}});
        }
        require(audit_.exact(), "the wallet never came right");
        audit_.check_proofs();
    }

    /// Where a checkpoint stands, if there is one.
    static constexpr Height lowest_fork = 4;

    SeededRandom& rng_;
    Shape shape_;
    WalletFile& file_;
    Paths& paths_;
    const ScenarioOptions& options_;
    Network network_;
    /// Empty blocks, before any birthday.
    Height prelude_;
    ChainGenerator::Options chain_options_;
    ChainGenerator generator_;
    Internet internet_;
    App app_;
    Audit audit_;
    LeakAudit leaks_;
    std::map<const Node*, PeerFaults> faults_;
    scan::ScanTuning tuning_;
    sync::EngineOptions run_;
    /// If it is set, the policy chooses each run's modes. If not, this is the chance that a run has no Bloom
    /// filter.
    std::optional<Privacy> setting_;
    int unfiltered_percent_ = 0;
    bool started_ = false;
};

}  // namespace

std::optional<std::string> play(std::uint64_t seed, Paths& paths, const ScenarioOptions& options) {
    // Laying out a wallet takes longer than its scenario, so each shape is laid out once.
    static std::map<std::tuple<Shape, std::string, const Network*>, std::unique_ptr<WalletFile>> files;
    SeededRandom rng(SeededRandom(seed).next());
    const Shape shape = Shape::draw(rng);
    std::unique_ptr<WalletFile>& file = files[{shape, options.sabotage, options.network}];
    if (!file) {
        file = shape.make(options.network->payments);
        file->store.database().execute(options.sabotage);
        file->store.commit();
    }
    try {
        Scenario(rng, shape, *file, paths, options).play();
        return std::nullopt;
    } catch (const std::exception& fault) {
        return fault.what();
    }
}

}  // namespace petal::sim
