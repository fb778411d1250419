// Blocks to relay. They are the same on every run, and a Bitcoin Cash regtest node takes those without
// witnesses.
#pragma once

#include <algorithm>

#include "crypto/hash.hpp"
#include "petal/network.hpp"
#include "primitives/script.hpp"
#include "relay/messages.hpp"

namespace petal::relay::sample {

using Transactions = std::vector<Transaction>;

inline constexpr Amount reward = 50 * satoshis_per_coin;
inline constexpr Amount fee = 1000;
inline constexpr std::uint32_t coin_count = 2500;
inline constexpr Amount coin_value = (reward - 100 * fee) / coin_count;
inline constexpr std::uint32_t start_time = 1'700'000'000;

/// All that relay asks of a network, as Bitcoin Cash has it.
inline Network cash_network() {
    Network network;
    network.payments.segwit = false;
    network.protocol.compact_filters = false;
    network.protocol.v2_transport = false;
    return network;
}

inline const Bytes& anyones_script() {
    static const Bytes script = script::pay_to_script_hash(crypto::hash160(Bytes{script::op_1}));
    return script;
}

inline TxInput input_of(const OutPoint& coin) {
    return {coin, {1, script::op_1}};
}

/// Padded, as are the rest, to the 100 bytes that Bitcoin Unlimited asks of a transaction.
inline Transaction coinbase(std::uint32_t height) {
    TxInput input{{Txid{}, 0xffffffff}};
    script::append_number(input.script, height);
    input.script.resize(32);
    return {{input}, {{reward, anyones_script()}}};
}

inline Transaction spend(const OutPoint& coin, Amount value, std::uint64_t tag) {
    Bytes note{0x6a, 8};
    Writer(note).integer(tag);
    return {{input_of(coin)}, {{value - fee, anyones_script()}, {0, note}}};
}

/// Two spends of the first block's reward whose txids share their first 8 bytes, from a birthday search.
inline Transaction twin(bool second) {
    return spend({coinbase(1).txid(), 0}, reward, second ? 0x2012'ceeb'f786'101e : 0x9e77'c335'ff24'1d54);
}

/// Makes coins of the second block's reward.
inline const Transaction& split() {
    static const Transaction tx({input_of({coinbase(2).txid(), 0})},
                                std::vector<TxOutput>(coin_count, {coin_value, anyones_script()}));
    return tx;
}

/// One for each number from `first` up to `end`. Those below `coin_count` spend a coin that exists.
inline Transactions payments(std::uint32_t first, std::uint32_t end) {
    Transactions all;
    for (std::uint32_t i = first; i < end; ++i) all.push_back(spend({split().txid(), i}, coin_value, i));
    return all;
}

inline Transactions with(Transactions transactions, const Transactions& more) {
    transactions.insert(transactions.end(), more.begin(), more.end());
    return transactions;
}

inline Transactions sorted(Transactions transactions) {
    std::sort(transactions.begin(), transactions.end(),
              [](const Transaction& a, const Transaction& b) { return a.txid().hex() < b.txid().hex(); });
    return transactions;
}

inline void seal(Block& block) {
    block.header.merkle_root = merkle_root(block.txids());
    while (block.header.hash().bytes.back() >= 0x7f) ++block.header.nonce;
}

/// The transactions stay in the order given.
inline Block block_with(const Transactions& transactions, std::uint32_t height = 3,
                        const BlockHash& previous = {}) {
    Block block{{0x20000000, previous, {}, start_time + height, 0x207fffff},
                with({coinbase(height)}, transactions)};
    seal(block);
    return block;
}

inline Transaction with_witness(const Transaction& tx, const Bytes& item) {
    std::vector<TxInput> inputs = tx.inputs();
    inputs[0].witness = {1};
    Writer(inputs[0].witness).sized_bytes(item);
    return {inputs, tx.outputs()};
}

/// Its coinbase commits to the witnesses.
inline Block segwit_block_with(const Transactions& transactions) {
    std::vector<Txid> wtxids(1);
    for (const Transaction& tx : transactions) wtxids.push_back({crypto::sha256d(tx.encode())});
    const Bytes reserved(32, 7);
    Bytes commitment{0x6a, 0x24, 0xaa, 0x21, 0xa9, 0xed};
    Writer(commitment).bytes(crypto::sha256d({merkle_root(wtxids), reserved}));

    Block block = block_with(transactions);
    Transaction& first = block.transactions[0];
    first = with_witness({first.inputs(), {first.outputs()[0], {0, commitment}}}, reserved);
    seal(block);
    return block;
}

/// If the message is a `T`, changes it.
template <typename T, typename Change>
void edit(Message& message, const Terms& terms, Change change) {
    if (message.command != T::command) return;
    T decoded = decode<T>(message.payload, terms).value();
    change(decoded);
    message = encode(decoded);
}

/// Puts more keys in a `T`'s table than can be peeled.
template <typename T>
void jam_table(Message& message, const Terms& terms) {
    edit<T>(message, terms, [](T& decoded) {
        for (ShortId key = 1; key <= 4 * decoded.table.shape().cells; ++key) decoded.table.insert(key);
    });
}

/// Makes every transaction a false positive of an Xthin filter.
inline void blind_filter(Message& message) {
    edit<GetXthin>(message, {}, [](GetXthin& request) {
        request.filter = BloomFilter::create({}, 0, BloomUpdate::none).value();
    });
}

}  // namespace petal::relay::sample
