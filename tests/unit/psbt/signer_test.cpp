// Signing as a user meets it: what may be pasted, which keys will do, and what is refused.
#include <fmt/core.h>

#include <gmock/gmock.h>

#include "crypto/base64.hpp"
#include "petal/spend.hpp"
#include "primitives/script.hpp"
#include "psbt/updater.hpp"
#include "unit/psbt/script_types.hpp"

namespace petal::test {
namespace {

using keys::hardened;
using psbt::In;
using psbt::Psbt;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint32_t coin_index = 7;
const keys::KeyPath account{84 | hardened, 1 | hardened, hardened};

/// Spends one coin of the descriptor's.
Psbt spend_of(const std::string& text, bool described = true, std::size_t which_script = 0) {
    const keys::Descriptor descriptor = watched(text).at(0);
    const TxOutput coin{50'000, descriptor.scripts(coin_index).at(which_script)};
    const Transaction previous({{OutPoint{Txid{{1}}, 0}}}, {coin});
    Psbt made = Psbt::of(
        Transaction({{OutPoint{previous.txid(), 0}}}, {{49'000, script::pay_to_witness(0, Bytes(20, 9))}}));
    made.inputs[0].put(In::previous_tx, previous.encode());
    made.inputs[0].put(In::witness_utxo, psbt::encode_output(coin));
    if (described) psbt::describe(made.inputs[0], descriptor, coin_index, coin.script);
    return made;
}

const std::string wpkh = ScriptKind{"", "wpkh(A)"}.descriptor();

bool completes(const Psbt& unsigned_psbt, const std::string& keys) {
    const SignedPsbt made = must(sign_psbt(unsigned_psbt.text(), keys));
    return made.complete && extract_transaction(made.psbt).has_value();
}

std::string refusal(const Psbt& unsigned_psbt, const std::string& keys) {
    return error_of(sign_psbt(unsigned_psbt.text(), keys));
}

std::string utf16(std::string_view text) {
    std::string wide = "\xff\xfe";
    for (const char c : text) wide.append({c, '\0'});
    return wide;
}

TEST(Signer, SignsEveryTypeFromDescriptorsOrMasterKeys) {
    const std::string masters = tprv('A') + "\n" + tprv('B') + "\n" + test_wif(sample_key('U'), false);
    for (const ScriptKind& kind : script_kinds) {
        SCOPED_TRACE(kind.name);
        EXPECT_TRUE(completes(spend_of(kind.descriptor()), kind.descriptor()));
        EXPECT_TRUE(completes(spend_of(kind.descriptor()), masters));
        EXPECT_TRUE(completes(spend_of(kind.descriptor(), false), kind.descriptor()));
        EXPECT_THAT(refusal(spend_of(kind.descriptor()), test_wif(sample_key('Z'))),
                    HasSubstr("none of the keys"));
    }
    const std::string combo = ScriptKind{"", "combo(A)"}.descriptor();
    for (std::size_t script = 0; script < 4; ++script)
        EXPECT_TRUE(completes(spend_of(combo, true, script), combo));
}

TEST(Signer, FindsKeysWhoseOriginTheWalletDidNotKnow) {
    const std::string tpub = sample_key('A', account).public_text(regtest().addresses.extended_public_prefix);
    for (const std::string type : {"wpkh", "tr"}) {
        const Psbt from_account = spend_of(fmt::format("{}({}/0/*)", type, tpub));
        const std::string descriptor = ScriptKind{"", type + "(A)"}.descriptor();
        for (const std::string& keys :
             {tprv('A'), tprv('A', account), descriptor, tprv('A') + "/84'/1'/0'", xprv(sample_key('A'))}) {
            EXPECT_TRUE(completes(from_account, keys));
            EXPECT_TRUE(completes(spend_of(descriptor), keys));
        }
        const std::string wif = test_wif(sample_key('W'));
        EXPECT_TRUE(completes(spend_of(fmt::format("{}({})", type, wif)), wif));
        EXPECT_TRUE(completes(spend_of(fmt::format("{}({})", type, wif), false), wif));
    }
    EXPECT_TRUE(completes(spend_of(wpkh, false), tprv('A')));
}

TEST(Signer, AccumulatesMultisigSignatures) {
    const Psbt unsigned_psbt = spend_of(ScriptKind{"", "wsh(sortedmulti(2,A,B,C))"}.descriptor());
    const SignedPsbt first = must(sign_psbt(unsigned_psbt.text(), tprv('C')));
    EXPECT_FALSE(first.complete);
    EXPECT_EQ(first.missing, "input 0: it has 1 of 2 signatures");
    EXPECT_THAT(error_of(extract_transaction(first.psbt)), HasSubstr("1 of 2 signatures"));
    EXPECT_THAT(error_of(sign_psbt(first.psbt, tprv('C'))), HasSubstr("signed it already"));

    const SignedPsbt second = must(sign_psbt(first.psbt, tprv('A')));
    EXPECT_TRUE(second.complete);
    EXPECT_THAT(error_of(sign_psbt(second.psbt, tprv('B'))), HasSubstr("fully signed already"));

    Psbt spoiled = must(Psbt::parse(first.psbt));
    const Bytes key = to_bytes(spoiled.inputs[0].keys(In::signature).at(0));
    spoiled.inputs[0].records.at(psbt::Input::key_of(In::signature, key)).at(10) ^= 1;
    EXPECT_THAT(must(sign_psbt(spoiled.text(), tprv('A'))).missing, HasSubstr("not valid"));
    EXPECT_TRUE(completes(spoiled, tprv('A') + "\n" + tprv('B')));
}

TEST(Signer, ADescriptorSignsOnlyForItsOwnPaths) {
    EXPECT_THAT(refusal(spend_of(wpkh), "wpkh(" + tprv('A') + "/84h/1h/1h/0/*)"),
                HasSubstr("none of the keys"));
}

TEST(Signer, RefusesUnsafeSighashTypes) {
    for (const std::string pattern : {"pkh(A)", "wpkh(A)", "tr(A)"}) {
        Psbt asked = spend_of(ScriptKind{"", pattern}.descriptor());
        for (const std::uint8_t type : Bytes{0x02, 0x03, 0x81, 0x82, 0x83, 0x21}) {
            asked.inputs[0].put(In::sighash_type, Bytes{type, 0, 0, 0});
            EXPECT_THAT(refusal(asked, tprv('A')), HasSubstr("only with SIGHASH_ALL"));
        }
        asked.inputs[0].put(In::sighash_type, Bytes{1, 0, 0, 0});
        EXPECT_TRUE(completes(asked, tprv('A')));
    }
}

TEST(Signer, RefusesAPsbtThatContradictsItself) {
    const Psbt honest = spend_of(wpkh);
    const Transaction previous = must(Transaction::decode(*honest.inputs[0].find(In::previous_tx)));
    const TxOutput understated{49'100, previous.outputs()[0].script};

    Psbt forged = honest;
    forged.inputs[0].put(In::witness_utxo, psbt::encode_output(understated));
    EXPECT_THAT(refusal(forged, wpkh), HasSubstr("contradicts its previous transaction"));
    forged.inputs[0].put(In::previous_tx, Transaction(previous.inputs(), {understated}).encode());
    EXPECT_THAT(refusal(forged, wpkh), HasSubstr("not the one that it spends"));

    Psbt overspent = Psbt::of(Transaction(honest.tx.inputs(), {{50'001, Bytes{1}}}));
    overspent.inputs = honest.inputs;
    EXPECT_THAT(refusal(overspent, wpkh), HasSubstr("more than its inputs"));

    Psbt wrapped = spend_of(ScriptKind{"", "sh(wpkh(A))"}.descriptor());
    wrapped.inputs[0].put(In::redeem_script, Bytes(22));
    EXPECT_THAT(refusal(wrapped, tprv('A')), HasSubstr("redeem script is not that of its coin"));

    Psbt legacy = spend_of(ScriptKind{"", "pkh(A)"}.descriptor());
    legacy.inputs[0].records.erase(Bytes{0});
    EXPECT_THAT(refusal(legacy, tprv('A')), HasSubstr("lacks its previous transaction"));
}

TEST(Signer, KeepsUnknownFields) {
    Psbt given = spend_of(wpkh);
    const Bytes key{0xfc, 1, 'x', 0};
    given.globals.records[key] = {1};
    given.inputs[0].records[key] = {2};
    given.outputs[0].records[key] = {3};
    const Psbt made = must(Psbt::parse(must(sign_psbt(given.text(), wpkh)).psbt));
    EXPECT_EQ(made.globals, given.globals);
    EXPECT_EQ(made.inputs[0].records.at(key), Bytes{2});
    EXPECT_EQ(made.outputs, given.outputs);
    EXPECT_TRUE(made.inputs[0].keys(In::key_origin).empty());
}

TEST(KeyFile, IsReadAsEditorsAndCoreSaveIt) {
    const std::string lines = "# cold\r\n\r\n  \"" + wpkh + "\" # account\r\n";
    const std::string json = "{\n \"wallet_name\": \"w\",\n \"descriptors\": [{\"desc\": \"tr(" + tprv('B') +
                             "/0/*)\"},\n  {\"desc\" : \"" + wpkh + "\", \"active\": true}]\n}\n";
    for (const std::string& file : {lines, "\xef\xbb\xbf" + lines, utf16(lines), json, utf16(json)}) {
        EXPECT_TRUE(completes(spend_of(wpkh), file));
    }
}

TEST(KeyFile, ErrorsNameTheCauseAndNeverTheKey) {
    const Psbt given = spend_of(wpkh);
    const std::string key = tprv('A');
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "no private key"},
        {watched(wpkh)[0].text(), "no private key"},
        {key + "\n" + key.substr(1), "line 2"},
        {"wpkh(" + key + "/0/*)#aaaaaaaa", "checksum"},
        {repeat("abandon ", 11) + "about", "seed phrase"},
        {"[{\"desc\":\"wpkh(" + key, "cut short"},
        {std::string(2'000'001, '\n'), "limit of 2 MB"},
    };
    for (const auto& [file, cause] : cases) {
        EXPECT_THAT(refusal(given, file),
                    testing::AllOf(HasSubstr(cause), Not(HasSubstr(key.substr(60, 20)))));
    }
    EXPECT_EQ(sign_psbt(given.text(), key, mainnet()).error().code, ErrorCode::wrong_network);
}

TEST(PastedPsbt, IsReadInEveryUsualForm) {
    const Psbt given = spend_of(wpkh);
    const std::string text = given.text();
    const Bytes binary = given.encode();
    std::string wrapped;
    for (std::size_t at = 0; at < text.size(); at += 64) wrapped += "  " + text.substr(at, 64) + "\r\n";
    for (const std::string& form :
         {wrapped, utf16(wrapped), "\"" + text + "\"\n", text.substr(0, text.find('=')), to_hex(binary),
          std::string(binary.begin(), binary.end())}) {
        EXPECT_EQ(must(Psbt::parse(form)), given);
    }
    for (std::size_t size = 0; size < binary.size(); ++size)
        EXPECT_FALSE(Psbt::decode(ByteView(binary).first(size))) << size;
    EXPECT_THAT(error_of(Psbt::parse(text + "!")), HasSubstr("neither base64 nor hex"));
    EXPECT_THAT(error_of(Psbt::parse(to_hex(given.tx.encode()))), HasSubstr("not a PSBT"));
    EXPECT_EQ(must(extract_transaction(" " + to_hex(given.tx.encode()) + "\n")), given.tx);
}

TEST(PastedPsbt, IsRefusedPastItsLimits) {
    const Psbt huge = Psbt::of(Transaction({{}}, {{0, Bytes(psbt::max_unsigned_bytes)}}));
    EXPECT_THAT(error_of(Psbt::decode(huge.encode())), HasSubstr("no node would relay"));

    Bytes crowded{'p', 's', 'b', 't', 0xff};
    Writer writer(crowded);
    for (std::uint32_t i = 0; i <= psbt::max_fields; ++i) {
        writer.bytes(Bytes{5, 0xf0});
        writer.integer(i);
        writer.compact_size(0);
    }
    EXPECT_THAT(error_of(Psbt::decode(crowded)), HasSubstr("more than 500000 fields"));
}

TEST(Base64, MatchesRfc4648) {
    const std::vector<std::string> texts{"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (std::size_t size = 0; size < texts.size(); ++size) {
        const Bytes bytes = to_bytes(bytes_of("foobar").first(size));
        EXPECT_EQ(crypto::to_base64(bytes), texts[size]);
        EXPECT_EQ(crypto::from_base64(texts[size]), bytes);
    }
    for (const char* bad : {"Z", "Zg==Zg==", "Zm9*", "Zm9-"}) EXPECT_FALSE(crypto::from_base64(bad)) << bad;
}

}  // namespace
}  // namespace petal::test
