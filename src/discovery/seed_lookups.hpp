// Asking a network's DNS seeds for addresses.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/machine.hpp"
#include "discovery/address_book.hpp"
#include "petal/network.hpp"

namespace petal::discovery {

/// Each seed is asked in rounds: first by the service filter that it documents, if any, and then by its plain
/// name. Every lookup has a deadline, and rounds grow further apart.
///
/// Behind a proxy, the caller carries out each `Resolve` by dialling the plain name and asking the node that
/// answers for addresses, as Bitcoin Core does.
class SeedLookups {
public:
    SeedLookups(const Network& network, std::uint64_t required_services, bool proxied = false);

    /// Ends overdue lookups and, if `needed`, starts those that are due. Returns the next deadline.
    Instant advance(bool needed, Instant now, std::vector<Action>& actions);

    /// Puts the answer's routable and loopback addresses in the book, even if it is late, and says whether
    /// any was new. An address may carry a port, as `127.0.0.1:18444`.
    bool on_resolved(const std::string& name, const Result<std::vector<std::string>>& answer, Now now,
                     AddressBook& book);

    /// Behind a proxy, ends a lookup.
    void on_fetched(const std::string& name, const Result<void>& result, Instant now);
    /// The source of all that a seed tells us.
    [[nodiscard]] static Group group_of(std::string_view seed);

    /// When the newest lookup that is still unanswered began.
    [[nodiscard]] std::optional<Instant> pending_since() const;
    /// Every seed has answered and is not being asked again, or has failed two rounds in a row.
    [[nodiscard]] bool settled() const;
    /// What DNS is doing or why it fails; empty if it is not the obstacle.
    [[nodiscard]] std::string status() const;

private:
    struct Seed {
        /// The filtered name, if there is one, and then the plain one.
        std::vector<std::string> names;
        Group source{};
        std::size_t next_name = 0;
        std::optional<Instant> asked_at;
        Instant due = Instant::min();
        bool answered_this_round = false;
        int answered_rounds = 0;
        /// In a row.
        int failed_rounds = 0;
    };

    void finish_lookup(Seed& seed, const Result<void>& result, Instant now);

    std::vector<Seed> seeds_;
    std::uint16_t port_;
    std::uint64_t required_services_;
    bool proxied_;
    std::chrono::seconds timeout_;
    std::string last_failure_;
};

}  // namespace petal::discovery
