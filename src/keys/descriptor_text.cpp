// The grammar of descriptors, read and written.
#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "keys/descriptor.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/invalid.hpp"
#include "primitives/address.hpp"
#include "primitives/bech32.hpp"

namespace petal::keys {
namespace {

constexpr std::size_t max_bare_multisig_keys = 3;  // BIP383
constexpr std::size_t max_multisig_keys = 20;      // BIP383
constexpr std::size_t max_multi_a_keys = 999;      // BIP387
constexpr std::size_t max_redeem_script_size = 520;
constexpr std::size_t max_script_size = 10'000;  // A longer one can never be spent.
constexpr std::size_t max_tree_depth = 128;      // BIP341

/// Where an expression stands. Each is a bit, so that they can form a set.
enum Context : unsigned { at_top = 1, in_sh = 2, in_wsh = 4, in_tr = 8 };

struct Grammar {
    Function function;
    std::string_view name;
    unsigned contexts;
};

constexpr std::array<Grammar, 14> grammar{{
    {Function::pk, "pk", at_top | in_sh | in_wsh | in_tr},
    {Function::pkh, "pkh", at_top | in_sh | in_wsh | in_tr},
    {Function::wpkh, "wpkh", at_top | in_sh},
    {Function::combo, "combo", at_top},
    {Function::multi, "multi", at_top | in_sh | in_wsh},
    {Function::sortedmulti, "sortedmulti", at_top | in_sh | in_wsh},
    {Function::multi_a, "multi_a", in_tr},
    {Function::sortedmulti_a, "sortedmulti_a", in_tr},
    {Function::sh, "sh", at_top},
    {Function::wsh, "wsh", at_top | in_sh},
    {Function::tr, "tr", at_top},
    {Function::rawtr, "rawtr", at_top},
    {Function::addr, "addr", at_top},
    {Function::raw, "raw", at_top},
}};

std::string_view place_of(Context context) {
    if (context == at_top) return "at the top level";
    return context == in_sh ? "inside sh()" : context == in_wsh ? "inside wsh()" : "inside tr()";
}

/// BIP379's fragments and wrappers.
bool is_miniscript(std::string_view name) {
    constexpr std::array<std::string_view, 17> fragments{
        "pk_k",  "pk_h",  "older", "after", "sha256", "hash256", "ripemd160", "hash160", "andor",
        "and_v", "and_b", "and_n", "or_b",  "or_c",   "or_d",    "or_i",      "thresh"};
    return name.find(':') != std::string_view::npos ||
           std::count(fragments.begin(), fragments.end(), name) != 0;
}

/// BIP380: the characters that a descriptor may hold, in the order that its checksum numbers them.
constexpr std::string_view character_set =
    "0123456789()[],'/*abcdefgh@:$%{}IJKLMNOPQRSTUVWXYZ&+-.;<=>?!^_|~ijklmnopqrstuvwxyzABCDEFGH`#\"\\ ";

/// The body holds only characters of the set.
std::string checksum_of(std::string_view body) {
    bech32::Checksum<8> checksum({0xf5dee51989, 0xa9fdca3312, 0x1bab10e32d, 0x3706b1677a, 0x644d626ffd});
    for (std::size_t start = 0; start < body.size(); start += 3) {
        std::size_t groups = 0;
        for (const char character : body.substr(start, 3)) {
            const std::size_t position = character_set.find(character);
            checksum.add(position % 32);
            groups = groups * 3 + position / 32;
        }
        checksum.add(groups);
    }
    return checksum.finish(1);
}

tl::unexpected<Error> too_long() {
    return invalid(fmt::format("a descriptor may have at most {} characters", Descriptor::max_length));
}

/// Reads one multipath alternative by recursive descent. Errors give positions, never the text.
class Parser {
public:
    Parser(std::string_view text, const AddressFormat& format, std::vector<ParsedKey>& keys,
           std::size_t alternative)
        : text_(text), format_(format), keys_(keys), alternative_(alternative) {}

    Result<Expression> descriptor() {
        Result<Expression> tree = script(at_top);
        if (tree && position_ != text_.size()) return expected("the end of the descriptor");
        return tree;
    }

private:
    bool take(char character) {
        if (!text_.substr(position_).starts_with(character)) return false;
        ++position_;
        return true;
    }

    /// Everything up to the next punctuation.
    std::string_view word() {
        const std::size_t start = position_;
        position_ = std::min(text_.find_first_of("(){},", start), text_.size());
        return text_.substr(start, position_ - start);
    }

    [[nodiscard]] tl::unexpected<Error> expected(std::string_view what) const {
        if (position_ == text_.size())
            return invalid(fmt::format("the descriptor ends early: expected {}", what));
        return invalid(fmt::format("expected {} at character {}", what, position_ + 1));
    }

    Result<Expression> script(Context context) {
        const std::size_t start = position_;
        const std::string_view name = word();
        const auto* const rule = std::find_if(grammar.begin(), grammar.end(),
                                              [&](const Grammar& known) { return known.name == name; });
        if (rule == grammar.end()) {
            if (context != at_top && is_miniscript(name)) {
                return fail(ErrorCode::unsupported,
                            "miniscript is not supported; watch the wallet's addresses instead");
            }
            position_ = start;
            return expected("a script function such as wpkh, pkh, tr or sortedmulti");
        }
        if ((rule->contexts & context) == 0) {
            return invalid(fmt::format("{}() cannot stand {}", rule->name, place_of(context)));
        }
        if (!take('(')) return expected("'('");
        Expression node{.function = rule->function, .segwit = !format_.bech32_prefix.empty()};
        if (const Result<void> read = arguments(node, context); !read) return fail(read.error());
        if (!take(')')) return expected("')'");
        return node;
    }

    Result<void> arguments(Expression& node, Context context) {
        switch (node.function) {
            case Function::sh:
                return add_child(node, script(in_sh));
            case Function::wsh:
                return add_child(node, script(in_wsh));
            case Function::wpkh:
                return add_key(node, in_wsh);  // Both are segwit version 0, with the same rule for keys.
            case Function::rawtr:
                return add_key(node, in_tr);
            case Function::tr:
                if (Result<void> key = add_key(node, in_tr); !key || !take(',')) return key;
                return add_child(node, script_tree(0));
            case Function::multi:
            case Function::sortedmulti:
            case Function::multi_a:
            case Function::sortedmulti_a:
                return multisig(node, context);
            case Function::addr:
                return address_expression(word(), format_).map([&](Expression read) {
                    node = std::move(read);
                });
            case Function::raw:
                node.script = from_hex(word()).value_or(Bytes{});
                if (!node.script.empty() && node.script.size() <= max_script_size) return {};
                return invalid(fmt::format("raw() takes a script of 1 to {} bytes in hex", max_script_size));
            default:
                return add_key(node, context);
        }
    }

    static Result<void> add_child(Expression& node, Result<Expression> child) {
        if (!child) return fail(child.error());
        node.children.push_back(std::move(*child));
        return {};
    }

    Result<Expression> script_tree(std::size_t depth) {
        if (!take('{')) return script(in_tr);
        if (depth == max_tree_depth) {
            return invalid(fmt::format("a script tree may be at most {} levels deep", max_tree_depth));
        }
        Expression branch{Function::branch};
        for (const char after : {',', '}'}) {
            if (const Result<void> side = add_child(branch, script_tree(depth + 1)); !side) {
                return fail(side.error());
            }
            if (!take(after)) return expected(fmt::format("'{}'", after));
        }
        return branch;
    }

    Result<void> multisig(Expression& node, Context context) {
        const std::size_t limit = context == at_top  ? max_bare_multisig_keys
                                  : context == in_tr ? max_multi_a_keys
                                                     : max_multisig_keys;
        node.threshold = parse_number<std::uint32_t>(word()).value_or(0);
        std::size_t script_size = 3;  // Two small numbers and OP_CHECKMULTISIG.
        while (take(',')) {
            if (node.keys.size() == limit) {
                return invalid(
                    fmt::format("a multisig {} may have at most {} keys", place_of(context), limit));
            }
            if (Result<void> key = add_key(node, context); !key) return key;
            script_size += node.keys.back().form() == KeyForm::uncompressed ? 66 : 34;
        }
        if (node.threshold == 0 || node.threshold > node.keys.size()) {
            return invalid("a multisig starts with its threshold, a number from 1 to its number of keys");
        }
        if (context == in_sh && script_size > max_redeem_script_size) {
            return invalid("a multisig inside sh() must fit in 520 bytes, which is 15 compressed keys");
        }
        return {};
    }

    Result<void> add_key(Expression& node, Context context) {
        const std::size_t start = position_;
        Result<KeyExpression> key = next_key(context);
        if (!key) {
            return fail(key.error().code, fmt::format("at character {}, {}", start + 1, key.error().message));
        }
        node.keys.push_back(std::move(*key));
        return {};
    }

    Result<KeyExpression> next_key(Context context) {
        const std::string_view text = word();
        if (take('(')) {
            if (text == "musig") return fail(ErrorCode::unsupported, "musig() is not supported");
            return invalid("a function stands where a key should");
        }
        if (keys_read_ == keys_.size()) {
            if (const Result<void> decoded = decode(text); !decoded) return fail(decoded.error());
        }
        const std::vector<KeyExpression>& choices = keys_[keys_read_++].alternatives;
        KeyExpression key = choices[std::min(alternative_, choices.size() - 1)];

        if (key.form() == KeyForm::uncompressed && (context == in_wsh || context == in_tr)) {
            return invalid("segwit and taproot take no uncompressed key");
        }
        if (key.form() == KeyForm::x_only && context != in_tr)
            return invalid("only taproot takes an x-only key");
        if (auto* single = std::get_if<SingleKey>(&key.source);
            single && single->pair.secret && context == in_tr) {
            single->form = KeyForm::x_only;  // As Bitcoin Core writes the public key of a WIF here.
        }
        return key;
    }

    Result<void> decode(std::string_view key_text) {
        if (keys_.size() == Descriptor::max_keys) {
            return invalid(fmt::format("the descriptor passes the limit of {} keys", Descriptor::max_keys));
        }
        Result<ParsedKey> key = parse_key_expression(key_text, format_);
        if (!key) return fail(key.error());
        if (key->type) {
            return invalid(
                "a descriptor takes only xpub or tpub keys; give a ypub, zpub or their like on its own");
        }
        keys_.push_back(std::move(*key));
        return {};
    }

    std::string_view text_;
    const AddressFormat& format_;
    /// Filled by the parser of the first alternative, so that the others decode and derive nothing.
    std::vector<ParsedKey>& keys_;
    std::size_t alternative_;
    std::size_t position_ = 0;
    std::size_t keys_read_ = 0;
};

/// The text before the checksum, once its length, its characters and any checksum have passed.
Result<std::string_view> checked_body(std::string_view text) {
    if (text.size() > Descriptor::max_length) return too_long();
    // The set has a blank, but no expression takes one.
    if (const std::size_t bad = std::min(text.find_first_not_of(character_set), text.find(' '));
        bad != std::string_view::npos) {
        return invalid(
            fmt::format("character {} of the descriptor is a blank, or is not plain ASCII", bad + 1));
    }
    const std::size_t mark = text.find('#');
    const std::string_view body = text.substr(0, mark);
    if (mark != std::string_view::npos && text.substr(mark + 1) != checksum_of(body)) {
        return invalid(
            "the descriptor does not match the checksum after its '#'; copy it again from its source");
    }
    return body;
}

void write(std::string& out, const Expression& node) {
    const bool is_branch = node.function == Function::branch;
    for (const Grammar& rule : grammar) {
        if (rule.function == node.function) out += rule.name;
    }
    out += is_branch ? '{' : '(';
    // Each argument is followed by a comma, and the last comma becomes the closing bracket.
    if (!node.script.empty())
        out += (node.function == Function::addr ? node.address : to_hex(node.script)) + ',';
    if (node.threshold != 0) out += std::to_string(node.threshold) + ',';
    for (const KeyExpression& key : node.keys) out += key.text() + ',';
    for (const Expression& child : node.children) {
        write(out, child);
        out += ',';
    }
    out.back() = is_branch ? '}' : ')';
}

}  // namespace

Result<Expression> address_expression(std::string_view text, const AddressFormat& format) {
    Result<Bytes> script = decode_address(text, format);
    if (script) {
        std::string address = encode_address(*script, format).value_or(std::string(text));
        return Expression{
            .function = Function::addr, .script = std::move(*script), .address = std::move(address)};
    }
    const auto knows_it = [&](const Network& network) {
        const Result<Bytes> read = decode_address(text, network.addresses);
        return read || read.error().code == ErrorCode::unsupported;
    };
    const std::vector<Network>& networks = Network::built_in();
    const bool foreign = script.error().code == ErrorCode::invalid_argument &&
                         std::any_of(networks.begin(), networks.end(), knows_it);
    return fail(foreign ? foreign_address_error() : script.error());
}

Result<std::vector<Expression>> parse_descriptor(std::string_view text, const AddressFormat& format) {
    const Result<std::string_view> body = checked_body(text);
    if (!body) return fail(body.error());

    std::vector<ParsedKey> keys;
    std::vector<Expression> trees;
    std::size_t alternatives = 1;
    while (trees.size() < alternatives) {
        Result<Expression> tree = Parser(*body, format, keys, trees.size()).descriptor();
        if (!tree) return fail(tree.error());
        // Public keys, origins and a checksum lengthen the text, and what is written must be readable again.
        if (text.size() > Descriptor::max_length / 2 &&
            write_descriptor(*tree).size() > Descriptor::max_length) {
            return too_long();
        }
        trees.push_back(std::move(*tree));
        for (const ParsedKey& key : keys) {
            const std::size_t count = key.alternatives.size();
            if (alternatives == 1) alternatives = count;
            if (count != 1 && count != alternatives) {
                return invalid("every <;> step of a descriptor must list the same number of indexes");
            }
        }
    }
    return trees;
}

std::string write_descriptor(const Expression& tree) {
    std::string body;
    write(body, tree);
    return body + '#' + checksum_of(body);
}

}  // namespace petal::keys
