#include "cpu/packed/planes.hpp"

#include <utility>

namespace cornerturn::cpu {
namespace {

void start_on_lines(SquareAxis& axis, uint64_t address, int64_t row_alignment_bits) {
  if (row_alignment_bits < 8 * line_bytes || axis.side % line_bytes != 0 || axis.extent < 4 * axis.side) return;
  axis.lead = static_cast<int64_t>(address % line_bytes);
}

}  // namespace

bool suits_planes(const packed::Packing& packing, const PackedTuning& tuning) {
  const std::optional<int> column_axis = packing.column_axis();
  if (!column_axis) return false;
  const bool src_in_bytes = packing.src_alignment_bits(*column_axis, 8) == 8;
  const bool dst_in_bytes = packing.dst_alignment_bits(8) == 8;
  if (src_in_bytes && dst_in_bytes) return true;
  return !packing.high_first && packing.axes[*column_axis].extent >= tuning.least_unaligned_values &&
         (dst_in_bytes || packing.row().extent >= tuning.least_unaligned_values);
}

Planes::Planes(const packed::Packing& problem, uint64_t src, uint64_t dst, const PackedTuning& tuning)
    : packing(problem),
      rows(problem.row()),
      columns(problem.axes[*problem.column_axis()]),
      count(problem.per_byte()),
      shares_bytes(problem.dst_alignment_bits(8) < 8),
      skips_bits(problem.src_alignment_bits(*problem.column_axis(), 8) < 8) {
  axes.push_back({ceil_div(columns.extent, count), 8, count * columns.dst_stride_bits});
  axes.push_back(
      {problem.run_axes == 1 ? problem.run_bytes : ceil_div(rows.extent, count), count * rows.src_stride_bits, 8});
  for (int k = 1; k < problem.axes.size(); ++k) {
    const packed::BitAxis& axis = problem.axes[k];
    if (&axis != &columns) axes.push_back({axis.extent, axis.src_stride_bits, axis.dst_stride_bits});
  }
  SquareAxis& bytes = axes[byte_axis];
  SquareAxis& groups = axes[group_axis];
  if (shares_bytes || (bytes.extent >= line_bytes && groups.extent >= tuning.least_strip_groups)) {
    route = PlaneRoute::in_strips;
    bytes.side =
        std::min({bytes.extent, tuning.src_piece_bytes, tuning.long_box_bytes / count / tuning.dst_piece_bytes});
    groups.side = groups.extent < 2 * tuning.dst_piece_bytes && groups.extent <= max_strip_groups
                      ? groups.extent
                      : tuning.dst_piece_bytes;
    // Down each matrix first, so that a box finishes the lines that the last one left in the destination.
    walk_ = order_by(&SquareAxis::src_stride_bits, group_axis);
  } else {
    if (!skips_bits && bytes.extent < line_bytes) route = PlaneRoute::gathered;
    grow_box(tuning.box_bytes);
    walk_ = order_by(&SquareAxis::dst_stride_bits, group_axis);
  }
  start_on_lines(bytes, src, problem.src_alignment_bits(*problem.column_axis(), 8 * line_bytes));
  start_on_lines(groups, dst, problem.dst_alignment_bits(8 * line_bytes));
  lay_out_buffer();
}

int64_t Planes::box_count() const {
  int64_t boxes = 1;
  for (const SquareAxis& axis : axes) boxes *= axis.boxes();
  return boxes;
}

SquareBox Planes::box(int64_t index) const {
  SquareBox made{packing.src_origin_bits, packing.dst_origin_bytes * 8, {}};
  while (made.ranges.size() < axes.size()) made.ranges.push_back({});
  for (const int k : walk_) {
    const SquareAxis& axis = axes[k];
    const int64_t end = (index % axis.boxes() + 1) * axis.side - axis.lead;
    const int64_t begin = std::max<int64_t>(0, end - axis.side);
    index /= axis.boxes();
    made.ranges[k] = {begin, std::min(end, axis.extent) - begin};
    made.src_bit += begin * axis.src_stride_bits;
    made.dst_bit += begin * axis.dst_stride_bits;
  }
  return made;
}

Planes::AxisOrder Planes::order_by(int64_t SquareAxis::* stride, int first) const {
  AxisOrder order{first};
  for (int k = 0; k < axes.size(); ++k) {
    if (k != first) order.push_back(k);
  }
  std::ranges::sort(order.begin() + 1, order.end(), {}, [&](int k) { return std::abs(axes[k].*stride); });
  return order;
}

// Doubles the box along whichever side has the shorter pieces.
void Planes::grow_box(int64_t box_bytes) {
  const AxisOrder orders[] = {order_by(&SquareAxis::src_stride_bits, byte_axis),
                              order_by(&SquareAxis::dst_stride_bits, group_axis)};
  const int64_t least_row_bytes = route == PlaneRoute::gathered ? 1 : line_bytes;
  axes[byte_axis].side = std::min(least_row_bytes, axes[byte_axis].extent);
  for (int64_t bytes = count * least_row_bytes; 2 * bytes <= box_bytes;) {
    SquareAxis* chosen = nullptr;
    int64_t shortest_bytes = INT64_MAX;
    for (const AxisOrder& order : orders) {
      int64_t piece_bytes = 1;
      for (const int k : order) {
        piece_bytes *= axes[k].side * (k <= group_axis && k != order[0] ? count : 1);
        if (axes[k].side == axes[k].extent) continue;
        if (piece_bytes <= shortest_bytes) chosen = &axes[k], shortest_bytes = piece_bytes;
        break;
      }
    }
    if (chosen == nullptr) return;
    const int64_t side = std::min(2 * chosen->side, chosen->extent);
    bytes = ceil_div(bytes * side, std::exchange(chosen->side, side));
  }
}

void Planes::lay_out_buffer() {
  if (route == PlaneRoute::gathered) {
    int64_t bytes = 1;
    for (const int k : order_by(&SquareAxis::dst_stride_bits, group_axis)) {
      axes[k].buffer_stride_bytes = std::exchange(bytes, bytes * axes[k].side);
    }
    plane_bytes = odd_lines(bytes);
    buffer_bytes = count * plane_bytes;
    return;
  }
  plane_bytes = round_up(axes[byte_axis].side, line_bytes);
  if (route == PlaneRoute::in_strips) return;  // Their mover has a layout of its own.
  axes[byte_axis].buffer_stride_bytes = 1;
  buffer_bytes = odd_lines(count * plane_bytes);
  for (int k = group_axis; k < axes.size(); ++k) {
    axes[k].buffer_stride_bytes = std::exchange(buffer_bytes, buffer_bytes * axes[k].side);
  }
}

}  // namespace cornerturn::cpu
