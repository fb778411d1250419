// The messages of Xthin and of Graphene version 6, as Bitcoin Unlimited 1.9.1 writes them.
#pragma once

#include <string_view>

#include "petal/bloom_filter.hpp"
#include "petal/iblt.hpp"
#include "petal/relay.hpp"
#include "relay/short_ids.hpp"
#include "relay/txid_filter.hpp"

namespace petal::relay {

/// Bitcoin Unlimited refuses a Graphene block that was made for a larger mempool.
inline constexpr std::uint64_t max_mempool_size = 10'000'000;

/// Witnesses can make a block four times its size without them.
inline constexpr std::uint64_t witness_scale = 4;

/// What its witnesses add to a transaction on the wire, within a few bytes.
[[nodiscard]] std::size_t witness_size(const Transaction& tx);

/// A `getdata` for one whole block, which is answered with a `block`.
struct GetBlock {
    static constexpr std::string_view command = "getdata";
    BlockHash block;
    Witness witness = Witness::keep;
};

inline constexpr std::string_view block_command = "block";

struct GetXthin {
    static constexpr std::string_view command = "get_xthin";
    BlockHash block;
    /// Of the txids in the receiver's mempool.
    BloomFilter filter;
};

struct XthinBlock {
    static constexpr std::string_view command = "xthinblock";
    BlockHeader header;
    ShortIds ids;
    /// The coinbase, and those that missed the filter.
    std::vector<Transaction> transactions;
};

/// For when short IDs collide. The filter of the last `GetXthin` still holds.
struct GetThin {
    static constexpr std::string_view command = "get_thin";
    BlockHash block;
};

struct ThinBlock {
    static constexpr std::string_view command = "thinblock";
    BlockHeader header;
    std::vector<Txid> txids;
    std::vector<Transaction> transactions;
};

struct GetGraphene {
    static constexpr std::string_view command = "get_grblk";
    BlockHash block;
    std::uint64_t mempool_size = 0;
};

struct GrapheneBlock {
    static constexpr std::string_view command = "grblk";
    GrapheneKey key{};
    std::uint64_t nonce = 0;
    BlockHeader header;
    /// The coinbase, at least.
    std::vector<Transaction> transactions;
    /// Of the whole block. Nothing but `ranks` backs it, so it is not safe to reserve.
    std::uint64_t transaction_count = 0;
    std::uint64_t mempool_size = 0;
    /// The block position of each short ID, from the smallest up. Empty if the block is sorted by txid.
    std::vector<std::uint32_t> ranks;
    TxidFilter filter;
    Iblt table;
    /// The filter's false-positive rate: above 0, and at most 1.
    double rate = 1;
};

struct GetRecovery {
    static constexpr std::string_view command = "get_grrec";
    /// Of the receiver's candidates: the transactions that passed the block's filter. Always the fast kind.
    TxidFilter filter;
    std::uint64_t candidates = 0;
    BlockHash block;
};

struct Recovery {
    static constexpr std::string_view command = "grrec";
    /// Those that missed the receiver's filter. Bitcoin Unlimited sends those that matched it instead.
    std::vector<Transaction> transactions;
    Iblt table;
    BlockHash block;
};

/// Both protocols ask again in the same way, each with its own short IDs.
enum class Protocol : std::uint8_t { xthin, graphene };

template <Protocol Kind>
struct GetMissing {
    static constexpr std::string_view command = Kind == Protocol::xthin ? "get_xblocktx" : "get_grblktx";
    BlockHash block;
    /// Ascending.
    ShortIds ids;
};

template <Protocol Kind>
struct Missing {
    static constexpr std::string_view command = Kind == Protocol::xthin ? "xblocktx" : "grblktx";
    BlockHash block;
    std::vector<Transaction> transactions;
};

/// Takes any of the messages above.
template <typename T>
[[nodiscard]] Message encode(const T& message);

/// Decodes exactly one payload, or fails with `ErrorCode::malformed`. Takes any of the messages above, or a
/// `Block`. Time and memory are in proportion to the payload.
template <typename T>
[[nodiscard]] Result<T> decode(ByteView payload, const Terms& terms);

/// Fails with `ErrorCode::invalid_argument` if the message is about any other block.
[[nodiscard]] Result<void> check_subject(const Message& message, const BlockHash& block);

}  // namespace petal::relay
