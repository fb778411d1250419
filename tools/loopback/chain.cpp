#include "loopback/chain.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include <fmt/core.h>

#include "crypto/hash.hpp"
#include "primitives/script.hpp"

namespace petal::loopback {
namespace {

constexpr std::int32_t bip9_version = 0x2000'0000;
constexpr Height median_span = 11;

}  // namespace

Chain::Chain(const Network& network) : Chain(network, network.anchors.at(0)) {}

Chain::Chain(const Network& network, const Anchor& start)
    : network_(std::make_shared<Network>(network)), start_(start) {
    active_.push_back(std::make_shared<Entry>(
        Entry{start.height, start.hash, nullptr, chain::HeaderCursor(*network_, start)}));
    known_[start.hash] = active_.back();
}

std::uint32_t Chain::time_at(Height height) const {
    return height == start_.height ? start_.time : block_at(height)->header.time;
}

bool Chain::is_active(const Entry& entry) const {
    return entry.height <= height() && hash_at(entry.height) == entry.hash;
}

std::optional<Height> Chain::height_of(const BlockHash& hash) const {
    const auto found = known_.find(hash);
    if (found == known_.end() || !is_active(*found->second)) return std::nullopt;
    return found->second->height;
}

std::optional<Height> Chain::known_height(const BlockHash& hash) const {
    const auto found = known_.find(hash);
    if (found == known_.end()) return std::nullopt;
    return found->second->height;
}

BlockPtr Chain::find(const BlockHash& hash) const {
    const auto found = known_.find(hash);
    return found == known_.end() ? nullptr : found->second->block;
}

const BlockHash& Chain::parent_of(const BlockHash& hash) const {
    return known_.at(hash)->block->header.previous;
}

const FilterIndex::Entry& Chain::filter_of(const BlockHash& hash) const {
    return filters_->at(*this, hash);
}

std::optional<Height> Chain::fork_height(const BlockHash& hash) const {
    const auto found = known_.find(hash);
    if (found == known_.end()) return std::nullopt;
    const Entry* entry = found->second.get();
    while (!is_active(*entry)) entry = known_.at(parent_of(entry->hash)).get();
    return entry->height;
}

Result<void> Chain::add(Block block) {
    return add(std::make_shared<const Block>(std::move(block)));
}

Result<void> Chain::add(BlockPtr block) {
    if (!block || block->transactions.empty())
        return fail(ErrorCode::invalid_argument, "a block needs a coinbase");
    if (block->header.previous == tip()) {
        append(std::move(block));
        return {};
    }
    const BlockHash hash = network_->block_id(block->header);
    if (hash != start_.hash) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("block {} is not a child of the tip; rewind to its parent first", hash.hex()));
    }
    active_.front() =
        std::make_shared<Entry>(Entry{start_.height, hash, std::move(block), active_.front()->rules});
    known_[hash] = active_.front();
    filters_ = std::make_shared<FilterIndex>();  // Every filter header follows from the start's filter.
    return {};
}

void Chain::append(BlockPtr block) {
    const BlockHeader& header = block->header;
    Entry entry{height() + 1, network_->block_id(header), nullptr, active_.back()->rules};
    const UnixTime its_own_time{std::chrono::seconds(header.time)};
    if (entry.rules && !entry.rules->advance(header, entry.hash, its_own_time)) entry.rules.reset();
    mempool_.confirm(*block);
    entry.block = std::move(block);
    active_.push_back(std::make_shared<Entry>(std::move(entry)));
    known_[tip()] = active_.back();
}

BlockHeader Chain::next_header(std::optional<std::uint32_t> time) const {
    std::uint32_t latest = 0;
    for (Height past = std::max(start_.height, height() - median_span + 1); past <= height(); ++past) {
        latest = std::max(latest, time_at(past));
    }
    BlockHeader header{bip9_version, tip()};
    for (const VersionFloor& floor : network_->version_floors) {
        header.version = std::max(header.version, floor.version);
    }
    header.time = time.value_or(latest + network_->pow.spacing_seconds);
    const std::optional<chain::HeaderCursor>& rules = active_.back()->rules;
    header.bits = rules ? rules->next_bits(header.time) : network_->pow.limit_bits;
    return header;
}

Transaction Chain::coinbase_for(const BlockHeader& header, const std::vector<Transaction>& transactions,
                                const Bytes& script) const {
    // The count of known blocks sets a block apart from the one that it replaces, and the rest from those
    // that copies of this chain mine.
    Bytes salt;
    Writer writer(salt);
    writer.integer<std::uint64_t>(known_.size());
    writer.bytes(header.encode());
    for (const Transaction& tx : transactions) writer.bytes(tx.txid().bytes);

    TxInput input{OutPoint{Txid{}, 0xffffffff}};
    script::append_number(input.script, static_cast<std::uint32_t>(height() + 1));  // BIP34
    script::append_push(input.script, ByteView(crypto::sha256(salt)).first(8));
    return Transaction({std::move(input)}, {TxOutput{subsidy, script}});
}

BlockPtr Chain::mine(std::vector<Transaction> transactions, const Bytes& coinbase_script,
                     std::optional<std::uint32_t> time) {
    auto block = std::make_shared<Block>(Block{next_header(time), {}});
    block->transactions.reserve(transactions.size() + 1);
    block->transactions.push_back(coinbase_for(block->header, transactions, coinbase_script));
    std::move(transactions.begin(), transactions.end(), std::back_inserter(block->transactions));
    block->header.merkle_root = merkle_root(block->txids());
    while (!chain::meets_target(*network_, block->header)) {
        if (++block->header.nonce == 0) throw std::logic_error("this network's target is too hard to mine");
    }
    append(block);
    return block;
}

void Chain::mine_empty(Height count) {
    for (Height i = 0; i < count; ++i) mine();
}

void Chain::rewind(Height new_height) {
    if (new_height < start_.height || new_height > height()) {
        throw std::out_of_range(
            fmt::format("cannot rewind to height {}, which is not in the chain", new_height));
    }
    active_.resize(new_height - start_.height + 1);
}

}  // namespace petal::loopback
