#include "cpu/plan/tiling.hpp"

#include <numeric>

#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"

namespace cornerturn::cpu {
namespace {

int64_t round_down(int64_t value, int64_t unit) { return std::max(value / unit, int64_t{1}) * unit; }

// Whether a tile's lines on either side would crowd into a few cache sets.
bool crowds_cache_sets(const Tiling& tiling) {
  constexpr int64_t crowding_stride_bytes = 1024;
  const int64_t stride_bytes = tiling.cols.first().dst_stride_bytes;
  return tiling.cols.extent() * tiling.run_bytes >= line_bytes && stride_bytes % crowding_stride_bytes == 0;
}

// How many of the source's rows the second-level cache holds at once, if that is a limit.
std::optional<int64_t> count_cached_rows(const Tiling& tiling, const Tuning& tuning) {
  const Axis& row = tiling.rows.first();
  if (tuning.cache_way_bytes == 0 || !is_crowded(row.src_stride_bytes)) return std::nullopt;
  const int64_t pitch_bytes = round_down(std::abs(row.src_stride_bytes) + line_bytes / 2, line_bytes);
  const int64_t count = tuning.cache_ways * tuning.cache_way_bytes / std::gcd(pitch_bytes, tuning.cache_way_bytes);
  return count < row.extent ? std::optional(count) : std::nullopt;
}

// Few loads from one cache set can be under way at once. So short runs, of which a kernel's step needs many rows, are
// better fetched along each row. Bytes need so many that half the pitch crowds them. Tiles that are fitted to the cache
// need this only where they overflow it.
void pack_crowded_rows(Tiling& tiling, const Tuning& tuning) {
  const bool overflows = tiling.tile_rows > count_cached_rows(tiling, tuning).value_or(INT64_MAX);
  const bool crowded = tuning.cache_way_bytes > 0
                           ? overflows
                           : is_crowded(tiling.rows.first().src_stride_bytes * (tiling.run_bytes == 1 ? 2 : 1));
  if (!tiling.prefetched || (tiling.whole_lines && !tiling.crowded_lines) || tiling.words == nullptr ||
      tiling.weave != nullptr || tiling.tile_planes > 1 || tiling.run_bytes > tuning.packed_run_bytes ||
      tiling.tile_rows < tiling.words->line_runs() || !crowded) {
    return;
  }
  // An odd number of lines spreads the rows over all sets.
  const int64_t lines = (max_packed_bytes / line_bytes / tiling.tile_rows - 1) | 1;
  if (lines == 1) return;
  const int64_t cols = round_down((lines - 1) * line_bytes / tiling.run_bytes, tiling.words->line_runs());
  tiling.tile_cols = std::min(tiling.tile_cols, cols);
  tiling.packed_pitch_bytes = odd_lines(tiling.tile_cols * tiling.run_bytes + block_bytes);
  tiling.packing_fetches = overflows;
  assert(tiling.tile_rows * tiling.packed_pitch_bytes <= max_packed_bytes);
}

// With crowded source rows, a tile of the usual height would push its own prefetched lines out.
int64_t choose_dst_piece_bytes(const Tiling& tiling, const Tuning& tuning) {
  if (tiling.crowded_lines) return crowded_piece_bytes;
  if (is_crowded(tiling.rows.first().src_stride_bytes)) {
    return tiling.whole_lines ? tuning.crowded_aligned_dst_piece_bytes : tuning.crowded_dst_piece_bytes;
  }
  return tiling.whole_lines ? tuning.aligned_dst_piece_bytes : tuning.dst_piece_bytes;
}

void choose_tile(Tiling& tiling, const Tuning& tuning) {
  const int64_t run_bytes = tiling.run_bytes;
  const int64_t rows = tiling.rows.extent();
  const int64_t cols = tiling.cols.extent();
  // Sides are cut at multiples of what a kernel moves in one step.
  const int64_t step = tiling.words != nullptr ? tiling.words->line_runs() : 4;
  const auto side_for = [&](int64_t extent, int64_t piece_bytes, int64_t most) {
    if (extent <= most && extent * run_bytes <= tuning.whole_piece_bytes) return extent;
    // Parts are equal, because a short tile leaves no time to prefetch a long one.
    const int64_t parts = ceil_div(extent, round_down(std::min(piece_bytes / run_bytes, most), step));
    return std::min(extent, round_up(ceil_div(extent, parts), step));
  };
  int64_t most_rows = tiling.streamed ? tuning.max_streamed_rows : tuning.max_cut_rows;
  // If not even one step's rows stay in the cache, a staged tile keeps its height and is packed.
  if (const auto cached = count_cached_rows(tiling, tuning);
      cached && tiling.prefetched && (*cached >= step || tiling.whole_lines)) {
    most_rows = std::min(most_rows, *cached);
  }
  tiling.tile_rows =
      side_for(rows, std::min(choose_dst_piece_bytes(tiling, tuning), most_rows * run_bytes), max_tile_side);

  const int64_t most_cols = std::min(max_tile_side, tuning.max_tile_bytes / (tiling.tile_rows * run_bytes));
  tiling.tile_cols =
      side_for(cols, tiling.whole_lines ? tuning.aligned_src_piece_bytes : tuning.src_piece_bytes, most_cols);

  // A tile that came out small grows along whatever is left: columns, then rows, then planes.
  const int64_t min_runs = tuning.min_tile_bytes / run_bytes;
  const auto grow = [&](int64_t& side, int64_t extent, int64_t other_side) {
    if (side == extent) return;
    const int64_t wanted = min_runs / other_side;
    side =
        std::clamp(round_down(tiling.weave != nullptr ? wanted : std::min(wanted, max_tile_side), step), side, extent);
  };
  grow(tiling.tile_cols, cols, tiling.tile_rows);
  grow(tiling.tile_rows, rows, tiling.tile_cols);
  if (tiling.tile_rows == rows && tiling.tile_cols == cols && tiling.planes.extent() > 1) {
    tiling.tile_planes = std::clamp(min_runs / (rows * cols), int64_t{1}, max_tile_planes);
  }

  const bool one_strip = tiling.tile_planes > 1;
  tiling.strip_cols =
      one_strip ? tiling.tile_cols : round_down(tuning.strip_bytes / (tiling.tile_rows * run_bytes), step);
}

// A column's last line is finished by the same column of the next tile, or else by a later column of the same tile.
int64_t count_writer_slots(const Tiling& tiling) {
  if (tiling.row_tiles() > 1) return std::min({tiling.cols.extent(), tiling.panel_cols, max_writer_slots});
  int64_t period = 1;
  for (const Axis& axis : tiling.cols.axes()) {
    if (axis.dst_stride_bytes == tiling.rows.extent() * tiling.run_bytes) break;
    period *= axis.extent;
  }
  return std::min(period, max_writer_slots);
}

// If all columns start at one place in a cache line, tiles can be cut where lines begin.
void align_to_lines(Tiling& tiling, uint64_t dst_address) {
  if (tiling.words == nullptr || tiling.words->streamed_lines == nullptr || tiling.weave != nullptr) return;
  int64_t stride_bits = 0;
  for (const Axis& axis : tiling.cols.axes()) stride_bits |= axis.dst_stride_bytes;
  for (const Axis& axis : tiling.planes.axes()) stride_bits |= axis.dst_stride_bytes;
  const auto past_line_bytes = static_cast<int64_t>((dst_address + tiling.dst_origin_bytes) % line_bytes);
  if (stride_bits % line_bytes != 0 || past_line_bytes % tiling.run_bytes != 0) return;
  // The partial lines at the two ends of a short column are better joined to its neighbours.
  constexpr int64_t min_shifted_col_bytes = 4096;
  if (past_line_bytes != 0 && tiling.rows.extent() * tiling.run_bytes < min_shifted_col_bytes) return;
  tiling.whole_lines = true;
  tiling.crowded_lines = tiling.words->crowded_lines != nullptr &&
                         tiling.cols.first().dst_stride_bytes % tiling.tuning.crowded_pitch_bytes == 0;
  tiling.row_shift = tiling.row_shift_at(dst_address);
}

// The kernel for these comes back to each line, which a pitch that crowds a few cache sets would have pushed out.
bool plan_small_matrices(Tiling& tiling, const Tuning& tuning) {
  if (tiling.words == nullptr || tiling.words->small_matrices == nullptr || tiling.weave != nullptr) return false;
  constexpr int64_t max_short_side = 256;
  constexpr int64_t crowding_bytes = 256;
  const int64_t rows = tiling.rows.extent();
  const int64_t cols = tiling.cols.extent();
  const int64_t plane_bytes = rows * cols * tiling.run_bytes;
  if (tiling.rows.axes().size() != 1 || tiling.cols.axes().size() != 1 || plane_bytes > tuning.small_matrix_bytes ||
      std::min(rows, cols) < 2 * tiling.words->side || std::min(rows, cols) > max_short_side ||
      tiling.rows.first().src_stride_bytes % crowding_bytes == 0 ||
      tiling.cols.first().dst_stride_bytes % crowding_bytes == 0) {
    return false;
  }
  tiling.weave = tiling.words->small_matrices;
  tiling.tile_rows = rows;
  tiling.tile_cols = tiling.panel_cols = cols;
  tiling.tile_planes = std::clamp(tuning.max_tile_bytes / plane_bytes, int64_t{1}, max_tile_planes);
  return true;
}

bool plan_boxes(Tiling& tiling, const Tuning& tuning) {
  const double kernel_cycles = tiling.cycles_per_block(tuning);
  const double blocks = static_cast<double>(tiling.total_bytes) / block_bytes;
  if (kernel_cycles * blocks < static_cast<double>(tuning.boxes_from_cycles)) return false;
  // Boxes find what repeats in the cache, or staged already, which is all that long runs can gain.
  const bool repeats =
      tiling.run_bytes >= block_bytes && tiling.total_bytes > tiling.src_span.end - tiling.src_span.begin;
  const double tile_cycles = tiling.suits_tiles() && !repeats ? kernel_cycles : impossible_cycles;
  if (tile_cycles <= tuning.box_handicap * tuning.transposition_cycles) return false;
  Boxing boxing = choose_stages(tiling.problem, tuning, tiling.prefetched);
  if (tile_cycles < tuning.box_handicap * boxing.cycles_per_block) return false;
  cut_into_boxes(boxing, tiling.problem, tuning);
  tiling.boxing = boxing;
  return true;
}

void plan_long_runs(Tiling& tiling, const Problem& problem, const Tuning& tuning) {
  tiling.route = StoreRoute::long_runs;
  tiling.run_bytes = 1;
  tiling.rows.add({problem.run_bytes, 1, 1});
  for (const Axis& axis : problem.axes) tiling.planes.add(axis);
  tiling.prefetched = tiling.streamed;
  const int64_t tile_bytes = tiling.streamed ? tuning.min_tile_bytes : tuning.max_tile_bytes;
  tiling.tile_rows = problem.run_bytes < 2 * tile_bytes ? problem.run_bytes : tile_bytes;
  tiling.tile_planes = std::clamp(tile_bytes / problem.run_bytes, int64_t{1}, max_tile_planes);
}

Tiling blank_tiling(const Problem& problem, const Tuning& tuning) {
  Tiling tiling;
  tiling.total_bytes = problem.total_bytes();
  tiling.problem = problem;
  tiling.tuning = tuning;
  tiling.kernels = tuning.kernels;
  tiling.src_span = problem.src_span();
  return tiling;
}

void size_tiles(Tiling& tiling, const Tuning& tuning) {
  choose_tile(tiling, tuning);
  pack_crowded_rows(tiling, tuning);
  assert(tiling.tile_rows >= 1 && tiling.tile_cols >= 1 && tiling.tile_planes <= max_tile_planes);
  assert(tiling.weave != nullptr || std::max(tiling.tile_rows, tiling.tile_cols) <= max_tile_side);
  tiling.panel_cols = round_down(tiling.whole_lines ? tuning.panel_cols : std::min(tuning.panel_cols, max_writer_slots),
                                 tiling.tile_cols);
  if (tiling.streamed) tiling.writer_slots = count_writer_slots(tiling);
}

}  // namespace

Tiling plan_tiling(const Problem& problem, uint64_t dst_address, const Tuning& tuning, int64_t whole_bytes) {
  assert(!problem.empty());
  Tiling tiling = blank_tiling(problem, tuning);
  const int64_t total_bytes = tiling.total_bytes;
  tiling.prefetched = std::max(total_bytes, whole_bytes) >= tuning.stream_from_bytes;
  tiling.probed = !tiling.prefetched && total_bytes >= tuning.probe_from_bytes;
  tiling.streamed = tiling.prefetched && tuning.kernels->stream != nullptr;
  if (problem.run_bytes >= tuning.long_run_bytes) {
    plan_long_runs(tiling, problem, tuning);
    return tiling;
  }
  group_axes(tiling, problem, tuning);
  if (plan_boxes(tiling, tuning)) return tiling;
  if (total_bytes >= tuning.stream_crowded_from_bytes && crowds_cache_sets(tiling)) {
    tiling.prefetched = true;
    tiling.probed = false;
  }
  if (!tiling.prefetched && plan_small_matrices(tiling, tuning)) return tiling;
  if ((tiling.prefetched || tiling.wants_staging()) && tiling.can_stage()) tiling.route = StoreRoute::staged;
  tiling.streamed = tiling.prefetched && tiling.route == StoreRoute::staged && tuning.kernels->stream != nullptr;
  if (tiling.streamed) align_to_lines(tiling, dst_address);
  size_tiles(tiling, tuning);
  return tiling;
}

std::optional<Tiling> plan_converted_tiling(const Problem& problem, int64_t src_element_bytes, uint64_t dst_address,
                                            const Tuning& tuning, bool streamed) {
  Tiling tiling = blank_tiling(problem, tuning);
  group_axes(tiling, problem, tuning);
  tiling.words = tuning.kernels->words_for(problem.run_bytes);
  if (tiling.words == nullptr || tiling.run_bytes != problem.run_bytes || !tiling.can_stage() ||
      tiling.cols.first().src_stride_bytes != src_element_bytes ||
      std::min(tiling.rows.extent(), tiling.cols.extent()) * problem.run_bytes < 2 * line_bytes) {
    return std::nullopt;
  }
  tiling.weave = nullptr;
  tiling.route = streamed ? StoreRoute::staged : StoreRoute::direct;
  tiling.prefetched = tiling.streamed = streamed;
  if (streamed) align_to_lines(tiling, dst_address);
  size_tiles(tiling, tuning);
  tiling.tile_planes = 1;
  tiling.strip_cols = round_down(tuning.strip_bytes / (tiling.tile_rows * tiling.run_bytes), tiling.words->line_runs());
  tiling.converts_rows = true;
  tiling.packed_pitch_bytes =
      round_down(std::min(tuning.max_tile_bytes, max_packed_bytes - tiling.tile_rows * line_bytes) / tiling.tile_rows,
                 2 * line_bytes) +
      line_bytes;
  assert(tiling.tile_rows * tiling.packed_pitch_bytes <= max_packed_bytes);
  return tiling;
}

std::optional<Tiling> plan_staged_tiling(const Problem& problem, const Tuning& tuning) {
  if (problem.run_bytes >= tuning.long_run_bytes) return std::nullopt;
  Tiling tiling = blank_tiling(problem, tuning);
  group_axes(tiling, problem, tuning);
  if (!tiling.suits_tiles()) return std::nullopt;
  tiling.route = StoreRoute::staged;
  tiling.prefetched = true;
  tiling.streamed = tuning.kernels->stream != nullptr;
  size_tiles(tiling, tuning);
  return tiling;
}

}  // namespace cornerturn::cpu
