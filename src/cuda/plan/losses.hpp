// The ways in which each kernel loses time against a plain copy. A plan's cost, in plain copies of a large array, is
// the sum of each loss's amount times its weight. bench/tune/fit.py reads the names from here.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "cuda/plan/gpu_facts.hpp"

namespace cornerturn {

struct TileLosses {
  float short_reads;     // input runs under 256 bytes
  float split_lines;     // misaligned input runs touch lines that they only partly use
  float reread_lines;    // which come from memory twice, if the neighbouring tile is read much later
  float uneven_reads;    // tiles that do not advance by a multiple of 256 bytes are slower, aligned or not
  float uneven_writes;   // the same along the output
  float long_writes;     // one long run keeps few memory channels busy
  float many_writes;     // each output run opens a page of memory
  float crowded_writes;  // output runs a multiple of 4 KiB apart
  float split_sectors;   // two blocks each write part of a sector
  float parted_sectors;  // and the first part may have left the cache before the second comes
  float halo_bytes;      // a halo is read twice
  float distant_bands;   // bands interrupt the output's rows
  float small_tiles;     // too few bytes are in flight
  float narrow_small;    // a block's fixed work competes with gathering narrow words
  float large_tiles;     // few resident blocks overlap their loads and stores poorly
  float huge_tiles;      // fewer than three are resident
  float narrow_held;     // each narrow word takes longer to find for each axis that its output run holds
  float narrow_axes;     // and for each axis of the run after the second
  float narrow_ends;     // ragged ends take a store for each word
  float narrow_rounds;   // lanes idle where an output run is not a multiple of four vectors
  float narrow_halo;     // narrow words need many more input runs for a halo
  float halo_terms;      // each of which takes longer to place for each term
  float idle_lanes;      // partial tiles
  float last_wave;       // multiprocessors idle while the last tiles finish
  float loaded_bytes;    // gaps and overlaps are loaded too
  float loaded_words;    // words that are far apart are loaded one by one
  float in_runs;         // each takes a copy of its own
  float wide_ends;       // ragged ends of any word
  float narrow_terms;    // each term of a gather takes instructions for each word
  float narrow_words;    // as does the word itself
  float narrow_wave;     // narrow words make the last tiles take longer
  float uneven_wave;     // some multiprocessors get one tile more
  float bank_conflicts;  // known only once the tile is laid out
  float any_tile;        // only to compare with the other kernels
  float start;           // the time to the first load, which weighs more on a small array
  float start_axes;      // and grows with the axes
  float start_runs;      // and with the runs that a warp loads
  float start_ends;      // ragged ends are one more step at the finish
  // Only for conversions. bench/sweep times none, so a fit leaves their weights, which suit bench_convert's random
  // cases.
  float converting_few;   // a tile stays longer, so more must be resident
  float narrowed_writes;  // output runs shrink
  float narrowed_splits;  // and so do their windows
  float narrowed_small;   // and the bytes that a block stores
};

// For the kernels that move single words: boxes, and the word kernel, whose box is a block's words.
// Work counts for more where some multiprocessors get more blocks than others.
struct WordLosses {
  float any_box;          // only to compare with the other kernels
  float start;            // the time to the first load, which weighs more on a small array
  float start_terms;      // and grows with the index arithmetic
  float start_words;      // with the words of a thread
  float start_block;      // and with those of a block
  float blocks;           // each takes time to start
  float threads;          // so does each thread
  float thread_terms;     // the index arithmetic that its words share
  float word_terms;       // and that which they do not
  float words;            // each takes a load and a store
  float busy_issue;       // so many instructions that they, and not memory, set the pace
  float few_in_flight;    // too few bytes are on their way
  float read_lines;       // the lines that a warp's load touches
  float written_lines;    // and its store
  float read_sectors;     // the sectors that a block reads
  float reread_sectors;   // which come from memory again, if their other bytes are wanted much later
  float written_sectors;  // the sectors that a warp's store touches
  float split_sectors;    // and those that a block fills only in part
  float dst_gaps;         // stores that must be merged take the time, and a barrier only interrupts them
  float prefetched_gaps;  // the same, where their sectors are read beforehand
  float lone_words;       // few words share a sector of the destination, so a box can gather none for its stores
  float short_reads;      // short runs open more pages of memory, in arrays that outlast the cache
  float short_writes;
  float overlap;  // the last boxes repeat words
};

inline float excess(float value, float limit) { return std::max(0.0F, value - limit); }

// How much more than the average the busiest multiprocessor gets.
inline float uneven_share(float blocks, const GpuFacts& gpu) {
  const float each = blocks / static_cast<float>(gpu.multiprocessors);
  return each > 64 ? 0 : static_cast<float>(static_cast<int>(each + 0.999F)) / each - 1;
}

// In the order of their fields.
template <class Losses>
auto listed(const Losses& losses) {
  return std::bit_cast<std::array<float, sizeof(Losses) / sizeof(float)>>(losses);
}

template <class Losses>
float cost_of(const Losses& losses, const Losses& weights) {
  const auto amounts = listed(losses);
  return std::transform_reduce(amounts.begin(), amounts.end(), listed(weights).begin(), 0.0F);
}

}  // namespace cornerturn
