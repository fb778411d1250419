// BIP174's updater: writes into a PSBT what a descriptor knows, so that a signer needs nothing else.
#pragma once

#include "keys/descriptor.hpp"
#include "keys/key_expression.hpp"
#include "psbt/psbt.hpp"

namespace petal::psbt {

/// Each adds scripts, key origins and taproot fields. `script` is one of the descriptor's at `index`.
/// A key with no origin is given as its own master, as Bitcoin Core gives it.
void describe(Input& input, const keys::Descriptor& descriptor, std::uint32_t index, const Bytes& script);
void describe(Output& output, const keys::Descriptor& descriptor, std::uint32_t index, const Bytes& script);

/// Adds a multisig descriptor's extended keys, by which a hardware signer recognises change.
void describe_cosigners(Fields<Global>& globals, const keys::Descriptor& descriptor);

/// What an input says of a key, be it x-only or not.
[[nodiscard]] std::optional<keys::KeyOrigin> origin_of(const Input& input, ByteView key);

}  // namespace petal::psbt
