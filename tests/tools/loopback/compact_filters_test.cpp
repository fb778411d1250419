#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "fixtures.hpp"

namespace petal::loopback {
namespace {

using test::must;
using Scripts = std::vector<Bytes>;
using wire::InvType;
namespace service = wire::service;

constexpr std::uint64_t serving = service::network | service::compact_filters;

class LoopbackFilters : public testing::Test {
protected:
    LoopbackFilters() { connect(); }

    void connect(Session::Options options = {.services = serving}) {
        session = Session(std::move(options));
        ask(wire::Version{});
        ask(wire::Verack{});
    }

    Messages ask(const wire::Message& message) { return session.handle(chain, message); }

    wire::CFHeaders cfheaders(std::uint32_t start, const BlockHash& stop) {
        return std::get<wire::CFHeaders>(ask(wire::GetCFHeaders{0, start, stop}).at(0));
    }

    /// Expects these elements in the block's filter and no other, and a `cfheaders` to suit.
    void expect_filter(const BlockHash& hash, const Scripts& elements) {
        const auto height = static_cast<std::uint32_t>(chain.known_height(hash).value());
        const CompactFilter expected = CompactFilter::of(hash, elements);
        const Messages answer = ask(wire::GetCFilters{0, height, hash});
        ASSERT_EQ(commands(answer), "cfilter");
        EXPECT_EQ(std::get<wire::CFilter>(answer[0]).block, hash);
        EXPECT_EQ(std::get<wire::CFilter>(answer[0]).filter, expected.encoded()) << height;
        EXPECT_THAT(cfheaders(height, hash).filter_hashes, testing::ElementsAre(expected.hash()));
    }

    Chain chain = regtest_chain(3);
    Session session;
    const Transaction paid{{TxInput{made_up_outpoint(1), {}, 0, {1, 1, 0xaa}}}, {{5, watched_script()}}};
    const Transaction swept = spend({{paid.txid(), 0}}, {{4, stranger_script(1)}});
    const Transaction other = payment(stranger_script(2), 3, 2);
};

TEST_F(LoopbackFilters, HoldWhatABlockPaysAndSpendsEvenOnceItIsStale) {
    chain.mine({paid});
    chain.mine({swept, other});
    const BlockHash stale = chain.tip();
    chain.rewind(4);
    chain.mine({other});
    expect_filter(stale, {anyone_script(), watched_script(), stranger_script(1), stranger_script(2)});
    expect_filter(chain.hash_at(4), {anyone_script(), watched_script()});
    expect_filter(chain.tip(), {anyone_script(), stranger_script(2)});
    expect_filter(chain.hash_at(0), {});
    EXPECT_EQ(cfheaders(5, stale).previous_header, cfheaders(5, chain.tip()).previous_header);

    chain.mine({}, anyone_script(), chain.tip_time() + 30 * 24 * 3600);
    ask(wire::GetCFilters{0, 5, stale});
    EXPECT_TRUE(session.closed());
}

TEST_F(LoopbackFilters, ALiarsFiltersAndHeadersAgreeAndItsBlocksAreTrue) {
    chain.mine({paid});
    chain.mine({swept, other});
    chain.mine();
    const Hash256 true_header = cfheaders(6, chain.tip()).previous_header;
    connect({.services = serving, .omit = [&](const Transaction& tx) { return tx == swept; }});
    expect_filter(chain.hash_at(5), {anyone_script(), stranger_script(2)});
    const wire::CFHeaders lie = cfheaders(5, chain.hash_at(5));
    EXPECT_EQ(lie.previous_header, chain.filter_of(chain.hash_at(4)).header);
    const Hash256 false_header = cfheaders(6, chain.tip()).previous_header;
    EXPECT_EQ(false_header, CompactFilter::header_of(lie.filter_hashes.at(0), lie.previous_header));
    EXPECT_NE(false_header, true_header);
    const Messages answer = ask(wire::GetData{{{InvType::block, chain.hash_at(5).bytes}}});
    EXPECT_EQ(std::get<Block>(answer.at(0)).txids(), chain.block_at(5)->txids());

    connect({.services = serving, .omit = [&](const Transaction& tx) { return tx == paid; }});
    expect_filter(chain.hash_at(4), {anyone_script()});
    expect_filter(chain.hash_at(5),
                  {anyone_script(), watched_script(), stranger_script(1), stranger_script(2)});
}

TEST_F(LoopbackFilters, BadRequestsEndTheConnection) {
    chain.mine_empty(1'997);
    const BlockHash tip = chain.tip();
    const Messages filters = ask(wire::GetCFilters{0, 1'001, tip});
    ASSERT_EQ(filters.size(), 1'000U);
    EXPECT_EQ(std::get<wire::CFilter>(filters.front()).block, chain.hash_at(1'001));
    EXPECT_EQ(cfheaders(1, tip).filter_hashes.size(), 2'000U);

    for (const wire::Message& request :
         Messages{wire::GetCFilters{0, 1'000, tip}, wire::GetCFHeaders{0, 0, tip},
                  wire::GetCFilters{0, 2'001, tip}, wire::GetCFHeaders{0, ~0U, tip},
                  wire::GetCFilters{1, 2'000, tip}, wire::GetCFHeaders{0, 0, BlockHash{{1}}}}) {
        connect();
        EXPECT_TRUE(ask(request).empty());
        EXPECT_TRUE(session.closed()) << to_hex(wire::encode_payload(request));
    }
    connect({});
    ask(wire::GetCFilters{0, 2'000, tip});
    EXPECT_TRUE(session.closed()) << "the service is off by default";
}

TEST_F(LoopbackFilters, WholeBlocksHaveWitnessesOnlyOnRequest) {
    const BlockPtr block = chain.mine({paid});
    const Hash256 hash = chain.tip().bytes;
    const Messages answer =
        ask(wire::GetData{{{InvType::block, hash}, {InvType::block, {1}}, {InvType::witness_block, hash}}});
    ASSERT_EQ(commands(answer), "block block");
    EXPECT_EQ(wire::encode_payload(answer[0]), block->encode(Witness::strip));
    EXPECT_EQ(wire::encode_payload(answer[1]), block->encode(Witness::keep));

    chain.mine_empty(291);
    connect({.services = service::network_limited | service::compact_filters});
    expect_filter(BlockHash{hash}, {anyone_script(), watched_script()});
    ask(wire::GetData{{{InvType::block, hash}}});
    EXPECT_TRUE(session.closed()) << "a pruning node keeps the filter, and not the block";
}

TEST_F(LoopbackFilters, MainnetsFirstBlocksGiveItsFilterHeaders) {
    PETAL_REQUIRE_DATA();
    chain = Chain(must(Network::named("mainnet")));
    expect_filter(chain.tip(), {});
    for (Block& block : test::read_blocks(test::data_path("blocks/mainnet-0-599.dat"))) {
        must(chain.add(std::move(block)));
    }
    const wire::CFHeaders answer = cfheaders(0, chain.tip());
    Bytes headers;
    Hash256 header = answer.previous_header;
    for (const Hash256& hash : answer.filter_hashes) {
        header = CompactFilter::header_of(hash, header);
        Writer(headers).bytes(header);
    }
    EXPECT_EQ(headers, test::read_file(test::data_path("vectors/bip157-filter-headers-mainnet-0-599.bin")));
}

}  // namespace
}  // namespace petal::loopback
