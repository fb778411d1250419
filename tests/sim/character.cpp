#include "sim/character.hpp"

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

void act_out(const Character& character, Node& node, Dice& dice) {
    node.hears = [&character](const wire::Message& request) {
        return !character.withholds || !asks_for_blocks(request);
    };
    node.says = [&dice, &character](wire::Message& answer) {
        if (character.forges && dice.percent(10)) forge(answer);
        return character.loss_percent == 0 || !dice.percent(character.loss_percent);
    };
}

}  // namespace petal::sim
