#include "psbt/psbt.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "crypto/base64.hpp"
#include "keys/text_file.hpp"
#include "psbt/field_rules.hpp"

namespace petal::psbt {
namespace {

constexpr std::array<std::uint8_t, 5> magic{'p', 's', 'b', 't', 0xff};
constexpr std::size_t min_input_size = 41;
constexpr std::size_t min_output_size = 9;

tl::unexpected<Error> malformed(std::string_view why) {
    return fail(ErrorCode::malformed, std::string(why));
}

tl::unexpected<Error> too_large() {
    return malformed(fmt::format("the PSBT passes the limit of {} MB", max_bytes / 1'000'000));
}

tl::unexpected<Error> transaction_too_large() {
    return malformed(
        fmt::format("its transaction passes {} bytes, so no node would relay it", max_unsigned_bytes));
}

/// Unlike `Transaction::decode`, it takes a transaction with no inputs, as BIP174 asks.
Result<Transaction> read_unsigned(ByteView bytes) {
    if (bytes.size() > max_unsigned_bytes) return transaction_too_large();
    Reader reader(bytes);
    const auto version = reader.integer<std::int32_t>();
    std::vector<TxInput> inputs(reader.count(min_input_size));
    for (TxInput& input : inputs) {
        input.previous = reader.outpoint();
        if (reader.compact_size() != 0) reader.fail();
        input.sequence = reader.integer<std::uint32_t>();
    }
    std::vector<TxOutput> outputs(reader.count(min_output_size));
    for (TxOutput& output : outputs) output = read_output(reader);
    const auto lock_time = reader.integer<std::uint32_t>();
    if (!reader.finished()) return malformed("its unsigned transaction is malformed, or has signatures");
    return Transaction(std::move(inputs), std::move(outputs), version, lock_time);
}

/// BIP370: the latest that any input asks for, as a height if every one that asks can take a height.
Result<std::uint32_t> lock_time_of(const Psbt& psbt) {
    for (const In kind : {In::required_height, In::required_time}) {
        std::optional<std::uint32_t> latest;
        bool suits_all = true;
        for (const Input& input : psbt.inputs) {
            if (!input.has(In::required_height) && !input.has(In::required_time)) continue;
            suits_all = suits_all && input.has(kind);
            latest = std::max(latest, input.number(kind));
        }
        if (suits_all) return latest.value_or(psbt.globals.number(Global::fallback_lock_time).value_or(0));
    }
    return malformed("one input needs a lock time and another a lock height");
}

Result<Transaction> assemble_version_2(const Psbt& psbt) {
    const Result<std::uint32_t> lock_time = lock_time_of(psbt);
    if (!lock_time) return fail(lock_time.error());
    std::vector<TxInput> inputs;
    inputs.reserve(psbt.inputs.size());
    for (const Input& input : psbt.inputs) {
        const OutPoint coin{Txid{Reader(*input.find(In::previous_txid)).hash()},
                            input.number(In::previous_index).value()};
        inputs.push_back({coin, {}, input.number(In::sequence).value_or(0xffffffff)});
    }
    std::vector<TxOutput> outputs;
    outputs.reserve(psbt.outputs.size());
    for (const Output& output : psbt.outputs) {
        outputs.push_back({Reader(*output.find(Out::amount)).integer<Amount>(), *output.find(Out::script)});
    }
    Transaction tx(std::move(inputs), std::move(outputs),
                   static_cast<std::int32_t>(psbt.globals.number(Global::tx_version).value()), *lock_time);
    if (tx.stripped_size() > max_unsigned_bytes) return transaction_too_large();
    return tx;
}

Result<void> check_previous_transactions(const Psbt& psbt) {
    for (std::size_t i = 0; i < psbt.inputs.size(); ++i) {
        const Bytes* bytes = psbt.inputs[i].find(In::previous_tx);
        if (bytes == nullptr || bare_coin(psbt.inputs[i])) continue;
        const Result<Transaction> previous = Transaction::decode_stored(*bytes);
        if (!previous) return keys::located("input", i, previous.error());
        const OutPoint& coin = psbt.tx.inputs()[i].previous;
        if (previous->txid() != coin.txid || coin.index >= previous->outputs().size()) {
            return malformed(
                fmt::format("input {}: the previous transaction is not the one that it spends", i));
        }
    }
    return {};
}

class Decoder {
public:
    explicit Decoder(ByteView after_magic) : reader_(after_magic) {}

    Result<Psbt> decode() {
        const Result<void> read =
            read_globals().and_then([&] { return read_maps("input", psbt_.inputs); }).and_then([&] {
                return read_maps("output", psbt_.outputs);
            });
        if (!read) return fail(read.error());
        if (!reader_.finished()) return malformed("bytes follow its end");
        if (version_ == 2) {
            Result<Transaction> tx = assemble_version_2(psbt_);
            if (!tx) return fail(tx.error());
            psbt_.tx = std::move(*tx);
        }
        return check_previous_transactions(psbt_).map([&] { return std::move(psbt_); });
    }

private:
    Result<void> read_records(std::map<Bytes, Bytes>& records) {
        for (ByteView key = reader_.sized_bytes(); !key.empty(); key = reader_.sized_bytes()) {
            Reader type(key);
            type.compact_size();
            if (!type.ok()) return malformed("a field's type is malformed");
            if (++fields_ > max_fields)
                return malformed(fmt::format("it has more than {} fields", max_fields));
            if (!records.emplace(to_bytes(key), to_bytes(reader_.sized_bytes())).second) {
                return malformed("a field is given twice");
            }
        }
        if (!reader_.ok()) return malformed("it is cut short; copy all of it");
        return {};
    }

    Result<void> read_globals() {
        Fields<Global>& globals = psbt_.globals;
        if (Result<void> read = read_records(globals.records); !read) return read;
        version_ = globals.number(Global::version).value_or(0);
        if (version_ != 0 && version_ != 2) {
            return fail(ErrorCode::unsupported,
                        fmt::format("it has version {}, and Petal reads 0 and 2", version_));
        }
        if (Result<void> checked = check_fields(globals, version_); !checked) return checked;
        if (version_ == 0) {
            return read_unsigned(*globals.find(Global::unsigned_tx)).and_then([&](Transaction tx) {
                psbt_.tx = std::move(tx);
                return make_room(psbt_.tx.inputs().size(), psbt_.tx.outputs().size());
            });
        }
        return make_room(Reader(*globals.find(Global::input_count)).compact_size(),
                         Reader(*globals.find(Global::output_count)).compact_size());
    }

    Result<void> make_room(std::uint64_t inputs, std::uint64_t outputs) {
        if (inputs > max_unsigned_bytes / min_input_size || outputs > max_unsigned_bytes / min_output_size) {
            return transaction_too_large();
        }
        psbt_.inputs.resize(inputs);
        psbt_.outputs.resize(outputs);
        return {};
    }

    template <typename Type>
    Result<void> read_maps(std::string_view name, std::vector<Fields<Type>>& maps) {
        for (std::size_t i = 0; i < maps.size(); ++i) {
            const Result<void> read =
                read_records(maps[i].records).and_then([&] { return check_fields(maps[i], version_); });
            if (!read) return keys::located(name, i, read.error());
        }
        return {};
    }

    Reader reader_;
    Psbt psbt_{Transaction({}, {})};
    std::uint32_t version_ = 0;
    std::size_t fields_ = 0;
};

void write_records(Writer& writer, const std::map<Bytes, Bytes>& records) {
    for (const auto& [key, value] : records) {
        writer.sized_bytes(key);
        writer.sized_bytes(value);
    }
    writer.compact_size(0);
}

}  // namespace

Psbt Psbt::of(Transaction unsigned_tx) {
    Psbt psbt{std::move(unsigned_tx)};
    psbt.globals.put(Global::unsigned_tx, psbt.tx.encode(Witness::strip));
    psbt.inputs.resize(psbt.tx.inputs().size());
    psbt.outputs.resize(psbt.tx.outputs().size());
    return psbt;
}

Result<Psbt> Psbt::decode(ByteView bytes) {
    if (bytes.size() > max_bytes) return too_large();
    if (!has_magic(bytes)) return malformed("this is not a PSBT, whose base64 starts with 'cHNidP8'");
    return Decoder(bytes.subspan(magic.size())).decode().map_error([](const Error& error) {
        return Error{error.code, "the PSBT is not valid: " + error.message};
    });
}

Result<Psbt> Psbt::parse(std::string_view text) {
    return pasted_bytes(text).and_then(decode);
}

Bytes Psbt::encode() const {
    Bytes bytes = to_bytes(magic);
    Writer writer(bytes);
    write_records(writer, globals.records);
    for (const Input& input : inputs) write_records(writer, input.records);
    for (const Output& output : outputs) write_records(writer, output.records);
    return bytes;
}

std::string Psbt::text() const {
    return crypto::to_base64(encode());
}

std::optional<TxOutput> bare_coin(const Input& input) {
    const Bytes* bytes = input.find(In::previous_tx);
    if (bytes == nullptr) return std::nullopt;
    Reader reader(*bytes);
    TxOutput coin = read_output(reader);
    if (!reader.finished() || Transaction::decode_stored(*bytes)) return std::nullopt;
    return coin;
}

Result<Bytes> pasted_bytes(std::string_view text) {
    const bool binary = has_magic(bytes_of(text));
    if (text.size() > (binary ? max_bytes : 2 * max_bytes)) return too_large();
    if (binary) return to_bytes(bytes_of(text));

    std::string digits(keys::PlainText(text).view());
    std::erase_if(digits, [](char c) { return c == ' ' || c == '\n' || c == '"' || c == '\''; });
    if (digits.empty()) return malformed("the PSBT or transaction is empty");
    if (Result<Bytes> bytes = from_hex(digits)) return bytes;
    if (std::optional<Bytes> bytes = crypto::from_base64(std::move(digits))) return std::move(*bytes);
    return malformed(
        "the PSBT or transaction is neither base64 nor hex; look for a stray or missing character");
}

bool has_magic(ByteView bytes) {
    return Reader(bytes).array<magic.size()>() == magic;
}

Bytes encode_output(const TxOutput& output) {
    Bytes bytes;
    Writer writer(bytes);
    writer.integer(output.value);
    writer.sized_bytes(output.script);
    return bytes;
}

TxOutput read_output(Reader& reader) {
    return {reader.integer<Amount>(), to_bytes(reader.sized_bytes())};
}

}  // namespace petal::psbt
