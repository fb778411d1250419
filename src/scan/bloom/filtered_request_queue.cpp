#include "scan/bloom/filtered_request_queue.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "petal/token.hpp"
#include "primitives/block_check.hpp"

namespace petal::scan {

void FilteredRequestQueue::ask_for(Range blocks) {
    ask_for_blocks(whole_block_ ? wire::InvType::block : wire::InvType::filtered_block, blocks);
}

FilteredRequestQueue::Response FilteredRequestQueue::on_answer(const wire::Message& message) {
    return std::visit(Overloaded{[&](const MerkleBlock& proof) { return on_merkle_block(proof); },
                                 [&](const wire::Tx& sent) { return on_transaction(sent.tx); },
                                 [&](const Block& block) { return on_block(block); },
                                 [](const auto&) { return Response{}; }},
                      message);
}

std::string FilteredRequestQueue::expected() const {
    return fmt::format("{}block {}", assembly_ ? "a transaction of " : "", next_due());
}

FilteredRequestQueue::Response FilteredRequestQueue::on_merkle_block(const MerkleBlock& proof) {
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const BlockRef block{next_due(), peer_.network().block_id(proof.header)};
    if (assembly_ || whole_block_ || block.hash != chain_.hash_at(block.height)) return {gap()};

    Result<std::vector<MerkleBlock::Match>> matches = proof.verify(peer_.network());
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
        if (!assembly.awaited.emplace(match.txid, assembly.arrived.size()).second) {
            return {misbehaved(fmt::format("its block {} holds a transaction twice", block.height))};
        }
        assembly.arrived.emplace_back();
    }
    // What is held already is bounded, and now that no txid repeats, so are its copies.
    std::erase_if(assembly.awaited, [&](const auto& awaited) {
        return (assembly.arrived[awaited.second] = already_held(awaited.first)).has_value();
    });
    return deliver_if_whole();
}

FilteredRequestQueue::Response FilteredRequestQueue::on_transaction(const Transaction& tx) {
    if (is_void() || !assembly_) return {};
    const auto awaited = assembly_->awaited.find(tx.txid());
    if (awaited == assembly_->awaited.end()) return {};
    assembly_->bytes += tx.stripped_size();
    if (assembly_->bytes > peer_.network().protocol.max_block_bytes) {
        return {misbehaved(fmt::format("its block {} is larger than any valid block", next_due()))};
    }
    if (assembly_->bytes > peer_.held_bytes()) {
        peer_.drop(
            p2p::Outcome::unsuitable,
            fmt::format(
                "more than {} bytes of block {} match the filter, which is the network's max_held_bytes",
                peer_.held_bytes(), next_due()));
        make_void();
        return {};
    }
    // Witnesses are outside the proof, so they are neither trusted nor kept.
    assembly_->arrived[awaited->second] =
        tx.has_witness() ? Transaction::decode(tx.encode(Witness::strip)).value() : tx;
    assembly_->awaited.erase(awaited);
    return deliver_if_whole();
}

FilteredRequestQueue::Response FilteredRequestQueue::deliver_if_whole() {
    if (!assembly_->awaited.empty()) return {{.progress = true}};
    Response response{serve(1), std::move(assembly_->block)};
    const std::uint64_t matched_before = matched_outputs_;
    for (std::optional<Transaction>& tx : assembly_->arrived)
        response.block->transactions.push_back(std::move(*tx));
    mirror(response.block->transactions);
    response.matched_outputs = matched_outputs_ - matched_before;
    assembly_.reset();
    return response;
}

FilteredRequestQueue::Response FilteredRequestQueue::on_block(const Block& block) {
    if (!whole_block_) return {};
    if (std::optional<Step> step = unwanted()) return {std::move(*step)};
    const Height height = next_due();
    if (peer_.network().block_id(block.header) != chain_.hash_at(height)) return {gap()};
    if (const std::optional<std::string> fault = fault_in_txids(block)) {
        return {misbehaved(fmt::format("its block {} {}", height, *fault))};
    }
    return {serve(1),
            wallet::MatchedBlock::of(block, {height, chain_.hash_at(height)},
                                     filter_block(block, mirror_, peer_.network().payments).positions)};
}

void FilteredRequestQueue::add(const OutPoint& outpoint) {
    if (mirror_.contains(outpoint)) return;
    mirror_.insert(outpoint);
    peer_.send(wire::FilterAdd{to_bytes(outpoint.bytes())});
}

void FilteredRequestQueue::mirror(std::span<const Transaction> sent) {
    const PaymentRules& rules = peer_.network().payments;
    for (const Transaction& tx : sent) {
        for (const TxOutput& output : tx.outputs())
            matched_outputs_ += mirror_.matches_script(locking_script(output.script, rules)) ? 1 : 0;
    }
    const std::size_t matched = mirror_.match_block(sent, rules).size();
    explained_ += matched;
    surplus_ += sent.size() - matched;
}

}  // namespace petal::scan
