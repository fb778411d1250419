// Whether a block's transactions are the ones that its header commits to. Nothing here judges their validity.
#pragma once

#include <optional>
#include <string>

#include "petal/block.hpp"

namespace petal {

/// What is wrong with the txids, if anything, in words that follow "the block". It has a transaction.
[[nodiscard]] std::optional<std::string> fault_in_txids(const Block& block);
/// For a list of at least one txid. It may pass and yet be a level of inner nodes, which only the block
/// shows.
[[nodiscard]] std::optional<std::string> fault_in_txids(const BlockHeader& header, std::vector<Txid> txids);

/// The same for the witnesses, which txids leave out. The txids have passed. On a chain with segwit, a
/// coinbase that commits to witnesses (BIP141) fixes them all; any other block has none.
[[nodiscard]] std::optional<std::string> fault_in_witnesses(const Block& block, bool segwit);

}  // namespace petal
