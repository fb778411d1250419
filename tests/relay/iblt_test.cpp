#include "petal/iblt.hpp"

#include <gmock/gmock.h>

namespace petal {
namespace {

using testing::UnorderedElementsAre;

TEST(Iblt, FindsWhatEachSideAloneHolds) {
    Iblt ours = Iblt::create({40, 4, 16}, 7).value();
    Iblt theirs = ours;
    for (std::uint64_t key = 0; key < 1000; ++key) {
        ours.insert(key);
        theirs.insert(key + 2);
    }
    ASSERT_TRUE(ours.subtract(Iblt::decode(theirs.encode()).value()));
    const IbltDifference difference = ours.peel();
    EXPECT_TRUE(difference.complete);
    EXPECT_THAT(difference.added, UnorderedElementsAre(0, 1));
    EXPECT_THAT(difference.removed, UnorderedElementsAre(1000, 1001));
}

}  // namespace
}  // namespace petal
