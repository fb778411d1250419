// A PSBT to mutate, and a key that can sign it.
#pragma once

#include <fmt/core.h>

#include <string>

#include "primitives/base58.hpp"
#include "psbt/updater.hpp"

namespace petal::fuzz {

/// In WIF, for a test network.
inline std::string sample_signer() {
    Bytes payload(34, 1);
    payload[0] = 0xef;
    return base58::encode_checked(payload);
}

/// It has an input under each set of signing rules.
inline psbt::Psbt sample_psbt(const Network& network) {
    const std::string key = sample_signer();
    std::vector<keys::Descriptor> descriptors;
    std::vector<TxOutput> coins;
    for (const std::string& text : {fmt::format("pkh({})", key), fmt::format("sh(wsh(multi(1,{})))", key),
                                    fmt::format("tr({0},pk({0}))", key)}) {
        descriptors.push_back(keys::Descriptor::parse(text, network.addresses).value().at(0));
        coins.push_back({1000, descriptors.back().scripts(0).at(0)});
    }
    const Transaction previous({TxInput{}}, coins);
    const Txid& id = previous.txid();
    psbt::Psbt made =
        psbt::Psbt::of(Transaction({{OutPoint{id, 0}}, {OutPoint{id, 1}}, {OutPoint{id, 2}}}, {coins[2]}));
    made.inputs[0].put(psbt::In::previous_tx, previous.encode());
    for (std::size_t i = 0; i < coins.size(); ++i) {
        if (i > 0) made.inputs[i].put(psbt::In::witness_utxo, psbt::encode_output(coins[i]));
        psbt::describe(made.inputs[i], descriptors[i], 0, coins[i].script);
    }
    psbt::describe(made.outputs[0], descriptors[2], 0, coins[2].script);
    return made;
}

}  // namespace petal::fuzz
