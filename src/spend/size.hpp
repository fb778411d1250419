// How large a transaction will be once it is signed, and what that costs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "keys/descriptor.hpp"
#include "petal/spend.hpp"

namespace petal::spend {

/// No node relays a heavier transaction.
inline constexpr std::int64_t max_weight = 400'000;

/// A transaction weighs at least this for each unit of its signature operations' cost.
inline constexpr std::int64_t weight_per_sigop = 20;

/// Of some inputs and outputs.
struct Size {
    std::int64_t weight = 0;
    /// In BIP141's units.
    std::int64_t sigop_cost = 0;
    std::int32_t inputs = 0;
    std::int32_t witness_inputs = 0;
    std::int32_t outputs = 0;

    /// Of a transaction that has just these.
    [[nodiscard]] std::int64_t total_weight() const {
        const auto count_size = [](std::int32_t count) { return count < 0xfd ? 1 : count <= 0xffff ? 3 : 5; };
        // With a witness come a marker, a flag, and an empty witness for each other input.
        const std::int64_t witness_framing = witness_inputs == 0 ? 0 : 2 + inputs - witness_inputs;
        return 4 * (8 + count_size(inputs) + count_size(outputs)) + weight + witness_framing;
    }
    /// As a node's mempool reckons it.
    [[nodiscard]] std::int64_t virtual_size() const {
        return (std::max(total_weight(), weight_per_sigop * sigop_cost) + 3) / 4;
    }

    friend Size operator+(const Size& a, const Size& b) {
        return {a.weight + b.weight, a.sigop_cost + b.sigop_cost, a.inputs + b.inputs,
                a.witness_inputs + b.witness_inputs, a.outputs + b.outputs};
    }
    friend bool operator==(const Size&, const Size&) = default;
};

/// Rounded up.
[[nodiscard]] inline Amount fee_at(FeeRate rate, std::int64_t virtual_size) {
    return (rate.sat_per_kvb * virtual_size + 999) / 1000;
}

/// With the longest signatures that any signer makes. `script` is one of the descriptor's at `index`. Nothing
/// if the descriptor does not say how it is spent, as `addr` does not for a script's hash.
[[nodiscard]] std::optional<Size> input_size(const keys::Descriptor& descriptor, std::uint32_t index,
                                             const Bytes& script, const RelayPolicy& policy);
[[nodiscard]] Size output_size(const Bytes& script, const RelayPolicy& policy);

/// The least that an output may hold for nodes to relay it.
[[nodiscard]] Amount dust_limit(const Bytes& script, const RelayPolicy& policy);

}  // namespace petal::spend
