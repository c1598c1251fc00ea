#include "cuda/plan/tile_cost.hpp"

#include <cmath>

#include "cuda/plan/tile_lanes.hpp"
#include "cuda/plan/tile_sizes.hpp"

namespace cornerturn {
namespace {

// One side's runs, averaged over whole and partial tiles.
struct AverageRuns {
  float tiles;  // along the range
  float bytes;
  float alignment;
  bool uneven;

  AverageRuns(const FrameSide& side, int64_t step)
      : tiles(static_cast<float>(ceil_div(side.range_extent, step))),
        bytes(static_cast<float>(side.core_bytes - side.pitch_bytes()) +
              static_cast<float>(side.pitch_bytes() * side.range_extent) / tiles),
        alignment(static_cast<float>(std::min<int64_t>(side.alignment_at(step), line_bytes))),
        uneven(tiles > 1 && side.pitch_bytes() * step % gpu_tuning::fast_step_bytes != 0) {}
};

// The tiles that start between one that ends the input range and the one that goes on from there in memory.
float tiles_until_continued(const WordProblem& problem, const Frame& frame, float range_tiles) {
  const AxisList& chain = problem.in_chain;
  const int end = frame.in.end;
  if (end == chain.size()) return 1e9F;
  if ((frame.tile_axes >> chain[end] & 1) != 0) return 0;
  for (int axis = 0; axis < chain[end]; ++axis) {
    if ((frame.tile_axes >> axis & 1) == 0) range_tiles *= static_cast<float>(problem.axes[axis].extent);
  }
  return range_tiles;
}

// From a tile's first output run to its second, or 0 if it has only one.
int64_t out_pitch_bytes(const WordProblem& problem, const Frame& frame) {
  const uint8_t* const along_runs = problem.out_chain.begin();
  for (int k = 0; k < frame.in.end; ++k) {
    const uint8_t axis = problem.in_chain[k];
    if (std::count(along_runs, along_runs + frame.out.end, axis) == 0) return problem.axes[axis].dst_stride_bytes;
  }
  return 0;
}

// Whether one tile has both the end of an output row and the start of the row that follows it in memory.
bool joins_rows(const WordProblem& problem, const Frame& frame, const AverageRuns& out) {
  if (out.tiles > 1 || frame.out.end == problem.out_chain.size()) return false;
  const int next = problem.out_chain[frame.out.end];
  return (frame.held_axes >> next & 1) != 0 ||
         (frame.in.held < frame.in.end && problem.in_chain[frame.in.held] == next);
}

}  // namespace

TileLosses losses_of(const WordProblem& problem, const Frame& frame, const TileSize& size, int64_t band_tiles,
                     const GpuFacts& gpu) {
  const AverageRuns in(frame.in, size.in_step);
  const AverageRuns out(frame.out, size.out_step);
  const bool shared = frame.shared_range;
  const auto held_bytes = static_cast<float>(frame.held_bytes);
  const auto halo = static_cast<float>(halo_of(frame, size));
  const float in_step = shared ? 1 : static_cast<float>(size.in_step);
  const auto out_step = static_cast<float>(size.out_step);
  const float bytes = held_bytes * static_cast<float>(frame.out.range_extent) / out.tiles *
                      (shared ? 1 : static_cast<float>(frame.in.range_extent) / in.tiles);
  const int64_t out_indices = size.out_step + halo_of(frame, size);
  const auto in_runs = static_cast<float>(frame.in_runs(out_indices));
  const float image_bytes = in_runs * static_cast<float>(frame.in.run_bytes(shared ? out_indices : size.in_step));
  const float room_bytes = held_bytes * (out_step + halo) * in_step;
  // The bytes that are loaded for each one that is stored, apart from the halo. It is 1 unless the source is a view.
  const float loaded = image_bytes / room_bytes;
  const float halo_share = halo / out_step * (1 - 1 / out.tiles);
  // Gathering costs more instructions for words under 4 bytes.
  const bool narrow_words = problem.word_bytes < bank_bytes && !suits_bundles(problem, frame, size);
  const float per_end = narrow_words ? 1.0F / static_cast<float>(problem.word_bytes) : 0;
  const float per_word = problem.converted_bytes == 0 && has_pieces(problem, frame) ? 0.4F : per_end;
  const float narrow = narrow_words ? per_word - 0.25F : 0;

  // The share of the cache's contents that is gone after so many tiles.
  const float turnover = 3 * bytes / static_cast<float>(gpu.l2_bytes);
  const auto forgotten = [&](float tiles) { return std::min(1.0F, tiles * turnover); };
  const float uncached =
      std::min(1.0F, static_cast<float>(problem.total_bytes()) / static_cast<float>(2 * gpu.l2_bytes));
  const float range_tiles = out.tiles * (shared ? 1 : in.tiles);
  const float column_tiles = band_tiles > 0 ? std::min(out.tiles, static_cast<float>(band_tiles)) : out.tiles;
  const float in_forgotten = in.tiles > 1 ? forgotten(shared ? 0 : column_tiles)
                                          : forgotten(tiles_until_continued(problem, frame, range_tiles));

  const bool ragged_rows = frame.out.alignment < 32 || frame.out.core_bytes * frame.out.range_extent % 32 != 0;
  const bool ragged_vectors =
      out.alignment < vector_bytes || frame.out.core_bytes * frame.out.range_extent % vector_bytes != 0;
  const float per_in_run = 100 / in.bytes;
  const float per_out_run = 100 / out.bytes;
  const float row_ends = ragged_rows ? per_out_run / out.tiles : 0;
  const float smallness = 1e4F / (bytes * std::max(1.0F, loaded));
  const float occupied = image_bytes / static_cast<float>(gpu.max_shared_bytes);
  const float out_runs = held_bytes / static_cast<float>(frame.out.core_bytes) * in_step;
  const float shared_bytes = image_bytes + 32 * in_runs + table_entry_bytes * out_runs;

  TileLosses losses;
  losses.short_reads = excess(per_in_run, 0.39F) * loaded;
  losses.split_lines = (128 - in.alignment) / in.bytes * loaded;
  losses.reread_lines = losses.split_lines * in_forgotten;
  losses.uneven_reads = in.uneven ? per_in_run : 0;
  losses.uneven_writes = out.uneven ? per_out_run : 0;
  losses.long_writes = std::min(1.0F, out.bytes / 1e4F);
  losses.many_writes = out_runs / 100;
  losses.crowded_writes = out_pitch_bytes(problem, frame) % 4096 == 0 ? per_out_run : 0;
  losses.split_sectors = out.alignment < 32 && halo == 0 ? per_out_run : row_ends;
  losses.parted_sectors = joins_rows(problem, frame, out) ? 0 : losses.split_sectors * uncached;
  losses.halo_bytes = halo_share;
  losses.distant_bands = band_tiles > 0 ? forgotten(column_tiles * in.tiles) : 0;
  losses.small_tiles = excess(smallness, 0.6F) * excess(smallness, 0.6F);
  losses.narrow_small = excess(smallness, 0.3F) * narrow;
  losses.large_tiles = 2.3F * occupied;
  losses.huge_tiles = 3 * (shared_bytes + 1024) > static_cast<float>(gpu.max_shared_bytes) ? 1 : 0;
  losses.narrow_held = static_cast<float>(frame.out.held) * narrow;
  losses.narrow_axes = excess(static_cast<float>(frame.out.end), 2) * per_word;
  losses.narrow_ends = ragged_vectors ? per_out_run * per_end * (halo > 0 ? std::min(1.0F, 2 / out.tiles) : 1) : 0;
  losses.narrow_rounds = (std::ceil(out.bytes / 64) * 64 / out.bytes - 1) * narrow;
  losses.narrow_halo = halo_share * narrow;
  losses.halo_terms = halo_share * per_word * excess(static_cast<float>(frame.out.end), 1);
  losses.idle_lanes = room_bytes / bytes - 1 - halo_share;
  losses.last_wave = bytes * static_cast<float>(gpu.multiprocessors) / static_cast<float>(problem.total_bytes());
  const float start = 1e6F / static_cast<float>(problem.total_bytes());
  const float unevenness = uneven_share(static_cast<float>(problem.total_bytes()) / bytes, gpu);
  const float terms = excess(static_cast<float>(frame.out.end), 1);
  losses.loaded_bytes = loaded - 1;
  losses.loaded_words =
      problem.src_step_bytes == problem.word_bytes ? 0 : loaded / static_cast<float>(problem.word_bytes);
  losses.in_runs = excess(100 * in_runs / room_bytes, 0.8F);
  losses.wide_ends = ragged_vectors ? per_out_run * (halo > 0 ? std::min(1.0F, 2 / out.tiles) : 1) : 0;
  losses.narrow_terms = terms * per_word * per_word * room_bytes / bytes;
  losses.narrow_words = per_word * per_word * (1 + 16 / out.bytes);
  losses.narrow_wave = losses.last_wave * per_word * (1 + terms / 2);
  losses.uneven_wave = unevenness * (0.25F + per_word * (1 + terms / 2));
  losses.bank_conflicts = 0;
  losses.any_tile = 1;
  losses.start = start;
  losses.start_axes = start * static_cast<float>(problem.axes.size() + frame.out.end);
  losses.start_runs = start * in_runs / 100;
  losses.start_ends = ragged_vectors ? start : 0;
  const int to_bytes = problem.converted_bytes;
  const auto narrowing = static_cast<float>(to_bytes > 0 ? std::max(0, problem.word_bytes / to_bytes - 1) : 0);
  const float resident = std::floor(static_cast<float>(gpu.max_shared_bytes) / (shared_bytes + 1024));
  losses.converting_few = to_bytes > 0 ? excess(5, resident) : 0;
  losses.narrowed_writes = narrowing * per_out_run;
  losses.narrowed_splits =
      narrowing * (halo > 0 && size.window_bytes < problem.sector_window_bytes() ? per_out_run : losses.split_sectors);
  losses.narrowed_small = narrowing > 0 ? 1e4F / shared_bytes : 0;
  return losses;
}

float bank_conflicts_of(const TileLayout& layout) {
  const auto wavefronts =
      static_cast<float>(layout.bundles > 0 || layout.has_pieces != 0 ? 0 : gather_wavefronts(layout, layout.lanes));
  return excess(wavefronts / gpu_tuning::harmless_wavefronts, 1.5F);
}

}  // namespace cornerturn
