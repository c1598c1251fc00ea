// Forces each of the GPU's paths in turn, on small arrays.
#include <map>

#include "base/text.hpp"
#include "cuda/permute.hpp"
#include "cuda/plan/tile_sizes.hpp"
#include "kernels/on_device.hpp"
#include "support/in_place_cases.hpp"

namespace cornerturn::test {
namespace {

using Paths = OnDevice;

int alignment_for(const Case& test, bool in_place = false) {
  return gpu_alignment_of(test.src_misalignment | (in_place ? 0 : test.dst_misalignment));
}

std::string check_plan(const Case& test, const GpuPlan& plan) {
  const Problem problem = test.problem();
  return check_on_device(test, [&](const std::byte* src, std::byte* dst) {
    cuda::run(plan, problem, src + problem.src_origin_bytes, dst + problem.dst_origin_bytes, nullptr);
  });
}

TileChoice random_choice(Random& random, const Frame& frame) {
  const TileWish wish{random.one_of({300, 1024, 4096, 16384}), random.one_of({16, 48, 128, 256}),
                      static_cast<int>(random.one_of({0, 32, 32, 64, 128}))};
  TileSize size = size_tile(frame, wish);
  if (random.one_in(3)) {  // steps that are no multiple of anything
    size.out_step = random.between((size.out_step + 1) / 2, size.out_step);
    size.in_step = frame.shared_range ? size.out_step : random.between((size.in_step + 1) / 2, size.in_step);
  }
  return {.frame = frame,
          .size = size,
          .threads = static_cast<int>(random.one_of({32, 32, 64, 96, 256})),
          .lanes_per_run = static_cast<int>(random.one_of({0, 0, 4, 32})),
          .band_tiles = random.one_of({0, 0, 1, 3}),
          .through_registers = random.one_in(3)};
}

TEST_F(Paths, EveryFrameWithRandomTiles) {
  Random random(1);
  GpuFacts gpu = cuda::facts_of(0);
  gpu.multiprocessors = 1;  // so that even these small arrays get the search for rotations
  std::map<std::string, int> seen;
  for (int trial = 0; trial < effort(500, 1200); ++trial) {
    const int64_t bytes = effort(20000, 100000);
    const Case test = random.one_in(2) ? random.strided(bytes) : random.dense(bytes);
    const WordProblem words(test.problem(), alignment_for(test), random.one_in(2));
    for (const Frame& frame : list_frames(words, 8192)) {
      const auto plan = build_tile_plan(words, random_choice(random, frame), gpu);
      if (!plan || plan->blocks > 400) continue;
      ASSERT_EQ(check_plan(test, *plan), "") << "trial " << trial << "\n" << describe(*plan);
      const TileLayout& layout = plan->layout;
      ++seen[text("word ", layout.word_bytes, layout.halo > 0 ? " halo" : "")];
      ++seen[text("load ", static_cast<int>(layout.load), " shared ", layout.shared_range)];
      if (layout.in.stride_words < 0) ++seen["reversed range"];
      if (layout.in_origin_words > 0) ++seen["reversed core"];
      if (std::abs(layout.in.stride_words) < layout.in.core_words) ++seen["overlap"];
      if (std::abs(layout.in.stride_words) > layout.in.core_words) ++seen["gaps"];
      if (layout.word_bytes < bank_bytes && layout.term_count - layout.short_terms > 1) ++seen["long terms"];
      if (layout.has_pieces != 0 && layout.term_count > 0) ++seen[text("pieces ", layout.word_bytes)];
      if (frame.broadcast_range) ++seen["broadcast"];
      if (layout.band_digit >= 0) ++seen["bands"];
      if (layout.term_count > 0 && layout.terms[layout.term_count - 1].range_period.value > 1) ++seen["phases"];
    }
  }
  EXPECT_EQ(seen.size(), 10 + (gpu.bulk_copy ? 6 : 4) + 10);
}

TEST_F(Paths, BundlesOfNarrowWords) {
  Random random(5);
  int bundled = 0;
  for (int trial = 0; trial < effort(60, 300); ++trial) {
    const int64_t word_bytes = random.between(1, 2);
    const int64_t rows = random.between(1, 12) * 16 / word_bytes;
    const int64_t cols = random.between(1, 30) * 4 / word_bytes;
    Case test = dense_case({random.between(1, 2), rows, cols}, {0, 2, 1}, word_bytes);
    const int64_t pitch_bytes = round_up(rows * word_bytes, 32);
    test.dst.strides_bytes = {cols * pitch_bytes, pitch_bytes, word_bytes};
    const WordProblem words(test.problem(), 128);
    for (const Frame& frame : list_frames(words, 8192)) {
      const auto plan = build_tile_plan(words, random_choice(random, frame), cuda::facts_of(0));
      if (!plan || plan->layout.bundles == 0) continue;
      ASSERT_EQ(check_plan(test, *plan), "") << describe(*plan);
      ++bundled;
    }
  }
  EXPECT_GT(bundled, 15);
}

TEST_F(Paths, NarrowWordsWhoseStepOrJumpExceeds16Bits) {
  for (const int64_t word_bytes : {1, 2}) {
    for (const auto& [rows, row_bytes] : {std::pair{2, 33002}, {17, 2402}}) {
      for (const bool reversed : {false, true}) {
        Case test = dense_case({rows, row_bytes / word_bytes}, {1, 0}, word_bytes);
        test.src.strides_bytes = {row_bytes + 1000, reversed ? -word_bytes : word_bytes};
        const WordProblem words(test.problem(), alignment_for(test));
        const TileSize whole{row_bytes / word_bytes, row_bytes / word_bytes, 0};
        const auto plan = build_tile_plan(words, {make_frame(words, 0, 1, 1, 2), whole}, GpuFacts{});
        ASSERT_TRUE(plan);
        ASSERT_LT(plan->layout.terms[0].delta_bytes, INT16_MIN);
        if (plan->shared_bytes() > cuda::facts_of(0).max_shared_bytes) continue;
        ASSERT_EQ(check_plan(test, *plan), "") << describe(*plan);
      }
    }
  }
}

TEST_F(Paths, Boxes) {
  Random random(6);
  int boxes = 0;
  int prefetching = 0;
  for (int trial = 0; trial < effort(300, 1000); ++trial) {
    const Case test = random.one_in(2) ? random.strided(20000) : random.dense(20000);
    const WordProblem words(test.problem(), alignment_for(test));
    const BoxWish wish{random.one_of({50, 256, 1024}), random.one_of({1, 8, 32, 64}),
                       static_cast<int>(random.one_of({4, 8}))};
    const auto plan = build_box_plan(words, shape_box(words, wish), wish.words_per_thread);
    if (!plan || plan->blocks > 200) continue;
    ASSERT_EQ(check_plan(test, *plan), "") << describe(*plan);
    ++boxes;
    prefetching += plan->layout.prefetches;
  }
  EXPECT_GT(boxes, 200);
  EXPECT_GT(prefetching, 20);
}

TEST_F(Paths, WordByWord) {
  Random random(2);
  for (int trial = 0; trial < effort(100, 300); ++trial) {
    const Case test =
        trial == 0 ? dense_case({2, 3, 2, 2, 3, 2, 2, 2, 2}, {8, 7, 6, 5, 4, 3, 2, 1, 0}, 2) : random.strided(6000);
    WordPlan plan = build_word_plan({test.problem(), alignment_for(test)}, cuda::facts_of(0));
    plan.words_per_thread = static_cast<int>(random.one_of({1, 2, 4}));
    plan.far = random.one_in(4);
    ASSERT_EQ(check_plan(test, plan), "");
  }
}

std::string check_passes(const Case& test, const InPlacePlan& plan, Random& random) {
  GpuFacts gpu = cuda::facts_of(0);
  gpu.bulk_copy = gpu.bulk_copy && !random.one_in(3);
  const GpuPassWishes wishes{.tile_bytes = random.one_of({256, 1024, 4096}),
                             .threads = static_cast<int>(random.one_of({32, 32, 64})),
                             .group_tiles = static_cast<int>(random.between(1, 3))};
  const GuardedWorkspace workspace(plan.workspace_bytes, random.one_of({0, 0, 1, 4, 16}));
  const std::string report = check_in_place_on_device(test, [&](std::byte* data) {
    const auto passes = plan_gpu_passes(plan, alignment_for(test, true), gpu, wishes);
    cuda::run_in_place(plan, passes, data, workspace.data(), 0, nullptr);
  });
  return report + (workspace.guards_intact() ? "" : text(" wrote outside the workspace for ", test.text()));
}

TEST_F(Paths, EveryMatrixUpTo70By70InPlace) {
  Random random(3);
  const Coverage seen = for_each_small_matrix(
      random, [&](const Case& test, const InPlacePlan& plan) { return check_passes(test, plan, random); });
  EXPECT_EQ(seen.failure, "");
  EXPECT_GT(seen.count("tall"), 500);
  EXPECT_GT(seen.count("wide"), 500);
}

TEST_F(Paths, RandomPermutationsInPlace) {
  Random random(4);
  const Coverage seen = for_each_random_in_place(
      random, effort(500, 1000), effort(16000, 60000),
      [&](const Case& test, const InPlacePlan& plan) { return check_passes(test, plan, random); });
  EXPECT_EQ(seen.failure, "");
  EXPECT_EQ(seen.missing(), "");
}

}  // namespace
}  // namespace cornerturn::test
