#include "keys/descriptor.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "keys/descriptor_tree.hpp"

namespace petal::keys {
namespace {

/// From about this many keys, a wallet's two chains repay the table that `Workload::many` builds.
constexpr std::size_t min_keys_for_table = 600;
/// Several milliseconds of work, against the tens of microseconds that a thread takes to start.
constexpr std::size_t min_keys_per_thread = 256;
constexpr std::size_t max_threads = 4;

void collect_keys(const Expression& node, std::vector<const KeyExpression*>& keys) {
    for (const KeyExpression& key : node.keys) keys.push_back(&key);
    for (const Expression& child : node.children) collect_keys(child, keys);
}

std::size_t count_wildcards(const Expression& tree) {
    const std::vector<const KeyExpression*> keys = tree.all_keys();
    return std::count_if(keys.begin(), keys.end(), [](const KeyExpression* key) { return key->ranged(); });
}

/// Runs `work` on this thread and on `threads - 1` others, or on fewer if the system has none to give.
template <typename Work>
void run_on_threads(std::size_t threads, const Work& work) {
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < threads; ++i) {
        others.push_back(std::async(std::launch::async | std::launch::deferred, work));
    }
    work();
    for (std::future<void>& other : others) other.get();
}

Result<void> reduce_keys(Expression& node) {
    for (KeyExpression& key : node.keys) {
        key = key.reduced();
        const DerivedKey* derived = key.derived();
        if (derived != nullptr && derived->wildcard == Wildcard::hardened_index) {
            return fail(
                ErrorCode::unsupported,
                "a path that ends in /*h needs the private key for every address, and Petal keeps none; "
                "watch a list of the addresses instead (Bitcoin Core's deriveaddresses makes one)");
        }
        if (derived != nullptr && !derived->end) {
            return fail(
                ErrorCode::invalid_argument,
                "a hardened step cannot be derived from a public key; give the account's xpub, with the "
                "hardened steps in its origin, as in [fingerprint/84h/0h/0h]xpub.../0/*");
        }
    }
    for (Expression& child : node.children) {
        if (Result<void> reduced = reduce_keys(child); !reduced) return reduced;
    }
    return {};
}

Bytes key_and_chain_code(const ExtendedKey& key) {
    Bytes bytes = to_bytes(key.pair.public_key.compressed());
    Writer(bytes).bytes(key.chain_code);
    return bytes;
}

Bytes key_identity(const KeyExpression& key) {
    const DerivedKey* derived = key.derived();
    if (derived != nullptr && derived->end && key.ranged()) {
        Bytes bytes = key_and_chain_code(derived->end->key());
        bytes.push_back(static_cast<std::uint8_t>(derived->wildcard));
        return bytes;
    }
    if (const auto fixed = key.at(0, crypto::Workload::few)) return serialize(*fixed, key.form());
    return to_bytes(bytes_of(key.text()));
}

void write_list(Writer& writer, const std::vector<Bytes>& items) {
    writer.compact_size(items.size());
    for (const Bytes& item : items) writer.sized_bytes(item);
}

void write_identity(Writer& writer, const Expression& node) {
    std::vector<Bytes> keys;
    keys.reserve(node.keys.size());
    for (const KeyExpression& key : node.keys) keys.push_back(key_identity(key));
    if (node.sorts_keys()) std::sort(keys.begin(), keys.end());

    writer.integer(static_cast<std::uint8_t>(node.function));
    writer.integer(node.threshold);
    write_list(writer, keys);
    writer.compact_size(node.children.size());
    for (const Expression& child : node.children) write_identity(writer, child);
}

}  // namespace

std::vector<const KeyExpression*> Expression::all_keys() const {
    std::vector<const KeyExpression*> found;
    collect_keys(*this, found);
    return found;
}

Result<std::vector<Descriptor>> Descriptor::parse(std::string_view text, const AddressFormat& format) {
    return parse_descriptor(text, format).map([](std::vector<Expression> trees) {
        return std::vector<Descriptor>(std::make_move_iterator(trees.begin()),
                                       std::make_move_iterator(trees.end()));
    });
}

Descriptor::Descriptor(Expression tree)
    : tree_(std::make_shared<const Expression>(std::move(tree))), ranged_(count_wildcards(*tree_) != 0) {}

std::vector<Bytes> Descriptor::scripts(std::uint32_t index) const {
    return build_scripts(*tree_, index);
}

std::vector<std::vector<Bytes>> Descriptor::scripts(std::uint32_t first, std::uint32_t count) const {
    if (!ranged_) return std::vector<std::vector<Bytes>>(count, scripts(first));

    const std::size_t keys = count * count_wildcards(*tree_);
    const auto workload = keys >= min_keys_for_table ? crypto::Workload::many : crypto::Workload::few;
    const std::size_t threads =
        std::min({keys / min_keys_per_thread, max_threads, std::size_t{std::thread::hardware_concurrency()}});
    // Stopping at the last index that exists also keeps `first + i` from wrapping.
    const std::size_t derivable = std::min(count, hardened - std::min(first, hardened));

    std::vector<std::vector<Bytes>> result(count);
    std::atomic<std::size_t> next = 0;
    run_on_threads(threads, [&] {
        for (std::size_t i = next++; i < derivable; i = next++) {
            result[i] = build_scripts(*tree_, first + static_cast<std::uint32_t>(i), workload);
        }
    });
    return result;
}

Result<Descriptor> Descriptor::to_public() const {
    if (!tree_->script.empty()) return *this;
    Expression tree = *tree_;
    return reduce_keys(tree).map([&] { return Descriptor(std::move(tree)); });
}

std::string Descriptor::text() const {
    return write_descriptor(*tree_);
}

std::vector<Bytes> Descriptor::extended_keys() const {
    std::vector<Bytes> keys;
    for (const KeyExpression* key : tree_->all_keys()) {
        const DerivedKey* derived = key->derived();
        if (derived != nullptr && derived->end) keys.push_back(key_and_chain_code(derived->end->key()));
    }
    std::sort(keys.begin(), keys.end());
    return keys;
}

Hash256 Descriptor::identity() const {
    const std::vector<Bytes> fixed = ranged_ ? std::vector<Bytes>{} : scripts(0);
    Bytes bytes;
    Writer writer(bytes);
    write_list(writer, fixed);
    if (fixed.empty()) write_identity(writer, *tree_);
    return crypto::sha256(bytes);
}

}  // namespace petal::keys
