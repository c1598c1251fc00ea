// The part of a packed transposition that happens within bytes.
//
// Take as many rows as a byte has values. The bytes at one place in those rows are a small square of values, and
// trading transposes each such square where it lies. For 4 bits:
//
//   |a b|c d|...        |a e|c g|...
//   |e f|g h|...   ->   |b f|d h|...
#pragma once

#include "cpu/kernels.hpp"

namespace cornerturn::cpu {

constexpr int max_planes = 8;

struct TradedRows {
  const std::byte* from[max_planes];
  std::byte* to[max_planes];     // each may be its own `from`, if nothing is skipped
  int skipped_bits[max_planes];  // of each row's first byte
  bool skips;
  int64_t bytes;   // Whole lines are written. As many are read, and one more byte where bits are skipped.
  int64_t groups;  // of such rows
  int64_t from_step_bytes;
  int64_t to_step_bytes;
  int64_t to_line_bytes = line_bytes;  // from each line that is written to the next of its row
  int64_t ahead_bytes;                 // from each row to one to prefetch, or 0
};

using TradeKernel = void (*)(const TradedRows&);

// With vectors as wide as those of `kernels`.
TradeKernel trade_kernel(int bits, const Kernels& kernels);

// In the line at each of so many offsets, each byte loses its first `bits` bits and is filled up from the next line.
void shift_across(std::byte* first, const int64_t* offsets_bytes, int64_t lines, int bits);

}  // namespace cornerturn::cpu
