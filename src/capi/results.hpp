// The C form of each value that the client gives. Each is a result of its own, for `petal_free`.
#pragma once

#include "petal/client.hpp"
#include "petal/petal.h"

namespace petal::capi {

[[nodiscard]] const char* to_c(const std::string& text);
[[nodiscard]] const petal_status* to_c(const Status& status);
[[nodiscard]] const petal_balance* to_c(const Balance& balance);
[[nodiscard]] const petal_history_page* to_c(const HistoryPage& page);
[[nodiscard]] const petal_coins* to_c(const std::vector<Coin>& coins);
[[nodiscard]] const petal_address* to_c(const ReceiveAddress& address);
[[nodiscard]] const petal_spend* to_c(const Spend& spend);
[[nodiscard]] const petal_signed_psbt* to_c(const SignedPsbt& psbt);
[[nodiscard]] const petal_broadcast* to_c(const Broadcast& broadcast);
[[nodiscard]] const petal_broadcasts* to_c(const std::vector<Broadcast>& broadcasts);
[[nodiscard]] const petal_privacy_change* to_c(const PrivacyChange& change);
[[nodiscard]] const petal_privacy_report* to_c(const PrivacyReport& report);
[[nodiscard]] const petal_event* to_c(const Event& event);

}  // namespace petal::capi
