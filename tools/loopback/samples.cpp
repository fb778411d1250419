#include "loopback/samples.hpp"

#include <bit>

#include "crypto/hash.hpp"
#include "primitives/script.hpp"

namespace petal::loopback {
namespace {

std::array<std::uint8_t, 8> seed_bytes(std::uint64_t seed) {
    return std::bit_cast<std::array<std::uint8_t, 8>>(seed);
}

}  // namespace

Bytes anyone_script() {
    return {script::op_1};
}

Bytes stranger_script(std::uint64_t seed) {
    const Hash256 hash = crypto::sha256({bytes_of("stranger"), seed_bytes(seed)});
    return script::pay_to_witness(0, ByteView(hash).first(20));
}

OutPoint made_up_outpoint(std::uint64_t seed) {
    return {Txid{crypto::sha256({bytes_of("outpoint"), seed_bytes(seed)})}, 0};
}

Transaction payment(const Bytes& script, Amount value, std::uint64_t seed) {
    return spend({made_up_outpoint(seed)}, {TxOutput{value, script}});
}

Transaction spend(const std::vector<OutPoint>& coins, std::vector<TxOutput> outputs) {
    std::vector<TxInput> inputs;
    inputs.reserve(coins.size());
    for (const OutPoint& coin : coins) inputs.push_back({coin});
    return {std::move(inputs), std::move(outputs)};
}

}  // namespace petal::loopback
