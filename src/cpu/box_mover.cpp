// Moves boxes one after another, through the stages of plan/boxing.hpp, while the next batch of them is prefetched.
// Nearly all boxes have one shape, so a stage's tables are made again only when the shape changes.
#include "cpu/box_mover.hpp"

#include <climits>
#include <cstring>
#include <optional>

#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/staging.hpp"
#include "cpu/tile_mover.hpp"

namespace cornerturn::cpu {
namespace {

struct Box {
  Axes axes;  // with the box's own extents
  Offsets origin;
  int64_t part[max_rank + 1];
};

class ShuffleStage {
 public:
  ShuffleStage(const Shuffle& shuffle, const Kernels& kernels, const std::byte* src_begin, const std::byte* src_end)
      : shuffle_(shuffle), kernels_(kernels) {
    if (shuffle_.span.end - shuffle_.span.begin >= block_bytes) return;
    tail_begin_ = src_end - std::min<int64_t>(src_end - src_begin, block_bytes);
    std::memcpy(tail_, tail_begin_, src_end - tail_begin_);
  }

  // Steps follow the source, so that those of a batch share lines.
  void set_shape(const Axes& axes) {
    AxisOrder order;
    for (int k = shuffle_.whole_axes; k < axes.size(); ++k) {
      if (axes[k].extent > 1) order.push_back(k);
    }
    const auto stride = [&](int k) { return std::abs(axes[k].src_stride_bytes) * shuffle_.step_count(k, axes[k]); };
    std::sort(order.begin(), order.end(), [&](int a, int b) { return stride(a) < stride(b); });
    steps_[0] = {0, 0};
    int64_t count = 1;
    highest_bytes_ = shuffle_.span.begin;
    for (const int k : order) {
      const auto [extent, src_stride_bytes, dst_stride_bytes] = axes[k];
      const int64_t step = shuffle_.step_count(k, axes[k]);
      const int64_t inner = count;
      for (int64_t next = step; next < extent; next += step, count += inner) {
        const int64_t index = std::min(next, extent - step);
        assert(count + inner <= max_box_steps);
        std::transform(steps_, steps_ + inner, steps_ + count,
                       [by = Offsets{index * src_stride_bytes, index * dst_stride_bytes}](Offsets at) {
                         return Offsets{at.src_bytes + by.src_bytes, at.dst_bytes + by.dst_bytes};
                       });
      }
      highest_bytes_ += std::max<int64_t>(0, (extent - step) * src_stride_bytes);
    }
    count_ = count;
  }

  void run(const std::byte* src, std::byte* dst, Lookahead& lookahead) const {
    constexpr int64_t batch = 32;
    const bool reaches_tail = tail_begin_ != nullptr && src + highest_bytes_ >= tail_begin_;
    for (int64_t first = 0; first < count_; first += batch) {
      const std::span steps(steps_ + first, std::min(batch, count_ - first));
      if (!reaches_tail) {
        run_steps(steps, src, dst, lookahead);
        continue;
      }
      SmallVector<Offsets, batch> inside;
      SmallVector<Offsets, batch> in_tail;
      for (const Offsets step : steps) {
        const int64_t at = src + step.src_bytes + shuffle_.span.begin - tail_begin_;
        at < 0 ? inside.push_back(step) : in_tail.push_back({at, step.dst_bytes});
      }
      run_steps({inside.begin(), inside.end()}, src, dst, lookahead);
      run_steps({in_tail.begin(), in_tail.end()}, tail_ - shuffle_.span.begin, dst, lookahead);
    }
  }

 private:
  void run_steps(std::span<const Offsets> steps, const std::byte* src, std::byte* dst, Lookahead& lookahead) const {
    for (const HalfLine* half = shuffle_.halves.begin(); half != shuffle_.halves.end();) {
      const int line_windows = half + 1 != shuffle_.halves.end() ? std::max(half[0].windows, half[1].windows) : INT_MAX;
      const int count = line_windows <= max_line_windows ? 2 : 1;
      lookahead.advance(std::ssize(steps) * count * half_line_bytes);
      (count == 2 ? kernels_.line_shuffles[line_windows] : kernels_.shuffles[half->windows])(half, steps, src, dst);
      half += count;
    }
  }

  const Shuffle& shuffle_;
  const Kernels& kernels_;
  // A window that is longer than its step's source could pass the array's end. It reads this copy of the end instead.
  const std::byte* tail_begin_ = nullptr;
  std::byte tail_[2 * block_bytes] = {};
  int64_t highest_bytes_ = 0;  // where the last step's source begins
  int64_t count_ = 0;
  Offsets steps_[max_box_steps];
};

// A box for copy_runs, whose inner loop is the first axis that is long enough, or else the longest.
AxisGroup with_long_axis_first(const Axes& axes) {
  static constexpr int64_t long_extent = 16;
  const Axis* inner = std::max_element(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
    return std::min(a.extent, long_extent) < std::min(b.extent, long_extent);
  });
  AxisGroup group;
  if (inner != axes.end()) group.add(*inner);
  for (const Axis& axis : axes) {
    if (&axis != inner) group.add(axis);
  }
  return group;
}

class BoxMover {
 public:
  BoxMover(const Tiling& tiling, const std::byte* src, std::byte* dst, Lookahead& lookahead)
      : problem_(tiling.problem),
        boxing_(*tiling.boxing),
        tuning_(tiling.tuning.in_cache()),
        src_(src),
        dst_(dst),
        src_end_(src + tiling.src_span.end),
        lookahead_(lookahead),
        writer_(slots_, boxing_.streamed ? max_slots : 0) {
    if (boxing_.reader != Reader::shuffle) return;
    shuffle_.emplace(boxing_.shuffle, *tuning_.kernels, src + tiling.src_span.begin, src_end_);
  }

  void run(Range boxes) {
    Box box = box_at(boxes.begin);
    Box ahead = box;
    for (int64_t left = boxes.count; left > 0;) {
      const int64_t count = std::min(left, left_in_batch(box));
      left -= count;
      if (boxing_.prefetched && left > 0) {
        for (int64_t i = 0; i < count; ++i) step_on(ahead);
        look_ahead(ahead, ahead.origin.src_bytes != box.origin.src_bytes);
      }
      move_batch(box, count);
    }
    if (boxing_.streamed) {
      writer_.finish();
      fence_streams();
    }
  }

 private:
  static constexpr int64_t max_slots = 256;

  void set_part(Box& box, int k, int64_t part) const {
    const Axis& axis = problem_.axes[k];
    const Cut& cut = boxing_.cuts[k];
    box.origin.src_bytes += (part - box.part[k]) * cut.side * axis.src_stride_bytes;
    box.origin.dst_bytes += (part - box.part[k]) * cut.side * axis.dst_stride_bytes;
    box.part[k] = part;
    box.axes[k].extent = part + 1 < cut.parts ? cut.side : axis.extent - part * cut.side;
  }

  [[nodiscard]] Box box_at(int64_t index) const {
    Box box{problem_.axes, {}, {}};
    for (const int k : boxing_.by_visit) {
      set_part(box, k, index % boxing_.cuts[k].parts);
      index /= boxing_.cuts[k].parts;
    }
    return box;
  }

  void step_on(Box& box) const {
    for (const int k : boxing_.by_visit) {
      const bool wraps = box.part[k] + 1 == boxing_.cuts[k].parts;
      set_part(box, k, wraps ? 0 : box.part[k] + 1);
      if (!wraps) return;
    }
  }

  [[nodiscard]] int64_t left_in_batch(const Box& box) const {
    if (boxing_.batch_parts == 1) return 1;
    const int k = boxing_.by_visit[0];
    return std::min(boxing_.batch_parts - box.part[k] % boxing_.batch_parts, boxing_.cuts[k].parts - box.part[k]);
  }

  // Leaves `box` at the one after them.
  void move_batch(Box& box, int64_t count) {
    const int stages = (boxing_.reader != Reader::none ? 1 : 0) + (boxing_.transposed ? 1 : 0);
    for (int64_t i = 0; i < count; ++i, step_on(box)) {
      const Offsets origin = box.origin;
      const bool is_staged = !set_shape(box.axes) && boxing_.staged && origin.src_bytes == staged_from_bytes_;
      if (i == 0 && boxing_.prefetched) {
        const bool repeats = count > 1 && boxing_.staged && box.axes[boxing_.by_visit[0]].src_stride_bytes == 0;
        const int64_t assembled = (repeats ? 1 : count) - (is_staged ? 1 : 0);
        lookahead_.start(box_bytes_ * (assembled * stages + (boxing_.staged ? count : 0)));
      }
      if (!is_staged) assemble(src_ + origin.src_bytes, boxing_.staged ? staging_.data() : dst_ + origin.dst_bytes);
      staged_from_bytes_ = origin.src_bytes;
      if (boxing_.staged) write(dst_ + origin.dst_bytes);
    }
    if (boxing_.prefetched) lookahead_.finish();
  }

  // Returns whether it changed.
  bool set_shape(const Axes& box) {
    const auto same = [](const Axis& a, const Axis& b) { return a.extent == b.extent; };
    if (box_bytes_ != 0 && std::equal(box.begin(), box.end(), shape_.begin(), same)) return false;
    shape_ = box;
    const int64_t run_bytes = problem_.run_bytes;
    const Problem written = simplify(with_dense(&Axis::src_stride_bytes, box, run_bytes), run_bytes);
    box_bytes_ = written.total_bytes();
    assert(box_bytes_ <= max_box_bytes);
    piece_bytes_ = written.run_bytes;
    pieces_ = with_long_axis_first(written.axes);
    if (boxing_.streamed) {
      // Each piece has a slot, in which the same piece of the next box finds its first line.
      for (int64_t slot = pieces_.extent(); slot < writer_.slot_count; ++slot) writer_.release(slot);
      writer_.slot_count = std::min(pieces_.extent(), max_slots);
    }
    if (shuffle_) shuffle_->set_shape(boxing_.read_axes(box, run_bytes));
    if (boxing_.reader == Reader::runs) {
      const Problem read = simplify(boxing_.read_axes(box, run_bytes), run_bytes);
      runs_ = with_long_axis_first(read.axes);
      read_run_bytes_ = read.run_bytes;
    }
    if (boxing_.transposed) {
      tiles_.plan(simplify(boxing_.transposed_axes(box, run_bytes), run_bytes), tuning_);
    }
    return true;
  }

  // For the batch that starts with this box.
  void look_ahead(const Box& box, bool reads) {
    Axes batch = box.axes;
    if (const int64_t parts = left_in_batch(box); parts > 1) {
      const int k = boxing_.by_visit[0];
      const int64_t side = boxing_.cuts[k].side;
      batch[k].extent = std::min(parts * side, problem_.axes[k].extent - box.part[k] * side);
    }
    constexpr int64_t short_bytes = 3 * line_bytes;
    const AxisOrder by_dst = in_order(batch.size());
    const Ranges src(batch, boxing_.by_source, &Axis::src_stride_bytes, problem_.run_bytes, line_bytes);
    const Ranges dst(batch, by_dst, &Axis::dst_stride_bytes, problem_.run_bytes, line_bytes);
    const bool by_lines = src.bytes() < short_bytes || (!boxing_.streamed && dst.bytes() < short_bytes);
    const auto add = [&](const std::byte* origin, const Ranges& ranges, const AxisOrder& order,
                         int64_t Axis::* stride) {
      AxisGroup outer;
      for (int i = ranges.inner_axes; i < order.size(); ++i) {
        const Axis& axis = batch[order[i]];
        if (axis.extent > 1) outer.add({axis.extent, axis.*stride, 0});
      }
      outer.for_each_stretch({0, outer.extent()}, [&](Stretch stretch) {
        const std::byte* const first = origin + ranges.span.begin + stretch.src_offset_bytes;
        const int64_t stride_bytes = outer.first().src_stride_bytes;
        by_lines ? lookahead_.add_lines(first, ranges.bytes(), stride_bytes, stretch.count)
                 : lookahead_.add(first, ranges.bytes(), stride_bytes, stretch.count);
      });
    };
    if (reads) add(src_ + box.origin.src_bytes, src, boxing_.by_source, &Axis::src_stride_bytes);
    if (!boxing_.streamed) add(dst_ + box.origin.dst_bytes, dst, by_dst, &Axis::dst_stride_bytes);
  }

  void assemble(const std::byte* src, std::byte* dst) {
    std::byte* const read_into = boxing_.transposed ? packed_.data() : dst;
    if (shuffle_) shuffle_->run(src, read_into, lookahead_);
    if (boxing_.reader == Reader::runs) copy_runs(runs_, read_run_bytes_, src, read_into, *tuning_.kernels, lookahead_);
    if (!boxing_.transposed) return;
    const bool packed = boxing_.reader != Reader::none;
    tiles_.tiling.src_span.end = packed ? max_box_bytes + line_bytes : src_end_ - src;
    move_block(tiles_, packed ? packed_.data() : src, dst, lookahead_);
  }

  void write(std::byte* dst) {
    if (!boxing_.streamed) return copy_runs(pieces_, piece_bytes_, staging_.data(), dst, *tuning_.kernels, lookahead_);
    const Axis& axis = pieces_.first();
    writer_.next_slot = 0;
    pieces_.for_each_stretch({0, pieces_.extent()}, [&](Stretch pieces) {
      tuning_.kernels->stream(writer_,
                              {staging_.data() + pieces.src_offset_bytes, dst + pieces.dst_offset_bytes, piece_bytes_,
                               pieces.count, axis.src_stride_bytes, axis.dst_stride_bytes},
                              lookahead_);
    });
  }

  const Problem& problem_;
  const Boxing& boxing_;
  const Tuning tuning_;
  const std::byte* src_;
  std::byte* dst_;
  const std::byte* src_end_;

  // For boxes of this shape:
  Axes shape_;
  int64_t box_bytes_ = 0;
  std::optional<ShuffleStage> shuffle_;
  AxisGroup runs_;
  int64_t read_run_bytes_ = 0;
  BlockTiles tiles_;
  AxisGroup pieces_;  // from the staging buffer to the result
  int64_t piece_bytes_ = 0;

  int64_t staged_from_bytes_ = 0;  // the origin of the last box in the source
  Lookahead& lookahead_;
  WriterSlots<max_slots> slots_;
  LineWriter writer_;
  Staging<max_box_bytes> packed_;
  Staging<max_box_bytes> staging_;
};

}  // namespace

void move_boxes(const Tiling& tiling, const std::byte* src, std::byte* dst, Range boxes, Lookahead& lookahead) {
  BoxMover(tiling, src, dst, lookahead).run(boxes);
}

void move_boxes(const Tiling& tiling, const std::byte* src, std::byte* dst, Range boxes) {
  Lookahead lookahead;
  move_boxes(tiling, src, dst, boxes, lookahead);
}

}  // namespace cornerturn::cpu
