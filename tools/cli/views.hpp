// How the library's values look to people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "output.hpp"
#include "petal/client.hpp"
#include "petal/network.hpp"
#include "petal/spend.hpp"
#include "petal/wallet.hpp"

namespace petal::cli {

/// Whole coins, exact to eight places.
[[nodiscard]] std::string format_amount(Amount amount);
/// The same, with a plus sign for a gain.
[[nodiscard]] std::string format_change(Amount amount);
/// With commas between the thousands.
[[nodiscard]] std::string format_count(std::uint64_t count);
/// "1 block", "2,000 blocks".
[[nodiscard]] std::string format_count(std::uint64_t count, std::string_view noun);
/// A probability, and its odds where it is small.
[[nodiscard]] std::string format_rate(double rate);
/// In UTC, to the minute.
[[nodiscard]] std::string format_time(UnixTime time);

/// Those that a change to the wallet has left among its events.
void report_warnings(Client& client);

[[nodiscard]] std::string describe(const FilterSummary& filter);
[[nodiscard]] std::string describe(const Broadcast& broadcast);
[[nodiscard]] std::string describe(const Token& token);
/// The data that the last sync used.
[[nodiscard]] std::string describe_traffic(const Status& status);
/// Every built-in network, for an option's help.
[[nodiscard]] std::string network_names();
void print_history(const std::vector<HistoryEntry>& history, const Network& network,
                   std::string_view indent = {});

}  // namespace petal::cli
