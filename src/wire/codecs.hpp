// How each message's payload is read and written. Only messages.cpp includes this.
#pragma once

#include <algorithm>
#include <type_traits>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "wire/messages.hpp"

namespace petal::wire {

/// The longest CompactSize for any count that these messages allow.
inline constexpr std::size_t count_size = 3;
inline constexpr std::size_t hash_size = sizeof(Hash256);

/// Reads a count that is safe to reserve.
inline Result<std::size_t> read_count(Reader& reader, std::size_t min_item_size, std::size_t limit,
                                      std::string_view items) {
    if (const std::uint64_t claimed = Reader(reader).compact_size(); claimed > limit) {
        return fail(ErrorCode::malformed,
                    fmt::format("it has {} {}, and the limit is {}", claimed, items, limit));
    }
    return reader.count(min_item_size);
}

template <typename ReadItem, typename Item = std::invoke_result_t<ReadItem, Reader&>>
Result<std::vector<Item>> read_list(Reader& reader, std::size_t min_item_size, std::size_t limit,
                                    std::string_view items, ReadItem read_item) {
    return read_count(reader, min_item_size, limit, items).map([&](std::size_t count) {
        std::vector<Item> list;
        list.reserve(count);
        while (list.size() < count && reader.ok()) list.push_back(read_item(reader));
        return list;
    });
}

/// Makes a message of its one field.
template <typename T>
inline constexpr auto wrap = [](auto field) { return T{std::move(field)}; };

/// All that is particular to a message: its `command`, the `max_size` of its payload, and how to `read` and
/// `write` it. `read` may report a fault either in its result or by failing the reader. Where chains differ,
/// `max_size` is a function of the `Dialect`, and `read` may take that too.
template <typename T>
struct Codec;

template <typename T>
struct EmptyCodec {
    static constexpr std::size_t max_size = 0;
    static Result<T> read(Reader&) { return T{}; }
    static void write(Writer&, const T&) {}
};

template <typename T, typename Number, Number T::*Field>
struct NumberCodec {
    static constexpr std::size_t max_size = sizeof(Number);
    static Result<T> read(Reader& reader) { return T{reader.integer<Number>()}; }
    static void write(Writer& writer, const T& message) { writer.integer(message.*Field); }
};

template <typename T>
struct InventoryCodec {
    static constexpr std::size_t item_size = 4 + hash_size;
    static constexpr std::size_t max_size = count_size + max_inv_items * item_size;

    static Result<T> read(Reader& reader) {
        const auto read_item = [](Reader& from) {
            return InvItem{static_cast<InvType>(from.integer<std::uint32_t>()), from.hash()};
        };
        return read_list(reader, item_size, max_inv_items, "items", read_item).map(wrap<T>);
    }

    static void write(Writer& writer, const T& message) {
        writer.compact_size(message.items.size());
        for (const InvItem& item : message.items) {
            writer.integer(static_cast<std::uint32_t>(item.type));
            writer.bytes(item.hash);
        }
    }
};

// clang-format off
template <> struct Codec<Verack> : EmptyCodec<Verack> { static constexpr auto command = "verack"; };
template <> struct Codec<SendAddrV2> : EmptyCodec<SendAddrV2> { static constexpr auto command = "sendaddrv2"; };
template <> struct Codec<SendHeaders> : EmptyCodec<SendHeaders> { static constexpr auto command = "sendheaders"; };
template <> struct Codec<GetAddr> : EmptyCodec<GetAddr> { static constexpr auto command = "getaddr"; };
template <> struct Codec<Mempool> : EmptyCodec<Mempool> { static constexpr auto command = "mempool"; };
template <> struct Codec<FilterClear> : EmptyCodec<FilterClear> { static constexpr auto command = "filterclear"; };
template <> struct Codec<Inv> : InventoryCodec<Inv> { static constexpr auto command = "inv"; };
template <> struct Codec<GetData> : InventoryCodec<GetData> { static constexpr auto command = "getdata"; };
template <> struct Codec<NotFound> : InventoryCodec<NotFound> { static constexpr auto command = "notfound"; };
// clang-format on

template <>
struct Codec<Ping> : NumberCodec<Ping, std::uint64_t, &Ping::nonce> {
    static constexpr auto command = "ping";
};

template <>
struct Codec<Pong> : NumberCodec<Pong, std::uint64_t, &Pong::nonce> {
    static constexpr auto command = "pong";
};

template <>
struct Codec<FeeFilter> : NumberCodec<FeeFilter, std::int64_t, &FeeFilter::sat_per_kvb> {
    static constexpr auto command = "feefilter";
};

template <>
struct Codec<Version> {
    static constexpr auto command = "version";
    /// Today's fields take at most 344 bytes, and later protocols may append more.
    static constexpr std::size_t max_size = 1024;
    static constexpr std::size_t address_size = 26;

    /// As in Bitcoin Core, the message may end after any field from the first address on.
    static Result<Version> read(Reader& reader) {
        Version version;
        version.protocol = reader.integer<std::int32_t>();
        version.services = reader.integer<std::uint64_t>();
        version.time = reader.integer<std::int64_t>();
        reader.take(address_size);
        if (!reader.rest().empty()) {
            reader.take(address_size);
            version.nonce = reader.integer<std::uint64_t>();
        }
        if (!reader.rest().empty()) {
            const Result<std::size_t> size =
                read_count(reader, 1, max_user_agent_size, "bytes of user agent");
            if (!size) return fail(size.error());
            const ByteView text = reader.take(*size);
            version.user_agent.assign(text.begin(), text.end());
        }
        if (!reader.rest().empty()) version.height = reader.integer<std::int32_t>();
        version.relay = reader.rest().empty() || reader.integer<std::uint8_t>() != 0;
        reader.take(reader.rest().size());
        return version;
    }

    static void write(Writer& writer, const Version& version) {
        writer.integer(version.protocol);
        writer.integer(version.services);
        writer.integer(version.time);
        writer.bytes(std::array<std::uint8_t, 2 * address_size>{});
        writer.integer(version.nonce);
        writer.sized_bytes(bytes_of(version.user_agent));
        writer.integer(version.height);
        writer.integer<std::uint8_t>(version.relay ? 1 : 0);
    }
};

template <>
struct Codec<GetHeaders> {
    static constexpr auto command = "getheaders";
    static constexpr std::size_t max_size = 4 + count_size + (max_locator_hashes + 1) * hash_size;

    static Result<GetHeaders> read(Reader& reader) {
        const auto read_hash = [](Reader& from) { return BlockHash{from.hash()}; };
        reader.integer<std::int32_t>();  // A protocol version, which no node uses.
        return read_list(reader, hash_size, max_locator_hashes, "locator hashes", read_hash)
            .map([&](std::vector<BlockHash> locator) {
                return GetHeaders{std::move(locator), read_hash(reader)};
            });
    }

    static void write(Writer& writer, const GetHeaders& message) {
        writer.integer(protocol_version);
        writer.compact_size(message.locator.size());
        for (const BlockHash& hash : message.locator) writer.bytes(hash.bytes);
        writer.bytes(message.stop.bytes);
    }
};

template <>
struct Codec<Headers> {
    static constexpr auto command = "headers";
    /// Each header is followed by a transaction count of zero.
    static constexpr std::size_t item_size = BlockHeader::size + 1;
    static constexpr std::size_t max_size = count_size + max_headers * item_size;

    static Result<Headers> read(Reader& reader) {
        const auto read_header = [](Reader& from) {
            const BlockHeader header = BlockHeader::read(from);
            if (from.integer<std::uint8_t>() != 0) from.fail();
            return header;
        };
        return read_list(reader, item_size, max_headers, "headers", read_header).map(wrap<Headers>);
    }

    static void write(Writer& writer, const Headers& message) {
        writer.compact_size(message.headers.size());
        for (const BlockHeader& header : message.headers) {
            writer.bytes(header.encode());
            writer.compact_size(0);
        }
    }
};

inline ByteView take_rest(Reader& reader) {
    return reader.take(reader.rest().size());
}

template <>
struct Codec<Reject> {
    static constexpr auto command = "reject";
    /// Nodes cut the reason to 111 bytes, but not all of them.
    static constexpr std::size_t max_size = 4096;

    static Result<Reject> read(Reader& reader) {
        const auto read_text = [&] {
            const ByteView text = reader.sized_bytes();
            return std::string(text.begin(), text.end());
        };
        return Reject{read_text(), reader.integer<std::uint8_t>(), read_text(), to_bytes(take_rest(reader))};
    }

    static void write(Writer& writer, const Reject& message) {
        writer.sized_bytes(bytes_of(message.command));
        writer.integer(message.code);
        writer.sized_bytes(bytes_of(message.reason));
        writer.bytes(message.subject);
    }
};

template <>
struct Codec<FilterLoad> {
    static constexpr auto command = "filterload";
    static constexpr std::size_t max_size = count_size + BloomFilter::max_bytes + 4 + 4 + 1;

    static Result<FilterLoad> read(Reader& reader) {
        return BloomFilter::decode(take_rest(reader)).map(wrap<FilterLoad>);
    }
    static void write(Writer& writer, const FilterLoad& message) { writer.bytes(message.filter.encode()); }
};

template <>
struct Codec<FilterAdd> {
    static constexpr auto command = "filteradd";
    static constexpr std::size_t max_size = count_size + max_filter_element_size;

    static Result<FilterAdd> read(Reader& reader) { return FilterAdd{to_bytes(reader.sized_bytes())}; }
    static void write(Writer& writer, const FilterAdd& message) { writer.sized_bytes(message.element); }
};

template <>
struct Codec<MerkleBlock> {
    static constexpr auto command = "merkleblock";
    /// A hash for every transaction, and a flag bit for every node: under three for each transaction.
    static std::size_t max_size(const Dialect& dialect) {
        const std::size_t transactions = dialect.held_bytes() / MerkleBlock::min_transaction_size;
        const std::size_t count = transactions > UINT16_MAX ? 5 : count_size;
        return BlockHeader::size + 4 + 2 * count + transactions * hash_size + transactions * 3 / 8;
    }

    static Result<MerkleBlock> read(Reader& reader) { return MerkleBlock::decode(take_rest(reader)); }
    static void write(Writer& writer, const MerkleBlock& message) { writer.bytes(message.encode()); }
};

template <>
struct Codec<Tx> {
    static constexpr auto command = "tx";
    static std::size_t max_size(const Dialect& dialect) {
        return std::max<std::size_t>(max_payload_size, dialect.protocol.max_transaction_bytes);
    }

    static Result<Tx> read(Reader& reader, const Dialect& dialect) {
        return Transaction::read(reader, dialect.protocol.transactions).map(wrap<Tx>);
    }
    static void write(Writer& writer, const Tx& message) { message.tx.write(writer); }
};

template <>
struct Codec<Block> {
    static constexpr auto command = "block";
    static std::size_t max_size(const Dialect& dialect) {
        return dialect.block_requested ? dialect.held_bytes() : max_stripped_block_size;
    }

    static Result<Block> read(Reader& reader, const Dialect& dialect) {
        return Block::decode(take_rest(reader), dialect.protocol.transactions);
    }
    static void write(Writer& writer, const Block& message) { writer.bytes(message.encode()); }
};

template <typename T>
struct FilterRangeCodec {
    static constexpr std::size_t max_size = 1 + 4 + hash_size;

    static Result<T> read(Reader& reader) {
        return T{reader.integer<std::uint8_t>(), reader.integer<std::uint32_t>(), BlockHash{reader.hash()}};
    }

    static void write(Writer& writer, const T& message) {
        writer.integer(message.type);
        writer.integer(message.start_height);
        writer.bytes(message.stop.bytes);
    }
};

template <>
struct Codec<GetCFilters> : FilterRangeCodec<GetCFilters> {
    static constexpr auto command = "getcfilters";
};

template <>
struct Codec<GetCFHeaders> : FilterRangeCodec<GetCFHeaders> {
    static constexpr auto command = "getcfheaders";
};

template <>
struct Codec<CFilter> {
    static constexpr auto command = "cfilter";
    /// A size above 65,535 takes five bytes.
    static constexpr std::size_t max_size = 1 + hash_size + 5 + CompactFilter::max_size;

    static Result<CFilter> read(Reader& reader) {
        return CFilter{reader.integer<std::uint8_t>(), BlockHash{reader.hash()},
                       to_bytes(reader.sized_bytes())};
    }

    static void write(Writer& writer, const CFilter& message) {
        writer.integer(message.type);
        writer.bytes(message.block.bytes);
        writer.sized_bytes(message.filter);
    }
};

template <>
struct Codec<CFHeaders> {
    static constexpr auto command = "cfheaders";
    static constexpr std::size_t max_size = 1 + 2 * hash_size + count_size + max_cfheaders * hash_size;

    static Result<CFHeaders> read(Reader& reader) {
        CFHeaders message{reader.integer<std::uint8_t>(), BlockHash{reader.hash()}, reader.hash(), {}};
        return read_list(reader, hash_size, max_cfheaders, "filter hashes",
                         [](Reader& from) { return from.hash(); })
            .map([&](std::vector<Hash256> hashes) {
                message.filter_hashes = std::move(hashes);
                return std::move(message);
            });
    }

    static void write(Writer& writer, const CFHeaders& message) {
        writer.integer(message.type);
        writer.bytes(message.stop.bytes);
        writer.bytes(message.previous_header);
        writer.compact_size(message.filter_hashes.size());
        for (const Hash256& hash : message.filter_hashes) writer.bytes(hash);
    }
};

/// Ports alone are big-endian.
inline std::uint16_t swap_bytes(std::uint16_t port) {
    return static_cast<std::uint16_t>(port << 8 | port >> 8);
}

/// The size that BIP155 fixes for a network's addresses.
inline std::optional<std::size_t> address_size_of(std::uint8_t network) {
    switch (network) {
        case network_id::ipv4:
            return 4;
        case network_id::ipv6:
        case network_id::cjdns:
            return 16;
        case network_id::tor_v3:
        case network_id::i2p:
            return 32;
        default:
            return std::nullopt;
    }
}

template <>
struct Codec<Addr> {
    static constexpr auto command = "addr";
    static constexpr std::size_t ip_size = 16;
    static constexpr std::size_t item_size = 4 + 8 + ip_size + 2;
    static constexpr std::size_t max_size = count_size + max_addresses * item_size;
    static constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

    static NetAddress read_address(Reader& reader) {
        NetAddress address;
        address.time = reader.integer<std::uint32_t>();
        address.services = reader.integer<std::uint64_t>();
        const auto ip = reader.array<ip_size>();
        const bool ipv4 = std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), ip.begin());
        address.network = ipv4 ? network_id::ipv4 : network_id::ipv6;
        address.address = to_bytes(ByteView(ip).subspan(ipv4 ? ipv4_prefix.size() : 0));
        address.port = swap_bytes(reader.integer<std::uint16_t>());
        return address;
    }

    static Result<Addr> read(Reader& reader) {
        return read_list(reader, item_size, max_addresses, "addresses", read_address).map(wrap<Addr>);
    }

    static void write(Writer& writer, const Addr& message) {
        writer.compact_size(message.addresses.size());
        for (const NetAddress& address : message.addresses) {
            writer.integer(address.time);
            writer.integer(address.services);
            if (address.is_ip()) {
                if (address.network == network_id::ipv4) writer.bytes(ipv4_prefix);
                writer.bytes(address.address);
            } else {
                writer.bytes(std::array<std::uint8_t, ip_size>{});
            }
            writer.integer(swap_bytes(address.port));
        }
    }
};

template <>
struct Codec<AddrV2> {
    static constexpr auto command = "addrv2";
    static constexpr std::size_t min_item_size = 4 + 1 + 1 + 1 + 2;
    static constexpr std::size_t max_item_size = 4 + 9 + 1 + count_size + max_address_size + 2;
    static constexpr std::size_t max_size = count_size + max_addresses * max_item_size;

    static NetAddress read_address(Reader& reader) {
        NetAddress address;
        address.time = reader.integer<std::uint32_t>();
        address.services = reader.compact_size();
        address.network = reader.integer<std::uint8_t>();
        const ByteView bytes = reader.sized_bytes();
        if (bytes.size() > max_address_size ||
            bytes.size() != address_size_of(address.network).value_or(bytes.size())) {
            reader.fail();
            return address;
        }
        address.address = to_bytes(bytes);
        address.port = swap_bytes(reader.integer<std::uint16_t>());
        return address;
    }

    static Result<AddrV2> read(Reader& reader) {
        return read_list(reader, min_item_size, max_addresses, "addresses", read_address).map(wrap<AddrV2>);
    }

    static void write(Writer& writer, const AddrV2& message) {
        writer.compact_size(message.addresses.size());
        for (const NetAddress& address : message.addresses) {
            writer.integer(address.time);
            writer.compact_size(address.services);
            writer.integer(address.network);
            writer.sized_bytes(address.address);
            writer.integer(swap_bytes(address.port));
        }
    }
};

}  // namespace petal::wire
