#include "cpu/plan/boxing.hpp"

#include <numeric>

#include "cpu/plan/grouping.hpp"

namespace cornerturn::cpu {
namespace {

constexpr int64_t few_ranges = 4;

AxisOrder order_by_source(const Axes& axes) {
  const auto stride = [&](int k) { return std::abs(axes[k].src_stride_bytes); };
  AxisOrder order;
  for (int k = 0; k < axes.size(); ++k) {
    if (stride(k) == 0) continue;
    order.push_back(k);
    for (int* at = &order.back(); at != order.begin() && stride(at[-1]) > stride(k); --at) std::swap(at[-1], at[0]);
  }
  return order;
}

int64_t volume_bytes(const Axes& axes, int64_t run_bytes) {
  for (const Axis& axis : axes) run_bytes *= axis.extent;
  return run_bytes;
}

// Where the source's fastest axes are the result's too, it may pay to leave them to the transposition's rows.
AxisOrder with_first_line_last(const AxisOrder& order, const Problem& problem) {
  const Axes dense = with_dense(&Axis::dst_stride_bytes, problem.axes, problem.run_bytes);
  AxisOrder moved;
  for (const bool in_first_line : {false, true}) {
    for (const int k : order) {
      if ((dense[k].dst_stride_bytes < line_bytes) == in_first_line) moved.push_back(k);
    }
  }
  return moved;
}

Ranges contiguous_in_dst(const Axes& axes, int64_t run_bytes) {
  return {axes, in_order(axes.size()), &Axis::dst_stride_bytes, run_bytes, 1};
}

double shuffle_cycles(const Shuffle& shuffle, const Axes& axes, const Tuning& tuning) {
  if (!shuffle.exists()) return impossible_cycles;
  double cycles = 0;
  for (const HalfLine& half : shuffle.halves) cycles += tuning.block_cycles + tuning.window_cycles * half.windows;
  // Windows wait for new lines all the time if a step leaps through the source.
  if (shuffle.next_count > 1 && std::abs(axes[shuffle.whole_axes].src_stride_bytes) >= 2 * line_bytes)
    cycles *= tuning.far_window_factor;
  return cycles * half_line_bytes / static_cast<double>(shuffle.step_bytes);
}

// Sets the reader and what it costs. A shuffle cannot write a result with gaps itself, which costs it some more.
void choose_reader(Boxing& boxing, const Problem& problem, const Tuning& tuning, double shuffle_extra_cycles) {
  const Axes axes = boxing.read_axes(problem.axes, problem.run_bytes);
  const bool line_each =
      !axes.empty() && std::abs(axes[0].src_stride_bytes) >= line_bytes && problem.run_bytes < block_bytes;
  boxing.reader = Reader::runs;
  boxing.cycles_per_block = cycles_by_runs(problem.run_bytes, tuning) * (line_each ? 2 : 1);
  if (!axes.empty() && is_fill(axes[0], problem.run_bytes)) boxing.cycles_per_block = tuning.block_cycles;
  const double least_cycles = tuning.block_cycles + tuning.window_cycles + shuffle_extra_cycles;
  if (tuning.kernels->shuffles[1] == nullptr || boxing.cycles_per_block <= least_cycles) return;
  boxing.shuffle = Shuffle(axes, problem.run_bytes);
  const double cycles = shuffle_cycles(boxing.shuffle, axes, tuning) + shuffle_extra_cycles;
  if (cycles >= boxing.cycles_per_block) return;
  boxing.reader = Reader::shuffle;
  boxing.cycles_per_block = cycles;
}

double transposition_cycles(const Boxing& boxing, const Problem& problem, const Tuning& tuning) {
  Grouping grouping;
  group_axes(grouping, simplify(boxing.transposed_axes(problem.axes, problem.run_bytes), problem.run_bytes), tuning);
  return grouping.words != nullptr ? grouping.cycles_per_block(tuning) : impossible_cycles;
}

// Grows a box from its least size, by doubling it along whichever side of the move saves more memory traffic.
class BoxGrower {
 public:
  BoxGrower(const Boxing& boxing, const Problem& problem, const Tuning& tuning)
      : boxing_(boxing),
        problem_(problem),
        tuning_(tuning),
        by_dst_(in_order(problem.axes.size())),
        box_(problem.axes) {
    for (Axis& axis : box_) axis.extent = 1;
    if (boxing.reader == Reader::shuffle) {
      const AxisOrder& order = boxing.transposed ? boxing.by_packing : by_dst_;
      for (int i = 0; i < order.size(); ++i)
        box_[order[i]].extent = boxing.shuffle.step_count(i, problem.axes[order[i]]);
    }
    step_ = box_;
  }

  void grow() {
    for (double last_cost = impossible_cycles;;) {
      int best_axis = -1;
      int64_t best_side = 0;
      double best_cost = 0;
      for (const AxisOrder* order : {&by_dst_, &boxing_.by_source}) {
        const int* k = std::find_if(order->begin(), order->end(), [&](int axis) { return !is_whole(axis); });
        if (k == order->end()) continue;
        const int64_t side = box_[*k].extent;
        const int64_t extent = problem_.axes[*k].extent;
        for (const int64_t wider : {extent <= 3 * side ? extent : 2 * side, 2 * side}) {
          box_[*k].extent = std::min(wider, extent);
          const double cost = traffic_per_byte();
          const bool is_large = volume_bytes(box_, problem_.run_bytes) > tuning_.plain_box_bytes;
          if (cost == 0 || (is_large && cost > last_cost * (1 - tuning_.box_gain))) continue;
          if (best_axis < 0 || cost < best_cost) {
            best_axis = *k;
            best_side = box_[*k].extent;
            best_cost = cost;
          }
          break;
        }
        box_[*k].extent = side;
      }
      if (best_axis < 0) return;
      box_[best_axis].extent = best_side;
      last_cost = best_cost;
    }
  }

  // Parts are near equal, whole steps, and whole lines of the result where that costs little.
  [[nodiscard]] Cut cut(int k) const {
    const Axis& axis = problem_.axes[k];
    if (is_whole(k)) return {axis.extent, 1};
    const int64_t step = step_[k].extent;
    const int64_t lines = std::lcm(step, line_bytes / alignment_of(axis.dst_stride_bytes, line_bytes));
    const int64_t unit = box_[k].extent % lines == 0 ? lines : step;
    const int64_t side = round_up(ceil_div(axis.extent, ceil_div(axis.extent, box_[k].extent)), unit);
    // A rest that is shorter than a step joins the part before it.
    return {side, ceil_div(axis.extent - step + 1, side)};
  }

 private:
  [[nodiscard]] bool is_whole(int k) const { return box_[k].extent == problem_.axes[k].extent; }

  [[nodiscard]] Ranges src_ranges() const {
    return {box_, boxing_.by_source, &Axis::src_stride_bytes, problem_.run_bytes, line_bytes};
  }
  [[nodiscard]] Ranges dst_ranges() const {
    return {box_, by_dst_, &Axis::dst_stride_bytes, problem_.run_bytes, line_bytes};
  }

  // The bytes moved for each byte of the box, with a toll for each jump. It is 0 if the box is too large.
  [[nodiscard]] double traffic_per_byte() const {
    int64_t most_bytes = problem_.run_bytes;
    int64_t steps = 1;
    for (int k = 0; k < box_.size(); ++k) {
      const int64_t step = step_[k].extent;
      const int64_t rest = is_whole(k) ? 0 : problem_.axes[k].extent % step;
      most_bytes *= box_[k].extent + rest;
      if (!boxing_.transposed || box_[k].src_stride_bytes != 0) steps *= ceil_div(box_[k].extent + rest, step);
    }
    if (most_bytes > max_box_bytes || (boxing_.reader == Reader::shuffle && steps > max_box_steps)) return 0;
    const Ranges src = src_ranges();
    const Ranges dst = dst_ranges();
    const int64_t bytes = volume_bytes(box_, problem_.run_bytes);
    if (bytes > tuning_.box_bytes ||
        std::max(src.count * (src.bytes() + line_bytes), dst.count * dst.bytes()) > tuning_.box_reach_bytes) {
      return 0;
    }
    return static_cast<double>(src.count * (src.bytes() + tuning_.src_jump_bytes) +
                               dst.count * (dst.bytes() + tuning_.dst_jump_bytes)) /
           static_cast<double>(bytes);
  }

  const Boxing& boxing_;
  const Problem& problem_;
  const Tuning& tuning_;
  const AxisOrder by_dst_;
  Axes box_;
  Axes step_;
};

// Batches are near equal, because a short one leaves no time to prefetch a long one.
int64_t count_batch_parts(const Boxing& boxing, const Axes& box, const Ranges& src, const Ranges& dst,
                          const Tuning& tuning) {
  const int k = boxing.by_visit[0];
  const auto touched_bytes = [](const Ranges& side) { return side.count * std::max(side.bytes(), line_bytes); };
  const int64_t added_bytes =
      (box[k].src_stride_bytes == 0 ? 0 : touched_bytes(src)) + (boxing.streamed ? 0 : touched_bytes(dst));
  const int64_t parts = boxing.cuts[k].parts;
  if (added_bytes == 0) return parts;
  return ceil_div(parts, ceil_div(parts, std::max<int64_t>(1, tuning.batch_bytes / added_bytes)));
}

}  // namespace

AxisOrder in_order(int count) {
  AxisOrder order;
  for (int k = 0; k < count; ++k) order.push_back(k);
  return order;
}

Axes with_dense(int64_t Axis::* stride, Axes axes, int64_t run_bytes) {
  for (Axis& axis : axes) {
    axis.*stride = run_bytes;
    run_bytes *= axis.extent;
  }
  return axes;
}

Ranges::Ranges(const Axes& box, const AxisOrder& order, int64_t Axis::* stride, int64_t run_bytes,
               int64_t least_gap_bytes)
    : span{0, run_bytes} {
  for (; inner_axes < order.size(); ++inner_axes) {
    const Axis& axis = box[order[inner_axes]];
    if (axis.extent > 1 && std::abs(axis.*stride) >= bytes() + least_gap_bytes) break;
    (axis.*stride < 0 ? span.begin : span.end) += (axis.extent - 1) * axis.*stride;
  }
  for (int i = inner_axes; i < order.size(); ++i) count *= box[order[i]].extent;
}

int64_t Boxing::box_count() const {
  int64_t count = 1;
  for (const Cut& cut : cuts) count *= cut.parts;
  return count;
}

Axes Boxing::read_axes(const Axes& box, int64_t run_bytes) const {
  if (!transposed) return staged ? with_dense(&Axis::dst_stride_bytes, box, run_bytes) : box;
  Axes axes;
  for (const int k : by_packing) axes.push_back(box[k]);
  return with_dense(&Axis::dst_stride_bytes, axes, run_bytes);
}

Axes Boxing::transposed_axes(const Axes& box, int64_t run_bytes) const {
  Axes axes = staged ? with_dense(&Axis::dst_stride_bytes, box, run_bytes) : box;
  if (reader == Reader::none) return axes;
  for (const int k : by_packing) {
    axes[k].src_stride_bytes = run_bytes;
    run_bytes *= axes[k].extent;
  }
  return axes;
}

Boxing choose_stages(const Problem& problem, const Tuning& tuning, bool large) {
  const int64_t piece_bytes = contiguous_in_dst(problem.axes, problem.run_bytes).bytes();
  const bool gapped = piece_bytes < tuning.streamed_piece_bytes;
  const double scatter_cycles = gapped ? cycles_by_runs(piece_bytes, tuning) : 0;
  Boxing best;
  best.by_source = order_by_source(problem.axes);
  best.prefetched = large;
  best.staged = best.streamed = large && !gapped && tuning.kernels->stream != nullptr;
  Boxing transposing = best;
  choose_reader(best, problem, tuning, scatter_cycles);

  transposing.transposed = true;
  transposing.staged = transposing.staged || gapped;
  if (best.cycles_per_block <= scatter_cycles + tuning.transposition_cycles / 2) return best;
  const auto consider = [&] {
    transposing.cycles_per_block += scatter_cycles + transposition_cycles(transposing, problem, tuning);
    if (transposing.cycles_per_block < best.cycles_per_block) best = transposing;
  };
  transposing.reader = Reader::none;
  consider();
  const auto consider_packing = [&](const AxisOrder& order) {
    if (best.cycles_per_block <= scatter_cycles + tuning.transposition_cycles + tuning.block_cycles) return;
    transposing.by_packing = order;
    choose_reader(transposing, problem, tuning, 0);
    // A broadcast is packed once.
    if (order.size() < problem.axes.size()) transposing.cycles_per_block /= 2;
    transposing.cycles_per_block += tuning.packing_cycles;
    consider();
  };
  consider_packing(transposing.by_source);
  const AxisOrder other = with_first_line_last(transposing.by_source, problem);
  if (!std::ranges::equal(other, transposing.by_source)) consider_packing(other);
  return best;
}

void cut_into_boxes(Boxing& boxing, const Problem& problem, const Tuning& tuning) {
  BoxGrower grower(boxing, problem, tuning);
  grower.grow();
  Axes box = problem.axes;
  for (int k = 0; k < box.size(); ++k) {
    boxing.cuts.push_back(grower.cut(k));
    box[k].extent = boxing.cuts[k].side;
  }
  const Ranges pieces = contiguous_in_dst(box, problem.run_bytes);
  const Ranges src(box, boxing.by_source, &Axis::src_stride_bytes, problem.run_bytes, line_bytes);
  const Ranges dst(box, in_order(box.size()), &Axis::dst_stride_bytes, problem.run_bytes, line_bytes);
  // Each box continues the lines of the last. With long pieces, or slow stages, that matters less than finding a box
  // staged already.
  const bool repeats = std::ranges::any_of(
      in_order(box.size()), [&](int k) { return box[k].src_stride_bytes == 0 && boxing.cuts[k].parts > 1; });
  const bool repeats_first = repeats && (pieces.bytes() >= tuning.long_run_bytes ||
                                         (boxing.staged && boxing.cycles_per_block > 2 * tuning.transposition_cycles));
  if (pieces.bytes() < (repeats_first ? tuning.long_run_bytes : tuning.streamed_piece_bytes)) boxing.streamed = false;
  // The hardware follows a few long ranges better than prefetches do, unless bursts of streaming stores interrupt them.
  // Those gain little where most of the traffic is the source's.
  if (!boxing.transposed && src.count == 1 && dst.count == 1 && src.bytes() + line_bytes >= 2 * dst.bytes()) {
    boxing.streamed = boxing.staged = false;
  }
  if (!boxing.streamed && src.count <= few_ranges && dst.count == 1) boxing.prefetched = false;
  // A shuffle writes no gaps. It also comes back to each line, which many others in its cache set would push out.
  if (boxing.reader == Reader::shuffle && !boxing.transposed &&
      (pieces.bytes() < boxing.shuffle.step_bytes || pieces.count > 2 * few_ranges)) {
    boxing.staged = true;
  }
  for (const bool first : {true, false}) {
    for (int k = 0; k < box.size(); ++k) {
      if (boxing.cuts[k].parts > 1 && first == (repeats_first && box[k].src_stride_bytes == 0)) {
        boxing.by_visit.push_back(k);
      }
    }
  }
  if (boxing.prefetched && !boxing.by_visit.empty())
    boxing.batch_parts = count_batch_parts(boxing, box, src, dst, tuning);
}

}  // namespace cornerturn::cpu
