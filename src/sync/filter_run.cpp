#include "sync/filter_run.hpp"

#include <algorithm>
#include <cassert>

#include <fmt/core.h>

namespace petal::sync {
namespace {

/// No block holds more than this without its witnesses.
constexpr std::size_t max_stripped_block_size = 1'000'000;

}  // namespace

FilterRun::FilterRun(Peer& peer, const ScanSources& sources, const Job& job, [[maybe_unused]] Height frontier)
    : peer_(peer),
      sources_(sources),
      pass_(job.pass),
      loaded_for_(job.range),
      next_(job.range.first),
      mirror_(sources.watch_set.base()) {
    if (pass_ == Pass::full) {
        assert(job.range.first <= frontier);
        const privacy::Trimmed coins = sources_.ledger.carry_set(next_);
        sources_.ledger.drop(coins, next_);
        mirror_ = full_filter(coins.kept);
    } else if (pass_ == Pass::spends) {
        assert(job.range.last < frontier);
        mirror_ = BloomFilter::create(mirror_.size(), mirror_.tweak(), BloomUpdate::none).value();
        for (const OutPoint& coin : sources_.ledger.coins_during(job.range.first, job.range.last))
            mirror_.insert(coin);
    }
    peer_.send(wire::FilterLoad{mirror_});
}

BloomFilter FilterRun::full_filter(const std::vector<OutPoint>& coins) const {
    BloomFilter filter = sources_.watch_set.base();
    for (const OutPoint& coin : coins) filter.insert(coin);
    for (const OutPoint& input : sources_.pool.watched_inputs()) filter.insert(input);
    return filter;
}

Height FilterRun::in_flight() const {
    Height count = 0;
    for (const Batch& batch : batches_) count += batch.blocks.size();
    return count;
}

Range FilterRun::within_filter(Range range) const {
    if (!open()) return {};
    if (pass_ == Pass::payments) return range;
    // The node adds each new coin itself, but only if it is shown every block.
    if (pass_ == Pass::full) return range.first == next_ ? range : Range{};
    if (range.first < loaded_for_.first) return {};
    return {range.first, std::min(range.last, loaded_for_.last)};
}

void FilterRun::request(Range range, std::uint64_t nonce, Instant now, std::uint64_t served_before) {
    assert(!range.empty() && within_filter(range).size() == range.size());
    wire::GetData request;
    request.items.reserve(static_cast<std::size_t>(range.size()));
    for (Height height = range.first; height <= range.last; ++height) {
        request.items.push_back({wire::InvType::filtered_block, sources_.chain.hash_at(height).bytes});
    }
    peer_.send(std::move(request));
    // A node says nothing of a block that it will not serve.
    peer_.send(wire::Ping{nonce});
    batches_.push_back({range, nonce, now, served_before});
    next_ = range.last + 1;
}

FilterRun::Step FilterRun::on_merkle_block(MerkleBlock proof) {
    if (batches_.empty()) return {};
    if (void_) return {.progress = leftover_-- > 0};
    const Height height = batches_.front().blocks.first;
    const BlockHash hash = proof.header.hash();
    if (assembly_ || hash != sources_.chain.hash_at(height)) return gap();

    Result<std::vector<MerkleBlock::Match>> matches = proof.verify();
    if (!matches) {
        return misbehaved(
            fmt::format("its proof for block {} is false: {}", height, matches.error().message));
    }
    Assembly& assembly =
        assembly_.emplace(Assembly{{{height, hash}, std::move(proof), std::move(*matches), {}}});
    for (const MerkleBlock::Match& match : assembly.block.matches) {
        assembly.arrived.push_back(sources_.pool.find(match.txid));
        if (assembly.arrived.back()) continue;
        if (!assembly.awaited.emplace(match.txid, assembly.arrived.size() - 1).second) {
            return misbehaved(fmt::format("its block {} holds a transaction twice", height));
        }
    }
    return deliver_if_whole();
}

FilterRun::Step FilterRun::on_transaction(const Transaction& tx) {
    if (!assembly_) return {};
    const auto awaited = assembly_->awaited.find(tx.txid());
    if (awaited == assembly_->awaited.end()) return {};
    assembly_->bytes += tx.stripped_size();
    if (assembly_->bytes > max_stripped_block_size) {
        return misbehaved(
            fmt::format("its block {} is larger than any valid block", assembly_->block.block.height));
    }
    // Witnesses are outside the proof, so they are neither trusted nor kept.
    assembly_->arrived[awaited->second] =
        tx.has_witness() ? Transaction::decode(tx.encode(Witness::strip)).value() : tx;
    assembly_->awaited.erase(awaited);
    return deliver_if_whole();
}

FilterRun::Step FilterRun::deliver_if_whole() {
    if (!assembly_->awaited.empty()) return {.progress = true};
    Step step{true, std::move(assembly_->block)};
    const std::uint64_t matched_before = matched_outputs_;
    for (std::optional<Transaction>& tx : assembly_->arrived) {
        mirror(*tx);
        step.block->transactions.push_back(std::move(*tx));
    }
    step.matched_outputs = matched_outputs_ - matched_before;
    assembly_.reset();
    if (Batch& batch = batches_.front(); ++batch.blocks.first > batch.blocks.last) {
        step.batch = batch;
        batches_.pop_front();
    }
    return step;
}

FilterRun::Step FilterRun::on_pong(std::uint64_t nonce) {
    const auto answered = std::find_if(batches_.begin(), batches_.end(),
                                       [&](const Batch& batch) { return batch.nonce == nonce; });
    if (answered == batches_.end()) return {};
    Step step = void_ ? Step{.progress = true} : gap();
    batches_.erase(batches_.begin(), answered + 1);
    return step;
}

FilterRun::Step FilterRun::gap() {
    Step step{.gap = fmt::format("{}block {}", assembly_ ? "a transaction of " : "",
                                 batches_.front().blocks.first)};
    make_void();
    return step;
}

FilterRun::Step FilterRun::misbehaved(std::string reason) {
    peer_.drop(Outcome::misbehaved, std::move(reason));
    make_void();
    return {};
}

void FilterRun::make_void() {
    if (!std::exchange(void_, true)) leftover_ = in_flight();
    assembly_.reset();
}

void FilterRun::add(const OutPoint& outpoint) {
    if (mirror_.contains(outpoint)) return;
    mirror_.insert(outpoint);
    peer_.send(wire::FilterAdd{to_bytes(outpoint.bytes())});
}

void FilterRun::mirror(const Transaction& tx) {
    for (const TxOutput& output : tx.outputs())
        matched_outputs_ += mirror_.matches_script(output.script) ? 1 : 0;
    ++(mirror_.match_and_update(tx) ? explained_ : surplus_);
}

void FilterRun::review(std::uint64_t reload_after) {
    if (!open() || pass_ == Pass::spends ||
        matched_outputs_ < reviewed_at_ + std::max(reload_after, review_cost_))
        return;
    reviewed_at_ = matched_outputs_;
    double fresh_rate = sources_.watch_set.base().rate();
    if (pass_ == Pass::full) {
        const std::vector<OutPoint> coins =
            sources_.ledger.carry_set(drained() ? next_ : batches_.front().blocks.first).kept;
        fresh_rate = full_filter(coins).rate();
        review_cost_ = coins.size() / 4;  // Keeps the time spent here linear in a wallet of any size.
    }
    if (fresh_rate <= 0.9 * mirror_.rate()) retire();
}

}  // namespace petal::sync
