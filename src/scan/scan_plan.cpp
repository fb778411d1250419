#include "scan/scan_plan.hpp"

#include <algorithm>

namespace petal::scan {

Range Needs::reach() const {
    return {std::max(demand.blocks.first, worker.servable.first),
            std::min(demand.blocks.last, worker.servable.last)};
}

bool Needs::payments(const Attestations& attestations) const {
    return attestations.payments.needs(worker.attester, demand.payment_attesters);
}

bool Needs::spends(const Attestations& attestations) const {
    return attestations.spends.needs(worker.attester, demand.spend_attesters);
}

Height Needs::first_unscanned() const {
    return planned.find(reach().first, [&](const Attestations& attestations) {
        return attestations.payments.size() == 0 ||
               (attestations.spends.size() == 0 && demand.spend_attesters > 0);
    });
}

Height Needs::first_unchecked() const {
    return planned.find(reach().first, [&](const Attestations& attestations) {
        return payments(attestations) || spends(attestations);
    });
}

}  // namespace petal::scan
