// The coverage and the choice of jobs, against models that keep a set of attesters for every height.
#include "scan/coverage.hpp"

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "scan/bloom/bloom_plan.hpp"
#include "sim/seeded_random.hpp"

namespace petal::scan {
namespace {

using sim::SeededRandom;
using Names = std::set<p2p::EndpointId>;

constexpr Height heights = 24;

struct NaiveMarks {
    Names payments;
    Names spends;
};
/// The last one is never marked, and stands for all above.
using NaiveCoverage = std::array<NaiveMarks, heights + 1>;

p2p::EndpointId any_attester(SeededRandom& rng) {
    return p2p::EndpointId{static_cast<std::uint64_t>(rng.between(10, 13))};
}

Range any_range(SeededRandom& rng) {
    const Height first = rng.between(0, heights - 1);
    return {first, rng.between(first - 1, heights - 1)};
}

Names names_of(const Attesters& attesters) {
    const std::vector<p2p::EndpointId> named = attesters.named();
    return {named.begin(), named.end()};
}

template <typename Test>
Height first_where(Height from, Test test) {
    while (from <= heights && !test(from)) ++from;
    return from;
}

/// Does one random thing to both.
void change(SeededRandom& rng, Coverage& coverage, NaiveCoverage& naive) {
    const Range range = any_range(rng);
    const p2p::EndpointId attester = any_attester(rng);
    const int choice = rng.between(0, 9);
    if (choice == 0) {
        coverage.forget(range);
        for (Height h = range.first; h <= range.last; ++h) naive[h] = {};
    } else if (choice == 1) {
        coverage.revoke(attester, range.first);
        bool coins_known = true;
        for (Height h = 0; h < heights; ++h) {
            naive[h].payments.erase(attester);
            naive[h].spends.erase(attester);
            if (h >= range.first && naive[h].payments.empty()) coins_known = false;
            if (!coins_known) naive[h].spends.clear();
        }
    } else {
        const RequestKind kind = rng.one_of({RequestKind::full, RequestKind::payments, RequestKind::spends});
        coverage.add(range, kind, attester);
        for (Height h = range.first; h <= range.last; ++h) {
            if (kind != RequestKind::spends && naive[h].payments.size() < 2)
                naive[h].payments.insert(attester);
            if (kind != RequestKind::payments && naive[h].spends.size() < 2) naive[h].spends.insert(attester);
        }
    }
}

TEST(Coverage, AgreesWithASetForEveryHeight) {
    SeededRandom rng(1);
    for (int round = 0; round < 500; ++round) {
        Coverage coverage;
        NaiveCoverage naive;
        for (int step = 0; step < 20; ++step) {
            change(rng, coverage, naive);
            for (Height h = 0; h <= heights; ++h) {
                ASSERT_EQ(names_of(coverage.at(h).payments), naive[h].payments);
                ASSERT_EQ(names_of(coverage.at(h).spends), naive[h].spends);
            }
            const Height start = rng.between(0, heights);
            ASSERT_EQ(coverage.payments_end(start),
                      first_where(start, [&](Height h) { return naive[h].payments.empty(); }));
            for (const std::uint32_t count : {1, 2}) {
                ASSERT_EQ(coverage.end(start, count), first_where(start, [&](Height h) {
                              return naive[h].payments.size() < count || naive[h].spends.size() < count;
                          }));
            }
        }
        Bytes bytes;
        Writer writer(bytes);
        coverage.write(writer);
        Reader reader(bytes);
        ASSERT_EQ(Coverage::read(reader), coverage);
        coverage.forget_from(0);
        ASSERT_EQ(coverage, Coverage{});
    }
}

TEST(Coverage, AnAttesterWhoseNameIsGoneCannotBeSeconded) {
    Coverage coverage;
    coverage.add({1, 9}, RequestKind::full, p2p::EndpointId{10});
    coverage.add({1, 4}, RequestKind::full, p2p::EndpointId{11});
    coverage.forget_names_below(8);
    EXPECT_EQ(coverage.end(1, 1), 10);
    EXPECT_EQ(coverage.first_unpairable(1), 5);
    coverage.add({1, 9}, RequestKind::full, p2p::EndpointId{10});
    EXPECT_EQ(coverage.end(1, 2), 5);
}

TEST(Coverage, StaysSmallWhenAttestersKeepChanging) {
    Coverage coverage;
    for (Height height = 0; height < 10'000; ++height) {
        for (const std::uint64_t attester : {height + 10, height + 11})
            coverage.add({height, height}, RequestKind::full, p2p::EndpointId{attester});
        coverage.compact();
    }
    Bytes bytes;
    Writer writer(bytes);
    coverage.write(writer);
    EXPECT_LT(bytes.size(), 10'000);
    EXPECT_EQ(coverage.end(0, 2), 10'000);
    EXPECT_EQ(coverage.at(9'999).payments.named().size(), 2);
}

TEST(PickJob, GivesTheLowestSafeAndUsefulWork) {
    SeededRandom rng(2);
    std::set<RequestKind> passes_seen;
    for (int round = 0; round < 20'000; ++round) {
        Coverage planned;
        NaiveCoverage naive;
        for (int step = rng.between(0, 8); step > 0; --step) change(rng, planned, naive);
        const Range blocks{rng.between(0, 5), rng.between(10, heights - 1)};
        const std::uint32_t wanted = rng.one_of({1U, 2U});
        const Demand demand{.blocks = blocks,
                            // Work that is planned is not yet done, so the frontier may lie below its end.
                            .frontier = rng.between(blocks.first, planned.payments_end(blocks.first)),
                            .payment_attesters = wanted,
                            .spend_attesters = wanted,
                            .parallel = rng.percent(50),
                            .frontier_first = rng.percent(50)};
        const Worker worker{any_attester(rng), rng.percent(70) ? Range{0, heights} : any_range(rng)};
        const Range reach{std::max(blocks.first, worker.servable.first),
                          std::min(blocks.last, worker.servable.last)};

        const auto lacks = [&](const Names& names) {
            return names.size() < wanted && !names.contains(worker.attester);
        };
        const auto unseen = [&](Height h) { return naive[h].payments.empty(); };
        const auto unscanned = [&](Height h) { return unseen(h) || naive[h].spends.empty(); };
        const auto unchecked = [&](Height h) { return lacks(naive[h].payments) || lacks(naive[h].spends); };
        // A first attester, then a second, where the coins are known; and else running ahead.
        const Height last_safe = std::min(reach.last, demand.frontier);
        Height first = first_where(reach.first, unscanned);
        const bool second = first > last_safe;
        if (second) first = first_where(reach.first, unchecked);
        const Height beyond = demand.parallel ? first_where(reach.first, unseen) : heights;
        const bool can_wait =
            demand.frontier_first && second && first < demand.frontier && !lacks(naive[first].payments);
        const bool ahead = first > last_safe || (can_wait && beyond <= reach.last);
        if (ahead) first = beyond;

        const std::optional<Job> job = pick_bloom_job({planned, demand, worker});
        ASSERT_EQ(job.has_value(), first <= reach.last) << "round " << round;
        if (!job) continue;
        passes_seen.insert(job->kind);
        const bool coins_suffice = first < demand.frontier && !lacks(naive[first].payments);
        ASSERT_EQ(job->kind, ahead           ? RequestKind::payments
                             : coins_suffice ? RequestKind::spends
                                             : RequestKind::full);
        ASSERT_EQ(job->range.first, first);
        ASSERT_EQ(job->range.last + 1, first_where(first, [&](Height h) {
                      if (h > reach.last) return true;
                      if (job->kind == RequestKind::spends)
                          return h >= demand.frontier || !lacks(naive[h].spends);
                      if (job->kind == RequestKind::payments) return !unseen(h);
                      return !unchecked(h) || (h < demand.frontier && !lacks(naive[h].payments));
                  }));
        ASSERT_FALSE(job->range.empty());
    }
    EXPECT_EQ(passes_seen.size(), 3);
}

}  // namespace
}  // namespace petal::scan
