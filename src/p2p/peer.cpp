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

std::optional<DropCause> unmet_requirement(const Requirements& requirements, const wire::Version& version,
                                           const Link& link) {
    const std::uint64_t lacking = requirements.services & ~version.services;
    const bool serves_blocks =
        (version.services & (wire::service::network | wire::service::network_limited)) != 0;
    if (requirements.relay && !version.relay) return DropCause::takes_no_transactions;
    if ((requirements.services & wire::service::bloom) != 0 && !link.may_hold_filter())
        return DropCause::may_not_hold_filter;
    if ((lacking & wire::service::bloom) != 0) return DropCause::lacks_bloom_filters;
    if ((lacking & wire::service::compact_filters) != 0) return DropCause::lacks_compact_filters;
    if (requirements.blocks && !serves_blocks) return DropCause::lacks_blocks;
    return std::nullopt;
}

bool asks_for_whole_block(const wire::Message& message) {
    const auto* request = std::get_if<wire::GetData>(&message);
    return request != nullptr && !request->items.empty() &&
           request->items.front().type == wire::InvType::block;
}

}  // namespace

std::string_view name_of(Awaited awaited) {
    switch (awaited) {
        case Awaited::headers:
            return "headers";
        case Awaited::blocks:
            return "blocks";
        case Awaited::addresses:
            return "addresses";
        case Awaited::pong:
            return "pong";
        case Awaited::nothing:
            break;
    }
    return "nothing";
}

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
    send(wire::Version{
        .services = network_->payments.segwit ? wire::service::witness : 0,
        .time = now.wall.time_since_epoch().count(),
        .nonce = nonce,
        .user_agent = fmt::format("/Petal:{}/", petal::version()),
        .relay = (requirements_.relay || requirements_.announcements) && !link_.addresses_only});
}

void Peer::queue(const wire::Message& message) {
    if (asks_for_whole_block(message)) transport_->set_dialect({network_->protocol, true});
    if (network_->protocol.answers_in_order) return transport_->send(message);
    sequencer_.push(message);
    if (sequencer_.backlog() > max_backlog) drop({DropCause::too_many_unanswered});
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
    while (!drop_reason_) {
        if (idle_bytes_ > max_idle_bytes + large_block) {
            drop({DropCause::flooding});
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
            if (!has_version_ || handshake_done_) continue;
            handshake_done_ = true;
            if (!link_.addresses_only) return std::move(*message);
            send(wire::GetAddr{});
            set_awaited(Awaited::addresses, now);
        } else if (const auto* ping = std::get_if<wire::Ping>(&**message)) {
            if (handshake_done_) transport_->send(wire::Pong{ping->nonce});
        } else if (handshake_done_ && (!link_.addresses_only || take_addresses(**message))) {
            return std::move(*message);
        }
    }
    return std::nullopt;
}

void Peer::on_bad_frame(const Error& error) {
    // A damaged frame may be the link's fault, so the peer may come back.
    if (handshake_done_ || (error.code != ErrorCode::wrong_network && error.code != ErrorCode::unsupported))
        return drop({DropCause::bad_frame, error.message});
    const DropCause cause =
        error.code == ErrorCode::wrong_network ? DropCause::unknown_magic : DropCause::unsupported_transport;
    drop(refusal_by_magic(*network_, transport_->foreign_magic()).value_or(DropReason{cause, error.message}));
}

/// Says whether the message holds addresses. The answer to `getaddr` ends the connection.
bool Peer::take_addresses(const wire::Message& message) {
    const auto* addr = std::get_if<wire::Addr>(&message);
    const auto* addr_v2 = std::get_if<wire::AddrV2>(&message);
    if (addr == nullptr && addr_v2 == nullptr) return false;
    if (discovery::answers_getaddr(addr != nullptr ? addr->addresses : addr_v2->addresses))
        drop({DropCause::addresses_received});
    return true;
}

void Peer::on_version(const wire::Version& version, Instant now) {
    has_version_ = true;
    version_ = version;
    version_.services = known_services(version.services, network_->protocol);
    round_trip_ = now - connected_at_;
    if (version.protocol < oldest_protocol)
        return drop({.cause = DropCause::old_protocol, .number = version.protocol});
    if (const std::uint64_t lacking = network_->protocol.chain_services & ~version.services; lacking != 0)
        return drop({.cause = DropCause::lacks_chain_services, .number = static_cast<std::int64_t>(lacking)});
    if (const std::optional<DropCause> unmet = unmet_requirement(requirements_, version_, link_);
        unmet && !link_.addresses_only)
        return drop({*unmet});
    if (version.protocol >= wire::protocol_version) send(wire::SendAddrV2{});
    send(wire::Verack{});
}

void Peer::drop(DropReason reason) {
    if (!drop_reason_) drop_reason_ = std::move(reason);
}

void Peer::set_awaited(Awaited what, Instant now) {
    if (awaited_ == Awaited::nothing) last_progress_ = now;
    awaited_ = what;
}

void Peer::note_progress(Instant now) {
    last_progress_ = now;
    idle_bytes_ = 0;
}

Instant Peer::give_up_time(bool others_serving) const {
    if (!link_.proxied && ignores_encryption()) return last_progress_ + encryption_timeout;
    if (!handshake_done_) return last_progress_ + (link_.proxied ? proxied_timeout : handshake_timeout);
    if (link_.addresses_only) return last_progress_ + addresses_timeout;
    if (awaited_ == Awaited::nothing) return never;
    if (others_serving) return last_progress_ + patience_among_others;
    // A long message earns more time only for as long as its bytes keep coming.
    return std::min(last_progress_ + std::chrono::seconds(transport_->buffered() / slowest_link),
                    std::max(last_progress_, last_heard_)) +
           patience_alone;
}

void Peer::check_time(Instant now, bool others_serving) {
    if (drop_reason_ || now < give_up_time(others_serving)) return;
    timed_out_ = true;
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(now - last_progress_).count();
    if (handshake_done_)
        return drop(
            {.cause = DropCause::stalled, .detail = std::string(name_of(awaited_)), .number = seconds});
    drop({.cause = connected_ ? DropCause::handshake_timed_out : DropCause::dial_timed_out,
          .number = seconds});
}

Instant Peer::next_deadline(Instant now, bool others_serving) const {
    const bool may_stall = serving(now) && awaited_ != Awaited::nothing;
    return may_stall ? last_progress_ + stall_timeout : give_up_time(others_serving);
}

Range Peer::servable() const {
    if ((version_.services & wire::service::network) != 0) return {0, known_height};
    return {std::max({known_height, version_.height, 0}) - pruned_depth, known_height};
}

}  // namespace petal::p2p
