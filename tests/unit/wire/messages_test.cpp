#include "wire/messages.hpp"

#include <functional>
#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "samples.hpp"
#include "support/data.hpp"

namespace petal::wire {
namespace {

using test::error_of;
using test::hex;
using test::must;
using testing::HasSubstr;

template <typename T>
T round_trip(const T& message) {
    const Message whole = message;
    return std::get<T>(must(decode_payload(command_of(whole), encode_payload(whole))));
}

std::string refusal_of(const Message& message) {
    return error_of(decode_payload(command_of(message), encode_payload(message)));
}

Block block_of_size(std::size_t size) {
    const auto padded = [](std::size_t padding) {
        return Block{{}, {Transaction({TxInput{}}, {{0, Bytes(padding)}})}};
    };
    return padded(size - (padded(size).encode().size() - size));
}

TEST(Messages, EveryKindRoundTripsUnderItsCommand) {
    const std::vector<Message> samples = sample_messages();
    ASSERT_EQ(samples.size(), std::variant_size_v<Message>);
    std::string commands;
    for (std::size_t i = 0; i < samples.size(); ++i) {
        const Bytes payload = encode_payload(samples[i]);
        const Message decoded = must(decode_payload(command_of(samples[i]), payload));
        EXPECT_EQ(decoded.index(), i);
        EXPECT_EQ(encode_payload(decoded), payload) << command_of(decoded);
        commands += std::string(command_of(decoded)) + " ";
    }
    EXPECT_EQ(
        commands,
        "version verack sendaddrv2 sendheaders getaddr mempool filterclear ping pong feefilter inv getdata "
        "notfound getheaders headers filterload filteradd merkleblock tx block getcfilters cfilter "
        "getcfheaders "
        "cfheaders addr addrv2 reject twelve_bytes ");
}

TEST(Messages, LargeBlocksRaiseOnlyTheLimitsThatTheyMust) {
    Dialect large{{.max_block_bytes = 2'000'000'000}};
    EXPECT_EQ(payload_limit("merkleblock"), 539'651U);
    EXPECT_EQ(payload_limit("merkleblock", large), 34'533'405U);
    EXPECT_EQ(payload_limit("tx", large), payload_limit("tx"));
    EXPECT_EQ(payload_limit("block", large), 1'000'000U);
    large.block_requested = true;
    EXPECT_EQ(payload_limit("block", large), 64'000'000U);
    EXPECT_EQ(payload_limit("block", {.block_requested = true}), 1'000'000U);
    EXPECT_TRUE(decode_payload("block", block_of_size(1'000'001).encode(), large));
}

TEST(Messages, ATransactionWithNothingOutsideAnExtensionBlockIsSkipped) {
    EXPECT_TRUE(
        std::holds_alternative<Unknown>(must(decode_payload("tx", test::hex("02000000000000000000")))));
    EXPECT_FALSE(decode_payload("tx", test::hex("02000000000100000000")));
}

TEST(Messages, FieldsLieWhereTheProtocolPutsThem) {
    const auto zeros = [](std::size_t bytes) { return std::string(2 * bytes, '0'); };
    const NetAddress address{0x01020304, 0x40d, network_id::ipv4, {127, 0, 0, 1}, 8333};
    const std::vector<std::pair<Message, std::string>> cases{
        {Version{70016, 8, 2, 3, "/x/", 4, false},
         "8011010008" + zeros(7) + "02" + zeros(7 + 52) + "03" + zeros(7) + "032f782f0400000000"},
        {Ping{0x0102}, "0201" + zeros(6)},
        {GetData{{{InvType::witness_tx, {0xab}}}}, "0101000040ab" + zeros(31)},
        {GetHeaders{{BlockHash{{1}}}, BlockHash{{2}}}, "801101000101" + zeros(31) + "02" + zeros(31)},
        {Headers{{BlockHeader{7}}}, "0107" + zeros(80)},
        {GetCFilters{1, 0x0302, BlockHash{{4}}}, "010203000004" + zeros(31)},
        {GetCFHeaders{1, 0x0302, BlockHash{{4}}}, "010203000004" + zeros(31)},
        {CFilter{1, BlockHash{{2}}, {3, 4}}, "0102" + zeros(31) + "020304"},
        {CFHeaders{1, BlockHash{{2}}, {3}, {{4}}},
         "0102" + zeros(31) + "03" + zeros(31) + "0104" + zeros(31)},
        {Addr{{address}}, "01040302010d04" + zeros(6 + 10) + "ffff7f000001208d"},
        {AddrV2{{address}}, "0104030201fd0d0401047f000001208d"},
        {Addr{{{0, 0, network_id::tor_v3, Bytes(32, 7), 0}}}, "01" + zeros(30)},
    };
    for (const auto& [message, digits] : cases) EXPECT_EQ(to_hex(encode_payload(message)), digits);
    EXPECT_THAT(round_trip(Addr{{address}}).addresses, testing::ElementsAre(address));
}

TEST(Messages, MissingAndSurplusBytesAreRefused) {
    for (const Message& message : sample_messages()) {
        if (std::holds_alternative<Version>(message) || std::holds_alternative<Reject>(message) ||
            std::holds_alternative<Unknown>(message))
            continue;
        Bytes payload = encode_payload(message);
        for (std::size_t size = 0; size < payload.size(); ++size) {
            EXPECT_FALSE(decode_payload(command_of(message), ByteView(payload).first(size)))
                << command_of(message) << " cut to " << size;
        }
        payload.push_back(0);
        EXPECT_FALSE(decode_payload(command_of(message), payload)) << command_of(message);
    }
}

TEST(Messages, VersionMayEndAfterAFieldOrGoOn) {
    Bytes payload = encode_payload(Version{70016, 1, 2, 3, "/x/", 4, false});
    std::vector<std::size_t> accepted;
    for (std::size_t size = 0; size < payload.size(); ++size) {
        if (const Result<Message> cut = decode_payload("version", ByteView(payload).first(size))) {
            accepted.push_back(size);
            EXPECT_TRUE(std::get<Version>(*cut).relay);
        }
    }
    EXPECT_THAT(accepted, testing::ElementsAre(46, 80, 84, 88));
    payload.resize(payload.size() + 33, 0xff);
    EXPECT_FALSE(std::get<Version>(must(decode_payload("version", payload))).relay);
}

TEST(Messages, EachLimitIsExact) {
    const NetAddress small{0, 0, network_id::ipv4, Bytes(4), 0};
    const NetAddress largest{0, ~0ULL, 200, Bytes(max_address_size), 0};
    const std::vector<std::pair<std::size_t, std::function<Message(std::size_t)>>> cases{
        {50'000, [](std::size_t n) { return Inv{std::vector<InvItem>(n)}; }},
        {50'000, [](std::size_t n) { return GetData{std::vector<InvItem>(n)}; }},
        {50'000, [](std::size_t n) { return NotFound{std::vector<InvItem>(n)}; }},
        {101,
         [](std::size_t n) {
             return GetHeaders{std::vector<BlockHash>(n), {}};
         }},
        {2'000, [](std::size_t n) { return Headers{std::vector<BlockHeader>(n)}; }},
        {2'000,
         [](std::size_t n) {
             return CFHeaders{0, {}, {}, std::vector<Hash256>(n)};
         }},
        {270'000,
         [](std::size_t n) {
             return CFilter{0, {}, Bytes(n)};
         }},
        {1'000'000, block_of_size},
        {520, [](std::size_t n) { return FilterAdd{Bytes(n)}; }},
        {256,
         [](std::size_t n) {
             return Version{0, 0, 0, 0, std::string(n, 'x')};
         }},
        {1'000, [&](std::size_t n) { return Addr{std::vector(n, small)}; }},
        {1'000, [&](std::size_t n) { return AddrV2{std::vector(n, small)}; }},
        {1'000, [&](std::size_t n) { return AddrV2{std::vector(n, largest)}; }},
    };
    for (const auto& [limit, make] : cases) {
        EXPECT_EQ(refusal_of(make(limit)), "no error");
        EXPECT_THAT(refusal_of(make(limit + 1)), HasSubstr("the limit is")) << limit;
    }
    const BloomSize full{BloomFilter::max_bytes, BloomFilter::max_hash_functions};
    EXPECT_EQ(refusal_of(FilterLoad{must(BloomFilter::create(full, 0, BloomUpdate::all))}), "no error");
}

TEST(Messages, TheLargestProofFits) {
    std::vector<Txid> txids(MerkleBlock::max_transactions);
    std::vector<std::uint32_t> positions(txids.size());
    std::iota(positions.begin(), positions.end(), 0);
    const MerkleBlock proof = MerkleBlock::build({}, txids, positions);
    EXPECT_EQ(round_trip(proof), proof);
}

TEST(Messages, CountsWithNothingBehindThemAreRefused) {
    const std::vector<std::pair<std::string, std::size_t>> count_offsets{
        {"inv", 0},        {"getdata", 0},   {"notfound", 0}, {"headers", 0},    {"addr", 0},
        {"addrv2", 0},     {"filteradd", 0}, {"tx", 4},       {"filterload", 0}, {"merkleblock", 84},
        {"getheaders", 4}, {"version", 80},  {"block", 80},   {"cfilter", 33},   {"cfheaders", 65}};
    for (const auto& [command, offset] : count_offsets) {
        for (const std::uint64_t count : {100ULL, 0xffffULL, 0xffff'ffffULL, 1ULL << 59, 1ULL << 63, ~0ULL}) {
            Bytes payload(offset);
            Writer(payload).compact_size(count);
            payload.resize(payload.size() + 64);
            const Result<Message> decoded = decode_payload(command, payload);
            ASSERT_FALSE(decoded) << command << " " << count;
            EXPECT_EQ(decoded.error().code, ErrorCode::malformed);
            EXPECT_THAT(decoded.error().message, HasSubstr(command));
        }
    }
}

TEST(Messages, BadItemsAreRefused) {
    EXPECT_NE(refusal_of(AddrV2{{{0, 0, network_id::ipv4, Bytes(16), 0}}}), "no error");
    EXPECT_NE(refusal_of(AddrV2{{{0, 0, network_id::tor_v3, Bytes(10), 0}}}), "no error");
    EXPECT_NE(refusal_of(AddrV2{{{0, 0, 200, Bytes(max_address_size + 1), 0}}}), "no error");
    EXPECT_FALSE(decode_payload("inv", hex("fd0000"))) << "a count that is not in its shortest form";
    Bytes headers = encode_payload(Headers{{BlockHeader{}}});
    headers.back() = 1;
    EXPECT_FALSE(decode_payload("headers", headers)) << "a header with transactions";
}

TEST(Messages, WhatSurvivesDamageEncodesAsItArrived) {
    std::mt19937 random(1);
    int survivors = 0;
    for (const Message& message : sample_messages()) {
        // These two hold fields that are ignored.
        if (std::holds_alternative<Version>(message) || std::holds_alternative<GetHeaders>(message)) continue;
        const Bytes original = encode_payload(message);
        for (int round = 0; round < 500 && !original.empty(); ++round) {
            Bytes payload = original;
            for (int i = 0; i < 2; ++i)
                payload[random() % payload.size()] = static_cast<std::uint8_t>(random());
            if (const Result<Message> decoded = decode_payload(command_of(message), payload)) {
                ASSERT_EQ(encode_payload(*decoded), payload) << command_of(message);
                ++survivors;
            }
        }
    }
    EXPECT_GT(survivors, 1000);
}

}  // namespace
}  // namespace petal::wire
