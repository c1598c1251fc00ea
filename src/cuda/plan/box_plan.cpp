#include "cuda/plan/box_plan.hpp"

#include "base/text.hpp"
#include "cuda/plan/footprint.hpp"
#include "cuda/plan/tile_lanes.hpp"
#include "cuda/plan/tuning.hpp"
#include "problem/traffic.hpp"

namespace cornerturn {
namespace {

using ImageStrides = int32_t[max_rank + 1];

// At most `most` indices of an axis, which cut it evenly, and into whole sectors where that wastes little.
int32_t even_part(int64_t extent, int64_t most, int64_t stride_bytes) {
  if (extent <= most) return static_cast<int32_t>(extent);
  const int64_t even = ceil_div(extent, ceil_div(extent, most));
  const int64_t aligned = round_up(even, 32 / alignment_of(stride_bytes, 32));
  return static_cast<int32_t>(aligned <= most ? aligned : even);
}

// The image is in the source's order. The axes that a warp's stores run along are padded, to lie in banks of their own.
int32_t lay_out_image(const WordProblem& problem, const BoxExtents& extents, ImageStrides& strides) {
  const int unit_bytes = std::max(bank_bytes, problem.word_bytes);
  int32_t lanes_along[max_rank + 1];
  for (int axis = 0, lanes = 1; axis < extents.size(); ++axis) {
    lanes_along[axis] = std::min(extents[axis], static_cast<int32_t>(ceil_div(warp_lanes, lanes)));
    lanes *= lanes_along[axis];
  }
  int32_t bytes = problem.word_bytes;
  int32_t taken_bytes = unit_bytes;  // of a row of banks
  for (const int axis : problem.by_src_stride) {
    if (lanes_along[axis] > 1 && bytes >= line_bytes) {
      bytes += (taken_bytes - bytes) & (line_bytes - 1);
      taken_bytes *= lanes_along[axis];
    } else if (lanes_along[axis] > 1) {
      if (bytes * lanes_along[axis] > line_bytes && bytes % (2 * unit_bytes) == 0) bytes += unit_bytes;
      taken_bytes = static_cast<int32_t>(round_up(int64_t{bytes} * lanes_along[axis], unit_bytes));
    }
    strides[axis] = bytes;
    bytes *= extents[axis];
  }
  return bytes;
}

// Memory must read a sector that is only partly written, and does so sooner if it is asked. But a prefetch is wasted on
// a sector that is filled, and brings the neighbouring sector too.
bool gains_from_prefetching(const WordProblem& problem) {
  const BoxExtents all = whole_array(problem);
  const float sectors = spread_of(problem, all, &Axis::dst_stride_bytes, sector_bytes);
  return sectors >= gpu_tuning::least_prefetched_spread &&
         spread_of(problem, all, &Axis::dst_stride_bytes, 2 * sector_bytes) <
             gpu_tuning::most_prefetched_excess * sectors;
}

class OrderBuilder {
 public:
  explicit OrderBuilder(BoxOrder& order) : order_(order) {}

  // Returns false if the axis is one too many, or too far.
  bool add(int32_t extent, int64_t memory_stride_bytes, int32_t image_stride_bytes) {
    if (extent == 1) return true;
    reach_bytes_ += extent * std::min<int64_t>(std::abs(memory_stride_bytes), INT32_MAX);
    if (reach_bytes_ > INT32_MAX / 2 || order_.term_count == max_box_axes - 1) return false;
    const auto memory_delta = static_cast<int32_t>(memory_stride_bytes) - memory_continued_;
    const int32_t image_delta = image_stride_bytes - image_continued_;
    if (words_ == 1) {
      order_.memory_step_bytes = memory_delta;
      order_.image_step_bytes = image_delta;
    } else if (memory_delta != 0 || image_delta != 0) {
      periods_[order_.term_count] = words_;
      order_.terms[order_.term_count++] = {SmallDivisor::of(words_), memory_delta, image_delta};
    }
    words_ *= extent;
    memory_continued_ = static_cast<int32_t>(memory_stride_bytes) * extent;
    image_continued_ = image_stride_bytes * extent;
    return true;
  }

  // Takes a few more threads than needed, if that lets them share terms.
  void finish(int words_per_thread) {
    const int64_t least = ceil_div(words_, words_per_thread);
    const int64_t most = std::min<int64_t>(round_up(least * 5 / 4, warp_lanes), max_box_threads);
    int& shared = order_.shared_terms;
    while (shared < order_.term_count && round_up(least, periods_[shared]) <= most) ++shared;
    const int64_t unit = shared > 0 ? periods_[shared - 1] : 1;
    // Whole warps keep their accesses aligned.
    const int64_t in_warps = round_up(least, unit * warp_lanes / alignment_of(unit, warp_lanes));
    const int64_t stride = in_warps <= round_up(round_up(least, unit), warp_lanes) ? in_warps : round_up(least, unit);
    int64_t memory_bytes = stride * order_.memory_step_bytes;
    int64_t image_bytes = stride * order_.image_step_bytes;
    for (int t = 0; t < shared; ++t) {
      memory_bytes += stride / periods_[t] * order_.terms[t].memory_delta_bytes;
      image_bytes += stride / periods_[t] * order_.terms[t].image_delta_bytes;
    }
    order_.stride = static_cast<int32_t>(stride);
    order_.memory_stride_bytes = static_cast<int32_t>(memory_bytes);
    order_.image_stride_bytes = static_cast<int32_t>(image_bytes);
  }

 private:
  BoxOrder& order_;
  int32_t periods_[max_box_axes] = {};
  int32_t words_ = 1;
  int32_t memory_continued_ = 0;  // the strides that would need no term
  int32_t image_continued_ = 0;
  int64_t reach_bytes_ = 0;
};

}  // namespace

BoxExtents shape_box(const WordProblem& problem, const BoxWish& wish) {
  BoxExtents extents;
  for (int axis = 0; axis < problem.axes.size(); ++axis) extents.push_back(1);
  int64_t words = 1;
  const auto grow = [&](int axis, int64_t most_words, int64_t Axis::* stride) {
    const int64_t others = words / extents[axis];
    const Axis& whole = problem.axes[axis];
    extents[axis] =
        std::max(extents[axis], even_part(whole.extent, std::max<int64_t>(1, most_words / others), whole.*stride));
    words = others * extents[axis];
    return extents[axis] == whole.extent;
  };
  for (const int axis : problem.by_src_stride) {
    // An axis that is only a little longer than the run is taken whole.
    const int64_t whole_words = words * problem.axes[axis].extent;
    const bool nearly = 2 * whole_words <= 3 * wish.in_run_words && whole_words <= wish.words;
    if (problem.is_broadcast(axis) || !grow(axis, nearly ? whole_words : wish.in_run_words, &Axis::src_stride_bytes))
      break;
  }
  for (int axis = 0; axis < problem.axes.size() && grow(axis, wish.words, &Axis::dst_stride_bytes);) ++axis;
  return extents;
}

std::optional<BoxPlan> build_box_plan(const WordProblem& problem, const BoxExtents& extents, int words_per_thread) {
  BoxPlan plan{.extents = extents, .blocks = 1, .word_bytes = problem.word_bytes, .words_per_thread = words_per_thread};
  BoxLayout& layout = plan.layout;
  ImageStrides strides;
  plan.image_bytes = lay_out_image(problem, extents, strides);
  layout.words = 1;
  OrderBuilder in(layout.in);
  OrderBuilder out(layout.out);
  for (int index = 0; index < problem.axes.size(); ++index) {
    const int near = problem.by_src_stride[index];
    const Axis& axis = problem.axes[index];
    if (!in.add(extents[near], problem.axes[near].src_stride_bytes, strides[near]) ||
        !out.add(extents[index], axis.dst_stride_bytes, strides[index])) {
      return std::nullopt;
    }
    layout.words *= extents[index];
    const int64_t boxes = ceil_div(axis.extent, extents[index]);
    if (boxes == 1) continue;
    if (layout.digit_count == max_box_digits || axis.extent > INT32_MAX || boxes > INT32_MAX / plan.blocks) {
      return std::nullopt;
    }
    plan.blocks *= boxes;
    layout.digits[layout.digit_count++] = {Divisor::of(boxes), static_cast<uint32_t>(extents[index]),
                                           static_cast<uint32_t>(axis.extent - extents[index]), axis.src_stride_bytes,
                                           axis.dst_stride_bytes};
  }
  in.finish(words_per_thread);
  out.finish(words_per_thread);
  if (plan.threads() > max_box_threads || plan.image_bytes > 48 << 10) return std::nullopt;
  layout.prefetches = gains_from_prefetching(problem) ? 1 : 0;
  return plan;
}

std::string describe(const BoxPlan& plan) {
  PerAxis shape;
  for (int axis = plan.extents.size() - 1; axis >= 0; --axis) {
    if (plan.extents[axis] > 1 || (axis == 0 && shape.empty())) shape.push_back(plan.extents[axis]);
  }
  return text("  A box has ", shape_text(shape), " words of ", size_text(plan.word_bytes), ", which ", plan.threads(),
              " threads load in the source's order and store in the destination's.\n",
              plan.layout.prefetches != 0 ? "  The destination has gaps, so its sectors are prefetched.\n" : "");
}

}  // namespace cornerturn
