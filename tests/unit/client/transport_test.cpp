// Encryption and proxies, through the client. Every connection here ends on loopback.
#include <poll.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "base/codec.hpp"
#include "discovery/onion.hpp"
#include "support/process.hpp"
#include "support/socket.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using Texts = std::vector<std::string>;

#define REQUIRE_BIP324() \
    if (!encryption_available()) GTEST_SKIP() << "this build has no BIP324"

Bytes read_exactly(const Socket& socket, std::size_t size) {
    Bytes bytes;
    while (bytes.size() < size) {
        const Bytes part = socket.read_some(size - bytes.size());
        if (part.empty()) throw std::runtime_error("the other end has gone");
        Writer(bytes).bytes(part);
    }
    return bytes;
}

std::string read_sized_text(const Socket& socket) {
    const Bytes bytes = read_exactly(socket, read_exactly(socket, 1)[0]);
    return {bytes.begin(), bytes.end()};
}

/// Passes bytes both ways until either end goes.
void splice(Socket one, Socket other) {
    std::array<pollfd, 2> ends{{{one.release(), POLLIN, 0}, {other.release(), POLLIN, 0}}};
    const std::array sockets{Socket(ends[0].fd), Socket(ends[1].fd)};
    while (::poll(ends.data(), ends.size(), -1) > 0) {
        const std::size_t from = ends[0].revents != 0 ? 0 : 1;
        const Bytes bytes = sockets[from].read_some();
        if (bytes.empty() || !sockets[1 - from].write(bytes)) return;
    }
}

/// Gives each connection to `serve`, on a thread of its own.
class Listener {
public:
    explicit Listener(std::function<void(Socket)> serve)
        : serve_(std::move(serve)), thread_([this] { run(); }) {}
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener() {
        stopping_ = true;
        (void)Socket::connected(socket_.local());
    }

    [[nodiscard]] std::string address() const { return socket_.local().text(); }
    [[nodiscard]] int connections() const { return connections_; }

private:
    void run() {
        std::vector<std::jthread> threads;
        while (!stopping_) {
            try {
                Socket accepted = socket_.accept();
                ++connections_;
                if (!stopping_) threads.emplace_back(&Listener::serve, this, std::move(accepted));
            } catch (const std::runtime_error&) {
                // Nobody came for a while.
            }
        }
    }

    void serve(Socket socket) {
        try {
            serve_(std::move(socket));
        } catch (const std::runtime_error&) {
            // The client may hang up at any moment.
        }
    }

    std::function<void(Socket)> serve_;
    Socket socket_ = Socket::listening();
    std::atomic<bool> stopping_ = false;
    std::atomic<int> connections_ = 0;
    std::jthread thread_;
};

/// A SOCKS5 proxy that, like Tor, takes any credentials. It reaches only the names in its table.
class Socks5Stub {
public:
    explicit Socks5Stub(std::map<std::string, Endpoint> routes) : routes_(std::move(routes)) {}

    [[nodiscard]] std::string address() const { return listener_.address(); }
    [[nodiscard]] std::map<std::string, std::string> targets_by_user() {
        const std::lock_guard lock(mutex_);
        return targets_;
    }

private:
    void serve(Socket client) {
        EXPECT_EQ(to_hex(read_exactly(client, 4)), "05020002");
        client.write(hex("0502"));
        EXPECT_EQ(to_hex(read_exactly(client, 1)), "01");
        const std::string user = read_sized_text(client);
        read_sized_text(client);
        client.write(hex("0100"));
        EXPECT_EQ(to_hex(read_exactly(client, 4)), "05010003");
        const std::string host = read_sized_text(client);
        const Bytes port = read_exactly(client, 2);
        const std::string target = host + ":" + std::to_string(port[0] << 8 | port[1]);
        {
            const std::lock_guard lock(mutex_);
            EXPECT_TRUE(targets_.emplace(user, target).second) << "two connections would share a circuit";
        }
        const auto route = routes_.find(target);
        client.write(hex(route == routes_.end() ? "05f00001000000000000" : "05000001000000000000"));
        if (route != routes_.end()) splice(std::move(client), Socket::connected(route->second));
    }

    std::map<std::string, Endpoint> routes_;
    std::mutex mutex_;
    std::map<std::string, std::string> targets_;
    Listener listener_{[this](Socket client) { serve(std::move(client)); }};
};

class Transport : public testing::Test {
protected:
    void TearDown() override { EXPECT_EQ(*lookups, 0); }

    Server serve(Server::Options options = {}) { return must(Server::start(chain, std::move(options))); }

    /// Syncs a new wallet, and gives "no error" or the error's message.
    std::string restore(SyncOptions options, const WalletOptions& wallet = small_wallet()) {
        const TempDirectory directory;
        Client client = must(Client::create(directory.path() / "wallet", wallet));
        options.timeout = options.timeout.value_or(2min);
        options.resolver = [count = lookups](const std::string&) -> Result<Texts> {
            ++*count;
            return fail(ErrorCode::network, "no name may be looked up");
        };
        links.clear();
        drops.clear();
        const Result<Status> status = client.sync(options, [&](const Event& event) {
            if (const auto* up = std::get_if<PeerConnected>(&event))
                links.emplace_back(up->encrypted ? "v2" : "v1");
            if (const auto* down = std::get_if<PeerDropped>(&event)) {
                drops.push_back(down->reason);
                if (stop_at_first_drop) client.stop();
            }
        });
        if (status && !stop_at_first_drop) {
            EXPECT_EQ(holdings_of(client), holdings_on(chain));
            EXPECT_EQ(status->encryption_available, encryption_available());
        }
        return error_of(status);
    }

    /// A wallet that finds its peers through one DNS seed.
    static WalletOptions seeded_wallet() {
        WalletOptions wallet = small_wallet();
        wallet.privacy = must(Privacy::parse("balanced"));
        wallet.network.dns_seeds = {{"seed.test", {0x5}}};
        return wallet;
    }

    const Chain chain = paying_chain(90);
    const std::string onion = discovery::onion_name({1});
    std::shared_ptr<std::atomic<int>> lookups = std::make_shared<std::atomic<int>>(0);
    bool stop_at_first_drop = false;
    Texts links;
    Texts drops;
};

TEST_F(Transport, EncryptsByDefaultIfTheBuildCan) {
    const Server node = serve();
    EXPECT_EQ(restore({.peers = {node.endpoint().text()}}), "no error");
    EXPECT_THAT(links, ElementsAre(encryption_available() ? "v2" : "v1"));
    EXPECT_EQ(restore({.peers = {node.endpoint().text()}, .encryption = Encryption::off}), "no error");
    EXPECT_THAT(links, ElementsAre("v1"));
    EXPECT_THAT(restore({.peers = {node.endpoint().text()}, .encryption = Encryption::require}),
                HasSubstr(encryption_available() ? "no error" : "this build lacks BIP324"));
}

TEST_F(Transport, FallsBackQuietlyAndRemembers) {
    REQUIRE_BIP324();
    Server node = serve({.encryption = false});
    const Listener front(
        [&](Socket client) { splice(std::move(client), Socket::connected(node.endpoint())); });
    EXPECT_EQ(restore({.peers = {front.address()}}), "no error");
    EXPECT_THAT(links, ElementsAre("v1"));
    EXPECT_THAT(drops, IsEmpty());
    EXPECT_EQ(front.connections(), 2);

    const TempDirectory directory;
    Client client = must(Client::create(directory.path() / "wallet", small_wallet()));
    must(client.start({.peers = {front.address()}, .follow = true}));
    await<Synced>(client);
    node.disconnect_all();
    await<PeerConnected>(client);
    EXPECT_EQ(front.connections(), 5);
}

TEST_F(Transport, FallsBackAfterSilence) {
    REQUIRE_BIP324();
    const Server node = serve({.encryption = false});
    const Listener front([&](Socket client) {
        const Bytes opening = read_exactly(client, 4);
        if (opening != to_bytes(regtest().magic)) return static_cast<void>(client.read_all());
        Socket onward = Socket::connected(node.endpoint());
        onward.write(opening);
        splice(std::move(client), std::move(onward));
    });
    EXPECT_THAT(restore({.peers = {front.address()}, .timeout = 2s}),
                HasSubstr("has not answered the encrypted handshake"));
    EXPECT_EQ(restore({.peers = {front.address()}}), "no error");
    EXPECT_THAT(drops, IsEmpty());
}

TEST_F(Transport, DoesNotFallBackOnceAByteHasCome) {
    REQUIRE_BIP324();
    const Listener rude([](const Socket& client) {
        EXPECT_NE(read_exactly(client, 4), to_bytes(regtest().magic));
        client.write(Bytes{1});
    });
    stop_at_first_drop = true;
    restore({.peers = {rude.address()}});
    EXPECT_THAT(drops.at(0), HasSubstr("closed the connection"));
}

TEST_F(Transport, RequiringEncryptionSendsNothingInTheClear) {
    REQUIRE_BIP324();
    const Server node = serve({.encryption = false, .observe = [](const wire::Message&) { ADD_FAILURE(); }});
    EXPECT_THAT(restore({.peers = {node.endpoint().text()}, .encryption = Encryption::require}),
                HasSubstr("encryption is required, and it did not answer the BIP324 handshake"));
    EXPECT_EQ(drops.size(), 1U);
}

TEST_F(Transport, NamesANodeOfAnotherNetwork) {
    REQUIRE_BIP324();
    Network other = regtest();
    other.magic = must(Network::named("signet")).magic;
    const Server node = must(Server::start(Chain(other)));
    EXPECT_THAT(restore({.peers = {node.endpoint().text()}}), HasSubstr("another network"));
}

TEST_F(Transport, NamesReachTheProxyUnresolvedOnSeparateCircuits) {
    const Server first = serve();
    const Server second = serve({.encryption = false});
    Socks5Stub tor({{onion + ":8333", first.endpoint()}, {"node.test:18444", second.endpoint()}});
    EXPECT_EQ(restore({.peers = {onion + ":8333", "node.test"}, .proxy = tor.address()}), "no error");
    EXPECT_EQ(links.size(), 2U);
    EXPECT_EQ(tor.targets_by_user().size(), encryption_available() ? 3U : 2U);

    stop_at_first_drop = true;
    restore({.peers = {onion + ":1"}, .proxy = tor.address()});
    EXPECT_EQ(drops.at(0),
              "the proxy at " + tor.address() + " could not connect: the onion service was not found");
}

TEST_F(Transport, BehindAProxyASeedIsAskedForAddressesAlone) {
    const Server node = serve();
    Server::Options options{.session = {.services = wire::service::network}, .encryption = false};
    for (const Hash256& key : {Hash256{1}, Hash256{0x20}})
        options.session.addresses.push_back({0, 0x805, wire::network_id::tor_v3, to_bytes(key), 8333});
    options.observe = [](const wire::Message& message) {
        EXPECT_THAT(std::string(wire::command_of(message)),
                    testing::AnyOf("version", "sendaddrv2", "verack", "getaddr"));
    };
    const Server seed = serve(options);
    const Socks5Stub tor({{"seed.test:18444", seed.endpoint()}, {onion + ":8333", node.endpoint()}});
    EXPECT_EQ(restore({.proxy = tor.address()}, seeded_wallet()), "no error");
    EXPECT_THAT(links, ElementsAre(encryption_available() ? "v2" : "v1"));
}

TEST_F(Transport, NothingBypassesAProxyThatIsDown) {
    const Socket dead = Socket::bound();
    const Listener node([](const Socket&) {});
    EXPECT_THAT(restore({.proxy = dead.local().text()}, seeded_wallet()), HasSubstr("check the proxy"));
    restore({.peers = {node.address(), "node.test", onion}, .timeout = 2s, .proxy = dead.local().text()});
    EXPECT_GE(drops.size(), 3U);
    EXPECT_THAT(drops,
                Each("the proxy at " + dead.local().text() + " cannot be reached: connection refused"));
    EXPECT_EQ(node.connections(), 0);
}

TEST_F(Transport, RefusesWhatWouldLeak) {
    const Dialer dialer = [](const Endpoint&) { return fail(ErrorCode::network, "it must not be called"); };
    EXPECT_THAT(restore({.peers = {onion}}), testing::EndsWith("needs a Tor proxy"));
    EXPECT_THAT(restore({.peers = {"6hzph5hv6337r6p2.ONION."}}), HasSubstr("not a version 3 onion address"));
    EXPECT_THAT(restore({.proxy = "tor.test:9050"}), HasSubstr("would bypass the proxy"));
    EXPECT_THAT(restore({.proxy = ""}), HasSubstr("not a proxy's HOST:PORT"));
    EXPECT_THAT(restore({.dialer = dialer, .proxy = "127.0.0.1:1"}), HasSubstr("not both"));
}

TEST_F(Transport, RestoresThroughMicrosocks) {
    const Server node = serve();
    const Endpoint proxy = Socket::bound().local();
    const Process microsocks({"microsocks", "-i", proxy.host, "-p", std::to_string(proxy.port)});
    // The client retries until the proxy is listening.
    EXPECT_EQ(
        restore({.peers = {node.endpoint().text()}, .proxy = "localhost:" + std::to_string(proxy.port)}),
        "no error");
    EXPECT_THAT(microsocks.err(), HasSubstr("connected to " + node.endpoint().text()));

    const Socket deaf = Socket::bound();
    stop_at_first_drop = true;
    restore({.peers = {deaf.local().text()}, .proxy = proxy.text()});
    EXPECT_THAT(drops.at(0), HasSubstr("the peer refused the connection"));
}

}  // namespace
}  // namespace petal::test
