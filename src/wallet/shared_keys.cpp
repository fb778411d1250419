#include "wallet/shared_keys.hpp"

#include <algorithm>
#include <map>

#include "keys/descriptor_tree.hpp"
#include "wallet/watch_set.hpp"

namespace petal::wallet {
namespace {

/// The same for descriptors that differ only in their script type.
std::pair<bool, std::vector<Bytes>> keys_of(const keys::Descriptor& descriptor) {
    std::vector<Bytes> first_keys;
    for (const keys::KeyExpression* expression : descriptor.tree().all_keys()) {
        if (const auto key = expression->at(0, crypto::Workload::few))
            first_keys.push_back(keys::serialize(*key, keys::KeyForm::x_only));
    }
    std::sort(first_keys.begin(), first_keys.end());
    return {descriptor.ranged(), std::move(first_keys)};
}

}  // namespace

SharedKeys::SharedKeys(WalletStorage& storage, std::span<const Keychain> keychains,
                       const AddressFormat& format)
    : storage_(storage) {
    std::map<std::pair<bool, std::vector<Bytes>>, std::int64_t> first_with;
    for (const Keychain& keychain : keychains) {
        if (keychain.descriptor.starts_with("addr(") || keychain.descriptor.starts_with("raw(")) continue;
        const keys::Descriptor descriptor = descriptor_of(keychain, format);
        const std::int64_t first = first_with.try_emplace(keys_of(descriptor), keychain.id).first->second;
        if (first != keychain.id || descriptor.tree().function == keys::Function::combo)
            keychains_.insert({first, keychain.id});

        // A lone key may also be watched as an address, or within a range.
        const std::vector<const keys::KeyExpression*> all_keys = descriptor.tree().all_keys();
        if (keychain.ranged || all_keys.size() != 1 || all_keys[0]->form() == keys::KeyForm::x_only) continue;
        std::set<Bytes> watched;
        for (const keys::Expression& form : {descriptor.tree(), {keys::Function::combo, {*all_keys[0]}}}) {
            for (Bytes& script : keys::build_scripts(form, 0)) {
                if (storage_.find_script(script)) watched.insert(std::move(script));
            }
        }
        if (watched.size() > 1) scripts_.merge(watched);
    }
}

bool SharedKeys::cover(ByteView watched_script) const {
    if (!scripts_.empty() && scripts_.contains({watched_script.begin(), watched_script.end()})) return true;
    if (keychains_.empty()) return false;
    const std::optional<ScriptOrigin> origin = storage_.find_script(watched_script);
    return origin && keychains_.contains(origin->keychain);
}

}  // namespace petal::wallet
