#include "scan/cross_check.hpp"

namespace petal::scan {

Verdict enter_block(const wallet::MatchedBlock& block, RequestKind kind, p2p::EndpointId attester,
                    wallet::Ledger& ledger, ScanState& state) {
    const Height height = block.block.height;
    // While the base is changing, peers hold different filters, and the whole pass will be done again anyway.
    const bool accountable = !state.rescan_due;
    const bool omits_payment = accountable && sees_payments(kind) && ledger.missing_payment(block);
    const bool omits_spend = accountable && sees_spends(kind) && ledger.missing_spend(block);

    Verdict verdict{ledger.apply(block)};
    const Attestations attestations = state.coverage.at(height);
    const bool payment_was_hidden =
        accountable && verdict.findings.new_coin && attestations.payments.size() > 0;
    const bool spend_was_hidden = accountable && verdict.findings.new_spend && attestations.spends.size() > 0;

    using enum p2p::DropCause;
    const auto blame = [&](const std::vector<p2p::EndpointId>& liars, p2p::DropCause cause) {
        for (const p2p::EndpointId liar : liars)
            verdict.lies.push_back({liar, {.cause = cause, .height = height}});
    };
    if (omits_payment || omits_spend) blame({attester}, omits_payment ? omitted_payment : omitted_spend);
    if (payment_was_hidden) blame(attestations.payments.named(), omitted_payment);
    if (spend_was_hidden) blame(attestations.spends.named(), omitted_spend);

    for (const Lie& lie : verdict.lies) state.coverage.revoke(lie.liar, state.start);
    // Every filter loaded since lacked the hidden coin.
    if (payment_was_hidden || spend_was_hidden) state.coverage.forget_from(height);
    verdict.coverage_lost = !verdict.lies.empty() || payment_was_hidden || spend_was_hidden;
    if (!verdict.coverage_lost) state.attest(height, kind, attester);
    return verdict;
}

}  // namespace petal::scan
