// What the list kernel asks of the GPU beyond primitives.cuh, and the emulator's version of that.
#pragma once

#include "base/division.hpp"
#include "cuda/primitives.cuh"

namespace cornerturn::cuda {

// Exact for dividends under 2^21: the reciprocal is too large by at most three units in its last place.
CORNERTURN_DEVICE SmallDivisor small_divisor(int value) {
#ifdef __CUDA_ARCH__
  uint32_t bits = 0;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=r"(bits) : "f"(static_cast<float>(value)));
  return {bits + 2};
#else
  return {SmallDivisor::of(value).reciprocal + 2};
#endif
}

// The launches of one list are siblings, which share no memory that either writes, and so may run together. A grid
// admits the next one only once the work before the list has ended, and follows the one before it only at its own end.
CORNERTURN_DEVICE void admit_sibling() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// In place of follow_earlier_work, before a barrier. `acquires` is true in one thread of the block.
CORNERTURN_DEVICE void join_siblings([[maybe_unused]] bool acquires) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  if (acquires) asm volatile("fence.acq_rel.gpu;" ::: "memory");
#elif defined(CORNERTURN_EMULATED)
  follow_earlier_work();
#endif
}

CORNERTURN_DEVICE int floor_log2(int value) {
#ifdef __CUDA_ARCH__
  return 31 - __clz(value);
#else
  return std::bit_width(static_cast<uint32_t>(value)) - 1;
#endif
}

}  // namespace cornerturn::cuda
