// Block relay with the Bitcoin Unlimited that BU_NODE names. With PETAL_RECORD set, the scenarios are
// recorded.
#include <fstream>
#include <thread>

#include "node/harness/real_node.hpp"
#include "support/socket.hpp"
#include "unit/relay/bu_scenarios.hpp"
#include "wire/transport.hpp"

namespace petal::relay {
namespace {

using namespace sample;
using namespace std::chrono_literals;
using test::Json;
using test::must;
using testing::MatchesRegex;

constexpr std::int64_t node_time = start_time + 200;

void submit_blocks(const test::RealNode& node, const std::vector<Block>& blocks) {
    std::vector<std::vector<Json>> calls;
    calls.reserve(blocks.size());
    for (const Block& block : blocks) calls.push_back({to_hex(block.encode())});
    for (const Json& objection : node.call_each("submitblock", calls)) {
        if (!objection.is_null()) throw std::runtime_error("the node refused a block: " + objection.dump());
    }
}

void fill_mempool(const test::RealNode& node, const Transactions& transactions) {
    std::vector<std::vector<Json>> calls;
    for (const Transaction& tx : transactions) calls.push_back({to_hex(tx.encode())});
    node.call_each("sendrawtransaction", calls);
    for (int waits = 0; node.call("getrawmempool").size() < transactions.size(); ++waits) {
        if (waits == 1000) throw std::runtime_error("the node's mempool does not fill");
        std::this_thread::sleep_for(20ms);
    }
}

class LiveLink final : public Link {
public:
    LiveLink(const test::RealNode& node, const Offer& offer)
        : node_(node),
          magic_(node.program().network().magic),
          socket_(test::Socket::connected(node.endpoint())) {
        const Network& network = node.program().network();
        const std::uint64_t services =
            wire::service::network | network.protocol.chain_services | Negotiation(network, offer).services();
        write(wire::Version{.services = services, .time = node_time, .nonce = 7, .height = 102});
    }

    /// From now on, `receive` ends when the node has this block as its tip, or has been silent this long.
    void announce(const Block& block, std::chrono::seconds patience) {
        awaited_tip_ = block.header.hash();
        patience_ = patience;
        write(wire::Headers{{block.header}});
    }

    void send(const Message& message) override {
        note("petal", message);
        write(message);
    }

    std::optional<Message> receive() override {
        const auto deadline = std::chrono::steady_clock::now() + patience_;
        if (awaited_tip_) write(wire::Ping{1});
        for (;;) {
            const Message message = read();
            if (matters(message)) {
                note("node", message);
                return message;
            }
            if (message.command == "ping") write(Message{"pong", message.payload});
            if (message.command != "pong") continue;
            if (node_.call("getbestblockhash") == awaited_tip_->hex() ||
                std::chrono::steady_clock::now() > deadline)
                return std::nullopt;
            std::this_thread::sleep_for(20ms);
            write(wire::Ping{1});
        }
    }

    [[nodiscard]] const Json& transcript() const { return transcript_; }

private:
    static bool matters(const Message& message) {
        const std::string& command = message.command;
        return block_of(message) || command.ends_with("version") || command == "verack" ||
               command == "filtersizext";
    }

    void note(const char* from, const Message& message) {
        transcript_.push_back(std::string(from) + ' ' + message.command + ' ' + to_hex(message.payload));
    }

    void write(const Message& message) {
        socket_.write(wire::v1_frame(magic_, message.command, message.payload));
    }
    void write(const wire::Message& message) {
        write(Message{std::string(wire::command_of(message)), wire::encode_payload(message)});
    }

    Bytes read_exactly(std::size_t size) {
        Bytes bytes;
        while (bytes.size() < size) {
            const Bytes part = socket_.read_some(size - bytes.size());
            if (part.empty()) throw std::runtime_error("the node hung up");
            Writer(bytes).bytes(part);
        }
        return bytes;
    }

    Message read() {
        const Bytes header = read_exactly(wire::V1Transport::header_size);
        Reader reader(header);
        reader.take(magic_.size());
        return {wire::read_command(reader.take(wire::command_size)).value(),
                read_exactly(reader.integer<std::uint32_t>())};
    }

    const test::RealNode& node_;
    wire::Magic magic_;
    test::Socket socket_;
    std::optional<BlockHash> awaited_tip_;
    std::chrono::seconds patience_{};
    Json transcript_ = Json::array();
};

void record(const Scenario& scenario, const Json& transcript) {
    if (!test::environment("PETAL_RECORD")) return;
    const std::filesystem::path path = test::source_path(recording_path);
    Json all = std::filesystem::exists(path) ? Json::parse(test::read_file(path)) : Json::object();
    all[scenario.name] = transcript;
    std::ofstream(path) << all.dump(1) << '\n';
}

class Unlimited : public testing::TestWithParam<Scenario> {
protected:
    void SetUp() override {
        program_ = test::NodeProgram::bitcoin_cash("BU_NODE");
        if (!program_) GTEST_SKIP() << "BU_NODE is not set";
    }

    /// Starts the node with all that it holds as the scenario begins.
    void prepare(const Scenario& scenario) {
        const test::Words arguments{"-mocktime=" + std::to_string(node_time), "-preferential-timer=0"};
        node_.emplace(test::NodeOptions{.arguments = arguments, .program = *program_});
        submit_blocks(*node_, earlier_blocks());
        if (scenario.ranks) node_->call("set", {"consensus.enableCanonicalTxOrder=false"});
        if (!scenario.node_setting.empty()) node_->call("set", {scenario.node_setting});
        if (scenario.node_sends) {
            submit_blocks(*node_, {block_in(scenario)});
        } else {
            fill_mempool(*node_, scenario.mempool());
        }
    }

    /// The node draws a new key each time, and now and then that leads down another path to the block.
    Json fetch_from_node(const Scenario& scenario) {
        std::string path;
        for (int attempt = 0; attempt < 20; ++attempt) {
            LiveLink link(*node_, scenario.offer);
            path = Player(scenario, link).fetch(scenario.mempool());
            if (testing::Value(path, MatchesRegex(scenario.path))) return link.transcript();
        }
        ADD_FAILURE() << "the last path taken: " << path;
        return {};
    }

    Json serve_to_node(const Scenario& scenario) {
        LiveLink link(*node_, scenario.offer);
        Player player(scenario, link);
        link.announce(player.block(), scenario.node_stalls ? 3s : 60s);
        EXPECT_THAT(player.serve(), MatchesRegex(scenario.path));
        if (scenario.node_stalls) {
            EXPECT_EQ(node_->height(), 102);
        } else {
            EXPECT_TRUE(node_->block_at(103).encode() == player.block().encode());
        }
        return link.transcript();
    }

    std::optional<test::NodeProgram> program_;
    std::optional<test::RealNode> node_;
};

INSTANTIATE_TEST_SUITE_P(Scenarios, Unlimited, testing::ValuesIn(scenarios()),
                         testing::PrintToStringParamName());

TEST_P(Unlimited, Relays) {
    const Scenario& scenario = GetParam();
    prepare(scenario);
    const Json transcript = scenario.node_sends ? fetch_from_node(scenario) : serve_to_node(scenario);
    if (!HasFailure()) record(scenario, transcript);
}

// These are too large to record.

TEST_F(Unlimited, PeelsALargeTableOfPetals) {
    const Scenario scenario{
        .path = "get_grblk grblk get_grblktx grblktx", .lacked = 1600, .block_size = 2400, .others = 0};
    prepare(scenario);
    const Json transcript = serve_to_node(scenario);
    const Message first = parse_line(transcript.at(transcript.size() - 3)).message;
    EXPECT_GT(must(decode<GrapheneBlock>(first.payload, {})).table.shape().cells, 2048U);
}

TEST_F(Unlimited, RecoversAndThenAsksForWhatItsFilterHid) {
    const Scenario scenario{.path = "get_grblk grblk get_grrec grrec get_grblktx grblktx",
                            .lacked = 400,
                            .block_size = 600,
                            .others = 400};
    prepare(scenario);
    serve_to_node(scenario);
}

TEST_F(Unlimited, FailsMoreFirstRoundsThanPetal) {
    const Scenario scenario{.node_sends = true, .block_size = 2000, .others = 4000};
    prepare(scenario);
    LiveLink link(*node_, scenario.offer);
    const Player player(scenario, link);
    const Block& block = player.block();
    const Transactions held = scenario.mempool();

    constexpr std::uint64_t trials = 240;
    struct Tally {
        int failures = 0;
        std::size_t bytes = 0;
    } theirs, ours;
    const auto count = [&](Tally& tally, const Message& answer) {
        const GrapheneBlock graphene = must(decode<GrapheneBlock>(answer.payload, player.terms()));
        tally.bytes += graphene.filter.encode().size() + graphene.table.encode().size();
        Receiver receiver(block.header.hash(), player.terms());
        (void)receiver.request(held);
        if (std::holds_alternative<Message>(must(receiver.receive(answer, held)))) ++tally.failures;
    };
    const Message request = encode(GetGraphene{block.header.hash(), held.size()});
    for (std::uint64_t trial = 0; trial < trials; ++trial) {
        link.send(request);
        count(ours,
              must(Sender(block, player.terms(), {.seed = trial * 0x9e3779b97f4a7c15}).answer(request)));
        count(theirs, link.receive().value());
    }
    std::cout << "Failed first rounds of " << trials << ", and mean bytes of filter and table: the node "
              << theirs.failures << ", " << theirs.bytes / trials << "; Petal " << ours.failures << ", "
              << ours.bytes / trials << '\n';
    EXPECT_GT(theirs.failures, ours.failures);
}

}  // namespace
}  // namespace petal::relay
