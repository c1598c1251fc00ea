// The planners are plain host code, so they can be checked on arrays of any size, for GPUs that are not here.
#include <gtest/gtest.h>
#include <cornerturn/banks.hpp>

#include "cpu/in_place.hpp"
#include "cuda/plan/gpu_in_place.hpp"
#include "cuda/plan/recent_plans.hpp"
#include "cuda/plan/tile_lanes.hpp"
#include "cuda/plan/word_cost.hpp"
#include "support/cases.hpp"

namespace cornerturn::test {
namespace {

const GpuFacts turing{.multiprocessors = 40, .max_shared_bytes = 64 << 10, .l2_bytes = 4 << 20, .bulk_copy = false};

// The first warp's wavefronts for one vector in each lane, by the public model.
banks::Count count_gather(const TileLayout& layout) {
  banks::Count count;
  for (int k = 0; k < vector_bytes / layout.word_bytes; ++k) {
    const auto offsets = first_warp_offsets(layout, layout.lanes, k);
    banks::WarpOffsets warp;
    std::copy(offsets.begin(), offsets.end(), warp.lanes);
    count += banks::count_warp(warp, layout.word_bytes, banks::Op::load);
  }
  return count;
}

TEST(Planner, GathersStayWithinTheBanksBudget) {
  Random random(1);
  int tiles = 0;
  int over_budget = 0;
  for (int trial = 0; trial < 800; ++trial) {
    const Case test = random.dense(400000000);
    const GpuPlan plan = plan_for_gpu(test.problem(), 128, {});
    const auto* tiled = std::get_if<TilePlan>(&plan);
    if (tiled == nullptr || tiled->layout.has_pieces != 0) continue;
    const banks::Count count = count_gather(tiled->layout);
    ASSERT_TRUE(count.valid) << test.text();
    const int budget = gpu_tuning::harmless_wavefronts;
    if (test.axes.size() == 2) {
      EXPECT_LE(count.wavefronts, 2 * budget) << test.text();
    }
    ++tiles;
    over_budget += count.wavefronts > 2 * budget ? 1 : 0;
  }
  EXPECT_GT(tiles, 300);
  EXPECT_LE(over_budget, tiles / 50);
}

TEST(Planner, TheWorkedTileIsAsTheArchitecturePageSays) {
  const Problem problem = dense_case({5, 7}, {1, 0}, 1).problem();
  EXPECT_TRUE(std::holds_alternative<WordPlan>(plan_for_gpu(problem, 128, {})));
  const WordProblem words(problem, 128);
  const auto plan = build_tile_plan(words, {.frame = list_frames(words, 1024)[0], .size = {7, 5, 0}}, {});
  ASSERT_TRUE(plan);
  EXPECT_EQ(plan->blocks, 1);
  EXPECT_EQ(plan->layout.out_runs, 7);
  EXPECT_EQ(plan->layout.step_bytes, 23);
  EXPECT_EQ(plan->layout.term_count, 0);
}

TEST(Planner, LanesAllowForWindowsWhoseEndsMoveUnlike) {
  const WordProblem words(dense_case({1001, 1001}, {1, 0}, 2).problem(), 128);
  const auto lanes_per_run = [&](int64_t run_words) {
    const TileChoice choice{.frame = make_frame(words, 0, 1, 0, 1), .size = {64, run_words, 32}, .lanes_per_run = 32};
    return build_tile_plan(words, choice, {})->layout.lanes.per_run;
  };
  EXPECT_EQ(lanes_per_run(64), 8);
  EXPECT_EQ(lanes_per_run(66), 10);  // A window of 132 bytes grows to as many as 160.
}

TEST(Planner, BoxesPrefetchOnlyWhereMostSectorsArePartlyWritten) {
  const auto prefetches = [](int64_t run_words, int64_t pitch_words) {
    Case test = dense_case({run_words, 5000}, {1, 0}, 4);
    test.dst.strides_bytes = {4 * pitch_words, 4};
    const WordProblem words(test.problem(), 128);
    return build_box_plan(words, shape_box(words, {1024, 32, 4}), 4)->layout.prefetches != 0;
  };
  EXPECT_TRUE(prefetches(3, 4));
  EXPECT_TRUE(prefetches(21, 35));
  EXPECT_FALSE(prefetches(3, 3));
  EXPECT_FALSE(prefetches(16, 32));
  EXPECT_FALSE(prefetches(1001, 1500));
  EXPECT_FALSE(prefetches(4, 16));  // Every second sector is untouched.
}

TEST(Planner, WordsThatEachHaveASectorOfTheDestinationNeedNoBox) {
  for (const int64_t word_bytes : {2, 8}) {
    Case test = dense_case({700, 900}, {1, 0}, word_bytes);
    test.dst.strides_bytes = {4 * word_bytes * 700, 4 * word_bytes};
    EXPECT_EQ(std::holds_alternative<WordPlan>(plan_for_gpu(test.problem(), 128, {})), word_bytes == 8);
  }
}

TEST(Planner, ABroadcastSourceIsReadAgainFromMemoryOnlyIfItOutgrowsTheCache) {
  const auto reread = [](int64_t words) {
    Case test = dense_case({16, words}, {0, 1}, 8);
    test.src.strides_bytes = {0, 32};
    const WordProblem problem(test.problem(), 128);
    return losses_of(problem, build_word_plan(problem, {}), {}).reread_sectors;
  };
  EXPECT_NEAR(reread(300000), 0, 0.01);
  EXPECT_GT(reread(3000000), 3);
}

TEST(Planner, TilesFitTheGpu) {
  Random random(2);
  for (int trial = 0; trial < 1000; ++trial) {
    const Case test = random.strided(int64_t{1} << random.between(16, 36));
    const GpuFacts gpu = random.one_in(2) ? turing : GpuFacts{};
    const GpuPlan plan = plan_for_gpu(test.problem(), gpu_alignments[random.between(0, 5)], gpu);
    if (const auto* tiles = std::get_if<TilePlan>(&plan)) {
      ASSERT_LE(tiles->shared_bytes(), gpu.max_shared_bytes) << test.text();
      ASSERT_LE(tiles->blocks, INT32_MAX) << test.text();
      ASSERT_TRUE(gpu.bulk_copy || tiles->layout.load != Load::bulk) << test.text();
    }
  }
}

TEST(Planner, BufferedItemsArePaddedWhereTheirLanesWouldCollide) {
  const Problem problem = dense_case({512, 4, 128, 256}, {0, 3, 2, 1}, 1).problem();
  const InPlacePlan plan = plan_in_place(problem, gpu_tuning::in_place({}), {});
  const auto tiles = std::get<TilePlan>(plan_gpu_passes(plan, 128, {}).at(0));
  EXPECT_LE(count_gather(tiles.layout).wavefronts, 2 * gpu_tuning::harmless_wavefronts);
}

TEST(Planner, AProblemThatComesBackGetsTheThoroughPlan) {
  Random random(6);
  int improved = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const Problem problem = (random.one_in(2) ? random.strided(16 << 20) : random.dense(16 << 20)).problem();
    for (const GpuFacts& gpu : {GpuFacts{}, turing}) {
      const std::string first = describe(recent_plan_for_gpu(problem, 16, gpu, Search::hasty));
      const std::string second = describe(recent_plan_for_gpu(problem, 16, gpu, Search::hasty));
      EXPECT_EQ(second, describe(plan_for_gpu(problem, 16, gpu)));
      if (second != first) ++improved;
    }
  }
  EXPECT_GT(improved, 10);
}

TEST(Planner, WorkspacesFollowTheRule) {
  Random random(3);
  for (int trial = 0; trial < 1000; ++trial) {
    const Case test = random.dense(int64_t{1} << random.between(8, 36));
    const Problem problem = test.problem();
    const int64_t bytes = problem.total_bytes();
    const int64_t limit = std::min(bytes, std::max<int64_t>(bytes / 50, 16 << 20));
    const GpuFacts gpu = random.one_in(2) ? turing : GpuFacts{};
    const InPlacePlan plan = plan_in_place(problem, gpu_tuning::in_place(gpu), {});
    ASSERT_LE(plan.workspace_bytes, limit) << test.text();
    ASSERT_NO_THROW(plan_gpu_passes(plan, gpu_alignments[random.between(0, 5)], gpu)) << test.text();
    ASSERT_LE(plan_in_place(problem, cpu::in_place_tuning(), {}).workspace_bytes, limit) << test.text();
  }
}

// The most hops that one warp or thread makes in a row, by walking every chain and cycle.
template <class Map>
int64_t longest_walk(const Map& map) {
  std::vector<bool> seen(map.slot_count(0));
  int64_t longest = 0;
  const auto walk = [&](int slot) {
    int64_t hops = 0;
    for (; slot >= 0 && !seen[slot]; slot = map.source_of(0, slot), ++hops) seen[slot] = true;
    longest = std::max(longest, hops);
  };
  for (int chain = 0; chain < map.chain_count(); ++chain) walk(map.vacant_slot(0, chain));
  for (int slot = 0; slot < map.slot_count(0); ++slot) walk(slot);
  return longest;
}

TEST(Planner, NoInPlacePlanHasALongSerialChain) {
  Random random(5);
  std::vector<Case> cases{dense_case({2, 40, 3000, 20, 64}, {1, 0, 3, 2, 4}, 2),
                          dense_case({36, 2, 1500, 32, 128}, {1, 0, 3, 2, 4}, 2),
                          dense_case({16, 3, 16, 8, 2, 2, 64, 9}, {1, 0, 7, 4, 3, 5, 2, 6}, 8)};
  while (cases.size() < 40) {
    const Case test = random.dense(int64_t{128} << 20);
    if (test.problem().total_bytes() >= 32 << 20) cases.push_back(test);
  }
  int walked = 0;
  for (const Case& test : cases) {
    for (const Pass& pass : plan_in_place(test.problem(), gpu_tuning::in_place({}), {}).passes) {
      if (pass.method != Method::move && pass.method != Method::slots) continue;
      const int64_t hops = pass.method == Method::move ? longest_walk(pass.runs) : longest_walk(pass.slots.parking);
      // A hop takes about as long as copying 100 KB, so this is the time of one copy of the array.
      EXPECT_LE(hops, pass.problem.total_bytes() / 100000) << test.text();
      ++walked;
    }
  }
  EXPECT_GT(walked, 20);
}

TEST(Planner, SquaresAndSmallItemsNeedNoWorkspace) {
  for (const Case& test : {dense_case({30011, 30011}, {1, 0}, 3), dense_case({7, 1000, 1000}, {0, 2, 1}, 8),
                           dense_case({100, 500}, {1, 0}, 4), dense_case({50000, 49, 96}, {0, 2, 1}, 4)}) {
    const Problem problem = test.problem();
    EXPECT_EQ(plan_in_place(problem, gpu_tuning::in_place({}), {}).workspace_bytes, 0) << test.text();
  }
}

TEST(Division, IsExactUpToItsLimit) {
  Random random(4);
  const auto check = [&](int bits, const auto& divide) {
    const int64_t most = INT64_MAX >> (63 - bits);
    const int64_t divisor = random.between(1, most >> random.between(0, bits - 1));
    const int64_t multiple = random.between(1, most / divisor) * divisor;
    for (const int64_t dividend : {multiple - 1, multiple, most}) {
      ASSERT_EQ(divide(divisor, dividend), dividend / divisor) << dividend << " / " << divisor;
    }
  };
  for (int trial = 0; trial < 20000; ++trial) {
    check(22, [](int64_t by, int64_t value) { return SmallDivisor::of(by).divide(static_cast<int>(value)); });
    check(31, [](int64_t by, int64_t value) { return int64_t{Divisor::of(by).divide(value)}; });
    check(63, [](int64_t by, int64_t value) { return WideDivisor::of(by).divide(value); });
  }
}

TEST(Planner, SharesOutTheAxesThatCouldContinueEitherSide) {
  // Either side alone would take the axes of 19 and 111, and leave the other runs of 24 or 2 bytes.
  const Case test = dense_case({29, 34, 2, 4, 111, 19, 24}, {3, 6, 1, 5, 0, 4, 2}, 1);
  const Frames frames = list_frames(WordProblem(test.problem(), 128), 48 << 10);
  EXPECT_TRUE(std::any_of(frames.begin(), frames.end(), [](const Frame& frame) {
    return frame.in.range_extent == 19 * 24 && frame.out.range_extent == 29 * 111 * 2;
  }));
}

}  // namespace
}  // namespace cornerturn::test
