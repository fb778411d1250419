// Runs each fuzz target on its seeds, and on seeded mutations of them. tools/fuzz does the real search.
#include <random>

#include "fuzz/targets/targets.hpp"
#include "support/data.hpp"

namespace petal::fuzz {
namespace {

Bytes mutated(const std::vector<Bytes>& seeds, std::mt19937& random) {
    Bytes input = seeds[random() % seeds.size()];
    for (auto edits = 1 + random() % 4; edits > 0 && input.size() > 1; --edits) {
        // The first byte picks the case.
        const auto at = input.begin() + static_cast<std::ptrdiff_t>(1 + random() % (input.size() - 1));
        const Bytes& other = seeds[random() % seeds.size()];
        const ByteView piece = ByteView(other).subspan(random() % other.size());
        const std::array<std::uint8_t, 6> edges{0, 1, 0x7f, 0x80, 0xfd, 0xff};
        switch (random() % 6) {
            case 0:
                *at ^= static_cast<std::uint8_t>(1 << random() % 8);
                break;
            case 1:
                *at = static_cast<std::uint8_t>(random());
                break;
            case 2:
                *at = edges[random() % edges.size()];
                break;
            case 3:
                input.erase(at, random() % 4 == 0 ? input.end() : at + 1);
                break;
            case 4:
                input.insert(at, static_cast<std::uint8_t>(random()));
                break;
            default:
                input.insert(at, piece.begin(),
                             piece.begin() + std::min<std::ptrdiff_t>(std::ssize(piece), 12));
        }
    }
    return input;
}

testing::AssertionResult holds(const Target& target, ByteView input) {
    try {
        target.run(input);
        return testing::AssertionSuccess();
    } catch (const std::exception& broken) {
        return testing::AssertionFailure() << broken.what() << "\ninput: " << to_hex(input);
    }
}

void replay(const Target& target, int mutations) {
    const std::vector<Bytes> seeds = target.seeds();
    EXPECT_TRUE(holds(target, {}));
    for (const Bytes& seed : seeds) ASSERT_TRUE(holds(target, seed));
    std::mt19937 random(1);
    for (int i = 0; i < mutations; ++i) ASSERT_TRUE(holds(target, mutated(seeds, random)));
}

TEST(Fuzz, Wire) {
    replay(wire_target(), 4000);
}

TEST(Fuzz, Structures) {
    replay(structures_target(), 50'000);
}

TEST(Fuzz, Text) {
    replay(text_target(), 20'000);
}

TEST(Fuzz, Session) {
    replay(session_target(), 600);
}

TEST(Fuzz, Relay) {
    replay(relay_target(), 10'000);
}

}  // namespace
}  // namespace petal::fuzz
