// A spend in the making: funding it, adding its change, and writing its PSBT.
#pragma once

#include <string>
#include <vector>

#include "spend/spend_context.hpp"

namespace petal::spend {

class TxBuilder {
public:
    TxBuilder(SpendContext& context, const FeeRule& fee_rule) : rule(fee_rule), context_(context) {}

    /// Of the inputs and payments so far.
    [[nodiscard]] Bundle bundle() const;
    /// What is left after the fee, with no change; negative if the inputs cannot pay it.
    [[nodiscard]] Amount surplus() const;

    /// Adds whichever of the coins are needed. False, with nothing added, if they are not enough.
    [[nodiscard]] bool fund(const std::vector<const OwnCoin*>& coins);
    /// Why these coins are not enough: how much is missing, or else that it would take too many.
    [[nodiscard]] Error shortfall(const std::vector<const OwnCoin*>& coins) const;

    /// Turns the surplus, which is not negative, into change unless it is dust.
    [[nodiscard]] Result<Spend> finish(bool allow_high_fee);

    FeeRule rule;
    /// The size of each is known.
    std::vector<OwnCoin> inputs;
    std::vector<TxOutput> payments;
    /// A fresh one if unset.
    std::optional<Change> change;
    std::int32_t version = 2;
    std::vector<std::string> warnings;

private:
    [[nodiscard]] Goal goal_for(const std::vector<const OwnCoin*>& coins) const;
    [[nodiscard]] Result<void> check_fee(Amount fee) const;
    [[nodiscard]] std::uint32_t lock_time() const;
    [[nodiscard]] Result<std::string> write_psbt(Amount change_value);

    SpendContext& context_;
};

/// Refuses a rate that is not positive, or that no wallet could mean.
[[nodiscard]] Result<void> check_rate(FeeRate rate, bool allow_high_fee);

/// "1 coin worth 500 sat".
[[nodiscard]] std::string describe_coins(const std::vector<const OwnCoin*>& coins);
/// "2.5 sat/vB".
[[nodiscard]] std::string describe_rate(FeeRate rate);

}  // namespace petal::spend
