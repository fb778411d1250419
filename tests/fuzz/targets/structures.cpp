// The binary structures that peers send and that the store keeps.
#include <set>

#include "chain/header_cursor.hpp"
#include "discovery/address_book.hpp"
#include "fuzz/targets/sample_psbt.hpp"
#include "fuzz/targets/targets.hpp"
#include "keys/bip32.hpp"
#include "loopback/chain.hpp"
#include "petal/compact_filter.hpp"
#include "petal/merkle_block.hpp"
#include "petal/token.hpp"
#include "primitives/address.hpp"
#include "primitives/base58.hpp"
#include "psbt/signer.hpp"
#include "scan/coverage.hpp"

namespace petal::fuzz {
namespace {

const Network& regtest() {
    static const Network network = Network::named("regtest").value();
    return network;
}

constexpr PaymentRules cash_rules{.tokens = true, .sorted_blocks = true};

/// If it decodes, it encodes to the same bytes.
template <typename T>
Result<T> round_trip(ByteView input) {
    Result<T> value = T::decode(input);
    if (accepted(value)) PETAL_PROPERTY(to_bytes(value->encode()) == to_bytes(input));
    return value;
}

void transaction(ByteView input) {
    const Result<Transaction> tx = round_trip<Transaction>(input);
    if (!tx) return;
    const Bytes stripped = tx->encode(Witness::strip);
    PETAL_PROPERTY(stripped.size() == tx->stripped_size());
    PETAL_PROPERTY(Transaction::decode(stripped).value().txid() == tx->txid());
    if (!tx->amounts_within(regtest().max_money)) return;
    for (const TxOutput& output : tx->outputs()) PETAL_PROPERTY(output.value >= 0);
}

void output_script(ByteView input) {
    if (const std::optional<std::string> address = encode_address(input, regtest().addresses))
        PETAL_PROPERTY(decode_address(*address, regtest().addresses) == to_bytes(input));
}

void typed_transaction(ByteView input) {
    const Result<Transaction> tx = Transaction::decode(input, TxFormat::typed);
    if (accepted(tx)) PETAL_PROPERTY(tx->encode() == to_bytes(input) && tx->stripped_size() == input.size());
}

void token_prefix(ByteView input) {
    const std::optional<Token> token = token_in(input, cash_rules);
    Bytes joined = token ? token->prefix() : Bytes{};
    Writer(joined).bytes(locking_script(input, cash_rules));
    PETAL_PROPERTY(joined == to_bytes(input));
}

void header(ByteView input) {
    const Result<BlockHeader> decoded = round_trip<BlockHeader>(input);
    if (!decoded) return;
    chain::HeaderCursor cursor(regtest(), regtest().anchors.front());
    const ChainWork before = cursor.work();
    if (accepted(cursor.advance(*decoded, decoded->hash(), UnixTime(std::chrono::years(60)))))
        PETAL_PROPERTY(cursor.height() == 1 && cursor.work() > before);
}

/// A Bloom filter, then a block to match against it.
void filtered_block(ByteView input) {
    Reader reader(input);
    Result<BloomFilter> filter = BloomFilter::decode(reader.sized_bytes());
    Result<Block> block = round_trip<Block>(reader.rest());
    if (!block || block->transactions.empty()) return;

    const CompactFilter compact = CompactFilter::build(*block, {});
    ScriptSet scripts;
    for (const TxOutput& output : block->transactions.back().outputs()) {
        if (CompactFilter::includes(output.script)) scripts.add(output.script);
    }
    PETAL_PROPERTY(compact.contains_all(scripts).value());

    const std::vector<Txid> txids = block->txids();
    if (!filter || std::set(txids.begin(), txids.end()).size() < txids.size()) return;
    block->header.merkle_root = merkle_root(txids);
    for (const PaymentRules& rules : {PaymentRules{}, cash_rules}) {
        BloomFilter updated = *filter;
        const FilteredBlock filtered = filter_block(*block, updated, rules);
        const std::vector<MerkleBlock::Match> matches = filtered.proof.verify().value();
        PETAL_PROPERTY(matches.size() == filtered.positions.size());
        for (const MerkleBlock::Match& match : matches)
            PETAL_PROPERTY(txids.at(match.position) == match.txid);
    }
}

void bloom_filter(ByteView input) {
    Reader reader(input);
    const ByteView element = reader.sized_bytes();
    Result<BloomFilter> filter = round_trip<BloomFilter>(reader.rest());
    if (!filter) return;
    const std::vector<ByteView> elements{element, input, element.first(element.size() / 2)};
    const std::vector<std::uint8_t> held = filter->contains_each(elements);
    BloomFilter singly = *filter;
    for (std::size_t i = 0; i < elements.size(); ++i) {
        PETAL_PROPERTY((held[i] != 0) == filter->contains(elements[i]));
        singly.insert(elements[i]);
        PETAL_PROPERTY(singly.contains(elements[i]));
    }
    const double rate = filter->rate();
    filter->insert_all(elements);
    PETAL_PROPERTY(*filter == singly && rate >= 0 && rate <= singly.rate() && singly.rate() <= 1);
}

void merkle_block(ByteView input) {
    const Result<MerkleBlock> proof = round_trip<MerkleBlock>(input);
    if (!proof) return;
    const Result<std::vector<MerkleBlock::Match>> matches = proof->verify();
    if (!accepted(matches)) return;
    std::vector<std::uint32_t> positions;
    for (const MerkleBlock::Match& match : *matches) {
        PETAL_PROPERTY(match.position < proof->transaction_count);
        PETAL_PROPERTY(positions.empty() || positions.back() < match.position);
        positions.push_back(match.position);
    }
    const std::vector<MerkleBlock> singles = proof->single_proofs(positions).value();
    for (std::size_t i = 0; i < singles.size(); ++i)
        PETAL_PROPERTY(singles[i].verify().value() == std::vector{(*matches)[i]});
}

void compact_filter(ByteView input) {
    Reader reader(input);
    ScriptSet one;
    one.add(reader.sized_bytes());
    const Result<CompactFilter> filter = CompactFilter::decode({}, to_bytes(reader.rest()));
    if (!accepted(filter)) return;
    const Result<bool> any = filter->matches_any(one);
    const Result<bool> all = filter->contains_all(one);
    PETAL_PROPERTY(accepted(any) ? all && *all == *any : !all);
    PETAL_PROPERTY(filter->matches_any({}).has_value() == any.has_value());
}

std::uint64_t not_random() {
    return 4;
}

void address_book(ByteView input) {
    using discovery::AddressBook;
    const AddressBook book = AddressBook::decode(input, not_random);
    PETAL_PROPERTY(book.entries().size() <= AddressBook::capacity);
    PETAL_PROPERTY(AddressBook::decode(book.encode(), not_random).entries() == book.entries());
}

void gossiped_address(ByteView input) {
    Reader reader(input);
    const wire::NetAddress gossip{.network = reader.integer<std::uint8_t>(),
                                  .address = to_bytes(reader.sized_bytes()),
                                  .port = reader.integer<std::uint16_t>()};
    const std::optional<discovery::Address> address = discovery::Address::from_gossip(gossip);
    if (!address) return;
    PETAL_PROPERTY(!address->loopback());
    PETAL_PROPERTY(discovery::Address::from_endpoint(address->endpoint()) == address);
}

void coverage(ByteView input) {
    Reader reader(input);
    scan::Coverage read = scan::Coverage::read(reader);
    if (!reader.finished()) return;
    Bytes written;
    Writer writer(written);
    read.write(writer);
    PETAL_PROPERTY(written == to_bytes(input));
    PETAL_PROPERTY(read.end(1, 2) <= read.end(1, 1) && read.end(1, 1) <= read.payments_end(1));
    read.add({5, 50}, scan::RequestKind::full, p2p::EndpointId{9});
    PETAL_PROPERTY(read.end(5, 1) > 50);
    read.forget_from(20);
    PETAL_PROPERTY(read.end(5, 1) == 20);
}

void extended_key(ByteView input) {
    if (input.size() != keys::ExtendedKey::size) return;
    (void)accepted(keys::ExtendedKey::decode(input, true));
    const Result<keys::ExtendedKey> key = keys::ExtendedKey::decode(input, false);
    if (accepted(key))
        PETAL_PROPERTY(key->public_text(keys::ExtendedKey::version_of(input)) ==
                       base58::encode_checked(input));
}

void partially_signed(ByteView input) {
    const Result<psbt::Psbt> read = psbt::Psbt::decode(input);
    if (!accepted(read)) return;
    PETAL_PROPERTY(psbt::Psbt::decode(read->encode()) == *read);
    psbt::KeyRing ring = psbt::KeyRing::parse(sample_signer(), std::span(&regtest(), 1)).value();
    const Result<psbt::Psbt> made = psbt::sign(*read, ring);
    psbt::Psbt finalized = accepted(made) ? *made : *read;
    const Result<std::string> missing = psbt::finalize(finalized);
    if (!accepted(missing)) return;
    PETAL_PROPERTY(psbt::Psbt::decode(finalized.encode()) == finalized);
    PETAL_PROPERTY(accepted(psbt::extract(finalized)) == missing->empty());
}

constexpr std::array<Case, 14> cases{transaction,       output_script, header,         filtered_block,
                                     bloom_filter,      merkle_block,  compact_filter, address_book,
                                     gossiped_address,  coverage,      extended_key,   partially_signed,
                                     typed_transaction, token_prefix};

Bytes sized(ByteView bytes) {
    Bytes out;
    Writer(out).sized_bytes(bytes);
    return out;
}

std::vector<Bytes> seeds() {
    const Bytes script = loopback::stranger_script(1);
    const Transaction segwit({{loopback::made_up_outpoint(9), {1, 7}, 3, {1, 1, 0xaa}}}, {{1000, script}});
    std::vector<Transaction> transactions{segwit};
    for (std::uint64_t i = 0; i < 5; ++i)
        transactions.push_back(loopback::payment(loopback::stranger_script(i), 5, i));
    const Block block = *loopback::Chain(regtest()).mine(transactions);

    BloomFilter filter = BloomFilter::create({30, 5}, 7, BloomUpdate::p2pubkey_only).value();
    filter.insert(ByteView(script).subspan(2));
    BloomFilter updated = filter;

    discovery::AddressBook book(not_random);
    for (const char* host : {"127.0.0.1", "127.0.0.2", "::1"}) {
        const discovery::Address address = discovery::Address::from_endpoint({host, 8333}).value();
        book.hear(address, 5, address.group(), {});
        if (host[0] == ':') book.judge(address, discovery::AddressStatus::served, 5, {});
    }

    scan::Coverage attested;
    attested.add({1, 30}, scan::RequestKind::full, p2p::EndpointId{7});
    attested.add({10, 60}, scan::RequestKind::payments, p2p::EndpointId{8});
    Bytes marks_written;
    Writer writer(marks_written);
    attested.write(writer);

    const std::vector elements{script, Bytes{1}, Bytes{2}};
    return {seed_for(cases, transaction, {segwit.encode()}),
            seed_for(cases, transaction, {transactions.back().encode()}),
            seed_for(cases, output_script, {script}),
            seed_for(cases, output_script, {Bytes{0xa9, 20}, Bytes(20), Bytes{0x87}}),
            seed_for(cases, typed_transaction, {Bytes{3, 0, 5, 0}, Bytes(6), sized(script)}),
            seed_for(cases, token_prefix,
                     {Bytes{Token::marker}, Bytes(32, 0xbb), Bytes{0x72, 2, 0xbe, 0xef, 5, 0x51}}),
            seed_for(cases, header, {block.header.encode()}),
            seed_for(cases, filtered_block, {sized(filter.encode()), block.encode()}),
            seed_for(cases, bloom_filter, {sized(script), filter.encode()}),
            seed_for(cases, merkle_block, {filter_block(block, updated).proof.encode()}),
            seed_for(cases, compact_filter, {sized(script), CompactFilter::of({}, elements).encoded()}),
            seed_for(cases, address_book, {book.encode()}),
            seed_for(cases, gossiped_address, {Bytes{1, 4, 127, 0, 0, 1, 0x8d, 0x20}}),
            seed_for(cases, gossiped_address, {Bytes{2, 16}, Bytes(18, 0x20)}),
            seed_for(cases, gossiped_address, {Bytes{4, 32}, Bytes(34, 0x20)}),
            seed_for(cases, partially_signed, {sample_psbt(regtest()).encode()}),
            seed_for(cases, coverage, {marks_written}),
            seed_for(cases, extended_key, {base58::decode_checked(sample_tpub).value()})};
}

}  // namespace

Target structures_target() {
    return {"structures", [](ByteView input) { run_case(cases, input); }, seeds};
}

}  // namespace petal::fuzz
