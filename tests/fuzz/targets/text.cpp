// Everything that people type or paste.
#include "base/text.hpp"
#include "discovery/address.hpp"
#include "discovery/onion.hpp"
#include "fuzz/targets/sample_psbt.hpp"
#include "fuzz/targets/targets.hpp"
#include "keys/import/watch_item.hpp"
#include "keys/import/watch_list.hpp"
#include "keys/key_text.hpp"
#include "loopback/chain.hpp"
#include "net/socks5.hpp"
#include "petal/privacy.hpp"
#include "petal/spend.hpp"
#include "primitives/address.hpp"
#include "primitives/base58.hpp"
#include "primitives/bech32.hpp"
#include "primitives/cashaddr.hpp"
#include "primitives/script.hpp"
#include "privacy/base_filter.hpp"
#include "psbt/key_ring.hpp"
#include "store/queries.hpp"
#include "store/wallet_directory.hpp"

namespace petal::fuzz {
namespace {

const Network& regtest() {
    static const Network network = Network::named("regtest").value();
    return network;
}

std::string_view text_of(ByteView bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The same key as `sample_tpub`.
const std::string sample_tprv =
    "tprv8ZgxMBicQKsPeDgjzdC36fs6bMjGApWDNLR9erAXMs5skhMv36j9MV5ecvfavji5khqjWaWSFhN3YcCUUdiKH6isR4Pwy3U5y5eg"
    "ddBr16m";

const std::string& sample_wif() {
    static const std::string wif = [] {
        Bytes payload(34, 1);
        payload[0] = regtest().addresses.wif_prefix;
        return base58::encode_checked(payload);
    }();
    return wif;
}

void check_no_secret(const std::string& text) {
    for (const std::string& secret : {sample_tprv, sample_wif()})
        PETAL_PROPERTY(text.find(secret.substr(secret.size() - 30)) == std::string::npos);
}

template <typename T>
bool accepted_discreetly(const Result<T>& result) {
    if (!result) check_no_secret(result.error().message);
    return accepted(result);
}

/// Each of three control characters stands for a key, whose checksum no mutation would get right.
std::string with_keys(ByteView input) {
    std::string text;
    for (const char c : text_of(input))
        text += c == '\1'   ? sample_tpub
                : c == '\2' ? sample_tprv
                : c == '\3' ? sample_wif()
                            : std::string(1, c);
    return text;
}

/// The store keeps this text, and must get the same scripts back from it.
void check_stored_form(const keys::Descriptor& descriptor, const Network& network = regtest()) {
    const std::string text = descriptor.text();
    check_no_secret(text);
    const std::vector<keys::Descriptor> again = keys::Descriptor::parse(text, network.addresses).value();
    PETAL_PROPERTY(again.size() == 1 && again[0].text() == text);
    PETAL_PROPERTY(again[0].identity() == descriptor.identity() &&
                   again[0].scripts(1) == descriptor.scripts(1));
}

void descriptor(ByteView input) {
    const auto parsed = keys::Descriptor::parse(with_keys(input), regtest().addresses);
    if (!accepted_discreetly(parsed)) return;
    const Result<keys::Descriptor> reduced = parsed->back().to_public();
    if (!accepted_discreetly(reduced)) return;
    PETAL_PROPERTY(reduced->scripts(1) == parsed->back().scripts(1));
    check_stored_form(*reduced);
}

void watch_list(ByteView input) {
    Reader reader(input);
    static const std::array networks{regtest(), Network::named("bch-regtest").value(),
                                     Network::named("litecoin-mainnet").value()};
    const auto choice = reader.integer<std::uint8_t>();
    const Network& network = networks[choice / 5 % networks.size()];
    const int type = choice % 5;
    const Watch watch{{with_keys(reader.rest())}, type == 4 ? std::nullopt : std::optional(ScriptType{type})};
    const auto entries = keys::parse_watch_list(watch, network);
    if (!accepted_discreetly(entries)) return;
    const keys::WatchEntry& entry = entries->at(entries->size() - 1);
    PETAL_PROPERTY(entry.next_index <= keys::max_next_index);
    check_stored_form(entry.descriptor, network);
    const std::vector<Bytes> scripts = entry.descriptor.scripts(0);
    PETAL_PROPERTY(!scripts.empty());
    for (const Bytes& script : scripts) PETAL_PROPERTY(privacy::element_of(script));
}

void address_or_key(ByteView input) {
    const std::string_view text = text_of(input);
    for (const Network& network : Network::built_in()) {
        (void)accepted_discreetly(keys::decode_key(text, network.addresses));
        (void)accepted_discreetly(keys::parse_payee(text, network));
        const Result<Bytes> script = decode_address(text, network.addresses);
        if (!accepted_discreetly(script)) continue;
        PETAL_PROPERTY(
            decode_address(encode_address(*script, network.addresses).value(), network.addresses) == *script);
    }
    if (const std::optional<Bytes> bytes = base58::decode(text))
        PETAL_PROPERTY(base58::encode(*bytes) == text);
    if (const auto message = bech32::decode(text)) PETAL_PROPERTY(bech32::encode(*message) == to_lower(text));
    if (const auto address = cashaddr::decode(text, "bchreg"))
        PETAL_PROPERTY(cashaddr::decode(cashaddr::encode(*address), "") == address);
}

/// The same, past the checksums.
void checksummed(ByteView input) {
    if (input.empty() || input.size() > 100) return;
    address_or_key(bytes_of(base58::encode_checked(input)));
    bech32::Message message{input[0] < 128 ? bech32::Variant::bech32 : bech32::Variant::bech32m, "bcrt",
                            bech32::to_symbols(input.subspan(1))};
    message.symbols.insert(message.symbols.begin(), input[0] % 32);
    address_or_key(bytes_of(bech32::encode(message)));
    if (const ByteView hash = input.subspan(1); hash.size() == 20 || hash.size() == 32)
        address_or_key(bytes_of(
            cashaddr::encode({"bchreg", static_cast<cashaddr::Type>(input[0] % 16), to_bytes(hash)})));
}

void endpoint(ByteView input) {
    const std::string_view text = text_of(input);
    (void)accepted(net::parse_proxy(text));
    if (const std::optional<Hash256> key = discovery::onion_key(text))
        PETAL_PROPERTY(discovery::onion_name(*key) == to_lower(text));
    const Result<Endpoint> parsed = Endpoint::parse(text, 8333);
    if (!accepted(parsed)) return;
    PETAL_PROPERTY(parsed->port != 0 && Endpoint::parse(parsed->text(), 1) == *parsed);
    if (const auto address = discovery::Address::from_endpoint(*parsed))
        PETAL_PROPERTY(discovery::Address::from_endpoint(address->endpoint()) == address);
}

void setting(ByteView input) {
    const std::string_view text = text_of(input);
    (void)accepted(parse_script_type(text));
    (void)accepted(Network::named(text));
    if (const Result<FeeRate> rate = FeeRate::parse(text); accepted(rate))
        PETAL_PROPERTY(rate->sat_per_kvb > 0);
    if (const Result<Privacy> chosen = Privacy::parse(text); accepted(chosen))
        PETAL_PROPERTY(chosen->rate >= 0 && chosen->rate <= privacy::max_rate);
    if (const Result<Birthday> birthday = parse_birthday(text); accepted(birthday))
        PETAL_PROPERTY(!std::holds_alternative<Height>(*birthday) || std::get<Height>(*birthday) >= 0);
}

void checkpoint(ByteView input) {
    for (const Network& network : {std::cref(regtest()), std::cref(Network::built_in().front())}) {
        const Result<Anchor> anchor = network.parse_checkpoint(text_of(input));
        if (accepted(anchor)) PETAL_PROPERTY(anchor->height >= 0 && anchor->work > ChainWork{});
    }
}

void hex(ByteView input) {
    const std::string_view text = text_of(input);
    PETAL_PROPERTY(from_hex(to_hex(input)) == to_bytes(input));
    if (const Result<Bytes> bytes = from_hex(text); accepted(bytes))
        PETAL_PROPERTY(to_hex(*bytes) == to_lower(text));
    if (const Result<Txid> id = Txid::from_hex(text); accepted(id))
        PETAL_PROPERTY(id->hex() == to_lower(text));
    if (const Result<ChainWork> work = ChainWork::from_hex(text); accepted(work))
        PETAL_PROPERTY(ChainWork::from_hex(work->hex()) == *work);
    check_error({ErrorCode::malformed, "'" + printable(text) + "'"});
}

void key_file(ByteView input) {
    (void)accepted_discreetly(psbt::KeyRing::parse(with_keys(input), Network::built_in()));
}

void pasted_psbt(ByteView input) {
    const Result<psbt::Psbt> read = psbt::Psbt::parse(text_of(input));
    if (accepted(read)) PETAL_PROPERTY(psbt::Psbt::parse(read->text()) == *read);
    (void)accepted(extract_transaction(text_of(input)));
}

void history_cursor(ByteView input) {
    static store::Store wallet = [] {
        store::Store made(store::Database::in_memory(), store::Access::write);
        const auto entries = keys::parse_watch_list({{"raw(0101)"}}, regtest()).value();
        const wallet::Settings settings{1, {0, 0}, privacy::Secret(Hash256{})};
        const scan::ScanState origin = scan::initial_state(regtest(), {}, {}).value();
        PETAL_PROPERTY(store::build(made, {{}, settings, origin, entries}));
        for (std::uint8_t i = 1; i <= 3; ++i) {
            made.put_confirmed({{Txid{{i}}, TxState::confirmed, i}});
            made.put_unconfirmed({.entry = {Txid{{0, i}}}, .ours = true, .sequence = i});
        }
        return made;
    }();
    const Result<HistoryPage> page = store::history_page(wallet, 2, text_of(input));
    if (!accepted(page)) return;
    PETAL_PROPERTY(page->entries.size() <= 2 && store::history_page(wallet, 2, page->next));
}

constexpr std::array<Case, 11> cases{descriptor, watch_list,  address_or_key, checksummed,
                                     endpoint,   setting,     checkpoint,     hex,
                                     key_file,   pasted_psbt, history_cursor};

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    const auto add = [&](Case chosen, const std::vector<std::string>& texts) {
        for (const std::string& text : texts) all.push_back(seed_for(cases, chosen, {bytes_of(text)}));
    };
    const std::string x = "79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798";
    const std::string segwit = encode_address(loopback::stranger_script(1), regtest().addresses).value();
    const std::string legacy =
        encode_address(script::pay_to_key_hash(Bytes(20, 7)), regtest().addresses).value();
    const std::vector<std::string> descriptors{
        "wpkh([d34db33f/84h/1'/0H]\1/<0;1>/*)",
        "sh(wpkh(\2/49h/0/*))",
        "pkh(\2/0/*h)",
        "combo(\3)",
        "pk(02" + x + ")",
        "sh(wsh(sortedmulti(2,\1/0/*,\3,03" + x + ")))",
        "multi(1,\3,\1)",
        "tr(\1/*,{pk(" + x + "),{multi_a(1,\3,\1/1),sortedmulti_a(1,\2/2)}})",
        "rawtr(\3)",
        "wsh(and_v(v:pk(\3),older(1)))",
        "tr(musig(\1,\3))",
        "addr(" + segwit + ")",
        "raw(deadbeef)#89f8spxm"};
    add(descriptor, descriptors);
    for (const std::string& text : descriptors) add(watch_list, {"\4" + text});
    add(watch_list,
        {"\2\1", "\4# a comment\r\n" + legacy + "\n\nbitcoin:" + segwit + "?amount=1&label=x\n",
         "\4{\"result\":{\"descriptors\":[{\"desc\":\"wpkh(\1/0/*)\",\"active\":true,\"internal\":false,"
         "\"range\":[0,9],\"next\":3,\"next_index\":3,\"timestamp\":1}]},\"error\":null}",
         "\4[{\"desc\":\"tr(\2/1/*)\"}]"});
    const std::string cash = "bchreg:qp75l2sh2ck3lcy907g2tl44uerargxhqvg48chgdw";
    add(watch_list, {"\11" + cash + "?amount=1\n" + legacy, "\11pkh(\1/<0;1>/*)", "\11addr(" + cash + ")",
                     "\16addr(" + legacy + ")"});
    add(address_or_key, {cash, segwit, legacy, sample_tpub, sample_tprv, sample_wif()});
    for (const std::string& text : {legacy, sample_tpub, sample_tprv, sample_wif()})
        all.push_back(seed_for(cases, checksummed, {base58::decode_checked(text).value()}));
    all.push_back(seed_for(cases, checksummed, {Bytes{0}, Bytes(20, 1)}));
    all.push_back(seed_for(cases, checksummed, {Bytes{129}, Bytes(32, 1)}));
    add(endpoint,
        {"127.0.0.1:18444", "[::1]:1", "::ffff:127.0.0.1", "localhost:9050", discovery::onion_name({1})});
    add(setting,
        {"balanced", "max", "own-node", "5e-5", "0.01%", "2024-02-29", "840000", "sh-wpkh", "testnet4"});
    add(checkpoint, {"1:" + to_hex(loopback::Chain(regtest()).mine()->header.encode()) + ":04"});
    add(key_file, descriptors);
    add(key_file,
        {"# keys\r\n\2\n\3\n[d34db33f/1h]\2/84h/<0;1>/*", "{\"descriptors\":[{\"desc\":\"tr(\2/1/*)\"}]}"});
    add(pasted_psbt, {sample_psbt(regtest()).text()});
    add(history_cursor, {"", "ffffff7f0200000000000000" + x, "020000000000000000000000" + x});
    add(hex, {x, "0x1F", "00"});
    return all;
}

}  // namespace

Target text_target() {
    return {"text", [](ByteView input) { run_case(cases, input); }, seeds};
}

}  // namespace petal::fuzz
