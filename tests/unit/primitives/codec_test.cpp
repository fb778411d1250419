// Scripts, transactions and blocks.
#include <gmock/gmock.h>

#include "crypto/hash.hpp"
#include "primitives/script.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

using test::error_of;
using test::hex;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> pushes_of(ByteView bytes) {
    std::vector<std::string> pushes;
    EXPECT_FALSE(script::any_push(bytes, [&](ByteView data) {
        pushes.push_back(to_hex(data));
        return false;
    }));
    return pushes;
}

TEST(Script, PushesTakeTheShortestPrefixAndReadBack) {
    const std::vector<std::pair<std::size_t, std::string>> cases{
        {1, "01"},       {75, "4b"},        {76, "4c4c"},         {255, "4cff"},
        {256, "4d0001"}, {65535, "4dffff"}, {65536, "4e00000100"}};
    for (const auto& [size, prefix] : cases) {
        const Bytes data(size, 0xab);
        Bytes bytes;
        script::append_push(bytes, data);
        EXPECT_EQ(to_hex(bytes), prefix + to_hex(data));
        EXPECT_THAT(pushes_of(bytes), ElementsAre(to_hex(data)));
    }
}

TEST(Script, NumbersAreMinimalAndPositive) {
    const std::vector<std::pair<std::uint32_t, std::string>> cases{
        {0, "00"},     {1, "51"},       {16, "60"},      {17, "0111"},
        {127, "017f"}, {128, "028000"}, {999, "02e703"}, {0xffffffff, "05ffffffff00"}};
    for (const auto& [number, encoded] : cases) {
        Bytes bytes;
        script::append_number(bytes, number);
        EXPECT_EQ(to_hex(bytes), encoded);
    }
}

TEST(Script, PushesSkipEmptyOnesAndStopAtACutOne) {
    EXPECT_THAT(pushes_of(hex("004c005101aa6a02bbcc")), ElementsAre("aa", "bbcc"));
    for (const std::string cut : {"02bb", "4c", "4d01", "4effffffff01bb"}) {
        EXPECT_THAT(pushes_of(hex("01aa" + cut)), ElementsAre("aa")) << cut;
    }
    EXPECT_TRUE(script::any_push(hex("01aa01bb"), [](ByteView data) { return data[0] == 0xbb; }));
}

// The parts of a transaction with one input and one output.
const std::string version = "02000000";
const std::string input = std::string(64, '1') + "07000000" + "0151" + "fdffffff";
const std::string output =
    "e803000000000000"
    "026a00";
const std::string body = "01" + input + "01" + output;
const std::string lock_time = "09000000";
const std::string legacy = version + body + lock_time;
const std::string segwit = version + "0001" + body + "020001aa" + lock_time;
const std::string huge_count = "ffffffffffffffff7f";

TEST(Transaction, DecodesEachField) {
    const Transaction tx = must(Transaction::decode(hex(legacy)));
    const OutPoint spent{must(Txid::from_hex(std::string(64, '1'))), 7};
    EXPECT_EQ(tx, Transaction({{spent, hex("51"), 0xfffffffd}}, {{1000, hex("6a00")}}, 2, 9));
    EXPECT_EQ(tx.txid().bytes, crypto::sha256d(hex(legacy)));
    EXPECT_EQ(to_hex(tx.encode()), legacy);
}

TEST(Transaction, WitnessesRoundTripAndLeaveTheTxidAlone) {
    const Transaction tx = must(Transaction::decode(hex(segwit)));
    EXPECT_EQ(to_hex(tx.inputs()[0].witness), "020001aa");
    EXPECT_EQ(tx.txid().bytes, crypto::sha256d(hex(legacy)));
    EXPECT_EQ(tx.stripped_size(), legacy.size() / 2);
    EXPECT_EQ(to_hex(tx.encode()), segwit);
    EXPECT_EQ(to_hex(tx.encode(Witness::strip)), legacy);

    const std::string mixed = version + "000102" + input + input + "01" + output + "00" + "0100" + lock_time;
    EXPECT_EQ(to_hex(must(Transaction::decode(hex(mixed))).encode()), mixed);
}

TEST(Transaction, RefusesEveryPrefixAndAnyExtraByte) {
    for (const std::string& whole : {legacy, segwit}) {
        const Bytes bytes = hex(whole);
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            EXPECT_FALSE(Transaction::decode(ByteView(bytes).first(size))) << size;
        }
        EXPECT_THAT(error_of(Transaction::decode(hex(whole + "00"))), HasSubstr("bytes follow"));
    }
}

TEST(Transaction, RefusesHostileCountsAndFlags) {
    const std::vector<std::string> middles{
        huge_count + input + "01" + output,
        "01" + input + huge_count + output,
        "01" + input + "01e803000000000000" + huge_count,
        "0001" + body + huge_count,
        "0001" + body + "01" + huge_count,
        "fd0100" + input + "01" + output,  // a count that is not in its shortest form
        "0002" + body + "0100",            // an unknown flag
        "0001" + body + "00",              // a flag, but no witness
        "0000",                            // no inputs
        "00010000"};
    for (const std::string& middle : middles) {
        const auto tx = Transaction::decode(hex(std::string(version).append(middle).append(lock_time)));
        ASSERT_FALSE(tx) << middle;
        EXPECT_EQ(tx.error().code, ErrorCode::malformed);
    }
}

TEST(Transaction, KnowsACoinbaseAndBoundsAmounts) {
    const TxInput minted{{Txid{}, 0xffffffff}};
    EXPECT_TRUE(Transaction({minted}, {}).is_coinbase());
    EXPECT_FALSE(Transaction({minted, minted}, {}).is_coinbase());
    EXPECT_FALSE(Transaction({TxInput{{Txid{}, 0}}}, {}).is_coinbase());

    const auto within_100 = [&](Amount a, Amount b) {
        return Transaction({minted}, {{a}, {b}}).amounts_within(100);
    };
    EXPECT_TRUE(within_100(100, 0));
    EXPECT_FALSE(within_100(100, 1));
    EXPECT_FALSE(within_100(-1, 2));
    EXPECT_FALSE(within_100(1, std::numeric_limits<Amount>::max()));
}

TEST(Block, RefusesHostileCountsAndExtraBytes) {
    const std::string header(160, '0');
    EXPECT_EQ(must(Block::decode(hex(header + "02" + legacy + segwit))).transactions.size(), 2U);
    for (const std::string& rest :
         {std::string(), std::string("00"), huge_count + legacy, "02" + segwit, "01" + legacy + "00"}) {
        EXPECT_FALSE(Block::decode(hex(header + rest))) << rest;
    }
    EXPECT_THAT(error_of(BlockHeader::decode(Bytes(79))), HasSubstr("not 79"));
    EXPECT_THAT(error_of(BlockHeader::decode(Bytes(81))), HasSubstr("not 81"));
}

TEST(Block, AnOddMerkleLevelPairsItsLastHashWithItself) {
    const std::vector<Txid> ids{Txid{{1}}, Txid{{2}}, Txid{{3}}};
    const auto join = [](const Hash256& left, const Hash256& right) {
        return crypto::sha256d({left, right});
    };
    EXPECT_EQ(merkle_root(std::span(ids).first(1)), ids[0].bytes);
    EXPECT_EQ(merkle_root(ids), join(join(ids[0].bytes, ids[1].bytes), join(ids[2].bytes, ids[2].bytes)));
}

TEST(Block, RealBlocksRoundTripAndMatchTheirRoots) {
    PETAL_REQUIRE_DATA();
    std::size_t seen = 0;
    for (const auto& file : std::filesystem::directory_iterator(test::data_path("blocks"))) {
        if (file.path().extension() != ".bin") continue;
        SCOPED_TRACE(file.path().filename().string());
        const Bytes bytes = test::read_file(file.path());
        const Block block = must(Block::decode(bytes));
        EXPECT_TRUE(block.encode() == bytes);
        EXPECT_EQ(merkle_root(block.txids()), block.header.merkle_root);
        EXPECT_EQ(must(Block::decode(block.encode(Witness::strip))).txids(), block.txids());
        EXPECT_TRUE(block.transactions[0].is_coinbase());
        ++seen;
    }
    EXPECT_GE(seen, 12U);
}

TEST(Block, RealChainsLinkFromGenesis) {
    PETAL_REQUIRE_DATA();
    const std::vector<std::pair<std::string, std::size_t>> runs{
        {"mainnet-0-599.dat", 616}, {"testnet3-0-4000.dat", 4942}, {"signet-0-120.dat", 121}};
    for (const auto& [name, expected_transactions] : runs) {
        BlockHash tip;
        std::size_t transactions = 0;
        for (const Block& block : test::read_blocks(test::data_path("blocks/" + name))) {
            ASSERT_EQ(block.header.previous, tip) << name;
            ASSERT_EQ(merkle_root(block.txids()), block.header.merkle_root) << name;
            tip = block.header.hash();
            transactions += block.transactions.size();
        }
        EXPECT_EQ(transactions, expected_transactions) << name;
    }
}

}  // namespace
}  // namespace petal
