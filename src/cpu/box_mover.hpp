#pragma once

#include "cpu/plan/tiling.hpp"

namespace cornerturn::cpu {

// Moves a range of the boxes of a tiling that has them, on the calling thread. Its buffers are on the stack.
void move_boxes(const Tiling& tiling, const std::byte* src, std::byte* dst, Range boxes);
// For a caller that prefetches for itself, as with move_block.
void move_boxes(const Tiling& tiling, const std::byte* src, std::byte* dst, Range boxes, Lookahead& lookahead);

}  // namespace cornerturn::cpu
