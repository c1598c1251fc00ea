#pragma once

#include "cpu/packed/planes.hpp"

namespace cornerturn::cpu {

// Takes the caller's pointers. Bytes that the destination's rows share are left to finish_packed_rows.
void move_planes(const Planes& planes, const std::byte* src, std::byte* dst, int threads, const PackedTuning& tuning,
                 bool streamed);

}  // namespace cornerturn::cpu
