#include "discovery/seed_lookups.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "crypto/hash.hpp"
#include "discovery/backoff.hpp"

namespace petal::discovery {
namespace {

using namespace std::chrono_literals;

constexpr auto lookup_timeout = 10s;
/// Longer than the deadlines that the caller keeps for such a connection.
constexpr auto fetch_timeout = 300s;
/// How long a filtered answer has to prove enough, before the plain name is asked as well.
constexpr auto plain_name_delay = 5s;
constexpr Schedule after_failure{1s, 60s, 2};
constexpr Schedule after_answer{30s, 30min, 1};
/// Real seeds give a few dozen.
constexpr std::size_t max_addresses_per_answer = 64;

/// The documented mask that asks for the least beyond what is required.
std::optional<std::uint64_t> filter_for(const DnsSeed& seed, std::uint64_t required) {
    std::optional<std::uint64_t> best;
    for (const std::uint64_t mask : seed.service_filters) {
        if ((mask & required) == required && (!best || mask < *best)) best = mask;
    }
    return best;
}

std::optional<Address> usable_address(const std::string& text, std::uint16_t default_port) {
    const Result<Endpoint> endpoint = Endpoint::parse(text, default_port);
    const std::optional<Address> address = endpoint ? Address::from_endpoint(*endpoint) : std::nullopt;
    return address && !address->onion && (address->routable() || address->loopback()) ? address
                                                                                      : std::nullopt;
}

}  // namespace

Group SeedLookups::group_of(std::string_view seed) {
    const Hash256 hash = crypto::sha256(bytes_of(seed));
    return Group{Reader(hash).integer<std::uint64_t>()};
}

SeedLookups::SeedLookups(const Network& network, std::uint64_t required_services, bool proxied)
    : port_(network.port),
      required_services_(required_services),
      proxied_(proxied),
      timeout_(proxied ? fetch_timeout : lookup_timeout) {
    for (const DnsSeed& listed : network.dns_seeds) {
        Seed& seed = seeds_.emplace_back();
        if (const std::optional<std::uint64_t> mask = filter_for(listed, required_services);
            mask && !proxied) {
            seed.names.push_back(fmt::format("x{:x}.{}", *mask, listed.host));
        }
        seed.names.push_back(listed.host);
        seed.source = group_of(listed.host);
    }
}

Instant SeedLookups::advance(bool needed, Instant now, std::vector<Action>& actions) {
    Instant deadline = never;
    for (Seed& seed : seeds_) {
        if (seed.asked_at && now >= *seed.asked_at + timeout_) {
            finish_lookup(
                seed, fail(ErrorCode::timed_out, fmt::format("no answer in {} seconds", timeout_.count())),
                now);
        }
        if (needed && !seed.asked_at && now >= seed.due) {
            seed.asked_at = now;
            actions.emplace_back(action::Resolve{seed.names[seed.next_name]});
        }
        if (seed.asked_at) {
            deadline = std::min(deadline, *seed.asked_at + timeout_);
        } else if (needed) {
            deadline = std::min(deadline, seed.due);
        }
    }
    return deadline;
}

void SeedLookups::finish_lookup(Seed& seed, const Result<void>& result, Instant now) {
    if (!result) {
        last_failure_ =
            fmt::format("{}: {}", printable(seed.names[seed.next_name]), printable(result.error().message));
    }
    seed.asked_at.reset();
    seed.answered_this_round |= result.has_value();
    if (++seed.next_name < seed.names.size()) {
        seed.due = result ? now + plain_name_delay : now;
        return;
    }
    if (seed.answered_this_round) {
        seed.failed_rounds = 0;
        seed.due = now + after_answer.delay(++seed.answered_rounds);
    } else {
        seed.due = now + after_failure.delay(++seed.failed_rounds);
    }
    seed.next_name = 0;
    seed.answered_this_round = false;
}

bool SeedLookups::on_resolved(const std::string& name, const Result<std::vector<std::string>>& answer,
                              Now now, AddressBook& book) {
    bool any_new = false;
    for (Seed& seed : seeds_) {
        if (std::find(seed.names.begin(), seed.names.end(), name) == seed.names.end()) continue;
        // No answer says whether a node speaks BIP324, so it is taken to.
        const std::uint64_t services =
            name == seed.names.back() ? 0 : required_services_ | wire::service::p2p_v2;
        const Result<void> result = answer.and_then([&](std::span<const std::string> texts) {
            Result<void> found = fail(ErrorCode::network, "the answer holds no public address");
            for (const std::string& text : texts.first(std::min(texts.size(), max_addresses_per_answer))) {
                if (const std::optional<Address> address = usable_address(text, port_)) {
                    any_new |= book.hear(*address, services, seed.source, now.wall);
                    found = {};
                }
            }
            return found;
        });
        if (seed.asked_at && name == seed.names[seed.next_name]) finish_lookup(seed, result, now.steady);
    }
    return any_new;
}

void SeedLookups::on_fetched(const std::string& name, const Result<void>& result, Instant now) {
    for (Seed& seed : seeds_) {
        if (seed.asked_at && name == seed.names.back()) finish_lookup(seed, result, now);
    }
}

std::optional<Instant> SeedLookups::pending_since() const {
    std::optional<Instant> newest;
    for (const Seed& seed : seeds_) newest = std::max(newest, seed.asked_at);
    return newest;
}

bool SeedLookups::settled() const {
    return std::all_of(seeds_.begin(), seeds_.end(), [](const Seed& seed) {
        const bool between_rounds = !seed.asked_at && seed.next_name == 0;
        return (between_rounds && seed.answered_rounds >= after_answer.patience) ||
               seed.failed_rounds >= after_failure.patience;
    });
}

std::string SeedLookups::status() const {
    if (seeds_.empty()) return "this network has no DNS seeds";
    const bool all_failing = std::all_of(seeds_.begin(), seeds_.end(), [](const Seed& seed) {
        return seed.failed_rounds > 0 && !seed.answered_this_round;
    });
    if (all_failing)
        return fmt::format("every DNS seed failed (last, {}), so check {}", last_failure_,
                           proxied_ ? "the proxy" : "this device's DNS");
    const auto pending = std::count_if(seeds_.begin(), seeds_.end(),
                                       [](const Seed& seed) { return seed.asked_at.has_value(); });
    return pending == 0 ? "" : fmt::format("asking {} of {} DNS seeds", pending, seeds_.size());
}

}  // namespace petal::discovery
