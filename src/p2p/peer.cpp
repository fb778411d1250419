#include "p2p/peer.hpp"

#include <utility>

#include <fmt/core.h>

#include "p2p/other_networks.hpp"
#include "petal/version.hpp"
#include "wire/v2_transport.hpp"

namespace petal::p2p {
namespace {

using namespace std::chrono_literals;

/// BIP37, and a `pong` for each `ping`.
constexpr std::int32_t oldest_protocol = 70001;

/// A node answers our key in one round trip. Some that lack BIP324 stay silent instead of hanging up.
constexpr Duration encryption_timeout = 5s;
/// For the dial, and again for the handshake. Tor may need most of it to reach an onion service.
constexpr Duration proxied_timeout = 40s;
/// Bitcoin Core holds back its answer to `getaddr` for 30 seconds on average.
constexpr Duration addresses_timeout = 90s;
constexpr Duration patience_among_others = 30s;
/// Long enough for a filter to go out at 1 kB a second.
constexpr Duration patience_alone = 60s;
/// With no other peer, a message may take as long as it needs at this many bytes a second.
constexpr std::size_t slowest_link = 100;

// Traffic that brings no progress: a burst, and a steady rate. Each message counts as at least
// `message_cost`. Where blocks are large, the burst is a block and this much more.
constexpr double max_idle_bytes = 32e6;
constexpr double idle_bytes_per_second = 100e3;
constexpr double message_cost = 200;

/// What waits in the sequencer never reaches the driver, which has a like limit on what a peer leaves unread.
constexpr std::size_t max_backlog = 2'000'000;

/// BIP159 promises 288. Two are left for blocks that the peer has and we have not heard of.
constexpr Height pruned_depth = 286;

std::uint64_t known_services(std::uint64_t services, const PeerProtocol& protocol) {
    if (!protocol.compact_filters) services &= ~wire::service::compact_filters;
    if (!protocol.v2_transport) services &= ~wire::service::p2p_v2;
    return services;
}

std::string_view lack_of(std::uint64_t services) {
    return (services & wire::service::bloom) != 0
               ? "it does not serve Bloom filters; start the node with -peerbloomfilters=1"
               : "it does not serve compact filters; start the node with -blockfilterindex=1 "
                 "-peerblockfilters=1";
}

bool asks_for_whole_block(const wire::Message& message) {
    const auto* request = std::get_if<wire::GetData>(&message);
    return request != nullptr && !request->items.empty() &&
           request->items.front().type == wire::InvType::block;
}

}  // namespace

Peer::Peer(PeerId id, const Endpoint& dialled, const Network& network, Requirements requirements, Instant now,
           Link link)
    : id_(id),
      dialled_(dialled),
      name_(printable(dialled.text())),
      network_(&network),
      link_(std::move(link)),
      requirements_(requirements),
      transport_(std::make_unique<wire::V1Transport>(network.magic)),
      last_progress_(now),
      last_heard_(now) {}

void Peer::on_connected(const Endpoint& remote, std::uint64_t nonce, Now now) {
    connected_ = true;
    connected_at_ = now.steady;
    endpoint_id_ = endpoint_id_of(remote);
    // A slow dial must not leave so little time that the peer seems to ignore the handshake.
    if (link_.encrypted || link_.proxied) last_progress_ = now.steady;
    if (link_.encrypted) {
        transport_ = std::make_unique<wire::V2Transport>(network_->magic, wire::V2Transport::Role::initiator,
                                                         link_.random, magics_other_than(*network_));
    }
    transport_->set_dialect({network_->protocol});
    // btcd takes witness transactions only from peers that set the bit.
    send(wire::Version{.services = network_->payments.segwit ? wire::service::witness : 0,
                       .time = now.wall.time_since_epoch().count(),
                       .nonce = nonce,
                       .user_agent = fmt::format("/Petal:{}/", petal::version()),
                       .relay = requirements_.relay && !link_.addresses_only});
}

void Peer::send(const wire::Message& message) {
    if (asks_for_whole_block(message)) transport_->set_dialect({network_->protocol, true});
    if (network_->protocol.answers_in_order) return transport_->send(message);
    sequencer_.push(message);
    if (sequencer_.backlog() > max_backlog) drop(Outcome::dropped, "it leaves too many requests unanswered");
}

Bytes Peer::take_output() {
    for (const wire::Message& message : sequencer_.release()) transport_->send(message);
    return transport_->take_output();
}

void Peer::receive(ByteView bytes, Instant now) {
    const double forgiven = std::chrono::duration<double>(now - last_heard_).count() * idle_bytes_per_second;
    idle_bytes_ = std::max(0.0, idle_bytes_ - forgiven) + static_cast<double>(bytes.size());
    last_heard_ = now;
    // An encrypted `version` goes out only once the peer's key is in.
    if (!std::exchange(heard_, true) && link_.encrypted) connected_at_ = now;
    transport_->receive(bytes);
}

std::optional<wire::Message> Peer::next(Instant now) {
    const auto large_block = static_cast<double>(held_bytes() > wire::max_payload_size ? held_bytes() : 0);
    while (!ending_) {
        if (idle_bytes_ > max_idle_bytes + large_block) {
            drop(Outcome::dropped, "it floods the connection with messages that were not asked for");
            break;
        }
        Result<std::optional<wire::Message>> message = transport_->next();
        if (!message) {
            on_bad_frame(message.error());
            break;
        }
        if (!*message) break;
        idle_bytes_ += message_cost;
        sequencer_.on_message(**message);

        if (const auto* version = std::get_if<wire::Version>(&**message)) {
            if (!has_version_) on_version(*version, now);
        } else if (std::holds_alternative<wire::Verack>(**message)) {
            if (!has_version_ || ready_) continue;
            ready_ = true;
            if (!link_.addresses_only) return std::move(*message);
            send(wire::GetAddr{});
            set_awaited("addresses", now);
        } else if (const auto* ping = std::get_if<wire::Ping>(&**message)) {
            if (ready_) transport_->send(wire::Pong{ping->nonce});
        } else if (ready_ && (!link_.addresses_only || take_addresses(**message))) {
            return std::move(*message);
        }
    }
    return std::nullopt;
}

void Peer::on_bad_frame(const Error& error) {
    // A damaged frame may be the link's fault, so the peer may come back.
    if (ready_ || (error.code != ErrorCode::wrong_network && error.code != ErrorCode::unsupported))
        return drop(Outcome::dropped, error.message);
    drop(Outcome::unsuitable,
         refusal_by_magic(*network_, transport_->foreign_magic())
             .value_or(error.code == ErrorCode::wrong_network
                           ? fmt::format("{}, that of {}", error.message, printable(network_->name))
                           : error.message));
}

/// Says whether the message holds addresses. The answer to `getaddr` ends the connection.
bool Peer::take_addresses(const wire::Message& message) {
    const auto* addr = std::get_if<wire::Addr>(&message);
    const auto* addr_v2 = std::get_if<wire::AddrV2>(&message);
    if (addr == nullptr && addr_v2 == nullptr) return false;
    if (discovery::answers_getaddr(addr != nullptr ? addr->addresses : addr_v2->addresses))
        drop(Outcome::dropped, "it has given the addresses that it was dialled for");
    return true;
}

void Peer::on_version(const wire::Version& version, Instant now) {
    const PeerProtocol& protocol = network_->protocol;
    has_version_ = true;
    version_ = version;
    version_.services = known_services(version.services, protocol);
    round_trip_ = now - connected_at_;
    if (version.protocol < oldest_protocol) {
        return drop(Outcome::unsuitable,
                    fmt::format("its protocol version, {}, is too old", version.protocol));
    }
    if (const std::uint64_t lacking = protocol.chain_services & ~version.services; lacking != 0) {
        return drop(
            Outcome::unsuitable,
            fmt::format(
                "it is on another chain than {}, whose nodes all set service bits {:#x}; it calls itself {}",
                printable(network_->name), lacking, printable(version.user_agent)));
    }
    if (requirements_.relay && !link_.addresses_only && !version.relay)
        return drop(Outcome::unsuitable, "it takes no transactions; start the node without -blocksonly");
    if (const std::uint64_t lacking = requirements_.services & ~version_.services;
        lacking != 0 && !link_.addresses_only)
        return drop(Outcome::unsuitable, std::string(lack_of(lacking)));
    if (requirements_.blocks && !link_.addresses_only &&
        (version.services & (wire::service::network | wire::service::network_limited)) == 0) {
        return drop(Outcome::unsuitable, "it serves no blocks");
    }
    if (version.protocol >= wire::protocol_version) send(wire::SendAddrV2{});
    send(wire::Verack{});
}

void Peer::drop(Outcome outcome, std::string reason) {
    if (!ending_)
        ending_ = {outcome == Outcome::dropped && !ready_ ? Outcome::unreachable : outcome,
                   std::move(reason)};
}

void Peer::set_awaited(std::string_view what, Instant now) {
    if (awaited_.empty()) last_progress_ = now;
    awaited_ = what;
}

void Peer::note_progress(Instant now) {
    last_progress_ = now;
    idle_bytes_ = 0;
}

Instant Peer::give_up_time(bool others_serving) const {
    if (!link_.proxied && ignores_encryption()) return last_progress_ + encryption_timeout;
    if (!ready_) return last_progress_ + (link_.proxied ? proxied_timeout : handshake_timeout);
    if (link_.addresses_only) return last_progress_ + addresses_timeout;
    if (awaited_.empty()) return never;
    if (others_serving) return last_progress_ + patience_among_others;
    return last_progress_ + patience_alone + std::chrono::seconds(transport_->buffered() / slowest_link);
}

void Peer::check_time(Instant now, bool others_serving) {
    if (ending_ || now < give_up_time(others_serving)) return;
    timed_out_ = true;
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - last_progress_).count();
    drop(Outcome::dropped, ready_       ? fmt::format("it sent no {} for {} s", awaited_, seconds)
                           : connected_ ? fmt::format("it did not finish the handshake in {} s", seconds)
                                        : fmt::format("it did not answer in {} s", seconds));
}

Instant Peer::next_deadline(Instant now, bool others_serving) const {
    const bool may_stall = serving(now) && !awaited_.empty();
    return may_stall ? last_progress_ + stall_timeout : give_up_time(others_serving);
}

Range Peer::servable() const {
    if ((version_.services & wire::service::network) != 0) return {0, known_height};
    return {std::max({known_height, version_.height, 0}) - pruned_depth, known_height};
}

}  // namespace petal::p2p
