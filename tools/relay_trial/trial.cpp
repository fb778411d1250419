#include "relay_trial/trial.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/codec.hpp"
#include "relay/messages.hpp"

namespace petal::relay_trial {
namespace {

constexpr std::size_t frame_bytes = 24;
/// A count, a type and a hash.
constexpr std::size_t getdata_bytes = frame_bytes + 1 + 4 + 32;

std::size_t compact_size_bytes(std::uint64_t value) {
    Bytes bytes;
    Writer(bytes).compact_size(value);
    return bytes.size();
}

Transaction made_up(std::uint64_t seed, std::size_t number, std::size_t padding) {
    OutPoint spent{{}, static_cast<std::uint32_t>(number)};
    spent.txid.bytes[8] = 1;
    std::memcpy(spent.txid.bytes.data(), &seed, sizeof(seed));
    return {{{spent, Bytes(padding)}}, {}};
}

}  // namespace

std::vector<Transaction> made_up_transactions(std::size_t count, std::uint64_t seed) {
    std::vector<Transaction> transactions;
    transactions.reserve(count);
    for (std::size_t i = 0; i < count; ++i) transactions.push_back(made_up(seed, i, 0));
    return transactions;
}

Block made_up_block(std::size_t count, std::size_t padding, std::uint64_t seed) {
    Block block;
    block.transactions.push_back({{{{{}, 0xffffffff}, Bytes(padding)}}, {{}}});
    for (std::size_t i = 1; i < count; ++i) block.transactions.push_back(made_up(seed, i, padding));
    std::sort(block.transactions.begin() + 1, block.transactions.end(), relay::sorts_before);
    block.header.merkle_root = merkle_root(block.txids());
    return block;
}

relay::Terms terms_for(const Block& block, bool graphene) {
    return {.graphene = graphene,
            .segwit = std::ranges::any_of(block.transactions, &Transaction::has_witness),
            .max_block_bytes = std::numeric_limits<std::uint32_t>::max()};
}

Receiving draw_receiver(const Block& block, std::size_t missing, const std::vector<Transaction>& others,
                        std::mt19937_64& random) {
    Receiving receiving{relay::Mempool(others), {}};
    const std::size_t count = block.transactions.size();
    // Selection sampling, written out because std::sample's draws differ between standard libraries.
    for (std::size_t position = 1; position < count; ++position) {
        if (random() % (count - position) < missing - receiving.lacked.size()) {
            receiving.lacked.push_back(position);
        } else {
            receiving.mempool.add(block.transactions[position]);
        }
    }
    return receiving;
}

std::size_t Exchange::bytes() const {
    std::size_t total = 0;
    for (const relay::Message& message : messages) total += frame_bytes + message.payload.size();
    return total;
}

bool Exchange::first_round_failed() const {
    using NamesTheLacked = relay::GetMissing<relay::Protocol::graphene>;
    return round_trips() > (messages.size() > 2 && messages[2].command == NamesTheLacked::command ? 2 : 1);
}

Result<Exchange> relay_block(const Block& block, const relay::Mempool& mempool, const relay::Terms& terms,
                             std::uint64_t seed) {
    relay::Sender sender(block, terms, {.seed = seed});
    relay::Receiver receiver(block.header.hash(), terms, {.seed = ~seed});
    Exchange exchange{{receiver.request(mempool)}, {}};
    for (;;) {
        Result<relay::Message> answer = sender.answer(exchange.messages.back());
        if (!answer) return fail(answer.error());
        Result<relay::Step> step = receiver.receive(*answer, mempool);
        if (!step) return fail(step.error());
        exchange.messages.push_back(std::move(*answer));
        if (Block* rebuilt = std::get_if<Block>(&*step)) {
            exchange.rebuilt = std::move(*rebuilt);
            return exchange;
        }
        exchange.messages.push_back(std::get<relay::Message>(std::move(*step)));
    }
}

GrapheneParts parts_of(const relay::Message& message, const relay::Terms& terms) {
    if (message.command != relay::GrapheneBlock::command) return {};
    const auto block = relay::decode<relay::GrapheneBlock>(message.payload, terms).value();
    const std::size_t rank_bits = block.ranks.size() * std::bit_width(block.transaction_count - 1);
    return {block.filter.encode().size(), block.table.encode().size(), (rank_bits + 7) / 8};
}

std::size_t whole_block_bytes(const Block& block) {
    return getdata_bytes + frame_bytes + block.encode().size();
}

std::size_t compact_block_bytes(const Block& block, const std::vector<std::size_t>& lacked) {
    constexpr std::size_t nonce_bytes = 8;
    constexpr std::size_t short_id_bytes = 6;
    const std::size_t ids = block.transactions.size() - 1;
    const std::size_t prefilled = 1 + 1 + block.transactions.front().encode().size();
    std::size_t total = getdata_bytes + frame_bytes + BlockHeader::size + nonce_bytes +
                        compact_size_bytes(ids) + ids * short_id_bytes + prefilled;
    if (lacked.empty()) return total;

    // `getblocktxn` and `blocktxn` both start with the block's hash and a count. Positions go as gaps.
    total += 2 * (frame_bytes + sizeof(Hash256) + compact_size_bytes(lacked.size()));
    std::size_t next = 0;
    for (const std::size_t position : lacked) {
        total += compact_size_bytes(position - next) + block.transactions[position].encode().size();
        next = position + 1;
    }
    return total;
}

}  // namespace petal::relay_trial
