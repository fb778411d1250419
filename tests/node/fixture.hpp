// What the tests against a real node share.
#pragma once

#include <gmock/gmock.h>

#include "node/harness/faucet.hpp"
#include "node/harness/light_wallet.hpp"
#include "node/harness/node_wallet.hpp"
#include "node/harness/relay.hpp"

namespace petal::test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Whether the wallet is complete, and equal to the node's view, which has this many confirmed transactions.
inline testing::AssertionResult holds(const LightWallet& wallet, const Json& expected,
                                      std::size_t transactions) {
    if (expected["history"].size() != transactions) {
        return testing::AssertionFailure() << "the node's own count is " << expected["history"].size();
    }
    if (!wallet.balance().complete) return testing::AssertionFailure() << "the balance is incomplete";
    return same_wallet(view_of(wallet.client()), expected);
}

/// A node with a funded faucet, whose wallet holds an account's first addresses.
struct Fixture {
    explicit Fixture(const NodeOptions& options = {}, Kind kind = Kind::wpkh, std::uint32_t addresses = 20)
        : node(options), account(kind) {
        owner.import(account, addresses);
    }

    [[nodiscard]] WalletOptions wallet_options(std::string_view privacy = "balanced") const {
        return {.network = RealNode::network(),
                .watch = {account.watch_items()},
                .privacy = must(Privacy::parse(privacy))};
    }
    [[nodiscard]] Transaction pay(std::uint32_t index) { return faucet.pay(account.script(index)); }
    [[nodiscard]] BlockHash tip() const { return node.hash_at(node.height()); }

    [[nodiscard]] testing::AssertionResult agrees(const LightWallet& wallet, std::size_t transactions) const {
        return holds(wallet, owner.view(), transactions);
    }

    RealNode node;
    Faucet faucet{node};
    NodeWallet owner{node};
    Account account;
};

/// A node that announces transactions at once, and not on its random timer.
inline NodeOptions prompt_relay() {
    return {.arguments = {"-whitelist=noban@127.0.0.1"}};
}

/// The privacy presets that scan with Bloom filters and with compact filters.
inline Words scan_modes() {
    return {"balanced", "max"};
}

/// Its parameter is one of `scan_modes`.
class InEachMode : public testing::TestWithParam<std::string> {
protected:
    [[nodiscard]] static bool compact() { return GetParam() == "max"; }
};

#define PETAL_IN_EACH_MODE(suite)                                      \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(scan_modes()), \
                             [](const auto& mode) { return mode.param; })

/// Waits until the node has dealt with all that the relay has passed to it, and its answers have come.
inline void wait_for_node(Relay& relay, LightWallet& wallet) {
    static std::uint64_t nonce = 1ULL << 60;
    const Frame ping = Frame::of(wire::Ping{++nonce});
    relay.send_to_node(ping);
    wallet.wait_until("the node's pong", [&] {
        const std::vector<Frame> pongs = relay.replies("pong");
        return std::any_of(pongs.begin(), pongs.end(),
                           [&](const Frame& pong) { return pong.payload == ping.payload; });
    });
}

/// The command line for the wallet in this directory.
inline Words petal_argv(const std::filesystem::path& wallet, const Words& words) {
    Words argv{PETAL_COMMAND, "--json", "--wallet", wallet.string()};
    argv.insert(argv.end(), words.begin(), words.end());
    return argv;
}

}  // namespace petal::test
