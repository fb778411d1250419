#include "petal/merkle_block.hpp"

#include <algorithm>
#include <bit>
#include <cassert>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "petal/network.hpp"

namespace petal {
namespace {

/// A place in a block's Merkle tree. Leaves have height 0.
struct Node {
    unsigned height = 0;
    std::uint32_t index = 0;

    static Node root(std::uint32_t leaves) { return {static_cast<unsigned>(std::bit_width(leaves - 1)), 0}; }

    [[nodiscard]] Node left() const { return {height - 1, index * 2}; }
    [[nodiscard]] Node right() const { return {height - 1, index * 2 + 1}; }
    [[nodiscard]] std::uint32_t first_leaf() const { return index << height; }

    friend bool operator<(Node a, Node b) {
        return std::pair(a.height, a.index) < std::pair(b.height, b.index);
    }
};

/// Writes the partial tree for some ascending positions. `HashOf` gives the hash of a node that is not
/// opened.
template <typename HashOf>
class TreeWriter {
public:
    TreeWriter(MerkleBlock& proof, const HashOf& hash_of) : proof_(proof), hash_of_(hash_of) {}

    /// `matches` are those at or below the node.
    void write(Node node, std::span<const std::uint32_t> matches) {
        write_flag(!matches.empty());
        if (matches.empty() || node.height == 0) {
            proof_.hashes.push_back(hash_of_(node));
            return;
        }
        const std::uint32_t middle = node.right().first_leaf();
        const auto split = std::lower_bound(matches.begin(), matches.end(), middle);
        write(node.left(), {matches.begin(), split});
        if (middle < proof_.transaction_count) write(node.right(), {split, matches.end()});
    }

private:
    void write_flag(bool flag) {
        if (flags_written_ % 8 == 0) proof_.flags.push_back(0);
        if (flag) proof_.flags.back() |= static_cast<std::uint8_t>(1U << flags_written_ % 8);
        ++flags_written_;
    }

    MerkleBlock& proof_;
    const HashOf& hash_of_;
    std::size_t flags_written_ = 0;
};

template <typename HashOf>
MerkleBlock write_proof(const BlockHeader& header, std::uint32_t leaves,
                        std::span<const std::uint32_t> matches, const HashOf& hash_of) {
    MerkleBlock proof{header, leaves, {}, {}};
    TreeWriter<HashOf>(proof, hash_of).write(Node::root(leaves), matches);
    return proof;
}

Hash256 subtree_hash(Node node, std::span<const Txid> all) {
    const std::span<const Txid> rest = all.subspan(node.first_leaf());
    if (node.height == 0) return rest.front().bytes;
    const auto leaves = static_cast<std::uint32_t>(std::min(rest.size(), std::size_t{1} << node.height));
    Hash256 hash = merkle_root(rest.first(leaves));
    // At the tree's right edge a subtree may be short, and rises by being hashed with itself.
    for (unsigned height = Node::root(leaves).height; height < node.height; ++height) {
        hash = crypto::sha256d({hash, hash});
    }
    return hash;
}

/// What a chain's blocks can hold.
struct Limits {
    std::uint32_t transactions = MerkleBlock::max_transactions;
    std::uint32_t transaction_bytes = PeerProtocol{}.max_transaction_bytes;
    /// Litecoin's supply, which covers Bitcoin's.
    Amount money = 84'000'000 * satoshis_per_coin;
};

/// Whether a node's two children, joined, are a transaction that a block could hold. Its txid would then be
/// the node's hash, and its halves could pass for txids (BIP54). Random bytes qualify once in about 2^56.
bool could_be_transaction(const Hash256& left, const Hash256& right, const Limits& limits) {
    // 64 bytes have room for one input only, and its count follows the version.
    if (left[4] != 1) return false;
    constexpr std::uint32_t min_output_size = 9;
    const std::uint32_t max_outputs = limits.transaction_bytes / min_output_size;

    const std::array<Hash256, 2> children{left, right};
    const Result<Transaction> tx = Transaction::decode(std::bit_cast<std::array<std::uint8_t, 64>>(children));
    return tx && !tx->outputs().empty() && tx->amounts_within(limits.money) &&
           (tx->inputs().front().previous.index < max_outputs || tx->is_coinbase());
}

struct KnownNode {
    Node node;
    Hash256 hash;
};

/// Walks an untrusted partial tree once. The limit on transactions holds the depth to 15 on Bitcoin, and to
/// 27 on any chain.
class TreeReader {
public:
    /// If `known` is given, every node that the walk meets is added to it, and the tree is taken to be as
    /// deep as it says.
    TreeReader(const MerkleBlock& proof, const Limits& limits, std::vector<KnownNode>* known = nullptr)
        : proof_(proof), limits_(limits), known_(known) {}

    Result<std::vector<MerkleBlock::Match>> verify() && {
        if (proof_.transaction_count > limits_.transactions) {
            return fail(
                ErrorCode::invalid_proof,
                fmt::format("a Merkle proof claims more than the {} transactions that a block can hold",
                            limits_.transactions));
        }
        if (const char* const fault = find_fault()) {
            return fail(ErrorCode::invalid_proof, fmt::format("a Merkle proof {}", fault));
        }
        if (ambiguous_)
            return fail(ErrorCode::ambiguous_proof,
                        "a Merkle proof has an inner node that is a 64-byte transaction");
        return std::move(matches_);
    }

private:
    const char* find_fault() {
        if (proof_.transaction_count == 0) return "claims a block of no transactions";
        if (proof_.hashes.size() > proof_.transaction_count) return "has more hashes than transactions";
        if (proof_.flags.size() * 8 < proof_.hashes.size()) return "has fewer flag bits than hashes";

        const Hash256 root = read(Node::root(proof_.transaction_count));
        if (fault_ != nullptr) return fault_;
        // The last byte's padding is not checked, as in Bitcoin Core.
        if ((flags_read_ + 7) / 8 != proof_.flags.size()) return "has flag bytes left over";
        if (hashes_read_ != proof_.hashes.size()) return "has hashes left over";
        if (root != proof_.header.merkle_root) return "does not lead to its header's Merkle root";
        return nullptr;
    }

    /// The node's hash, which means nothing once there is a fault.
    Hash256 read(Node node) {
        if (fault_ != nullptr) return {};
        if (flags_read_ == proof_.flags.size() * 8) return refuse("runs out of flag bits");
        const bool has_match = (proof_.flags[flags_read_ / 8] >> flags_read_ % 8 & 1) != 0;
        ++flags_read_;

        const Hash256 hash = has_match && node.height > 0 ? read_children(node) : read_hash();
        if (has_match && node.height == 0) matches_.push_back({Txid{hash}, node.index});
        if (known_ != nullptr) known_->push_back({node, hash});
        return hash;
    }

    Hash256 read_hash() {
        if (hashes_read_ == proof_.hashes.size()) return refuse("runs out of hashes");
        return proof_.hashes[hashes_read_++];
    }

    Hash256 read_children(Node node) {
        const bool has_right = node.right().first_leaf() < proof_.transaction_count;
        const Hash256 left = read(node.left());
        const Hash256 right = has_right ? read(node.right()) : left;
        if (fault_ != nullptr) return {};
        // CVE-2012-2459: a block's last txids can be repeated without changing its root.
        if (has_right && left == right) return refuse("has a node whose two children are equal");
        ambiguous_ = ambiguous_ || (known_ == nullptr && could_be_transaction(left, right, limits_));
        return crypto::sha256d({left, right});
    }

    Hash256 refuse(const char* fault) {
        fault_ = fault;
        return {};
    }

    const MerkleBlock& proof_;
    Limits limits_;
    std::vector<KnownNode>* known_;
    std::vector<MerkleBlock::Match> matches_;
    std::size_t flags_read_ = 0;
    std::size_t hashes_read_ = 0;
    const char* fault_ = nullptr;
    bool ambiguous_ = false;
};

}  // namespace

Result<MerkleBlock> MerkleBlock::decode(ByteView payload) {
    Reader reader(payload);
    MerkleBlock proof{BlockHeader::read(reader), reader.integer<std::uint32_t>(), {}, {}};
    proof.hashes.resize(reader.count(sizeof(Hash256)));
    for (Hash256& hash : proof.hashes) hash = reader.hash();
    proof.flags = to_bytes(reader.sized_bytes());
    if (!reader.ok()) return fail(ErrorCode::malformed, "a Merkle proof is cut short, or has a bad count");
    if (!reader.finished()) return fail(ErrorCode::malformed, "bytes follow the end of a Merkle proof");
    return proof;
}

Bytes MerkleBlock::encode() const {
    constexpr std::size_t most_count_bytes = 4 + 5 + 5;
    Bytes payload;
    payload.reserve(BlockHeader::size + most_count_bytes + hashes.size() * sizeof(Hash256) + flags.size());
    Writer writer(payload);
    writer.bytes(header.encode());
    writer.integer(transaction_count);
    writer.compact_size(hashes.size());
    for (const Hash256& hash : hashes) writer.bytes(hash);
    writer.sized_bytes(flags);
    return payload;
}

MerkleBlock MerkleBlock::build(const BlockHeader& header, std::span<const Txid> all,
                               std::span<const std::uint32_t> matched_positions) {
    assert(!all.empty() && std::is_sorted(matched_positions.begin(), matched_positions.end()));
    assert(matched_positions.empty() || matched_positions.back() < all.size());
    return write_proof(header, static_cast<std::uint32_t>(all.size()), matched_positions,
                       [all](Node node) { return subtree_hash(node, all); });
}

Result<std::vector<MerkleBlock::Match>> MerkleBlock::verify() const {
    return TreeReader(*this, {}).verify();
}

Result<std::vector<MerkleBlock::Match>> MerkleBlock::verify(const Network& network) const {
    const PeerProtocol& protocol = network.protocol;
    return TreeReader(*this, {protocol.max_block_bytes / min_transaction_size, protocol.max_transaction_bytes,
                              network.max_money})
        .verify();
}

Result<std::vector<MerkleBlock>> MerkleBlock::single_proofs(std::span<const std::uint32_t> positions) const {
    std::vector<KnownNode> known;
    constexpr Limits any_chain{.transactions = UINT32_MAX / min_transaction_size};
    const Result<std::vector<Match>> matches = TreeReader(*this, any_chain, &known).verify();
    if (!matches) return fail(matches.error());

    // The walk met both children of each node above a match, and those are all that the match's proof needs.
    std::sort(known.begin(), known.end(),
              [](const KnownNode& a, const KnownNode& b) { return a.node < b.node; });
    const auto hash_of = [&known](Node node) {
        const auto before = [node](const KnownNode& other) { return other.node < node; };
        return std::partition_point(known.begin(), known.end(), before)->hash;
    };

    std::vector<MerkleBlock> proofs;
    proofs.reserve(positions.size());
    for (const std::uint32_t position : positions) {
        const auto before = [position](const Match& other) { return other.position < position; };
        const auto match = std::partition_point(matches->begin(), matches->end(), before);
        if (match == matches->end() || match->position != position) {
            return fail(ErrorCode::invalid_argument,
                        fmt::format("the Merkle proof has no match at position {}", position));
        }
        proofs.push_back(write_proof(header, transaction_count, {&position, 1}, hash_of));
    }
    return proofs;
}

}  // namespace petal
