#include "psbt/key_ring.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "chain/networks/other_networks.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/import/core_export.hpp"
#include "keys/text_file.hpp"

namespace petal::psbt {
namespace {

using keys::ExtendedKey;
using keys::Function;
using keys::hardened;
using keys::KeyExpression;
using keys::KeyPath;

constexpr std::size_t npos = std::string_view::npos;
constexpr std::uint32_t usual_accounts = 10;
/// How far `source_of` looks along one chain, and along all of them together.
constexpr std::size_t max_searched_indexes = 1'000;
constexpr std::size_t max_searched_keys = 70'000;
constexpr std::uint32_t mainnet_public_version = 0x0488b21e;

tl::unexpected<Error> invalid(std::string message) {
    return fail(ErrorCode::invalid_argument, std::move(message));
}

/// Visits the value of each "desc". A JSON library would leave copies of the keys in freed memory.
Result<void> for_each_exported(std::string_view json,
                               const std::function<Result<void>(std::string_view)>& visit) {
    constexpr std::string_view name = "\"desc\"";
    for (std::size_t at = json.find(name), number = 1; at != npos; at = json.find(name, at), ++number) {
        const std::size_t open = json.find('"', at + name.size());
        at = open == npos ? npos : json.find('"', open + 1);
        if (at == npos)
            return invalid("the JSON is cut short; save the output of 'listdescriptors true' again");
        const std::string_view descriptor = json.substr(open + 1, at - open - 1);
        if (descriptor.starts_with("unused(")) continue;
        if (const Result<void> visited = visit(descriptor); !visited)
            return keys::located("descriptor", number, visited.error());
    }
    return {};
}

const keys::KeyPair& pair_of(const KeyExpression& key) {
    return key.derived() != nullptr ? key.derived()->root.pair : std::get<keys::SingleKey>(key.source).pair;
}

bool is_key_of(const keys::KeyPair& pair, ByteView key) {
    const keys::KeyForm form = key.size() == 32   ? keys::KeyForm::x_only
                               : key.size() == 33 ? keys::KeyForm::compressed
                                                  : keys::KeyForm::uncompressed;
    return keys::serialize(pair.public_key, form) == to_bytes(key);
}

/// Those of BIPs 44, 45, 48, 49, 84, 86 and 87 for these coin types, and Electrum's.
std::vector<KeyPath> usual_account_paths(const std::set<std::uint32_t>& coin_types) {
    std::vector<KeyPath> paths{{hardened}, {1 | hardened}, {45 | hardened}};
    for (const std::uint32_t coin_type : coin_types) {
        const std::uint32_t coin = coin_type | hardened;
        for (std::uint32_t account = hardened; account < hardened + usual_accounts; ++account) {
            for (const std::uint32_t purpose : {44, 49, 84, 86, 87})
                paths.push_back({purpose | hardened, coin, account});
            for (const std::uint32_t script : {1, 2})
                paths.push_back({48 | hardened, coin, account, script | hardened});
        }
    }
    return paths;
}

void add_usual_descriptors(const KeyExpression& key,
                           const std::map<std::uint32_t, std::set<std::uint32_t>>& coin_types,
                           std::vector<keys::Descriptor>& descriptors) {
    const auto add = [&](Function function, const KeyExpression& inner) {
        descriptors.emplace_back(keys::Expression{function, {inner}});
    };
    add(Function::combo, key);
    if (key.form() != keys::KeyForm::uncompressed) add(Function::tr, key);
    const keys::DerivedKey* derived = key.derived();
    if (derived == nullptr || key.ranged()) return;

    const auto add_account = [&](Function function, const KeyPath& account) {
        for (const std::uint32_t chain : {0, 1}) {
            KeyPath path = derived->path;
            path.insert(path.end(), account.begin(), account.end());
            path.push_back(chain);
            add(function, {key.origin, keys::DerivedKey(derived->root, derived->public_version, path,
                                                        keys::Wildcard::normal)});
        }
    };
    add_account(Function::combo, {});
    add_account(Function::tr, {});
    if (derived->root.depth > 0 || !derived->path.empty()) return;
    for (const std::uint32_t coin : coin_types.at(derived->public_version)) {
        for (const std::uint32_t purpose : {44, 49, 84, 86}) {
            add_account(purpose == 86 ? Function::tr : Function::combo,
                        {purpose | hardened, coin | hardened, hardened});
        }
    }
}

}  // namespace

Result<KeyRing> KeyRing::parse(std::string_view text, std::span<const Network> networks) {
    if (text.size() > max_bytes) {
        return invalid(fmt::format("the keys pass the limit of {} MB; check that it is the right file",
                                   max_bytes / 1'000'000));
    }
    KeyRing ring;
    for (const Network& network : networks) {
        // Wallets on other chains often keep Bitcoin's number.
        const std::uint32_t version = network.addresses.extended_public_prefix;
        ring.coin_types_[version].insert(
            {network.addresses.coin_type, version == mainnet_public_version ? 0U : 1U});
    }
    const auto add = [&](std::string_view item) {
        Result<void> added;
        for (const Network& network : networks) {
            added = ring.add_item(item, network.addresses);
            if (added || added.error().code != ErrorCode::wrong_network) break;
        }
        if (!added) {
            added = fail(chain::naming_networks(
                added.error(), "the PSBT is being signed for " + chain::names_of(networks),
                [&](const Network& other) { return KeyRing().add_item(item, other.addresses); }));
        }
        if (ring.keys_read_ > max_keys) added = invalid(fmt::format("there are more than {} keys", max_keys));
        return added;
    };
    const keys::PlainText plain(text);
    const Result<void> read =
        keys::looks_like_json(plain.view()) ? for_each_exported(plain.view(), add) : plain.for_each_item(add);
    if (!read) return fail(read.error().code, "the keys cannot be read: " + read.error().message);
    if (ring.fixed_.empty() && ring.chains_.empty()) {
        return invalid(
            "no private key was given; give private descriptors (Bitcoin Core's 'listdescriptors true'), an "
            "xprv or a WIF key");
    }
    return ring;
}

Result<void> KeyRing::add_item(std::string_view item, const AddressFormat& format) {
    if (item.find(' ') != npos)
        return invalid("a key holds no blank; give one a line, and not a seed phrase");
    if (item.find('(') == npos) {
        return keys::parse_key_expression(item, format).map([&](const keys::ParsedKey& parsed) {
            for (const KeyExpression& key : parsed.alternatives) add_bare_key(key);
        });
    }
    return keys::Descriptor::parse(item, format).map([&](const std::vector<keys::Descriptor>& parsed) {
        for (const keys::Descriptor& descriptor : parsed) {
            for (const KeyExpression* key : descriptor.tree().all_keys()) add_key(*key);
            descriptors_.push_back(descriptor);
        }
    });
}

void KeyRing::add_key(const KeyExpression& key) {
    ++keys_read_;
    const keys::DerivedKey* derived = key.derived();
    if (!pair_of(key).secret || (derived != nullptr && !derived->end)) return;
    if (key.ranged()) return chains_.push_back(derived->end->key());
    const keys::KeyPair& pair = derived != nullptr ? derived->end->key().pair : pair_of(key);
    fixed_.emplace(pair.public_key.x_only(), pair);
}

void KeyRing::add_bare_key(const KeyExpression& key) {
    add_key(key);
    if (!pair_of(key).secret) return;
    bare_keys_.push_back(key);
    if (const keys::DerivedKey* derived = key.derived();
        derived != nullptr && derived->end && !key.ranged()) {
        roots_.push_back({derived->end->key(), derived->end->key().fingerprint(), {}});
    }
}

void KeyRing::add_usual_accounts() {
    usual_accounts_.emplace();
    std::set<std::uint32_t> coin_types{0, 1, 2};  // Bitcoin, test networks and Litecoin.
    for (const auto& [version, types] : coin_types_) coin_types.insert(types.begin(), types.end());
    const std::vector<KeyPath> paths = usual_account_paths(coin_types);
    for (Root& root : roots_) {
        if (root.key.depth > 0) continue;
        for (const KeyPath& path : paths) {
            if (const std::optional<ExtendedKey> account = derive(root, path)) {
                usual_accounts_->emplace(account->fingerprint(), Root{*account, account->fingerprint(), {}});
            }
        }
    }
}

std::optional<ExtendedKey> KeyRing::derive(const ExtendedKey& key, std::span<const std::uint32_t> path) {
    derivations_ += path.size();
    return exhausted() ? std::nullopt : key.derive(path);
}

std::optional<ExtendedKey> KeyRing::derive(Root& root, std::span<const std::uint32_t> path) {
    if (path.size() <= 1 || exhausted()) return derive(root.key, path);
    const auto [parent, is_new] = root.parents.try_emplace(KeyPath(path.begin(), path.end() - 1));
    if (is_new) parent->second = derive(root.key, parent->first);
    return parent->second ? derive(*parent->second, path.last(1)) : std::nullopt;
}

std::shared_ptr<const crypto::SecretKey> KeyRing::find(ByteView key,
                                                       const std::optional<keys::KeyOrigin>& origin) {
    const Hash256 x = Reader(key.size() == 32 ? key : key.subspan(1)).hash();
    for (auto [fixed, end] = fixed_.equal_range(x); fixed != end; ++fixed) {
        if (is_key_of(fixed->second, key)) return fixed->second.secret;
    }
    if (!origin || exhausted()) return nullptr;

    const std::span<const std::uint32_t> path = origin->path;
    std::shared_ptr<const crypto::SecretKey> secret;
    const auto is_it = [&](const std::optional<ExtendedKey>& candidate) {
        if (candidate && is_key_of(candidate->pair, key)) secret = candidate->pair.secret;
        return secret != nullptr;
    };
    for (const ExtendedKey& chain : chains_) {
        if (!path.empty() && is_it(derive(chain, path.last(1)))) return secret;
    }
    for (Root& root : roots_) {
        // The path starts at this key, or else at a master whose fingerprint the key need not know.
        const std::size_t above = root.fingerprint == origin->master ? 0 : root.key.depth;
        const bool on_path = above == 0 || (above <= path.size() && path[above - 1] == root.key.child_number);
        if (on_path && is_it(derive(root, path.subspan(above)))) return secret;
    }
    if (!usual_accounts_) add_usual_accounts();
    for (auto [account, end] = usual_accounts_->equal_range(origin->master); account != end; ++account) {
        if (is_it(derive(account->second, path))) return secret;
    }
    return nullptr;
}

std::vector<keys::Descriptor> KeyRing::descriptors_to_search() const {
    std::vector<keys::Descriptor> descriptors = descriptors_;
    for (const KeyExpression& key : bare_keys_) {
        if (descriptors.size() < max_searched_keys) add_usual_descriptors(key, coin_types_, descriptors);
    }
    return descriptors;
}

const KeyRing::Source* KeyRing::source_of(const Bytes& script) {
    if (!sources_) {
        sources_.emplace();
        const std::vector<keys::Descriptor> descriptors = descriptors_to_search();
        std::size_t ranged_keys = 1;
        for (const keys::Descriptor& descriptor : descriptors) {
            if (descriptor.ranged()) ranged_keys += descriptor.tree().all_keys().size();
        }
        const auto count =
            static_cast<std::uint32_t>(std::min(max_searched_indexes, max_searched_keys / ranged_keys));
        for (const keys::Descriptor& descriptor : descriptors) {
            std::uint32_t index = 0;
            for (std::vector<Bytes>& scripts : descriptor.scripts(0, descriptor.ranged() ? count : 1)) {
                for (Bytes& one : scripts) sources_->try_emplace(std::move(one), Source{descriptor, index});
                ++index;
            }
        }
    }
    const auto found = sources_->find(script);
    return found == sources_->end() ? nullptr : &found->second;
}

}  // namespace petal::psbt
