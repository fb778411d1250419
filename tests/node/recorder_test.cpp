// Makes the recordings in testvectors/. It always runs, and writes them only when PETAL_RECORD is set.
#include "node/cash_scene.hpp"
#include "node/harness/recording.hpp"
#include "primitives/address.hpp"

namespace petal::test {
namespace {

constexpr std::int64_t start_time = 1'750'000'000;
const Words stopped_clock{"-mocktime=" + std::to_string(start_time)};

/// A `Scene` or a `CashScene`, a wallet, and what their node has answered.
template <typename AnyScene>
struct Studio {
    template <typename... Arguments>
    explicit Studio(const Arguments&... arguments) : scene(arguments...) {
        options.watch.birthday = Faucet::ready_height + 1;
        wallet.emplace(options);
    }

    /// Buries the transactions among other people's, some of which the filter will match.
    void mine(const Transactions& own) {
        Transactions block = scene.faucet.pay_strangers(12);
        block.insert(block.begin() + scene.node.height() % 12, own.begin(), own.end());
        scene.node.set_time(now += 600);
        scene.node.mine(block);
    }

    void record_a_sync(std::size_t transactions) {
        const Relay relay(scene.node.endpoint());
        wallet->sync({relay.address()});
        ASSERT_TRUE(scene.agrees(*wallet, transactions));
        syncs.push_back({{"node", recorded_answers(relay.replies())},
                         {"wallet", scene.owner.view()},
                         {"proofs", scene.owner.proofs()}});
    }

    void save(const std::string& name, NodeProgram::Make make) const {
        if (!environment("PETAL_RECORD") || testing::Test::HasFailure()) return;
        ASSERT_EQ(scene.node.program().make, make)
            << "set BITCOIND to Bitcoin Core, and BCH_NODE to Bitcoin Cash Node";
        const Json recording{{"recorded_from", scene.node.call("getnetworkinfo")["subversion"]},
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
    AnyScene scene;
    WalletOptions options = scene.wallet_options(privacy);
    std::optional<LightWallet> wallet;
    std::vector<Json> syncs;
};

class Recorder : public testing::Test, protected Studio<Scene> {
protected:
    Recorder() : Studio(NodeOptions{.arguments = stopped_clock}) {}
};

TEST_F(Recorder, ARestoreWithSpends) {
    const Transactions paid{scene.pay(0), scene.pay(9), scene.pay(4), scene.pay(4), scene.pay(1)};
    for (const Transaction& payment : paid) mine({payment});
    mine({scene.owner.sweep(paid[0])});
    const Transaction with_change =
        scene.owner.spend_with_change({paid[1], paid[2]}, scene.account.script(0, true));
    mine({with_change});
    mine({});
    const Transaction brief = scene.pay(2);
    mine({brief, scene.owner.sweep(brief)});
    mine({scene.owner.forward(with_change, scene.account.script(3))});
    scene.node.mine({}, scene.account.script(5));
    mine({});
    record_a_sync(11);
    save("core-regtest-restore.json", NodeProgram::Make::core);
}

TEST_F(Recorder, AReorg) {
    const Transaction kept = scene.pay(0);
    const Transaction moved = scene.pay(1);
    const Transaction lost = scene.pay(2);
    mine({kept});
    const Height fork = scene.node.height();
    mine({moved, lost});
    mine({scene.owner.sweep(kept)});
    record_a_sync(4);

    scene.node.rewind(fork);
    mine({Faucet::double_spend(lost)});
    mine({scene.owner.spend_with_change({kept}, scene.account.script(0, true))});
    mine({moved, scene.pay(3)});
    record_a_sync(4);
    save("core-regtest-reorg.json", NodeProgram::Make::core);
}

TEST(CashRecorder, ARestoreWithSpends) {
    PETAL_NEEDS_BCH_NODE();
    Studio<CashScene> studio(Kind::pkh, stopped_clock);
    CashScene& scene = studio.scene;
    const Transactions paid{scene.pay(0), scene.pay(9), scene.pay(4)};
    studio.mine(paid);
    studio.mine({scene.sweep(paid[0])});
    studio.mine(
        {scene.owner.spend({paid[1], paid[2]}, {scene.account.script(0, true), scene.faucet.stranger(2)})});
    studio.mine({});
    const Transaction brief = scene.pay_late(2);
    studio.mine({brief, scene.earlier_sweep(brief)});
    scene.node.mine({}, scene.account.script(5));
    studio.record_a_sync(8);
    studio.save("bch-regtest-restore.json", NodeProgram::Make::cash_node);
}

TEST(CashRecorder, AReorg) {
    PETAL_NEEDS_BCH_NODE();
    Studio<CashScene> studio(Kind::pkh, stopped_clock);
    CashScene& scene = studio.scene;
    const Transaction kept = scene.pay(0);
    const Transaction moved = scene.pay(1);
    const Transaction lost = scene.pay(2);
    studio.mine({kept});
    const Height fork = scene.node.height();
    studio.mine({moved, lost});
    studio.mine({scene.sweep(kept)});
    studio.record_a_sync(4);

    scene.node.rewind(fork);
    studio.mine({Faucet::double_spend(lost)});
    studio.mine({scene.owner.spend({kept}, {scene.account.script(0, true)})});
    studio.mine({moved, scene.pay(3)});
    studio.record_a_sync(4);
    studio.save("bch-regtest-reorg.json", NodeProgram::Make::cash_node);
}

TEST(CashRecorder, ASend) {
    PETAL_NEEDS_BCH_NODE();
    Studio<CashScene> studio(Kind::pkh, stopped_clock);
    CashScene& scene = studio.scene;
    LightWallet& wallet = *studio.wallet;
    studio.mine({scene.pay(0), scene.pay(1)});
    studio.record_a_sync(2);

    const std::string shop = encode_address(scene.faucet.stranger(9), scene.network().addresses).value();
    const Spend spend = must(wallet->build_spend({{{shop, 1'500'000}}, {2'000}}));
    const Transaction tx =
        must(extract_transaction(must(sign_psbt(spend.psbt, scene.account.private_keys())).psbt));
    const Relay relay(scene.node.endpoint());
    scene.node.call("setmocktime", {0});  // It asks for a transaction only when its clock has moved on.
    must(wallet->broadcast(tx, {.peers = {relay.address()}}));
    wallet.wait_until("the node's taking it", [&] { return !scene.node.call("getrawmempool").empty(); });
    studio.syncs.back()["send"] = {{"psbt", spend.psbt},
                                   {"getdata", to_hex(relay.replies("getdata").at(0).payload)},
                                   {"accepted", scene.node.call("getrawtransaction", {tx.txid().hex()})}};
    studio.mine({tx});
    studio.record_a_sync(3);
    studio.save("bch-regtest-send.json", NodeProgram::Make::cash_node);
}

}  // namespace
}  // namespace petal::test
