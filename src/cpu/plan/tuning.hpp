// The CPU back end's sizes and thresholds. They change speed and never results, so tests shrink them.
// Chosen on an AMD EPYC (Zen 4 and Zen 5) with `cornerturn bench --device cpu` over bench/suites; those
// for boxes, packing, probing and the sweep on Zen 3.
#pragma once

#include <bit>

#include "base/limits.hpp"
#include "cpu/kernels.hpp"
#include "in_place/plan.hpp"

namespace cornerturn::cpu {

struct Tuning {
  const Kernels* kernels = &best_kernels();

  // By the size of the whole array:
  int64_t stream_from_bytes = 8 << 20;          // source and destination have outgrown the last-level cache
  int64_t stream_crowded_from_bytes = 2 << 20;  // the same, where a power-of-two pitch makes poor use of the caches
  int64_t probe_from_bytes = 1 << 20;      // from here to the first size above, an array streams if it is found cold
  int64_t cold_latency_ns = 50;            // between the last-level cache's and memory's
  int64_t small_matrix_bytes = 1 << 20;    // a matrix that is probably in a near cache
  int64_t thread_start_bytes = 256 << 10;  // what a core moves while another thread starts

  // Tiles:
  int64_t dst_piece_bytes = 512;          // contiguous in the destination
  int64_t aligned_dst_piece_bytes = 256;  // the same, where pieces are whole cache lines
  int64_t crowded_dst_piece_bytes = 512;  // the two above, where the source's rows crowd into a few cache sets
  int64_t crowded_aligned_dst_piece_bytes = 256;
  int64_t packed_run_bytes = 8;       // such rows go through a buffer if runs are at most this long
  int64_t crowded_pitch_bytes = 512;  // aligned columns that are a multiple of this apart get longer pieces
  int64_t cache_way_bytes = 0;        // if set, tiles are fitted to a cache in which lines this far apart share a set
  int64_t cache_ways = 16;            // the lines of such a set
  int64_t max_cut_rows = 256;
  int64_t max_streamed_rows = 384;         // the same, with streaming stores; more would leave a packed tile too narrow
  int64_t src_piece_bytes = 1024;          // contiguous in the source
  int64_t aligned_src_piece_bytes = 2048;  // the same, where destination pieces are whole cache lines
  int64_t whole_piece_bytes = 2048;        // a side up to this long is not cut
  int64_t max_tile_bytes = 128 << 10;      // this tile and the next share the second-level cache
  int64_t min_tile_bytes = 16 << 10;       // a tile is also how far ahead the source is prefetched
  int64_t strip_bytes = 4 << 10;           // the part of a tile that is staged at once, in the first-level cache
  int64_t long_run_bytes = 1024;           // runs this long are copied in destination order, with no tiles
  int64_t panel_cols = 2048;               // a page for each fits the TLB

  // Boxes:
  int64_t boxes_from_cycles = 4000;  // what tiles must take for the whole array, to pay for planning boxes
  int64_t box_bytes = 32 << 10;
  int64_t plain_box_bytes = 4 << 10;  // past this, a box is doubled only to save the share below of its traffic
  double box_gain = 0.04;
  int64_t box_reach_bytes = 128 << 10;  // with its gaps, on either side
  int64_t batch_bytes = 48 << 10;       // what neighbouring boxes that are prefetched together may touch
  int64_t streamed_piece_bytes = 128;   // shorter ones are mostly partial lines
  int64_t src_jump_bytes = 128;         // what starting on another range costs
  int64_t dst_jump_bytes = 256;

  // Cycles for each block of data in the cache, which choose between tiles and boxes, and a box's stages:
  double move_cycles = 1;  // one load and store
  double block_cycles = 0.4;
  double window_cycles = 0.7;  // a shuffle takes the above, and this for each window
  double far_window_factor = 1.5;
  double packing_cycles = 0.6;  // for another trip through the cache
  double transposition_cycles = 1.8;
  double pixel_factor = 2.3;  // where runs of three channels are widened in registers
  double box_handicap = 1.4;  // where tiles suit, they prefetch and write better than boxes by this factor

  // In place:
  int64_t swap_piece_bytes = 512;           // the side of a square's tiles
  int64_t sweep_strip_bytes = 32 << 10;     // the part of a block that is permuted at once
  int64_t stream_lag_from_bytes = 4 << 20;  // a sweep that writes this far behind its reads finds nothing in the cache

  // For tiles within a box or a block, whose mover does the prefetching.
  [[nodiscard]] Tuning in_cache() const {
    Tuning tuning = *this;
    tuning.stream_from_bytes = tuning.stream_crowded_from_bytes = tuning.boxes_from_cycles = INT64_MAX;
    tuning.small_matrix_bytes = 0;
    return tuning;
  }
};

constexpr int64_t max_buffered_bytes = 32 << 10;  // in place, on each thread's stack

constexpr InPlaceTuning in_place_tuning() {
  return {.buffer_bytes = max_buffered_bytes,
          .small_square_bytes = max_buffered_bytes,
          .wave_bytes = 16 << 20,
          .slot_bytes = 4096,
          .step_bytes = 1024,
          .tile_bytes = 16 << 10,
          .joined_bytes = 256,
          .window_bytes = line_bytes,
          .spare_bytes = 1 << 20,
          .hops_per_chain = 256,
          .jump_bytes = 200,
          .word_cost = 0};
}

inline bool is_intel() {
#ifdef __x86_64__
  return __builtin_cpu_is("intel") != 0;
#else
  return false;
#endif
}

inline Tuning machine_tuning() {
  Tuning tuning;
  // Intel Xeon: its last-level cache is hardly faster than memory, and absorbs crowded sets poorly. The first figures
  // were chosen on Sapphire Rapids, and the last three on Ice Lake.
  if (is_intel()) {
    tuning.stream_from_bytes = tuning.stream_crowded_from_bytes = 1 << 20;
    tuning.crowded_dst_piece_bytes = 256;
    tuning.crowded_aligned_dst_piece_bytes = 128;
    tuning.crowded_pitch_bytes = INT64_MAX;
    tuning.max_streamed_rows = 128;
    tuning.cache_way_bytes =
        static_cast<int64_t>(std::bit_floor<uint64_t>(second_level_cache_bytes() / tuning.cache_ways));
  }
  return tuning;
}

}  // namespace cornerturn::cpu
