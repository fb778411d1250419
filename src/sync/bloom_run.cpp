#include "sync/bloom_run.hpp"

#include <algorithm>
#include <cassert>

#include <fmt/core.h>

namespace petal::sync {
namespace {

/// No block holds more than this without its witnesses.
constexpr std::size_t max_stripped_block_size = 1'000'000;

}  // namespace

BloomRun::BloomRun(Peer& peer, const chain::HeaderChain& chain, const wallet::WatchSet& watch_set,
                   wallet::Ledger& ledger, const wallet::UnconfirmedPool& pool, const Job& job,
                   [[maybe_unused]] Height frontier)
    : Run(peer, chain),
      watch_set_(watch_set),
      ledger_(ledger),
      pool_(pool),
      pass_(job.pass),
      loaded_for_(job.range),
      next_(job.range.first),
      mirror_(watch_set.base()) {
    if (pass_ == Pass::full) {
        assert(job.range.first <= frontier);
        const privacy::Trimmed coins = ledger_.carry_set(next_);
        ledger_.drop(coins, next_);
        mirror_ = full_filter(coins.kept);
    } else if (pass_ == Pass::spends) {
        assert(job.range.last < frontier);
        mirror_ = BloomFilter::create(mirror_.size(), mirror_.tweak(), BloomUpdate::none).value();
        for (const OutPoint& coin : ledger_.coins_during(job.range.first, job.range.last))
            mirror_.insert(coin);
    }
    peer_.send(wire::FilterLoad{mirror_});
}

BloomFilter BloomRun::full_filter(const std::vector<OutPoint>& coins) const {
    BloomFilter filter = watch_set_.base();
    for (const OutPoint& coin : coins) filter.insert(coin);
    for (const OutPoint& input : pool_.watched_inputs()) filter.insert(input);
    return filter;
}

Range BloomRun::within_filter(Range range) const {
    if (!open()) return {};
    if (whole_block_)
        return range.first == loaded_for_.first && next_ == range.first
                   ? Range{next_, std::min(next_, range.last)}
                   : Range{};
    if (pass_ == Pass::payments) return range;
    // The node adds each new coin itself, but only if it is shown every block.
    if (pass_ == Pass::full) return range.first == next_ ? range : Range{};
    if (range.first < loaded_for_.first) return {};
    return {range.first, std::min(range.last, loaded_for_.last)};
}

void BloomRun::send_request([[maybe_unused]] Pass pass, Range blocks) {
    assert(pass == pass_ && !blocks.empty() && within_filter(blocks).size() == blocks.size());
    ask_for_blocks(whole_block_ ? wire::InvType::block : wire::InvType::filtered_block, blocks);
    next_ = blocks.last + 1;
    if (whole_block_) retire();
}

std::string BloomRun::expected() const {
    return fmt::format("{}block {}", assembly_ ? "a transaction of " : "", next_due());
}

BloomRun::Delivery BloomRun::on_merkle_block(const MerkleBlock& proof) {
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const BlockRef block{next_due(), proof.header.hash()};
    if (assembly_ || whole_block_ || block.hash != chain_.hash_at(block.height)) return {gap()};

    Result<std::vector<MerkleBlock::Match>> matches = proof.verify();
    if (!matches && matches.error().code == ErrorCode::ambiguous_proof) {
        ambiguous_block_ = block.height;
        make_void();
        return {{.progress = true}};
    }
    if (!matches) {
        return {misbehaved(
            fmt::format("its proof for block {} is false: {}", block.height, matches.error().message))};
    }
    if (matches->empty()) return {serve(1), wallet::MatchedBlock{block}};

    Assembly& assembly = assembly_.emplace(Assembly{{block, proof, std::move(*matches), {}}});
    for (const MerkleBlock::Match& match : assembly.block.matches) {
        assembly.arrived.push_back(pool_.find(match.txid));
        if (assembly.arrived.back()) continue;
        if (!assembly.awaited.emplace(match.txid, assembly.arrived.size() - 1).second) {
            return {misbehaved(fmt::format("its block {} holds a transaction twice", block.height))};
        }
    }
    return deliver_if_whole();
}

BloomRun::Delivery BloomRun::on_transaction(const Transaction& tx) {
    if (is_void() || !assembly_) return {};
    const auto awaited = assembly_->awaited.find(tx.txid());
    if (awaited == assembly_->awaited.end()) return {};
    assembly_->bytes += tx.stripped_size();
    if (assembly_->bytes > max_stripped_block_size) {
        return {misbehaved(fmt::format("its block {} is larger than any valid block", next_due()))};
    }
    // Witnesses are outside the proof, so they are neither trusted nor kept.
    assembly_->arrived[awaited->second] =
        tx.has_witness() ? Transaction::decode(tx.encode(Witness::strip)).value() : tx;
    assembly_->awaited.erase(awaited);
    return deliver_if_whole();
}

BloomRun::Delivery BloomRun::deliver_if_whole() {
    if (!assembly_->awaited.empty()) return {{.progress = true}};
    Delivery delivery{serve(1), std::move(assembly_->block)};
    const std::uint64_t matched_before = matched_outputs_;
    for (std::optional<Transaction>& tx : assembly_->arrived) {
        mirror(*tx);
        delivery.block->transactions.push_back(std::move(*tx));
    }
    delivery.matched_outputs = matched_outputs_ - matched_before;
    assembly_.reset();
    return delivery;
}

BloomRun::Delivery BloomRun::on_block(const Block& block) {
    if (!whole_block_) return {};
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const Height height = next_due();
    if (block.header.hash() != chain_.hash_at(height)) return {gap()};
    if (const std::optional<std::string> fault = fault_in(block)) {
        return {misbehaved(fmt::format("its block {} {}", height, *fault))};
    }
    return {serve(1), wallet::MatchedBlock::of(block, height, filter_block(block, mirror_).positions)};
}

void BloomRun::add(const OutPoint& outpoint) {
    if (mirror_.contains(outpoint)) return;
    mirror_.insert(outpoint);
    peer_.send(wire::FilterAdd{to_bytes(outpoint.bytes())});
}

void BloomRun::mirror(const Transaction& tx) {
    for (const TxOutput& output : tx.outputs())
        matched_outputs_ += mirror_.matches_script(output.script) ? 1 : 0;
    ++(mirror_.match_and_update(tx) ? explained_ : surplus_);
}

void BloomRun::review(std::uint64_t reload_after) {
    const bool due = matched_outputs_ >= reviewed_at_ + std::max(reload_after, review_cost_);
    if (!due || !open() || pass_ == Pass::spends) return;
    reviewed_at_ = matched_outputs_;
    double fresh_rate = watch_set_.base().rate();
    if (pass_ == Pass::full) {
        const std::vector<OutPoint> coins = ledger_.carry_set(drained() ? next_ : next_due()).kept;
        fresh_rate = full_filter(coins).rate();
        review_cost_ = coins.size() / 4;  // Keeps the time spent here linear in a wallet of any size.
    }
    if (fresh_rate <= 0.9 * mirror_.rate()) retire();
}

}  // namespace petal::sync
