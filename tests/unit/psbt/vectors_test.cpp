// The published vectors for PSBTs, signature hashes and signatures.
#include <sstream>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "crypto/signature.hpp"
#include "keys/taproot.hpp"
#include "petal/spend.hpp"
#include "psbt/sighash.hpp"
#include "psbt/signer.hpp"
#include "support/data.hpp"

namespace petal::test {
namespace {

using nlohmann::json;
using psbt::Psbt;

json vectors(const std::string& name) {
    return json::parse(read_file(data_path("vectors/" + name)));
}

Bytes bytes(const json& digits) {
    return hex(digits.get<std::string>());
}

Psbt psbt_of(const json& text) {
    return must(Psbt::parse(text.get<std::string>()));
}

Result<Psbt> sign(const json& text, const json& wif_keys) {
    std::string keys;
    for (const json& key : wif_keys) keys += key.get<std::string>() + "\n";
    psbt::KeyRing ring = must(psbt::KeyRing::parse(keys, Network::built_in()));
    return psbt::sign(psbt_of(text), ring);
}

TEST(PsbtVectors, InvalidOnesAreRefused) {
    PETAL_REQUIRE_DATA();
    const json all = vectors("psbt.json");
    std::vector<std::string> texts = all["invalid"];
    for (const json& pair : all["invalid_with_msg"]) texts.push_back(pair[0]);
    ASSERT_GT(texts.size(), 80U);
    for (std::size_t i = 0; i < texts.size(); ++i)
        EXPECT_FALSE(Psbt::parse(texts[i])) << i << ": " << texts[i];
}

TEST(PsbtVectors, ValidOnesKeepEveryField) {
    PETAL_REQUIRE_DATA();
    const std::vector<std::string> texts = vectors("psbt.json")["valid"];
    ASSERT_GT(texts.size(), 40U);
    for (const std::string& text : texts) {
        const Result<Psbt> read = Psbt::parse(text);
        ASSERT_TRUE(read) << error_of(read) << ": " << text;
        EXPECT_EQ(read->text().size(), text.size());
        EXPECT_EQ(must(Psbt::parse(read->text())), *read);
    }
}

TEST(PsbtVectors, EachRoleGivesThePublishedResult) {
    PETAL_REQUIRE_DATA();
    const json all = vectors("psbt.json");
    const Psbt created = psbt_of(all["creator"][0]["result"]);
    EXPECT_EQ(Psbt::of(created.tx).text(), all["creator"][0]["result"]);

    for (const json& signer : all["signer"]) {
        const Result<Psbt> made = sign(signer["psbt"], signer["privkeys"]);
        if (signer["psbt"] == signer["result"]) {
            EXPECT_FALSE(made) << signer["psbt"];
        } else {
            EXPECT_EQ(must(made), psbt_of(signer["result"]));
        }
    }

    // Signing in turn gives what combining does.
    EXPECT_EQ(must(sign(all["signer"][0]["result"], all["signer"][1]["privkeys"])),
              psbt_of(all["combiner"][0]["result"]));

    Psbt finalized = psbt_of(all["finalizer"][0]["finalize"]);
    EXPECT_EQ(must(psbt::finalize(finalized)), "");
    EXPECT_EQ(finalized.text(), all["finalizer"][0]["result"]);
    EXPECT_EQ(must(extract_transaction(all["extractor"][0]["extract"].get<std::string>())).encode(),
              bytes(all["extractor"][0]["result"]));
}

TEST(SighashVectors, BeforeSegwit) {
    PETAL_REQUIRE_DATA();
    const json rows = vectors("sighash.json");
    ASSERT_GT(rows.size(), 500U);
    for (std::size_t i = 1; i < rows.size(); ++i) {
        const json& row = rows[i];
        const Transaction tx = must(Transaction::decode(bytes(row[0])));
        const psbt::Sighashes hashes(tx, std::vector<std::optional<TxOutput>>(tx.inputs().size()));
        const auto type = static_cast<std::uint32_t>(row[3].get<std::int32_t>());
        EXPECT_EQ(to_display_hex(hashes.legacy(row[2], bytes(row[1]), type)), row[4]) << i;
    }
}

TEST(SighashVectors, TaprootKeyPath) {
    PETAL_REQUIRE_DATA();
    const json vector = vectors("bip341-wallet.json")["keyPathSpending"][0];
    std::vector<std::optional<TxOutput>> coins;
    for (const json& coin : vector["given"]["utxosSpent"])
        coins.emplace_back(TxOutput{coin["amountSats"], bytes(coin["scriptPubKey"])});
    const psbt::Sighashes hashes(must(Transaction::decode(bytes(vector["given"]["rawUnsignedTx"]))), coins);

    ASSERT_EQ(vector["inputSpending"].size(), 7U);
    for (const json& input : vector["inputSpending"]) {
        const json& given = input["given"];
        std::optional<Hash256> root;
        if (!given["merkleRoot"].is_null()) root = Reader(bytes(given["merkleRoot"])).hash();
        const crypto::SecretKey key =
            keys::tap_output_secret(crypto::SecretKey::parse(bytes(given["internalPrivkey"])).value(), root)
                .value();
        EXPECT_EQ(to_hex(key.bytes()), input["intermediary"]["tweakedPrivkey"]);
        const Hash256 digest = hashes.taproot(given["txinIndex"], given["hashType"]).value();
        EXPECT_EQ(to_hex(digest), input["intermediary"]["sigHash"]);
        EXPECT_EQ(to_hex(crypto::sign_schnorr(key, digest, {})),
                  input["expected"]["witness"][0].get<std::string>().substr(0, 128));
    }
    for (const std::uint32_t undefined : {0x04, 0x80, 0x84, 0x101})
        EXPECT_FALSE(hashes.taproot(0, undefined));
}

TEST(SignatureVectors, Bip340) {
    PETAL_REQUIRE_DATA();
    const Bytes file = read_file(data_path("vectors/bip340.csv"));
    std::istringstream lines(std::string(file.begin(), file.end()));
    std::string line;
    std::getline(lines, line);
    int rows = 0;
    for (; std::getline(lines, line); ++rows) {
        std::istringstream cells(line);
        std::string index, secret, key, entropy, message, signature, valid;
        for (std::string* cell : {&index, &secret, &key, &entropy, &message, &signature, &valid})
            std::getline(cells, *cell, ',');
        EXPECT_EQ(crypto::verify_schnorr(hex(key), hex(message), hex(signature)), valid == "TRUE") << index;
        if (secret.empty()) continue;
        const auto made = crypto::sign_schnorr(crypto::SecretKey::parse(hex(secret)).value(), hex(message),
                                               Reader(hex(entropy)).hash());
        EXPECT_EQ(to_bytes(made), hex(signature)) << index;
    }
    EXPECT_EQ(rows, 19);
}

}  // namespace
}  // namespace petal::test
