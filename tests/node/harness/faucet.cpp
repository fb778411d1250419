#include "node/harness/faucet.hpp"

#include "crypto/hash.hpp"
#include "loopback/samples.hpp"
#include "primitives/script.hpp"

namespace petal::test {
namespace {

constexpr std::uint32_t coin_count = 1200;
constexpr Amount coin_value = 4'000'000;
constexpr Amount faucet_fee = 10'000;
constexpr std::uint32_t replaceable = 0xfffffffd;

/// One push that is true. It is long enough to bring any spend to 100 bytes, Bitcoin Unlimited's least.
Bytes redeem_script() {
    Bytes redeem;
    script::append_push(redeem, Bytes(20, 1));
    return redeem;
}

Bytes faucet_script(bool segwit) {
    return segwit ? script::pay_to_witness(0, crypto::sha256(loopback::anyone_script()))
                  : script::pay_to_script_hash(crypto::hash160(redeem_script()));
}

TxInput input_of(const OutPoint& coin, bool segwit) {
    if (segwit) return {coin, {}, replaceable, {1, 1, script::op_1}};
    TxInput input{coin, {}, replaceable};
    script::append_push(input.script, redeem_script());
    return input;
}

}  // namespace

Faucet::Faucet(RealNode& node) : segwit_(node.program().network().payments.segwit) {
    node.mine({}, faucet_script(segwit_));
    node.mine_empty(ready_height - 2);
    const Transaction split({input_of({node.block_at(1).transactions.at(0).txid(), 0}, segwit_)},
                            std::vector<TxOutput>(coin_count, {coin_value, faucet_script(segwit_)}));
    node.mine({split});
    source_ = split.txid();
}

Transaction Faucet::pay(std::vector<TxOutput> outputs) {
    if (next_ == coin_count) throw std::runtime_error("the faucet is dry");
    Amount change = coin_value - faucet_fee;
    for (const TxOutput& output : outputs) change -= output.value;
    outputs.push_back({change, stranger(next_)});
    return {{input_of({source_, next_++}, segwit_)}, std::move(outputs)};
}

Transaction Faucet::pay(const Bytes& script) {
    return pay(std::vector<TxOutput>{{1'000'000 + next_ * 101, script}});
}

Transactions Faucet::pay_strangers(std::size_t count) {
    Transactions payments;
    while (payments.size() < count) payments.push_back(pay(stranger(coin_count + next_)));
    return payments;
}

Transaction Faucet::double_spend(const Transaction& payment) {
    return {payment.inputs(), {{coin_value - 3 * faucet_fee, faucet_script(payment.has_witness())}}};
}

Bytes Faucet::stranger(std::uint64_t seed) const {
    const Bytes witness = loopback::stranger_script(seed);
    return segwit_ ? witness : script::pay_to_key_hash(ByteView(witness).last(20));
}

}  // namespace petal::test
