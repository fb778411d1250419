// A sender and a receiver in one process. Each test names every message that passed between them.
#include <functional>
#include <map>

#include <gmock/gmock.h>

#include "support/data.hpp"
#include "unit/relay/sample_blocks.hpp"

namespace petal::relay {
namespace {

using namespace sample;
using test::error_of;
using test::must;
using testing::HasSubstr;
using testing::MatchesRegex;

const Terms xthin_only{.graphene = false};

struct Exchange {
    Block block;
    Transactions mempool;
    Terms terms;
    SenderOptions options{.seed = 1};
    /// Sees each message, in either direction, before its reader does.
    std::function<void(Message&)> on_the_way = [](Message&) {};
    /// The last of each command.
    std::map<std::string, Message> seen;

    /// Gives the commands in order, then any error. The block must arrive exactly.
    std::string run() {
        Sender sender(block, terms, options);
        Receiver receiver(block.header.hash(), terms, {options.seed});
        std::string path;
        const auto pass = [&](Message& message) {
            EXPECT_EQ(block_of(message), block.header.hash());
            on_the_way(message);
            path.append(path.empty() ? "" : " ").append(message.command);
            seen[message.command] = message;
        };
        Result<Step> step = receiver.request(mempool);
        while (step && std::holds_alternative<Message>(*step)) {
            pass(std::get<Message>(*step));
            Message answer = must(sender.answer(std::get<Message>(*step)));
            pass(answer);
            step = receiver.receive(answer, mempool);
        }
        if (!step) return path + ": " + step.error().message;
        EXPECT_TRUE(std::get<Block>(*step).encode() == block.encode());
        return path;
    }

    template <typename T>
    T last() const {
        return must(decode<T>(seen.at(std::string(T::command)).payload, terms));
    }
};

/// A sorted block of 200 payments. The mempool lacks some, and has 400 others.
Exchange lacking(std::uint32_t lacked, const Terms& terms = {}) {
    return {block_with(sorted(payments(0, 200))), payments(lacked, 600), terms};
}

TEST(Xthin, AttachesWhatTheMempoolLacks) {
    Exchange exchange = lacking(7, xthin_only);
    EXPECT_EQ(exchange.run(), "get_xthin xthinblock");
    EXPECT_EQ(exchange.last<XthinBlock>().transactions.size(), 1U + 7);
}

TEST(Xthin, AsksAgainForFalsePositives) {
    Exchange exchange = lacking(7, xthin_only);
    exchange.on_the_way = blind_filter;
    EXPECT_EQ(exchange.run(), "get_xthin xthinblock get_xblocktx xblocktx");
    EXPECT_EQ(exchange.last<Missing<Protocol::xthin>>().transactions.size(), 7U);
}

TEST(Xthin, TakesAPlainBlockWhereThatIsSmaller) {
    EXPECT_EQ((Exchange{block_with(payments(0, 50)), {}, xthin_only}.run()), "get_xthin block");
}

TEST(Xthin, SendsFullTxidsForACollisionInTheBlock) {
    ASSERT_EQ(xthin_id(twin(false).txid()), xthin_id(twin(true).txid()));
    ASSERT_NE(twin(false).txid(), twin(true).txid());
    Exchange exchange{block_with(with(payments(0, 50), {twin(false), twin(true)})),
                      with(payments(0, 50), {twin(true)}), xthin_only};
    EXPECT_EQ(exchange.run(), "get_xthin thinblock");

    exchange.on_the_way = blind_filter;
    EXPECT_EQ(exchange.run(), "get_xthin thinblock get_xblocktx xblocktx");
}

TEST(Xthin, AsksForFullTxidsIfTheSenderMissedACollision) {
    Exchange exchange = lacking(0, xthin_only);
    exchange.on_the_way = [](Message& message) {
        edit<XthinBlock>(message, {}, [](auto& block) { block.ids[9] = block.ids[5]; });
    };
    EXPECT_EQ(exchange.run(), "get_xthin xthinblock get_thin thinblock");
}

TEST(Xthin, SettlesCollisionsWithTheMempool) {
    const Block block = block_with(with(payments(0, 50), {twin(false)}));
    Exchange both{block, with(payments(0, 50), {twin(true), twin(false)}), xthin_only};
    EXPECT_EQ(both.run(), "get_xthin xthinblock get_xblocktx xblocktx");

    Exchange wrong{block, with(payments(0, 50), {twin(true)}), xthin_only};
    EXPECT_EQ(wrong.run(), "get_xthin xthinblock");
    // With the right one not attached, only the Merkle root shows that the other is wrong.
    wrong.on_the_way = blind_filter;
    EXPECT_EQ(wrong.run(), "get_xthin xthinblock get_thin thinblock get_xblocktx xblocktx");
}

class Graphene : public testing::TestWithParam<std::tuple<FilterKind, bool>> {
protected:
    static bool ranked() { return std::get<bool>(GetParam()); }

    static Exchange lacking(std::uint32_t lacked) {
        Exchange exchange = relay::lacking(lacked, {.filter = std::get<FilterKind>(GetParam())});
        if (ranked()) exchange.block = block_with(payments(0, 200));
        return exchange;
    }
};

INSTANTIATE_TEST_SUITE_P(EachFilterAndOrder, Graphene,
                         testing::Combine(testing::Values(FilterKind::regular, FilterKind::fast),
                                          testing::Bool()));

TEST_P(Graphene, TakesOneRoundTrip) {
    Exchange exchange = lacking(0);
    EXPECT_EQ(exchange.run(), "get_grblk grblk");
    EXPECT_EQ(exchange.last<GrapheneBlock>().ranks.size(), ranked() ? 201U : 0);

    exchange.options.always_send_ranks = true;
    EXPECT_EQ(exchange.run(), "get_grblk grblk");
    EXPECT_EQ(exchange.last<GrapheneBlock>().ranks.size(), 201U);
}

TEST_P(Graphene, AsksAgainForTheFewThatTheTableNames) {
    Exchange exchange = lacking(2);
    EXPECT_EQ(exchange.run(), "get_grblk grblk get_grblktx grblktx");
    EXPECT_EQ(exchange.last<Missing<Protocol::graphene>>().transactions.size(), 2U);
}

TEST_P(Graphene, RecoversWhenManyAreLacked) {
    Exchange exchange = lacking(80);
    EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk get_grrec grrec( get_grblktx grblktx)?"));
    const Transactions sent = exchange.last<Recovery>().transactions;
    EXPECT_GT(sent.size(), 60U);
    for (const Transaction& tx : sent) EXPECT_LT(tx.inputs()[0].previous.index, 80U);
}

TEST_P(Graphene, FallsBackToXthinAndThenToTheWholeBlock) {
    Exchange exchange = lacking(0);
    const auto jam = [&](Message& message) {
        jam_table<GrapheneBlock>(message, exchange.terms);
        jam_table<Recovery>(message, exchange.terms);
    };
    exchange.on_the_way = jam;
    EXPECT_EQ(exchange.run(), "get_grblk grblk get_grrec grrec get_xthin xthinblock");
    exchange.terms.xthin = false;
    EXPECT_EQ(exchange.run(), "get_grblk grblk get_grrec grrec getdata block");
}

TEST_P(Graphene, TakesAtMostEightRoundTrips) {
    Exchange exchange = lacking(2);
    exchange.on_the_way = [&](Message& message) {
        const auto withhold = [](auto& answer) { answer.transactions.clear(); };
        jam_table<GrapheneBlock>(message, exchange.terms);
        blind_filter(message);
        edit<Recovery>(message, {}, withhold);
        edit<Missing<Protocol::graphene>>(message, {}, withhold);
        edit<Missing<Protocol::xthin>>(message, {}, withhold);
    };
    EXPECT_EQ(
        exchange.run(),
        "get_grblk grblk get_grrec grrec get_grblktx grblktx get_xthin xthinblock get_xblocktx xblocktx "
        "get_thin thinblock get_xblocktx xblocktx getdata block");
}

TEST_P(Graphene, CopesWithAMempoolThatChangesMidway) {
    Exchange exchange = lacking(2);
    exchange.on_the_way = [&](Message& message) {
        if (message.command == "grblktx") exchange.mempool = {};
    };
    EXPECT_EQ(exchange.run(), "get_grblk grblk get_grblktx grblktx");
}

TEST_P(Graphene, RecoversWhateverBecomesOfTheMempoolMeanwhile) {
    for (const Transactions& later : {Transactions{}, payments(130, 600), payments(80, 20'000)}) {
        Exchange exchange = lacking(80);
        exchange.on_the_way = [&](Message& message) {
            if (message.command == "grrec") exchange.mempool = later;
        };
        EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk get_grrec grrec( get_grblktx grblktx)?"))
            << later.size();
    }
}

TEST_P(Graphene, CountsARepeatedCandidateOnce) {
    Exchange exchange = lacking(40);
    exchange.mempool = with(payments(40, 200), payments(40, 200));
    EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk get_grrec grrec( get_grblktx grblktx)?"));
    EXPECT_EQ(exchange.last<GetRecovery>().candidates, 1U + 160);
}

TEST_P(Graphene, CostsNoMoreThanThePlainBlockWhereTheMempoolIsTooSmall) {
    for (const std::uint32_t held : {0, 1, 30, 60, 100}) {
        Exchange exchange = lacking(0);
        exchange.mempool = payments(0, held);
        EXPECT_EQ(exchange.run(), held < 60 ? "get_grblk block" : "get_grblk grblk get_grblktx grblktx");
        std::size_t bytes = 0;
        for (const auto& [command, message] : exchange.seen)
            bytes += command == "get_grblk" ? 0 : message.payload.size();
        EXPECT_LE(bytes, exchange.block.encode().size()) << held;
    }
}

TEST_P(Graphene, RebuildsBlocksOfEverySmallSizeFromAnyMempool) {
    const Transactions all = payments(0, 100);
    for (std::uint32_t size = 0; size <= 33; ++size) {
        const Transactions chosen(all.begin(), all.begin() + size);
        for (const std::uint32_t lacked : {0U, size / 2, size}) {
            for (const std::uint32_t end : {size, 100U}) {
                Exchange exchange{block_with(ranked() ? chosen : sorted(chosen)),
                                  {all.begin() + lacked, all.begin() + end},
                                  {.filter = std::get<FilterKind>(GetParam())},
                                  {.seed = size}};
                EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk [a-z_ ]+"))
                    << size << ' ' << lacked << ' ' << end;
            }
        }
    }
}

TEST(Relay, TakesAPlainBlockWhereTheTermsAllowNothingElse) {
    EXPECT_EQ(lacking(0, {.xthin = false, .graphene = false}).run(), "getdata block");
    const Block block = lacking(0).block;
    Sender sender(block, xthin_only);
    EXPECT_EQ(must(sender.answer(encode(GetGraphene{block.header.hash(), 600}))).command, "block");
}

TEST(Relay, RefusesToServeABlockWithNoCoinbase) {
    const Block block;
    for (const Terms& terms : {Terms{}, xthin_only}) {
        const Message request = Receiver(block.header.hash(), terms).request({});
        EXPECT_THAT(error_of(Sender(block, terms).answer(request)), HasSubstr("has no transactions"));
    }
}

TEST(Relay, IgnoresRepeatsInTheMempool) {
    for (const Terms& terms : {Terms{}, xthin_only}) {
        Exchange exchange = lacking(0, terms);
        exchange.mempool = with(exchange.mempool, exchange.block.transactions);
        EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk|get_xthin xthinblock"));
    }
}

TEST(Relay, ViewsAnyKindOfMempool) {
    const auto shared = std::make_shared<const Transaction>(twin(false));
    const std::map<Txid, Transaction> by_value{{shared->txid(), *shared}};
    const std::vector<const Transaction*> only{shared.get()};
    EXPECT_EQ(Mempool(only).transactions(), only);
    EXPECT_EQ(Mempool(std::vector{shared}).transactions(), only);
    EXPECT_EQ(Mempool(std::map<int, std::shared_ptr<const Transaction>>{{1, shared}}).transactions(), only);
    EXPECT_EQ(Mempool(by_value).transactions().at(0), &by_value.begin()->second);
}

TEST(Relay, MovesOnWhenAnAnswerIsOverdue) {
    const Block block = lacking(0).block;
    Sender sender(block, {});
    Receiver receiver(block.header.hash(), {});
    const Message late = must(sender.answer(receiver.request(block.transactions)));
    EXPECT_EQ(receiver.request({}).command, "get_xthin");
    EXPECT_EQ(error_of(receiver.receive(late, {})), "no `grblk` message is awaited");
    const Message answer = must(sender.answer(receiver.request({})));
    EXPECT_EQ(std::get<Block>(must(receiver.receive(answer, {}))).header, block.header);
    EXPECT_EQ(error_of(receiver.receive(answer, {})), "no `block` message is awaited");
}

// What a txid does not cover, and what a Merkle root does not.

Transactions with_witnesses(Transactions transactions) {
    for (Transaction& tx : transactions) tx = with_witness(tx, {1, 2, 3});
    return transactions;
}

TEST(Exactness, FetchesTheWholeBlockIfTheMempoolHasAnotherWitness) {
    for (const Terms& terms : {Terms{}, xthin_only}) {
        const std::string first = terms.graphene ? "get_grblk grblk" : "get_xthin xthinblock";
        const Transactions signed_ones = with_witnesses(payments(0, 100));
        Exchange exchange{segwit_block_with(signed_ones), signed_ones, terms};
        EXPECT_EQ(exchange.run(), first);
        for (const Transaction& other : {with_witness(signed_ones[40], {9}), payments(40, 41)[0]}) {
            exchange.mempool[40] = other;
            EXPECT_EQ(exchange.run(), first + " getdata block");
        }
        // A block that commits to no witness has none.
        EXPECT_EQ((Exchange{block_with(payments(0, 100)), signed_ones, terms}.run()),
                  first + " getdata block");
    }
}

TEST(Exactness, RefusesAStrippedBlockUnlessTheChainHasNoSegwit) {
    const Block stripped =
        must(Block::decode(segwit_block_with(with_witnesses(payments(0, 50))).encode(Witness::strip)));
    Exchange exchange{stripped, payments(0, 50)};
    EXPECT_THAT(exchange.run(),
                MatchesRegex("get_grblk grblk getdata block: .* lacks the witness of its coinbase"));
    exchange.terms.segwit = false;
    EXPECT_EQ(exchange.run(), "get_grblk grblk");
}

TEST(Exactness, RefusesAMutatedTreeByEveryProtocol) {
    const Block honest = block_with(payments(0, 101));
    Block mutated = honest;
    mutated.transactions = with(honest.transactions, payments(99, 101));
    ASSERT_EQ(merkle_root(mutated.txids()), honest.header.merkle_root);
    const std::string refusal = ": block [0-9a-f]{64} holds a transaction twice";
    EXPECT_THAT((Exchange{mutated, honest.transactions}.run()), MatchesRegex("get_grblk block" + refusal));

    Exchange exchange{mutated, honest.transactions, xthin_only};
    exchange.on_the_way = [&](Message& message) {
        if (exchange.seen.contains("get_thin") || message.command != "thinblock") return;
        message = encode(XthinBlock{honest.header, xthin_ids(pointers_to(mutated.transactions)), {}});
    };
    EXPECT_THAT(exchange.run(), MatchesRegex("get_xthin xthinblock get_thin thinblock" + refusal));
}

TEST(Exactness, RefusesTransactionsThatTheHeaderDoesNotCommitTo) {
    Exchange exchange = lacking(0);
    exchange.block.transactions.pop_back();
    EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk get_xthin xthinblock get_thin thinblock: .* "
                                             "does not match its header's Merkle root"));
}

TEST(Exactness, RefusesAnotherBlock) {
    const Block other = block_with(payments(0, 50));
    Receiver receiver(lacking(0).block.header.hash(), {});
    (void)receiver.request({});
    const Message graphene = must(Sender(other, {}).answer(encode(GetGraphene{other.header.hash(), 50})));
    for (const Message& message : {graphene, Message{"block", other.encode()}})
        EXPECT_THAT(error_of(receiver.receive(message, other.transactions)), HasSubstr("is about block"));
}

// Peers that mean harm.

template <typename Change>
std::string with_graphene_block(Change change) {
    Exchange exchange = lacking(0);
    exchange.options.always_send_ranks = true;
    exchange.on_the_way = [&](Message& message) { edit<GrapheneBlock>(message, {}, change); };
    return exchange.run();
}

TEST(HostileSender, CannotPassABadRate) {
    using limits = std::numeric_limits<double>;
    for (const double rate : {limits::quiet_NaN(), limits::infinity(), -0.5, 0.0, 1.5})
        EXPECT_THAT(with_graphene_block([&](auto& block) { block.rate = rate; }),
                    HasSubstr("its false-positive rate is"));
    for (const double rate : {limits::denorm_min(), 1.0}) {
        Exchange exchange = lacking(80);
        exchange.on_the_way = [&](Message& message) {
            edit<GrapheneBlock>(message, {}, [&](auto& block) { block.rate = rate; });
        };
        EXPECT_THAT(exchange.run(), MatchesRegex("get_grblk grblk get_grrec [a-z_ ]+"));
    }
}

TEST(HostileSender, CannotPassBadCountsOrRanks) {
    for (const std::uint64_t count : {0ULL, 627'451ULL, ~0ULL})
        EXPECT_THAT(with_graphene_block([&](auto& block) { block.transaction_count = count; }),
                    HasSubstr("transactions, and not from 1 to 627450"));
    EXPECT_THAT(with_graphene_block([](auto& block) { block.transaction_count = 600'000; }),
                HasSubstr("fewer ranks than transactions"));
    EXPECT_THAT(with_graphene_block([](auto& block) { block.ranks[3] = 255; }),
                HasSubstr("each position once"));
    EXPECT_THAT(with_graphene_block([](auto& block) { block.ranks[3] = block.ranks[4]; }),
                HasSubstr("each position once"));
    EXPECT_EQ(with_graphene_block([](auto& block) { std::swap(block.ranks[3], block.ranks[4]); }),
              "get_grblk grblk get_xthin xthinblock");
}

TEST(HostileSender, GainsNothingByAHugeCountInATinyMessage) {
    Exchange exchange = lacking(0);
    exchange.on_the_way = [](Message& message) {
        edit<GrapheneBlock>(message, {}, [](auto& block) { block.transaction_count = 627'450; });
    };
    EXPECT_EQ(exchange.run(), "get_grblk grblk get_grrec grrec get_xthin xthinblock");
    EXPECT_LT(exchange.seen.at("get_grrec").payload.size(), 1000U);
}

TEST(HostileSender, CannotPassTheLargestBlock) {
    EXPECT_THAT(lacking(0, {.max_block_bytes = 15'000}).run(),
                HasSubstr("without witnesses it is still over 15000 bytes"));
    EXPECT_THAT(error_of(decode<Block>(Bytes(4001), {.max_block_bytes = 1000})),
                HasSubstr("it has 4001 bytes, and the limit is 4000"));
}

TEST(HostileSender, CannotHaveMoreWitnessesCopiedThanABlockHolds) {
    Transactions mempool = payments(0, 100);
    for (Transaction& tx : mempool) tx = with_witness(tx, Bytes(10'000));
    const BlockHeader header = lacking(0).block.header;
    Receiver receiver(header.hash(), {.graphene = false, .max_block_bytes = 15'000});
    (void)receiver.request(mempool);
    const Message all = encode(XthinBlock{header, xthin_ids(pointers_to(mempool)), {}});
    const Message next = std::get<Message>(must(receiver.receive(all, mempool)));
    ASSERT_EQ(next.command, "get_xblocktx");
    EXPECT_EQ(must(decode<GetMissing<Protocol::xthin>>(next.payload, {})).ids.size(), 100U - 5);
}

TEST(HostileSender, ChangesNothingByAMessageThatIsCutOrPadded) {
    const Block block = block_with(payments(0, 40));
    for (const Terms& terms : {Terms{}, Terms{.filter = FilterKind::fast}, xthin_only}) {
        Receiver receiver(block.header.hash(), terms, {.seed = 1});
        const Message whole =
            must(Sender(block, terms, {.seed = 1}).answer(receiver.request(block.transactions)));
        for (std::size_t size = 0; size <= whole.payload.size() + 1; ++size) {
            if (size == whole.payload.size()) continue;
            Message changed = whole;
            changed.payload.resize(size);
            ASSERT_THAT(error_of(receiver.receive(changed, block.transactions)), HasSubstr("is malformed"))
                << size;
        }
        EXPECT_TRUE(std::holds_alternative<Block>(must(receiver.receive(whole, block.transactions))));
    }
}

TEST(HostileReceiver, DrawsNoMoreThanTheBlockByAnyFigures) {
    const Block block = lacking(0).block;
    const BlockHash hash = block.header.hash();
    for (const std::uint64_t mempool : {100ULL, 10'000'001ULL, 1ULL << 63U, ~0ULL}) {
        for (const std::uint64_t candidates : {0ULL, 100'000ULL, ~0ULL}) {
            for (const TxPointers& held : {TxPointers{}, pointers_to(block.transactions)}) {
                Sender sender(block, {}, {.seed = 1});
                const Message first = must(sender.answer(encode(GetGraphene{hash, mempool})));
                EXPECT_LE(must(decode<GrapheneBlock>(first.payload, {})).mempool_size, max_mempool_size);
                const GetRecovery request{TxidFilter(FilterKind::fast, {}, 0, held), candidates, hash};
                EXPECT_LE(must(sender.answer(encode(request))).payload.size(), block.encode().size());
            }
        }
    }
}

TEST(HostileReceiver, CannotRepeatOrReorderRequests) {
    const Block block = lacking(0).block;
    const BlockHash hash = block.header.hash();
    const Message recovery = encode(GetRecovery{TxidFilter(FilterKind::fast, {}, 0, {}), 0, hash});
    const Message graphene_again = encode(GetMissing<Protocol::graphene>{hash, {1}});
    const Message xthin_again = encode(GetMissing<Protocol::xthin>{hash, {1}});
    for (const Message& early : {recovery, graphene_again, xthin_again})
        EXPECT_THAT(error_of(Sender(block, {}).answer(early)), HasSubstr("before it had a"));

    Sender sender(block, {});
    must(sender.answer(encode(GetThin{hash})));
    must(sender.answer(xthin_again));
    for (const Message& request : {encode(GetGraphene{hash, 600}), recovery, graphene_again, xthin_again,
                                   Receiver(hash, xthin_only).request({}), encode(GetBlock{hash})}) {
        must(sender.answer(request));
        EXPECT_THAT(error_of(sender.answer(request)), HasSubstr("too often"));
    }
    EXPECT_THAT(error_of(sender.answer(encode(GetThin{}))), HasSubstr("is about block"));
    EXPECT_EQ(error_of(sender.answer({"ping\n", {}})), "this `ping\\x0a` message does not ask for a block");
}

// The filters, past what the exchanges above reach.

TEST(TxidFilter, PassesBip37sCapWithBip37sHashing) {
    const Transactions held = payments(0, 100);
    constexpr std::uint32_t bytes = 3'000'001;
    Bytes bits(bytes);
    for (const Transaction& tx : held) {
        for (std::uint32_t i = 0; i < 9; ++i) {
            const std::uint32_t bit = murmur3(i * 0xfba4c795 + 77, tx.txid().bytes) % (8 * bytes);
            bits[bit / 8] |= static_cast<std::uint8_t>(1U << bit % 8);
        }
    }
    const TxidFilter filter(FilterKind::regular, {bytes, 9}, 77, pointers_to(held));
    const Bytes encoded = filter.encode();
    EXPECT_TRUE(to_bytes(Reader(encoded).sized_bytes()) == bits);
    EXPECT_THAT(filter.contains_each(pointers_to(held)), testing::Each(1));
}

TEST(TxidFilter, RefusesShapesThatCannotBeProbed) {
    const auto read = [](std::string_view digits, FilterKind kind) {
        const Bytes bytes = test::hex(digits);
        Reader reader(bytes);
        return error_of(TxidFilter::read(reader, kind));
    };
    EXPECT_EQ(read("01ff010100000000000000", FilterKind::fast), "its filter claims 1 bits in 1 bytes");
    EXPECT_EQ(read("01ff010900000000000000", FilterKind::fast), "its filter claims 9 bits in 1 bytes");
    EXPECT_THAT(read("01ff210800000000000000", FilterKind::fast), HasSubstr("33 hash functions"));
    EXPECT_THAT(read("01ff330000000000000001", FilterKind::regular), HasSubstr("51 hash functions"));
}

}  // namespace
}  // namespace petal::relay
