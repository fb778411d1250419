#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "petal/bloom_filter.hpp"
#include "petal/network.hpp"
#include "petal/relay.hpp"

namespace petal::relay {
namespace {

// From Bitcoin Unlimited's protocol.h, extversionkeys.h and extversionmessage.h.
constexpr std::uint64_t xthin_service = 1U << 4U;
constexpr std::uint64_t graphene_service = 1U << 6U;
constexpr std::uint64_t extversion_service = 1U << 11U;

namespace key {
constexpr std::uint64_t extversion_version = 0;
constexpr std::uint64_t highest_graphene = 0x2'0000'0001;
constexpr std::uint64_t xthin_version = 0x2'0000'0003;
constexpr std::uint64_t filter_choice = 0x2'0000'0004;
constexpr std::uint64_t lowest_graphene = 0x2'0000'0005;
}  // namespace key

constexpr std::uint64_t extversion_version = 100;
constexpr std::uint64_t xthin_version = 2;
constexpr std::uint64_t graphene_version = 6;
constexpr std::size_t max_extversion_bytes = 100'000;

enum class FilterChoice : std::uint64_t { either, fast, regular };

/// A key that is absent counts as zero.
using Settings = std::map<std::uint64_t, std::uint64_t>;

Message extversion_for(const Offer& offer) {
    FilterChoice choice = FilterChoice::either;
    if (offer.filter) choice = *offer.filter == FilterKind::fast ? FilterChoice::fast : FilterChoice::regular;
    const Settings settings{{key::extversion_version, extversion_version},
                            {key::highest_graphene, graphene_version},
                            {key::xthin_version, offer.xthin ? xthin_version : 0},
                            {key::filter_choice, static_cast<std::uint64_t>(choice)},
                            {key::lowest_graphene, graphene_version}};
    Message message{"extversion", {}};
    Writer writer(message.payload);
    writer.compact_size(settings.size());
    for (const auto& [name, value] : settings) {
        Bytes encoded;
        Writer(encoded).compact_size(value);
        writer.compact_size(name);
        writer.sized_bytes(encoded);
    }
    return message;
}

/// As in Bitcoin Unlimited, a value that is no number counts as zero: other keys may hold other things.
Result<Settings> read_extversion(ByteView payload) {
    if (payload.size() > max_extversion_bytes) {
        return fail(ErrorCode::malformed,
                    fmt::format("an `extversion` message has {} bytes, and the limit is {}", payload.size(),
                                max_extversion_bytes));
    }
    Reader reader(payload);
    Settings settings;
    for (std::size_t left = reader.count(2); left > 0; --left) {
        const std::uint64_t name = reader.compact_size();
        settings[name] = Reader(reader.sized_bytes()).compact_size();
    }
    if (!reader.finished())
        return fail(ErrorCode::malformed,
                    "an `extversion` message does not hold as many settings as it counts");
    return settings;
}

/// Nothing if each end insists on another kind.
std::optional<FilterKind> agree(std::optional<FilterKind> ours, FilterChoice choice) {
    if (choice == FilterChoice::either) return ours.value_or(FilterKind::fast);
    const FilterKind theirs = choice == FilterChoice::fast ? FilterKind::fast : FilterKind::regular;
    if (ours.value_or(theirs) != theirs) return std::nullopt;
    return theirs;
}

/// The size is only checked. Petal's filters never pass the least that a peer may name.
Result<std::vector<Message>> on_filter_size(ByteView payload) {
    Reader reader(payload);
    const auto size = reader.integer<std::uint32_t>();
    if (!reader.finished() || size < BloomFilter::max_bytes) {
        return fail(ErrorCode::malformed,
                    fmt::format("a `filtersizext` message does not allow a filter of {} bytes, as it must",
                                BloomFilter::max_bytes));
    }
    return {};
}

tl::unexpected<Error> out_of_turn(std::string_view command) {
    return fail(ErrorCode::malformed, fmt::format("the peer sent `{}` out of turn", command));
}

}  // namespace

Negotiation::Negotiation(const Network& network, const Offer& offer)
    : offer_(offer),
      terms_{.xthin = false,
             .graphene = false,
             .segwit = network.payments.segwit,
             .max_block_bytes = std::min(network.protocol.max_block_bytes, network.protocol.max_held_bytes)} {
    if (network.protocol.compact_filters || network.protocol.v2_transport) offer_.graphene = false;
    // The messages name a block by SHA-256d, and hold Bitcoin's transactions.
    if (network.pow.id_hash || network.protocol.transactions != TxFormat::plain)
        offer_.xthin = offer_.graphene = false;
}

std::uint64_t Negotiation::services() const {
    return (offer_.xthin ? xthin_service : 0) | (offer_.graphene ? graphene_service | extversion_service : 0);
}

Result<std::vector<Message>> Negotiation::receive(const Message& message) {
    if (message.command == "version") return on_version(message.payload);
    if (message.command == "extversion") return on_extversion(message.payload);
    if (message.command == "verack") return on_verack();
    if (message.command == "filtersizext") return on_filter_size(message.payload);
    return {};
}

Result<std::vector<Message>> Negotiation::on_version(ByteView payload) {
    if (stage_ != Stage::version) return out_of_turn("version");
    Reader reader(payload);
    reader.take(sizeof(std::int32_t));
    shared_services_ = reader.integer<std::uint64_t>() & services();
    if (!reader.ok()) return fail(ErrorCode::malformed, "a `version` message is cut short");
    terms_.xthin = (shared_services_ & xthin_service) != 0;
    const bool extended = (shared_services_ & extversion_service) != 0;
    stage_ = extended ? Stage::extversion : Stage::verack;
    return std::vector{extended ? extversion_for(offer_) : Message{"verack", {}}};
}

Result<std::vector<Message>> Negotiation::on_extversion(ByteView payload) {
    if (stage_ != Stage::extversion) return out_of_turn("extversion");
    Result<Settings> read = read_extversion(payload);
    if (!read) return fail(read.error());
    Settings& theirs = *read;
    const std::optional<FilterKind> filter = agree(offer_.filter, FilterChoice{theirs[key::filter_choice]});
    terms_.graphene = (shared_services_ & graphene_service) != 0 && filter &&
                      theirs[key::lowest_graphene] <= graphene_version &&
                      graphene_version <= theirs[key::highest_graphene];
    terms_.filter = filter.value_or(terms_.filter);
    stage_ = Stage::verack;
    return std::vector{Message{"verack", {}}};
}

Result<std::vector<Message>> Negotiation::on_verack() {
    if (stage_ == Stage::version || stage_ == Stage::done) return out_of_turn("verack");
    std::vector<Message> replies;
    // No `extversion` came, so bit 11 means something else to this peer.
    if (stage_ == Stage::extversion) replies.push_back({"verack", {}});
    if (terms_.xthin) {
        replies.push_back({"filtersizext", {}});
        Writer(replies.back().payload).integer(BloomFilter::max_bytes);
    }
    stage_ = Stage::done;
    return replies;
}

}  // namespace petal::relay
