// The memory that a box of a problem touches on one side.
#pragma once

#include "cuda/plan/box_plan.hpp"

namespace cornerturn {

// Equal pieces, none of which has a gap of `unit_bytes` or more.
struct Footprint {
  float count = 1;
  int64_t bytes;        // of each
  uint64_t starts = 0;  // the offsets of the pieces of all such boxes, OR-ed together
  int unit_bytes;

  Footprint(const WordProblem& problem, const BoxExtents& extents, int64_t Axis::* stride, int unit)
      : bytes(problem.word_bytes), unit_bytes(unit) {
    for (int k = 0; k < extents.size(); ++k) {
      const int axis = stride == &Axis::src_stride_bytes ? problem.by_src_stride[k] : k;
      const int64_t pitch_bytes = std::abs(problem.axes[axis].*stride);
      if (pitch_bytes < bytes + unit_bytes) {
        bytes += (extents[axis] - 1) * pitch_bytes;
        if (extents[axis] < problem.axes[axis].extent) starts |= extents[axis] * pitch_bytes;
      } else {
        count *= static_cast<float>(extents[axis]);
        starts |= pitch_bytes;
      }
    }
  }

  // In whole units, on average.
  [[nodiscard]] float touched_bytes(int address_alignment) const {
    const int64_t alignment = alignment_of(starts | address_alignment, unit_bytes);
    return count * static_cast<float>(((bytes + alignment - 1) & -alignment) + unit_bytes - alignment);
  }
};

// The bytes of whole units that some words touch, for each of their own.
inline float spread_of(const WordProblem& problem, const BoxExtents& extents, int64_t Axis::* side, int unit_bytes) {
  auto bytes = static_cast<float>(problem.word_bytes);
  for (const int32_t extent : extents) bytes *= static_cast<float>(extent);
  return Footprint(problem, extents, side, unit_bytes).touched_bytes(problem.address_alignment) / bytes;
}

inline BoxExtents whole_array(const WordProblem& problem) {
  BoxExtents extents;
  for (const Axis& axis : problem.axes)
    extents.push_back(static_cast<int32_t>(std::min<int64_t>(axis.extent, 1 << 30)));
  return extents;
}

}  // namespace cornerturn
