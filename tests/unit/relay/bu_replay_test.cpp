// The scenarios of tests/relay_node, played against what Bitcoin Unlimited 1.9.1 said in them.
#include <deque>

#include <nlohmann/json.hpp>

#include "unit/relay/bu_scenarios.hpp"

namespace petal::relay {
namespace {

using namespace sample;
using test::must;

std::deque<RecordedMessage> recording_of(const std::string& scenario) {
    static const nlohmann::json all =
        nlohmann::json::parse(test::read_file(test::source_path(recording_path)));
    std::deque<RecordedMessage> messages;
    for (const nlohmann::json& line : all.at(scenario)) messages.push_back(parse_line(line));
    return messages;
}

/// Petal must say what the node once accepted, byte for byte.
class RecordedLink final : public Link {
public:
    explicit RecordedLink(const Scenario& scenario) : rest_(recording_of(scenario.name)) {}
    ~RecordedLink() override { EXPECT_TRUE(rest_.empty()); }

    void send(const Message& message) override {
        ASSERT_TRUE(!rest_.empty() && !rest_.front().from_node) << message.command;
        const Message recorded = take();
        EXPECT_EQ(message.command, recorded.command);
        // Better sizing may change these without a new recording. `MakesWhatWasRecorded` covers their layout.
        const bool sized = message.command == "grblk" || message.command.ends_with("grrec");
        EXPECT_TRUE(sized || message.payload == recorded.payload) << message.command;
    }

    std::optional<Message> receive() override {
        if (rest_.empty() || !rest_.front().from_node) return std::nullopt;
        return take();
    }

private:
    Message take() {
        Message message = std::move(rest_.front().message);
        rest_.pop_front();
        return message;
    }

    std::deque<RecordedMessage> rest_;
};

Terms terms_of(const Scenario& scenario) {
    return {.filter = scenario.offer.filter.value_or(FilterKind::fast)};
}

std::optional<Message> recorded(const Scenario& scenario, std::string_view command) {
    for (const RecordedMessage& line : recording_of(scenario.name)) {
        if (line.message.command == command) return line.message;
    }
    return std::nullopt;
}

Scenario scenario_named(std::string_view name) {
    for (const Scenario& scenario : scenarios()) {
        if (scenario.name == name) return scenario;
    }
    throw std::runtime_error("there is no such scenario");
}

struct FilterParts {
    Bytes bits;
    std::uint32_t probes = 0;
    std::uint32_t tweak = 0;
};

FilterParts parts_of(const TxidFilter& filter, FilterKind kind) {
    const Bytes encoded = filter.encode();
    Reader reader(encoded);
    const Bytes bits = to_bytes(reader.sized_bytes());
    if (kind == FilterKind::fast) return {bits, reader.integer<std::uint8_t>()};
    return {bits, reader.integer<std::uint32_t>(), reader.integer<std::uint32_t>()};
}

/// Petal's filter of the block, in the same shape.
FilterParts remade(const FilterParts& filter, FilterKind kind, const Block& block) {
    const FilterPlan plan{static_cast<std::uint32_t>(filter.bits.size()), filter.probes};
    return parts_of(TxidFilter(kind, plan, filter.tweak, pointers_to(block.transactions)), kind);
}

class RecordedUnlimited : public testing::TestWithParam<Scenario> {};

INSTANTIATE_TEST_SUITE_P(Scenarios, RecordedUnlimited, testing::ValuesIn(scenarios()),
                         testing::PrintToStringParamName());

TEST_P(RecordedUnlimited, Relays) {
    const Scenario& scenario = GetParam();
    RecordedLink link(scenario);
    Player player(scenario, link);
    EXPECT_THAT(scenario.node_sends ? player.fetch(scenario.mempool()) : player.serve(),
                testing::MatchesRegex(scenario.path));
}

/// Whichever side wrote a Graphene block, Petal makes the same key, filter, table and bytes today.
TEST(RecordedGraphene, MakesWhatWasRecorded) {
    int checked = 0;
    for (const Scenario& scenario : scenarios()) {
        const std::optional<Message> message = recorded(scenario, GrapheneBlock::command);
        if (!message || scenario.tampering != Tampering::none || !scenario.node_setting.empty()) continue;
        SCOPED_TRACE(scenario.name);
        const Terms terms = terms_of(scenario);
        const Block block = block_in(scenario);
        GrapheneBlock graphene = must(decode<GrapheneBlock>(message->payload, terms));
        EXPECT_EQ(graphene.key, graphene_key(block.header, graphene.nonce));
        EXPECT_EQ(graphene.ranks.size(), scenario.ranks ? block.transactions.size() : 0);
        const FilterParts filter = parts_of(graphene.filter, terms.filter);
        EXPECT_EQ(remade(filter, terms.filter, block).bits, filter.bits);

        graphene.table = must(Iblt::create(graphene.table.shape(), graphene.table.salt()));
        graphene.table.insert_all(graphene_ids(graphene.key, pointers_to(block.transactions)));
        // The spare bits after the node's ranks hold whatever its memory did.
        if (!scenario.ranks || !scenario.node_sends) {
            EXPECT_EQ(to_hex(encode(graphene).payload), to_hex(message->payload));
        }
        ++checked;
    }
    EXPECT_EQ(checked, 19);
}

TEST(RecordedGraphene, NodeRecoversWithTheTransactionsThatTheReceiverHas) {
    const Scenario scenario = scenario_named("NodeSendsRegularRecovery");
    const GetRecovery request =
        must(decode<GetRecovery>(recorded(scenario, "get_grrec").value().payload, {}));
    const Recovery reply = must(decode<Recovery>(recorded(scenario, "grrec").value().payload, {}));
    EXPECT_GT(reply.transactions.size(), scenario.block_size - scenario.lacked);
    EXPECT_THAT(request.filter.contains_each(pointers_to(reply.transactions)), testing::Each(1));
}

TEST(RecordedGraphene, NodeSetsBitsThatNoTxidExplains) {
    const Scenario scenario = scenario_named("NodeSendsProbesPastTheTxid");
    const GrapheneBlock graphene =
        must(decode<GrapheneBlock>(recorded(scenario, "grblk").value().payload, terms_of(scenario)));
    const FilterParts theirs = parts_of(graphene.filter, FilterKind::fast);
    ASSERT_GT(theirs.probes, 24U);
    const FilterParts ours = remade(theirs, FilterKind::fast, block_in(scenario));
    for (std::size_t i = 0; i < ours.bits.size(); ++i) EXPECT_EQ(ours.bits[i] & ~theirs.bits[i], 0);
    EXPECT_NE(ours.bits, theirs.bits);
}

}  // namespace
}  // namespace petal::relay
