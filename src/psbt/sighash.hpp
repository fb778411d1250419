// What a signature signs: before segwit, under BIP143 (which signatures with a fork ID use too), and for
// BIP341's key path.
#pragma once

#include <optional>
#include <vector>

#include "petal/transaction.hpp"
#include "primitives/script.hpp"

namespace petal::psbt {

enum SighashType : std::uint32_t {
    /// Taproot only. It means the same as `sighash_all`.
    sighash_default = 0,
    sighash_all = 1,
    sighash_none = 2,
    sighash_single = 3,
    sighash_anyone_can_pay = 0x80,
};

/// A signature ends in the low byte of its type, and its digest covers the rest, which is the fork ID.
inline constexpr unsigned fork_id_shift = 8;

[[nodiscard]] constexpr std::uint32_t sighash_all_with(std::uint32_t fork_id) {
    return fork_id << fork_id_shift | script::sighash_fork_id | sighash_all;
}

/// Hashes once what all of a transaction's inputs share. Each `index` is that of an input.
class Sighashes {
public:
    /// `coins` has an entry for each input: the output that it spends, if that is known.
    Sighashes(Transaction tx, std::vector<std::optional<TxOutput>> coins);

    [[nodiscard]] const std::optional<TxOutput>& coin(std::size_t index) const { return coins_[index]; }

    [[nodiscard]] Hash256 legacy(std::size_t index, ByteView script_code, std::uint32_t type) const;
    /// The input's coin is known.
    [[nodiscard]] Hash256 witness_v0(std::size_t index, ByteView script_code, std::uint32_t type) const;
    /// With no annex. Nothing if some coin is unknown, or BIP341 forbids the type.
    [[nodiscard]] std::optional<Hash256> taproot(std::size_t index, std::uint32_t type) const;

private:
    Transaction tx_;
    std::vector<std::optional<TxOutput>> coins_;
    bool all_coins_known_ = true;
    // Single SHA-256, as in BIP341. BIP143 hashes each once more.
    Hash256 outpoints_, amounts_, scripts_, sequences_, outputs_;
};

}  // namespace petal::psbt
