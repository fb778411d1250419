// The exchanges that Petal has with Bitcoin Unlimited: live in tests/relay_node, and from a recording here.
#pragma once

#include <gmock/gmock.h>

#include "support/data.hpp"
#include "unit/relay/sample_blocks.hpp"

namespace petal::relay::sample {

inline constexpr std::string_view recording_path = "testvectors/bu-regtest-relay.json";
inline constexpr std::uint32_t payments_in_block = 40;

/// What is done to messages on their way, in either direction, to force a path.
enum class Tampering : std::uint8_t { none, jam_first_table, jam_tables, blind_filter };

struct Scenario {
    std::string name;
    bool node_sends = false;
    /// A pattern for the commands that follow the handshake.
    std::string path;
    Offer offer;
    /// The node runs without sorting its blocks.
    bool ranks = false;
    /// How many of the block's payments the receiver lacks.
    std::uint32_t lacked = 0;
    Tampering tampering = Tampering::none;
    /// The block has one of the twins, and the receiver the other.
    bool twins = false;
    /// For the node's `set` call.
    std::string node_setting;
    /// The node is known to stop short of the block.
    bool node_stalls = false;
    std::uint32_t block_size = payments_in_block;
    /// How many transactions the receiver has that are not in the block.
    std::uint32_t others = 2 * payments_in_block;

    [[nodiscard]] Transactions mempool() const {
        return with(payments(lacked, block_size + others), twins ? Transactions{twin(true)} : Transactions{});
    }

    friend std::ostream& operator<<(std::ostream& out, const Scenario& scenario) {
        return out << scenario.name;
    }
};

/// Heights 1 to 102, the last of which makes the coins.
inline const std::vector<Block>& earlier_blocks() {
    static const std::vector<Block> blocks = [] {
        BlockHash previous = test::must(
            BlockHash::from_hex("0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206"));
        std::vector<Block> chain;
        for (std::uint32_t height = 1; height <= 102; ++height) {
            chain.push_back(
                block_with(height == 102 ? Transactions{split()} : Transactions{}, height, previous));
            previous = chain.back().header.hash();
        }
        return chain;
    }();
    return blocks;
}

inline Block block_in(const Scenario& scenario) {
    const Transactions transactions =
        with(payments(0, scenario.block_size), scenario.twins ? Transactions{twin(false)} : Transactions{});
    return block_with(scenario.ranks ? transactions : sorted(transactions), 103,
                      earlier_blocks().back().header.hash());
}

inline std::vector<Scenario> scenarios_where(bool node_sends) {
    const std::string who = node_sends ? "NodeSends" : "NodeReceives";
    const std::string first_round = "get_grblk grblk";
    const std::string again = " get_grblktx grblktx";
    const std::string recovery = first_round + " get_grrec grrec";
    const std::string xthin = "get_xthin xthinblock";
    std::vector<Scenario> all;
    const auto add = [&](const std::string& name, const std::string& path, Scenario scenario) {
        scenario.name = who + name;
        scenario.node_sends = node_sends;
        scenario.path = path;
        all.push_back(std::move(scenario));
    };

    const Offer no_graphene{.graphene = false};
    add("Xthin", xthin, {.offer = no_graphene, .lacked = 3});
    add("XthinAskedAgain", xthin + " get_xblocktx xblocktx",
        {.offer = no_graphene, .lacked = 3, .tampering = Tampering::blind_filter});
    // The node gives up on short IDs at any collision, and on full txids at any gap.
    add("XthinCollision", node_sends ? xthin : xthin + " get_thin thinblock",
        {.offer = no_graphene, .twins = true});
    add("XthinWrongTransaction",
        xthin + " get_thin thinblock" + (node_sends ? " get_xblocktx xblocktx" : " getdata block"),
        {.offer = no_graphene, .tampering = Tampering::blind_filter, .twins = true});
    add("PlainBlock", "get_xthin block", {.offer = no_graphene, .lacked = payments_in_block});

    // The node sends the wrong transactions in recovery, so Petal always has to ask again.
    const std::string whole_recovery = recovery + (node_sends ? again : "(" + again + ")?");
    for (const FilterKind filter : {FilterKind::regular, FilterKind::fast}) {
        const std::string kind = filter == FilterKind::fast ? "Fast" : "Regular";
        const Offer offer{.filter = filter};
        add(kind, first_round, {.offer = offer});
        add(kind + "Ranks", first_round, {.offer = offer, .ranks = true});
        add(kind + "AskedAgain", first_round + again, {.offer = offer, .lacked = 1});
        add(kind + "Recovery", whole_recovery, {.offer = offer, .lacked = 20});
    }
    // Where blocks are not sorted, the node throws on any `grblktx`.
    add("RanksAskedAgain", first_round + again, {.ranks = true, .lacked = 1, .node_stalls = !node_sends});
    add("RanksRecovery", recovery, {.ranks = true, .tampering = Tampering::jam_first_table});
    add("CoinbaseAlone", "get_grblk block", {.block_size = 0});
    add("FallbackToXthin", recovery + " " + xthin, {.tampering = Tampering::jam_tables});
    add("FallbackToBlock", recovery + " getdata block",
        {.offer = {.xthin = false}, .tampering = Tampering::jam_tables});
    if (node_sends) {
        add("ProbesPastTheTxid", first_round,
            {.offer = {.filter = std::nullopt}, .node_setting = "net.grapheneBloomFprOverride=0.00000001"});
    } else {
        add("RecoveryByPlainBlock", first_round + " get_grrec block", {.lacked = payments_in_block});
    }
    return all;
}

inline std::vector<Scenario> scenarios() {
    std::vector<Scenario> all = scenarios_where(true);
    for (Scenario& scenario : scenarios_where(false)) all.push_back(std::move(scenario));
    return all;
}

struct RecordedMessage {
    bool from_node = false;
    Message message;
};

/// A line of a recording is "node" or "petal", the command, and the payload in hex, with a space between.
inline RecordedMessage parse_line(const std::string& line) {
    const std::size_t command = line.find(' ') + 1;
    const std::size_t payload = line.rfind(' ') + 1;
    return {line.starts_with("node"),
            {line.substr(command, payload - 1 - command), test::hex(line.substr(payload))}};
}

/// A connection on which Petal's `version` has gone.
class Link {
public:
    virtual ~Link() = default;
    virtual void send(const Message& message) = 0;
    /// The node's next message about the handshake or a block. Nothing once it has no more to ask.
    virtual std::optional<Message> receive() = 0;
};

/// Petal's side of one scenario.
class Player {
public:
    Player(const Scenario& scenario, Link& link)
        : scenario_(scenario), link_(link), block_(block_in(scenario)) {
        Negotiation negotiation(cash_network(), scenario.offer);
        // With Xthin on both sides, the node's `filtersizext` ends the handshake.
        for (bool sized = !scenario.offer.xthin; !negotiation.done() || !sized;) {
            const Message message = link.receive().value();
            sized = sized || message.command == "filtersizext";
            for (const Message& reply : test::must(negotiation.receive(message))) link.send(reply);
        }
        terms_ = negotiation.terms();
    }

    [[nodiscard]] const Block& block() const { return block_; }
    [[nodiscard]] const Terms& terms() const { return terms_; }

    /// Both give the commands that passed.
    std::string fetch(const Mempool& mempool) {
        path_.clear();
        Receiver receiver(block_.header.hash(), terms_, {.seed = 1});
        Step step = receiver.request(mempool);
        while (std::holds_alternative<Message>(step)) {
            link_.send(passed(std::get<Message>(step)));
            step = test::must(receiver.receive(passed(link_.receive().value()), mempool));
        }
        EXPECT_TRUE(std::get<Block>(step).encode() == block_.encode());
        return path_;
    }

    std::string serve() {
        Sender sender(block_, terms_, {.seed = 1});
        while (const std::optional<Message> request = link_.receive())
            link_.send(passed(test::must(sender.answer(passed(*request)))));
        return path_;
    }

private:
    Message passed(Message message) {
        path_.append(path_.empty() ? "" : " ").append(message.command);
        if (scenario_.tampering == Tampering::blind_filter) blind_filter(message);
        if (scenario_.tampering == Tampering::jam_first_table || scenario_.tampering == Tampering::jam_tables)
            jam_table<GrapheneBlock>(message, terms_);
        if (scenario_.tampering == Tampering::jam_tables) jam_table<Recovery>(message, terms_);
        return message;
    }

    const Scenario& scenario_;
    Link& link_;
    Block block_;
    Terms terms_;
    std::string path_;
};

}  // namespace petal::relay::sample
