// An in-place permutation as a short list of passes, which either back end can run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "in_place/slot_maps.hpp"
#include "problem/problem.hpp"

namespace cornerturn {

enum class Method {
  swap,    // the permutation is its own inverse: exchange pairs
  buffer,  // items fit in shared memory, or on the CPU's stack: load whole, store whole
  bounce,  // items fit in the workspace: permute into it, and copy back
  move,    // runs are long: move them along the permutation's chains and cycles
  slots,   // some axis is long: sweep along it, parking the result's slots, and then move those
};

// One axis serves as time. A sweep takes `step` indices of it at once, and parks what it makes of them over what
// earlier steps have read. Then the slots are brought home.
struct SlotPlan {
  Parking parking;
  int time_axis;  // among the item's
  int64_t step;   // a power of two
  int64_t steps;
  int64_t halo;  // a step may also read, and write, so many indices before its own
  // A step overwrites only bytes that were read from `nearest_wait` (1 or more) to `farthest_wait` steps earlier.
  int nearest_wait;
  int farthest_wait;

  [[nodiscard]] int64_t slot_bytes() const { return int64_t{1} << parking.slot_shift; }
  [[nodiscard]] int64_t spare_bytes() const { return parking.spare_slots * slot_bytes(); }
};

// The workspace of Method::slots: padding up to this, each item's spare slots, then 32-bit counters.
constexpr int64_t spare_alignment = 128;

struct Pass {
  Method method;
  Problem problem;  // the whole pass
  // Except for swaps, `problem` is `items` dense items, each permuted within itself.
  Problem item;
  int64_t items = 1;
  int64_t item_stride_bytes = 0;
  int64_t wave_items = 1;  // how many use the workspace at once
  RunMap runs;             // for Method::move
  SlotPlan slots;          // for Method::slots
  int64_t workspace_bytes = 0;
  double cost = 0;  // in plain copies of the array
};

struct InPlacePlan {
  std::vector<Pass> passes;
  int64_t workspace_bytes = 0;
};

// What one back end prefers. Costs are in plain copies.
struct InPlaceTuning {
  int64_t buffer_bytes;        // the largest item for Method::buffer
  int64_t small_square_bytes;  // squares up to this are buffered rather than swapped
  int64_t wave_bytes;          // bouncing this much at a time keeps it in cache
  int64_t slot_bytes;          // the longest slot worth having
  int64_t step_bytes;          // a step takes so much of each river, at best
  int64_t tile_bytes;          // and so much of the item, at least
  int64_t least_tile_bytes;    // a smaller tile takes as long as one of this size
  int64_t joined_bytes;        // a tile's runs may go on along the time axis if its stride is at most this
  int window_bytes;            // such runs may move back to a multiple of this
  int64_t spare_bytes;  // spare slots are worth having up to this, or to the share below, for more and shorter chains
  int64_t hops_per_chain;  // 1 / that share
  double jump_bytes;       // moving a slot or a run costs as much as copying this many more bytes
  double word_cost;        // and this many copies more, divided by the word's bytes
  double digit_bytes;      // and each digit of a run's index after the second, as much as copying this many bytes
  double launch_bytes;     // each step of a wave starts and ends in the time that it takes to copy this much
  double hop_bytes;        // and so does each hop of the longest chain, which nothing else can speed up
};

// The most workspace for an array of this size: the caller's limit or the default, and never more than the array.
int64_t workspace_budget(int64_t total_bytes, std::optional<std::size_t> max_workspace_bytes);

// For a problem whose source and destination are the same pointer. Throws if its two layouts do not cover the same
// bytes, or if no plan fits in `max_workspace_bytes`.
InPlacePlan plan_in_place(const Problem& problem, const InPlaceTuning& tuning,
                          std::optional<std::size_t> max_workspace_bytes);

// `count` items of a pass, with items `src_stride_bytes` and `dst_stride_bytes` apart.
Problem batch_of(const Problem& item, int64_t count, int64_t src_stride_bytes, int64_t dst_stride_bytes);

std::string describe(const InPlacePlan& plan);

}  // namespace cornerturn
