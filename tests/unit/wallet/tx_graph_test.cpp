#include "wallet/tx_graph.hpp"

#include <gmock/gmock.h>

#include "base/codec.hpp"

namespace petal::wallet {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

Txid id(std::uint32_t number) {
    Bytes bytes;
    Writer(bytes).integer(number);
    bytes.resize(32);
    return Txid{Reader(bytes).array<32>()};
}

/// Each pair is a child and one of its parents.
TxGraph graph_of(const std::vector<std::pair<std::uint32_t, std::uint32_t>>& spends) {
    TxGraph graph;
    for (const auto& [child, parent] : spends)
        graph.add(id(child), std::vector<OutPoint>{{id(parent), child}});
    return graph;
}

TEST(TxGraph, FindsDescendantsButNoAncestorOrSibling) {
    const TxGraph graph = graph_of({{4, 3}, {3, 2}, {2, 1}, {5, 1}, {4, 6}});
    EXPECT_THAT(graph.with_descendants(std::vector{id(2)}), UnorderedElementsAre(id(2), id(3), id(4)));
    EXPECT_THAT(graph.with_descendants(std::vector{id(5), id(6)}), UnorderedElementsAre(id(4), id(5), id(6)));
    EXPECT_THAT(graph.with_descendants(std::vector{id(9)}), ElementsAre(id(9)));
    EXPECT_THAT(graph.with_descendants({}), IsEmpty());
}

TEST(TxGraph, ListsEachOnceBreadthFirstInTheOrderAdded) {
    const TxGraph graph = graph_of({{3, 1}, {4, 3}, {2, 1}, {4, 2}, {2, 1}});
    std::set<Txid> found;
    EXPECT_THAT(graph.collect_descendants(id(1), found), ElementsAre(id(1), id(3), id(2), id(4)));
    EXPECT_EQ(found.size(), 4U);
}

TEST(TxGraph, ALaterWalkGivesOnlyWhatIsNew) {
    const TxGraph graph = graph_of({{2, 1}, {3, 2}, {4, 1}});
    std::set<Txid> found;
    EXPECT_THAT(graph.collect_descendants(id(2), found), ElementsAre(id(2), id(3)));
    EXPECT_THAT(graph.collect_descendants(id(1), found), ElementsAre(id(1), id(4)));
    EXPECT_THAT(graph.collect_descendants(id(3), found), IsEmpty());
}

TEST(TxGraph, FollowsEveryInputOfATransaction) {
    const Transaction tx({{{id(1), 0}}, {{id(2), 0xffffffff}}}, {{1000, {}}});
    TxGraph graph;
    graph.add(tx);
    for (const Txid& parent : {id(1), id(2)})
        EXPECT_THAT(graph.with_descendants({&parent, 1}), UnorderedElementsAre(parent, tx.txid()));
}

TEST(TxGraph, EndsOnALongChainEvenIfItLoops) {
    constexpr std::uint32_t length = 20'000;
    TxGraph graph;
    for (std::uint32_t i = 0; i < length; ++i)
        graph.add(id((i + 1) % length), std::vector<OutPoint>{{id(i), 0}});
    EXPECT_EQ(graph.with_descendants(std::vector{id(0)}).size(), length);
}

}  // namespace
}  // namespace petal::wallet
