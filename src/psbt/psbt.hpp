// Partially signed transactions: BIP174, with BIP370's version 2 and BIP371's taproot fields.
//
// A PSBT is kept as the maps that it is made of, so that fields which Petal does not know pass through it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"
#include "petal/transaction.hpp"

namespace petal::psbt {

/// The same as Bitcoin Core's limit on a PSBT file.
inline constexpr std::size_t max_bytes = 100'000'000;
inline constexpr std::size_t max_fields = 500'000;
/// No node relays a larger transaction. It also bounds the hashing of pre-segwit inputs, which is quadratic.
inline constexpr std::size_t max_unsigned_bytes = 100'000;

enum class Global : std::uint8_t {
    unsigned_tx = 0x00,
    xpub = 0x01,
    tx_version = 0x02,
    fallback_lock_time = 0x03,
    input_count = 0x04,
    output_count = 0x05,
    modifiable = 0x06,
    version = 0xfb,
};

enum class In : std::uint8_t {
    previous_tx = 0x00,
    witness_utxo = 0x01,
    signature = 0x02,
    sighash_type = 0x03,
    redeem_script = 0x04,
    witness_script = 0x05,
    key_origin = 0x06,
    final_script = 0x07,
    final_witness = 0x08,
    ripemd160_preimage = 0x0a,
    sha256_preimage = 0x0b,
    hash160_preimage = 0x0c,
    hash256_preimage = 0x0d,
    previous_txid = 0x0e,
    previous_index = 0x0f,
    sequence = 0x10,
    required_time = 0x11,
    required_height = 0x12,
    tap_key_signature = 0x13,
    tap_script_signature = 0x14,
    tap_leaf_script = 0x15,
    tap_key_origin = 0x16,
    tap_internal_key = 0x17,
    tap_merkle_root = 0x18,
    musig_participants = 0x1a,
    musig_nonce = 0x1b,
    musig_signature = 0x1c,
};

enum class Out : std::uint8_t {
    redeem_script = 0x00,
    witness_script = 0x01,
    key_origin = 0x02,
    amount = 0x03,
    script = 0x04,
    tap_internal_key = 0x05,
    tap_tree = 0x06,
    tap_key_origin = 0x07,
    musig_participants = 0x08,
};

/// One map. A field is named by its type and, for some types, by further key data such as a public key.
template <typename Type>
struct Fields {
    /// Null if it is absent.
    [[nodiscard]] const Bytes* find(Type type, ByteView key_data = {}) const {
        const auto found = records.find(key_of(type, key_data));
        return found == records.end() ? nullptr : &found->second;
    }
    [[nodiscard]] bool has(Type type) const { return find(type) != nullptr; }
    [[nodiscard]] std::optional<std::uint32_t> number(Type type) const {
        const Bytes* value = find(type);
        return value == nullptr ? std::nullopt : std::optional(Reader(*value).integer<std::uint32_t>());
    }
    /// The key data of each field of this type.
    [[nodiscard]] std::vector<ByteView> keys(Type type) const {
        std::vector<ByteView> found;
        const Bytes first = key_of(type, {});
        for (auto it = records.lower_bound(first); it != records.end() && it->first[0] == first[0]; ++it) {
            found.push_back(ByteView(it->first).subspan(1));
        }
        return found;
    }

    void put(Type type, ByteView value) { put(type, {}, value); }
    void put_number(Type type, std::uint32_t value) {
        put(type, std::bit_cast<std::array<std::uint8_t, 4>>(value));
    }
    void put(Type type, ByteView key_data, ByteView value) {
        records[key_of(type, key_data)] = to_bytes(value);
    }

    [[nodiscard]] static Bytes key_of(Type type, ByteView key_data) {
        Bytes key{static_cast<std::uint8_t>(type)};
        Writer(key).bytes(key_data);
        return key;
    }

    friend bool operator==(const Fields&, const Fields&) = default;

    /// By whole key, which is never empty.
    std::map<Bytes, Bytes> records;
};

using Input = Fields<In>;
using Output = Fields<Out>;

/// Every field of a type named above has the form that its BIP gives it, and each previous transaction is the
/// one that its input names, or else is a `bare_coin`.
struct Psbt {
    /// Version 0, with no other field. The transaction has no scripts or witnesses in its inputs.
    [[nodiscard]] static Psbt of(Transaction unsigned_tx);
    [[nodiscard]] static Result<Psbt> decode(ByteView bytes);
    /// Takes the binary form, or base64 or hex as people paste and save them. The error never repeats the
    /// text.
    [[nodiscard]] static Result<Psbt> parse(std::string_view text);

    [[nodiscard]] Bytes encode() const;
    /// In base64.
    [[nodiscard]] std::string text() const;

    friend bool operator==(const Psbt&, const Psbt&) = default;

    /// What the fields say.
    Transaction tx;
    Fields<Global> globals;
    std::vector<Input> inputs;
    std::vector<Output> outputs;
};

/// Bitcoin Cash Node writes only the coin where BIP174 has the previous transaction. Nothing for any other
/// input.
[[nodiscard]] std::optional<TxOutput> bare_coin(const Input& input);

/// The bytes that pasted text stands for: itself if it is a binary PSBT, and else its hex or base64.
[[nodiscard]] Result<Bytes> pasted_bytes(std::string_view text);
[[nodiscard]] bool has_magic(ByteView bytes);

/// The wire form of an output, which is also a `witness_utxo`.
[[nodiscard]] Bytes encode_output(const TxOutput& output);
[[nodiscard]] TxOutput read_output(Reader& reader);

}  // namespace petal::psbt
