// BIP174's signer, finalizer and extractor. Inputs are numbered from 0.
#pragma once

#include "psbt/key_ring.hpp"
#include "psbt/psbt.hpp"

namespace petal::psbt {

/// Adds every signature that the keys can make, over all inputs and outputs. It fails if it can add none, if
/// the PSBT contradicts itself, or if it asks these keys for any other sighash type. The signatures
/// have a fork ID if the PSBT asks for one.
[[nodiscard]] Result<Psbt> sign(Psbt psbt, KeyRing& keys);

/// Finalizes each input that has enough signatures which verify. Gives what the first other input lacks, or
/// no text if there is none. An input that is already final is taken as it is.
[[nodiscard]] Result<std::string> finalize(Psbt& psbt);

/// Finalizes first.
[[nodiscard]] Result<Transaction> extract(Psbt psbt);

}  // namespace petal::psbt
