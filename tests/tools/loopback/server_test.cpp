#include "loopback/server.hpp"

#include <atomic>

#include <gmock/gmock.h>

#include "fixtures.hpp"
#include "support/socket.hpp"
#include "wire/transport.hpp"

namespace petal::loopback {
namespace {

using test::must;

/// A client that has shaken hands and loaded the filter.
class Visitor {
public:
    explicit Visitor(const Server& server)
        : socket_(test::Socket::connected(server.endpoint())), transport_(server.chain().network().magic) {
        ask({wire::Version{}, wire::Verack{}, load_filter()});
    }

    void send(const Messages& messages) {
        for (const wire::Message& message : messages) transport_.send(message);
        socket_.write(transport_.take_output());
    }

    /// Nothing once the server has hung up.
    std::optional<wire::Message> next() {
        while (true) {
            if (std::optional<wire::Message> message = must(transport_.next())) return message;
            const Bytes bytes = socket_.read_some();
            if (bytes.empty()) return std::nullopt;
            transport_.receive(bytes);
        }
    }

    /// All that comes before the answer to a closing ping.
    Messages ask(Messages messages) {
        messages.emplace_back(wire::Ping{});
        send(messages);
        Messages answer;
        for (auto message = next(); message && !std::holds_alternative<wire::Pong>(*message);
             message = next()) {
            answer.push_back(std::move(*message));
        }
        return answer;
    }

    [[nodiscard]] const test::Socket& socket() const { return socket_; }

private:
    test::Socket socket_;
    wire::V1Transport transport_;
};

TEST(LoopbackServer, ServesALongRequestInOrderBeforeThePong) {
    const Chain chain = regtest_chain(3000);
    const Server server = must(Server::start(chain));
    const Messages answer = Visitor(server).ask({get_blocks(chain, 1, 3000)});
    ASSERT_EQ(answer.size(), 3000U);
    for (Height height = 1; height <= 3000; ++height) {
        ASSERT_EQ(std::get<MerkleBlock>(answer[height - 1]).header, chain.block_at(height)->header);
    }
}

TEST(LoopbackServer, AnnouncesUpdatesToEveryClient) {
    Server server = must(Server::start(regtest_chain(1)));
    std::array visitors{Visitor(server), Visitor(server)};
    const Transaction tx = payment(watched_script(), 1, 1);
    server.update([&](Chain& chain) {
        chain.mine();
        chain.mempool().add(payment(stranger_script(1), 1, 2));
        chain.mempool().add(tx);
    });
    for (Visitor& visitor : visitors) {
        EXPECT_EQ(std::get<wire::Inv>(visitor.next().value()).items.at(0).hash, server.chain().tip().bytes);
        EXPECT_EQ(std::get<wire::Inv>(visitor.next().value()).items.at(0).hash, tx.txid().bytes);
        EXPECT_EQ(commands(visitor.ask({})), "");
    }
}

TEST(LoopbackServer, HooksSeeAndChangeTheTraffic) {
    Chain chain = regtest_chain();
    chain.mine({payment(watched_script(), 1, 1)});
    std::atomic<Server*> running = nullptr;
    Server::Options options;
    options.observe = [&](const wire::Message& message) {
        if (std::holds_alternative<wire::Mempool>(message))
            running.load()->update([](Chain& own) { own.mine(); });
    };
    options.rewrite = [](const wire::Message& message) {
        if (std::holds_alternative<wire::Tx>(message)) return Messages{};
        return Messages(std::holds_alternative<MerkleBlock>(message) ? 2 : 1, message);
    };
    Server server = must(Server::start(chain, options));
    running = &server;
    Visitor visitor(server);
    EXPECT_EQ(commands(visitor.ask({get_blocks(chain, 1, 1)})), "merkleblock merkleblock");
    visitor.send({wire::Mempool{}});
    EXPECT_EQ(wire::command_of(visitor.next().value()), "inv");
}

TEST(LoopbackServer, ServesNoFasterThanTheClientReads) {
    Chain chain = regtest_chain();
    chain.mine({spend({made_up_outpoint(1)}, {{1, watched_script()}, {1, Bytes(500'000, 0x51)}})});
    std::atomic<int> served = 0;
    Server::Options options;
    options.rewrite = [&](const wire::Message& message) {
        served += std::holds_alternative<wire::Tx>(message) ? 1 : 0;
        return Messages{message};
    };
    const Server server = must(Server::start(chain, options));
    Visitor idle(server);
    idle.send({wire::GetData{std::vector(1000, get_blocks(chain, 1, 1).items[0])}});
    ASSERT_TRUE(idle.next());

    // Each round trip gives the first client a turn as well.
    Visitor other(server);
    for (int i = 0; i < 300; ++i)
        ASSERT_EQ(commands(other.ask({wire::GetHeaders{{chain.tip()}, {}}})), "headers");
    EXPECT_LT(served, 100);
}

TEST(LoopbackServer, HangsUpAndGoesOnListening) {
    std::optional<Server> server = must(Server::start(regtest_chain()));
    Visitor rude(*server);
    rude.send({wire::Ping{}, wire::SendAddrV2{}});
    EXPECT_EQ(wire::command_of(rude.next().value()), "pong");
    EXPECT_FALSE(rude.next());

    Visitor garbled(*server);
    garbled.socket().write(bytes_of("not a frame"));
    EXPECT_FALSE(garbled.next());

    Visitor dismissed(*server);
    server->disconnect_all();
    EXPECT_FALSE(dismissed.next());

    Visitor last(*server);
    EXPECT_EQ(commands(last.ask({wire::GetData{{wire::InvItem{}}}})), "notfound");
    server.reset();
    EXPECT_FALSE(last.next());
}

TEST(LoopbackServer, BindsLoopbackAddressesOnly) {
    for (const char* address : {"::ffff:127.0.0.1", "localhost", ""}) {
        EXPECT_THAT(test::error_of(Server::start(regtest_chain(), {.address = address})),
                    testing::HasSubstr("not a loopback address"));
    }
    const Server server = must(Server::start(regtest_chain()));
    EXPECT_THAT(test::error_of(Server::start(regtest_chain(), {.port = server.endpoint().port})),
                testing::HasSubstr("cannot listen"));

    if (!test::Socket::has_ipv6()) GTEST_SKIP() << "there is no IPv6 loopback";
    const Server ipv6 = must(Server::start(regtest_chain(), {.address = "::1"}));
    EXPECT_EQ(commands(Visitor(ipv6).ask({wire::GetData{{wire::InvItem{}}}})), "notfound");
}

}  // namespace
}  // namespace petal::loopback
