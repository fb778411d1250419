#include "client/privacy.hpp"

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

}  // namespace

Result<PrivacyChange> set_privacy(store::Store& store, scan::ScanState& state, const Network& network,
                                  const Privacy& setting) {
    const privacy::Position before = position(store);
    if (before.setting == setting || (before.setting.compact_only && setting.compact_only))
        return PrivacyChange{};

    store.put_privacy(setting);
    state.exposure = {state.exposure.lowest_rate_sent};
    if (!setting.compact_only) {
        store.forget_scripts_and_decoys();
        const Result<void> rebuilt =
            wallet::WatchSet::rebuild(store, store.all_keychains(), network.addresses);
        if (!rebuilt) return fail(rebuilt.error());
        scan::scan_again(state, network, store, std::nullopt, true);
    }
    return privacy::consequences(before, position(store), state.exposure.lowest_rate_sent);
}

PrivacyReport privacy_report(store::Store& store, const Network& network) {
    const scan::ScanState state = store.scan_state();
    const wallet::WatchSet watch_set(store, network.addresses);
    PrivacyReport report{.setting = watch_set.settings().privacy,
                         .lowest_rate_sent = state.exposure.lowest_rate_sent,
                         .measured_blocks = state.exposure.blocks};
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
