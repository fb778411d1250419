#include "chain/trusted_rows.hpp"

namespace petal::chain {

// clang-format off
TrustedRows litecoin_mainnet_rows() {
    static constexpr AnchorRow anchors[] = {
        {0, "12a765e31ffd4059bada1e25190f6e98c99d9714d334efa41a195a7e7e04bfe2", 1317972665, 0x1e0ffff0, "100010"},
    };
    return {anchors, {}};
}

TrustedRows litecoin_regtest_rows() {
    static constexpr AnchorRow anchors[] = {
        {0, "530827f38f93b43ed12af0b3ad25a288dc02ed74d6d7857862df51fc56c416f9", 1296688602, 0x207fffff, "2"},
    };
    return {anchors, {}};
}
// clang-format on

}  // namespace petal::chain
