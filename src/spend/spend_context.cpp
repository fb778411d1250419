#include "spend/spend_context.hpp"

#include "keys/descriptor_tree.hpp"
#include "wallet/watch_set.hpp"

namespace petal::spend {
namespace {

using keys::Expression;
using keys::KeyExpression;

/// Whether the two keys differ at most in the step before their wildcard.
bool same_account(const KeyExpression& a, const KeyExpression& b) {
    if (!a.ranged() || !b.ranged()) return a.text() == b.text();
    const keys::ExtendedKey& first = a.derived()->end.value().key();
    const keys::ExtendedKey& second = b.derived()->end.value().key();
    return first.depth > 0 ? first.parent_fingerprint == second.parent_fingerprint
                           : first.chain_code == second.chain_code;
}

bool same_account(const Expression& a, const Expression& b) {
    const auto in = [](const std::vector<KeyExpression>& keys) {
        return [&keys](const KeyExpression& key) {
            return std::any_of(keys.begin(), keys.end(),
                               [&](const KeyExpression& other) { return same_account(key, other); });
        };
    };
    return a.function == b.function && a.threshold == b.threshold && a.keys.size() == b.keys.size() &&
           std::all_of(a.keys.begin(), a.keys.end(), in(b.keys)) &&
           std::all_of(b.keys.begin(), b.keys.end(), in(a.keys)) &&
           std::equal(
               a.children.begin(), a.children.end(), b.children.begin(), b.children.end(),
               [](const Expression& left, const Expression& right) { return same_account(left, right); });
}

}  // namespace

SpendContext::SpendContext(WalletView& its_view, const Network& its_network, const Random& its_random)
    : view(its_view),
      network(its_network),
      random(its_random),
      coins(view.coins()),
      pending(view.pending()),
      current_tip(view.current_tip()) {
    for (const Pending& spend : pending) {
        for (const TxInput& input : spend.tx.inputs())
            (spend.broadcast ? locked_ : contested_).insert(input.previous);
    }
}

CoinStatus SpendContext::status(const OwnCoin& coin) {
    if (token_in(coin.output.script, network.payments)) return CoinStatus::carries_tokens;
    if (!coin.mature) return CoinStatus::immature;
    if (locked_.contains(coin.outpoint)) return CoinStatus::locked;
    if (!input_size(coin)) return CoinStatus::unknown_script;
    return contested_.contains(coin.outpoint) ? CoinStatus::contested : CoinStatus::spendable;
}

const keys::Descriptor& SpendContext::descriptor(std::int64_t keychain) {
    if (const auto known = descriptors_.find(keychain); known != descriptors_.end()) return known->second;
    return descriptors_.emplace(keychain, wallet::descriptor_of(view.keychain(keychain), network.addresses))
        .first->second;
}

const std::optional<Size>& SpendContext::input_size(const OwnCoin& coin) {
    const auto [size, is_new] = sizes_.try_emplace({coin.origin.keychain, coin.output.script.size()});
    if (is_new)
        size->second = spend::input_size(descriptor(coin.origin.keychain), coin.origin.index,
                                         coin.output.script, network.relay);
    return size->second;
}

const Pending* SpendContext::find_pending(const Txid& txid) const {
    const auto found = std::find_if(pending.begin(), pending.end(),
                                    [&](const Pending& one) { return one.tx.txid() == txid; });
    return found == pending.end() ? nullptr : &*found;
}

std::optional<Transaction> SpendContext::find_transaction(const Txid& txid) const {
    const Pending* found = find_pending(txid);
    return found != nullptr ? found->tx : view.confirmed(txid);
}

wallet::Keychain SpendContext::change_keychain(const OwnCoin& coin) {
    wallet::Keychain own = view.keychain(coin.origin.keychain);
    if (own.change || !own.ranged) return own;
    for (const wallet::Keychain& other : view.ranged_keychains()) {
        if (other.change && same_account(descriptor(own.id).tree(), descriptor(other.id).tree()))
            return other;
    }
    return own;
}

std::uint32_t SpendContext::fresh_index(const wallet::Keychain& keychain) {
    // A build may never be sent, so only indexes within the gap limit of a confirmed one are safe. On a
    // receiving chain, the last of them is kept for the next address.
    const std::uint32_t gap = std::max(view.gap_limit() - (keychain.change ? 0 : 1), 1U);
    const std::uint32_t end = std::min(keychain.used + gap, keychain.size);
    const std::uint32_t first = std::min(keychain.used, end - 1);

    std::set<std::uint32_t> paid;
    for (const Pending& spend : pending) {
        for (const TxOutput& output : spend.tx.outputs()) {
            const std::optional<wallet::ScriptOrigin> origin =
                view.find_script(locking_script(output.script, network.payments));
            if (origin && origin->keychain == keychain.id) paid.insert(origin->index);
        }
    }
    for (std::uint32_t index = std::max(first, keychain.offered); index < end; ++index) {
        if (!paid.contains(index)) return index;
    }
    // Every one has been given to some build. Those that no transaction pays are as good as new.
    const auto start = static_cast<std::uint32_t>(random() % (end - first));
    for (std::uint32_t step = 0; step < end - first; ++step) {
        const std::uint32_t index = first + (start + step) % (end - first);
        if (!paid.contains(index)) return index;
    }
    return first + start;
}

Change SpendContext::fresh_change(const OwnCoin& coin) {
    const wallet::Keychain keychain = change_keychain(coin);
    if (keychain.ranged) {
        const std::uint32_t index = fresh_index(keychain);
        for (Bytes& script : descriptor(keychain.id).scripts(index)) {
            if (script.size() == coin.output.script.size()) return {std::move(script), {keychain.id, index}};
        }
    }
    return {coin.output.script, coin.origin};
}

}  // namespace petal::spend
