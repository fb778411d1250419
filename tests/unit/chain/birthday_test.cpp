#include "chain/birthday.hpp"

#include <gtest/gtest.h>

namespace petal::chain {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;

const Anchor sample_anchor{.height = 2016, .time = 1'600'000'000};
constexpr UnixTime mined{1'600'000'000s};

TEST(Birthday, AHeightHasNoMargin) {
    EXPECT_TRUE(safely_before(sample_anchor, Height{2016}));
    EXPECT_FALSE(may_precede(Height{2016}, sample_anchor));
    EXPECT_FALSE(clearly_precedes(Height{2016}, sample_anchor));

    EXPECT_FALSE(safely_before(sample_anchor, Height{2015}));
    EXPECT_TRUE(may_precede(Height{2015}, sample_anchor));
    EXPECT_TRUE(clearly_precedes(Height{2015}, sample_anchor));
}

TEST(Birthday, AnAnchorIsSafeFourteenDaysEarly) {
    EXPECT_TRUE(safely_before(sample_anchor, mined + days(14)));
    EXPECT_FALSE(safely_before(sample_anchor, mined + days(14) - 1s));
}

TEST(Birthday, TheScanStartsThreeDaysEarly) {
    EXPECT_EQ(scan_start_time(mined + days(3)), mined);
    EXPECT_FALSE(may_precede(mined + days(3), sample_anchor));
    EXPECT_TRUE(may_precede(mined + days(3) - 1s, sample_anchor));
}

TEST(Birthday, ACheckpointMayBeThreeDaysLate) {
    EXPECT_FALSE(clearly_precedes(mined - days(3), sample_anchor));
    EXPECT_TRUE(clearly_precedes(mined - days(3) - 1s, sample_anchor));
}

TEST(Birthday, NothingPrecedesGenesis) {
    const Anchor genesis{.height = 0, .time = sample_anchor.time};
    EXPECT_FALSE(may_precede(UnixTime{}, genesis));
    EXPECT_FALSE(clearly_precedes(UnixTime{}, genesis));
}

}  // namespace
}  // namespace petal::chain
