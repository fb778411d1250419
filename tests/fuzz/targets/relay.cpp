// Block relay: its decoders, peeling, the handshake, and each end against a peer that says anything.
#include <set>

#include "fuzz/targets/targets.hpp"
#include "unit/relay/sample_blocks.hpp"

namespace petal::fuzz {
namespace {

using namespace relay;

/// One byte picks it all.
struct Setting {
    static constexpr int count = 128;

    explicit Setting(std::uint8_t bits) : number(bits % count) {
        static const std::array<Block, 4> blocks = [] {
            sample::Transactions witnessed = sample::payments(0, 24);
            for (Transaction& tx : witnessed) tx = sample::with_witness(tx, {5});
            return std::array{
                sample::block_with(sample::sorted(sample::payments(0, 24))),
                sample::block_with(sample::with(sample::payments(0, 24), {sample::twin(false)})),
                sample::block_with(
                    sample::with(sample::payments(0, 24), {sample::twin(false), sample::twin(true)})),
                sample::segwit_block_with(witnessed)};
        }();
        static const std::array<sample::Transactions, 4> mempools{
            sample::payments(0, 40), sample::with(sample::payments(1, 40), {sample::twin(true)}),
            sample::payments(16, 48), blocks[3].transactions};
        block = &blocks[bits & 3U];
        mempool = mempools[bits >> 2U & 3U];
        terms.filter = (bits & 16U) != 0 ? FilterKind::fast : FilterKind::regular;
        terms.graphene = (bits & 32U) == 0;
        blind = (bits & 64U) != 0;
    }

    std::uint8_t number;
    const Block* block = nullptr;
    Mempool mempool;
    Terms terms;
    /// For the seeds: tables do not peel, and Xthin's filter matches everything.
    bool blind = false;
};

constexpr std::array<std::string_view, 18> commands{
    "get_grblk", "grblk",      "get_grrec",    "grrec",      "get_grblktx", "grblktx",
    "get_xthin", "xthinblock", "get_xblocktx", "xblocktx",   "get_thin",    "thinblock",
    "getdata",   "block",      "version",      "extversion", "verack",      "filtersizext"};

/// A message is a byte that picks the command, then a payload with its size.
std::vector<Message> messages_in(Reader& reader) {
    std::vector<Message> messages;
    while (!reader.rest().empty() && messages.size() < 16) {
        const std::string_view command = commands[reader.integer<std::uint8_t>() % commands.size()];
        const std::size_t size = reader.integer<std::uint16_t>();
        messages.push_back(
            {std::string(command), to_bytes(reader.take(std::min(size, reader.rest().size())))});
    }
    return messages;
}

void append(Bytes& script, const Message& message) {
    Writer writer(script);
    writer.integer(static_cast<std::uint8_t>(std::find(commands.begin(), commands.end(), message.command) -
                                             commands.begin()));
    writer.integer(static_cast<std::uint16_t>(message.payload.size()));
    writer.bytes(message.payload);
}

/// Some fields are ignored, so it is the second encoding that must come back the same.
template <typename T>
void round_trip(const Message& message, const Terms& terms) {
    if (message.command != T::command) return;
    const Result<T> decoded = decode<T>(message.payload, terms);
    if (!accepted(decoded)) return;
    const Message again = encode(*decoded);
    PETAL_PROPERTY(block_of(message) && block_of(again) == block_of(message));
    PETAL_PROPERTY(encode(decode<T>(again.payload, terms).value()) == again);
}

template <typename... T>
void round_trip_as_any(const Message& message, const Terms& terms) {
    (round_trip<T>(message, terms), ...);
}

void decoders(ByteView input) {
    Reader reader(input);
    const Setting setting(reader.integer<std::uint8_t>());
    for (const Message& message : messages_in(reader)) {
        round_trip_as_any<GetBlock, GetXthin, XthinBlock, GetThin, ThinBlock, GetGraphene, GrapheneBlock,
                          GetRecovery, Recovery, GetMissing<Protocol::xthin>, GetMissing<Protocol::graphene>,
                          Missing<Protocol::xthin>, Missing<Protocol::graphene>>(message, setting.terms);
    }
}

void peeling(ByteView input) {
    Result<Iblt> table = Iblt::decode(input);
    if (!accepted(table)) return;
    PETAL_PROPERTY(Iblt::decode(table->encode()) == *table);
    const IbltDifference found = table->peel();
    PETAL_PROPERTY(found.added.size() + found.removed.size() <= table->shape().cells);
    if (!found.complete) return;
    table->erase_all(found.added);
    table->insert_all(found.removed);
    const IbltDifference rest = table->peel();
    PETAL_PROPERTY(rest.complete && rest.added.empty() && rest.removed.empty());
}

void handshake(ByteView input) {
    Reader reader(input);
    const auto bits = reader.integer<std::uint8_t>();
    const std::array<std::optional<FilterKind>, 3> filters{std::nullopt, FilterKind::regular,
                                                           FilterKind::fast};
    const Offer offer{(bits & 1U) != 0, (bits & 2U) != 0, filters[(bits >> 2U) % filters.size()]};
    Negotiation negotiation(sample::cash_network(), offer);
    std::set<std::string> sent;
    for (const Message& message : messages_in(reader)) {
        const Result<std::vector<Message>> replies = negotiation.receive(message);
        if (!accepted(replies)) continue;
        for (const Message& reply : *replies) PETAL_PROPERTY(sent.insert(reply.command).second);
    }
    const Terms& terms = negotiation.terms();
    PETAL_PROPERTY(!negotiation.done() || sent.contains("verack"));
    PETAL_PROPERTY(offer.xthin || !terms.xthin);
    PETAL_PROPERTY(!terms.graphene ||
                   (offer.graphene && terms.filter == offer.filter.value_or(terms.filter)));
}

/// Whatever it is told, a receiver gives the very block or none, and soon stops asking.
void receiving(ByteView input) {
    Reader reader(input);
    const Setting setting(reader.integer<std::uint8_t>());
    Receiver receiver(setting.block->header.hash(), setting.terms, {.seed = 1});
    (void)receiver.request(setting.mempool);
    int requests = 1;
    for (const Message& message : messages_in(reader)) {
        const Result<Step> step = receiver.receive(message, setting.mempool);
        if (!accepted(step)) continue;
        if (const auto* block = std::get_if<Block>(&*step)) {
            PETAL_PROPERTY(block->header == setting.block->header &&
                           block->transactions == setting.block->transactions);
        } else {
            PETAL_PROPERTY(++requests <= 8 &&
                           block_of(std::get<Message>(*step)) == setting.block->header.hash());
        }
    }
}

/// Whatever it is asked, a sender answers only so often, and never with much more than the block.
void sending(ByteView input) {
    Reader reader(input);
    const Setting setting(reader.integer<std::uint8_t>());
    Sender sender(*setting.block, setting.terms, {.seed = 1});
    const std::size_t limit = setting.block->encode().size();
    int answers = 0;
    for (const Message& request : messages_in(reader)) {
        const Result<Message> answer = sender.answer(request);
        if (!accepted(answer)) continue;
        PETAL_PROPERTY(++answers <= 8 && answer->payload.size() <= limit);
        PETAL_PROPERTY(block_of(*answer) == setting.block->header.hash());
        if (answer->command == GrapheneBlock::command)
            PETAL_PROPERTY(decode<GrapheneBlock>(answer->payload, setting.terms));
    }
}

constexpr std::array<Case, 5> cases{decoders, peeling, handshake, receiving, sending};

/// The two sides of an exchange between honest ends.
void add_exchange(std::vector<Bytes>& seeds, const Setting& setting) {
    Sender sender(*setting.block, setting.terms, {.seed = 1});
    Receiver receiver(setting.block->header.hash(), setting.terms, {.seed = 1});
    Bytes requests{setting.number};
    Bytes answers{setting.number};
    for (Step step = receiver.request(setting.mempool); auto* request = std::get_if<Message>(&step);) {
        if (setting.blind) sample::blind_filter(*request);
        append(requests, *request);
        Message answer = sender.answer(*request).value();
        if (setting.blind) {
            sample::jam_table<GrapheneBlock>(answer, setting.terms);
            sample::jam_table<Recovery>(answer, setting.terms);
        }
        append(answers, answer);
        step = receiver.receive(answer, setting.mempool).value();
    }
    seeds.push_back(seed_for(cases, sending, {requests}));
    seeds.push_back(seed_for(cases, receiving, {answers}));
    for (const Bytes& side : {requests, answers}) seeds.push_back(seed_for(cases, decoders, {side}));
}

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    for (int number = 0; number < Setting::count; ++number)
        add_exchange(all, Setting(static_cast<std::uint8_t>(number)));

    Iblt table = Iblt::create({12, 3, 4}, 1).value();
    for (std::uint64_t key = 1; key <= 12; ++key) {
        key % 2 == 0 ? table.insert(key) : table.erase(key);
        all.push_back(seed_for(cases, peeling, {table.encode()}));
    }

    const Message version{"version", {0, 0, 0, 0, 0x50, 8, 0, 0, 0, 0, 0, 0}};
    Negotiation other(sample::cash_network());
    std::vector<Message> said{version};
    for (std::size_t i = 0; i < said.size(); ++i) {
        const std::vector<Message> replies = other.receive(said[i]).value();
        said.insert(said.end(), replies.begin(), replies.end());
    }
    for (std::uint8_t offer = 0; offer < 12; ++offer) {
        Bytes script{offer};
        for (const Message& message : said) append(script, message);
        all.push_back(seed_for(cases, handshake, {script}));
    }
    return all;
}

}  // namespace

Target relay_target() {
    return {"relay", [](ByteView input) { run_case(cases, input); }, seeds};
}

}  // namespace petal::fuzz
