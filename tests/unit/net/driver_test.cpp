#include "net/driver.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <atomic>
#include <future>
#include <latch>
#include <map>
#include <thread>

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "support/socket.hpp"

namespace petal::net {
namespace {

using namespace std::chrono_literals;
using test::Socket;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using Addresses = std::vector<std::string>;

constexpr PeerId first{1};
constexpr PeerId second{2};

/// WalletStorage what it is told, and does what its test says. It gives up after 30 seconds.
struct ScriptedMachine : Machine {
    std::map<PeerId, Endpoint> connected;
    std::map<PeerId, Bytes> received;
    std::map<PeerId, std::string> closed;
    std::map<std::string, Result<Addresses>> resolved;
    std::size_t largest_read = 0;
    int advances = 0;

    std::vector<Action> actions;
    std::function<void(Now)> on_advance = [](Now) {};
    std::function<bool()> until = [] { return false; };
    Instant deadline = never;
    Instant give_up = Driver::now().steady + 30s;

    void on_connected(PeerId peer, const Endpoint& remote, Now) override { connected[peer] = remote; }
    void on_bytes(PeerId peer, ByteView bytes, Now) override {
        largest_read = std::max(largest_read, bytes.size());
        Writer(received[peer]).bytes(bytes);
    }
    void on_closed(PeerId peer, const std::string& reason, Now) override {
        EXPECT_TRUE(closed.emplace(peer, reason).second) << "reported twice";
    }
    void on_resolved(const std::string& name, const Result<Addresses>& addresses, Now) override {
        resolved.emplace(name, addresses);
    }
    std::vector<Action> advance(Now now) override {
        if (now.steady >= give_up) throw std::runtime_error("the test is stuck");
        ++advances;
        on_advance(now);
        return std::exchange(actions, {});
    }
    [[nodiscard]] Instant next_deadline() const override { return std::min(deadline, give_up); }
    [[nodiscard]] bool finished() const override { return until(); }

    void dial(PeerId peer, const Endpoint& endpoint) { actions.emplace_back(action::Dial{peer, endpoint}); }
    void send(PeerId peer, ByteView bytes) { actions.emplace_back(action::Send{peer, to_bytes(bytes)}); }
};

Resolver answering(Addresses addresses) {
    return [addresses = std::move(addresses)](const std::string&) { return addresses; };
}

/// The address that was reached, or the reason why none was.
std::string outcome_of_dial(const Endpoint& endpoint, Resolver resolver = {}, Dialer dialer = {}) {
    ScriptedMachine machine;
    machine.dial(first, endpoint);
    machine.until = [&] { return !machine.connected.empty() || !machine.closed.empty(); };
    Driver(std::move(resolver), std::move(dialer)).run(machine);
    return machine.connected.empty() ? machine.closed[first] : machine.connected[first].host;
}

TEST(Driver, CarriesBytesBothWaysInOrderAndReportsTheClose) {
    Bytes data(8'000'000);
    for (std::size_t i = 0; i < data.size(); ++i) data[i] = static_cast<std::uint8_t>(i % 251);
    const Socket listener = Socket::listening();
    auto echo = std::async(std::launch::async, [&] {
        const Socket socket = listener.accept();
        for (std::size_t echoed = 0; echoed < data.size();) {
            const Bytes part = socket.read_some(3001);
            if (part.empty() || !socket.write(part)) break;
            echoed += part.size();
        }
    });
    ScriptedMachine machine;
    machine.dial(first, listener.local());
    std::size_t sent = 0;
    machine.on_advance = [&](Now) {
        for (; sent < data.size() && sent - machine.received[first].size() < 1'900'000; sent += 100'000) {
            machine.send(first, ByteView(data).subspan(sent, 100'000));
        }
    };
    machine.until = [&] { return !machine.closed.empty(); };
    Driver().run(machine);
    EXPECT_EQ(machine.connected[first], listener.local());
    EXPECT_TRUE(machine.received[first] == data);
    EXPECT_EQ(machine.closed[first], "the peer closed the connection");
}

TEST(Driver, ReportsARefusal) {
    const Socket deaf = Socket::bound();
    EXPECT_EQ(outcome_of_dial(deaf.local()), "connection refused");
}

TEST(Driver, ReachesLocalhostOnEitherFamily) {
    for (const std::string host : {"127.0.0.1", "::1"}) {
        if (host == "::1" && !Socket::has_ipv6()) GTEST_SKIP() << "there is no IPv6 loopback";
        const Socket listener = Socket::listening({host, 0});
        EXPECT_EQ(outcome_of_dial(listener.local()), host);
        EXPECT_EQ(outcome_of_dial({"localhost", listener.local().port}), host);
    }
}

#ifdef __linux__  // All of 127.0.0.0/8 is local, and a full backlog ignores new connections.
TEST(Driver, GetsPastAddressesThatRefuseOrNeverAnswer) {
    const Socket live = Socket::listening();
    const std::uint16_t port = live.local().port;
    const Socket refusing = Socket::bound({"127.0.0.2", port});
    const Socket silent = Socket::bound({"127.0.0.3", port});
    silent.listen(0);
    const Socket filler = Socket::connected(silent.local());
    EXPECT_EQ(
        outcome_of_dial({"node.test", port}, answering({"127.0.0.3", "127.0.0.2", "127.0.0.3", "127.0.0.1"})),
        "127.0.0.1");
}
#endif

TEST(Driver, NamesTheCauseOfAFailedLookup) {
    const Endpoint peer{"node.test", 1};
    EXPECT_EQ(
        outcome_of_dial(peer, [](const std::string&) { return fail(ErrorCode::network, "no such name"); }),
        "DNS lookup of node.test failed: no such name");
    EXPECT_EQ(
        outcome_of_dial(peer, [](const std::string&) -> Addresses { throw std::runtime_error("oops"); }),
        "DNS lookup of node.test failed: oops");
    EXPECT_THAT(outcome_of_dial(peer, answering({})), HasSubstr("no IP address"));
    EXPECT_THAT(outcome_of_dial(peer, answering({"another.test"})), HasSubstr("no IP address"));
}

TEST(Driver, AnswersMoreLookupsThanItHasThreads) {
    ScriptedMachine machine;
    const std::size_t names = 3 * max_blocking_calls;
    for (std::size_t i = 0; i < names; ++i)
        machine.actions.emplace_back(action::Resolve{"n" + std::to_string(i)});
    machine.actions.emplace_back(action::Resolve{"::1"});
    machine.until = [&] { return machine.resolved.size() == names + 1; };
    Driver(answering({"127.0.0.9"})).run(machine);
    EXPECT_THAT(machine.resolved.at("n47").value(), ElementsAre("127.0.0.9"));
    EXPECT_THAT(machine.resolved.at("::1").value(), ElementsAre("::1")) << "an address needs no lookup";
}

TEST(Driver, HandsNamesToTheDialerUnresolved) {
    const Socket listener = Socket::listening();
    const Resolver unused = [](const std::string&) { return fail(ErrorCode::network, "it was resolved"); };
    const Dialer dialer = [target = listener.local()](const Endpoint& peer) -> Result<int> {
        if (peer.host == "broken.test") return -1;
        if (peer.host != "hidden.test") return fail(ErrorCode::network, "the proxy said no");
        return Socket::connected(target).release();
    };
    EXPECT_EQ(outcome_of_dial({"hidden.test", 1}, unused, dialer), "hidden.test");
    EXPECT_EQ(outcome_of_dial({"other.test", 1}, unused, dialer), "the proxy said no");
    EXPECT_THAT(outcome_of_dial({"broken.test", 1}, unused, dialer), HasSubstr("unusable"));
}

TEST(Driver, DropsAPeerThatDoesNotRead) {
    const Socket listener = Socket::listening();
    ScriptedMachine machine;
    machine.dial(first, listener.local());
    machine.on_advance = [&](Now now) {
        if (machine.connected.empty()) return;
        machine.send(first, Bytes(100'000));
        machine.deadline = now.steady;
    };
    machine.until = [&] { return !machine.closed.empty(); };
    Driver().run(machine);
    EXPECT_THAT(machine.closed[first], HasSubstr("does not read"));
    EXPECT_GT(machine.advances * std::size_t{100'000}, max_unsent_bytes);
}

TEST(Driver, WritingToAPeerThatHasGoneLosesNothingThatItSent) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    Socket(ends[1]).write(bytes_of("farewell"));
    ScriptedMachine machine;
    machine.dial(first, {"pair.test", 1});
    machine.send(first, bytes_of("this would raise SIGPIPE"));
    int flags = 0;
    machine.on_advance = [&](Now) { flags = ::fcntl(ends[0], F_GETFD); };
    machine.until = [&] { return !machine.closed.empty(); };
    Driver({}, [end = ends[0]](const Endpoint&) { return end; }).run(machine);
    EXPECT_EQ(machine.received[first], to_bytes(bytes_of("farewell")));
    EXPECT_THAT(machine.closed[first], HasSubstr("closed the connection"));
    EXPECT_EQ(flags, FD_CLOEXEC);
}

TEST(Driver, SaysNothingOfAConnectionAfterClose) {
    const Socket listener = Socket::listening();
    const Socket deaf = Socket::bound();
    ScriptedMachine machine;
    machine.dial(first, listener.local());
    machine.dial(second, deaf.local());
    machine.actions.emplace_back(action::Close{second});
    bool waited = false;
    machine.on_advance = [&](Now now) {
        waited = now.steady >= machine.deadline;
        if (machine.connected.empty() || machine.deadline != never) return;
        const Socket far = listener.accept();
        far.write(bytes_of("unheard"));
        machine.send(first, bytes_of("last words"));
        machine.actions.emplace_back(action::Close{first});
        machine.deadline = now.steady + 30ms;
    };
    machine.until = [&] { return waited; };
    Driver().run(machine);
    EXPECT_THAT(machine.received, IsEmpty());
    EXPECT_THAT(machine.closed, IsEmpty());
}

TEST(Driver, WakesTheMachineOnlyForInputsAndDueDeadlines) {
    ScriptedMachine machine;
    machine.actions.emplace_back(action::Resolve{"127.0.0.1"});
    bool due = false;
    machine.on_advance = [&](Now now) {
        due = now.steady >= machine.deadline;
        // The first deadline is put off before it comes.
        machine.deadline = now.steady + (machine.advances == 1 ? 100ms : 150ms);
    };
    machine.until = [&] { return machine.advances == 3; };
    Driver().run(machine);
    EXPECT_TRUE(due);
}

TEST(Driver, AFloodDoesNotStarveOtherPeers) {
    const Socket loud = Socket::listening();
    const Socket quiet = Socket::listening();
    auto flood = std::async(std::launch::async, [&] {
        const Socket socket = loud.accept();
        for (const Bytes noise(1 << 20); socket.write(noise);) {
        }
    });
    ScriptedMachine machine;
    machine.dial(first, loud.local());
    std::size_t flooded = 0;
    machine.on_advance = [&](Now) {
        const bool was_short = flooded < 4'000'000;
        flooded += std::exchange(machine.received[first], {}).size();
        if (was_short && flooded >= 4'000'000) machine.dial(second, quiet.local());
        if (machine.connected.erase(second) == 1) quiet.accept().write(bytes_of("hello"));
    };
    machine.until = [&] { return !machine.closed.empty(); };
    Driver().run(machine);
    EXPECT_EQ(machine.received[second], to_bytes(bytes_of("hello")));
    EXPECT_THAT(machine.closed, ElementsAre(Pair(second, "the peer closed the connection")));
    EXPECT_LE(machine.largest_read, max_read_bytes);
}

/// Holds every call to a hook until it is opened.
struct Gate {
    std::atomic<std::size_t> entered = 0;
    std::latch opened{1};

    void pass() {
        ++entered;
        opened.wait();
    }
    void await_entries(std::size_t count) const {
        while (entered < count) std::this_thread::sleep_for(1ms);
    }
};

TEST(Driver, StopsWhileLookupsHangAndBoundsTheirThreads) {
    const auto gate = std::make_shared<Gate>();
    {
        Driver driver([gate](const std::string&) {
            gate->pass();
            return Addresses{"127.0.0.1"};
        });
        const Socket listener = Socket::listening();
        ScriptedMachine machine;
        for (std::size_t i = 0; i < 4 * max_blocking_calls; ++i)
            machine.dial(PeerId{10 + i}, {"slow.test", 1});
        machine.dial(first, listener.local());
        machine.send(first, bytes_of("x"));
        auto running = std::async(std::launch::async, [&] { driver.run(machine); });
        const Socket far = listener.accept();
        EXPECT_EQ(far.read_some().size(), 1U) << "a numeric address does not wait for a thread";
        gate->await_entries(max_blocking_calls);
        driver.stop();
        running.get();
        EXPECT_THAT(far.read_all(), IsEmpty());
    }
    gate->opened.count_down();
    while (gate.use_count() > 1) std::this_thread::sleep_for(1ms);
    EXPECT_EQ(gate->entered, max_blocking_calls);
}

TEST(Driver, ClosesASocketThatADialerReturnsAfterTheStop) {
    const Socket listener = Socket::listening();
    const auto gate = std::make_shared<Gate>();
    {
        Driver driver({}, [gate](const Endpoint& peer) {
            gate->pass();
            return Socket::connected(peer).release();
        });
        ScriptedMachine machine;
        machine.dial(first, listener.local());
        auto running = std::async(std::launch::async, [&] { driver.run(machine); });
        gate->await_entries(1);
        driver.stop();
        running.get();
    }
    gate->opened.count_down();
    EXPECT_THAT(listener.accept().read_all(), IsEmpty());
}

TEST(Driver, ClosesASocketThatADialerReturnsAfterTheClose) {
    const Socket listener = Socket::listening();
    Driver driver({}, [](const Endpoint& peer) { return Socket::connected(peer).release(); });
    ScriptedMachine machine;
    machine.dial(first, listener.local());
    machine.actions.emplace_back(action::Close{first});
    auto running = std::async(std::launch::async, [&] { driver.run(machine); });
    EXPECT_THAT(listener.accept().read_all(), IsEmpty());
    driver.stop();
    running.get();
    EXPECT_THAT(machine.connected, IsEmpty());
}

TEST(Driver, AStopBeforeTheRunHolds) {
    Driver driver;
    driver.stop();
    ScriptedMachine machine;
    driver.run(machine);
    EXPECT_EQ(machine.advances, 0);
}

TEST(Driver, ClosesEverythingBeforePassingOnAnException) {
    const Socket listener = Socket::listening();
    ScriptedMachine machine;
    machine.dial(first, listener.local());
    machine.send(first, bytes_of("x"));
    machine.on_advance = [&](Now) {
        if (!machine.connected.empty()) throw std::logic_error("from the machine");
    };
    Driver driver;
    EXPECT_THROW(driver.run(machine), std::logic_error);
    EXPECT_THAT(listener.accept().read_all(), IsEmpty());
    driver.stop();
}

}  // namespace
}  // namespace petal::net
