// Unconfirmed transactions without a filter, and what the peers that relay them can learn.
#include <malloc.h>

#include <fmt/core.h>

#include "crypto/hash.hpp"
#include "sim/sim_fixture.hpp"

namespace petal::sim {
namespace {

/// Pays a stranger from the same coin as this transaction's input.
Transaction conflict_with(const Transaction& tx, std::size_t input = 0) {
    return loopback::spend({tx.inputs().at(input).previous}, {{1, loopback::stranger_script(507)}});
}

class UnfilteredRelay : public testing::TestWithParam<ScanMode>, public SimFixture {
protected:
    UnfilteredRelay() {
        chain.mine({coin});
        for (int i = 0; i < 4; ++i) {
            Node& node = add_node();
            if (GetParam() == ScanMode::compact) node.options.services |= wire::service::compact_filters;
            node.latency = 10ms * (i + 1);
        }
        internet.on_request = [this](const Node&, PeerId, const wire::Message& message) {
            ++commands[std::string(wire::command_of(message))];
            const auto* request = std::get_if<wire::GetData>(&message);
            if (request != nullptr && request->items.front().type == wire::InvType::tx)
                fetched += request->items.size();
        };
    }
    ~UnfilteredRelay() override { EXPECT_EQ(commands["filterload"] + commands["filteradd"], 0); }

    void run(const scan::ScanGoal& goal = {.follow = true}) {
        app.start({.route = {.added_peers = internet.endpoints()}, .goal = goal}, auto_setting);
        app.run_for(5s);
    }

    void relay(const Transaction& tx) {
        chain.mempool().add(tx);
        publish();
        app.run_for(1s);
    }

    /// One node alone has this in its mempool.
    void relay_by(std::size_t node, const Transaction& tx) {
        loopback::Chain own = *internet.nodes[node].view;
        own.mempool().add(tx);
        internet.show(internet.nodes[node], std::make_shared<const loopback::Chain>(own));
    }

    [[nodiscard]] std::optional<HistoryEntry> entry_of(const Transaction& tx) const {
        for (const HistoryEntry& entry : app.history()) {
            if (entry.txid == tx.txid()) return entry;
        }
        return std::nullopt;
    }
    [[nodiscard]] TxState state_of(const Transaction& tx) const {
        return entry_of(tx).value_or(HistoryEntry{.state = TxState::expired}).state;
    }

    const Transaction coin = payment(5000);
    std::map<std::string, int> commands;
    std::size_t fetched = 0;
};

INSTANTIATE_TEST_SUITE_P(, UnfilteredRelay, testing::Values(ScanMode::compact, ScanMode::blocks),
                         [](const auto& mode) { return std::string(to_string(mode.param)); });

TEST_P(UnfilteredRelay, ShowsPaymentsSpendsReplacementsAndDoubleSpends) {
    run();
    ASSERT_EQ(app.status().mode, GetParam());
    std::vector<OutPoint> inputs;
    for (std::uint64_t seed = 100; inputs.size() < 9; ++seed)
        inputs.push_back(loopback::made_up_outpoint(seed));
    const Transaction incoming = loopback::spend(inputs, {{700, own_script()}});
    relay(incoming);
    EXPECT_EQ(app.balance(), complete_balance(5000, 700));
    relay(conflict_with(incoming, 8));
    EXPECT_EQ(state_of(incoming), TxState::conflicted);

    relay(spend_of(coin, 1));
    EXPECT_EQ(app.balance(), complete_balance(5000, -5000));
    relay(spend_of(coin, 2));
    EXPECT_EQ(state_of(spend_of(coin, 1)), TxState::conflicted);
    EXPECT_EQ(state_of(spend_of(coin, 2)), TxState::pending);

    chain.mine({spend_of(coin, 2)});
    publish();
    app.run_for(5s);
    EXPECT_EQ(app.balance(), complete_balance(0));
    EXPECT_EQ(fetched, 4);
    EXPECT_EQ(commands["feefilter"], 2);
    EXPECT_EQ(commands["mempool"], 0);
}

TEST_P(UnfilteredRelay, APaymentThatCannotBeAskedAboutStaysAndSaysWhenItWasLastSeen) {
    run();
    const Transaction incoming = payment(700);
    const UnixTime seen = internet.now().wall;
    relay(incoming);
    for (int day = 1; day <= 15; ++day) {
        must(app.stop());
        app.run_for(24h - 1min);
        run();
        EXPECT_EQ(state_of(incoming), day <= 14 ? TxState::pending : TxState::expired) << day;
        if (day == 14) {
            EXPECT_EQ(entry_of(incoming).value().last_seen, seen);
        }
    }
}

TEST_P(UnfilteredRelay, APeerThatLagsNeitherHidesNorUndoesAReplacement) {
    run();
    for (const bool seen_before : {true, false}) {
        const Transaction incoming = payment(700);
        const Transaction replacement = conflict_with(incoming);
        if (seen_before) relay_by(0, incoming);
        app.run_for(1s);
        relay_by(0, replacement);
        app.run_for(1s);
        relay_by(1, incoming);
        app.run_for(1s);
        if (!seen_before) relay_by(1, replacement);
        app.run_for(1s);
        EXPECT_EQ(state_of(incoming), TxState::conflicted) << seen_before;
    }
}

TEST_P(UnfilteredRelay, APaymentStaysReplacedWhenItsReplacementIsReplacedThroughAnotherInput) {
    run();
    const Transaction incoming = payment(700);
    const Transaction second =
        loopback::spend({incoming.inputs()[0].previous, loopback::made_up_outpoint(99)},
                        {{1, loopback::stranger_script(501)}});
    relay(incoming);
    relay(second);
    app.run_for(2min);
    relay(conflict_with(second, 1));
    EXPECT_EQ(state_of(incoming), TxState::conflicted);
}

TEST_P(UnfilteredRelay, APeerThatAnnouncesAndNeverSendsOnlyDelaysAPaymentAndItsChild) {
    internet.nodes[0].says = [](const wire::Message& message) {
        return !std::holds_alternative<wire::Tx>(message);
    };
    run();
    const Transaction incoming = payment(700);
    chain.mempool().add(incoming);
    relay(spend_of(incoming));
    app.run_for(5s);
    EXPECT_EQ(state_of(incoming), TxState::pending);
    EXPECT_EQ(state_of(spend_of(incoming)), TxState::pending);
}

TEST_P(UnfilteredRelay, OthersTakeOverFromPeersThatLeaveOrStaySilent) {
    run();
    internet.nodes[0].door = Node::Door::refuses;
    internet.cut(internet.nodes[0]);
    app.run_for(1s);
    const Transaction first = payment(700);
    relay_by(2, first);
    app.run_for(1s);
    EXPECT_EQ(state_of(first), TxState::pending);

    app.run_for(11min);
    const Transaction second = payment(800);
    relay_by(3, second);
    app.run_for(1s);
    EXPECT_EQ(state_of(second), TxState::pending);
}

TEST_P(UnfilteredRelay, ARunCanFetchTheMempoolOrFollowBlocksAlone) {
    const Transaction waiting = payment(700);
    chain.mempool().add(loopback::payment(loopback::stranger_script(501), 1, 500));
    relay(waiting);
    run({.follow = true, .unconfirmed = Unconfirmed::off});
    relay(payment(1));
    must(app.stop());
    EXPECT_EQ(app.balance(), complete_balance(5000));
    EXPECT_EQ(fetched, 0);

    run({.unconfirmed = Unconfirmed::fetch});
    ASSERT_FALSE(app.running());
    must(app.stop());
    EXPECT_EQ(app.balance(), complete_balance(5000, 701));
    EXPECT_EQ(fetched, 3);
    EXPECT_THAT(all<Warning>(), testing::IsEmpty());

    commands["mempool"] = 0;
    for (Node& node : internet.nodes) node.options.services &= ~wire::service::bloom;
    run({.unconfirmed = Unconfirmed::fetch});
    ASSERT_FALSE(app.running());
    must(app.stop());
    EXPECT_EQ(commands["mempool"], 0);
    EXPECT_THAT(all<Warning>().at(0).message, testing::HasSubstr("no peer lists its mempool"));
}

TEST_P(UnfilteredRelay, FetchingTheMempoolExpiresWhatIsNoLongerInIt) {
    for (const bool named : {false, true}) {
        for (const bool one_stays : {true, false}) {
            run();
            const Transaction gone = payment(700);
            const Transaction stays = payment(800);
            relay(gone);
            if (one_stays) relay(stays);
            must(app.stop());
            chain.mempool() = {};
            if (one_stays) chain.mempool().add(stays);
            publish();
            app.run_for(1min);

            sync::EngineOptions options{.goal = {.unconfirmed = Unconfirmed::fetch}};
            (named ? options.route.named_peers : options.route.added_peers) = internet.endpoints();
            app.start(options, auto_setting);
            must(finish(1min));
            EXPECT_EQ(app.balance(), complete_balance(5000, one_stays ? 800 : 0)) << named;
            EXPECT_EQ(std::exchange(commands["filterload"], 0) > 0, named);
            commands["filteradd"] = 0;
        }
    }
}

TEST_P(UnfilteredRelay, APeerThatDrawsOutItsMempoolIsGivenUpOn) {
    internet.nodes.resize(1);
    Node& node = internet.nodes[0];
    node.hears = [&](const wire::Message& message) {
        if (std::holds_alternative<wire::Mempool>(message)) {
            wire::Inv inv;
            while (inv.items.size() < 40'000)
                inv.items.push_back(
                    {wire::InvType::tx, loopback::made_up_outpoint(inv.items.size()).txid.bytes});
            node.says = [&, inv](wire::Message& said) {
                if (std::holds_alternative<wire::Inv>(said)) said = inv;
                return true;
            };
            node.latency = 4s;
        }
        return true;
    };
    relay(payment(1));
    run({.unconfirmed = Unconfirmed::fetch});
    must(finish(16min));
    EXPECT_THAT(all<Warning>().at(0).message, testing::HasSubstr("too slow"));
}

TEST_P(UnfilteredRelay, ASpendThatOvertakesTheBlockOfItsCoinIsSeen) {
    bool holds_blocks = false;
    for (Node& node : internet.nodes)
        node.says = [&](const wire::Message& message) {
            return !holds_blocks || !std::holds_alternative<Block>(message);
        };
    run();
    holds_blocks = true;
    const Transaction mined = payment(900);
    chain.mine({mined});
    publish();
    app.run_for(100ms);
    chain.mempool().add(spend_of(mined));
    publish();
    app.run_for(100ms);
    ASSERT_EQ(fetched, 1);
    ASSERT_EQ(entry_of(mined), std::nullopt);
    holds_blocks = false;
    app.run_for(5s);
    EXPECT_EQ(app.balance(), complete_balance(5900, -900));
}

TEST(BusyRelay, AtTenTimesMainnetsRateNoPaymentIsMissedAndMemoryStaysFlat) {
    constexpr int per_second = 70;
    SimFixture fixture;
    fixture.chain.mine();
    std::map<Txid, Transaction> unfetched;
    std::size_t fetched_twice = 0;
    for (int i = 0; i < 2; ++i) {
        Node& node = fixture.add_node();
        node.latency = 100ms;
        node.bytes_per_second = 100'000;
        node.hears = [&](const wire::Message& message) {
            const auto* request = std::get_if<wire::GetData>(&message);
            if (request == nullptr || request->items.front().type != wire::InvType::tx) return true;
            for (const wire::InvItem& item : request->items) {
                const auto tx = unfetched.extract(Txid{item.hash});
                if (tx) fixture.internet.push(node, wire::Tx{tx.mapped()});
                fetched_twice += tx ? 0 : 1;
            }
            return false;
        };
    }
    fixture.app.on_event = [](const Event& event) {
        EXPECT_FALSE(std::holds_alternative<PeerDropped>(event));
    };
    fixture.app.start({.route = {.added_peers = fixture.internet.endpoints()}, .goal = {.follow = true}},
                      ScanMode::blocks);
    fixture.app.run_for(5s);

    std::uint64_t seed = 1000;
    const auto most_memory_in = [&](int minutes) {
        std::size_t most = 0;
        for (int turn = 0; turn < minutes * 12; ++turn) {
            wire::Inv inv;
            while (inv.items.size() < 5 * per_second) {
                const bool ours = turn % 12 == 0 && inv.items.size() == 100;
                const Transaction tx =
                    loopback::payment(ours ? fixture.own_script() : Bytes(200, 0x6a), 1, ++seed);
                inv.items.push_back({wire::InvType::tx, tx.txid().bytes});
                unfetched.emplace(tx.txid(), tx);
            }
            for (const Node& node : fixture.internet.nodes) fixture.internet.push(node, inv);
            fixture.app.run_for(5s);
            most = std::max(most, mallinfo2().uordblks);
        }
        return most;
    };
    const std::size_t early = most_memory_in(21);
    EXPECT_LT(most_memory_in(21), early + 500'000);
    EXPECT_EQ(fixture.app.balance(), complete_balance(0, 42));
    EXPECT_EQ(unfetched.size() + fetched_twice, 0);
}

TEST(NamedRelay, UsesABloomFilterBesideCompactFiltersAndKeepsItUpToDate) {
    SimFixture fixture;
    const Transaction waiting = fixture.payment(700);
    fixture.chain.mine();
    fixture.chain.mempool().add(waiting);
    fixture.chain.mempool().add(loopback::payment(loopback::stranger_script(501), 1, 500));
    fixture.add_node().options.services |= wire::service::compact_filters;
    fixture.app.start({.route = {fixture.internet.endpoints()}, .goal = {.follow = true}}, auto_setting);
    fixture.app.run_for(5s);
    EXPECT_EQ(fixture.app.status().mode, ScanMode::compact);
    EXPECT_EQ(fixture.app.balance(), complete_balance(0, 700));
    EXPECT_EQ(fixture.all<Progress>().back().totals.relayed_transactions, 1);

    // The node never relayed this coin, so only a new filter can match its spend.
    const Transaction mined = fixture.payment(900);
    fixture.chain.mine({mined, waiting});
    fixture.publish();
    fixture.app.run_for(5s);
    fixture.chain.mempool().add(SimFixture::spend_of(mined));
    fixture.publish();
    fixture.app.run_for(5s);
    EXPECT_EQ(fixture.app.balance(), complete_balance(1600, -900));

    fixture.chain.mempool() = {};
    fixture.publish();
    fixture.app.run_for(12min);
    EXPECT_EQ(fixture.app.balance(), complete_balance(1600));
}

/// Each message, and when it arrived, as one peer sees a wallet follow it. Relay pays `Keyring::singles`.
std::vector<std::string> requests_of(const Keyring& watched, std::uint64_t services, Amount pending) {
    SimFixture fixture(watched);
    fixture.chain.mine_empty(20);
    fixture.add_node().options.services = services;
    std::vector<std::string> sent;
    fixture.internet.on_request = [&](const Node&, PeerId, const wire::Message& message) {
        sent.push_back(fmt::format("{} {} {}", fixture.internet.seconds(), wire::command_of(message),
                                   to_hex(crypto::sha256(wire::encode_payload(message)))));
    };
    const sync::EngineOptions options{.route = {.added_peers = fixture.internet.endpoints()},
                                      .goal = {.follow = true, .unconfirmed = Unconfirmed::fetch}};
    fixture.app.start(options, auto_setting);
    for (std::uint64_t turn = 0; turn < 30; ++turn) {
        const Transaction paid = loopback::payment(Keyring::singles().scripts(0)[0], 100, turn);
        for (const Transaction& tx : {paid, turn % 3 == 0   ? SimFixture::spend_of(paid)
                                            : turn % 3 == 1 ? conflict_with(paid)
                                                            : paid}) {
            fixture.chain.mempool().add(tx);
            fixture.publish();
            fixture.app.run_for(40s);
        }
        // Old news, which one wallet holds and the other has forgotten.
        const Txid first = loopback::payment(Keyring::singles().scripts(0)[0], 100, 0).txid();
        fixture.internet.push(fixture.internet.nodes[0], wire::Inv{{{wire::InvType::tx, first.bytes}}});
        if (turn % 7 == 0) fixture.chain.mine();
        if (turn == 20) fixture.internet.cut(fixture.internet.nodes[0]);
        if (turn != 10) continue;
        must(fixture.app.stop());
        fixture.app.start(options, auto_setting);
    }
    EXPECT_EQ(fixture.app.balance(), complete_balance(0, pending));
    return sent;
}

TEST(Privacy, TwoWalletsThatFollowOneStrangerMakeTheSameRequests) {
    const Keyring other =
        Keyring::of_scripts({loopback::stranger_script(1001), loopback::stranger_script(1002)});
    for (const std::uint64_t filters :
         {wire::service::bloom | wire::service::compact_filters, wire::service::bloom, std::uint64_t{0}}) {
        const std::uint64_t services = wire::service::network | filters;
        const std::vector<std::string> paid = requests_of(Keyring::singles(), services, 1000);
        EXPECT_GT(paid.size(), 50);
        EXPECT_EQ(paid, requests_of(other, services, 0));
    }
}

}  // namespace
}  // namespace petal::sim
