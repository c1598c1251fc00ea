// What a tile kernel is told, and the index arithmetic that it shares with the planner.
//
// A tile is a set of contiguous input runs, and equally a set of contiguous output runs:
//
//   input run  = some axes held whole x a range of the flattened axes that continue them in the source
//   output run = some axes held whole x a range of the flattened axes that continue them in the destination
//
// Either the two ranges have no axis in common, or they are one shared axis. The input runs are copied into an image
// in shared memory, each at an offset congruent to its address modulo 16, so that aligned 16-byte chunks stay aligned.
// Word p of an output run lies at `column + p * step + sum(floor((p + phase) / period) * delta)` in that image.
//
// An input run is loaded from its lowest byte to its highest, short gaps and all, and keeps the source's own strides in
// the image. So a reversed, stepped, overlapping or broadcast axis only changes the step and the deltas.
#pragma once

#include "base/division.hpp"

namespace cornerturn {

constexpr int vector_bytes = 16;
constexpr int line_bytes = 128;
constexpr int bank_bytes = 4;
constexpr int max_digits = 32;
constexpr int max_terms = 8;

// One digit of the mixed-radix index of a block or a run.
struct Digit {
  Divisor extent;
  int64_t stride_bytes;  // in the source for a block's digit, and on its own side for a run's
  int64_t
      other_stride;  // bytes in the destination for a block's digit, and words along the other side's runs for a run's
};

struct Term {
  SmallDivisor period_words;
  int32_t period;  // the same
  int32_t delta_bytes;
  // Where the period spans axes of the output range, a tile's phase follows from where its range starts.
  Divisor range_period;
};

// The input runs or the output runs of a tile.
struct RunSet {
  int64_t range_extent;  // of the range along these runs
  int32_t range_step;    // from one tile to the next
  int32_t core_words;    // in a run that has one index of that range
  int32_t stride_words;  // along the range; negative where it is reversed
  int32_t core_runs;     // runs, for each index of the other side's range
  // Their digits: first the held axes (bytes in memory, words along the other side's runs), then the other side's
  // range (bytes in memory).
  int32_t digits_begin;
  int32_t range_digits_begin;
  int32_t digits_end;
};

enum class Load : int32_t {
  bulk,     // one asynchronous copy for each input run; sm_90 and later
  vectors,  // 16 bytes at a time; asynchronous from sm_80, and through registers before
  words,    // for sources whose words are far apart
};

// How a warp's lanes share the output. `per_run` adjacent lanes take adjacent vectors of one run, and each lane reads
// its vector's words in the order k ^ rotation(lane), which spreads the lanes over the banks.
struct Lanes {
  int32_t per_run;
  SmallDivisor per_run_divisor;
  int32_t rotation_down;
  int32_t rotation_up;

  [[nodiscard]] CORNERTURN_ANYWHERE int rotation(int lane, int vector_words) const {
    return (lane >> rotation_down << rotation_up) & (vector_words - 1);
  }
};

// Shared memory starts with a header, and then has these for each tile that a block holds.
constexpr int shared_header_bytes = line_bytes;
constexpr int tile_record_bytes = 64;
constexpr int table_entry_bytes = 16;
struct TileMemory {
  int32_t out_table;  // offsets in bytes; a record of the tile and its terms come first
  int32_t in_table;
  int32_t image;
  int32_t bytes;
};

struct TileLayout {
  RunSet in;
  RunSet out;
  int64_t src_step_bytes;   // between the words of an input run
  int32_t in_origin_words;  // from the lowest word of an input run that has one index of its range, to its first
  int32_t word_bytes;
  int32_t shared_range;        // whether both ranges are one axis
  int32_t range_adds_in_runs;  // 0 for a shared range, and for an output range that is broadcast
  Load load;
  // Output windows move back to a multiple of `window_mask + 1` bytes, so that no two blocks share a sector.
  // The tile loads `halo` more indices of the output range to feed them. Both are 0 where windows stay put.
  int32_t halo;
  int32_t window_mask;
  int32_t vector_mask;    // a run's vectors are counted from a multiple of this plus one
  int32_t dst_alignment;  // of every window's start before it moves, up to `vector_mask + 1`
  int32_t ragged;         // whether runs may start or end within a vector
  int32_t out_runs;       // in a full tile
  SmallDivisor out_runs_divisor;
  // Where 1 or 2-byte words are aligned, a lane reads 4 bytes at a time, and so serves a bundle of neighbouring runs.
  int32_t bundles;  // in a full tile; 0 where runs go one by one
  SmallDivisor bundles_divisor;
  int32_t in_units;  // the most vectors or words that one input run touches
  SmallDivisor in_units_divisor;
  Lanes lanes;
  TileMemory memory;

  int32_t step_bytes;
  int32_t term_count;
  int32_t short_terms;  // They come first. The periods of the others are no shorter than a vector.
  int32_t has_pieces;   // Narrow words are adjacent in the image too, in pieces no shorter than a vector.
  Term terms[max_terms];

  // A block's index has digits (source bytes, destination bytes) from `grid_begin` to `grid_end`. Three of them count
  // tiles instead: along the input range, along the output range within a band, and whole bands.
  int32_t grid_begin;
  int32_t grid_end;
  int32_t in_tile_digit;
  int32_t out_tile_digit;
  int32_t band_digit;
  int32_t band_tiles;
  Digit digits[max_digits];
};

// In a large tile, steps and terms add up to more than 31 bits before they cancel. So their sums wrap.
CORNERTURN_ANYWHERE int add_times(int sum, int count, int bytes) {
  return static_cast<int>(static_cast<uint32_t>(sum) + static_cast<uint32_t>(count) * static_cast<uint32_t>(bytes));
}

// The most whole vectors in an output run of `bytes`, apart from its halo, whose end moves back by `end_mask`.
CORNERTURN_ANYWHERE int most_vectors(const TileLayout& layout, int bytes, int end_mask) {
  const bool both_ends_move_alike = end_mask != 0 && (bytes & end_mask) == 0;
  return (bytes + (both_ends_move_alike ? 0 : layout.vector_mask + 1 - layout.dst_alignment)) / vector_bytes;
}

struct RunStart {
  int64_t offset_bytes;  // in memory
  int32_t across_words;  // where it crosses the other side's runs
};

// `other_first` is where the tile starts in the other side's range.
CORNERTURN_ANYWHERE RunStart locate_run(const TileLayout& layout, const RunSet& runs, const RunSet& other,
                                        int64_t other_first, uint32_t run) {
  RunStart start{0, 0};
  CORNERTURN_NO_UNROLL
  for (int k = runs.digits_begin; k < runs.range_digits_begin; ++k) {
    const Digit& digit = layout.digits[k];
    const uint32_t index = digit.extent.take_digit(run);
    start.offset_bytes += index * digit.stride_bytes;
    start.across_words += static_cast<int32_t>(index) * static_cast<int32_t>(digit.other_stride);
  }
  if (runs.range_digits_begin == runs.digits_end) return start;
  start.across_words += static_cast<int32_t>(run) * other.stride_words;
  int64_t rest = other_first + run;
  CORNERTURN_NO_UNROLL
  for (int k = runs.range_digits_begin; k < runs.digits_end - 1; ++k) {
    auto narrow = static_cast<uint32_t>(rest);  // a range of several axes is shorter than 2^31
    start.offset_bytes += layout.digits[k].extent.take_digit(narrow) * layout.digits[k].stride_bytes;
    rest = narrow;
  }
  start.offset_bytes += rest * layout.digits[runs.digits_end - 1].stride_bytes;
  return start;
}

// A period longer than a tile is shortened to the tile's length, which keeps dividends small.
CORNERTURN_ANYWHERE int64_t short_period(int64_t range_period, int64_t loaded_indices) {
  return range_period < loaded_indices ? range_period : loaded_indices;
}

CORNERTURN_ANYWHERE int phase_words(const TileLayout& layout, const Term& term, int64_t out_first) {
  if (term.range_period.value == 1) return 0;
  auto index = static_cast<uint32_t>(out_first);
  const int64_t until_next = term.range_period.value - term.range_period.take_digit(index);
  const int64_t phase = short_period(term.range_period.value, layout.out.range_step + layout.halo) - until_next;
  return phase > 0 ? static_cast<int>(phase) * layout.out.core_words : 0;
}

}  // namespace cornerturn
