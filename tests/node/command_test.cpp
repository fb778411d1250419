// The `petal` command against a real node, and what a kill does to it.
#include <atomic>
#include <csignal>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include <fmt/core.h>

#include "node/fixture.hpp"

namespace petal::test {
namespace {

namespace fs = std::filesystem;

Json pick(const Json& object, const Words& fields) {
    Json picked;
    for (const std::string& field : fields) picked[field] = object.at(field);
    return picked;
}

/// A wallet that is reached through the command alone.
class CommandWallet {
public:
    CommandWallet(const Account& account, Words options) {
        options.insert(options.begin(), {"init", "--network", RealNode::network().name});
        for (const std::string& item : account.watch_items()) options.push_back(item);
        (*this)(options);
    }

    /// Throws unless it succeeds.
    Json operator()(const Words& words) const {
        const ProcessResult result = run(petal_argv(path(), words));
        if (result.exit_code != 0) throw std::runtime_error(words.at(0) + " failed: " + result.err);
        return Json::parse(result.out);
    }

    [[nodiscard]] const fs::path& path() const { return directory_.path(); }

    /// Syncs, and gives what the queries then print.
    [[nodiscard]] Json synced_view(const std::string& peer) const {
        const Json status = (*this)({"sync", "--connect", peer, "--timeout", "90"});
        const Json balance = (*this)({"balance"});
        EXPECT_EQ(balance["complete"], true);
        WalletSnapshot view{status["header_hash"], {}, {}, balance["confirmed"], balance["immature"]};
        for (const Json& entry : (*this)({"history"})) {
            if (entry["state"] != "confirmed") continue;
            view.history.push_back(pick(entry, {"txid", "height", "time", "confirmations", "amount", "fee"}));
        }
        for (const Json& coin : (*this)({"utxos"})) {
            view.coins.push_back(pick(coin, {"txid", "vout", "value", "height", "script", "address"}));
        }
        return view.json();
    }

private:
    TempDirectory directory_;
};

using Command = InEachMode;
PETAL_IN_EACH_MODE(Command);

TEST_P(Command, PrintsTheNodesHistoryCoinsAndProofs) {
    Fixture fixture;
    // Alone, first, in the middle and last in blocks of odd and even sizes.
    fixture.node.mine({}, fixture.account.script(0));
    for (const std::size_t strangers : {0, 1, 2, 5, 12}) {
        Transactions block = fixture.faucet.pay_strangers(strangers);
        block.insert(block.begin() + std::ssize(block) / 2, fixture.pay(1));
        block.push_back(
            fixture.owner.spend_with_change({block[strangers / 2]}, fixture.account.script(0, true)));
        fixture.node.mine(block);
    }

    const CommandWallet petal(fixture.account, {"--privacy", GetParam()});
    EXPECT_TRUE(same_wallet(petal.synced_view(fixture.node.address()), fixture.owner.view()));
    const Json proofs = fixture.owner.proofs();
    EXPECT_EQ(proofs.size(), 11U);
    for (const auto& proof : proofs.items()) EXPECT_EQ(petal({"proof", proof.key()})["proof"], proof.value());
}

TEST_P(Command, PrintsEachNewBlocksPaymentWhileFollowing) {
    Fixture fixture;
    const CommandWallet petal(fixture.account, {"--privacy", GetParam()});
    Process following(petal_argv(
        petal.path(), {"sync", "--follow", "--connect", fixture.node.address(), "--timeout", "90"}));
    ASSERT_TRUE(following.wait_for_output(fixture.tip().hex()));

    const Transaction payment = fixture.pay(0);
    for (const Transaction& tx : {payment, fixture.owner.sweep(payment)}) {
        fixture.node.mine({tx});
        ASSERT_TRUE(following.wait_for_output(fixture.tip().hex()));
        EXPECT_THAT(following.out(), HasSubstr(tx.txid().hex()));
        EXPECT_EQ(petal({"balance"})["confirmed"], fixture.owner.view()["balance"]["confirmed"]);
    }
    following.signal(SIGTERM);
    EXPECT_EQ(following.wait().exit_code, 0);
}

TEST_P(Command, WatchAndRescanFindWhatTheBirthdayLeftOut) {
    Fixture fixture;
    const Account added(Kind::sh_wpkh);
    const Transaction early = fixture.pay(0);
    const Height early_height = fixture.node.mine({early});
    const Height birthday = fixture.node.mine({fixture.pay(1)});
    fixture.node.mine({fixture.owner.sweep(early)});

    const CommandWallet petal(fixture.account,
                              {"--privacy", GetParam(), "--birthday", std::to_string(birthday)});
    const Json from_birthday = petal.synced_view(fixture.node.address())["history"];
    EXPECT_EQ(from_birthday, Json::array({fixture.owner.view()["history"][1]}));

    petal({"rescan", "--from", std::to_string(early_height)});
    EXPECT_EQ(petal({"balance"})["complete"], false);
    EXPECT_TRUE(same_wallet(petal.synced_view(fixture.node.address()), fixture.owner.view()));

    fixture.owner.import(added, 10);
    const Transaction to_added = fixture.faucet.pay(added.script(5));
    fixture.node.mine_each(
        {{to_added, fixture.faucet.pay(added.script(6))}, {fixture.owner.sweep(to_added)}});
    EXPECT_EQ(petal.synced_view(fixture.node.address())["history"].size(), 3U);
    petal({"watch", added.watch_items()[0]});
    EXPECT_TRUE(same_wallet(petal.synced_view(fixture.node.address()), fixture.owner.view()));

    for (const Words& rescan :
         {Words{"rescan", "--from", std::to_string(fixture.node.height())}, {"rescan"}}) {
        petal(rescan);
        EXPECT_EQ(petal({"history"}).size(), 6U);
        EXPECT_TRUE(same_wallet(petal.synced_view(fixture.node.address()), fixture.owner.view()));
    }
}

TEST_P(Command, ABirthdayByDateSkipsOldBlocksButNotOnesWithASlowClock) {
    constexpr std::int64_t first_of_june_2024 = 1'717'200'000;
    Fixture fixture({.arguments = {fmt::format("-mocktime={}", first_of_june_2024 - 30 * 86'400)}});
    const Height long_before = fixture.node.mine({fixture.pay(0)});
    fixture.node.call("setmocktime", {first_of_june_2024 - 3600});
    fixture.node.mine({fixture.pay(1)});
    fixture.node.call("setmocktime", {first_of_june_2024 + 3600});
    fixture.node.mine({fixture.pay(2)});

    const CommandWallet petal(fixture.account, {"--privacy", GetParam(), "--birthday", "2024-06-01"});
    const Json expected = fixture.owner.view();
    EXPECT_EQ(petal.synced_view(fixture.node.address())["history"],
              Json::array({expected["history"][1], expected["history"][2]}));
    petal({"rescan", "--from", std::to_string(long_before)});
    EXPECT_TRUE(same_wallet(petal.synced_view(fixture.node.address()), expected));
}

TEST_P(Command, CarriesACheckpointsWorkPast95And96Bits) {
    Fixture fixture;
    const Height height = fixture.node.height();
    const std::string header = fixture.node.call("getblockheader", {fixture.tip().hex(), false});
    std::vector<std::unique_ptr<CommandWallet>> wallets;
    // Each block adds two, so the sum crosses after eight.
    for (const char* work : {"7ffffffffffffffffffffff0", "fffffffffffffffffffffff0"}) {
        wallets.push_back(std::make_unique<CommandWallet>(
            fixture.account,
            Words{"--privacy", GetParam(), "--checkpoint", fmt::format("{}:{}:{}", height, header, work)}));
    }
    const auto compare = [&] {
        for (const auto& petal : wallets) {
            EXPECT_TRUE(same_wallet(petal->synced_view(fixture.node.address()), fixture.owner.view()));
        }
    };

    const Transaction payment = fixture.pay(0);
    fixture.node.mine({payment});
    fixture.node.mine_empty(18);
    fixture.node.mine({fixture.pay(1)});
    compare();
    fixture.node.rewind(height + 5);
    fixture.node.mine({fixture.owner.sweep(payment)});
    fixture.node.mine_empty(15);
    compare();
}

/// Two unlinked nodes, each with the same account in its wallet, that take turns to have the most work.
class Kill : public InEachMode {
protected:
    struct Side {
        RealNode& node;
        NodeWallet& owner;
        Relay relay{node.endpoint()};
    };

    Kill() {
        std::vector<std::uint32_t> indexes;  // They outgrow the base filter.
        for (std::uint32_t index = 200; index <= 6000; index += 200) indexes.push_back(index);
        fork_node_owner.import(fixture.account, 20);
        for (Side& side : sides) side.owner.import_each(fixture.account, indexes);

        Transactions shared;
        for (const std::uint32_t index : indexes) shared.push_back(fixture.pay(index));
        std::shuffle(shared.begin(), shared.end(), random);
        std::vector<Transactions> blocks(150);
        for (std::size_t i = 0; i < shared.size(); ++i) blocks[5 * i].push_back(shared[i]);
        fixture.node.mine_each(blocks);
        fork_node.copy_chain(fixture.node);

        for (Side& side : sides) {
            std::shuffle(shared.begin(), shared.end(), random);
            blocks.assign(400, {});
            for (std::uint32_t i = 0; i < 20; ++i) {
                blocks[20 * i] = {side.owner.sweep(shared[i]), fixture.pay(i)};
                if (i % 2 == 0) blocks[20 * i + 15] = {side.owner.sweep(blocks[20 * i][1])};
            }
            side.node.mine_each(blocks);
        }
    }

    /// SQLite writes its journal's magic number as a commit begins, and removes the journal to end it.
    [[nodiscard]] bool committing() const {
        return std::ifstream(wallet.path() / "wallet.sqlite-journal", std::ios::binary).get() == 0xd9;
    }

    [[nodiscard]] Words sync_argv(const Side& side) const {
        return petal_argv(wallet.path(), {"sync", "--connect", side.relay.address(), "--timeout", "90"});
    }

    /// The moment is counted in the node's messages, so that it falls within the scan on a machine of any
    /// speed. The kill comes then; or the node falls silent, and it comes in or after the commit that
    /// follows.
    void kill_a_sync(Side& side) {
        enum Aim { mid_scan, mid_commit, after_commit };
        const auto aim = static_cast<Aim>(random() % 3);
        const std::chrono::microseconds lag(random() % 1500);
        messages_left = static_cast<int>(random() % (reorging ? 450 : 1200));
        side.relay.set_rules({.on_reply = [this](const Frame&) { return --messages_left >= 0; }});

        Process sync(sync_argv(side));
        const auto wait_for = [&](const auto& condition, std::chrono::seconds limit) {
            const auto deadline = std::chrono::steady_clock::now() + limit;
            while (sync.running() && !condition() && std::chrono::steady_clock::now() < deadline) {
                std::this_thread::sleep_for(100us);
            }
        };
        wait_for([&] { return messages_left <= 0; }, LightWallet::patience);
        if (aim != mid_scan) wait_for([&] { return committing(); }, 1s);  // There may be nothing to commit.
        if (aim == after_commit) wait_for([&] { return !committing(); }, LightWallet::patience);
        std::this_thread::sleep_for(lag);
        sync.signal(SIGKILL);
        const ProcessResult result = sync.wait();
        if (result.exit_code == 0) return;
        ASSERT_EQ(result.exit_code, 128 + SIGKILL) << result.err;
        ++kills;
        in_commit += committing() ? 1 : 0;
    }

    /// Reads a copy, so that the next sync has to recover by itself too. Returns whether it is done.
    bool inspect(const BlockHash& goal) {
        const TempDirectory copy;
        fs::copy(wallet.path(), copy.path());
        const Client client = must(Client::open(copy.path()));
        const Status status = must(client.status());
        const Json view = view_of(client);
        if (must(client.balance()).complete) {
            EXPECT_TRUE(same_wallet(view, truth.at(status.header_hash))) << "after kill " << kills;
            return status.header_hash == goal;
        }
        if (status.header_hash == goal && !view["history"].empty()) ++(reorging ? in_reorg : in_restore);
        return false;
    }

    /// Kills up to three syncs to this side's tip, and then lets one finish.
    void reach(Side& side) {
        const BlockHash goal = side.node.hash_at(side.node.mine_empty(2));
        truth[goal] = side.owner.view();
        ASSERT_EQ(truth[goal]["history"].size(), 80U);
        for (int i = 0; i < 3; ++i) {
            kill_a_sync(side);
            if (inspect(goal)) break;
        }
        side.relay.set_rules({});
        const ProcessResult result = run(sync_argv(side));
        ASSERT_EQ(result.exit_code, 0) << result.err;
        ASSERT_TRUE(inspect(goal));
        side.relay.forget_messages();
    }

    std::atomic<int> messages_left = 0;
    Fixture fixture;
    RealNode fork_node;
    NodeWallet fork_node_owner{fork_node};
    std::array<Side, 2> sides{{{fixture.node, fixture.owner}, {fork_node, fork_node_owner}}};
    TempDirectory wallet;
    /// What the node's wallet held at each tip that a sync was sent to.
    std::map<BlockHash, Json> truth;
    std::mt19937 random{17};
    bool reorging = false;
    int kills = 0;
    int in_commit = 0;
    int in_restore = 0;
    int in_reorg = 0;
};
PETAL_IN_EACH_MODE(Kill);

TEST_P(Kill, NeverLosesTheWalletOrLeavesAWrongCompleteBalance) {
    const int wanted = std::stoi(environment("PETAL_KILLS").value_or("25"));
    const CommandWallet unsynced(fixture.account, {"--privacy", GetParam()});
    const auto spread = [&] { return in_commit > 0 && in_restore > 0 && in_reorg > 0; };
    while (!HasFailure() && (kills < wanted || (!spread() && kills < wanted + 50))) {
        fs::remove_all(wallet.path());
        fs::copy(unsynced.path(), wallet.path());
        reorging = false;
        reach(sides[0]);
        reorging = true;
        fork_node.mine_empty(fixture.node.height() - fork_node.height());
        reach(sides[1]);
    }
    fmt::print("{} kills: {} within a commit; {} left a restore part done, and {} a reorg\n", kills,
               in_commit, in_restore, in_reorg);
    EXPECT_TRUE(spread());
}

}  // namespace
}  // namespace petal::test
