#include "scan/scan_plan.hpp"

#include <algorithm>

namespace petal::scan {
namespace {

Range reach(const Demand& demand, const Worker& worker) {
    return {std::max(demand.blocks.first, worker.servable.first),
            std::min(demand.blocks.last, worker.servable.last)};
}

bool needs_payments(const Marks& marks, const Demand& demand, const Worker& worker) {
    return marks.payments.needs(worker.witness, demand.payment_witnesses);
}

bool needs_spends(const Marks& marks, const Demand& demand, const Worker& worker) {
    return marks.spends.needs(worker.witness, demand.spend_witnesses);
}

}  // namespace

Range needed_from(const Coverage& planned, const Demand& demand, const Worker& worker, Pass pass,
                  Height next) {
    const Range within = reach(demand, worker);
    if (next < within.first) return {};
    Height end = planned.find(next, [&](const Marks& marks) {
        if (pass == Pass::payments || pass == Pass::filters) return marks.payments.size() > 0;
        return !needs_spends(marks, demand, worker) &&
               !(pass == Pass::full && needs_payments(marks, demand, worker));
    });
    if (pass == Pass::full) {
        // Where coins alone will do, the base would bring every match a third time.
        const Height paid =
            planned.find(next, [&](const Marks& marks) { return !needs_payments(marks, demand, worker); });
        if (paid < demand.frontier) end = std::min(end, paid);
    }
    const bool behind_frontier = pass == Pass::spends || pass == Pass::filter_hashes;
    return {next, std::min({within.last, end - 1, behind_frontier ? demand.frontier - 1 : within.last})};
}

std::optional<Job> pick_job(const Coverage& planned, const Demand& demand, const Worker& worker) {
    const Range within = reach(demand, worker);
    const auto job_at = [&](Height first, Pass pass) {
        return Job{pass, needed_from(planned, demand, worker, pass, first)};
    };

    // A first witness comes before a second, since the user is waiting for it.
    const Height unscanned = planned.find(within.first, [&](const Marks& marks) {
        return marks.payments.size() == 0 || (marks.spends.size() == 0 && demand.spend_witnesses > 0);
    });
    const Height unchecked = planned.find(within.first, [&](const Marks& marks) {
        return needs_payments(marks, demand, worker) || needs_spends(marks, demand, worker);
    });
    if (demand.mode == ScanMode::compact) {
        if (unscanned <= within.last) return job_at(unscanned, Pass::filters);
        if (unchecked <= within.last && unchecked < demand.frontier)
            return job_at(unchecked, Pass::filter_hashes);
        return std::nullopt;
    }
    const Height unseen = planned.payments_end(within.first);
    const bool may_run_ahead = demand.parallel && unseen <= within.last;
    for (const Height first : {unscanned, unchecked}) {
        if (first > std::min(within.last, demand.frontier)) continue;
        const bool coins_suffice =
            first < demand.frontier && !needs_payments(planned.at(first), demand, worker);
        if (demand.frontier_first && may_run_ahead && coins_suffice && first != unscanned) break;
        return job_at(first, coins_suffice ? Pass::spends : Pass::full);
    }
    if (may_run_ahead) return job_at(unseen, Pass::payments);
    return std::nullopt;
}

}  // namespace petal::scan
