#include "psbt/sighash.hpp"

#include "crypto/hash.hpp"
#include "primitives/script.hpp"
#include "psbt/psbt.hpp"

namespace petal::psbt {
namespace {

constexpr std::uint8_t op_codeseparator = 0xab;

/// Which parts of the transaction a type covers.
struct Coverage {
    explicit Coverage(std::uint32_t type)
        : all_inputs((type & sighash_anyone_can_pay) == 0),
          one_output((type & 0x1f) == sighash_single),
          all_outputs(!one_output && (type & 0x1f) != sighash_none) {}

    bool all_inputs;
    bool one_output;
    bool all_outputs;
};

Bytes without_separators(ByteView script) {
    Bytes kept;
    Reader reader(script);
    for (ByteView rest = script; !rest.empty(); rest = reader.rest()) {
        const std::optional<script::Operation> operation = script::next_operation(reader);
        if (operation && operation->opcode == op_codeseparator) continue;
        Writer(kept).bytes(rest.first(rest.size() - reader.rest().size()));
    }
    return kept;
}

}  // namespace

Sighashes::Sighashes(Transaction tx, std::vector<std::optional<TxOutput>> coins)
    : tx_(std::move(tx)), coins_(std::move(coins)) {
    Bytes outpoints, amounts, scripts, sequences, outputs;
    for (const TxInput& input : tx_.inputs()) {
        Writer(outpoints).bytes(input.previous.bytes());
        Writer(sequences).integer(input.sequence);
    }
    for (const std::optional<TxOutput>& spent : coins_) {
        all_coins_known_ = all_coins_known_ && spent.has_value();
        if (!spent) continue;
        Writer(amounts).integer(spent->value);
        Writer(scripts).sized_bytes(spent->script);
    }
    for (const TxOutput& output : tx_.outputs()) Writer(outputs).bytes(encode_output(output));
    outpoints_ = crypto::sha256(outpoints);
    amounts_ = crypto::sha256(amounts);
    scripts_ = crypto::sha256(scripts);
    sequences_ = crypto::sha256(sequences);
    outputs_ = crypto::sha256(outputs);
}

Hash256 Sighashes::legacy(std::size_t index, ByteView script_code, std::uint32_t type) const {
    const Coverage covers(type);
    // The first client signed its error code here, and so consensus does.
    if (covers.one_output && index >= tx_.outputs().size()) return {1};

    Bytes message;
    Writer writer(message);
    writer.integer(tx_.version());
    writer.compact_size(covers.all_inputs ? tx_.inputs().size() : 1);
    for (std::size_t i = 0; i < tx_.inputs().size(); ++i) {
        if (i != index && !covers.all_inputs) continue;
        writer.bytes(tx_.inputs()[i].previous.bytes());
        writer.sized_bytes(i == index ? without_separators(script_code) : Bytes{});
        writer.integer(i == index || covers.all_outputs ? tx_.inputs()[i].sequence : 0);
    }
    const std::size_t outputs = covers.all_outputs ? tx_.outputs().size() : covers.one_output ? index + 1 : 0;
    const TxOutput blank{-1, {}};
    writer.compact_size(outputs);
    for (std::size_t i = 0; i < outputs; ++i) {
        writer.bytes(encode_output(covers.all_outputs || i == index ? tx_.outputs()[i] : blank));
    }
    writer.integer(tx_.lock_time());
    writer.integer(type);
    return crypto::sha256d(message);
}

Hash256 Sighashes::witness_v0(std::size_t index, ByteView script_code, std::uint32_t type) const {
    const Coverage covers(type);
    Hash256 outputs{};
    if (covers.all_outputs) outputs = crypto::sha256(outputs_);
    if (covers.one_output && index < tx_.outputs().size())
        outputs = crypto::sha256d(encode_output(tx_.outputs()[index]));

    Bytes message;
    Writer writer(message);
    writer.integer(tx_.version());
    writer.bytes(covers.all_inputs ? crypto::sha256(outpoints_) : Hash256{});
    writer.bytes(covers.all_inputs && covers.all_outputs ? crypto::sha256(sequences_) : Hash256{});
    writer.bytes(tx_.inputs()[index].previous.bytes());
    writer.sized_bytes(script_code);
    writer.integer(coins_[index].value().value);
    writer.integer(tx_.inputs()[index].sequence);
    writer.bytes(outputs);
    writer.integer(tx_.lock_time());
    writer.integer(type);
    return crypto::sha256d(message);
}

std::optional<Hash256> Sighashes::taproot(std::size_t index, std::uint32_t type) const {
    const Coverage covers(type);
    const bool defined = (type & ~sighash_anyone_can_pay) <= sighash_single && type != sighash_anyone_can_pay;
    if (!defined || !all_coins_known_ || (covers.one_output && index >= tx_.outputs().size()))
        return std::nullopt;

    constexpr std::uint8_t epoch = 0;
    constexpr std::uint8_t key_path_without_annex = 0;
    Bytes message{epoch, static_cast<std::uint8_t>(type)};
    Writer writer(message);
    writer.integer(tx_.version());
    writer.integer(tx_.lock_time());
    if (covers.all_inputs) {
        for (const Hash256& hash : {outpoints_, amounts_, scripts_, sequences_}) writer.bytes(hash);
    }
    if (covers.all_outputs) writer.bytes(outputs_);
    writer.integer(key_path_without_annex);
    if (covers.all_inputs) {
        writer.integer(static_cast<std::uint32_t>(index));
    } else {
        writer.bytes(tx_.inputs()[index].previous.bytes());
        writer.bytes(encode_output(coins_[index].value()));
        writer.integer(tx_.inputs()[index].sequence);
    }
    if (covers.one_output) writer.bytes(crypto::sha256(encode_output(tx_.outputs()[index])));
    return crypto::tagged_hash("TapSighash", {message});
}

}  // namespace petal::psbt
