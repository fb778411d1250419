#include "scan/cross_check.hpp"

#include <fmt/core.h>

namespace petal::scan {

Verdict enter_block(const wallet::MatchedBlock& block, Pass pass, p2p::WitnessId witness,
                    wallet::Ledger& ledger, ScanState& state) {
    const Height height = block.block.height;
    // While the base is changing, peers hold different filters, and the whole pass will be done again anyway.
    const bool accountable = !state.rescan_due;
    const bool omits_payment = accountable && sees_payments(pass) && ledger.missing_payment(block);
    const bool omits_spend = accountable && sees_spends(pass) && ledger.missing_spend(block);

    Verdict verdict{ledger.apply(block)};
    const Marks marks = state.coverage.at(height);
    const bool payment_was_hidden = accountable && verdict.findings.new_coin && marks.payments.size() > 0;
    const bool spend_was_hidden = accountable && verdict.findings.new_spend && marks.spends.size() > 0;

    const auto blame = [&](const std::vector<p2p::WitnessId>& liars, std::string_view kind) {
        for (const p2p::WitnessId liar : liars) {
            verdict.lies.push_back(
                {liar, fmt::format("it left a matching {} out of block {}", kind, height)});
        }
    };
    if (omits_payment || omits_spend) blame({witness}, omits_payment ? "payment" : "spend");
    if (payment_was_hidden) blame(marks.payments.named(), "payment");
    if (spend_was_hidden) blame(marks.spends.named(), "spend");

    for (const Lie& lie : verdict.lies) state.coverage.strike(lie.liar, state.start);
    // Every filter loaded since lacked the hidden coin.
    if (payment_was_hidden || spend_was_hidden) state.coverage.forget_from(height);
    verdict.coverage_lost = !verdict.lies.empty() || payment_was_hidden || spend_was_hidden;
    if (!verdict.coverage_lost) state.vouch(height, pass, witness);
    return verdict;
}

}  // namespace petal::scan
