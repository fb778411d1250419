// The peer-to-peer messages that Petal speaks, and their payloads. Framing is the transport's job.
// To add one, put its struct in `Message` and give it a `Codec` in codecs.hpp.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "petal/block.hpp"
#include "petal/bloom_filter.hpp"
#include "petal/compact_filter.hpp"
#include "petal/merkle_block.hpp"
#include "petal/peer_protocol.hpp"

namespace petal::wire {

/// The first version to which nodes send `sendaddrv2`.
inline constexpr std::int32_t protocol_version = 70016;

namespace service {
inline constexpr std::uint64_t network = 1U << 0;           ///< Keeps every block.
inline constexpr std::uint64_t bloom = 1U << 2;             ///< BIP111
inline constexpr std::uint64_t witness = 1U << 3;           ///< BIP144
inline constexpr std::uint64_t compact_filters = 1U << 6;   ///< BIP157
inline constexpr std::uint64_t network_limited = 1U << 10;  ///< BIP159: keeps at least 288 blocks.
inline constexpr std::uint64_t p2p_v2 = 1U << 11;           ///< BIP324
}  // namespace service

// Bitcoin Core's limits, from net.h, net_processing.cpp and netaddress.h.
inline constexpr std::size_t max_payload_size = 4'000'000;
inline constexpr std::size_t max_inv_items = 50'000;
inline constexpr std::size_t max_locator_hashes = 101;
inline constexpr std::size_t max_headers = 2'000;
inline constexpr std::size_t max_addresses = 1'000;
inline constexpr std::size_t max_address_size = 512;
inline constexpr std::size_t max_user_agent_size = 256;
inline constexpr std::size_t max_filter_element_size = BloomFilter::max_element_size;
/// The most blocks that one `getcfilters`, and one `getcfheaders`, may cover (BIP157).
inline constexpr std::size_t max_cfilters = 1'000;
inline constexpr std::size_t max_cfheaders = 2'000;
/// Bitcoin's limit on a block without its witnesses. Petal asks for no other kind, and on any chain it takes
/// no larger `block` from a peer that was asked for none.
inline constexpr std::size_t max_stripped_block_size = 1'000'000;

/// What decoding needs to know of a connection. The default is Bitcoin's.
struct Dialect {
    PeerProtocol protocol;
    bool block_requested = false;

    /// The most of one block that is taken from a peer.
    [[nodiscard]] std::size_t held_bytes() const {
        return std::min(protocol.max_block_bytes, protocol.max_held_bytes);
    }
};

/// Both of its addresses are sent as zeros, and ignored on arrival.
struct Version {
    std::int32_t protocol = protocol_version;
    std::uint64_t services = 0;
    std::int64_t time = 0;
    std::uint64_t nonce = 0;
    /// As the peer sent it: pass it through `printable`.
    std::string user_agent;
    std::int32_t height = 0;
    /// False holds back transaction announcements until a filter is loaded.
    bool relay = false;
};

struct Verack {};
struct SendAddrV2 {};
struct SendHeaders {};
struct GetAddr {};
struct Mempool {};
struct FilterClear {};

struct Ping {
    std::uint64_t nonce = 0;
};

struct Pong {
    std::uint64_t nonce = 0;
};

struct FeeFilter {
    std::int64_t sat_per_kvb = 0;
};

/// BIP61, which Bitcoin Core has dropped. Pass the text through `printable`.
struct Reject {
    std::string command;
    std::uint8_t code = 0;
    std::string reason;
    /// Of a transaction or a block, its hash.
    Bytes subject;
};

/// Any other value may arrive too.
enum class InvType : std::uint32_t {
    tx = 1,
    block = 2,
    filtered_block = 3,
    witness_tx = 0x4000'0001,
    witness_block = 0x4000'0002,
};

struct InvItem {
    InvType type = InvType::tx;
    Hash256 hash{};

    friend bool operator==(const InvItem&, const InvItem&) = default;
};

struct Inv {
    std::vector<InvItem> items;
};

struct GetData {
    std::vector<InvItem> items;
};

struct NotFound {
    std::vector<InvItem> items;
};

struct GetHeaders {
    /// Newest first.
    std::vector<BlockHash> locator;
    /// Zero asks for as many as the peer will send.
    BlockHash stop;
};

struct Headers {
    std::vector<BlockHeader> headers;
};

struct FilterLoad {
    BloomFilter filter;
};

struct FilterAdd {
    Bytes element;
};

/// Sent with whatever witnesses it has.
struct Tx {
    Transaction tx;
};

/// Asks for one `CFilter` for each block from `start_height` to `stop`, both included.
struct GetCFilters {
    std::uint8_t type = CompactFilter::basic_type;
    std::uint32_t start_height = 0;
    BlockHash stop;
};

struct CFilter {
    std::uint8_t type = CompactFilter::basic_type;
    BlockHash block;
    /// Unchecked: see `CompactFilter::decode`.
    Bytes filter;
};

/// Asks for one `CFHeaders` that covers the blocks from `start_height` to `stop`, both included.
struct GetCFHeaders {
    std::uint8_t type = CompactFilter::basic_type;
    std::uint32_t start_height = 0;
    BlockHash stop;
};

struct CFHeaders {
    std::uint8_t type = CompactFilter::basic_type;
    BlockHash stop;
    /// The filter header of the block before the first, or zero if the first is the genesis block.
    Hash256 previous_header{};
    /// Oldest first.
    std::vector<Hash256> filter_hashes;
};

/// BIP155's network ids.
namespace network_id {
inline constexpr std::uint8_t ipv4 = 1;
inline constexpr std::uint8_t ipv6 = 2;
inline constexpr std::uint8_t tor_v3 = 4;
inline constexpr std::uint8_t i2p = 5;
inline constexpr std::uint8_t cjdns = 6;
}  // namespace network_id

struct NetAddress {
    std::uint32_t time = 0;
    std::uint64_t services = 0;
    /// A `network_id`, or one unknown to Petal. Once decoded, a known network's address has its right size.
    std::uint8_t network = network_id::ipv4;
    Bytes address;
    std::uint16_t port = 0;

    /// Whether it is IPv4 or IPv6, and of the right size.
    [[nodiscard]] bool is_ip() const;

    friend bool operator==(const NetAddress&, const NetAddress&) = default;
};

/// Carries IPv4 and IPv6 only; any other address is sent as `::`.
struct Addr {
    std::vector<NetAddress> addresses;
};

struct AddrV2 {
    std::vector<NetAddress> addresses;
};

/// A command that Petal does not speak. Its payload is dropped on arrival, and empty when sent.
struct Unknown {
    std::string command;
};

using Message =
    std::variant<Version, Verack, SendAddrV2, SendHeaders, GetAddr, Mempool, FilterClear, Ping, Pong,
                 FeeFilter, Inv, GetData, NotFound, GetHeaders, Headers, FilterLoad, FilterAdd, MerkleBlock,
                 Tx, Block, GetCFilters, CFilter, GetCFHeaders, CFHeaders, Addr, AddrV2, Reject, Unknown>;

/// For `Unknown`, the view lives as long as the message.
[[nodiscard]] std::string_view command_of(const Message& message);

/// The longest payload that can decode under this command, or nothing if the command is unknown.
[[nodiscard]] std::optional<std::size_t> payload_limit(std::string_view command, const Dialect& dialect = {});

/// Checks no limit: keeping within them is the sender's job.
[[nodiscard]] Bytes encode_payload(const Message& message);
/// The same, appended to `out`.
void append_payload(Bytes& out, const Message& message);

/// Fails with `ErrorCode::malformed` past a limit above, and on bytes missing or left over; only `version`
/// and `reject` may be longer or shorter. Memory is reserved only for items whose bytes are there. A `tx`
/// with neither inputs nor outputs gives `Unknown`: that is all a Litecoin node shows of one that lies in an
/// extension block.
[[nodiscard]] Result<Message> decode_payload(std::string_view command, ByteView payload,
                                             const Dialect& dialect = {});

}  // namespace petal::wire
