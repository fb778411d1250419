#include "chain/header_chain.hpp"

#include <random>

#include "crypto/hash.hpp"
#include "unit/chain/miner.hpp"

namespace petal::chain {
namespace {

struct MemoryPages final : HeaderPages {
    HeaderPage read_page(std::int32_t index) override {
        ++reads;
        return pages.at(index);
    }
    void write_page(std::int32_t index, const HeaderPage& page) override {
        ++writes;
        if (index == page_count()) pages.emplace_back();
        pages.at(index) = page;
    }
    void erase_pages_from(std::int32_t index) override { pages.resize(std::min(index, page_count())); }
    std::int32_t page_count() override { return static_cast<std::int32_t>(pages.size()); }

    std::vector<HeaderPage> pages;
    int reads = 0;
    int writes = 0;
};

/// Retargets and minimum-difficulty blocks.
Network free_network() {
    Network network = without_mining(easy_network());
    network.pow.retarget_period = 360;
    network.pow.minimum_difficulty_rule = true;
    network.pow.bip94 = true;
    return network;
}

class StoredChain : public testing::Test {
protected:
    void grow(std::size_t blocks) {
        const std::size_t old_size = headers.size();
        while (headers.size() < old_size + blocks) {
            HeaderCursor next = cursors.back();
            const BlockHeader header = draft(next, (static_cast<int>(random() % 2'400) - 600) * pace);
            if (!step(next, header)) continue;
            headers.push_back(header);
            cursors.push_back(next);
        }
        chain->append(std::span(headers).subspan(old_size), cursors.back());
    }

    void cut_to(std::size_t blocks) {
        headers.resize(blocks);
        cursors.resize(blocks + 1, cursors.front());
        chain->truncate(cursors.back().height());
    }

    void reopen() { chain.emplace(network, anchor, pages); }

    /// For use after a change to the network or the anchor.
    void start_afresh() {
        pages = {};
        headers.clear();
        cursors = {HeaderCursor(network, anchor)};
        reopen();
    }

    /// Steps back through the chain as reorgs and restarts would, checking the rebuilt cursor at each stop.
    void expect_same_through_reorgs() {
        grow(900);
        for (std::size_t size = 900; size > 0 && !HasFailure();
             size -= std::min<std::size_t>(size, 1 + random() % 40)) {
            SCOPED_TRACE(size);
            cut_to(size);
            expect_same_at(size);
            grow(30);
            reopen();
            expect_same_at(size + 30);
            expect_same_at(size - std::min<std::size_t>(size, random() % 200));
        }
    }

    /// The rebuilt cursor must judge what follows as the one that was there did.
    void expect_same_at(std::size_t index) {
        const HeaderCursor& naive = cursors[index];
        const Height height = naive.height();
        EXPECT_EQ(chain->hash_at(height), naive.hash());
        EXPECT_EQ(chain->time_at(height), naive.time());
        EXPECT_TRUE(index == 0 || chain->header_at(height) == headers[index - 1]);
        EXPECT_EQ(chain->find_recent(naive.hash()),
                  headers.size() - index < 144 ? std::optional(height) : std::nullopt);

        HeaderCursor rebuilt = chain->cursor_at(height);
        EXPECT_EQ(std::tuple(rebuilt.height(), rebuilt.hash(), rebuilt.work()),
                  std::tuple(height, naive.hash(), naive.work()));
        for (int seconds = -6'000; seconds < 2'000; seconds += 400) {
            HeaderCursor ours = rebuilt, theirs = naive;
            const BlockHeader header = draft(naive, seconds);
            EXPECT_EQ(step(ours, header).has_value(), step(theirs, header).has_value());
        }
        for (std::size_t i = index; i < std::min(headers.size(), index + 361); ++i) {
            ASSERT_EQ(test::error_of(step(rebuilt, headers[i])), "no error");
        }
    }

    Network network = free_network();
    Anchor anchor{720, BlockHash{{2}}, easy_start_time, 0x1d00ffff, work_of("ffffffffffffffffffffff00")};
    MemoryPages pages;
    std::optional<HeaderChain> chain{std::in_place, network, anchor, pages};
    std::mt19937 random{7};
    /// How many times ten minutes lie between blocks, on average.
    std::int64_t pace = 1;

    // The naive model: every header, and the cursor that stood on the anchor and on each of them.
    std::vector<BlockHeader> headers;
    std::vector<HeaderCursor> cursors{HeaderCursor(network, anchor)};
};

TEST_F(StoredChain, EqualsAVectorThroughAppendsTruncationsAndReopenings) {
    for (int round = 0; round < 400 && !HasFailure(); ++round) {
        SCOPED_TRACE(round);
        const std::size_t size = headers.size();
        const std::size_t page_edge = random() % (size / 250 + 1) * 250 + random() % 3;
        switch (random() % 8) {
            case 0:
                cut_to(std::clamp<std::size_t>(page_edge, 1, size + 1) - 1);
                break;
            case 1:
                cut_to(size - std::min<std::size_t>(size, random() % 20));
                break;
            case 2:
                reopen();
                break;
            case 3:
                grow(250 - size % 250);
                break;
            case 4:
                grow(random() % 3);
                break;
            default:
                grow(random() % 700);
        }
        ASSERT_EQ(chain->height(), cursors.back().height());
        ASSERT_EQ(pages.pages.size(), (headers.size() + 249) / 250);
        for (const std::size_t index :
             {headers.size(), random() % cursors.size(), page_edge, random() % 12}) {
            expect_same_at(std::min(index, headers.size()));
        }
    }
}

TEST_F(StoredChain, CursorsAreRebuiltInEveryEra) {
    // Every field of every block that it is shown has a say.
    const auto mixture = [](Height height, std::uint32_t, std::span<const PastBlock> past) {
        std::uint32_t sum = height;
        for (const PastBlock& block : past) sum = sum * 31 + block.time + block.bits + block.work.bytes[31];
        return 0x1a010000 + sum % 0x10000;
    };
    pace = 10;
    anchor.bits = 0x18010000;
    network.pow.spacing_seconds = 6'000;
    network.pow.minimum_difficulty_rule = false;
    network.pow.bip94 = false;
    network.pow.eras = {{737, EmergencyRule{}},
                        {1'100, WindowRule{}},
                        {1'300, OwnRule{30, mixture}},
                        {1'450, AsertRule{0x1a010000, easy_start_time + 730 * 6'000}}};
    test::must(network.validate());
    start_afresh();
    grow(350);
    EXPECT_GT(headers.back().bits, anchor.bits) << "there should have been an emergency";
    cut_to(0);
    expect_same_through_reorgs();
}

TEST_F(StoredChain, CursorsAreRebuiltWherePeriodsAreMeasuredWhole) {
    network.pow.retarget_period = 60;
    network.pow.bip94 = network.pow.minimum_difficulty_rule = false;
    network.pow.whole_period = true;
    anchor.height = 719;
    anchor.bits = 0x1b010000;
    start_afresh();
    expect_same_through_reorgs();
}

TEST_F(StoredChain, BlocksAreLinkedAndJudgedByTheNetworksOwnId) {
    network = easy_network();
    network.pow.retarget_period = 0;
    network.pow.id_hash = [](const BlockHeader& header) {
        return BlockHash{crypto::sha3_256(header.encode())};
    };
    anchor = network.anchors.front();
    start_afresh();
    HeaderCursor cursor = chain->tip();
    for (int i = 0; i < 5; ++i) {
        headers.push_back(solved(network, draft(cursor, 600)));
        test::must(cursor.advance(headers.back(), network.block_id(headers.back()), far_future));
    }
    chain->append(headers, cursor);
    reopen();
    const BlockHash id{crypto::sha3_256(headers.back().encode())};
    EXPECT_TRUE(Target(easy_start_bits).is_met_by(id.bytes));
    EXPECT_EQ(chain->tip().hash(), id);
    EXPECT_EQ(test::must(network.parse_checkpoint(checkpoint(5, headers.back()))).hash, id);
}

TEST_F(StoredChain, ARebuiltCursorStillMeetsKnownBlocks) {
    grow(300);
    network.known_blocks = {{725, cursors[5].hash()}, {1'000, cursors[280].hash()}};
    reopen();
    HeaderCursor cursor = chain->cursor_at(999);
    EXPECT_THAT(test::error_of(step(cursor, draft(cursor, 9'000))),
                testing::HasSubstr("not the known block"));
    EXPECT_TRUE(step(cursor, headers[279]));
}

TEST_F(StoredChain, LocatorsAreDenseThenDoubleAndEndAtTheAnchor) {
    EXPECT_EQ(chain->locator(720), (std::vector<BlockRef>{{720, anchor.hash}}));
    grow(300);
    std::vector<Height> depths;
    for (const BlockRef& block : chain->locator(1'000)) {
        EXPECT_EQ(block.hash, cursors[block.height - 720].hash());
        depths.push_back(1'000 - block.height);
    }
    EXPECT_THAT(depths,
                testing::ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 15, 23, 39, 71, 135, 263, 280));
}

TEST_F(StoredChain, CostsDoNotGrowWithTheChain) {
    grow(16'100);
    pages.writes = 0;
    grow(1);
    EXPECT_EQ(pages.writes, 1);

    pages.reads = 0;
    reopen();
    EXPECT_LE(pages.reads, 5);

    pages.reads = 0;
    for (Height offset = 1; offset <= 2'000; ++offset) {
        for (Height reader = 0; reader < 8; ++reader) {
            const Height index = reader * 2'000 + offset;
            ASSERT_EQ(chain->hash_at(720 + index), cursors[index].hash());
            ASSERT_EQ(chain->time_at(720 + index), cursors[index].time());
        }
    }
    EXPECT_LE(pages.reads, 64 + 8);

    pages.reads = 0;
    EXPECT_EQ(chain->header_at(721), headers[0]);
    EXPECT_EQ(pages.reads, 1) << "the first page should have left the cache";
}

TEST_F(StoredChain, DamagedPagesAreReported) {
    grow(1'300);
    const std::vector<HeaderPage> sound = pages.pages;
    const std::vector<void (*)(std::vector<HeaderPage>&)> damages{
        [](std::vector<HeaderPage>& all) { all.back().headers.clear(); },
        [](std::vector<HeaderPage>& all) { all.back().headers.resize(251); },
        [](std::vector<HeaderPage>& all) { all.back().headers[3].bits = 0; },
        [](std::vector<HeaderPage>& all) { all[0].headers[0].previous = {}; },
        [](std::vector<HeaderPage>& all) { all[1].headers.pop_back(); },
    };
    for (const auto damage : damages) {
        pages.pages = sound;
        damage(pages.pages);
        EXPECT_THROW((void)HeaderChain(network, anchor, pages).header_at(1'000), DamagedHeaders);
    }
}

}  // namespace
}  // namespace petal::chain
