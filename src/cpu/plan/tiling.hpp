// How a problem is cut into tiles, and which way they travel.
#pragma once

#include <optional>

#include "cpu/plan/boxing.hpp"
#include "cpu/plan/grouping.hpp"

namespace cornerturn::cpu {

// What a tile's tables and the staging buffer hold.
constexpr int64_t max_tile_side = 512;
constexpr int64_t max_tile_planes = 256;
constexpr int64_t max_staged_bytes = 32 << 10;
constexpr int64_t max_packed_bytes = 144 << 10;

enum class StoreRoute {
  direct,     // kernels write the destination
  staged,     // kernels write a strip of the tile to a buffer, which is copied out
  long_runs,  // no kernel: rows are the bytes of a run, and are copied out from the source
};

struct Tiling : Grouping {
  Problem problem;
  Tuning tuning;
  std::optional<Boxing> boxing;  // if set, it stands in for the tiles
  const Kernels* kernels = nullptr;
  Span src_span{};
  int64_t total_bytes = 0;

  StoreRoute route = StoreRoute::direct;
  bool probed = false;  // a run that finds the source cold plans again, as for a large array
  bool prefetched = false;
  bool streamed = false;
  bool whole_lines = false;    // tiles whose rows fill whole cache lines skip the staging, and stream from registers
  bool crowded_lines = false;  // or from the stack, if their pitch is a large power of two
  int64_t writer_slots = 1;
  int64_t packed_pitch_bytes = 0;  // if set, a tile's source rows are first copied to a buffer, this far apart
  bool converts_rows = false;      // instead of copying them, and only as many columns at once as leave a line spare
  bool packing_fetches = false;    // in place of the lookahead, whose lines would push each other out of the cache

  int64_t tile_rows = 1;
  int64_t tile_cols = 1;
  int64_t tile_planes = 1;  // more than 1 only if a tile holds whole planes
  int64_t strip_cols = 1;
  int64_t panel_cols = 1;  // tiles go across a panel, then down it, then on to the next
  int64_t row_shift = 0;   // the first tile is this many rows short, so that the others start on a cache line

  [[nodiscard]] int64_t row_shift_at(uint64_t dst_address) const {
    return whole_lines ? static_cast<int64_t>((dst_address + dst_origin_bytes) % line_bytes) / run_bytes : 0;
  }
  // Bytes need no packing if their rows start on lines, for then the kernel reads each line just once.
  [[nodiscard]] bool packs_rows_at(uint64_t src_address) const {
    const bool on_lines = (src_address | rows.first().src_stride_bytes) % line_bytes == 0;
    return converts_rows || (packed_pitch_bytes > 0 && !(run_bytes == 1 && on_lines));
  }
  [[nodiscard]] int64_t row_tiles() const { return ceil_div(rows.extent() + row_shift, tile_rows); }
  [[nodiscard]] int64_t col_tiles() const { return ceil_div(cols.extent(), tile_cols); }
  [[nodiscard]] int64_t tile_count() const {
    return row_tiles() * col_tiles() * ceil_div(planes.extent(), tile_planes);
  }
};

// `dst_address` is that of the problem's origin; only its alignment matters. If the problem is one block of a larger
// array, `whole_bytes` is that array's size.
Tiling plan_tiling(const Problem& problem, uint64_t dst_address, const Tuning& tuning, int64_t whole_bytes = 0);

// Tiles whose rows are converted, and then moved as the destination's elements. Those are the problem's runs, but its
// source has elements of `src_element_bytes`. Empty if the problem does not suit such tiles.
std::optional<Tiling> plan_converted_tiling(const Problem& problem, int64_t src_element_bytes, uint64_t dst_address,
                                            const Tuning& tuning, bool streamed);

// Tiles as for a large array, all of which pass through the staging buffer. Empty if the problem does not suit them.
std::optional<Tiling> plan_staged_tiling(const Problem& problem, const Tuning& tuning);

}  // namespace cornerturn::cpu
