// A Bitcoin transaction. Decoding checks its form only: scripts and signatures are never run.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "petal/types.hpp"

namespace petal {

class Reader;
class Writer;

struct TxInput {
    OutPoint previous;
    Bytes script;
    std::uint32_t sequence = 0xffffffff;
    /// The witness stack in wire form, count included; empty if there is none. It stays unsplit so that a
    /// million empty items cost a million bytes and no more.
    Bytes witness;

    friend bool operator==(const TxInput&, const TxInput&) = default;
};

struct TxOutput {
    Amount value = 0;
    Bytes script;

    friend bool operator==(const TxOutput&, const TxOutput&) = default;
};

enum class Witness { strip, keep };

/// How a chain lays out its transactions.
enum class TxFormat {
    /// As on Bitcoin: at least one input, and perhaps witnesses.
    plain,
    /// As on Dash (DIP 2): the version's high 16 bits are a type. From version 3, one with a type has a
    /// payload after its lock time, and may have no input. None has witnesses.
    typed,
};

/// Immutable, so that its txid is computed once.
class Transaction {
public:
    /// The least that decodes in the plain format: one input with an empty script, and no output.
    static constexpr std::size_t min_size = 51;

    Transaction(std::vector<TxInput> inputs, std::vector<TxOutput> outputs, std::int32_t version = 2,
                std::uint32_t lock_time = 0, const std::optional<Bytes>& payload = {});

    /// Decodes exactly one transaction.
    [[nodiscard]] static Result<Transaction> decode(ByteView bytes, TxFormat format = TxFormat::plain);
    /// The same in whichever format fits, for what `encode` once gave. Not for a peer's bytes.
    [[nodiscard]] static Result<Transaction> decode_stored(ByteView bytes);
    [[nodiscard]] static Result<Transaction> read(Reader& reader, TxFormat format = TxFormat::plain);
    [[nodiscard]] Bytes encode(Witness witness = Witness::keep) const;
    void write(Writer& writer, Witness witness = Witness::keep) const;

    [[nodiscard]] const Txid& txid() const { return txid_; }
    [[nodiscard]] const std::vector<TxInput>& inputs() const { return inputs_; }
    [[nodiscard]] const std::vector<TxOutput>& outputs() const { return outputs_; }
    [[nodiscard]] std::int32_t version() const { return version_; }
    [[nodiscard]] std::uint32_t lock_time() const { return lock_time_; }
    /// Of a typed transaction. The txid covers it, and Petal does not look inside.
    [[nodiscard]] std::optional<ByteView> payload() const;
    /// The size without witnesses.
    [[nodiscard]] std::size_t stripped_size() const { return stripped_size_; }
    [[nodiscard]] bool has_witness() const;
    [[nodiscard]] bool is_coinbase() const;
    /// Whether each output, and their sum, lies between zero and `max_money`.
    [[nodiscard]] bool amounts_within(Amount max_money) const;

    friend bool operator==(const Transaction&, const Transaction&) = default;

private:
    Transaction() = default;

    std::vector<TxInput> inputs_;
    std::vector<TxOutput> outputs_;
    std::int32_t version_ = 0;
    std::uint32_t lock_time_ = 0;
    /// In wire form, size included; empty if there is none. An `optional` here would draw a false warning
    /// from
    /// GCC 12 wherever transactions are swapped.
    Bytes payload_;
    Txid txid_;
    std::size_t stripped_size_ = 0;
};

}  // namespace petal
