// Which bytes each rank holds, before and after, and which go from one rank to another. Pure host code.
#pragma once

#include <vector>

#include "problem/problem.hpp"

namespace cornerturn::mpi {

// Equally spaced runs of a local array. Read one after another, they are a sequence of bytes() bytes.
struct Runs {
  int64_t first_offset = 0;
  int64_t run_bytes = 0;
  int64_t pitch_bytes = 0;
  int64_t count = 0;

  static Runs single(int64_t offset, int64_t bytes) { return {offset, bytes, bytes, 1}; }

  [[nodiscard]] int64_t bytes() const { return run_bytes * count; }
  // Where the sequence's byte at `position` lies in the array.
  [[nodiscard]] int64_t offset_of(int64_t position) const;
};

struct Split {
  PerAxis shape;
  PerAxis axes;  // checked
  int64_t element_bytes = 0;
  // Rank r holds [starts[r], starts[r + 1]) of that side's first axis.
  std::vector<int64_t> src_starts;
  std::vector<int64_t> dst_starts;

  [[nodiscard]] int ranks() const { return static_cast<int>(src_starts.size()) - 1; }

  // A rank's share of the source, and its share of the result with the axes still in the source's order.
  [[nodiscard]] Layout held(int rank) const;
  [[nodiscard]] Layout gathered(int rank) const;
  [[nodiscard]] int64_t src_bytes(int rank) const;
  [[nodiscard]] int64_t dst_bytes(int rank) const;
  [[nodiscard]] int64_t share_bytes(int rank) const { return std::max(src_bytes(rank), dst_bytes(rank)); }
  [[nodiscard]] int64_t largest_share_bytes() const;

  // Whether the permutation is its own inverse, and leaves the shape and the shares as they are. Then what one rank
  // receives from another goes exactly where that lay which it sends there.
  [[nodiscard]] bool is_own_mirror() const;

  // What goes from one rank's source into another's destination. The origins count from the start of each share.
  [[nodiscard]] Problem part(int from, int to) const;
  // The same bytes, in the source's order: where they lie in held(from), and where in gathered(to), as one run.
  [[nodiscard]] Runs sent(int from, int to) const;
  [[nodiscard]] Runs received(int from, int to) const;
};

}  // namespace cornerturn::mpi
