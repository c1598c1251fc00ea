// The kernel of last resort: copies a tile run by run.
// Applies: any run size and any strides.
// Mapping: a run is one move of a power of two, or two that overlap, so no byte outside it is touched.
#include <bit>
#include <cstring>

#include "cpu/kernels.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/plan/axis_group.hpp"

namespace cornerturn::cpu {
namespace {

template <int unit_bytes>
void copy_one_unit(std::byte* dst, const std::byte* src, int64_t /*bytes*/) {
  std::memcpy(dst, src, unit_bytes);
}

template <int unit_bytes>
void copy_two_units(std::byte* dst, const std::byte* src, int64_t bytes) {
  std::memcpy(dst, src, unit_bytes);
  std::memcpy(dst + bytes - unit_bytes, src + bytes - unit_bytes, unit_bytes);
}

void copy_any(std::byte* dst, const std::byte* src, int64_t bytes) { std::memcpy(dst, src, bytes); }

// The tile is passed by value so that the compiler need not reload it after each store.
template <auto copy>
void move_with(const Tile tile) {  // NOLINT(performance-unnecessary-value-param)
  const int64_t plane_runs = tile.rows * tile.cols;
  if (plane_runs < tile.planes) {
    for (int64_t col = 0; col < tile.cols; ++col) {
      for (int64_t row = 0; row < tile.rows; ++row) {
        const std::byte* from = tile.src + tile.src_rows[row] + col * tile.src_col_stride_bytes;
        std::byte* to = tile.dst + tile.dst_cols[col] + row * tile.dst_row_stride_bytes;
        tile.lookahead->advance(tile.planes * tile.run_bytes);
#pragma GCC unroll 4
        for (int64_t plane = 0; plane < tile.planes; ++plane) {
          copy(to + tile.dst_planes[plane], from + tile.src_planes[plane], tile.run_bytes);
        }
      }
    }
    return;
  }
  for (int64_t plane = 0; plane < tile.planes; ++plane) {
    const std::byte* src = tile.src + tile.src_planes[plane];
    std::byte* dst = tile.dst + tile.dst_planes[plane];
    if (tile.rows < 8 && tile.cols > tile.rows) {
      for (int64_t row = 0; row < tile.rows; ++row) {
        const std::byte* from = src + tile.src_rows[row];
        std::byte* to = dst + row * tile.dst_row_stride_bytes;
        tile.lookahead->advance(tile.cols * tile.run_bytes);
#pragma GCC unroll 4
        for (int64_t col = 0; col < tile.cols; ++col) {
          copy(to + tile.dst_cols[col], from + col * tile.src_col_stride_bytes, tile.run_bytes);
        }
      }
    } else {
      // A band's source lines stay in the cache from one column to the next, whatever the pitch.
      const int64_t band_rows = tile.cols > 1 && tile.run_bytes < line_bytes ? 16 : tile.rows;
      for (int64_t band = 0; band < tile.rows; band += band_rows) {
        const int64_t band_end = std::min(band + band_rows, tile.rows);
        for (int64_t col = 0; col < tile.cols; ++col) {
          const std::byte* from = src + col * tile.src_col_stride_bytes;
          std::byte* to = dst + tile.dst_cols[col];
          tile.lookahead->advance((band_end - band) * tile.run_bytes);
#pragma GCC unroll 4
          for (int64_t row = band; row < band_end; ++row) {
            copy(to + row * tile.dst_row_stride_bytes, from + tile.src_rows[row], tile.run_bytes);
          }
        }
      }
    }
  }
}

template <auto copy>
void copy_evenly(const Axis axis, int64_t run_bytes, const std::byte* src, std::byte* dst, Lookahead& lookahead) {
  const int64_t burst = std::min(ceil_div(8 * line_bytes, run_bytes), line_bytes);
  for (int64_t left = axis.extent; left > 0; left -= burst) {
    const int64_t count = std::min(left, burst);
    lookahead.advance(count * run_bytes);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i)
      copy(dst + i * axis.dst_stride_bytes, src + i * axis.src_stride_bytes, run_bytes);
    if (left <= burst) return;
    src += burst * axis.src_stride_bytes;
    dst += burst * axis.dst_stride_bytes;
  }
}

struct RunLoops {
  void (*tile)(Tile);
  AxisKernel axis;
};

template <auto copy>
constexpr RunLoops loops_with{move_with<copy>, copy_evenly<copy>};

template <int unit_bytes>
RunLoops loops_by_units(int64_t run_bytes) {
  return run_bytes == unit_bytes ? loops_with<copy_one_unit<unit_bytes>> : loops_with<copy_two_units<unit_bytes>>;
}

RunLoops loops_for(int64_t run_bytes) {
  switch (std::bit_floor(static_cast<uint64_t>(run_bytes))) {
    case 1:
      return loops_with<copy_one_unit<1>>;
    case 2:
      return loops_by_units<2>(run_bytes);
    case 4:
      return loops_by_units<4>(run_bytes);
    case 8:
      return loops_by_units<8>(run_bytes);
    case 16:
      return loops_by_units<16>(run_bytes);
    case 32:
      return loops_by_units<32>(run_bytes);
    default:
      return loops_with<copy_any>;
  }
}

}  // namespace

void move_runs(const Tile& tile) { loops_for(tile.run_bytes).tile(tile); }

bool is_fill(const Axis& axis, int64_t run_bytes) {
  return axis.src_stride_bytes == 0 && axis.dst_stride_bytes == run_bytes && 8 % run_bytes == 0 &&
         axis.extent * run_bytes >= 4 * line_bytes;
}

void copy_runs(const AxisGroup& axes, int64_t run_bytes, const std::byte* src, std::byte* dst, const Kernels& kernels,
               Lookahead& lookahead) {
  const AxisKernel loop =
      kernels.fill != nullptr && is_fill(axes.first(), run_bytes) ? kernels.fill : loops_for(run_bytes).axis;
  axes.for_each_stretch({0, axes.extent()}, [&](Stretch stretch) {
    loop(axes.first(), run_bytes, src + stretch.src_offset_bytes, dst + stretch.dst_offset_bytes, lookahead);
  });
}

void copy_bytes(std::byte* dst, const std::byte* src, int64_t bytes, const std::byte* ahead) {
  prefetch(address_of(ahead));
  std::memcpy(dst, src, bytes);
}

}  // namespace cornerturn::cpu
