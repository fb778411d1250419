#include "petal/transaction.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal {
namespace {

constexpr std::size_t min_input_size = 41;
constexpr std::size_t min_output_size = 9;
/// BIP144: a zero where the input count would be, then a flag of one.
constexpr std::array<std::uint8_t, 2> witness_marker{0, 1};

/// The bytes read since the reader's rest was `start`.
ByteView read_since(ByteView start, const Reader& reader) {
    return start.first(start.size() - reader.rest().size());
}

Bytes read_witness(Reader& reader) {
    const ByteView start = reader.rest();
    const std::size_t items = reader.count(1);
    for (std::size_t i = 0; i < items; ++i) reader.sized_bytes();
    return items == 0 ? Bytes{} : to_bytes(read_since(start, reader));
}

bool has_type(std::uint32_t version) {
    return (version & 0xffff) >= 3 && version >> 16 != 0;
}

}  // namespace

Transaction::Transaction(std::vector<TxInput> inputs, std::vector<TxOutput> outputs, std::int32_t version,
                         std::uint32_t lock_time, const std::optional<Bytes>& payload)
    : inputs_(std::move(inputs)), outputs_(std::move(outputs)), version_(version), lock_time_(lock_time) {
    if (payload) Writer(payload_).sized_bytes(*payload);
    const Bytes stripped = encode(Witness::strip);
    txid_ = Txid{crypto::sha256d(stripped)};
    stripped_size_ = stripped.size();
}

Result<Transaction> Transaction::read(Reader& reader, TxFormat format) {
    Transaction tx;
    const ByteView version = reader.take(4);
    const bool typed = format == TxFormat::typed && has_type(Reader(version).integer<std::uint32_t>());
    const bool segwit = !typed && !reader.rest().empty() && reader.rest()[0] == 0;
    if (segwit && (format != TxFormat::plain || reader.array<2>() != witness_marker)) {
        return fail(ErrorCode::malformed, "a transaction has no inputs, or an unknown flag");
    }

    const ByteView body_start = reader.rest();
    tx.inputs_.resize(reader.count(min_input_size));
    for (TxInput& input : tx.inputs_) {
        input.previous = reader.outpoint();
        input.script = to_bytes(reader.sized_bytes());
        input.sequence = reader.integer<std::uint32_t>();
    }
    tx.outputs_.resize(reader.count(min_output_size));
    for (TxOutput& output : tx.outputs_) {
        output.value = reader.integer<Amount>();
        output.script = to_bytes(reader.sized_bytes());
    }
    const ByteView body = read_since(body_start, reader);
    if (segwit) {
        for (TxInput& input : tx.inputs_) input.witness = read_witness(reader);
    }
    const ByteView tail_start = reader.rest();
    tx.lock_time_ = reader.integer<std::uint32_t>();
    if (typed) Writer(tx.payload_).sized_bytes(reader.sized_bytes());
    const ByteView tail = read_since(tail_start, reader);

    if (!reader.ok()) return fail(ErrorCode::malformed, "a transaction is cut short, or has a bad count");
    if (segwit && !tx.has_witness()) {
        return fail(ErrorCode::malformed, "a transaction is flagged as having witnesses but has none");
    }
    tx.version_ = Reader(version).integer<std::int32_t>();
    tx.txid_ = Txid{crypto::sha256d({version, body, tail})};
    tx.stripped_size_ = version.size() + body.size() + tail.size();
    return tx;
}

Result<Transaction> Transaction::decode(ByteView bytes, TxFormat format) {
    Reader reader(bytes);
    Result<Transaction> tx = read(reader, format);
    if (tx && !reader.finished()) return fail(ErrorCode::malformed, "bytes follow the end of a transaction");
    return tx;
}

Result<Transaction> Transaction::decode_stored(ByteView bytes) {
    // A plain transaction may have any version, so it is tried first. A payload is left over after it.
    Result<Transaction> tx = decode(bytes);
    if (!tx) tx = decode(bytes, TxFormat::typed);
    return tx;
}

void Transaction::write(Writer& writer, Witness witness) const {
    const bool segwit = witness == Witness::keep && has_witness();
    writer.integer(version_);
    if (segwit) writer.bytes(witness_marker);
    writer.compact_size(inputs_.size());
    for (const TxInput& input : inputs_) {
        writer.bytes(input.previous.bytes());
        writer.sized_bytes(input.script);
        writer.integer(input.sequence);
    }
    writer.compact_size(outputs_.size());
    for (const TxOutput& output : outputs_) {
        writer.integer(output.value);
        writer.sized_bytes(output.script);
    }
    if (segwit) {
        for (const TxInput& input : inputs_) {
            if (input.witness.empty()) writer.compact_size(0);
            writer.bytes(input.witness);
        }
    }
    writer.integer(lock_time_);
    writer.bytes(payload_);
}

Bytes Transaction::encode(Witness witness) const {
    Bytes bytes;
    bytes.reserve(stripped_size_);
    Writer writer(bytes);
    write(writer, witness);
    return bytes;
}

std::optional<ByteView> Transaction::payload() const {
    if (payload_.empty()) return std::nullopt;
    return Reader(payload_).sized_bytes();
}

bool Transaction::has_witness() const {
    return std::any_of(inputs_.begin(), inputs_.end(),
                       [](const TxInput& input) { return !input.witness.empty(); });
}

bool Transaction::is_coinbase() const {
    return inputs_.size() == 1 && inputs_[0].previous == OutPoint{Txid{}, 0xffffffff};
}

bool Transaction::amounts_within(Amount max_money) const {
    Amount total = 0;
    for (const TxOutput& output : outputs_) {
        if (output.value < 0 || output.value > max_money - total) return false;
        total += output.value;
    }
    return true;
}

}  // namespace petal
