// Unsigned transactions for demonstrations and tests. A light client runs no script, so it takes them.
#pragma once

#include <vector>

#include "petal/transaction.hpp"

namespace petal::loopback {

/// `OP_TRUE`, which has no push for a filter to match.
[[nodiscard]] Bytes anyone_script();
/// A P2WPKH script that is nobody's. Each seed gives another.
[[nodiscard]] Bytes stranger_script(std::uint64_t seed);
/// An output of a transaction that does not exist. Each seed gives another.
[[nodiscard]] OutPoint made_up_outpoint(std::uint64_t seed);

/// Pays the script, in output 0, from `made_up_outpoint(seed)`. Two payments with one seed conflict.
[[nodiscard]] Transaction payment(const Bytes& script, Amount value, std::uint64_t seed);
/// Spends with empty input scripts, as segwit does, so that only an outpoint can match an input.
[[nodiscard]] Transaction spend(const std::vector<OutPoint>& coins, std::vector<TxOutput> outputs);

}  // namespace petal::loopback
