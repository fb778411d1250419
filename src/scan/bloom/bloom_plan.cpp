#include "scan/bloom/bloom_plan.hpp"

#include <algorithm>

namespace petal::scan {

Range needed_from(const Needs& needs, RequestKind kind, Height next) {
    const Range reach = needs.reach();
    const Height frontier = needs.demand.frontier;
    if (next < reach.first) return {};
    Height end = needs.planned.find(next, [&](const Attestations& attestations) {
        if (kind == RequestKind::payments) return attestations.payments.size() > 0;
        return !needs.spends(attestations) && !(kind == RequestKind::full && needs.payments(attestations));
    });
    if (kind == RequestKind::full) {
        // Where coins alone will do, the base would bring every match a third time.
        const Height paid = needs.planned.find(
            next, [&](const Attestations& attestations) { return !needs.payments(attestations); });
        if (paid < frontier) end = std::min(end, paid);
    }
    if (kind == RequestKind::spends) end = std::min(end, frontier);
    return {next, std::min(reach.last, end - 1)};
}

std::optional<Job> pick_bloom_job(const Needs& needs) {
    const Demand& demand = needs.demand;
    const Range reach = needs.reach();
    const auto job_at = [&](Height first, RequestKind kind) {
        return Job{kind, needed_from(needs, kind, first)};
    };

    const Height unseen = needs.planned.payments_end(reach.first);
    const bool may_run_ahead = demand.parallel && unseen <= reach.last;
    // A first attester comes before a second, since the user is waiting for it.
    const Height unscanned = needs.first_unscanned();
    for (const Height first : {unscanned, needs.first_unchecked()}) {
        if (first > std::min(reach.last, demand.frontier)) continue;
        const bool coins_suffice = first < demand.frontier && !needs.payments(needs.planned.at(first));
        if (demand.frontier_first && may_run_ahead && coins_suffice && first != unscanned) break;
        return job_at(first, coins_suffice ? RequestKind::spends : RequestKind::full);
    }
    if (may_run_ahead) return job_at(unseen, RequestKind::payments);
    return std::nullopt;
}

}  // namespace petal::scan
