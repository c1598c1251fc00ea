// The CPU back end for packed values. Its functions take the caller's pointers.
#pragma once

#include <string>

#include "cpu/plan/tuning.hpp"
#include "packed/packing.hpp"

namespace cornerturn::cpu {

// Chosen on an AMD EPYC (Zen 4, and the pieces on Zen 3) and an Intel Xeon (Ice Lake) with bench/suites/packed.csv.
struct PackedTuning {
  Tuning moves = machine_tuning();
  int64_t src_piece_bytes = is_intel() ? 128 : 512;  // what a box takes of a long source row
  int64_t dst_piece_bytes = is_intel() ? 256 : 512;  // and gives to a long destination row
  int64_t long_box_bytes = 1 << 20;                  // the first of those is cut to fit this
  int64_t strip_ahead_rows = is_intel() ? 64 : 16;   // how far trading prefetches
  bool writing_prefetches = !is_intel();  // the next share of a box, which trading then finds in the second-level cache
  int64_t least_strip_groups = 128;       // the bytes of a destination row that count as long
  int64_t box_bytes = 64 << 10;           // where the rows of either side are short
  int64_t least_unaligned_values = 32;    // shorter rows that share bytes are better gathered
  int64_t gathered_bytes = 4096;          // of a run at once
};

void permute_packed(const packed::Packing& packing, const std::byte* src, std::byte* dst, int threads,
                    const PackedTuning& tuning, int64_t whole_bytes);

// packed::finish_row, for every row.
void finish_packed_rows(const packed::Packing& packing, const std::byte* src, std::byte* dst, int threads);

std::string describe(const packed::Packing& packing, int threads);

}  // namespace cornerturn::cpu
