#include "scan/scan_plan.hpp"

#include <algorithm>

namespace petal::scan {
namespace {

Range reach(const Demand& demand, const Worker& worker) {
    return {std::max(demand.blocks.first, worker.servable.first),
            std::min(demand.blocks.last, worker.servable.last)};
}

bool needs_payments(const Attestations& attestations, const Demand& demand, const Worker& worker) {
    return attestations.payments.needs(worker.attester, demand.payment_attesters);
}

bool needs_spends(const Attestations& attestations, const Demand& demand, const Worker& worker) {
    return attestations.spends.needs(worker.attester, demand.spend_attesters);
}

}  // namespace

Range needed_from(const Coverage& planned, const Demand& demand, const Worker& worker, RequestKind kind,
                  Height next) {
    const Range within = reach(demand, worker);
    if (next < within.first) return {};
    Height end = planned.find(next, [&](const Attestations& attestations) {
        if (kind == RequestKind::payments || kind == RequestKind::filters)
            return attestations.payments.size() > 0;
        return !needs_spends(attestations, demand, worker) &&
               !(kind == RequestKind::full && needs_payments(attestations, demand, worker));
    });
    if (kind == RequestKind::full) {
        // Where coins alone will do, the base would bring every match a third time.
        const Height paid = planned.find(next, [&](const Attestations& attestations) {
            return !needs_payments(attestations, demand, worker);
        });
        if (paid < demand.frontier) end = std::min(end, paid);
    }
    const bool behind_frontier = kind == RequestKind::spends || kind == RequestKind::filter_hashes;
    return {next, std::min({within.last, end - 1, behind_frontier ? demand.frontier - 1 : within.last})};
}

std::optional<Job> pick_job(const Coverage& planned, const Demand& demand, const Worker& worker) {
    const Range within = reach(demand, worker);
    const auto job_at = [&](Height first, RequestKind kind) {
        return Job{kind, needed_from(planned, demand, worker, kind, first)};
    };

    // A first attester comes before a second, since the user is waiting for it.
    const Height unscanned = planned.find(within.first, [&](const Attestations& attestations) {
        return attestations.payments.size() == 0 ||
               (attestations.spends.size() == 0 && demand.spend_attesters > 0);
    });
    const Height unchecked = planned.find(within.first, [&](const Attestations& attestations) {
        return needs_payments(attestations, demand, worker) || needs_spends(attestations, demand, worker);
    });
    if (demand.mode == ScanMode::compact) {
        if (unscanned <= within.last) return job_at(unscanned, RequestKind::filters);
        if (unchecked <= within.last && unchecked < demand.frontier)
            return job_at(unchecked, RequestKind::filter_hashes);
        return std::nullopt;
    }
    const Height unseen = planned.payments_end(within.first);
    const bool may_run_ahead = demand.parallel && unseen <= within.last;
    for (const Height first : {unscanned, unchecked}) {
        if (first > std::min(within.last, demand.frontier)) continue;
        const bool coins_suffice =
            first < demand.frontier && !needs_payments(planned.at(first), demand, worker);
        if (demand.frontier_first && may_run_ahead && coins_suffice && first != unscanned) break;
        return job_at(first, coins_suffice ? RequestKind::spends : RequestKind::full);
    }
    if (may_run_ahead) return job_at(unseen, RequestKind::payments);
    return std::nullopt;
}

}  // namespace petal::scan
