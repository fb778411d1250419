#include "sim/peer_faults.hpp"

namespace petal::sim {
namespace {

bool asks_for_blocks(const wire::Message& message) {
    const auto* request = std::get_if<wire::GetData>(&message);
    return std::holds_alternative<wire::GetCFilters>(message) ||
           (request != nullptr && request->items.front().type != wire::InvType::tx);
}

void forge(wire::Message& answer) {
    if (auto* proof = std::get_if<MerkleBlock>(&answer)) proof->hashes.front()[0] ^= 1;
    if (auto* block = std::get_if<Block>(&answer)) block->transactions.push_back(block->transactions.front());
    if (auto* compact = std::get_if<wire::CFilter>(&answer)) compact->filter.push_back(1);
}

}  // namespace

void apply_faults(const PeerFaults& faults, Node& node, SeededRandom& rng) {
    node.hears = [&faults](const wire::Message& request) {
        return !faults.withholds || !asks_for_blocks(request);
    };
    node.says = [&rng, &faults](wire::Message& answer) {
        if (faults.forges && rng.percent(10)) forge(answer);
        return faults.loss_percent == 0 || !rng.percent(faults.loss_percent);
    };
}

}  // namespace petal::sim
