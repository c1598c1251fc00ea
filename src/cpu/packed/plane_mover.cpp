// Moves the boxes of planes.hpp, by each of its routes.
#include "cpu/packed/plane_mover.hpp"

#include <cstring>
#include <memory>
#include <vector>

#include "cpu/box_mover.hpp"
#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/packed/trades.hpp"
#include "cpu/staging.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile_mover.hpp"

namespace cornerturn::cpu {
namespace {

constexpr int64_t max_held_lines = 4096;  // one for each of a box's rows in the destination
constexpr int64_t ahead_bytes = 4096;

struct PlaneJob {
  const Planes& planes;
  const std::byte* src;
  std::byte* dst;
  const PackedTuning& tuning;
  bool streamed;
};

class LineBuffer {
 public:
  explicit LineBuffer(int64_t bytes) : memory_(new std::byte[bytes + line_bytes]) {}

  [[nodiscard]] std::byte* data() const { return memory_.get() + -address_of(memory_.get()) % line_bytes; }

 private:
  std::unique_ptr<std::byte[]> memory_;
};

// Where traded groups go. The first of them starts at `first`.
struct TradedPlaces {
  std::byte* first;
  int64_t group_bytes;
  int64_t plane_bytes;
  int64_t line_step_bytes = line_bytes;
};

class Trader {
 public:
  explicit Trader(const PlaneJob& job)
      : planes_(job.planes),
        src_(job.src),
        src_end_bytes_(planes_.packing.src_span().end),
        trade_(trade_kernel(planes_.packing.bits, *job.tuning.moves.kernels)),
        row_bytes_(planes_.route == PlaneRoute::gathered ? 0 : planes_.plane_bytes + line_bytes),
        spare_rows_((planes_.count + 1) * row_bytes_) {}

  // Trades some groups of one of a box's matrices, which starts at `bit` in the source.
  void from_source(const SquareBox& box, int64_t bit, const TradedPlaces& to, Range groups, int64_t ahead_groups) {
    const int count = planes_.count;
    const int64_t stride_bits = planes_.rows.src_stride_bits;
    TradedRows job{.skips = planes_.skips_bits,
                   .bytes = box.ranges[byte_axis].count,
                   .from_step_bytes = count * stride_bits / 8,
                   .to_step_bytes = to.group_bytes,
                   .to_line_bytes = to.line_step_bytes,
                   .ahead_bytes = ahead_groups * count * stride_bits / 8};
    for (int64_t group = groups.begin, end = groups.begin + groups.count; group < end; group += job.groups) {
      const int64_t rows_left = planes_.rows.extent - (box.ranges[group_axis].begin + group) * count;
      const int64_t first_bit = bit + group * count * stride_bits;
      const auto is_plain = [&](int64_t some) {
        const int64_t last_bit = first_bit + (some * count - 1) * stride_bits;
        return some * count <= rows_left && is_readable(std::max(first_bit, last_bit) >> 3);
      };
      for (job.groups = end - group; job.groups > 1 && !is_plain(job.groups);) job.groups /= 2;
      for (int i = 0; i < count; ++i) {
        const int64_t row_bit = first_bit + i * stride_bits;
        job.from[place_of(i)] = i < rows_left ? readable_row(row_bit >> 3, i) : spare_rows_.data();
        job.skipped_bits[i] = static_cast<int>(row_bit & 7);
        job.to[place_of(i)] = to.first + (group - groups.begin) * to.group_bytes + i * to.plane_bytes;
      }
      trade_(job);
    }
  }

  void in_place(std::byte* buffer) const {
    TradedRows job{.bytes = planes_.plane_bytes, .groups = 1};
    for (int i = 0; i < planes_.count; ++i)
      job.from[place_of(i)] = job.to[place_of(i)] = buffer + i * planes_.plane_bytes;
    trade_(job);
  }

 private:
  // Where a byte's first value is its highest, the rows of a square come in reverse, and so do its planes.
  [[nodiscard]] int place_of(int index) const { return planes_.packing.high_first ? planes_.count - 1 - index : index; }

  // The kernel reads whole lines, so a row next to the source's end is copied first.
  [[nodiscard]] bool is_readable(int64_t offset_bytes) const { return offset_bytes + row_bytes_ <= src_end_bytes_; }
  const std::byte* readable_row(int64_t offset_bytes, int i) {
    if (is_readable(offset_bytes)) return src_ + offset_bytes;
    return std::copy(src_ + offset_bytes, src_ + src_end_bytes_, &spare_rows_[(i + 1) * row_bytes_]) -
           (src_end_bytes_ - offset_bytes);
  }

  const Planes& planes_;
  const std::byte* src_;
  int64_t src_end_bytes_;
  TradeKernel trade_;
  int64_t row_bytes_;
  std::vector<std::byte> spare_rows_;  // one of zeros, and one for each row of a square
};

// A strip is one line's worth of columns of one plane, and a share is some of a box's groups. Each strip that has been
// transposed and written makes room for a share of the next box: so reads and writes reach memory together, and one
// buffer serves both boxes. It is a square of cells, whose rows and columns change roles with each box.
//
//   even turn        strip 0  strip 1        odd turn         share 0  share 1
//         share 0  |        |        |             strip 0  |        |        |
//         share 1  |        |        |             strip 1  |        |        |
//
// Where the destination's rows share bytes, all those of a plane start at the same bit. So a strip is first shifted by
// that much, with the help of one more group.
class StripMover {
 public:
  explicit StripMover(const PlaneJob& job)
      : job_(job),
        planes_(job.planes),
        trader_(job),
        buffer_(strips_ * cell_steps_bytes_[1]),
        writer_(slots_, job.streamed ? std::min(planes_.count * planes_.plane_bytes, max_held_lines) : 1) {
    for (int turn = 0; turn < 2; ++turn) {
      for (int64_t k = 0; k <= pitch_bytes_; ++k) {
        const int64_t group = std::min(k, strips_ * share_groups_ - 1);  // Strips are transposed in whole lines.
        src_rows_[turn][k] = group / share_groups_ * cell_steps_bytes_[turn] + group % share_groups_ * line_bytes;
      }
    }
    for (int64_t k = 0; k < line_bytes; ++k) staged_cols_[k] = k * pitch_bytes_;
  }

  void run(Range boxes) {
    const int64_t ahead_groups = ceil_div(job_.tuning.strip_ahead_rows, planes_.count);
    SquareBox box = planes_.box(boxes.begin);
    for (int64_t share = 0; share < strips_; ++share) trade(box, share, 1, ahead_groups);
    for (int64_t done = 1; done <= boxes.count; ++done) {
      const bool has_next = done < boxes.count;
      const SquareBox next = planes_.box(boxes.begin + done % boxes.count);
      for (int64_t strip = 0; strip < strips_; ++strip) {
        if (has_next && job_.streamed && job_.tuning.writing_prefetches) look_ahead(next, groups_of(next, strip));
        write_strip(box, strip, done % 2);
        lookahead_.finish();
        if (has_next) trade(next, strip, 1 - done % 2, ahead_groups);
      }
      box = next;
    }
    writer_.finish();
    fence_streams();
  }

 private:
  [[nodiscard]] Range groups_of(const SquareBox& box, int64_t share) const {
    const int64_t end = box.ranges[group_axis].count + (planes_.shares_bytes ? 1 : 0);
    return {share * share_groups_, std::clamp<int64_t>(end - share * share_groups_, 0, share_groups_)};
  }

  void trade(const SquareBox& box, int64_t share, int64_t turn, int64_t ahead_groups) {
    const int64_t strip_step_bytes = cell_steps_bytes_[1 - turn];
    const TradedPlaces to{buffer_.data() + share * cell_steps_bytes_[turn], line_bytes, strip_step_bytes,
                          planes_.count * strip_step_bytes};
    trader_.from_source(box, box.src_bit, to, groups_of(box, share), ahead_groups);
  }

  void look_ahead(const SquareBox& box, Range groups) {
    const int64_t stride_bytes = planes_.axes[group_axis].src_stride_bits / 8;
    const std::byte* first = job_.src + (box.src_bit >> 3) + groups.begin * stride_bytes;
    const int64_t bytes = box.ranges[byte_axis].count + (planes_.skips_bits ? 1 : 0);
    if (!planes_.skips_bits) {
      lookahead_.add_lines(first, bytes, stride_bytes / planes_.count, groups.count * planes_.count);
    } else {
      for (int i = 0; i < planes_.count; ++i) {
        lookahead_.add_lines(first + (i * planes_.rows.src_stride_bits >> 3), bytes, stride_bytes, groups.count);
      }
    }
  }

  void write_strip(const SquareBox& box, int64_t strip, int64_t turn) {
    const int64_t plane = strip % planes_.count;
    const int64_t first_byte = strip / planes_.count * line_bytes;
    const Range groups = box.ranges[group_axis];
    const SquareAxis& bytes = planes_.axes[byte_axis];
    const int64_t bit = box.dst_bit + first_byte * bytes.dst_stride_bits + plane * planes_.columns.dst_stride_bits;
    const auto skipped_bits = static_cast<int>(-bit & 7);
    const int64_t row_bytes = planes_.shares_bytes ? (planes_.rows.extent * planes_.packing.bits - skipped_bits) >> 3
                                                   : planes_.axes[group_axis].extent;
    const int64_t plane_end = ceil_div(planes_.columns.extent - plane, planes_.count) - box.ranges[byte_axis].begin;
    const Pieces pieces{staging_.data(),
                        job_.dst + ((bit + skipped_bits) >> 3),
                        std::min(groups.count, row_bytes - groups.begin),
                        std::min(line_bytes, std::min(plane_end, box.ranges[byte_axis].count) - first_byte),
                        pitch_bytes_,
                        bytes.dst_stride_bits / 8};
    if (pieces.bytes <= 0 || pieces.count <= 0) return;
    std::byte* from = buffer_.data() + strip * cell_steps_bytes_[1 - turn];
    if (skipped_bits != 0) shift_across(from, src_rows_[turn], pieces.bytes, skipped_bits);
    const Kernels& kernels = *job_.tuning.moves.kernels;
    const Tile tile{from,
                    staging_.data(),
                    &no_offset,
                    &no_offset,
                    src_rows_[turn],
                    staged_cols_,
                    1,
                    round_up(pieces.bytes, line_bytes),
                    line_bytes,
                    1,
                    1,
                    1,
                    &lookahead_};
    lookahead_.start(2 * line_bytes * pieces.bytes);
    move_tile(tile, kernels, kernels.words_for(1), {nullptr, true, true});
    if (job_.streamed && kernels.stream != nullptr) {
      writer_.next_slot = strip * line_bytes % writer_.slot_count;
      return kernels.stream(writer_, pieces, lookahead_);
    }
    for (int64_t k = 0; k < pieces.count; ++k) {
      std::memcpy(pieces.dst + k * pieces.dst_stride_bytes, pieces.src + k * pitch_bytes_, pieces.bytes);
    }
  }

  const PlaneJob& job_;
  const Planes& planes_;
  int64_t pitch_bytes_ = round_up(planes_.axes[group_axis].side, line_bytes);
  Trader trader_;
  int64_t strips_ = planes_.plane_bytes / line_bytes * planes_.count;
  int64_t share_groups_ = ceil_div(planes_.axes[group_axis].side + (planes_.shares_bytes ? 1 : 0), strips_);
  // Along the square's rows, and down its columns.
  int64_t cell_steps_bytes_[2] = {share_groups_ * line_bytes, odd_lines(strips_ * share_groups_ * line_bytes)};
  LineBuffer buffer_;
  int64_t src_rows_[2][max_strip_groups + 1];
  int64_t staged_cols_[line_bytes];
  Staging<max_strip_groups * line_bytes> staging_;
  WriterSlots<max_held_lines> slots_;
  LineWriter writer_;
  Lookahead lookahead_;
};

// Leaves the bytes to the general planner.
class PlaneBoxMover {
 public:
  explicit PlaneBoxMover(const PlaneJob& job)
      : job_(job), planes_(job.planes), trader_(job), buffer_(planes_.buffer_bytes) {}

  void run(Range boxes) {
    for (int64_t index = boxes.begin; index < boxes.begin + boxes.count; ++index) {
      const SquareBox box = planes_.box(index);
      planes_.route == PlaneRoute::gathered ? gather_and_trade(box) : trade_from_source(box);
      for (const Part& part : parts_of(box, byte_axis, planes_.columns.extent)) {
        const int64_t bit = box.dst_bit + part.range.begin * planes_.axes[byte_axis].dst_stride_bits;
        permute_bytes(axes_of(box, part, &SquareAxis::dst_stride_bits, planes_.columns.dst_stride_bits),
                      buffer_at(part), job_.dst + (bit >> 3), job_.streamed);
      }
    }
  }

 private:
  // The first planes, for part of a box's range along one axis.
  struct Part {
    int axis;
    Range range;
    int64_t planes;
  };

  // The squares along `axis` that lie within its `extent` rows or columns, and then one that lies across their end.
  [[nodiscard]] SmallVector<Part, 2> parts_of(const SquareBox& box, int axis, int64_t extent) const {
    const Range range = box.ranges[axis];
    const int64_t left = std::clamp<int64_t>(extent - range.begin * planes_.count, 0, range.count * planes_.count);
    SmallVector<Part, 2> parts;
    if (left >= planes_.count) parts.push_back({axis, {0, left / planes_.count}, planes_.count});
    if (left % planes_.count != 0) parts.push_back({axis, {left / planes_.count, 1}, left % planes_.count});
    return parts;
  }

  // From the buffer to the side whose strides are `stride` and `plane_stride_bits`.
  [[nodiscard]] Axes axes_of(const SquareBox& box, const Part& part, int64_t SquareAxis::* stride,
                             int64_t plane_stride_bits) const {
    Axes axes{{part.planes, planes_.plane_bytes, plane_stride_bits / 8}};
    for (int k = 0; k < box.ranges.size(); ++k) {
      const SquareAxis& axis = planes_.axes[k];
      axes.push_back(
          {k == part.axis ? part.range.count : box.ranges[k].count, axis.buffer_stride_bytes, axis.*stride / 8});
    }
    return axes;
  }

  [[nodiscard]] std::byte* buffer_at(const Part& part) const {
    return buffer_.data() + part.range.begin * planes_.axes[part.axis].buffer_stride_bytes;
  }

  void permute_bytes(const Axes& axes, const std::byte* from, std::byte* to, bool streamed) const {
    const Problem problem = simplify(axes, 1);
    from += problem.src_origin_bytes;
    to += problem.dst_origin_bytes;
    Tuning tuning = job_.tuning.moves;
    if (!streamed) tuning.stream_from_bytes = tuning.stream_crowded_from_bytes = INT64_MAX;
    Tiling tiling = plan_tiling(problem, address_of(to), tuning, streamed ? INT64_MAX : 0);
    tiling.prefetched = false;
    if (tiling.boxing) return move_boxes(tiling, from, to, {0, tiling.boxing->box_count()});
    move_tiles(tiling, from, to, {0, tiling.tile_count()});
  }

  void trade_from_source(const SquareBox& box) {
    AxisGroup matrices;
    for (int k = group_axis + 1; k < box.ranges.size(); ++k) {
      matrices.add({box.ranges[k].count, planes_.axes[k].src_stride_bits, planes_.axes[k].buffer_stride_bytes});
    }
    const Axis& step = matrices.first();
    matrices.for_each_stretch({0, matrices.extent()}, [&](Stretch stretch) {
      for (int64_t k = 0; k < stretch.count; ++k) {
        trader_.from_source(box, box.src_bit + stretch.src_offset_bytes + k * step.src_stride_bytes,
                            {buffer_.data() + stretch.dst_offset_bytes + k * step.dst_stride_bytes,
                             planes_.axes[group_axis].buffer_stride_bytes, planes_.plane_bytes},
                            {0, box.ranges[group_axis].count},
                            ceil_div(ahead_bytes, planes_.count * planes_.plane_bytes));
      }
    });
  }

  void gather_and_trade(const SquareBox& box) const {
    const Range groups = box.ranges[group_axis];
    if ((groups.begin + groups.count) * planes_.count > planes_.rows.extent) {
      std::memset(buffer_.data(), 0, planes_.buffer_bytes);
    }
    for (const Part& part : parts_of(box, group_axis, planes_.rows.extent)) {
      Axes axes = axes_of(box, part, &SquareAxis::src_stride_bits, planes_.rows.src_stride_bits);
      for (Axis& axis : axes) std::swap(axis.src_stride_bytes, axis.dst_stride_bytes);
      const int64_t bit = box.src_bit + part.range.begin * planes_.axes[group_axis].src_stride_bits;
      permute_bytes(axes, job_.src + (bit >> 3), buffer_at(part), false);
    }
    trader_.in_place(buffer_.data());
  }

  const PlaneJob& job_;
  const Planes& planes_;
  Trader trader_;
  LineBuffer buffer_;
};

template <class Mover>
void run_movers(const PlaneJob& job, int threads) {
  // All memory is allocated before any byte is written.
  std::vector<std::unique_ptr<Mover>> movers(threads);
  for (auto& mover : movers) mover = std::make_unique<Mover>(job);
  share_out(job.planes.box_count(), threads, [&](Range boxes, int thread) { movers[thread]->run(boxes); });
}

}  // namespace

void move_planes(const Planes& planes, const std::byte* src, std::byte* dst, int threads, const PackedTuning& tuning,
                 bool streamed) {
  const PlaneJob job{planes, src, dst, tuning, streamed};
  threads = static_cast<int>(std::min<int64_t>(threads, planes.box_count()));
  planes.route == PlaneRoute::in_strips ? run_movers<StripMover>(job, threads)
                                        : run_movers<PlaneBoxMover>(job, threads);
}

}  // namespace cornerturn::cpu
