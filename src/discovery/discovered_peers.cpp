#include "discovery/discovered_peers.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "base/remedies.hpp"

namespace petal::discovery {
namespace {

using namespace std::chrono_literals;

constexpr auto slow_direct_probe = 2s;
/// Tor has to build a circuit first.
constexpr auto slow_proxied_probe = 10s;

// For this long after a lookup starts, the quickest seed cannot supply every peer.
constexpr auto head_start = 1s;
constexpr std::size_t head_start_probes_per_source = 2;

// Dials can fail in microseconds, so they are paced as well as counted.
constexpr int dial_burst = 64;
constexpr Duration dial_interval = 125ms;
constexpr Duration offline_dial_interval = 1s;
constexpr int offline_after_unreachable = 128;

constexpr Duration seek_interval = 10s;

// Bitcoin Core's MAX_ADDR_PROCESSING_TOKEN_BUCKET and MAX_ADDR_RATE_PER_SECOND.
constexpr int gossip_burst = 1000;
constexpr auto gossip_interval = 10s;
constexpr std::ptrdiff_t enough_addresses = 1000;

constexpr auto ban_length = 24h;
constexpr std::chrono::days unsuitable_memory{7};
/// A peer that has served keeps its place in the queue through this many failures.
constexpr int forgiven_failures = 2;

/// Either way round, so that a wrong clock cannot make a judgement last for ever.
bool within(std::chrono::seconds span, UnixTime then, UnixTime now) {
    return std::chrono::abs(now - then) < span;
}

/// Zero means that the services are unknown.
bool may_encrypt(std::uint64_t services) {
    return services == 0 || (services & wire::service::p2p_v2) != 0;
}

template <typename Map>
void rename(Map& map, PeerId from, PeerId to) {
    if (auto node = map.extract(from)) map.emplace(to, std::move(node.mapped()));
}

}  // namespace

DiscoveredPeers::DiscoveredPeers(const Network& network, AddressBook& book, std::uint64_t required_services,
                                 const Random& random, Reachability reachability,
                                 std::uint64_t sought_services)
    : book_(&book),
      required_services_(required_services),
      sought_services_(sought_services),
      chain_services_(network.protocol.chain_services),
      reachability_(reachability),
      default_port_(network.port),
      slow_probe_(reachability.proxied ? slow_proxied_probe : slow_direct_probe),
      generator_(random()),
      seeds_(network, required_services, reachability.proxied),
      dials_(dial_burst),
      added_gossip_(gossip_burst),
      exhausted_(network.dns_seeds.empty() && book.entries().empty()) {}

std::size_t DiscoveredPeers::count(Stage stage) const {
    return std::count_if(connections_.begin(), connections_.end(),
                         [&](const auto& connection) { return connection.second.stage == stage; });
}

std::size_t DiscoveredPeers::wanted() const {
    return another_wanted_ ? std::clamp(count(Stage::ready) + 1, usual_peers, most_peers) : usual_peers;
}

bool DiscoveredPeers::seems_offline() const {
    return unreachable_in_a_row_ >= offline_after_unreachable;
}

bool DiscoveredPeers::offers_required(std::uint64_t services) const {
    return (services & required_services_) == required_services_;
}

DiscoveredPeers::Prospect DiscoveredPeers::prospect_of(const AddressBook::Entry& entry, UnixTime now) const {
    if (reachability_.encrypted_only && !may_encrypt(entry.services)) return Prospect::unsuitable;
    if (entry.status == AddressStatus::served && offers_required(entry.services)) {
        if (entry.failures == 0) return Prospect::proven;
        if (entry.failures <= forgiven_failures) return Prospect::once_proven;
    }
    const bool lacked_service = entry.status == AddressStatus::lacked_service;
    if (lacked_service && offers_required(entry.services))
        return entry.failures == 0 ? Prospect::once_proven : Prospect::failed;
    if ((lacked_service || entry.status == AddressStatus::unsuitable) &&
        within(unsuitable_memory, entry.since, now)) {
        return Prospect::unsuitable;
    }
    if (entry.status != AddressStatus::heard_of || entry.failures > 0) return Prospect::failed;
    return offers_required(entry.services) ? Prospect::advertised : Prospect::unknown;
}

bool DiscoveredPeers::likely_enough(Prospect at_least, Instant now) const {
    std::size_t quarters = 4 * count(Stage::ready);
    for (const auto& [id, connection] : connections_) {
        const Prospect prospect = connection.peer.prospect;
        if (connection.stage != Stage::probing || prospect > at_least) continue;
        if (now >= connection.dialled_at + slow_probe_) continue;
        quarters += prospect == Prospect::proven ? 4 : prospect <= Prospect::advertised ? 2 : 1;
    }
    return quarters >= 4 * wanted();
}

void DiscoveredPeers::wake_at(Instant when, Instant now) {
    if (when > now) deadline_ = std::min(deadline_, when);
}

DiscoveredPeers::Survey DiscoveredPeers::survey(Now now) {
    std::set<Address> banned_hosts;
    for (const auto& [address, entry] : book_->entries()) {
        if (entry.status == AddressStatus::misbehaved && within(ban_length, entry.since, now.wall)) {
            banned_hosts.insert(address.host());
        }
    }
    std::map<Group, Stage> taken;
    for (const auto& [id, connection] : connections_) taken.emplace(connection.peer.group, connection.stage);
    // Its owner may have switched the service on, but that is the last thing to hope for.
    const bool retry_unsuitable = starved() && seeds_.settled();

    Survey found;
    for (const auto& [address, entry] : book_->entries()) {
        const Prospect prospect = prospect_of(entry, now.wall);
        if (!reachable(address) || banned_hosts.contains(address.host()) ||
            (prospect == Prospect::unsuitable && !retry_unsuitable)) {
            continue;
        }
        const Group group = address.group();
        const auto holder = taken.find(group);
        if (holder != taken.end() && holder->second == Stage::ready) continue;

        const auto tried = backoffs_.find(address);
        const Backoff backoff = tried == backoffs_.end() ? Backoff() : tried->second;
        found.hopeful |= !backoff.given_up();
        if (holder != taken.end()) continue;
        wake_at(backoff.retry_at(), now.steady);
        if (now.steady >= backoff.retry_at()) {
            found.due.push_back({address, group, entry.source, prospect, entry.failures, generator_()});
        }
    }
    return found;
}

void DiscoveredPeers::probe(std::vector<Candidate> candidates, Instant now, std::vector<Action>& actions) {
    std::map<Group, std::size_t> from_source;
    for (const auto& [id, connection] : connections_) ++from_source[connection.peer.source];
    // Among equals, the least used source goes first, so that no one source picks all our peers.
    const auto rank = [&](const Candidate& candidate) {
        return std::tuple(candidate.prospect, candidate.failures, from_source[candidate.source],
                          candidate.ticket);
    };
    const std::optional<Instant> lookup = seeds_.pending_since();
    const bool others_may_answer = lookup && now < *lookup + head_start;
    if (others_may_answer) wake_at(*lookup + head_start, now);

    while (!candidates.empty() && count(Stage::probing) < most_probes &&
           !likely_enough(Prospect::unsuitable, now)) {
        if (!dials_.permits(now)) return wake_at(dials_.next_at(), now);
        const Candidate best =
            *std::min_element(candidates.begin(), candidates.end(),
                              [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
        const bool hearsay = best.prospect > Prospect::once_proven;
        if (others_may_answer && hearsay && from_source[best.source] >= head_start_probes_per_source) {
            std::erase_if(candidates, [&](const Candidate& other) { return other.source == best.source; });
            continue;
        }
        std::erase_if(candidates, [&](const Candidate& other) { return other.group == best.group; });
        ++from_source[best.source];
        dial(best, now, actions);
    }
}

DiscoveredPeers::Connection& DiscoveredPeers::dial(const Candidate& candidate, Instant now,
                                                   std::vector<Action>& actions) {
    dials_.spend(seems_offline() ? offline_dial_interval : dial_interval, now);
    const PeerId id{++last_id_};
    actions.emplace_back(action::Dial{id, candidate.address.endpoint()});
    return connections_.emplace(id, Connection{candidate, now, RateLimit(gossip_burst)}).first->second;
}

void DiscoveredPeers::seek(Now now, std::vector<Action>& actions) {
    if (now.steady >= seeks_at_) {
        seeks_at_ = now.steady + seek_interval;
        std::vector<Candidate> candidates = survey(now).due;
        const auto services_of = [&](const Candidate& candidate) {
            return book_->entries().at(candidate.address).services;
        };
        std::erase_if(candidates, [&](const Candidate& candidate) {
            return services_of(candidate) != 0 && !offers_sought(services_of(candidate));
        });
        const auto rank = [&](const Candidate& candidate) {
            return std::tuple(candidate.failures, services_of(candidate) == 0, candidate.ticket);
        };
        const auto best = std::min_element(candidates.begin(), candidates.end(),
                                           [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
        if (best != candidates.end()) dial(*best, now.steady, actions).seeking = true;
    }
    wake_at(seeks_at_, now.steady);
}

void DiscoveredPeers::ask_seeds(Instant now, std::vector<Action>& actions) {
    wake_at(seeds_.advance(!likely_enough(Prospect::proven, now), now, actions), now);
    if (!reachability_.proxied) return;
    for (Action& action : actions) {
        const auto* lookup = std::get_if<action::Resolve>(&action);
        if (lookup == nullptr) continue;
        const PeerId id{++last_id_};
        fetches_.emplace(id, Fetch{lookup->name, RateLimit(gossip_burst)});
        action = action::Dial{id, {lookup->name, default_port_}};
    }
}

std::vector<Action> DiscoveredPeers::advance(Now now) {
    std::vector<Action> actions;
    if (!news_ && now.steady < deadline_) return actions;
    news_ = false;
    deadline_ = never;

    // Overdue lookups end first, since what may be dialled depends on them.
    seeds_.advance(false, now.steady, actions);
    bool hopeful = false;
    if (count(Stage::ready) < wanted()) {
        Survey found = survey(now);
        hopeful = found.hopeful;
        probe(std::move(found.due), now.steady, actions);
    } else if (sought_services_ != 0) {
        seek(now, actions);
    }
    ask_seeds(now.steady, actions);
    for (const auto& [id, connection] : connections_) {
        if (connection.stage == Stage::probing) wake_at(connection.dialled_at + slow_probe_, now.steady);
    }

    const bool full = count(Stage::ready) >= most_peers;
    exhausted_ = starved() && (full || (seeds_.settled() && (!hopeful || seems_offline())));
    return actions;
}

DialInfo DiscoveredPeers::dial_info(PeerId id) const {
    const auto found = connections_.find(id);
    if (found == connections_.end()) return {.addresses_only = fetches_.contains(id)};
    const auto entry = book_->entries().find(found->second.peer.address);
    return {.may_encrypt = entry == book_->entries().end() || may_encrypt(entry->second.services)};
}

PeerId DiscoveredPeers::redial(PeerId id) {
    const PeerId next{++last_id_};
    rename(connections_, id, next);
    rename(fetches_, id, next);
    return next;
}

void DiscoveredPeers::on_resolved(const std::string& name, const Result<std::vector<std::string>>& addresses,
                                  Now now) {
    if (seeds_.on_resolved(name, addresses, now, *book_)) unreachable_in_a_row_ = 0;
    news_ = true;
}

void DiscoveredPeers::on_ready(PeerId id, std::uint64_t services, Now now) {
    const auto found = connections_.find(id);
    if (found == connections_.end() || found->second.stage != Stage::probing) return;
    const std::size_t room = wanted() + (found->second.seeking ? 0 : spare_peers);
    const bool sought = offers_sought(services) && count(Stage::ready) < most_peers + spare_peers;
    found->second.stage = count(Stage::ready) < room || sought ? Stage::ready : Stage::surplus;
    book_->judge(found->second.peer.address, AddressStatus::served, services, now.wall);
    unreachable_in_a_row_ = 0;
    exhausted_ = false;
    news_ = true;
}

bool DiscoveredPeers::is_surplus(PeerId id) const {
    const auto found = connections_.find(id);
    return found != connections_.end() && found->second.stage == Stage::surplus;
}

void DiscoveredPeers::on_useful(PeerId id) {
    if (const auto found = connections_.find(id); found != connections_.end()) found->second.useful = true;
}

void DiscoveredPeers::on_ended(PeerId id, Outcome outcome, std::uint64_t services, const std::string& reason,
                               Now now) {
    if (const auto fetch = fetches_.extract(id)) {
        seeds_.on_fetched(fetch.mapped().seed,
                          fetch.mapped().answered ? Result<void>() : fail(ErrorCode::network, reason),
                          now.steady);
        news_ = true;
    }
    const auto found = connections_.find(id);
    if (found == connections_.end()) return;
    const Connection ended = found->second;
    const Address& address = ended.peer.address;
    connections_.erase(found);
    news_ = true;

    const bool did_well = ended.useful || ended.stage == Stage::surplus;
    if (outcome == Outcome::misbehaved) {
        book_->judge(address, AddressStatus::misbehaved, services, now.wall);
    } else if (outcome == Outcome::unsuitable) {
        const bool lacked_service =
            services != 0 && !offers_required(services) && (services & chain_services_) == chain_services_;
        book_->judge(address, lacked_service ? AddressStatus::lacked_service : AddressStatus::unsuitable,
                     services, now.wall);
    } else if (!did_well) {
        book_->note_failure(address);
    }

    const auto entry = book_->entries().find(address);
    const bool has_served = entry != book_->entries().end() && entry->second.status == AddressStatus::served;
    backoffs_[address].on_ended(outcome, did_well, has_served ? trusted_schedule : stranger_schedule,
                                now.steady);
    forget_evicted();

    unreachable_in_a_row_ =
        outcome == Outcome::unreachable ? std::min(unreachable_in_a_row_ + 1, offline_after_unreachable) : 0;
    if (ended.stage != Stage::surplus)
        last_failure_ = fmt::format("{}: {}", address.endpoint().text(), reason);
}

void DiscoveredPeers::forget_evicted() {
    if (backoffs_.size() < 2 * AddressBook::capacity) return;
    std::erase_if(backoffs_, [&](const auto& tried) { return !book_->entries().contains(tried.first); });
}

void DiscoveredPeers::on_addresses(PeerId from, std::span<const wire::NetAddress> addresses, Now now) {
    if (const auto teller = connections_.find(from); teller != connections_.end()) {
        hear(addresses, teller->second.peer.group, teller->second.gossip, now);
    } else if (const auto fetch = fetches_.find(from); fetch != fetches_.end()) {
        fetch->second.answered |= answers_getaddr(addresses);
        hear(addresses, SeedLookups::group_of(fetch->second.seed), fetch->second.gossip, now);
        unreachable_in_a_row_ = 0;
    } else if (from == added_peer) {
        hear(addresses, Group{}, added_gossip_, now);
    }
}

void DiscoveredPeers::hear(std::span<const wire::NetAddress> addresses, Group source, RateLimit& limit,
                           Now now) {
    for (const wire::NetAddress& gossip : addresses) {
        if (!limit.permits(now.steady)) return;
        limit.spend(gossip_interval, now.steady);
        const std::optional<Address> address = Address::from_gossip(gossip);
        const bool of_our_chain = (gossip.services & chain_services_) == chain_services_;
        if (address && reachable(*address) && of_our_chain && offers_required(gossip.services)) {
            news_ |= book_->hear(*address, gossip.services, source, now.wall);
        }
    }
}

bool DiscoveredPeers::wants_addresses() const {
    const auto promising = [&](const auto& known) {
        return reachable(known.first) && known.second.status <= AddressStatus::served &&
               known.second.failures == 0 && (sought_services_ == 0 || offers_sought(known.second.services));
    };
    return std::count_if(book_->entries().begin(), book_->entries().end(), promising) < enough_addresses;
}

void DiscoveredPeers::want_another(bool wanted) {
    news_ |= wanted != another_wanted_;
    another_wanted_ = wanted;
    exhausted_ = exhausted_ && starved();
}

std::string DiscoveredPeers::waiting_for() const {
    std::string text = fmt::format("peers ({} of {} ready", count(Stage::ready), wanted());
    if (const std::size_t probes = count(Stage::probing); probes > 0)
        text += fmt::format(", trying {}", probes);
    text += ")";
    if (count(Stage::ready) >= wanted() && !exhausted_) return text;

    if (const std::string dns = seeds_.status(); !dns.empty()) text += "; " + dns;
    if (seems_offline()) {
        text += reachability_.proxied ? "; no address answers, so the proxy may be down"
                                      : "; no address answers, so this device may be offline";
    }
    if (!last_failure_.empty()) text += "; the last to fail was " + last_failure_;
    if (exhausted_) text += fmt::format("; {}", remedy::add_peer);
    return text;
}

}  // namespace petal::discovery
