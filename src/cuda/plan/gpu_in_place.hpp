// Chooses the kernels and the tiles for the passes of an in-place plan on the GPU.
#pragma once

#include "cuda/plan/gpu_plan.hpp"
#include "in_place/plan.hpp"

namespace cornerturn {

// A block takes two tiles that mirror each other. Nearby blocks take a square of `group_tiles` x `group_tiles` pairs.
struct SwapPlan {
  TilePlan tiles;
  int64_t side_tiles;
  int group_tiles;
};

// The tiles of one item, numbered so that each step of the sweep has the next `step_tiles` of them.
struct SweepPlan {
  static constexpr int entry_bytes = 8;  // in the table of the slots that a tile writes

  TilePlan tiles;
  int64_t step_tiles;
  int run_slots;  // the most that an output run touches

  [[nodiscard]] int shared_bytes() const {
    return tiles.shared_bytes() + tiles.layout.out_runs * run_slots * entry_bytes;
  }
};

// What runs for one pass, apart from moving slots, which needs no plan.
//   swap:   a SwapPlan or a WordPlan
//   buffer: a TilePlan whose tiles are whole items
//   slots:  a SweepPlan
//   bounce: nothing, since it depends on the workspace's address
using GpuPass = std::variant<std::monostate, SwapPlan, SweepPlan, TilePlan, WordPlan>;

// Sizes that tests and tuning runs may replace; 0 leaves the choice to the planner.
struct GpuPassWishes {
  int64_t tile_bytes = 0;
  int threads = 0;
  int group_tiles = 0;
};

// One GpuPass for each pass. `alignment` is that of the array.
std::vector<GpuPass> plan_gpu_passes(const InPlacePlan& plan, int alignment, const GpuFacts& gpu,
                                     const GpuPassWishes& wishes = {});

}  // namespace cornerturn
