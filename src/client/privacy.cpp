#include "client/privacy.hpp"

#include <algorithm>

#include "primitives/address.hpp"
#include "privacy/advice.hpp"
#include "privacy/match_stats.hpp"
#include "wallet/ledger.hpp"
#include "wallet/shared_keys.hpp"

namespace petal::client {
namespace {

privacy::Position position(store::Store& store) {
    const wallet::FilterRecord record = store.filter();
    const BloomFilter& base = record.base.filter;
    return {store.settings().privacy, base.rate(), privacy::rate_of(privacy::common_bits(base, record.sent)),
            store.script_count()};
}

bool same_filter(const Privacy& a, const Privacy& b) {
    return !a.compact_only && !b.compact_only && a.filter_rate() == b.filter_rate() &&
           a.coin_cap == b.coin_cap;
}

/// Makes the base for the stored setting, and gives up as much of the scan as that takes.
Result<privacy::Rescan> rebuild_base(store::Store& store, scan::ScanState& state, const Network& network) {
    const BloomFilter old_base = store.filter().base.filter;
    const std::vector<wallet::Keychain> old_keychains = store.all_keychains();
    store.forget_scripts();
    const Result<void> rebuilt = wallet::WatchSet::rebuild(store, old_keychains, network.addresses);
    if (!rebuilt) return fail(rebuilt.error());

    // A range that grows is always scanned again. Otherwise an old payment beyond its end would stay hidden
    // even once the gap limit reached it.
    const std::vector<wallet::Keychain> keychains = store.all_keychains();
    const bool grew = !std::equal(keychains.begin(), keychains.end(), old_keychains.begin(),
                                  [](const auto& now, const auto& old) { return now.size <= old.size; });
    const bool automatic = store.settings().privacy.automatic();
    if (grew || !automatic) {
        store.forget_decoys();
        scan::scan_again(state, network, store, std::nullopt, true);
        return automatic ? privacy::Rescan::for_scripts : privacy::Rescan::for_decoys;
    }
    if (store.filter().base.filter != old_base) {
        // No block has given the new base's decoys, but that matters only if a Bloom filter comes to be used.
        store.forget_decoys();
        if (state.mode == ScanMode::bloom) state.change_mode(ScanMode::compact);
        state.unfiltered_from = state.start;
    }
    return privacy::Rescan::none;
}

}  // namespace

Result<PrivacyChange> set_privacy(store::Store& store, scan::ScanState& state, const Network& network,
                                  const Privacy& setting) {
    const privacy::Position before = position(store);
    if (before.setting == setting || (before.setting.compact_only && setting.compact_only))
        return PrivacyChange{};

    store.put_privacy(setting);
    state.exposure = {state.exposure.lowest_rate_sent};
    Result<privacy::Rescan> rescan = privacy::Rescan::none;
    if (same_filter(before.setting, setting)) {
        if (!setting.automatic() && state.unfiltered_from) rescan = privacy::Rescan::of_unfiltered_blocks;
    } else if (!setting.compact_only) {
        rescan = rebuild_base(store, state, network);
    }
    return rescan.map([&](privacy::Rescan due) {
        return privacy::consequences(before, position(store), state.exposure.lowest_rate_sent, due);
    });
}

PrivacyReport privacy_report(store::Store& store, const Network& network) {
    const scan::ScanState state = store.scan_state();
    const wallet::WatchSet watch_set(store, network.addresses);
    PrivacyReport report{.setting = watch_set.settings().privacy,
                         .lowest_rate_sent = state.exposure.lowest_rate_sent,
                         .measured_blocks = state.exposure.blocks,
                         .disclosures = store.disclosures()};
    if (!report.setting.compact_only) {
        BloomFilter next = watch_set.base();
        report.rate = next.rate();
        wallet::Ledger ledger(store, watch_set, network.max_money);
        for (const OutPoint& coin : ledger.carry_set(state.scanned_height() + 1).kept) next.insert(coin);
        report.wire_rate = next.rate();
    }
    if (report.measured_blocks > 0) {
        constexpr double seconds_a_day = 86'400;
        const double days =
            static_cast<double>(report.measured_blocks) * network.pow.spacing_seconds / seconds_a_day;
        report.bytes_a_day = static_cast<double>(state.exposure.bytes) / days;
    }

    const wallet::SharedKeys shared(store, store.all_keychains(), network.addresses);
    store.match_stats().conclude(report, watch_set.base().rate(),
                                 [&](ByteView script) { return shared.cover(script); });
    for (ExposedScript& exposed : report.exposed)
        exposed.address = encode_address(exposed.script, network.addresses);
    report.advice = privacy::advice(report, state.mode, state.complete, network);
    return report;
}

}  // namespace petal::client
