// A box is some indices of each of a few axes. A block loads its words in the source's order, and stores them in the
// destination's. It needs no runs on either side, and starts sooner than a tile, but it moves single words.
#pragma once

#include <optional>
#include <string>

#include "base/division.hpp"
#include "cuda/plan/tile_frame.hpp"

namespace cornerturn {

constexpr int max_box_threads = 640;
constexpr int max_box_axes = 12;
constexpr int max_box_digits = 20;

// Word i of a box, in one side's order, lies at `i * step + sum(floor(i / period) * delta)`, in memory and in the
// image.
// A thread's words are `stride` apart. Where a period divides that, its term is found once for all of them.
struct BoxOrder {
  struct alignas(16) Term {
    SmallDivisor period_words;
    int32_t memory_delta_bytes;
    int32_t image_delta_bytes;
  };

  int32_t memory_step_bytes;
  int32_t image_step_bytes;
  int32_t stride;
  int32_t memory_stride_bytes;  // from one of a thread's words to the next, apart from the later terms
  int32_t image_stride_bytes;
  int32_t shared_terms;  // the first ones
  int32_t term_count;
  Term terms[max_box_axes - 1];
};

// One digit of a block's index. The last box along an axis moves back until it is whole, so no word needs a mask.
struct BoxDigit {
  Divisor boxes;
  uint32_t step;  // indices of the axis
  uint32_t last_start;
  int64_t src_stride_bytes;
  int64_t dst_stride_bytes;
};

struct BoxLayout {
  int32_t words;
  int32_t digit_count;
  int32_t prefetches;  // the destination's sectors
  BoxOrder in;
  BoxOrder out;
  BoxDigit digits[max_box_digits];
};

struct BoxWish {
  int64_t words;  // at most
  int64_t in_run_words;
  int words_per_thread;  // 4 or 8
};

// A box's extent along each axis of a problem.
using BoxExtents = SmallVector<int32_t, max_rank + 1>;

struct BoxPlan {
  BoxLayout layout;
  BoxExtents extents;
  int64_t blocks;
  int word_bytes;
  int words_per_thread;
  int image_bytes;

  [[nodiscard]] int threads() const {
    return static_cast<int>(round_up(std::max(layout.in.stride, layout.out.stride), 32));
  }
};

// Takes the source's nearest axes for the run that is wished for, and then the destination's for the rest.
BoxExtents shape_box(const WordProblem& problem, const BoxWish& wish);

// Empty if the box has too many axes, or reaches too far for 32 bits.
std::optional<BoxPlan> build_box_plan(const WordProblem& problem, const BoxExtents& extents, int words_per_thread);

std::string describe(const BoxPlan& plan);

}  // namespace cornerturn
