// A wallet on disk, a chain, and nodes that keep every filter that they are sent.
#pragma once

#include <mutex>

#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {

inline Privacy setting(std::string_view text) {
    return must(Privacy::parse(text));
}

/// Whether every bit of the one is set in the other, under the same hash functions.
inline bool nests_in(const BloomFilter& inner, const BloomFilter& outer) {
    return inner.tweak() == outer.tweak() && inner.size() == outer.size() &&
           privacy::common_bits(inner, outer.bits()) == to_bytes(inner.bits());
}

class PrivacySetting : public testing::Test {
protected:
    [[nodiscard]] static Client create(const TempDirectory& where, std::string_view privacy,
                                       std::vector<std::string> items = {descriptor()}) {
        return must(Client::create(where.path(), {.network = regtest(),
                                                  .watch = {std::move(items)},
                                                  .gap_limit = 20,
                                                  .privacy = setting(privacy)}));
    }

    [[nodiscard]] static BloomFilter base_in(const TempDirectory& where) {
        return store::WalletDirectory(where.path()).open(store::Access::read).filter().base.filter;
    }
    [[nodiscard]] BloomFilter base() const { return base_in(directory); }

    /// A stranger's script that the filter matches, and a new one each time.
    [[nodiscard]] Bytes decoy_of(const BloomFilter& filter) {
        while (!filter.matches_script(loopback::stranger_script(++seed_))) continue;
        return loopback::stranger_script(seed_);
    }

    /// In a block of its own.
    OutPoint pay(const Bytes& script) {
        const Transaction paid = loopback::payment(script, 10'000, ++seed_);
        chain.mine({paid});
        return {paid.txid(), 0};
    }
    void spend(const std::vector<OutPoint>& coins, const Bytes& to = loopback::anyone_script()) {
        chain.mine({loopback::spend(coins, {{1'000, to}})});
    }

    [[nodiscard]] Server serve(std::uint64_t more_services = 0, const std::string& address = "127.0.0.1") {
        Server::Options options{.address = address, .observe = [this](const wire::Message& message) {
                                    const std::lock_guard lock(mutex_);
                                    if (const auto* load = std::get_if<wire::FilterLoad>(&message))
                                        sent.push_back(load->filter);
                                }};
        options.session.services |= more_services;
        return must(Server::start(chain, std::move(options)));
    }

    /// From a node that serves both kinds of filter, and which the wallet may not blame.
    ScanTotals sync(Client& client) {
        const Server server = serve(wire::service::compact_filters);
        ScanTotals totals;
        must(client.sync(from(server), [&](const Event& event) {
            if (const auto* progress = std::get_if<Progress>(&event)) totals = progress->totals;
            if (const auto* dropped = std::get_if<PeerDropped>(&event)) {
                EXPECT_FALSE(dropped->misbehaved) << dropped->reason;
            }
        }));
        return totals;
    }

    TempDirectory directory;
    Chain chain{regtest()};
    /// To be read while no server runs.
    std::vector<BloomFilter> sent;

private:
    std::mutex mutex_;
    std::uint64_t seed_ = 1'000'000;
};

}  // namespace petal::test
