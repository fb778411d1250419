#include "petal/merkle_block.hpp"

#include <numeric>
#include <random>

#include <gmock/gmock.h>

#include "petal/network.hpp"
#include "support/data.hpp"
#include "unit/filter/reference.hpp"

namespace petal {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;
using Positions = std::vector<std::uint32_t>;

struct Tree {
    explicit Tree(std::vector<Txid> leaves) : txids(std::move(leaves)) {
        header.merkle_root = merkle_root(txids);
    }

    static Tree of_size(std::uint32_t size) {
        std::vector<Txid> leaves;
        for (std::uint32_t i = 0; i < size; ++i)
            leaves.push_back({crypto::sha256(bytes_of(std::to_string(i)))});
        return Tree(std::move(leaves));
    }

    [[nodiscard]] MerkleBlock proof(const Positions& positions) const {
        return MerkleBlock::build(header, txids, positions);
    }

    [[nodiscard]] std::vector<MerkleBlock::Match> matches(const Positions& positions) const {
        std::vector<MerkleBlock::Match> all;
        for (const std::uint32_t position : positions) all.push_back({txids[position], position});
        return all;
    }

    BlockHeader header;
    std::vector<Txid> txids;
};

void check_proof(const Tree& tree, const Positions& positions) {
    const MerkleBlock proof = tree.proof(positions);
    ASSERT_EQ(proof, reference::build_proof(tree.header, tree.txids, positions));
    ASSERT_EQ(must(MerkleBlock::decode(proof.encode())), proof);
    ASSERT_EQ(must(proof.verify()), tree.matches(positions));
    const std::vector<MerkleBlock> singles = must(proof.single_proofs(positions));
    ASSERT_EQ(singles.size(), positions.size());
    for (std::size_t i = 0; i < positions.size(); ++i) ASSERT_EQ(singles[i], tree.proof({positions[i]}));
}

TEST(MerkleBlock, EverySmallPartialTreeHolds) {
    for (std::uint32_t size = 1; size <= 12; ++size) {
        const Tree tree = Tree::of_size(size);
        for (std::uint32_t subset = 0; subset < 1U << size; ++subset) {
            Positions positions;
            for (std::uint32_t i = 0; i < size; ++i) {
                if ((subset >> i & 1) != 0) positions.push_back(i);
            }
            ASSERT_NO_FATAL_FAILURE(check_proof(tree, positions)) << subset << " of " << size;
        }
    }
}

TEST(MerkleBlock, LargeTreesHold) {
    for (const std::uint32_t size : {255U, 256U, 257U, 1'025U, 1'027U, MerkleBlock::max_transactions}) {
        const Tree tree = Tree::of_size(size);
        check_proof(tree, {0});
        check_proof(tree, {size / 2, size - 1});
    }
    const Tree largest = Tree::of_size(MerkleBlock::max_transactions);
    Positions all(largest.txids.size());
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(must(largest.proof(all).single_proofs(all)).back(), largest.proof({all.back()}));
}

TEST(MerkleBlock, ANetworkSetsHowManyTransactionsABlockMayHave) {
    const MerkleBlock proof = Tree::of_size(20'000).proof({19'999});
    Network network;
    EXPECT_THAT(error_of(proof.verify(network)), HasSubstr("16666"));
    network.protocol.max_block_bytes = 20'000 * MerkleBlock::min_transaction_size;
    EXPECT_EQ(must(proof.verify(network)).at(0).position, 19'999U);
    EXPECT_EQ(must(proof.single_proofs(Positions{19'999})).at(0), proof);
}

TEST(MerkleBlock, NamesEachFault) {
    // Of 100 transactions, a match at 0 takes 8 hashes and 15 flag bits.
    const MerkleBlock good = Tree::of_size(100).proof({0});
    const auto refusal = [&good](void (*damage)(MerkleBlock&)) {
        MerkleBlock proof = good;
        damage(proof);
        // It knows no network, so it leaves the size of a block to `verify`.
        if (proof.transaction_count <= MerkleBlock::max_transactions) {
            EXPECT_EQ(error_of(proof.single_proofs(Positions{0})), error_of(proof.verify()));
        }
        return error_of(proof.verify());
    };
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.transaction_count = 0; }), HasSubstr("no transactions"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.transaction_count = 16'667; }),
                HasSubstr("more than the 16666"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.transaction_count = 7; }), HasSubstr("more hashes than"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.flags.clear(); }), HasSubstr("fewer flag bits"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.flags.pop_back(); }), HasSubstr("runs out of flag bits"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.hashes.pop_back(); }), HasSubstr("runs out of hashes"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.flags.push_back(0); }), HasSubstr("flag bytes left over"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.hashes.emplace_back(); }), HasSubstr("hashes left over"));
    EXPECT_THAT(refusal([](MerkleBlock& p) { p.hashes[3][0] ^= 1; }), HasSubstr("Merkle root"));
    EXPECT_EQ(refusal([](MerkleBlock& p) { p.flags.back() |= 0x80; }), "no error") << "padding is free";
}

TEST(MerkleBlock, RefusesAWrongRootWhenNothingMatches) {
    MerkleBlock proof = Tree::of_size(5).proof({});
    proof.header.merkle_root[31] ^= 1;
    EXPECT_THAT(error_of(proof.verify()), HasSubstr("Merkle root"));
}

TEST(MerkleBlock, RefusesRepeatedTrailingTransactions) {
    for (const auto& [size, repeated] : {std::pair{3U, 1}, std::pair{6U, 2}, std::pair{12U, 4}}) {
        const Tree honest = Tree::of_size(size);
        std::vector<Txid> txids = honest.txids;
        txids.insert(txids.end(), honest.txids.end() - repeated, honest.txids.end());
        const Tree forged(txids);
        ASSERT_EQ(forged.header, honest.header);
        EXPECT_THAT(error_of(forged.proof({size}).verify()), HasSubstr("two children are equal"));
    }
}

/// Passes off the second half of a 64-byte transaction as a txid, in a block of that transaction and another.
std::string verdict_on_halves(const Transaction& tx) {
    const Bytes bytes = tx.encode();
    EXPECT_EQ(bytes.size(), 64U);
    const Tree block({tx.txid(), Txid{{9}}});
    EXPECT_EQ(must(block.proof({0}).verify()), block.matches({0})) << "as a leaf, it is legal";
    Reader halves(bytes);
    const MerkleBlock forged{
        block.header, 4, {halves.hash(), halves.hash(), block.txids[1].bytes}, {0b01011}};
    return error_of(forged.verify());
}

TEST(MerkleBlock, RefusesAnInnerNodeThatCouldBeARealTransaction) {
    const auto spend = [](std::uint32_t index, Amount value, std::size_t input_script = 0) {
        return Transaction({{{Txid{{7}}, index}, Bytes(input_script)}}, {{value, Bytes(4 - input_script)}});
    };
    for (std::size_t input_script = 0; input_script <= 4; ++input_script) {
        EXPECT_THAT(verdict_on_halves(spend(0, 1, input_script)), HasSubstr("64-byte transaction"));
    }
    EXPECT_THAT(verdict_on_halves(spend(111'110, 21'000'000 * satoshis_per_coin)), HasSubstr("64-byte"));
    EXPECT_THAT(verdict_on_halves(Transaction({{{Txid{}, 0xffffffff}, Bytes(4)}}, {{0, {}}})),
                HasSubstr("64-byte"));

    // No block holds these, so they can only be two hashes.
    EXPECT_EQ(verdict_on_halves(spend(111'111, 1)), "no error");
    EXPECT_EQ(verdict_on_halves(spend(0, -1)), "no error");
    EXPECT_EQ(verdict_on_halves(spend(0, Amount{1} << 53)), "no error");
    EXPECT_EQ(verdict_on_halves(Transaction({{{}, Bytes(13)}}, {})), "no error");
}

TEST(MerkleBlock, SingleProofsFollowTheOrderAskedAndNeedAMatch) {
    const Tree tree = Tree::of_size(9);
    const MerkleBlock proof = tree.proof({2, 4});
    EXPECT_EQ(must(proof.single_proofs(Positions{4, 2})), (std::vector{tree.proof({4}), tree.proof({2})}));
    for (const std::uint32_t position : {0U, 3U, 8U, 9U, 0xffffffffU}) {
        EXPECT_THAT(error_of(proof.single_proofs(Positions{position})), HasSubstr("no match at position"));
    }
}

TEST(MerkleBlock, DecodesExactlyOnePayload) {
    Bytes payload = Tree::of_size(5).proof({1}).encode();
    for (std::size_t size = 0; size < payload.size(); ++size) {
        EXPECT_THAT(error_of(MerkleBlock::decode(ByteView(payload).first(size))), HasSubstr("cut short"));
    }
    payload.push_back(0);
    EXPECT_THAT(error_of(MerkleBlock::decode(payload)), HasSubstr("bytes follow"));
    std::fill_n(payload.begin() + 84, 9, 0xff);
    EXPECT_THAT(error_of(MerkleBlock::decode(payload)), HasSubstr("bad count"));
}

TEST(MerkleBlock, DamageNeverProvesAStranger) {
    std::mt19937 random(3);
    const Tree tree = Tree::of_size(21);
    const Bytes payload = tree.proof({0, 7, 20}).encode();
    int accepted = 0;
    for (int round = 0; round < 5'000; ++round) {
        Bytes damaged = payload;
        const std::size_t at =
            round % 2 == 0 ? damaged.size() - 1 - random() % 4 : 84 + random() % (damaged.size() - 84);
        damaged[at] ^= static_cast<std::uint8_t>(1 + random() % 255);
        const auto matches =
            MerkleBlock::decode(damaged).and_then([](const MerkleBlock& proof) { return proof.verify(); });
        if (!matches) continue;
        ++accepted;
        for (const MerkleBlock::Match& match : *matches) ASSERT_EQ(match.txid, tree.txids.at(match.position));
    }
    EXPECT_GT(accepted, 0) << "a leaf's flag or the padding can change without harm";
}

}  // namespace
}  // namespace petal
