// Makes the recordings in testvectors/. It always runs, and writes them only when PETAL_RECORD is set.
#include "node/harness/recording.hpp"
#include "node/scene.hpp"

namespace petal::test {
namespace {

class Recorder : public testing::Test {
protected:
    Recorder() {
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

    void save(const std::string& name) const {
        if (!environment("PETAL_RECORD") || HasFailure()) return;
        ASSERT_TRUE(RealNode::is_core()) << "the recordings are of Bitcoin Core, so set BITCOIND";
        const Json recording{{"recorded_from", scene.node.call("getnetworkinfo")["subversion"]},
                             {"watch", options.watch.items},
                             {"birthday", std::get<Height>(*options.watch.birthday)},
                             {"privacy", privacy},
                             {"syncs", syncs}};
        write_file(source_path("testvectors") / name, bytes_of(recording.dump(1) + "\n"));
    }

    const std::string privacy = "1%";
    std::int64_t now = 1'750'000'000;
    Scene scene{{.arguments = {"-mocktime=" + std::to_string(now)}}};
    WalletOptions options = scene.wallet_options(privacy);
    std::optional<LightWallet> wallet;
    std::vector<Json> syncs;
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
    save("core-regtest-restore.json");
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
    save("core-regtest-reorg.json");
}

}  // namespace
}  // namespace petal::test
