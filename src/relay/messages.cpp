#include "relay/messages.hpp"

#include <fmt/core.h>

#include "wire/messages.hpp"

namespace petal::relay {
namespace {

// Inventory types, from Bitcoin Unlimited's protocol.h.
constexpr std::uint32_t thin_type = 4;
constexpr std::uint32_t xthin_type = 5;
constexpr std::uint32_t graphene_type = 6;

/// A reader that knows the terms, and keeps the first reason why it failed.
class Input : public Reader {
public:
    Input(ByteView payload, const Terms& terms) : Reader(payload), terms_(terms) {}

    [[nodiscard]] const Terms& terms() const { return terms_; }
    [[nodiscard]] const std::string& reason() const { return reason_; }

    void refuse(std::string reason) {
        if (ok()) reason_ = std::move(reason);
        fail();
    }

    template <typename T>
    std::optional<T> accept(Result<T> part) {
        if (part) return std::move(*part);
        refuse(part.error().message);
        return std::nullopt;
    }

    std::uint64_t transaction_count(std::uint64_t claimed, std::uint64_t least) {
        const std::uint64_t most = terms_.max_block_bytes / Transaction::min_size;
        if (claimed < least || claimed > most)
            refuse(fmt::format("it counts {} transactions, and not from {} to {}", claimed, least, most));
        return ok() ? claimed : 0;
    }

    /// A list of at least one short ID or txid.
    template <typename Id>
    std::vector<Id> ids() {
        std::vector<Id> list(transaction_count(count(sizeof(Id)), 1));
        for (Id& id : list) id = std::bit_cast<Id>(array<sizeof(Id)>());
        return list;
    }

    std::vector<Transaction> transactions() {
        const std::uint64_t size = transaction_count(count(Transaction::min_size), 0);
        std::vector<Transaction> list;
        list.reserve(size);
        while (list.size() < size && ok()) {
            if (std::optional<Transaction> tx = accept(Transaction::read(*this)))
                list.push_back(std::move(*tx));
        }
        return list;
    }

    BlockHash inventory(std::uint32_t type) {
        if (const auto found = integer<std::uint32_t>(); found != type)
            refuse(fmt::format("its inventory type is {}, and not {}", found, type));
        return {hash()};
    }

    std::optional<Iblt> table() {
        ByteView after = rest();
        std::optional<Iblt> found = accept(Iblt::decode_front(after));
        if (found) take(rest().size() - after.size());
        return found;
    }

    GrapheneKey key() { return {integer<std::uint64_t>(), integer<std::uint64_t>()}; }

private:
    const Terms& terms_;
    std::string reason_ = "it is cut short, or has a bad count";
};

class Output : public Writer {
public:
    using Writer::Writer;

    template <typename Id>
    void ids(const std::vector<Id>& list) {
        compact_size(list.size());
        bytes({reinterpret_cast<const std::uint8_t*>(list.data()), list.size() * sizeof(Id)});
    }

    void transactions(const std::vector<Transaction>& list) {
        compact_size(list.size());
        for (const Transaction& tx : list) tx.write(*this);
    }

    void inventory(std::uint32_t type, const BlockHash& block) {
        integer(type);
        bytes(block.bytes);
    }

    void key(const GrapheneKey& value) {
        for (const std::uint64_t word : value) integer(word);
    }
};

// Each `read` may give nothing, or anything, once the input has failed.
template <typename T>
using As = std::type_identity<T>;

void write(Output& out, const GetBlock& message) {
    const auto type = message.witness == Witness::keep ? wire::InvType::witness_block : wire::InvType::block;
    out.compact_size(1);
    out.inventory(static_cast<std::uint32_t>(type), message.block);
}

std::optional<GetBlock> read(Input& in, As<GetBlock>) {
    const std::uint64_t items = in.compact_size();
    const auto type = static_cast<wire::InvType>(in.integer<std::uint32_t>());
    if (items != 1 || (type != wire::InvType::block && type != wire::InvType::witness_block))
        in.refuse("it is not for exactly one whole block");
    return GetBlock{{in.hash()}, type == wire::InvType::block ? Witness::strip : Witness::keep};
}

std::optional<Block> read(Input& in, As<Block>) {
    Block block{BlockHeader::read(in), in.transactions()};
    in.transaction_count(block.transactions.size(), 1);
    std::uint64_t size = BlockHeader::size;
    for (const Transaction& tx : block.transactions) size += tx.stripped_size();
    if (size > in.terms().max_block_bytes)
        in.refuse(fmt::format("without witnesses it is still over {} bytes", in.terms().max_block_bytes));
    return block;
}

void write(Output& out, const GetXthin& message) {
    out.inventory(xthin_type, message.block);
    out.bytes(message.filter.encode());
}

std::optional<GetXthin> read(Input& in, As<GetXthin>) {
    const BlockHash block = in.inventory(xthin_type);
    std::optional<BloomFilter> filter = in.accept(BloomFilter::decode(in.take(in.rest().size())));
    if (!filter) return std::nullopt;
    return GetXthin{block, std::move(*filter)};
}

void write(Output& out, const XthinBlock& message) {
    out.bytes(message.header.encode());
    out.ids(message.ids);
    out.transactions(message.transactions);
}

std::optional<XthinBlock> read(Input& in, As<XthinBlock>) {
    return XthinBlock{BlockHeader::read(in), in.ids<ShortId>(), in.transactions()};
}

void write(Output& out, const GetThin& message) {
    out.inventory(thin_type, message.block);
}

std::optional<GetThin> read(Input& in, As<GetThin>) {
    return GetThin{in.inventory(thin_type)};
}

void write(Output& out, const ThinBlock& message) {
    out.bytes(message.header.encode());
    out.ids(message.txids);
    out.transactions(message.transactions);
}

std::optional<ThinBlock> read(Input& in, As<ThinBlock>) {
    return ThinBlock{BlockHeader::read(in), in.ids<Txid>(), in.transactions()};
}

void write(Output& out, const GetGraphene& message) {
    out.inventory(graphene_type, message.block);
    out.integer(message.mempool_size);
}

std::optional<GetGraphene> read(Input& in, As<GetGraphene>) {
    return GetGraphene{in.inventory(graphene_type), in.integer<std::uint64_t>()};
}

/// Ranks are packed low bit first, each in as few bits as hold the highest.
std::size_t rank_bits(std::size_t count) {
    return count == 0 ? 0 : std::bit_width(count - 1);
}

Bytes packed(const std::vector<std::uint32_t>& ranks) {
    const std::size_t bits = rank_bits(ranks.size());
    Bytes bytes;
    std::uint64_t pending = 0;
    std::size_t held = 0;
    for (const std::uint64_t rank : ranks) {
        pending |= rank << held;
        for (held += bits; held >= 8; held -= 8, pending >>= 8U)
            bytes.push_back(static_cast<std::uint8_t>(pending));
    }
    if (held > 0) bytes.push_back(static_cast<std::uint8_t>(pending));
    return bytes;
}

/// Spare bits are ignored: Bitcoin Unlimited never initialises them.
Result<std::vector<std::uint32_t>> unpacked(ByteView bytes, std::size_t count) {
    const std::size_t bits = rank_bits(count);
    if (bytes.size() < (count * bits + 7) / 8)
        return fail(ErrorCode::malformed, "it has fewer ranks than transactions");
    std::vector<std::uint32_t> ranks(count);
    std::vector<bool> taken(count);
    auto next = bytes.begin();
    std::uint64_t pending = 0;
    std::size_t held = 0;
    for (std::uint32_t& rank : ranks) {
        for (; held < bits; held += 8) pending |= std::uint64_t{*next++} << held;
        rank = static_cast<std::uint32_t>(pending & ((std::uint64_t{1} << bits) - 1));
        pending >>= bits;
        held -= bits;
        if (rank >= count || taken[rank])
            return fail(ErrorCode::malformed, "its ranks do not name each position once");
        taken[rank] = true;
    }
    return ranks;
}

void write(Output& out, const GrapheneBlock& message) {
    out.key(message.key);
    out.integer(message.nonce);
    out.bytes(message.header.encode());
    out.transactions(message.transactions);
    out.integer(message.transaction_count);
    out.integer<std::uint8_t>(message.ranks.empty() ? 0 : 1);
    out.integer(message.mempool_size);
    out.key(message.key);
    out.integer(message.table.salt());
    out.sized_bytes(packed(message.ranks));
    out.bytes(message.filter.encode());
    out.bytes(message.table.encode());
    for (int copy = 0; copy < 2; ++copy) out.integer(std::bit_cast<std::uint64_t>(message.rate));
}

std::optional<GrapheneBlock> read(Input& in, As<GrapheneBlock>) {
    const GrapheneKey key = in.key();
    const auto nonce = in.integer<std::uint64_t>();
    const BlockHeader header = BlockHeader::read(in);
    std::vector<Transaction> transactions = in.transactions();
    const std::uint64_t count = in.transaction_count(in.integer<std::uint64_t>(), 1);
    const bool ranked = in.integer<std::uint8_t>() != 0;
    const auto mempool_size = in.integer<std::uint64_t>();
    if (in.key() != key) in.refuse("it has two different keys");
    in.take(4);  // The table's salt, which the table repeats.
    auto ranks = in.accept(unpacked(in.sized_bytes(), ranked ? count : 0));
    std::optional<TxidFilter> filter = in.accept(TxidFilter::read(in, in.terms().filter));
    std::optional<Iblt> table = in.table();
    in.take(8);  // The rate comes twice, and only the second is ever used.
    const auto rate = std::bit_cast<double>(in.integer<std::uint64_t>());
    if (!(rate > 0 && rate <= 1)) in.refuse(fmt::format("its false-positive rate is {}", rate));
    if (!ranks || !filter || !table) return std::nullopt;
    return GrapheneBlock{key,
                         nonce,
                         header,
                         std::move(transactions),
                         count,
                         mempool_size,
                         std::move(*ranks),
                         std::move(*filter),
                         std::move(*table),
                         rate};
}

void write(Output& out, const GetRecovery& message) {
    out.bytes(message.filter.encode());
    out.integer(message.candidates);
    out.bytes(message.block.bytes);
}

std::optional<GetRecovery> read(Input& in, As<GetRecovery>) {
    std::optional<TxidFilter> filter = in.accept(TxidFilter::read(in, FilterKind::fast));
    if (!filter) return std::nullopt;
    return GetRecovery{std::move(*filter), in.integer<std::uint64_t>(), {in.hash()}};
}

void write(Output& out, const Recovery& message) {
    out.transactions(message.transactions);
    out.bytes(message.table.encode());
    out.bytes(message.block.bytes);
}

std::optional<Recovery> read(Input& in, As<Recovery>) {
    std::vector<Transaction> transactions = in.transactions();
    std::optional<Iblt> table = in.table();
    if (!table) return std::nullopt;
    return Recovery{std::move(transactions), std::move(*table), {in.hash()}};
}

template <Protocol Kind>
void write(Output& out, const GetMissing<Kind>& message) {
    out.bytes(message.block.bytes);
    out.ids(message.ids);
}

template <Protocol Kind>
std::optional<GetMissing<Kind>> read(Input& in, As<GetMissing<Kind>>) {
    GetMissing<Kind> message{{in.hash()}, in.ids<ShortId>()};
    if (!std::is_sorted(message.ids.begin(), message.ids.end())) in.refuse("its short IDs are out of order");
    return message;
}

template <Protocol Kind>
void write(Output& out, const Missing<Kind>& message) {
    out.bytes(message.block.bytes);
    out.transactions(message.transactions);
}

template <Protocol Kind>
std::optional<Missing<Kind>> read(Input& in, As<Missing<Kind>>) {
    return Missing<Kind>{{in.hash()}, in.transactions()};
}

template <typename T>
constexpr std::string_view command_of = T::command;
template <>
constexpr std::string_view command_of<Block> = block_command;

template <typename... T>
bool is_one_of(const Message& message) {
    return ((message.command == command_of<T>) || ...);
}

}  // namespace

std::size_t witness_size(const Transaction& tx) {
    std::size_t size = 0;
    for (const TxInput& input : tx.inputs()) size += input.witness.size();
    return size;
}

template <typename T>
Message encode(const T& message) {
    Message encoded{std::string(T::command), {}};
    Output out(encoded.payload);
    write(out, message);
    return encoded;
}

template <typename T>
Result<T> decode(ByteView payload, const Terms& terms) {
    Input in(payload, terms);
    if (const std::uint64_t limit = witness_scale * terms.max_block_bytes; payload.size() > limit)
        in.refuse(fmt::format("it has {} bytes, and the limit is {}", payload.size(), limit));
    std::optional<T> message = read(in, As<T>());
    if (!in.finished()) in.refuse("bytes follow its end");
    if (!message || !in.ok())
        return fail(ErrorCode::malformed,
                    fmt::format("a `{}` message is malformed: {}", command_of<T>, in.reason()));
    return std::move(*message);
}

template Result<Block> decode(ByteView, const Terms&);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define PETAL_RELAY_MESSAGE(T)         \
    template Message encode(const T&); \
    template Result<T> decode(ByteView, const Terms&)
// NOLINTEND(bugprone-macro-parentheses)
PETAL_RELAY_MESSAGE(GetBlock);
PETAL_RELAY_MESSAGE(GetXthin);
PETAL_RELAY_MESSAGE(XthinBlock);
PETAL_RELAY_MESSAGE(GetThin);
PETAL_RELAY_MESSAGE(ThinBlock);
PETAL_RELAY_MESSAGE(GetGraphene);
PETAL_RELAY_MESSAGE(GrapheneBlock);
PETAL_RELAY_MESSAGE(GetRecovery);
PETAL_RELAY_MESSAGE(Recovery);
PETAL_RELAY_MESSAGE(GetMissing<Protocol::xthin>);
PETAL_RELAY_MESSAGE(GetMissing<Protocol::graphene>);
PETAL_RELAY_MESSAGE(Missing<Protocol::xthin>);
PETAL_RELAY_MESSAGE(Missing<Protocol::graphene>);

std::optional<BlockHash> block_of(const Message& message) {
    using enum Protocol;
    Reader reader(message.payload);
    const auto hash_at = [&](std::size_t offset) {
        reader.take(offset);
        return BlockHash{reader.hash()};
    };
    const auto header_at = [&](std::size_t offset) {
        reader.take(offset);
        return BlockHeader::read(reader).hash();
    };

    std::optional<BlockHash> block;
    if (is_one_of<GetBlock>(message)) {
        if (const Result<GetBlock> request = decode<GetBlock>(message.payload, {})) block = request->block;
    } else if (is_one_of<GetXthin, GetThin, GetGraphene>(message)) {
        block = hash_at(sizeof(xthin_type));
    } else if (is_one_of<GetMissing<xthin>, GetMissing<graphene>, Missing<xthin>, Missing<graphene>>(
                   message)) {
        block = hash_at(0);
    } else if (is_one_of<GetRecovery, Recovery>(message)) {
        block = hash_at(std::max(message.payload.size(), sizeof(Hash256)) - sizeof(Hash256));
    } else if (is_one_of<Block, XthinBlock, ThinBlock>(message)) {
        block = header_at(0);
    } else if (is_one_of<GrapheneBlock>(message)) {
        block = header_at(sizeof(GrapheneKey) + sizeof(GrapheneBlock::nonce));
    }
    return reader.ok() ? block : std::nullopt;
}

Result<void> check_subject(const Message& message, const BlockHash& block) {
    // One that names no block is cut short, which decoding reports.
    const std::optional<BlockHash> subject = block_of(message);
    if (!subject || *subject == block) return {};
    return fail(ErrorCode::invalid_argument, fmt::format("a `{}` message is about block {}, and not {}",
                                                         message.command, subject->hex(), block.hex()));
}

}  // namespace petal::relay
