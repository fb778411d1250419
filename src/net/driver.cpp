#include "net/driver.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/core.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/overloaded.hpp"
#include "net/blocking_calls.hpp"
#include "net/socks5.hpp"
#include "os/error_text.hpp"
#include "os/resolver.hpp"
#include "os/socket.hpp"

namespace petal::net {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;
using Addresses = std::vector<std::string>;

/// How long one address has before the next is tried beside it (RFC 8305).
constexpr auto attempt_delay = std::chrono::milliseconds(250);
/// Of one name. Each may hold a socket until the dial ends.
constexpr std::size_t max_attempts = 32;

std::string describe(const error_code& error) {
    return error == asio::error::eof ? "the peer closed the connection" : os::describe_errno(error.value());
}

std::optional<asio::ip::address> numeric_address(const std::string& host) {
    error_code error;
    const asio::ip::address address = asio::ip::make_address(host, error);
    if (error) return std::nullopt;
    return address;
}

/// Nothing if DNS is to be asked.
std::optional<Result<Addresses>> answer_without_dns(const std::string& name, bool proxied) {
    if (numeric_address(name)) return Addresses{name};
    if (proxied) return fail(ErrorCode::network, "no name is looked up while a proxy is set");
    if (Endpoint{name}.is_onion()) return fail(ErrorCode::network, "an onion address needs a Tor proxy");
    return std::nullopt;
}

/// The resolver's order, but with the families taking turns, since a whole family is often unreachable.
std::deque<tcp::endpoint> order_attempts(const Addresses& addresses, std::uint16_t port) {
    std::deque<tcp::endpoint> preferred;
    std::deque<tcp::endpoint> other;
    for (const std::string& text : addresses) {
        const std::optional<asio::ip::address> address = numeric_address(text);
        if (!address) continue;
        const bool same = preferred.empty() || preferred.front().address().is_v6() == address->is_v6();
        (same ? preferred : other).emplace_back(*address, port);
    }
    std::deque<tcp::endpoint> order;
    for (std::size_t i = 0; i < std::max(preferred.size(), other.size()) && order.size() < max_attempts;
         ++i) {
        if (i < preferred.size()) order.push_back(preferred[i]);
        if (i < other.size()) order.push_back(other[i]);
    }
    return order;
}

error_code adopt(tcp::socket& socket, const tcp& protocol, os::Descriptor descriptor) {
    error_code error;
    socket.assign(protocol, descriptor.get(), error);
    if (error) return error;
    descriptor.release();
    socket.non_blocking(true, error);
    return error;
}

/// A dial in progress over one or more addresses.
struct Race {
    explicit Race(asio::io_context& io) : timer(io) {}

    std::deque<tcp::endpoint> untried;
    std::map<tcp::endpoint, tcp::socket> attempts;
    asio::steady_timer timer;
    std::string failure;
    /// A refusal says more than the other family being unreachable, so it stands as the reason.
    bool refused = false;
};

struct Connection {
    explicit Connection(asio::io_context& io) : socket(io) {}

    std::unique_ptr<Race> race;
    /// Open once connected.
    tcp::socket socket;
    /// Set from the dial until the proxy has reached the peer.
    std::optional<Socks5Handshake> socks;
    Bytes unsent;
    bool awaiting_room = false;
};

/// One run. Handlers name a connection by its id and find it afresh, and no operation in flight holds a
/// buffer, so a connection can be destroyed at any moment.
class Loop {
public:
    Loop(asio::io_context& io, Machine& machine, std::shared_ptr<const Resolver> resolver,
         std::shared_ptr<const Dialer> dialer, std::optional<Proxy> proxy)
        : io_(io),
          machine_(machine),
          resolver_(std::move(resolver)),
          dialer_(std::move(dialer)),
          proxy_(std::move(proxy)),
          timer_(io),
          lookups_(max_blocking_calls, poster()),
          dials_(max_blocking_calls, poster()) {}

    void run() {
        const auto keep_running = asio::make_work_guard(io_);
        asio::post(io_, [this] { advance(); });
        io_.run();
    }

private:
    BlockingCalls::Post poster() {
        return [this](std::function<void()> handler) { asio::post(io_, std::move(handler)); };
    }

    Connection* find(PeerId peer) {
        const auto found = connections_.find(peer);
        return found == connections_.end() ? nullptr : &found->second;
    }

    std::function<bool()> while_open(PeerId peer) {
        return [this, peer] { return find(peer) != nullptr; };
    }

    /// Follows every input to the machine.
    void advance() {
        if (machine_.finished()) return io_.stop();
        for (Action& action : machine_.advance(Driver::now())) {
            std::visit([this](auto& step) { perform(step); }, action);
        }
        for (const PeerId peer : std::exchange(written_to_, {})) flush(peer);
        if (machine_.finished()) return io_.stop();
        arm_timer();
    }

    /// Deadlines mostly move later, so the timer is left to fire early rather than reset on every input.
    void arm_timer() {
        const Instant deadline = machine_.next_deadline();
        if (deadline >= armed_for_) return;
        armed_for_ = deadline;
        timer_.expires_at(deadline);
        timer_.async_wait([this](const error_code& cancelled) {
            if (cancelled) return;
            armed_for_ = never;
            if (machine_.next_deadline() <= Driver::now().steady) return advance();
            arm_timer();
        });
    }

    /// Closes now and tells the machine later, as it may be in the middle of its actions.
    void drop(PeerId peer, std::string reason) {
        if (const Connection* connection = find(peer); connection != nullptr && connection->socks)
            reason = fmt::format("the proxy at {} {}", proxy_->address.text(),
                                 connection->race ? "cannot be reached: " + reason : reason);
        connections_.erase(peer);
        unreported_[peer] = std::move(reason);
        asio::post(io_, [this, peer] {
            const auto report = unreported_.extract(peer);
            if (!report) return;
            machine_.on_closed(peer, report.mapped(), Driver::now());
            advance();
        });
    }

    void perform(const action::Resolve& resolve) {
        const auto report = [this, name = resolve.name](const Result<Addresses>& addresses) {
            machine_.on_resolved(name, addresses, Driver::now());
            advance();
        };
        look_up(
            resolve.name, [] { return true; }, report);
    }

    void perform(const action::Dial& dial) {
        const PeerId peer = dial.peer;
        Connection& connection = connections_.try_emplace(peer, io_).first->second;
        if (proxy_) {
            connection.socks.emplace(dial.endpoint, proxy_->random);
            const std::string& host = proxy_->address.host;
            return start_race(peer, host == "localhost" ? os::localhost_addresses() : Addresses{host},
                              proxy_->address.port);
        }
        if (dialer_) return call_dialer(peer, dial.endpoint);
        look_up(dial.endpoint.host, while_open(peer),
                [this, peer, port = dial.endpoint.port](const Result<Addresses>& addresses) {
                    if (!addresses) return drop(peer, addresses.error().message);
                    start_race(peer, *addresses, port);
                });
    }

    void perform(action::Send& send) {
        Connection* connection = find(send.peer);
        if (connection == nullptr) return;
        if (connection->unsent.empty()) {
            connection->unsent = std::move(send.bytes);
        } else {
            connection->unsent.insert(connection->unsent.end(), send.bytes.begin(), send.bytes.end());
        }
        if (written_to_.empty() || written_to_.back() != send.peer) written_to_.push_back(send.peer);
    }

    void perform(const action::Close& close) {
        flush(close.peer);
        connections_.erase(close.peer);
        unreported_.erase(close.peer);
    }

    /// `done` is called later, with one or more numeric addresses or an error.
    void look_up(const std::string& name, std::function<bool()> wanted,
                 std::function<void(const Result<Addresses>&)> done) {
        if (const std::optional<Result<Addresses>> answer = answer_without_dns(name, proxy_.has_value())) {
            return asio::post(io_, [answer, wanted = std::move(wanted), done = std::move(done)] {
                if (wanted()) done(*answer);
            });
        }
        auto check = [name, done = std::move(done)](Result<Addresses> addresses) {
            if (addresses)
                std::erase_if(*addresses, [](const std::string& text) { return !numeric_address(text); });
            if (addresses && !addresses->empty()) return done(addresses);
            const std::string why = addresses ? "it has no IP address" : printable(addresses.error().message);
            done(fail(ErrorCode::network, fmt::format("DNS lookup of {} failed: {}", printable(name), why)));
        };
        lookups_.call<Addresses>([resolver = resolver_, name] { return (*resolver)(name); },
                                 std::move(wanted), std::move(check));
    }

    void call_dialer(PeerId peer, const Endpoint& endpoint) {
        const auto dial = [dialer = dialer_, endpoint] {
            return (*dialer)(endpoint).map([](int socket) { return os::Descriptor(socket); });
        };
        dials_.call<os::Descriptor>(
            dial, while_open(peer), [this, peer, endpoint](Result<os::Descriptor> socket) {
                if (!socket) return drop(peer, printable(socket.error().message));
                // Asio reads and writes any stream socket alike, whatever family it is told.
                if (const error_code error =
                        adopt(connections_.at(peer).socket, tcp::v4(), std::move(*socket))) {
                    return drop(peer, "the dialer's socket is unusable: " + describe(error));
                }
                on_connected(peer, endpoint);
            });
    }

    void start_race(PeerId peer, const Addresses& addresses, std::uint16_t port) {
        Race& race = *(connections_.at(peer).race = std::make_unique<Race>(io_));
        race.untried = order_attempts(addresses, port);
        attempt_next(peer, race);
    }

    void attempt_next(PeerId peer, Race& race) {
        while (!race.untried.empty()) {
            const tcp::endpoint target = race.untried.front();
            race.untried.pop_front();
            if (race.attempts.contains(target) || !attempt(peer, race, target)) continue;
            race.timer.expires_after(attempt_delay);
            race.timer.async_wait([this, peer](const error_code& cancelled) {
                Connection* connection = find(peer);
                if (!cancelled && connection != nullptr && connection->race)
                    attempt_next(peer, *connection->race);
            });
            return;
        }
        if (race.attempts.empty()) drop(peer, race.failure);
    }

    /// Says whether the attempt is under way.
    bool attempt(PeerId peer, Race& race, const tcp::endpoint& target) {
        Result<os::Descriptor> descriptor = os::open_socket(target.protocol().family());
        tcp::socket socket(io_);
        const error_code error =
            descriptor ? adopt(socket, target.protocol(), std::move(*descriptor)) : error_code();
        if (!descriptor || error) {
            if (!race.refused) race.failure = descriptor ? describe(error) : descriptor.error().message;
            return false;
        }
        race.attempts.emplace(target, std::move(socket))
            .first->second.async_connect(target, [this, peer, target](const error_code& outcome) {
                on_attempt_ended(peer, target, outcome);
            });
        return true;
    }

    void on_attempt_ended(PeerId peer, const tcp::endpoint& target, const error_code& error) {
        Connection* connection = find(peer);
        if (connection == nullptr || !connection->race) return;
        Race& race = *connection->race;
        if (error) {
            race.attempts.erase(target);
            if (!race.refused) race.failure = describe(error);
            race.refused = race.refused || error == asio::error::connection_refused;
            return attempt_next(peer, race);
        }
        connection->socket = std::move(race.attempts.at(target));
        connection->race.reset();
        if (connection->socks) return talk_to_proxy(peer, *connection);
        on_connected(peer, {target.address().to_string(), target.port()});
    }

    void talk_to_proxy(PeerId peer, Connection& asking) {
        if (asking.socks->wanted() == 0) return on_connected(peer, std::exchange(asking.socks, {})->target());
        // A new socket has room for so little.
        const Bytes request = asking.socks->take_output();
        error_code unsent;
        if (asking.socket.write_some(asio::buffer(request), unsent) < request.size())
            return drop(peer, "hung up");
        asking.socket.async_wait(tcp::socket::wait_read, [this, peer](error_code error) {
            Connection* connection = find(peer);
            if (connection == nullptr) return;
            const auto room = asio::buffer(buffer_, connection->socks->wanted());
            const std::size_t size = error ? 0 : connection->socket.read_some(room, error);
            if (error && error != asio::error::would_block) return drop(peer, "hung up");
            const Result<void> going = connection->socks->receive(ByteView(buffer_).first(size));
            going ? talk_to_proxy(peer, *connection) : drop(peer, going.error().message);
        });
    }

    void on_connected(PeerId peer, const Endpoint& remote) {
        Connection& connection = connections_.at(peer);
        error_code not_tcp;  // A dialer may give a local socket.
        connection.socket.set_option(tcp::no_delay(true), not_tcp);
        await_bytes(peer, connection);
        written_to_.push_back(peer);
        machine_.on_connected(peer, remote, Driver::now());
        advance();
    }

    /// One read for each trip through the reactor, which gives every other socket and the timer their turn.
    void await_bytes(PeerId peer, Connection& waiting) {
        waiting.socket.async_wait(tcp::socket::wait_read, [this, peer](error_code error) {
            Connection* connection = find(peer);
            if (connection == nullptr) return;
            const std::size_t size = error ? 0 : connection->socket.read_some(asio::buffer(buffer_), error);
            if (error && error != asio::error::would_block) return drop(peer, describe(error));
            await_bytes(peer, *connection);
            if (size == 0) return;
            machine_.on_bytes(peer, ByteView(buffer_).first(size), Driver::now());
            advance();
        });
    }

    void flush(PeerId peer) {
        Connection* connection = find(peer);
        if (connection == nullptr) return;
        Bytes& unsent = connection->unsent;
        const bool connected = connection->socket.is_open() && !connection->socks;
        if (connected && !connection->awaiting_room && !unsent.empty()) {
            error_code error;
            const std::size_t size = connection->socket.write_some(asio::buffer(unsent), error);
            // The reading side reports a hang-up, after handing over what the peer sent before it.
            const bool hung_up = error == asio::error::broken_pipe || error == asio::error::connection_reset;
            if (error && error != asio::error::would_block && !hung_up) return drop(peer, describe(error));
            if (hung_up || size == unsent.size()) {
                unsent = Bytes();
            } else {
                unsent.erase(unsent.begin(), unsent.begin() + static_cast<std::ptrdiff_t>(size));
                await_room(peer, *connection);
            }
        }
        if (unsent.size() > max_unsent_bytes) drop(peer, "the peer does not read what is sent to it");
    }

    void await_room(PeerId peer, Connection& waiting) {
        waiting.awaiting_room = true;
        waiting.socket.async_wait(tcp::socket::wait_write, [this, peer](const error_code& error) {
            Connection* connection = find(peer);
            if (connection == nullptr) return;
            if (error) return drop(peer, describe(error));
            connection->awaiting_room = false;
            flush(peer);
        });
    }

    asio::io_context& io_;
    Machine& machine_;
    std::shared_ptr<const Resolver> resolver_;
    std::shared_ptr<const Dialer> dialer_;
    std::optional<Proxy> proxy_;

    std::map<PeerId, Connection> connections_;
    /// Dropped connections of which the machine has yet to hear, with the reasons.
    std::map<PeerId, std::string> unreported_;
    /// Flushed together after a batch of actions, so that its sends share a write.
    std::vector<PeerId> written_to_;
    Bytes buffer_ = Bytes(max_read_bytes);
    asio::steady_timer timer_;
    Instant armed_for_ = never;
    BlockingCalls lookups_;
    BlockingCalls dials_;
};

}  // namespace

/// What `stop` shares with `run`.
struct Driver::Shared {
    std::mutex mutex;
    bool stopped = false;
    asio::io_context* running = nullptr;

    void set_running(asio::io_context* io) {
        const std::lock_guard lock(mutex);
        running = io;
        if (stopped && io != nullptr) io->stop();
    }
};

Driver::Driver(Resolver resolver, Dialer dialer, std::optional<Proxy> proxy)
    : shared_(std::make_unique<Shared>()),
      resolver_(std::make_shared<Resolver>(resolver ? std::move(resolver) : os::system_resolver)),
      dialer_(dialer ? std::make_shared<Dialer>(std::move(dialer)) : nullptr),
      proxy_(std::move(proxy)) {}

Driver::~Driver() = default;

void Driver::run(Machine& machine) {
    asio::io_context io(1);
    Loop loop(io, machine, resolver_, dialer_, proxy_);
    shared_->set_running(&io);
    try {
        loop.run();
    } catch (...) {
        shared_->set_running(nullptr);
        throw;
    }
    shared_->set_running(nullptr);
}

void Driver::stop() {
    const std::lock_guard lock(shared_->mutex);
    shared_->stopped = true;
    if (shared_->running != nullptr) shared_->running->stop();
}

Now Driver::now() {
    return {std::chrono::steady_clock::now(),
            std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())};
}

}  // namespace petal::net
