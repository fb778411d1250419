// Plays the engine, the peers and DNS for a source, on a virtual clock. Nothing here opens a socket.
#pragma once

#include <functional>
#include <map>

#include <gmock/gmock.h>

#include "discovery/address.hpp"
#include "discovery/peer_source.hpp"

namespace petal::discovery {

using namespace std::chrono_literals;

inline constexpr std::uint64_t bloom_services = 0x5;

inline Address ip(const std::string& host, std::uint16_t port = 8333) {
    return Address::from_endpoint({host, port}).value();
}

struct World {
    using Names = std::vector<std::string>;

    struct Reply {
        /// Nothing means that the peer serves.
        std::optional<Outcome> outcome;
        Duration after = 50ms;
    };

    struct Dialled {
        Endpoint endpoint;
        Duration at;
    };

    [[nodiscard]] Duration elapsed() const { return now.steady - start; }

    /// Runs for this long, or until `done`.
    void run(PeerSource& source, Duration span, const std::function<bool()>& done = {}) {
        const Instant end = now.steady + span;
        for (;;) {
            for (const Action& action : source.advance(now)) perform(source, action);
            ASSERT_GT(source.next_deadline(), now.steady);
            if (done && done()) return;
            const Instant next =
                std::min(source.next_deadline(), events.empty() ? never : events.begin()->first);
            now.steady = std::min(next, end);
            now.wall = start_wall + std::chrono::floor<std::chrono::seconds>(elapsed());
            if (next > end) return;
            if (!events.empty() && events.begin()->first == next) events.extract(events.begin()).mapped()();
        }
    }

    /// How long it took the source to give up; an hour if it did not.
    Duration run_until_exhausted(PeerSource& source) {
        const Duration before = elapsed();
        run(source, 1h, [&] { return source.exhausted(); });
        return elapsed() - before;
    }

    void end(PeerSource& source, PeerId id, Outcome outcome) {
        ready.erase(id);
        source.on_ended(id, outcome, 0, outcome == Outcome::unsuitable ? "set peerbloomfilters=1" : "refused",
                        now);
    }

    void perform(PeerSource& source, const Action& action) {
        if (const auto* lookup = std::get_if<action::Resolve>(&action)) {
            lookups.push_back(lookup->name);
            if (const auto answer = dns(lookup->name)) {
                events.emplace(now.steady + 20ms, [this, &source, name = lookup->name, answer] {
                    source.on_resolved(name, *answer, now);
                });
            }
            return;
        }
        const auto& dial = std::get<action::Dial>(action);
        EXPECT_GT(dial.peer, last_id);
        last_id = dial.peer;
        dials.push_back({dial.endpoint, elapsed()});
        most_probing = std::max(most_probing, ++probing);
        const Reply reply = peer(dial.endpoint);
        events.emplace(now.steady + reply.after, [this, &source, dial, reply] {
            --probing;
            if (reply.outcome) return end(source, dial.peer, *reply.outcome);
            source.on_ready(dial.peer, bloom_services, now);
            if (source.is_surplus(dial.peer)) return end(source, dial.peer, Outcome::dropped);
            ready.emplace(dial.peer, dial.endpoint);
        });
    }

    static constexpr Instant start{1h};
    UnixTime start_wall{1'800'000'000s};
    Now now{start, start_wall};

    std::function<Reply(const Endpoint&)> peer = [](const Endpoint&) { return Reply{}; };
    /// Nothing means that no answer ever comes.
    std::function<std::optional<Result<Names>>(const std::string&)> dns =
        [](const std::string&) -> Result<Names> { return fail(ErrorCode::network, "no such host"); };

    std::multimap<Instant, std::function<void()>> events;
    std::map<PeerId, Endpoint> ready;
    std::vector<Dialled> dials;
    Names lookups;
    PeerId last_id{};
    std::size_t probing = 0;
    std::size_t most_probing = 0;
};

}  // namespace petal::discovery
