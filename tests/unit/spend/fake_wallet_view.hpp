// A wallet's wallet in memory, with what the tests of building and bumping share.
#pragma once

#include <map>
#include <random>

#include "primitives/address.hpp"
#include "primitives/script.hpp"
#include "psbt/psbt.hpp"
#include "spend/builder.hpp"
#include "unit/psbt/script_types.hpp"

namespace petal::test {

inline const Bytes stranger = script::pay_to_witness(0, Bytes(20, 9));
inline const std::string stranger_address = encode_address(stranger, regtest().addresses).value();

class FakeWalletView final : public spend::WalletView {
public:
    static constexpr std::uint32_t watched_indexes = 30;

    explicit FakeWalletView(const std::string& descriptor = ScriptKind{"", "wpkh(A)"}.descriptor()) {
        watch(descriptor);
    }

    /// Keychains are numbered from 0. The second alternative of a descriptor is for change.
    void watch(const std::string& text) {
        keys += text + "\n";
        bool change = false;
        for (const keys::Descriptor& descriptor : watched(text)) {
            const std::int64_t id = std::ssize(keychains);
            const std::uint32_t size = descriptor.ranged() ? watched_indexes : 1;
            keychains.push_back(
                {id, {}, descriptor.text(), descriptor.ranged(), std::exchange(change, true), size, size});
            scripts_.push_back(descriptor.scripts(0, size));
            for (std::uint32_t index = 0; index < size; ++index)
                origins_[scripts_.back()[index].back()] = {id, index};
        }
    }

    /// A confirmed payment to the keychain's next address.
    OutPoint receive(Amount value, std::int64_t id = 0) {
        wallet::Keychain& chain = keychains.at(id);
        const std::uint32_t index = chain.ranged ? chain.used++ : 0;
        const TxOutput output{value, scripts_[id].at(index).back()};
        const Transaction tx({{OutPoint{Txid{{1}}, static_cast<std::uint32_t>(mined.size())}}}, {output});
        mined.emplace(tx.txid(), tx);
        return own.emplace_back(spend::OwnCoin{{tx.txid(), 0}, output, {id, index}}).outpoint;
    }

    Result<Spend> build(const SpendRequest& request) { return spend::build(*this, network, random, request); }
    Result<Spend> pay(std::optional<Amount> amount, Amount sat_per_vb = 10) {
        return build({{{stranger_address, amount}}, {sat_per_vb * 1000}});
    }
    Result<Spend> bump(const Transaction& tx, Amount sat_per_vb) {
        return spend::bump(*this, network, random, tx.txid(), {sat_per_vb * 1000}, false);
    }
    [[nodiscard]] Transaction sign(const Spend& spend) const {
        return must(extract_transaction(must(sign_psbt(spend.psbt, keys)).psbt));
    }
    Transaction broadcast(const Spend& spend) {
        return unmined.emplace_back(spend::Pending{sign(spend), true}).tx;
    }

    std::vector<spend::OwnCoin> coins() override { return own; }
    std::vector<spend::Pending> pending() override { return unmined; }
    std::optional<Transaction> confirmed(const Txid& txid) override {
        return mined.contains(txid) ? std::optional(mined.at(txid)) : std::nullopt;
    }
    std::optional<Height> current_tip() override { return tip; }
    std::uint32_t gap_limit() override { return gap; }
    wallet::Keychain keychain(std::int64_t id) override { return keychains.at(id); }
    std::vector<wallet::Keychain> ranged_keychains() override {
        std::vector<wallet::Keychain> ranged = keychains;
        std::erase_if(ranged, [](const wallet::Keychain& one) { return !one.ranged; });
        return ranged;
    }
    std::optional<wallet::ScriptOrigin> find_script(ByteView script) override {
        const auto found = origins_.find(to_bytes(script));
        return found == origins_.end() ? std::nullopt : std::optional(found->second);
    }
    void note_change(wallet::ScriptOrigin origin) override {
        std::uint32_t& offered = keychains.at(origin.keychain).offered;
        offered = std::max(offered, origin.index + 1);
    }

    Network network = regtest();
    Random random = std::mt19937_64(7);
    std::string keys;
    std::vector<wallet::Keychain> keychains;
    std::vector<spend::OwnCoin> own;
    std::map<Txid, Transaction> mined;
    std::vector<spend::Pending> unmined;
    std::optional<Height> tip = 1'000;
    std::uint32_t gap = 10;

private:
    std::vector<std::vector<std::vector<Bytes>>> scripts_;
    std::map<Bytes, wallet::ScriptOrigin> origins_;
};

inline Transaction unsigned_tx(const Spend& spend) {
    return must(psbt::Psbt::parse(spend.psbt)).tx;
}

inline std::vector<OutPoint> inputs_of(const Spend& spend) {
    const Transaction tx = unsigned_tx(spend);
    std::vector<OutPoint> coins;
    coins.reserve(tx.inputs().size());
    for (const TxInput& input : tx.inputs()) coins.push_back(input.previous);
    return coins;
}

inline Amount paid_to(const Bytes& script, const Transaction& tx) {
    Amount paid = 0;
    for (const TxOutput& output : tx.outputs()) paid += output.script == script ? output.value : 0;
    return paid;
}

inline Amount virtual_size(const Transaction& tx) {
    return static_cast<Amount>(3 * tx.stripped_size() + tx.encode().size() + 3) / 4;
}

}  // namespace petal::test
