// Reading and building scripts. Nothing here runs one.
#pragma once

#include <cstdint>
#include <optional>

#include "base/codec.hpp"

namespace petal::script {

enum Opcode : std::uint8_t {
    op_0 = 0x00,
    op_pushdata1 = 0x4c,
    op_pushdata2 = 0x4d,
    op_pushdata4 = 0x4e,
    op_1 = 0x51,
    op_16 = 0x60,
    op_return = 0x6a,
    op_dup = 0x76,
    op_equal = 0x87,
    op_equalverify = 0x88,
    op_numequal = 0x9c,
    op_hash160 = 0xa9,
    op_hash256 = 0xaa,
    op_checksig = 0xac,
    op_checkmultisig = 0xae,
    op_checksigadd = 0xba,
};

/// Set in the last byte of a signature that commits to a fork ID.
inline constexpr std::uint8_t sighash_fork_id = 0x40;

struct Operation {
    std::uint8_t opcode = op_0;
    /// Empty unless the operation pushes bytes.
    ByteView data;
};

/// The next operation; nothing at the script's end, or at a push that runs past it, which fails the reader.
[[nodiscard]] inline std::optional<Operation> next_operation(Reader& reader) {
    if (reader.rest().empty()) return std::nullopt;
    const auto opcode = reader.integer<std::uint8_t>();
    if (opcode > op_pushdata4) return Operation{opcode, {}};
    const std::size_t size = opcode == op_pushdata4   ? reader.integer<std::uint32_t>()
                             : opcode == op_pushdata2 ? reader.integer<std::uint16_t>()
                             : opcode == op_pushdata1 ? reader.integer<std::uint8_t>()
                                                      : opcode;
    const ByteView data = reader.take(size);
    if (!reader.ok()) return std::nullopt;
    return Operation{opcode, data};
}

/// Whether `test` holds for some non-empty push, tried in order: the elements that BIP37 sees in a script.
template <typename Test>
[[nodiscard]] bool any_push(ByteView script, Test&& test) {
    Reader reader(script);
    while (const std::optional<Operation> operation = next_operation(reader)) {
        if (!operation->data.empty() && test(operation->data)) return true;
    }
    return false;
}

/// Appends the shortest push of `data`.
void append_push(Bytes& script, ByteView data);
/// Appends the shortest push of a number.
void append_number(Bytes& script, std::uint32_t number);

[[nodiscard]] Bytes pay_to_key_hash(ByteView hash160);
[[nodiscard]] Bytes pay_to_script_hash(ByteView hash160);
/// Bitcoin Cash's P2SH32.
[[nodiscard]] Bytes pay_to_long_script_hash(ByteView hash256);
[[nodiscard]] Bytes pay_to_witness(std::uint8_t version, ByteView program);

/// BIP141's version, if the script is a witness program.
[[nodiscard]] std::optional<unsigned> witness_version(ByteView script);

}  // namespace petal::script
