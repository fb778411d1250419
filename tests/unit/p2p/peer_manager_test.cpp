// What a `PeerManager` tells its owner, and what it asks of the driver.
#include "p2p/peer_manager.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "crypto/ellswift.hpp"
#include "p2p/filter_channel.hpp"
#include "unit/p2p/far_end.hpp"

namespace petal::p2p {
namespace {

using namespace std::chrono_literals;
using test::operator+;  // NOLINT(misc-unused-using-decls): it is used.
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const Endpoint first_node{"127.0.0.1", 1};
const Endpoint second_node{"127.0.0.1", 2};

/// Plays the owner and the driver. No socket is opened, and no name is looked up.
class PeerManagers : public testing::Test, protected PeerListener {
protected:
    void start(PeerManager::Options options) {
        options.load_address_book = [this] { return discovery::AddressBook(random); };
        peers.emplace(network, options, random, static_cast<PeerListener&>(*this));
        advance();
    }

    void advance() {
        std::vector<Action> actions;
        peers->close_ended(actions, now);
        peers->dial(actions, now);
        peers->flush(actions);
        for (Action& action : actions) {
            if (auto* dial = std::get_if<action::Dial>(&action)) dials.push_back(*dial);
            if (auto* close = std::get_if<action::Close>(&action)) closed.push_back(close->peer);
            if (auto* lookup = std::get_if<action::Resolve>(&action)) lookups.push_back(lookup->name);
            if (auto* send = std::get_if<action::Send>(&action))
                unread[send->peer].insert(unread[send->peer].end(), send->bytes.begin(), send->bytes.end());
        }
    }

    /// Moves to the next deadline, and returns how far that was.
    Duration wait() {
        const Duration time = peers->next_deadline(now.steady) - now.steady;
        now = now + time;
        advance();
        return time;
    }

    PeerId connect(std::size_t dial, const std::optional<Endpoint>& remote = {}) {
        const PeerId id = dials.at(dial).peer;
        peers->on_connected(id, remote.value_or(dials.at(dial).endpoint), now);
        advance();
        return id;
    }

    PeerId shake_hands(std::size_t dial, loopback::Session::Options options = {},
                       const std::optional<Endpoint>& remote = {}) {
        const PeerId id = connect(dial, remote);
        test::FarEnd node(chain, std::move(options));
        say(id, node.answer(std::exchange(unread[id], {})));
        return id;
    }

    void say(PeerId id, const test::Messages& messages) {
        peers->on_bytes(id, test::FarEnd(chain).frame(messages), now);
        advance();
    }

    void hang_up(PeerId id) {
        peers->on_closed(id, "it hung up", now);
        advance();
    }

    void on_ready(Peer& peer, Now) override { told.push_back(fmt::format("{} ready", peer.dialled().port)); }
    void on_message(Peer& peer, wire::Message& message, Now) override {
        told.push_back(fmt::format("{} {}", peer.dialled().port, wire::command_of(message)));
        if (std::holds_alternative<wire::NotFound>(message)) peer.drop({DropCause::withheld_block});
    }
    void on_hang_up(Peer& peer, const std::string& how) override {
        if (peer.awaited() == Awaited::blocks) peer.drop({DropCause::closed_owing_blocks, how});
    }
    void on_ended(const Peer& peer, const Ending& ending) override {
        told.push_back(fmt::format("{} ended", peer.dialled().port));
        endings.push_back(ending);
    }

    [[nodiscard]] static auto ended(Outcome outcome, DropCause cause) {
        return testing::AllOf(testing::Field(&Ending::outcome, outcome),
                              testing::Field(&Ending::reason, testing::Field(&DropReason::cause, cause)));
    }

    Network network = test::must(Network::named("regtest"));
    loopback::Chain chain{network};
    Random random = [count = std::uint64_t{0}]() mutable { return ++count * 0x9e3779b97f4a7c15; };
    Now now = test::test_start;
    std::optional<PeerManager> peers;

    std::vector<action::Dial> dials;
    std::vector<PeerId> closed;
    std::vector<std::string> lookups;
    std::map<PeerId, Bytes> unread;
    std::vector<std::string> told;
    std::vector<Ending> endings;
};

TEST_F(PeerManagers, TellOfAPeerThatItIsReadyThenItsMessagesInOrderThenOnceThatItEnded) {
    start({.route = {{first_node}}});
    const PeerId id = shake_hands(0);
    say(id, {wire::Headers{}, wire::Ping{7}, wire::Addr{}, wire::Inv{}});
    EXPECT_EQ(peers->all().at(id).trust(), Trust::named);
    hang_up(id);
    advance();
    EXPECT_THAT(told, ElementsAre("1 ready", "1 headers", "1 inv", "1 ended"));
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::dropped, DropCause::closed)));
    EXPECT_THAT(peers->all(), IsEmpty());
    EXPECT_THAT(lookups, IsEmpty());
}

TEST_F(PeerManagers, PassNothingOnFromAPeerOnceItIsDropped) {
    start({.route = {{first_node}}});
    const PeerId id = shake_hands(0);
    say(id, {wire::NotFound{}, wire::Headers{}});
    EXPECT_THAT(told, ElementsAre("1 ready", "1 notfound", "1 ended"));
    EXPECT_THAT(closed, ElementsAre(id));
}

TEST_F(PeerManagers, LetTheOwnerSayWhatAHangUpMeant) {
    start({.route = {{first_node}}});
    const PeerId id = shake_hands(0);
    peers->all().at(id).set_awaited(Awaited::blocks, now.steady);
    hang_up(id);
    ASSERT_THAT(endings, ElementsAre(ended(Outcome::dropped, DropCause::closed_owing_blocks)));
    EXPECT_THAT(describe(endings[0].reason, network), HasSubstr("it hung up while it owed blocks"));
}

TEST_F(PeerManagers, AdmitOnlyPeersThatMeetTheRequirements) {
    start({.route = {{first_node, second_node}}, .requirements = {wire::service::compact_filters, true}});
    shake_hands(0);
    shake_hands(1, {.services = wire::service::compact_filters});
    EXPECT_THAT(told, ElementsAre("1 ended", "2 ended"));
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::unsuitable, DropCause::lacks_compact_filters),
                                     ended(Outcome::unsuitable, DropCause::lacks_blocks)));
    EXPECT_TRUE(peers->exhausted());
    EXPECT_THAT(peers->describe_search(), HasSubstr("-peerblockfilters=1"));
}

TEST_F(PeerManagers, CountTwoNamesOfOneNodeAsOnePeer) {
    start({.route = {{first_node, {"node.invalid", 2}}}});
    shake_hands(0, {}, first_node);
    shake_hands(1, {}, first_node);
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::unsuitable, DropCause::duplicate)));
    EXPECT_EQ(peers->all().size(), 1);
}

TEST_F(PeerManagers, TimeOutADialAndAHandshakeAndThenDialAgain) {
    start({.route = {{first_node, second_node}}});
    connect(1);
    EXPECT_EQ(wait(), Peer::handshake_timeout);
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::unreachable, DropCause::dial_timed_out),
                                     ended(Outcome::unreachable, DropCause::handshake_timed_out)));
    EXPECT_THAT(closed, ElementsAre(dials[0].peer, dials[1].peer));
    EXPECT_LT(wait(), 1s);
    EXPECT_EQ(dials.size(), 4);
}

TEST_F(PeerManagers, WaitLongerForASilentPeerThatNoOtherCanReplace) {
    const auto patience = [&](bool impatient, bool with_another) {
        dials.clear();
        endings.clear();
        start({.route = {with_another ? std::vector{first_node, second_node} : std::vector{first_node}},
               .impatient = impatient});
        unread.clear();
        const PeerId id = shake_hands(0);
        if (with_another) shake_hands(1);
        peers->all().at(id).set_awaited(Awaited::headers, now.steady);
        Duration waited{};
        while (endings.empty()) waited += wait();
        EXPECT_THAT(endings, ElementsAre(ended(Outcome::dropped, DropCause::stalled)));
        return waited;
    };
    EXPECT_EQ(patience(false, false), 60s);
    EXPECT_EQ(patience(false, true), 30s);
    EXPECT_EQ(patience(true, false), 30s);
}

TEST_F(PeerManagers, NeverDialAgainAPeerThatMisbehaved) {
    start({.route = {{first_node}}});
    peers->all().at(shake_hands(0)).drop({DropCause::omitted_payment});
    advance();
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::misbehaved, DropCause::omitted_payment)));
    EXPECT_EQ(peers->next_deadline(now.steady), never);
    EXPECT_TRUE(peers->exhausted());
}

TEST_F(PeerManagers, FallBackToV1AtOnceWithNoEndingAndRememberIt) {
    if (!crypto::has_ellswift()) GTEST_SKIP() << "this build has no BIP324";
    start({.route = {{first_node}, Encryption::prefer}});
    const PeerId encrypted = connect(0);
    EXPECT_TRUE(peers->all().at(encrypted).link().encrypted);
    hang_up(encrypted);
    EXPECT_THAT(told, IsEmpty());

    const PeerId plain = shake_hands(1);
    EXPECT_NE(plain, encrypted);
    hang_up(plain);
    wait();
    shake_hands(2);
    EXPECT_THAT(told, ElementsAre("1 ready", "1 ended", "1 ready"));
}

TEST_F(PeerManagers, NeverFallBackWhereEncryptionIsRequired) {
    if (!crypto::has_ellswift()) GTEST_SKIP() << "this build has no BIP324";
    start({.route = {{first_node}, Encryption::require}});
    hang_up(connect(0));
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::unsuitable, DropCause::encryption_unanswered)));
    EXPECT_EQ(dials.size(), 1);
    wait();
    EXPECT_TRUE(peers->all().at(dials.at(1).peer).link().encrypted);
}

TEST_F(PeerManagers, MarkAPeerThatASeedNamedAsDiscovered) {
    network.dns_seeds = {{"seed.invalid"}};
    start({});
    ASSERT_THAT(lookups, testing::Not(IsEmpty()));
    peers->on_resolved(lookups.front(), std::vector<std::string>{"127.0.0.1"}, now);
    advance();
    EXPECT_EQ(peers->all().at(shake_hands(0)).trust(), Trust::discovered);
    EXPECT_NE(peers->address_book(), nullptr);
}

TEST_F(PeerManagers, CloseEverythingForAnOwnerThatIsDoneAndTellItNothing) {
    start({.route = {{first_node, second_node}}});
    shake_hands(0);
    std::vector<PeerId> ids;
    for (const Action& action : peers->close_all()) ids.push_back(std::get<action::Close>(action).peer);
    EXPECT_THAT(ids, ElementsAre(dials[0].peer, dials[1].peer));
    EXPECT_THAT(told, ElementsAre("1 ready"));
}

TEST_F(PeerManagers, DialAddedPeersFirstAsStrangersAndLeaveDiscoveryOn) {
    network.dns_seeds = {{"seed.invalid"}};
    start({.route = {.added_peers = {first_node, second_node}}});
    EXPECT_THAT(lookups, ElementsAre("seed.invalid"));
    for (const std::size_t dial : {0, 1})
        EXPECT_EQ(peers->all().at(shake_hands(dial)).trust(), Trust::discovered);
    hang_up(dials[0].peer);
    wait();
    EXPECT_EQ(dials.at(2).endpoint, first_node);
}

template <typename Kind>
constexpr bool can_be_sent = requires(Peer& peer, Kind message) {
    peer.send(message);
};
static_assert(can_be_sent<wire::Ping> && !can_be_sent<wire::FilterLoad> && !can_be_sent<wire::FilterAdd> &&
              !can_be_sent<wire::Message>);

TEST_F(PeerManagers, OpenAFilterChannelOnlyToTheRecipientsThatTheyWereGiven) {
    for (const auto& [recipients, named, stranger] : {std::tuple(FilterRecipients::nobody, false, false),
                                                      std::tuple(FilterRecipients::named_peers, true, false),
                                                      std::tuple(FilterRecipients::any_peer, true, true)}) {
        dials.clear();
        start({.route = {.named_peers = {first_node}, .added_peers = {second_node}},
               .filter_recipients = recipients});
        EXPECT_EQ(FilterChannel::open(peers->all().at(shake_hands(0))).has_value(), stranger);
        EXPECT_EQ(FilterChannel::open(peers->all().at(shake_hands(1))).has_value(), named);
    }
}

TEST_F(PeerManagers, AdmitNoPeerForBloomFiltersThatMayNotHoldOne) {
    start({.route = {.added_peers = {first_node}},
           .requirements = {wire::service::bloom},
           .filter_recipients = FilterRecipients::named_peers});
    shake_hands(0);
    EXPECT_THAT(endings, ElementsAre(ended(Outcome::unsuitable, DropCause::may_not_hold_filter)));
}

TEST(DropReasons, EachHasWordsOfItsOwnAndAPeersTextStaysText) {
    const Network network = test::must(Network::named("regtest"));
    std::set<std::string> texts;
    std::size_t causes = 0;
    for (int cause = 0; cause <= static_cast<int>(DropCause::rejected_transaction); ++cause) {
        const std::string text =
            describe({static_cast<DropCause>(cause), "{height}"}, network, "/a\x1b[2J{0}/");
        EXPECT_THAT(text, testing::Not(HasSubstr("\x1b"))) << cause;
        if (text == "{height}" || static_cast<DropCause>(cause) == DropCause::closed_on_transaction_again)
            continue;
        texts.insert(text);
        ++causes;
    }
    EXPECT_EQ(texts.size(), causes);
    EXPECT_EQ(describe({DropCause::invalid_proof, "{height}", 5}, network),
              "its proof for block 5 is false: {height}");
}

}  // namespace
}  // namespace petal::p2p
