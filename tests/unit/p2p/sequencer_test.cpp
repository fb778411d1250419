#include "p2p/sequencer.hpp"

#include <gtest/gtest.h>

namespace petal::p2p {
namespace {

wire::GetData blocks(std::uint8_t first, std::size_t count) {
    return {std::vector<wire::InvItem>(count, {wire::InvType::filtered_block, {first}})};
}

wire::FilterLoad any_filter() {
    return {BloomFilter::create({10, 3}, 0, BloomUpdate::all).value()};
}

class Sequencing : public testing::Test {
protected:
    /// The commands that go out now.
    std::string release() {
        std::string commands;
        for (wire::Message& message : sequencer.release()) {
            commands.append(wire::command_of(message)).append(" ");
            last = std::move(message);
        }
        return commands;
    }
    void answer_ping() { sequencer.on_message(wire::Pong{std::get<wire::Ping>(last).nonce}); }
    [[nodiscard]] const std::vector<wire::InvItem>& requested() const {
        return std::get<wire::GetData>(last).items;
    }
    void finish_request() { sequencer.on_message(wire::NotFound{{requested().back()}}); }

    Sequencer sequencer;
    wire::Message last;
};

TEST_F(Sequencing, NothingFollowsAFilterUntilItHasBeenRead) {
    sequencer.push(any_filter());
    sequencer.push(wire::FilterAdd{{1}});
    sequencer.push(wire::FilterAdd{{2}});
    sequencer.push(wire::Mempool{});
    EXPECT_EQ(release(), "filterload ping ");
    sequencer.on_message(wire::Pong{1});
    EXPECT_EQ(release(), "");
    answer_ping();
    EXPECT_EQ(release(), "filteradd filteradd ping ");
    answer_ping();
    EXPECT_EQ(release(), "mempool ");
}

TEST_F(Sequencing, RequestsGoAsOneAndTheirPingsWaitForItsEnd) {
    for (const int batch : {1, 2}) {
        sequencer.push(blocks(static_cast<std::uint8_t>(batch), 3));
        sequencer.push(wire::Ping{static_cast<std::uint64_t>(batch)});
    }
    sequencer.push(any_filter());
    sequencer.push(blocks(3, 1));
    EXPECT_EQ(release(), "getdata ");
    ASSERT_EQ(requested().size(), 7U);
    EXPECT_EQ(requested()[2].hash[0], 1);
    EXPECT_EQ(requested()[3].hash[0], 2);
    EXPECT_EQ(requested().back().type, wire::InvType::tx);

    sequencer.on_message(wire::NotFound{{{wire::InvType::tx, {9}}}});
    EXPECT_EQ(release(), "");
    finish_request();
    EXPECT_EQ(release(), "ping ping filterload ping ");
    answer_ping();
    EXPECT_GT(sequencer.backlog(), 0U);
    EXPECT_EQ(release(), "getdata ");
    EXPECT_EQ(sequencer.backlog(), 0U);
}

TEST_F(Sequencing, ARequestStaysShortAndAnOldMarkerEndsNoLaterOne) {
    sequencer.push(blocks(1, 500));
    sequencer.push(blocks(2, 500));
    sequencer.push(wire::Mempool{});
    EXPECT_EQ(release(), "getdata ");
    EXPECT_EQ(requested().size(), 501U);
    const wire::NotFound old{{requested().back()}};
    finish_request();
    EXPECT_EQ(release(), "getdata ");
    sequencer.on_message(old);
    EXPECT_EQ(release(), "");
}

}  // namespace
}  // namespace petal::p2p
