// The ways to make tiles from a problem's axes, before any size is chosen. See tile_layout.hpp for the terms.
#pragma once

#include "problem/problem.hpp"

namespace cornerturn {

using AxisList = SmallVector<uint8_t, max_rank + 1>;

// A problem seen as words. A run of several words is one more axis, the first.
struct WordProblem {
  Axes axes;  // in order of rising destination stride
  int word_bytes;
  int converted_bytes = 0;  // what a word becomes, if it is converted; this changes only costs
  int address_alignment;    // of the source's lowest byte, and of the destination's
  AxisList by_src_stride;   // all axes, in order of rising distance in the source; broadcast ones come last
  AxisList out_chain;       // axes that continue one another in the destination, fastest first
  // Axes that lie close together in the source, nearest first. They may be reversed, overlap, or leave short gaps.
  AxisList in_chain;
  // Between the words of an input run as it is loaded: one word, so that gaps are loaded too, unless they are long.
  int64_t src_step_bytes;

  // `spare_banks` ends `in_chain` early where a longer input run would cause bank conflicts.
  WordProblem(const Problem& problem, int alignment, bool spare_banks = true);

  [[nodiscard]] int64_t total_bytes() const;
  // The window that keeps the destination's sectors whole, or the nearest that there is.
  [[nodiscard]] int sector_window_bytes() const {
    return converted_bytes == 0 ? 32 : std::clamp(32 * word_bytes / converted_bytes, 16, 128);
  }
  [[nodiscard]] bool is_broadcast(int axis) const { return axes[axis].src_stride_bytes == 0; }
  // The stride within an input run of an axis of `in_chain`.
  [[nodiscard]] int64_t loaded_stride_bytes(int axis) const {
    const int64_t stride_bytes = axes[axis].src_stride_bytes;
    return src_step_bytes == word_bytes ? stride_bytes : stride_bytes / src_step_bytes * word_bytes;
  }
};

// One side's runs take the chain's first `held` axes whole, and a range of those from there to `end`.
struct FrameSide {
  int held;
  int end;
  int64_t core_bytes;    // from the lowest to the highest byte of the held part of a run
  int64_t origin_bytes;  // from that lowest byte to the one at index 0
  int64_t range_extent;  // 1 if there is no range
  int64_t stride_bytes;  // along the range; `core_bytes`, unless the source is a view
  int64_t alignment;     // of every whole run's lowest byte, up to 1024
  int64_t core_runs;     // for each index of the other side's range

  [[nodiscard]] int64_t pitch_bytes() const { return std::abs(stride_bytes); }
  [[nodiscard]] int64_t run_bytes(int64_t indices) const { return core_bytes + (indices - 1) * pitch_bytes(); }
  // Of the lowest bytes of runs that take `step` indices each. Where the range is reversed, they count from its end.
  [[nodiscard]] int64_t alignment_at(int64_t step) const {
    return alignment_of(
        alignment | (step >= range_extent ? 0 : (step | (stride_bytes < 0 ? range_extent : 0)) * pitch_bytes()), 1024);
  }
};

struct Frame {
  FrameSide in;
  FrameSide out;
  uint64_t held_axes;  // as bits
  uint64_t tile_axes;  // the held axes and those of the ranges
  int64_t held_bytes;  // a tile stores this many for each index of each range
  bool shared_range;
  bool broadcast_range;  // the source does not change along the output range

  // For a tile that takes so many indices of the output range.
  [[nodiscard]] int64_t in_runs(int64_t out_indices) const {
    return in.core_runs * (shared_range || broadcast_range ? 1 : out_indices);
  }
  // What a tile loads or stores for each index of each range, whichever is more.
  [[nodiscard]] int64_t index_bytes() const {
    return broadcast_range ? held_bytes : std::max(held_bytes, in.core_runs * in.pitch_bytes());
  }
};

constexpr int max_frames = 24;
using Frames = SmallVector<Frame, max_frames>;

// The frame that holds the first `in_held` and `out_held` axes of the chains, with ranges up to `in_end` and `out_end`.
Frame make_frame(const WordProblem& problem, int in_held, int in_end, int out_held, int out_end);

// The frames worth comparing, among those whose held axes fit in `max_held_bytes`.
Frames list_frames(const WordProblem& problem, int64_t max_held_bytes);

}  // namespace cornerturn
