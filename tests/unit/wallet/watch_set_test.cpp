#include "primitives/address.hpp"
#include "unit/wallet/in_memory.hpp"

namespace petal::test {
namespace {

bool holds_every_bit(const BloomFilter& wider, const BloomFilter& narrower) {
    return wider.tweak() == narrower.tweak() &&
           std::equal(wider.bits().begin(), wider.bits().end(), narrower.bits().begin(),
                      narrower.bits().end(), [](std::uint8_t a, std::uint8_t b) { return (a & b) == b; });
}

std::string address(std::uint64_t seed) {
    return encode_address(loopback::stranger_script(seed), regtest().addresses).value_or("");
}

TEST(WatchSet, EachPresetReachesItsRateAndHoldsTheOneBefore) {
    for (const std::string& item : {descriptor(), address(1)}) {
        BloomFilter before = InMemory({item}).watch_set.base();
        for (const char* preset : {"frugal", "balanced", "wide"}) {
            const Privacy privacy = must(Privacy::parse(preset));
            const BloomFilter base = InMemory({item}, privacy).watch_set.base();
            EXPECT_GE(base.rate(), privacy.rate);
            EXPECT_LT(base.rate(), privacy.rate * 1.01);
            EXPECT_TRUE(holds_every_bit(base, before)) << preset;
            before = base;
        }
    }
}

TEST(WatchSet, TheFilterIsTheSameHoweverTheWalletIsWritten) {
    const auto filter = [](const std::vector<std::string>& items) {
        return InMemory(items, {1e-7, 0}).watch_set.base().encode();
    };
    const Bytes expected = filter({descriptor(0), descriptor(1), address(1)});
    EXPECT_EQ(filter({address(1), descriptor(1), descriptor(0), descriptor(1)}), expected);
    EXPECT_EQ(filter({"wpkh(" + account_key + "/<0;1>/*)", "addr(" + address(1) + ")"}), expected);
    EXPECT_EQ(filter({"wpkh([3442193e]" + account_key + "/<1;0>/*)\nbitcoin:" + address(1)}), expected);
    EXPECT_NE(filter({descriptor(0), descriptor(1)}), expected);
}

TEST(WatchSet, AddressesAloneGiveASecretThatNoObserverCanWorkOut) {
    const auto secret = [](const std::string& item, std::uint8_t random) {
        return wallet::WatchSet::secret_for(entries_of({item}), {random}).bytes();
    };
    EXPECT_NE(secret(address(1), 1), secret(address(1), 2));
    EXPECT_EQ(secret(descriptor(), 1), secret(descriptor(), 2));
}

TEST(WatchSet, ARangeDoublesWhenUseComesWithinTheGapOfItsEnd) {
    InMemory wallet({descriptor()}, {1e-7, 0});
    const wallet::Keychain first = wallet.store.ranged_keychains().at(0);
    const BloomFilter before = wallet.watch_set.base();
    wallet.store.note_used({first.id, first.size - 21});
    EXPECT_FALSE(must(wallet.watch_set.plan_growth()));
    wallet.store.note_used({first.id, first.size - 20});
    EXPECT_TRUE(must(wallet.watch_set.plan_growth()));
    wallet.watch_set.grow();

    // A restart takes up the growth where it stopped.
    wallet::WatchSet resumed(wallet.store, regtest().addresses);
    while (resumed.growing()) resumed.grow();
    EXPECT_EQ(wallet.store.script_count(), 2 * first.size);
    EXPECT_TRUE(holds_every_bit(resumed.base(), before));
    EXPECT_TRUE(resumed.base().matches_script(own_script(2 * first.size - 1)));
    EXPECT_FALSE(wallet.store.find_script(own_script(2 * first.size)));

    wallet.store.note_used({first.id, wallet::WatchSet::max_scripts});
    EXPECT_EQ(code_of(resumed.plan_growth()), ErrorCode::unsupported);
}

TEST(WatchSet, OneMoreAddressIsHiddenByAStepOfPadding) {
    InMemory wallet({address(1)}, must(Privacy::parse("balanced")));
    const BloomFilter before = wallet.watch_set.base();
    EXPECT_FALSE(must(wallet.watch_set.add(entries_of({address(1)}))));
    EXPECT_EQ(wallet.watch_set.base(), before);

    EXPECT_TRUE(must(wallet.watch_set.add(entries_of({address(2)}))));
    const BloomFilter after = wallet.store.filter().base.filter;
    EXPECT_TRUE(after.matches_script(loopback::stranger_script(2)));
    EXPECT_TRUE(holds_every_bit(after, before));
    EXPECT_NEAR(after.rate() / before.rate(), 1.5, 0.01);
}

}  // namespace
}  // namespace petal::test
