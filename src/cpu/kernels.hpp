// The routines that move bytes, one set for each instruction set.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "base/integers.hpp"
#include "base/small_vector.hpp"
#include "problem/problem.hpp"

namespace cornerturn::cpu {

class AxisGroup;
class Lookahead;
struct LineWriter;
struct Pieces;

constexpr int64_t line_bytes = 64;
constexpr int64_t page_bytes = 4096;
constexpr int crowded_piece_bytes = 8 * line_bytes;  // what WordKernels::crowded_lines writes to a column at once
constexpr int block_bytes = 16;                      // the part of a vector within which shuffles are cheap

// Rounds a pitch up to an odd number of lines, which keeps neighbours in different cache sets.
inline int64_t odd_lines(int64_t bytes) { return (ceil_div(bytes, line_bytes) | 1) * line_bytes; }

// A kernel's work. The run at (plane, row, col) goes
//   from  src + src_planes[plane] + src_rows[row] + col * src_col_stride_bytes
//   to    dst + dst_planes[plane] + dst_cols[col] + row * dst_row_stride_bytes.
// Transposing kernels need both of those strides to equal run_bytes.
struct Tile {
  const std::byte* src;
  std::byte* dst;
  const int64_t* src_planes;
  const int64_t* dst_planes;
  const int64_t* src_rows;
  const int64_t* dst_cols;
  int64_t planes;
  int64_t rows;
  int64_t cols;
  int64_t run_bytes;
  int64_t src_col_stride_bytes;
  int64_t dst_row_stride_bytes;
  Lookahead* lookahead;  // kernels advance it by the bytes that they move
};

inline constexpr int64_t no_offset = 0;  // the table of a single plane

using TileKernel = void (*)(const Tile&);

constexpr int max_woven = 4;

// The kernels for one size of run. A null one does not exist.
struct WordKernels {
  int64_t side = 0;  // the runs in a block
  // Needs four blocks of rows and of columns.
  TileKernel lines = nullptr;
  // The same with streaming stores: every column must be whole, aligned cache lines in the destination.
  TileKernel streamed_lines = nullptr;
  // The same, for columns whose pitch is a large power of two.
  TileKernel crowded_lines = nullptr;
  // Needs a vector of columns. With under a block of rows it writes past each column, which only staging allows.
  TileKernel few_rows = nullptr;
  // Needs a vector of rows. Reads up to a block past each row.
  TileKernel few_cols = nullptr;
  // Needs a block of rows and of columns.
  TileKernel squares = nullptr;
  // Takes any tile, by writing like few_rows and reading like few_cols.
  TileKernel partial_squares = nullptr;
  // Needs two blocks of evenly spaced rows and columns. Reads only src_rows[1] and dst_cols[1], and never prefetches.
  TileKernel small_matrices = nullptr;
  // By the number of rows, for columns that are adjacent in the destination. Reads only dst_cols[0].
  TileKernel interleave[max_woven + 1] = {};
  // By the number of columns, for rows that are adjacent in the source. Reads only src_rows[0].
  TileKernel deinterleave[max_woven + 1] = {};
  // Exchanges a matrix at `a` with its transpose at `b`, which may be the same square. Sides are whole line_runs().
  void (*swap_lines)(std::byte* a, std::byte* b, int64_t rows, int64_t cols, int64_t pitch_bytes, Lookahead&) = nullptr;

  [[nodiscard]] int64_t line_runs() const { return line_bytes / block_bytes * side; }
};

struct Offsets {
  int64_t src_bytes;
  int64_t dst_bytes;
};

constexpr int half_line_bytes = 2 * block_bytes;
constexpr int max_windows = 8;
constexpr int max_line_windows = 2;  // with so few, the tables of a whole line fit the registers

// Two blocks of the result, each as bytes picked from blocks of the source. Offsets count from a step's own.
struct HalfLine {
  uint8_t picks[max_windows][half_line_bytes];  // the top bit is set for a byte of another window
  int64_t src_offsets_bytes[max_windows][2];
  int64_t dst_offset_bytes;
  int windows;  // any more pick nothing
};

using ShuffleKernel = void (*)(const HalfLine*, std::span<const Offsets> steps, const std::byte* src, std::byte* dst);

// Copies bytes between places that do not overlap, and prefetches as many from `ahead` on.
using HopKernel = void (*)(std::byte* dst, const std::byte* src, int64_t bytes, const std::byte* ahead);

// With no vector instructions of its own. It prefetches one line.
void copy_bytes(std::byte* dst, const std::byte* src, int64_t bytes, const std::byte* ahead);

// Copies the runs along one axis.
using AxisKernel = void (*)(Axis, int64_t run_bytes, const std::byte* src, std::byte* dst, Lookahead&);

struct Kernels {
  const char* name;
  int64_t blocks_per_vector = 0;
  WordKernels words[block_bytes + 1] = {};                 // by the size of the run
  ShuffleKernel shuffles[max_windows + 1] = {};            // of one half line, by the number of windows
  ShuffleKernel line_shuffles[max_line_windows + 1] = {};  // of two
  void (*stream)(LineWriter&, const Pieces&, Lookahead&) = nullptr;
  HopKernel copy = copy_bytes;
  HopKernel streamed_copy = copy_bytes;  // the caller fences
  AxisKernel fill = nullptr;             // only where is_fill() holds

  // Null if no kernel takes runs of this size.
  [[nodiscard]] const WordKernels* words_for(int64_t run_bytes) const {
    return run_bytes <= block_bytes && words[run_bytes].lines != nullptr ? &words[run_bytes] : nullptr;
  }
};

// How far outside a tile's own runs its kernel may go.
struct Leeway {
  const std::byte* src_end;  // nothing but the runs may be read from here on
  bool reads_block;          // every run is followed by a block of source, which saves checking against src_end
  bool writes_block;         // columns are adjacent in a staging buffer, which has a margin
};

// Moves a tile with the best kernel for its shape. `words` may be null.
void move_tile(const Tile& tile, const Kernels& kernels, const WordKernels* words, const Leeway& leeway);

// Moves any tile, run by run, with no vector instructions of its own.
void move_runs(const Tile& tile);
// The same for every index of a group of axes. It takes only `fill` from the kernels.
void copy_runs(const AxisGroup& axes, int64_t run_bytes, const std::byte* src, std::byte* dst, const Kernels& kernels,
               Lookahead& lookahead);

// Whether a first axis repeats one run into a long range, which copy_runs then writes a vector at a time.
bool is_fill(const Axis& axis, int64_t run_bytes);

using KernelSets = SmallVector<const Kernels*, 4>;

// The sets that this processor can run, fastest first. The last has no kernels, which leaves everything to move_runs.
KernelSets supported_kernels();

const Kernels& best_kernels();

}  // namespace cornerturn::cpu
