#include "keys/key_expression.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "keys/invalid.hpp"

namespace petal::keys {
namespace {

/// Stops after `limit + 1` parts, which is enough to tell that there are too many.
std::vector<std::string_view> split(std::string_view text, char separator, std::size_t limit) {
    std::vector<std::string_view> parts;
    while (parts.size() <= limit) {
        const std::size_t end = text.find(separator);
        parts.push_back(text.substr(0, end));
        if (end == std::string_view::npos) break;
        text.remove_prefix(end + 1);
    }
    return parts;
}

bool remove_hardened_mark(std::string_view& step) {
    const bool marked = step.ends_with('h') || step.ends_with('\'');
    if (marked) step.remove_suffix(1);
    return marked;
}

Result<KeyPath> parse_steps(std::span<const std::string_view> steps) {
    KeyPath path;
    for (std::string_view step : steps) {
        const bool marked = remove_hardened_mark(step);
        const auto index = parse_number<std::uint32_t>(step);
        if (!index || *index >= hardened) {
            return invalid(
                "a step of a key's path must be a number below 2147483648, then h or ' if hardened");
        }
        path.push_back(marked ? *index | hardened : *index);
    }
    return path;
}

/// Takes `[fingerprint/path]` off the front of the text, if it is there.
Result<std::optional<KeyOrigin>> take_origin(std::string_view& text) {
    if (!text.starts_with('[')) return std::optional<KeyOrigin>();
    const std::size_t close = text.find(']');
    if (close == std::string_view::npos) return invalid("a key's origin lacks its closing ']'");
    const auto parts = split(text.substr(1, close - 1), '/', 1 + max_depth);
    text.remove_prefix(close + 1);

    const Result<Bytes> master = from_hex(parts[0]);
    if (!master || master->size() != sizeof(Fingerprint)) {
        return invalid("a key's origin must start with a fingerprint of 8 hex digits");
    }
    return parse_steps(std::span(parts).subspan(1)).map([&](const KeyPath& path) {
        return std::optional(KeyOrigin{Reader(*master).array<4>(), path});
    });
}

Wildcard take_wildcard(std::vector<std::string_view>& steps) {
    if (steps.empty()) return Wildcard::none;
    std::string_view last = steps.back();
    const bool marked = remove_hardened_mark(last);
    if (last != "*") return Wildcard::none;
    steps.pop_back();
    return marked ? Wildcard::hardened_index : Wildcard::normal;
}

bool is_multipath(std::string_view step) {
    return step.starts_with('<') && step.ends_with('>');
}

/// One path for each alternative.
Result<std::vector<KeyPath>> parse_paths(std::vector<std::string_view> steps) {
    const auto fork = std::find_if(steps.begin(), steps.end(), is_multipath);
    if (fork == steps.end()) {
        return parse_steps(steps).map([](const KeyPath& path) { return std::vector<KeyPath>{path}; });
    }
    if (std::any_of(fork + 1, steps.end(), is_multipath)) return invalid("a key may have only one <;> step");
    const auto choices = split(fork->substr(1, fork->size() - 2), ';', max_alternatives);
    if (choices.size() < 2 || choices.size() > max_alternatives) {
        return invalid(fmt::format("a <;> step must list 2 to {} indexes, as <0;1> does", max_alternatives));
    }
    std::vector<KeyPath> paths;
    for (const std::string_view choice : choices) {
        *fork = choice;
        Result<KeyPath> path = parse_steps(steps);
        if (!path) return fail(path.error());
        if (std::count(paths.begin(), paths.end(), *path) != 0) return invalid("a <;> step repeats an index");
        paths.push_back(std::move(*path));
    }
    return paths;
}

Result<ParsedKey> parse_derived(const std::optional<KeyOrigin>& origin, const VersionedKey& root,
                                std::vector<std::string_view> steps, const AddressFormat& format) {
    if (steps.size() > max_path_steps) {
        return invalid(fmt::format("a path below a key may have at most {} steps", max_path_steps));
    }
    if (std::max<std::size_t>(root.key.depth, origin ? origin->path.size() : 0) + steps.size() > max_depth) {
        return invalid(fmt::format("a key may lie at most {} steps below its master", max_depth));
    }
    const Wildcard wildcard = take_wildcard(steps);
    return parse_paths(std::move(steps)).map([&](const std::vector<KeyPath>& paths) {
        ParsedKey parsed{{}, root.type};
        for (const KeyPath& path : paths) {
            parsed.alternatives.push_back(
                {origin, DerivedKey(root.key, format.extended_public_prefix, path, wildcard)});
        }
        return parsed;
    });
}

Result<ParsedKey> parse_single(const std::optional<KeyOrigin>& origin, const SingleKey& key, bool has_path) {
    if (has_path) return invalid("only an extended key can be followed by a path");
    if (origin && origin->path.size() > max_depth) {
        return invalid(fmt::format("a key's origin may have at most {} steps", max_depth));
    }
    return ParsedKey{{KeyExpression{origin, key}}, std::nullopt};
}

std::optional<SingleKey> parse_public_key(ByteView bytes) {
    const KeyForm form = bytes.size() == 32   ? KeyForm::x_only
                         : bytes.size() == 33 ? KeyForm::compressed
                                              : KeyForm::uncompressed;
    const auto pair = KeyPair::of(form == KeyForm::x_only ? crypto::PublicKey::parse_x_only(bytes)
                                                          : crypto::PublicKey::parse(bytes));
    if (!pair) return std::nullopt;
    return SingleKey{*pair, form};
}

std::string path_text(const KeyPath& path) {
    std::string text;
    for (const std::uint32_t step : path) {
        text += fmt::format("/{}{}", step & ~hardened, step >= hardened ? "h" : "");
    }
    return text;
}

}  // namespace

Bytes serialize(const crypto::PublicKey& key, KeyForm form) {
    if (form == KeyForm::x_only) return to_bytes(key.x_only());
    return form == KeyForm::compressed ? to_bytes(key.compressed()) : to_bytes(key.uncompressed());
}

DerivedKey::DerivedKey(ExtendedKey root_key, std::uint32_t version, KeyPath steps, Wildcard ending)
    : root(std::move(root_key)),
      public_version(version),
      path(std::move(steps)),
      wildcard(ending),
      end(root.derive(path)) {}

bool KeyExpression::ranged() const {
    return derived() != nullptr && derived()->wildcard != Wildcard::none;
}

KeyForm KeyExpression::form() const {
    return derived() != nullptr ? KeyForm::compressed : std::get<SingleKey>(source).form;
}

std::optional<crypto::PublicKey> KeyExpression::at(std::uint32_t index, crypto::Workload workload) const {
    const DerivedKey* key = derived();
    if (key == nullptr) return std::get<SingleKey>(source).pair.public_key;
    if (!key->end) return std::nullopt;
    if (key->wildcard == Wildcard::none) return key->end->key().pair.public_key;
    if (index >= hardened) return std::nullopt;
    return key->end->child_key(key->wildcard == Wildcard::normal ? index : index | hardened, workload);
}

KeyExpression KeyExpression::reduced() const {
    const DerivedKey* key = derived();
    if (key == nullptr) {
        return {origin, SingleKey{{std::get<SingleKey>(source).pair.public_key, nullptr}, form()}};
    }
    if (!key->root.pair.secret) return *this;

    const auto is_hardened = [](std::uint32_t step) { return step >= hardened; };
    const auto rest = std::find_if(key->path.rbegin(), key->path.rend(), is_hardened).base();
    std::optional<KeyOrigin> new_origin = origin;
    ExtendedKey root = key->root;
    auto step = key->path.begin();
    for (; step != rest; ++step) {
        std::optional<ExtendedKey> child = root.child(*step);
        if (!child) break;
        if (!new_origin) new_origin = KeyOrigin{root.fingerprint(), {}};
        new_origin->path.push_back(*step);
        root = std::move(*child);
    }
    root.pair.secret.reset();
    return {new_origin, DerivedKey(root, key->public_version, KeyPath(step, key->path.end()), key->wildcard)};
}

std::string KeyExpression::text() const {
    const KeyExpression key = reduced();
    std::string out;
    if (key.origin) out = fmt::format("[{}{}]", to_hex(key.origin->master), path_text(key.origin->path));
    const DerivedKey* extended = key.derived();
    if (extended == nullptr) {
        return out + to_hex(serialize(std::get<SingleKey>(key.source).pair.public_key, form()));
    }
    out += extended->root.public_text(extended->public_version) + path_text(extended->path);
    if (ranged()) out += extended->wildcard == Wildcard::normal ? "/*" : "/*h";
    return out;
}

Result<ParsedKey> parse_key_expression(std::string_view text, const AddressFormat& format) {
    const Result<std::optional<KeyOrigin>> origin = take_origin(text);
    if (!origin) return fail(origin.error());
    std::vector<std::string_view> steps = split(text, '/', 1 + max_path_steps);
    const std::string_view body = steps.front();
    steps.erase(steps.begin());
    if (body.empty()) return invalid("a key is missing");

    if (const Result<Bytes> bytes = from_hex(body)) {
        const std::optional<SingleKey> key = parse_public_key(*bytes);
        if (!key) return invalid("a key in hex is not a valid public key");
        return parse_single(*origin, *key, !steps.empty());
    }
    const Result<DecodedKey> decoded = decode_key(body, format);
    if (!decoded) {
        const Error& error = decoded.error();
        return error.code == ErrorCode::not_found ? invalid(error.message) : fail(error);
    }
    if (const auto* wif = std::get_if<WifKey>(&*decoded)) {
        const KeyForm form = wif->compressed ? KeyForm::compressed : KeyForm::uncompressed;
        return parse_single(*origin, {wif->pair, form}, !steps.empty());
    }
    return parse_derived(*origin, std::get<VersionedKey>(*decoded), std::move(steps), format);
}

}  // namespace petal::keys
