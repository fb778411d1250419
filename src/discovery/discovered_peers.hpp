// Finding peers on the open network: remembered ones first, then DNS seeds and gossip.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "discovery/address_book.hpp"
#include "discovery/backoff.hpp"
#include "discovery/peer_source.hpp"
#include "discovery/seed_lookups.hpp"

namespace petal::discovery {

/// Keeps `usual_peers` ready, no two from one network group. Most nodes do not serve Bloom filters, so the
/// less likely an address is to serve, the more are probed at once.
///
/// It is exhausted when it has no ready peer (or `want_another` stands), every DNS seed has had its turn, and
/// either no address is left that is worth waiting for, or so many dials in a row failed that we must be
/// offline. The book must outlive it.
class DiscoveredPeers final : public PeerSource {
public:
    static constexpr std::size_t usual_peers = 4;
    /// How far `want_another` can raise that.
    static constexpr std::size_t most_peers = 8;
    /// Ready peers beyond the wanted number that are kept; any more are surplus.
    static constexpr std::size_t spare_peers = 2;
    static constexpr std::size_t most_probes = 16;

    /// Once it has its peers, it goes on probing, one address at a time, for one with `sought_services` too.
    DiscoveredPeers(const Network& network, AddressBook& book, std::uint64_t required_services,
                    const Random& random, Reachability reachability = {}, std::uint64_t sought_services = 0);

    /// Returns at once if nothing has happened and no deadline has come.
    [[nodiscard]] std::vector<Action> advance(Now now) override;
    [[nodiscard]] Instant next_deadline() const override { return deadline_; }
    [[nodiscard]] DialInfo dial_info(PeerId id) const override;
    [[nodiscard]] PeerId redial(PeerId id) override;

    void on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                     Now now) override;
    void on_ready(PeerId id, std::uint64_t services, Now now) override;
    [[nodiscard]] bool is_surplus(PeerId id) const override;
    void on_useful(PeerId id) override;
    void on_ended(PeerId id, Outcome outcome, std::uint64_t services, const std::string& reason,
                  Now now) override;
    /// Looks at 1,000 addresses from each peer and then one every ten seconds, as Bitcoin Core does, and
    /// keeps the routable ones that claim the required services; onion ones only behind a proxy.
    void on_addresses(PeerId from, std::span<const wire::NetAddress> addresses, Now now) override;

    [[nodiscard]] bool wants_addresses() const override;
    void want_another(bool wanted) override;

    [[nodiscard]] bool exhausted() const override { return exhausted_; }
    [[nodiscard]] std::string waiting_for() const override;

private:
    /// How likely an address is to serve us, the best first.
    enum class Prospect { proven, once_proven, advertised, unknown, failed, unsuitable };
    enum class Stage { probing, ready, surplus };

    struct Candidate {
        Address address;
        Group group;
        Group source;
        Prospect prospect;
        std::uint8_t failures;
        /// Breaks ties at random.
        std::uint64_t ticket;
    };

    struct Connection {
        Candidate peer;
        Instant dialled_at;
        RateLimit gossip;
        Stage stage = Stage::probing;
        bool useful = false;
        /// It is kept only if it has the sought services.
        bool seeking = false;
    };

    /// A connection to a DNS seed's name, in place of a lookup.
    struct Fetch {
        std::string seed;
        RateLimit gossip;
        bool answered = false;
    };

    /// The addresses that may be dialled now, and whether any address, now or later, is worth waiting for.
    struct Survey {
        std::vector<Candidate> due;
        bool hopeful = false;
    };

    [[nodiscard]] std::size_t count(Stage stage) const;
    [[nodiscard]] std::size_t wanted() const;
    /// Whether the sync cannot go on without a new peer.
    [[nodiscard]] bool starved() const { return another_wanted_ || count(Stage::ready) == 0; }
    [[nodiscard]] bool seems_offline() const;
    [[nodiscard]] bool offers_required(std::uint64_t services) const;
    [[nodiscard]] bool offers_sought(std::uint64_t services) const {
        return sought_services_ != 0 && (services & sought_services_) == sought_services_;
    }
    [[nodiscard]] bool reachable(const Address& address) const {
        return reachability_.proxied || !address.onion;
    }
    [[nodiscard]] Prospect prospect_of(const AddressBook::Entry& entry, UnixTime now) const;
    /// Whether the ready peers, and the young probes at least this good, are likely to reach the wanted
    /// number.
    [[nodiscard]] bool likely_enough(Prospect at_least, Instant now) const;

    [[nodiscard]] Survey survey(Now now);
    void probe(std::vector<Candidate> candidates, Instant now, std::vector<Action>& actions);
    void seek(Now now, std::vector<Action>& actions);
    Connection& dial(const Candidate& candidate, Instant now, std::vector<Action>& actions);
    void ask_seeds(Instant now, std::vector<Action>& actions);
    void hear(std::span<const wire::NetAddress> addresses, Group source, RateLimit& limit, Now now);
    void wake_at(Instant when, Instant now);
    void forget_evicted();

    AddressBook* book_;
    std::uint64_t required_services_;
    std::uint64_t sought_services_;
    std::uint64_t chain_services_;
    Reachability reachability_;
    std::uint16_t default_port_;
    /// A probe this old has probably reached nobody, so others start beside it.
    Duration slow_probe_;
    std::mt19937_64 generator_;
    SeedLookups seeds_;

    std::map<PeerId, Connection> connections_;
    std::map<PeerId, Fetch> fetches_;
    std::map<Address, Backoff> backoffs_;
    RateLimit dials_;
    RateLimit added_gossip_;
    Instant seeks_at_;
    std::uint64_t last_id_ = 0;
    int unreachable_in_a_row_ = 0;
    std::string last_failure_;

    bool another_wanted_ = false;
    bool exhausted_;
    /// Whether anything has happened since the last `advance`.
    bool news_ = true;
    Instant deadline_ = never;
};

}  // namespace petal::discovery
