// How a problem that makes poor matrices is cut into boxes: views above all, and arrays of short axes.
//
// A box is a range of each axis, and fits the near caches. It passes through up to three stages:
//
//   source ──read──> packed: dense, near the source's order ──transpose──> staged: dense, in the result's ──write──>
//   result
//
// Without the transposition, reading goes straight to the result's order. Without staging, the stage before it writes
// the result itself. Gaps in the source may be read, and gaps in the result are never written.
#pragma once

#include "cpu/plan/shuffle.hpp"
#include "cpu/plan/tuning.hpp"
#include "problem/problem.hpp"

namespace cornerturn::cpu {

// What a box's buffers and its table of steps hold.
constexpr int64_t max_box_bytes = 32 << 10;
constexpr int64_t max_box_steps = 512;

enum class Reader {
  none,     // the transposition reads the source itself
  runs,     // run by run
  shuffle,  // see shuffle.hpp
};

// An axis is cut into parts of `side` indices, and a last one that has the rest.
struct Cut {
  int64_t side;
  int64_t parts;
};

using AxisOrder = SmallVector<int, max_rank + 1>;

struct Boxing {
  Reader reader = Reader::runs;
  Shuffle shuffle;  // for that reader
  bool transposed = false;
  bool staged = false;
  bool streamed = false;
  bool prefetched = false;
  double cycles_per_block = 0;  // an estimate, for data in the cache

  AxisOrder by_source;   // the axes that are no broadcast, fastest in the source first
  AxisOrder by_packing;  // the same axes, as they lie in the packed buffer
  AxisOrder by_visit;    // from one box to the next, fastest first
  SmallVector<Cut, max_rank + 1> cuts;
  int64_t batch_parts = 1;  // so many boxes along the first axis of the visit are prefetched together

  [[nodiscard]] int64_t box_count() const;
  // A box's axes in the order in which they are read, and with the strides of the buffer that they are read into.
  [[nodiscard]] Axes read_axes(const Axes& box, int64_t run_bytes) const;
  // The same box on its way from the packed buffer, or the source, to the staging buffer, or the result.
  [[nodiscard]] Axes transposed_axes(const Axes& box, int64_t run_bytes) const;
};

// The same axes with one side dense, the first fastest.
Axes with_dense(int64_t Axis::* stride, Axes axes, int64_t run_bytes);

// The stages. `large` says that the arrays are not in the cache.
Boxing choose_stages(const Problem& problem, const Tuning& tuning, bool large);

// Fills in the cuts, the order of visits and the batches.
void cut_into_boxes(Boxing& boxing, const Problem& problem, const Tuning& tuning);

// One side of a box as equal ranges of memory. Gaps under `least_gap_bytes` count as part of a range.
struct Ranges {
  Ranges(const Axes& box, const AxisOrder& order, int64_t Axis::* stride, int64_t run_bytes, int64_t least_gap_bytes);

  Span span;  // of the first
  int64_t count = 1;
  int inner_axes = 0;  // the first so many of `order` lie within a range

  [[nodiscard]] int64_t bytes() const { return span.end - span.begin; }
};

AxisOrder in_order(int count);

}  // namespace cornerturn::cpu
