// Makes the recordings in testvectors/. It always runs, and writes them only when PETAL_RECORD is set.
#include "node/cash_fixture.hpp"
#include "node/harness/recording.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

constexpr std::int64_t start_time = 1'750'000'000;
const Words stopped_clock{"-mocktime=" + std::to_string(start_time)};

/// A `Fixture` or a `CashFixture`, a wallet, and what their node has answered.
template <typename AnyFixture>
struct RecordingFixture {
    template <typename... Arguments>
    explicit RecordingFixture(const Arguments&... arguments) : fixture(arguments...) {
        options.watch.birthday = Faucet::ready_height + 1;
        wallet.emplace(options);
    }

    /// Buries the transactions among other people's, some of which the filter will match.
    void mine(const Transactions& own) {
        Transactions block = fixture.faucet.pay_strangers(12);
        block.insert(block.begin() + fixture.node.height() % 12, own.begin(), own.end());
        fixture.node.set_time(now += 600);
        fixture.node.mine(block);
    }

    void record_a_sync(std::size_t transactions) {
        const Relay relay(fixture.node.endpoint());
        wallet->sync({relay.address()});
        ASSERT_TRUE(fixture.agrees(*wallet, transactions));
        syncs.push_back({{"node", recorded_answers(relay.replies())},
                         {"wallet", fixture.owner.view()},
                         {"proofs", fixture.owner.proofs()}});
    }

    void save(const std::string& name, NodeProgram::Make make) const {
        if (!environment("PETAL_RECORD") || testing::Test::HasFailure()) return;
        ASSERT_EQ(fixture.node.program().make, make)
            << "set BITCOIND to Bitcoin Core, and BCH_NODE to Bitcoin Cash Node";
        const Json recording{{"recorded_from", fixture.node.call("getnetworkinfo")["subversion"]},
                             {"network", options.network.name},
                             {"watch", options.watch.items},
                             {"birthday", std::get<Height>(*options.watch.birthday)},
                             {"gap_limit", options.gap_limit},
                             {"privacy", privacy},
                             {"syncs", syncs}};
        write_file(source_path("testvectors") / name, bytes_of(recording.dump(1) + "\n"));
    }

    const std::string privacy = "1%";
    std::int64_t now = start_time;
    AnyFixture fixture;
    WalletOptions options = fixture.wallet_options(privacy);
    std::optional<LightWallet> wallet;
    std::vector<Json> syncs;
};

class Recorder : public testing::Test, protected RecordingFixture<Fixture> {
protected:
    Recorder() : RecordingFixture(NodeOptions{.arguments = stopped_clock}) {}
};

TEST_F(Recorder, ARestoreWithSpends) {
    const Transactions paid{fixture.pay(0), fixture.pay(9), fixture.pay(4), fixture.pay(4), fixture.pay(1)};
    for (const Transaction& payment : paid) mine({payment});
    mine({fixture.owner.sweep(paid[0])});
    const Transaction with_change =
        fixture.owner.spend_with_change({paid[1], paid[2]}, fixture.account.script(0, true));
    mine({with_change});
    mine({});
    const Transaction brief = fixture.pay(2);
    mine({brief, fixture.owner.sweep(brief)});
    mine({fixture.owner.forward(with_change, fixture.account.script(3))});
    fixture.node.mine({}, fixture.account.script(5));
    mine({});
    record_a_sync(11);
    save("core-regtest-restore.json", NodeProgram::Make::core);
}

TEST_F(Recorder, AReorg) {
    const Transaction kept = fixture.pay(0);
    const Transaction moved = fixture.pay(1);
    const Transaction lost = fixture.pay(2);
    mine({kept});
    const Height fork = fixture.node.height();
    mine({moved, lost});
    mine({fixture.owner.sweep(kept)});
    record_a_sync(4);

    fixture.node.rewind(fork);
    mine({Faucet::double_spend(lost)});
    mine({fixture.owner.spend_with_change({kept}, fixture.account.script(0, true))});
    mine({moved, fixture.pay(3)});
    record_a_sync(4);
    save("core-regtest-reorg.json", NodeProgram::Make::core);
}

TEST(CashRecorder, ARestoreWithSpends) {
    PETAL_NEEDS_BCH_NODE();
    RecordingFixture<CashFixture> recording_fixture(Kind::pkh, stopped_clock);
    CashFixture& fixture = recording_fixture.fixture;
    const Transactions paid{fixture.pay(0), fixture.pay(9), fixture.pay(4)};
    recording_fixture.mine(paid);
    recording_fixture.mine({fixture.sweep(paid[0])});
    recording_fixture.mine({fixture.owner.spend(
        {paid[1], paid[2]}, {fixture.account.script(0, true), fixture.faucet.stranger(2)})});
    recording_fixture.mine({});
    const Transaction brief = fixture.pay_late(2);
    recording_fixture.mine({brief, fixture.earlier_sweep(brief)});
    fixture.node.mine({}, fixture.account.script(5));
    recording_fixture.record_a_sync(8);
    recording_fixture.save("bch-regtest-restore.json", NodeProgram::Make::cash_node);
}

TEST(CashRecorder, AReorg) {
    PETAL_NEEDS_BCH_NODE();
    RecordingFixture<CashFixture> recording_fixture(Kind::pkh, stopped_clock);
    CashFixture& fixture = recording_fixture.fixture;
    const Transaction kept = fixture.pay(0);
    const Transaction moved = fixture.pay(1);
    const Transaction lost = fixture.pay(2);
    recording_fixture.mine({kept});
    const Height fork = fixture.node.height();
    recording_fixture.mine({moved, lost});
    recording_fixture.mine({fixture.sweep(kept)});
    recording_fixture.record_a_sync(4);

    fixture.node.rewind(fork);
    recording_fixture.mine({Faucet::double_spend(lost)});
    recording_fixture.mine({fixture.owner.spend({kept}, {fixture.account.script(0, true)})});
    recording_fixture.mine({moved, fixture.pay(3)});
    recording_fixture.record_a_sync(4);
    recording_fixture.save("bch-regtest-reorg.json", NodeProgram::Make::cash_node);
}

TEST(CashRecorder, ASend) {
    PETAL_NEEDS_BCH_NODE();
    RecordingFixture<CashFixture> recording_fixture(Kind::pkh, stopped_clock);
    CashFixture& fixture = recording_fixture.fixture;
    LightWallet& wallet = *recording_fixture.wallet;
    recording_fixture.mine({fixture.pay(0), fixture.pay(1)});
    recording_fixture.record_a_sync(2);

    const std::string shop = encode_address(fixture.faucet.stranger(9), fixture.network().addresses).value();
    const Spend spend = must(wallet->build_spend({{{shop, 1'500'000}}, {2'000}}));
    const Transaction tx =
        must(extract_transaction(must(sign_psbt(spend.psbt, fixture.account.private_keys())).psbt));
    const Relay relay(fixture.node.endpoint());
    fixture.node.call("setmocktime", {0});  // It asks for a transaction only when its clock has moved on.
    must(wallet->broadcast(tx, {.peers = {relay.address()}}));
    wallet.wait_until("the node's taking it", [&] { return !fixture.node.call("getrawmempool").empty(); });
    recording_fixture.syncs.back()["send"] = {
        {"psbt", spend.psbt},
        {"getdata", to_hex(relay.replies("getdata").at(0).payload)},
        {"accepted", fixture.node.call("getrawtransaction", {tx.txid().hex()})}};
    recording_fixture.mine({tx});
    recording_fixture.record_a_sync(3);
    recording_fixture.save("bch-regtest-send.json", NodeProgram::Make::cash_node);
}

}  // namespace
}  // namespace petal::test
