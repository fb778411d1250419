#include "scan/bloom/filtered_request_queue.hpp"

#include "base/overloaded.hpp"
#include "petal/token.hpp"

namespace petal::scan {

using p2p::DropCause;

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

DropCause FilteredRequestQueue::withheld() const {
    return assembly_ ? DropCause::withheld_transaction : DropCause::withheld_block;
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
    if (!matches) return {drop_peer({DropCause::invalid_proof, matches.error().message, block.height})};
    if (matches->empty()) return {serve(1), wallet::MatchedBlock{block}};

    Assembly& assembly = assembly_.emplace(Assembly{{block, proof, std::move(*matches), {}}});
    for (const MerkleBlock::Match& match : assembly.block.matches) {
        if (!assembly.awaited.emplace(match.txid, assembly.arrived.size()).second) {
            return {drop_peer({DropCause::invalid_block, "holds a transaction twice", block.height})};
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
        return {drop_peer({DropCause::invalid_block, "is larger than any valid block", next_due()})};
    }
    if (assembly_->bytes > peer_.held_bytes()) {
        return {drop_peer({.cause = DropCause::too_many_matches,
                           .height = next_due(),
                           .limit = static_cast<std::int64_t>(peer_.held_bytes())})};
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
    Step step = serve_whole_block(block);
    if (step.served.empty()) return {std::move(step)};
    const Height height = step.served.first;
    return {std::move(step),
            wallet::MatchedBlock::of(block, {height, chain_.hash_at(height)},
                                     filter_block(block, mirror_, peer_.network().payments).positions)};
}

void FilteredRequestQueue::add(const OutPoint& outpoint) {
    if (mirror_.contains(outpoint)) return;
    mirror_.insert(outpoint);
    channel_.add(outpoint.bytes());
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
