#include "keys/import/watch_item.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/remedies.hpp"
#include "base/text.hpp"
#include "chain/networks/other_networks.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/invalid.hpp"
#include "petal/token.hpp"
#include "primitives/address.hpp"
#include "primitives/script.hpp"

namespace petal::keys {
namespace {

using Descriptors = std::vector<Descriptor>;

/// BIP173's limit. Every extended key is longer.
constexpr std::size_t max_address_length = 90;
constexpr std::size_t min_seed_words = 12;
constexpr std::uint32_t receive_chain = 0;
constexpr std::uint32_t change_chain = 1;

tl::unexpected<Error> lone_key_error() {
    return invalid(
        "a single key does not say what it pays to; put it in a descriptor, such as wpkh(KEY) or "
        "pkh(KEY), or give its address");
}

bool is_uri(std::string_view text) {
    return text.find(':') < text.find('(');
}

Result<Descriptors> parse_address(std::string_view text, const AddressFormat& format) {
    return address_expression(text, format).map([](Expression tree) {
        return Descriptors{Descriptor(std::move(tree))};
    });
}

/// BIP21. The parameters describe a payment, so none of them bears on watching. A CashAddr with its prefix is
/// such a URI.
Result<Descriptors> parse_uri(std::string_view uri, const AddressFormat& format) {
    const std::size_t colon = uri.find(':');
    std::string_view address = uri.substr(colon + 1);
    address = address.substr(0, address.find('?'));
    if (address.starts_with("//")) address.remove_prefix(2);

    Result<Descriptors> parsed = parse_address(address, format);
    if (to_lower(uri.substr(0, colon)) == to_lower(format.uri_scheme)) {
        if (address.empty()) return invalid("the payment URI holds no on-chain address");
        return parsed;
    }
    // A CashAddr's prefix need not be its network's scheme, nor that of any built-in network.
    Result<Descriptors> whole = parse_address(uri.substr(0, uri.find('?')), format);
    if (whole || whole.error().code == ErrorCode::wrong_network) return whole;
    const bool holds_address = parsed || parsed.error().code == ErrorCode::wrong_network;
    return fail(holds_address ? ErrorCode::wrong_network : ErrorCode::invalid_argument,
                fmt::format("a payment URI must start with '{}:'", printable(format.uri_scheme)));
}

Descriptor single_key_descriptor(ScriptType type, KeyExpression key) {
    const Function function = type == ScriptType::pkh  ? Function::pkh
                              : type == ScriptType::tr ? Function::tr
                                                       : Function::wpkh;
    Expression tree{function, {std::move(key)}};
    if (type == ScriptType::sh_wpkh) return Descriptor(Expression{Function::sh, {}, {std::move(tree)}});
    return Descriptor(std::move(tree));
}

/// BIP43: the first step below the master key, where it is known and hardened; else zero.
std::uint32_t purpose_of(const KeyExpression& key) {
    const std::optional<KeyOrigin> origin = key.reduced().origin;
    if (!origin || origin->path.empty() || origin->path[0] < hardened) return 0;
    return origin->path[0] - hardened;
}

Result<ScriptType> script_type_of(const ParsedKey& key, std::optional<ScriptType> given,
                                  const AddressFormat& format) {
    const std::uint32_t purpose = purpose_of(key.alternatives[0]);
    if (purpose == 45 || purpose == 48 || purpose == 87) return fail(cosigner_key_error());
    if (key.type && given && key.type != given) {
        return invalid(fmt::format("the key's prefix says that its type is {}, which {}",
                                   key.type == ScriptType::wpkh ? "wpkh" : "sh-wpkh",
                                   remedy::omit_script_type));
    }
    if (key.type) return *key.type;
    if (given) return *given;
    // Each of these BIPs fixes one script. BIP44 does not: wallets use its paths for segwit too.
    if (purpose == 49) return ScriptType::sh_wpkh;
    if (purpose == 84) return ScriptType::wpkh;
    if (purpose == 86) return ScriptType::tr;
    // Without segwit, one key has only one kind of address.
    if (format.bech32_prefix.empty()) return ScriptType::pkh;
    return invalid(
        fmt::format("a bare xpub or tpub does not say what it pays to; {} pkh (legacy), sh-wpkh "
                    "(nested segwit), wpkh (native segwit) or tr (taproot), or give a descriptor",
                    remedy::give_script_type));
}

/// The key's own chains if it has a wildcard; else the two below it, as an account's key.
Result<std::vector<KeyExpression>> chains_of(const ParsedKey& key) {
    const KeyExpression& first = key.alternatives[0];
    if (first.ranged()) return key.alternatives;
    const DerivedKey& account = *first.derived();
    if (key.alternatives.size() > 1 || (!account.path.empty() && account.path.back() < hardened)) {
        return invalid(
            "the key's path names neither an account nor a range; end it in /*, or give a descriptor");
    }
    // What is stored must be readable again, so the two added steps count towards the parser's limits.
    const std::size_t depth =
        std::max<std::size_t>(account.root.depth, first.origin ? first.origin->path.size() : 0);
    if (depth + account.path.size() + 2 > max_depth)
        return invalid("the key lies too deep to have addresses");

    std::vector<KeyExpression> chains;
    for (const std::uint32_t chain : {receive_chain, change_chain}) {
        KeyPath path = account.path;
        path.push_back(chain);
        chains.push_back(
            {first.origin, DerivedKey(account.root, account.public_version, path, Wildcard::normal)});
    }
    return chains;
}

Result<Descriptors> parse_bare_key(std::string_view text, std::optional<ScriptType> given,
                                   const AddressFormat& format) {
    const Result<ParsedKey> key = parse_key_expression(text, format);
    if (!key) return fail(key.error());
    if (key->alternatives[0].derived() == nullptr) return lone_key_error();
    const Result<ScriptType> type = script_type_of(*key, given, format);
    if (!type) return fail(type.error());
    return chains_of(*key).map([&](const std::vector<KeyExpression>& chains) {
        Descriptors descriptors;
        for (const KeyExpression& chain : chains) descriptors.push_back(single_key_descriptor(*type, chain));
        return descriptors;
    });
}

tl::unexpected<Error> several_words_error(std::string_view item) {
    const std::size_t blanks = std::count(item.begin(), item.end(), ' ');
    if (blanks + 1 >= min_seed_words && item.find('(') == std::string_view::npos) {
        return invalid(
            "this looks like a seed phrase, which Petal never takes; export the wallet's descriptor "
            "or account xpub instead");
    }
    return invalid("an item may hold no blank; give one item a line, and start a comment with '#'");
}

Result<Descriptors> parse_any_form(std::string_view item, std::optional<ScriptType> type,
                                   const AddressFormat& format) {
    // Before the test for a URI, whose parameters would swallow a second item.
    if (item.find(' ') != std::string_view::npos) return several_words_error(item);
    if (is_uri(item)) return parse_uri(item, format);
    if (item.find('(') != std::string_view::npos) return Descriptor::parse(item, format);

    Result<Descriptors> address = parse_address(item, format);
    if (address || address.error().code != ErrorCode::invalid_argument) return address;
    if (item.size() > max_address_length || item.starts_with('[')) return parse_bare_key(item, type, format);
    const Result<ParsedKey> key = parse_key_expression(item, format);
    if (key) return lone_key_error();
    return key.error().code == ErrorCode::wrong_network ? fail(key.error()) : address;
}

/// Whether it has a wildcard, and each one follows the step /1, be that in the path or in the key itself.
bool is_change_chain(const Descriptor& descriptor) {
    const std::vector<const KeyExpression*> keys = descriptor.tree().all_keys();
    return descriptor.ranged() && std::all_of(keys.begin(), keys.end(), [](const KeyExpression* key) {
               if (!key->ranged()) return true;
               const std::optional<ParentKey>& parent = key->derived()->end;
               return parent && parent->key().child_number == change_chain;
           });
}

/// Every function but `raw` pushes a key or a hash.
bool filter_can_match(const Expression& tree) {
    return tree.function != Function::raw || script::any_push(tree.script, [](ByteView) { return true; });
}

bool needs_segwit(const Expression& node) {
    return node.function == Function::wpkh || node.function == Function::wsh ||
           node.function == Function::tr || node.function == Function::rawtr ||
           script::witness_version(node.script) ||
           std::any_of(node.children.begin(), node.children.end(), needs_segwit);
}

Result<Descriptors> parse_for(std::string_view item, std::optional<ScriptType> type, const Network& network) {
    Result<Descriptors> alternatives = parse_any_form(item, type, network.addresses);
    if (!alternatives) return alternatives;
    const Expression& tree = alternatives->front().tree();
    if (!network.payments.segwit && needs_segwit(tree)) return fail(no_segwit_error());
    if (network.payments.tokens && !tree.script.empty() && tree.script.front() == Token::marker) {
        return invalid(
            "the script starts as a token prefix does; give only the script that follows the prefix");
    }
    return alternatives;
}

/// `parse` takes a network.
template <typename Parse>
Result<Descriptors> naming_both(const Network& network, Parse parse) {
    return parse(network).map_error([&](const Error& error) {
        return chain::naming_networks(error, chain::wallet_is_on(network), [&](const Network& other) {
            return parse(other).map([](const Descriptors&) {});
        });
    });
}

}  // namespace

Result<Bytes> parse_payee(std::string_view text, const Network& network) {
    const auto parse = [&](const Network& on) {
        return is_uri(text) ? parse_uri(text, on.addresses) : parse_address(text, on.addresses);
    };
    return naming_both(network, parse).map([](const Descriptors& read) {
        return read.front().tree().script;
    });
}

Result<std::vector<WatchEntry>> parse_watch_item(std::string_view item, std::optional<ScriptType> type,
                                                 const Network& network) {
    if (item.size() > Descriptor::max_length) {
        return invalid(fmt::format("an item may have at most {} characters", Descriptor::max_length));
    }
    const Result<Descriptors> alternatives =
        naming_both(network, [&](const Network& on) { return parse_for(item, type, on); });
    if (!alternatives) return fail(alternatives.error());

    std::vector<WatchEntry> entries;
    for (const Descriptor& alternative : *alternatives) {
        Result<Descriptor> descriptor = alternative.to_public();
        if (!descriptor) return fail(descriptor.error());
        if (!filter_can_match(descriptor->tree())) {
            return fail(ErrorCode::unsupported,
                        "the script pushes no data, so no Bloom filter can match it; leave it out");
        }
        const bool change = alternatives->size() > 1 ? entries.size() == 1 : is_change_chain(*descriptor);
        entries.push_back({std::move(*descriptor), change});
    }
    return entries;
}

}  // namespace petal::keys
