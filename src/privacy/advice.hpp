// What a setting, and a change of setting, mean for the user, in plain words.
#pragma once

#include "petal/network.hpp"
#include "petal/privacy.hpp"

namespace petal::privacy {

/// A wallet before or after a change of setting.
struct Position {
    Privacy setting;
    /// Of the base filter.
    double rate = 0;
    /// What the lowest rate would be once this base was sent.
    double rate_once_sent = 0;
    std::uint32_t scripts = 0;
};

/// What a change of setting makes the next sync scan again.
enum class Rescan { none, of_unfiltered_blocks, for_decoys, for_scripts };

/// The two settings differ.
[[nodiscard]] PrivacyChange consequences(const Position& before, const Position& after,
                                         std::optional<double> lowest_rate_sent, Rescan rescan);

/// For a report that has all its figures.
[[nodiscard]] std::vector<std::string> advice(const PrivacyReport& report, ScanMode last_mode,
                                              bool scan_complete, const Network& network);

}  // namespace petal::privacy
