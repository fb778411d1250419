#include "petal/wallet.hpp"

#include "petal/spend.hpp"

namespace petal {

std::string_view to_string(TxState state) {
    constexpr std::array<std::string_view, 4> names{"confirmed", "pending", "conflicted", "expired"};
    return names.at(static_cast<std::size_t>(state));
}

std::string_view to_string(BroadcastState state) {
    constexpr std::array<std::string_view, 5> names{"queued", "delivered", "seen", "confirmed", "conflicted"};
    return names.at(static_cast<std::size_t>(state));
}

}  // namespace petal
