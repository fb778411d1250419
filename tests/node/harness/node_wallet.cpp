#include "node/harness/node_wallet.hpp"

#include <cmath>

#include <fmt/core.h>

#include "keys/descriptor.hpp"
#include "keys/key_text.hpp"
#include "loopback/samples.hpp"
#include "node/harness/light_wallet.hpp"
#include "primitives/script.hpp"

namespace petal::test {
namespace {

/// The master key of BIP32's first test vector, written for a test network.
constexpr std::string_view master_key =
    "tprv8ZgxMBicQKsPeDgjzdC36fs6bMjGApWDNLR9erAXMs5skhMv36j9MV5ecvfavji5khqjWaWSFhN3YcCUUdiKH6isR4Pwy3U5y5eg"
    "ddBr16m";
constexpr Amount fee_per_input = 6'000;

keys::Descriptor parse(const std::string& descriptor) {
    static const AddressFormat format = RealNode::network().addresses;
    return must(keys::Descriptor::parse(descriptor, format)).at(0);
}

Amount satoshis(const Json& coins) {
    return std::llround(coins.get<double>() * satoshis_per_coin);
}

Json history_entry(const Json& tx) {
    // `amount` leaves out the fee, which is negative, and is zero for an immature coinbase.
    const Amount fee = tx.contains("fee") ? -satoshis(tx["fee"]) : 0;
    const Amount amount = satoshis(tx.contains("generated") ? tx["details"].at(0)["amount"] : tx["amount"]);
    return {{"txid", tx["txid"]},      {"height", tx["blockheight"]},
            {"time", tx["blocktime"]}, {"confirmations", tx["confirmations"]},
            {"amount", amount - fee},  {"fee", tx.contains("fee") ? Json(fee) : Json()}};
}

Json coin_entry(const Json& coin, Height tip) {
    // Litecoin shows a bare key as the address of its hash.
    const bool bare_key = coin["desc"].get<std::string>().starts_with("pk(");
    return {{"txid", coin["txid"]},
            {"vout", coin["vout"]},
            {"value", satoshis(coin["amount"])},
            {"height", tip + 1 - coin["confirmations"].get<Height>()},
            {"script", coin["scriptPubKey"]},
            {"address", bare_key ? Json() : coin["address"]}};
}

}  // namespace

std::string Account::descriptor(bool change, const std::string& index) const {
    const auto key = [&](int signer) {
        return fmt::format("{}/{}h/{}h/{:d}/{}", master_key, static_cast<int>(kind_), signer, change, index);
    };
    switch (kind_) {
        case Kind::pk:
            return fmt::format("pk({})", key(0));
        case Kind::pkh:
            return fmt::format("pkh({})", key(0));
        case Kind::sh_wpkh:
            return fmt::format("sh(wpkh({}))", key(0));
        case Kind::wpkh:
            return fmt::format("wpkh({})", key(0));
        case Kind::wsh_sortedmulti:
            return fmt::format("wsh(sortedmulti(2,{},{}))", key(0), key(1));
        case Kind::tr:
            return fmt::format("tr({})", key(0));
        case Kind::sh_sortedmulti:
            return fmt::format("sh(sortedmulti(2,{},{}))", key(0), key(1));
    }
    throw std::logic_error("no such kind of script");
}

Words Account::watch_items() const {
    return {parse(descriptor(false, "*")).text(), parse(descriptor(true, "*")).text()};
}

Bytes Account::script(std::uint32_t index, bool change) const {
    return parse(descriptor(change, "*")).scripts(index).at(0);
}

std::vector<keys::KeyPair> Account::key_pairs(std::uint32_t index, bool change) const {
    const auto master =
        std::get<keys::VersionedKey>(must(keys::decode_key(master_key, RealNode::network().addresses)));
    const std::uint32_t signers = kind_ == Kind::wsh_sortedmulti || kind_ == Kind::sh_sortedmulti ? 2 : 1;
    std::vector<keys::KeyPair> pairs;
    for (std::uint32_t signer = 0; signer < signers; ++signer) {
        const keys::KeyPath path{static_cast<std::uint32_t>(kind_) | keys::hardened, signer | keys::hardened,
                                 change ? 1U : 0U, index};
        pairs.push_back(master.key.derive(path).value().pair);
    }
    return pairs;
}

NodeWallet::NodeWallet(const RealNode& node) : node_(node) {
    node_.call("createwallet", {"wallet", /*disable_private_keys=*/false, /*blank=*/true});
}

void NodeWallet::import(const Account& account, std::uint32_t count, std::uint32_t change_addresses) {
    import_requests(
        {{{"desc", account.descriptor(false, "*")}, {"range", count - 1}},
         {{"desc", account.descriptor(true, "*")}, {"range", change_addresses - 1}, {"internal", true}}});
}

void NodeWallet::import_each(const Account& account, const std::vector<std::uint32_t>& indexes) {
    Json requests = Json::array();
    for (const std::uint32_t index : indexes) {
        requests.push_back({{"desc", account.descriptor(false, std::to_string(index))}});
    }
    import_requests(std::move(requests));
}

void NodeWallet::import_requests(Json requests) {
    for (Json& request : requests) {
        const std::string descriptor = request["desc"];
        const std::string checksum = node_.call("getdescriptorinfo", {descriptor})["checksum"];
        request["desc"] = fmt::format("{}#{}", descriptor, checksum);
        request["timestamp"] = "now";
    }
    // Debian's litecoind is built without descriptor wallets.
    const Json results = RealNode::is_core() ? node_.call("importdescriptors", std::vector(1, requests))
                                             : node_.call("importmulti", {requests, {{"rescan", false}}});
    for (const Json& result : results) {
        if (result["success"] != true) throw std::runtime_error("an import failed: " + result.dump());
    }
}

Transaction NodeWallet::sign(const Transactions& parents, const std::vector<Bytes>& scripts) {
    std::vector<OutPoint> coins;
    Json known = Json::array();
    Amount total = 0;
    for (const Transaction& parent : parents) {
        const TxOutput& coin = parent.outputs().at(0);
        coins.push_back({parent.txid(), 0});
        known.push_back({{"txid", parent.txid().hex()},
                         {"vout", 0},
                         {"scriptPubKey", to_hex(coin.script)},
                         {"amount", fmt::format("{}e-8", coin.value)}});
        total += coin.value - fee_per_input;
    }
    std::vector<TxOutput> outputs;
    outputs.reserve(scripts.size());
    for (const Bytes& script : scripts) outputs.push_back({total / std::ssize(scripts), script});

    const Json result =
        node_.call("signrawtransactionwithwallet", {to_hex(loopback::spend(coins, outputs).encode()), known});
    if (result["complete"] != true) throw std::runtime_error("the node could not sign: " + result.dump());
    Transaction tx = must(Transaction::decode(hex(result["hex"].get<std::string>())));
    signed_.insert(tx.txid().hex());
    return tx;
}

Transaction NodeWallet::forward(const Transaction& parent, const Bytes& script) {
    return sign({parent}, {script});
}

Transaction NodeWallet::sweep(const Transaction& parent) {
    return forward(parent, script::pay_to_witness(0, parent.txid().bytes));
}

Transaction NodeWallet::spend_with_change(const Transactions& parents, const Bytes& change) {
    return sign(parents, {change, script::pay_to_witness(0, parents.at(0).txid().bytes)});
}

std::vector<Json> NodeWallet::confirmed_transactions() const {
    std::set<std::string> txids;
    for (const Json& entry : node_.call("listtransactions", {"*", 1'000'000, 0, true})) {
        txids.insert(entry["txid"].get<std::string>());
    }
    for (const std::string& txid : signed_) {
        try {
            if (!txids.contains(txid)) txids.insert(node_.call("gettransaction", {txid})["txid"]);
        } catch (const std::runtime_error& error) {
            const bool never_sent =
                std::string_view(error.what()).find("non-wallet") != std::string_view::npos;
            if (!never_sent) throw;
        }
    }

    std::vector<std::vector<Json>> calls;
    calls.reserve(txids.size());
    for (const std::string& txid : txids) calls.push_back({txid, /*include_watchonly=*/true});
    std::vector<Json> all = node_.call_each("gettransaction", calls);
    std::erase_if(all, [](const Json& tx) { return tx["confirmations"] <= 0; });
    std::sort(all.begin(), all.end(), [](const Json& a, const Json& b) {
        return std::tie(a["blockheight"], a["blockindex"]) < std::tie(b["blockheight"], b["blockindex"]);
    });
    return all;
}

Json NodeWallet::view() const {
    const Height tip = node_.height();
    WalletSnapshot view{.tip = node_.hash_at(tip).hex()};
    for (const Json& tx : confirmed_transactions()) view.history.push_back(history_entry(tx));
    for (const Json& coin : node_.call("listunspent")) view.coins.push_back(coin_entry(coin, tip));
    // Litecoin's wallet counts a P2WSH as watch-only, though it can sign for it.
    const Json balances = node_.call("getbalances");
    for (const char* part : {"mine", "watchonly"}) {
        if (!balances.contains(part)) continue;
        view.confirmed += satoshis(balances[part]["trusted"]);
        view.immature += satoshis(balances[part]["immature"]);
    }
    return view.json();
}

int NodeWallet::confirmations(const Txid& txid) const {
    return node_.call("gettransaction", {txid.hex(), true})["confirmations"];
}

Json NodeWallet::proofs() const {
    Json proofs = Json::object();
    for (const Json& tx : confirmed_transactions()) {
        const std::string txid = tx["txid"];
        proofs[txid] = node_.call("gettxoutproof", {Words{txid}, tx["blockhash"]});
    }
    return proofs;
}

}  // namespace petal::test
