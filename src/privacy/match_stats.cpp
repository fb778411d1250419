#include "privacy/match_stats.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "privacy/carry_set.hpp"

namespace petal::privacy {

std::size_t MatchStats::TxidHash::operator()(const Txid& txid) const {
    return Reader(txid.bytes).integer<std::size_t>();
}

void MatchStats::add_decoy(std::int64_t rank, bool spent, bool dropped) {
    // A script that is paid again may be older than the wallet, and one whose coin was dropped cannot be
    // ours.
    const auto [decoy, first] = decoys_.try_emplace(rank);
    decoy->second = {first && !dropped, spent};
}

void MatchStats::add_own(std::int64_t rank, Bytes script, const Txid& made_by,
                         const std::optional<Txid>& spent_by) {
    Own& own = own_[rank];
    own.script = std::move(script);
    meet(made_by, own);
    if (spent_by) {
        meet(*spent_by, own);
    } else {
        ++own.unspent;
    }
}

void MatchStats::meet(const Txid& transaction, Own& script) {
    Own* const first = first_in_.try_emplace(transaction, &script).first->second;
    if (first != &script) first->linked = script.linked = true;
}

void MatchStats::conclude(PrivacyReport& report, double base_rate,
                          const std::function<bool(ByteView script)>& shares_key) const {
    report.own_scripts = own_.size();
    for (const auto& [rank, own] : own_) {
        report.own_coins += own.unspent;
        std::vector<ExposureCause> causes;
        if (own.linked) causes.push_back(ExposureCause::shared_transaction);
        if (own.unspent > max_coins_per_decoy) causes.push_back(ExposureCause::many_coins);
        if (shares_key(own.script)) causes.push_back(ExposureCause::shared_key);
        if (!causes.empty()) report.exposed.push_back({own.script, std::nullopt, std::move(causes)});
    }
    std::sort(report.exposed.begin(), report.exposed.end(),
              [](const ExposedScript& a, const ExposedScript& b) { return a.script < b.script; });

    if (!report.lowest_rate_sent) return;
    for (const auto& [rank, decoy] : decoys_) {
        report.decoy_scripts += decoy.gives_cover ? 1 : 0;
        report.decoy_coins += decoy.gives_cover && !decoy.spent ? 1 : 0;
    }
    // The sharpest filter lies within the base, so it matches this share of the base's decoys.
    const double share = std::min(1.0, *report.lowest_rate_sent / base_rate);
    const auto precision = [&](std::uint64_t own, std::uint64_t decoys) -> std::optional<double> {
        if (own == 0) return std::nullopt;
        return 1 / (1 + share * static_cast<double>(decoys) / static_cast<double>(own));
    };
    report.script_precision = precision(report.own_scripts, report.decoy_scripts);
    report.coin_precision = precision(report.own_coins, report.decoy_coins);
}

}  // namespace petal::privacy
