// One connection: its handshake, its framing, and the clock by which it is judged.
//
// A peer is judged by progress on what it was asked, never by a fixed rate. One that makes none for a while
// stops counting as serving, so that others take its work; it is dropped only later, since the link may just
// be slow.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>

#include "base/machine.hpp"
#include "base/range.hpp"
#include "p2p/drop_reason.hpp"
#include "p2p/endpoint_id.hpp"
#include "p2p/route.hpp"
#include "p2p/sequencer.hpp"
#include "petal/network.hpp"
#include "wire/transport.hpp"

namespace petal::p2p {

/// What a peer owes.
enum class Awaited { nothing, headers, blocks, addresses, pong };

[[nodiscard]] std::string_view name_of(Awaited awaited);

/// How a connection is made, and what for.
struct Link {
    Trust trust = Trust::discovered;
    bool encrypted = false;
    bool proxied = false;
    /// It is asked for addresses and then dropped, and is never `arriving` or `ready`.
    bool addresses_only = false;
    /// For the key and the garbage of an encrypted link.
    Random random;
    FilterRecipients filter_recipients = FilterRecipients::nobody;

    [[nodiscard]] bool may_hold_filter() const { return includes(filter_recipients, trust); }
};

/// What a peer must offer to be kept.
struct Requirements {
    /// The bits, of those for Bloom and compact filters, that it must set.
    std::uint64_t services = 0;
    /// It must serve blocks, if only recent ones.
    bool blocks = false;
    /// It must take transactions, and is asked to announce them from the start.
    bool relay = false;
    /// It is asked to announce them, but need not take them. Without BIP37, this cannot be asked later.
    bool announcements = false;
};

/// One kind of message that holds no Bloom filter. The variant of all messages is not one.
template <typename Kind>
concept FilterFree = std::convertible_to<Kind, wire::Message> && !std::same_as<Kind, wire::Message> &&
                     !std::same_as<Kind, wire::FilterLoad> && !std::same_as<Kind, wire::FilterAdd> &&
                     !std::same_as<Kind, wire::Unknown>;

class Peer {
public:
    static constexpr Duration handshake_timeout = std::chrono::seconds(10);
    static constexpr Duration stall_timeout = std::chrono::seconds(10);

    /// The network must outlive it.
    Peer(PeerId id, const Endpoint& dialled, const Network& network, Requirements requirements, Instant now,
         Link link = {});

    void on_connected(const Endpoint& remote, std::uint64_t nonce, Now now);
    void receive(ByteView bytes, Instant now);
    /// The next message for the layers above. The handshake and pings are dealt with here, and the `Verack`
    /// that completes the handshake is passed on.
    [[nodiscard]] std::optional<wire::Message> next(Instant now);

    /// The node deals with messages in the order given here, on any chain. A filter goes through a
    /// `FilterChannel`.
    template <FilterFree Kind>
    void send(Kind message) {
        queue(std::move(message));
    }
    [[nodiscard]] Bytes take_output();

    /// The first reason stands.
    void drop(DropReason reason);
    [[nodiscard]] const std::optional<DropReason>& drop_reason() const { return drop_reason_; }
    /// A reason in words, with what this peer calls itself where that matters.
    [[nodiscard]] std::string describe(const DropReason& reason) const {
        return p2p::describe(reason, *network_, version_.user_agent);
    }

    /// The clock runs from when it first owed anything.
    void set_awaited(Awaited what, Instant now);
    void note_progress(Instant now);
    /// What it has sent so far was asked for, and is no flood. Unlike progress, this excuses no delay.
    void excuse_traffic() { idle_bytes_ = 0; }
    /// Drops it if its time is up. Less patience is needed when others can do its work.
    void check_time(Instant now, bool others_serving);
    [[nodiscard]] Instant next_deadline(Instant now, bool others_serving) const;

    [[nodiscard]] bool timed_out() const { return timed_out_; }
    [[nodiscard]] bool handshake_done() const { return handshake_done_; }
    [[nodiscard]] bool arriving() const { return !handshake_done_ && !drop_reason_ && !link_.addresses_only; }
    [[nodiscard]] bool ready() const { return handshake_done_ && !drop_reason_ && !link_.addresses_only; }
    /// It was sent the encrypted handshake, and has not sent one byte. If it ends so, by hanging up or by
    /// silence, Bitcoin Core would dial it again without encryption.
    [[nodiscard]] bool ignores_encryption() const { return link_.encrypted && connected_ && !heard_; }
    /// It was greeted in clear, and hung up without a byte, as a node of another network does.
    [[nodiscard]] bool closed_on_greeting() const {
        return !link_.encrypted && connected_ && !heard_ && !timed_out_;
    }
    [[nodiscard]] bool serving(Instant now) const {
        return ready() && (awaited_ == Awaited::nothing || now < last_progress_ + stall_timeout);
    }

    [[nodiscard]] PeerId id() const { return id_; }
    [[nodiscard]] const Network& network() const { return *network_; }
    /// The most of one block that is taken from it.
    [[nodiscard]] std::size_t held_bytes() const { return transport_->dialect().held_bytes(); }
    /// Bytes of a message that has yet to arrive whole.
    [[nodiscard]] std::size_t buffered() const { return transport_->buffered(); }
    [[nodiscard]] const Endpoint& dialled() const { return dialled_; }
    [[nodiscard]] Trust trust() const { return link_.trust; }
    [[nodiscard]] bool named() const { return trust() == Trust::named; }
    [[nodiscard]] const Link& link() const { return link_; }
    [[nodiscard]] EndpointId endpoint_id() const { return endpoint_id_; }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] Awaited awaited() const { return awaited_; }
    /// What it says of itself, none of it verified, less the service bits that its chain has other uses for.
    [[nodiscard]] const wire::Version& version() const { return version_; }
    /// As measured in the handshake.
    [[nodiscard]] Duration round_trip() const { return round_trip_; }
    [[nodiscard]] Instant last_heard() const { return last_heard_; }

    /// The blocks of our best chain that it has shown it has, and can serve.
    [[nodiscard]] Range servable() const;
    /// The highest block of our best chain that it has shown it has, or -1.
    Height known_height = -1;

private:
    friend class FilterChannel;

    void queue(const wire::Message& message);
    void on_bad_frame(const Error& error);
    void on_version(const wire::Version& version, Instant now);
    [[nodiscard]] bool take_addresses(const wire::Message& message);
    [[nodiscard]] Instant give_up_time(bool others_serving) const;

    PeerId id_;
    Endpoint dialled_;
    std::string name_;
    const Network* network_;
    Link link_;
    Requirements requirements_;
    EndpointId endpoint_id_{};
    std::unique_ptr<wire::Transport> transport_;
    /// Used where the chain's nodes may answer out of order.
    Sequencer sequencer_;
    bool connected_ = false;
    bool heard_ = false;
    bool has_version_ = false;
    bool handshake_done_ = false;
    bool timed_out_ = false;
    wire::Version version_;
    std::optional<DropReason> drop_reason_;

    Awaited awaited_ = Awaited::nothing;
    Instant last_progress_;
    Instant last_heard_;
    Instant connected_at_;
    Duration round_trip_{};
    /// Bytes received since its last progress, less what time has forgiven.
    double idle_bytes_ = 0;
};

}  // namespace petal::p2p
