// Converting and quantising on the CPU.
#pragma once

#include "cpu/plan/tuning.hpp"
#include "numeric/converting.hpp"
#include "numeric/quantizing.hpp"

namespace cornerturn::cpu {

// As Tuning: these change speed and never results. Chosen on an AMD EPYC with `bench_convert cpu`.
struct ConvertingTuning {
  int64_t tile_rows = 128;             // where converting comes first, unless fewer make a long piece
  int64_t narrowed_piece_bytes = 512;  // of the destination, where it comes last
  int64_t box_bytes = 128 << 10;       // of the buffer, which stays in the second-level cache
  double balance = 4;                  // a box's source runs over its destination runs
  bool baseline_loops = false;
  Tuning moves = machine_tuning();
};

// `src` and `dst` are the caller's pointers. They may be equal if each element is its own destination.
void convert(const numeric::Converting& problem, const std::byte* src, std::byte* dst, int threads,
             const ConvertingTuning& tuning = {});

std::string describe(const numeric::Converting& problem, int threads);

void quantize(const numeric::Quantizing& job, int threads);

}  // namespace cornerturn::cpu
