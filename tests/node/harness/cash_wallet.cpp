#include "node/harness/cash_wallet.hpp"

#include <cmath>

#include <fmt/core.h>

#include "loopback/samples.hpp"
#include "node/harness/faucet.hpp"
#include "node/harness/light_wallet.hpp"
#include "primitives/address.hpp"
#include "primitives/base58.hpp"
#include "primitives/script.hpp"

namespace petal::test {
namespace {

std::string wif_of(const keys::KeyPair& pair, const Network& network) {
    Bytes payload{network.addresses.wif_prefix};
    Writer(payload).bytes(pair.secret->bytes());
    payload.push_back(1);  // compressed
    return base58::encode_checked(payload);
}

Bytes sorted_multisig(const std::vector<keys::KeyPair>& pairs) {
    std::set<Bytes> keys;
    for (const keys::KeyPair& pair : pairs) keys.insert(to_bytes(pair.public_key.compressed()));
    Bytes redeem;
    script::append_number(redeem, 2);
    for (const Bytes& key : keys) script::append_push(redeem, key);
    script::append_number(redeem, 2);
    redeem.push_back(script::op_checkmultisig);
    return redeem;
}

/// How many of the wallet's transactions in this block lie behind it, one spending the next.
int generation(const Transaction& tx, const std::map<Txid, const Transaction*>& own) {
    int behind = 0;
    for (const TxInput& input : tx.inputs()) {
        if (own.contains(input.previous.txid))
            behind = std::max(behind, 1 + generation(*own.at(input.previous.txid), own));
    }
    return behind;
}

}  // namespace

CashWallet::CashWallet(const RealNode& node, const Account& account, std::uint32_t addresses) : node_(node) {
    for (const bool change : {false, true}) {
        for (std::uint32_t index = 0; index < addresses; ++index) {
            const std::vector<keys::KeyPair> pairs = account.key_pairs(index, change);
            Secrets& secrets = scripts_[account.script(index, change)];
            for (const keys::KeyPair& pair : pairs)
                secrets.keys.push_back(wif_of(pair, node.program().network()));
            if (pairs.size() > 1) secrets.redeem_script = sorted_multisig(pairs);
        }
    }
}

Transaction CashWallet::spend(const Transactions& parents, const std::vector<Bytes>& scripts,
                              Amount fee) const {
    std::vector<OutPoint> coins;
    Json known = Json::array();
    std::set<std::string> keys;
    Amount total = -fee;
    for (const Transaction& parent : parents) {
        const TxOutput& coin = parent.outputs().at(0);
        const Secrets& secrets = scripts_.at(coin.script);
        coins.push_back({parent.txid(), 0});
        keys.insert(secrets.keys.begin(), secrets.keys.end());
        known.push_back({{"txid", parent.txid().hex()},
                         {"vout", 0},
                         {"scriptPubKey", to_hex(coin.script)},
                         {"amount", fmt::format("{}e-8", coin.value)}});
        if (!secrets.redeem_script.empty()) known.back()["redeemScript"] = to_hex(secrets.redeem_script);
        total += coin.value;
    }
    std::vector<TxOutput> outputs;
    outputs.reserve(scripts.size());
    for (const Bytes& script : scripts) outputs.push_back({total / std::ssize(scripts), script});

    const std::string raw = to_hex(loopback::spend(coins, outputs).encode());
    const Json result = node_.program().make == NodeProgram::Make::unlimited
                            ? node_.call("signrawtransaction", {raw, known, keys})
                            : node_.call("signrawtransactionwithkey", {raw, keys, known});
    if (result["complete"] != true) throw std::runtime_error("the node could not sign: " + result.dump());
    return must(Transaction::decode(hex(result["hex"].get<std::string>())));
}

std::pair<std::vector<Json>, std::map<OutPoint, Amount>> CashWallet::read_chain() const {
    std::vector<Json> history;
    std::map<OutPoint, Amount> own;
    const Height tip = node_.height();
    for (Height height = Faucet::ready_height + 1; height <= tip; ++height) {
        const Block block = node_.block_at(height);
        // All outputs first, as a spend may come before its parent.
        for (const Transaction& tx : block.transactions) {
            for (std::uint32_t i = 0; i < tx.outputs().size(); ++i) {
                if (scripts_.contains(tx.outputs()[i].script)) own[{tx.txid(), i}] = tx.outputs()[i].value;
            }
        }
        std::map<Txid, const Transaction*> touching;
        std::vector<std::pair<const Transaction*, Json>> entries;
        for (const Transaction& tx : block.transactions) {
            Amount received = 0;
            Amount paid_out = 0;
            for (const TxOutput& output : tx.outputs()) {
                paid_out += output.value;
                if (scripts_.contains(output.script)) received += output.value;
            }
            Amount spent = 0;
            bool all_own = true;
            for (const TxInput& input : tx.inputs()) {
                all_own &= own.contains(input.previous);
                if (own.contains(input.previous)) spent += own.at(input.previous);
            }
            if (received == 0 && spent == 0) continue;
            touching[tx.txid()] = &tx;
            entries.emplace_back(&tx, Json{{"txid", tx.txid().hex()},
                                           {"height", height},
                                           {"time", block.header.time},
                                           {"confirmations", tip + 1 - height},
                                           {"amount", received - spent},
                                           {"fee", all_own ? Json(spent - paid_out) : Json()}});
        }
        // Petal lists a parent before its child, whatever the block's order.
        std::stable_sort(entries.begin(), entries.end(), [&](const auto& a, const auto& b) {
            return generation(*a.first, touching) < generation(*b.first, touching);
        });
        for (auto& entry : entries) history.push_back(std::move(entry.second));
    }
    return {std::move(history), std::move(own)};
}

Json CashWallet::view() const {
    const Height tip = node_.height();
    const auto [history, outputs] = read_chain();
    WalletSnapshot view{.tip = node_.hash_at(tip).hex(), .history = history};
    for (const auto& [outpoint, unused] : outputs) {
        const Json coin =
            node_.call("gettxout", {outpoint.txid.hex(), outpoint.index, /*include_mempool=*/false});
        if (coin.is_null()) continue;
        const Amount value = std::llround(coin["value"].get<double>() * satoshis_per_coin);
        const Height confirmations = coin["confirmations"];
        if (coin["coinbase"] == true && confirmations <= node_.program().network().coinbase_maturity) {
            view.immature += value;
            continue;
        }
        view.confirmed += value;
        std::string address = coin["scriptPubKey"]["addresses"].at(0);
        // Without a wallet, Bitcoin Unlimited writes only Base58.
        if (node_.program().make == NodeProgram::Make::unlimited) {
            const AddressFormat& format = node_.program().network().addresses;
            address = encode_address(must(decode_address(address, format)), format).value();
        }
        view.coins.push_back({{"txid", outpoint.txid.hex()},
                              {"vout", outpoint.index},
                              {"value", value},
                              {"height", tip + 1 - confirmations},
                              {"script", coin["scriptPubKey"]["hex"]},
                              {"address", address}});
    }
    return view.json();
}

Json CashWallet::proofs() const {
    Json proofs = Json::object();
    for (const Json& entry : read_chain().first) {
        const std::string txid = entry["txid"];
        proofs[txid] = node_.call("gettxoutproof", {Words{txid}, node_.hash_at(entry["height"]).hex()});
    }
    return proofs;
}

}  // namespace petal::test
