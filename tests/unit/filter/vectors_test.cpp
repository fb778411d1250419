// Published BIP37 vectors and real blocks.
#include <set>

#include <nlohmann/json.hpp>

#include "support/data.hpp"
#include "unit/filter/reference.hpp"

namespace petal {
namespace {

using Json = nlohmann::json;
using test::must;
using Positions = std::vector<std::uint32_t>;

Json vectors(const char* section) {
    return Json::parse(test::read_file(test::data_path("vectors/bip37.json"))).at(section);
}

/// The list, which must not be empty.
Json cases(const Json& list) {
    EXPECT_FALSE(list.empty());
    return list;
}

Bytes bytes(const Json& digits) {
    return test::hex(digits.get<std::string>());
}

BloomFilter make_filter(const Json& sizing, const Json& flags) {
    const BloomSize size = must(BloomSize::for_elements(sizing.at("elements"), sizing.at("fp_rate")));
    return must(BloomFilter::create(size, sizing.at("tweak"), flags.get<BloomUpdate>()));
}

Block read_block(const std::string& name) {
    return must(Block::decode(test::read_file(test::data_path("blocks/" + name))));
}

/// The positions that a proof shows once it has been through the wire, each checked against the block.
Positions proven_positions(const MerkleBlock& proof, const Block& block) {
    Positions positions;
    for (const MerkleBlock::Match& match : must(must(MerkleBlock::decode(proof.encode())).verify())) {
        EXPECT_EQ(match.txid, block.transactions.at(match.position).txid());
        positions.push_back(match.position);
    }
    return positions;
}

TEST(Bip37Vectors, Murmur3) {
    PETAL_REQUIRE_DATA();
    for (const Json& item : cases(vectors("murmur3"))) {
        EXPECT_EQ(murmur3(item.at("seed"), bytes(item.at("data"))), item.at("hash").get<std::uint32_t>());
        EXPECT_EQ(reference::murmur3(item.at("seed"), bytes(item.at("data"))),
                  item.at("hash").get<std::uint32_t>());
    }
}

TEST(Bip37Vectors, Filters) {
    PETAL_REQUIRE_DATA();
    for (const Json& item : cases(vectors("filters"))) {
        BloomFilter filter = make_filter(item, item.at("flags"));
        for (const Json& element : item.at("insert")) filter.insert(bytes(element));
        for (const Json& element : item.at("insert")) EXPECT_TRUE(filter.contains(bytes(element)));
        for (const Json& element : item.at("absent")) EXPECT_FALSE(filter.contains(bytes(element)));
        EXPECT_EQ(filter.encode(), bytes(item.at("filterload")));
        EXPECT_EQ(must(BloomFilter::decode(bytes(item.at("filterload")))), filter);
    }
}

TEST(Bip37Vectors, TransactionMatching) {
    PETAL_REQUIRE_DATA();
    const Json section = vectors("transaction_matching");
    const Transaction tx = must(Transaction::decode(bytes(section.at("tx"))));
    const Transaction spend = must(Transaction::decode(bytes(section.at("spending_tx"))));
    for (const Json& item : cases(section.at("cases"))) {
        SCOPED_TRACE(item.at("description").get<std::string>());
        BloomFilter filter = make_filter(section, section.at("flags"));
        filter.insert(bytes(item.at("insert")));
        EXPECT_EQ(filter.match_and_update(tx), item.at("matches").get<bool>());
        if (item.contains("then_spending_tx_matches")) {
            EXPECT_EQ(filter.match_and_update(spend), item.at("then_spending_tx_matches").get<bool>());
        }
    }
}

TEST(Bip37Vectors, BlockMatching) {
    PETAL_REQUIRE_DATA();
    const Json section = vectors("block_matching");
    for (const Json& item : cases(section.at("cases"))) {
        SCOPED_TRACE(item.at("description").get<std::string>());
        const Block block =
            must(Block::decode(bytes(section.at("blocks").at(item.at("block").get<std::string>()))));
        BloomFilter filter = make_filter(section, item.at("flags"));
        for (const Json& step : cases(item.at("steps"))) {
            for (const Json& element : step.at("insert")) filter.insert(bytes(element));
            const FilteredBlock filtered = filter_block(block, filter);
            EXPECT_EQ(proven_positions(filtered.proof, block), filtered.positions);
            if (step.contains("matched_indexes")) {
                EXPECT_EQ(filtered.positions, step.at("matched_indexes").get<Positions>());
            } else {
                for (const Json& element : step.at("filter_then_contains"))
                    EXPECT_TRUE(filter.contains(bytes(element)));
                for (const Json& element : step.at("filter_then_lacks"))
                    EXPECT_FALSE(filter.contains(bytes(element)));
            }
            if (step.contains("merkleblock")) {
                EXPECT_EQ(filtered.proof.encode(), bytes(step.at("merkleblock")));
            }
        }
    }
}

TEST(Bip37Vectors, PartialMerkleTrees) {
    PETAL_REQUIRE_DATA();
    for (const Json& item : cases(vectors("partial_merkle_trees").at("cases"))) {
        const Block block = read_block(item.at("block"));
        const auto positions = item.at("matched_indexes").get<Positions>();
        const MerkleBlock proof = must(MerkleBlock::decode(bytes(item.at("merkleblock"))));
        EXPECT_EQ(proof.transaction_count, item.at("total_transactions").get<std::uint32_t>());
        EXPECT_EQ(MerkleBlock::build(block.header, block.txids(), positions).encode(),
                  bytes(item.at("merkleblock")));
        EXPECT_EQ(proven_positions(proof, block), positions);
        std::vector<std::string> txids;
        for (const MerkleBlock::Match& match : must(proof.verify())) txids.push_back(match.txid.hex());
        EXPECT_EQ(txids, item.at("matched_txids").get<std::vector<std::string>>());

        if (positions.size() != 1) continue;
        BloomFilter everything = must(BloomFilter::create({}, 0, BloomUpdate::none));
        EXPECT_EQ(must(filter_block(block, everything).proof.single_proofs(positions)).at(0), proof);
    }
}

/// Everything that a node looks up in a block when nothing matches.
std::vector<Bytes> tested_elements(const Block& block) {
    std::vector<Bytes> elements;
    const auto add = [&elements](ByteView element) {
        elements.push_back(to_bytes(element));
        return false;
    };
    for (const Transaction& tx : block.transactions) {
        add(tx.txid().bytes);
        for (const TxOutput& output : tx.outputs()) std::ignore = script::any_push(output.script, add);
        for (const TxInput& input : tx.inputs()) {
            add(input.previous.bytes());
            std::ignore = script::any_push(input.script, add);
        }
    }
    return elements;
}

TEST(RealBlocks, MatchAsTheReferenceDoes) {
    PETAL_REQUIRE_DATA();
    struct Expected {
        const char* file;
        std::size_t transactions;
        std::size_t elements;
        std::size_t distinct;
    };
    constexpr std::array<Expected, 12> table{{
        {"mainnet-227836.bin", 100, 864, 775},
        {"mainnet-370661.bin", 708, 8'602, 7'756},
        {"mainnet-413567.bin", 1'557, 20'729, 19'571},
        {"mainnet-481829.bin", 2'020, 23'048, 22'145},
        {"mainnet-574200.bin", 3'315, 24'129, 20'775},
        {"mainnet-702861.bin", 2'500, 21'976, 21'109},
        {"mainnet-830000.bin", 1'851, 20'749, 19'274},
        {"mainnet-831330.bin", 3'166, 23'837, 19'999},
        {"mainnet-831331.bin", 3'029, 21'363, 17'981},
        {"mainnet-831332.bin", 2'355, 19'081, 12'916},
        {"testnet3-1087400.bin", 97, 1'007, 898},
        {"testnet4-72041.bin", 1'323, 9'768, 5'845},
    }};
    for (const Expected& expected : table) {
        SCOPED_TRACE(expected.file);
        const Block block = read_block(expected.file);
        const std::vector<Bytes> elements = tested_elements(block);
        EXPECT_EQ(block.transactions.size(), expected.transactions);
        EXPECT_EQ(merkle_root(block.txids()), block.header.merkle_root);
        EXPECT_EQ(elements.size(), expected.elements);
        EXPECT_EQ(std::set<Bytes>(elements.begin(), elements.end()).size(), expected.distinct);

        // The small filter fills up with the outpoints of its own false positives as the block goes by.
        for (const BloomSize size : {BloomSize{36'000, 6}, BloomSize{2'396, 13}, BloomSize{200, 3}}) {
            BloomFilter filter = must(BloomFilter::create(size, 11, BloomUpdate::all));
            reference::Filter plain(size, 11);
            for (std::size_t i = 0; i < elements.size(); i += 199) {
                filter.insert(elements[i]);
                plain.insert(elements[i]);
            }
            const FilteredBlock filtered = filter_block(block, filter);
            const FilteredBlock wanted = reference::filter_block(block, plain);
            EXPECT_EQ(filtered.positions, wanted.positions);
            EXPECT_EQ(filtered.proof, wanted.proof);
            EXPECT_EQ(to_bytes(filter.bits()), plain.bits);
            EXPECT_EQ(proven_positions(filtered.proof, block), wanted.positions);
        }
    }
}

TEST(RealBlocks, EveryEarlyTransactionHasItsProof) {
    PETAL_REQUIRE_DATA();
    BloomFilter everything = must(BloomFilter::create({}, 0, BloomUpdate::none));
    for (const auto& [file, transactions] :
         {std::pair{"blocks/mainnet-0-599.dat", 616U}, std::pair{"blocks/testnet3-0-4000.dat", 4'942U},
          std::pair{"blocks/signet-0-120.dat", 121U}}) {
        std::size_t proven = 0;
        for (const Block& block : test::read_blocks(test::data_path(file))) {
            const FilteredBlock filtered = filter_block(block, everything);
            std::uint32_t position = 0;
            for (const MerkleBlock& proof : must(filtered.proof.single_proofs(filtered.positions))) {
                ASSERT_EQ(proven_positions(proof, block), Positions{position++});
            }
            proven += position;
        }
        EXPECT_EQ(proven, transactions) << file;
    }
}

}  // namespace
}  // namespace petal
