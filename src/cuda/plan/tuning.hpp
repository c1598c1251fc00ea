// The GPU back end's sizes, thresholds and weights. They change speed and never results.
// Measured on an H100 80GB HBM3 with `cornerturn bench` over bench/suites. Other GPUs get the same, scaled by GpuFacts.
#pragma once

#include <algorithm>

#include "cuda/plan/box_plan.hpp"
#include "cuda/plan/gpu_facts.hpp"
#include "in_place/plan.hpp"

namespace cornerturn::gpu_tuning {

// An input run covers gaps up to this, and words that are up to that far apart.
constexpr int64_t longest_loaded_gap_bytes = 48;
constexpr int64_t longest_loaded_step_bytes(int word_bytes) { return std::clamp(4 * word_bytes, 8, 48); }

// A hasty search takes the word kernel up to so many words, then a box, and from so many bytes a tile, unless that is
// poor.
constexpr int64_t usually_direct_words = 64 << 10;
constexpr int64_t usually_tiled_bytes = 8 << 20;
constexpr int64_t briefly_searched_bytes = 128 << 20;  // Below this, a better tile saves less than finding it takes.
constexpr float poor_tile_cost = 0.7F;

// Near ties go to the word kernel, which holds the fewest surprises.
constexpr float word_kernel_discount = 0.97F;

// The boxes that are compared.
constexpr BoxWish box_wishes[] = {{512, 16, 4},  {1024, 32, 4}, {1024, 64, 4},
                                  {2048, 32, 8}, {2048, 64, 8}, {4096, 64, 8}};

// A box prefetches a destination whose sectors hold at least so many times its bytes, unless pairs of sectors hold so
// many times more again.
constexpr float least_prefetched_spread = 1.1F;
constexpr float most_prefetched_excess = 1.3F;

// The search for a tile.
constexpr int64_t max_held_bytes = 48 << 10;
constexpr int64_t first_tile_bytes = 16 << 10;  // twice this for 1 and 2-byte words
constexpr float most_gain_from_refining(bool thorough) { return thorough ? 0.5F : 0.2F; }
constexpr int64_t band_tiles = 4;
constexpr int64_t long_run_bytes = 8192;  // a range takes in axes until its runs could be this long
constexpr int64_t fast_step_bytes = 256;  // tiles that advance by a multiple of this are 1 to 2% faster

// At the speed of memory a multiprocessor has about 75 cycles for each 512 bytes, and a wavefront takes one.
constexpr int harmless_wavefronts = 32;
constexpr float bearable_conflicts = 1;  // as bank_conflicts_of counts them

// Memory is fastest with just enough bytes in flight: more of them scatter its accesses over more pages. A tile stays
// longer where its words are narrow, and gathered one by one. So these many KiB of tiles are wanted on a
// multiprocessor.
constexpr int resident_kib(int gathered_bytes) { return gathered_bytes >= 4 ? 84 : gathered_bytes == 2 ? 116 : 184; }
// Narrow words with short terms take so long to gather that two tiles cannot hide each other's loads.
constexpr int least_resident_busy_tiles = 3;
// Registers limit a multiprocessor's threads, so the size of a block decides how many are resident.
constexpr int threads_for_resident_blocks[] = {512, 512, 512, 384, 320, 256, 192, 160, 160, 128, 128};

// In place: tiles of whole items, those of squares whose rows split sectors, and those of a sweep. A sweep's blocks
// also wait for a ticket and for each other, so more bytes must be in flight than the cost model knows.
constexpr int64_t split_square_bytes = 37 << 10;
constexpr int64_t swept_tile_bytes = 32 << 10;
constexpr int swept_tile_threads = 192;
constexpr int64_t buffered_tile_bytes = 24 << 10;
// What a tile of one whole item needs beside the item: the header, terms, two table entries and padding.
constexpr int64_t buffer_overhead_bytes = 768;

constexpr InPlaceTuning in_place(const GpuFacts& gpu) {
  return {.buffer_bytes = gpu.max_shared_bytes - buffer_overhead_bytes,
          .small_square_bytes = 32 << 10,
          .wave_bytes = 16 << 20,
          .slot_bytes = 1024,
          .step_bytes = 512,
          .tile_bytes = 32 << 10,
          .least_tile_bytes = 8 << 10,
          .joined_bytes = 1024,
          .window_bytes = 32,
          .spare_bytes = 16 << 20,
          .hops_per_chain = 128,
          .jump_bytes = 60,
          .word_cost = 1.5,
          .digit_bytes = 16,
          .launch_bytes = 5.5e6,
          .hop_bytes = 1e5};
}

}  // namespace cornerturn::gpu_tuning
