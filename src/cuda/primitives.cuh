// Everything that the kernels ask of the GPU, and their inline PTX, apart from one line of base/division.hpp.
// The tests define CORNERTURN_EMULATED to run the same kernel sources on the host, over another set of these.
#pragma once

#ifdef CORNERTURN_EMULATED
#include "kernels/emulated_primitives.hpp"
#else

#include <cuda_runtime.h>

#include <cornerturn/target.hpp>

#include "base/anywhere.hpp"
#include "cuda/check.hpp"
#include "cuda/device.hpp"
#include "cuda/words.hpp"

#define CORNERTURN_DEVICE __device__ __forceinline__
#define CORNERTURN_KERNEL(...) __global__ __launch_bounds__(__VA_ARGS__) void
// Tile kernels get 48 registers: with fewer they recompute too much, and with more too few blocks are resident.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define CORNERTURN_TILE_KERNEL CORNERTURN_KERNEL(640, 1)
#else
#define CORNERTURN_TILE_KERNEL CORNERTURN_KERNEL(640, 2)
#endif
#define CORNERTURN_ARGUMENTS(Type) const __grid_constant__ Type

namespace cornerturn::cuda {

CORNERTURN_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }
CORNERTURN_DEVICE int thread_count() { return static_cast<int>(blockDim.x); }
CORNERTURN_DEVICE uint32_t block_index() { return blockIdx.x; }
CORNERTURN_DEVICE void sync_block() { __syncthreads(); }
CORNERTURN_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  return __byte_perm(low, high, selector);
}
// Adds the dot product of two 16-bit weights with the two bytes in one half of `bytes`. All four have signs.
CORNERTURN_DEVICE int add_dot(int sum, uint32_t weights, int bytes, int half) {
  return half == 0 ? __dp2a_lo(static_cast<int>(weights), bytes, sum)
                   : __dp2a_hi(static_cast<int>(weights), bytes, sum);
}
// For a whole warp. Returns the value, but hides its origin, or else the assembler works it out anew within each loop.
CORNERTURN_DEVICE int kept(int value) { return __shfl_xor_sync(~0U, value, 0); }

template <class T>
CORNERTURN_DEVICE T* global_pointer(Address address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}
template <class T>
CORNERTURN_DEVICE T load_global(Address address) {
  return *global_pointer<const T>(address);
}
template <class T>
CORNERTURN_DEVICE void store_global(Address address, const T& value) {
  *global_pointer<T>(address) = value;
}

// Brings the 32 bytes round an address into the second-level cache. A sector that is written in parts is better read
// first, or else memory may have to merge each part by itself.
CORNERTURN_DEVICE void prefetch_sector(Address address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Shared memory is addressed by offset.
template <class T>
CORNERTURN_DEVICE T* shared_pointer(int offset) {
  extern __shared__ __align__(128) char shared_memory[];
  return reinterpret_cast<T*>(shared_memory + offset);
}
template <class T>
CORNERTURN_DEVICE T load_shared(int offset) {
  return *shared_pointer<const T>(offset);
}
template <class T>
CORNERTURN_DEVICE void store_shared(int offset, const T& value) {
  *shared_pointer<T>(offset) = value;
}
CORNERTURN_DEVICE int increment_shared(int offset) { return atomicAdd(shared_pointer<int>(offset), 1); }

// Counters in global memory order blocks. A signal releases, and a wait acquires, at device scope.
// Not atomicAdd: with that in a tile kernel for narrow words, nvcc 13.0 never finishes.
CORNERTURN_DEVICE uint32_t take_ticket(Address counter) {
  uint32_t ticket = 0;
  asm volatile("atom.relaxed.gpu.global.add.u32 %0, [%1], 1;" : "=r"(ticket) : "l"(counter) : "memory");
  return ticket;
}
CORNERTURN_DEVICE void signal_counter(Address counter) {
  asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
}
CORNERTURN_DEVICE void wait_for_counter(Address counter, uint32_t count) {
  for (uint32_t seen = 0; seen < count;) {  // NOLINT(bugprone-infinite-loop): the assembly sets it
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(counter) : "memory");
  }
}

CORNERTURN_DEVICE uint32_t shared_address(int offset) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(shared_pointer<char>(offset)));
}

// For what shared_address gave, plus an offset. This saves adding the start of shared memory for each word.
// Not __cvta_shared_to_generic: with that in a tile kernel, nvcc 13.0 never finishes.
template <class T>
CORNERTURN_DEVICE T load_shared_at(uint32_t address) {
  if constexpr (sizeof(T) > 4) {
    return load_shared<T>(static_cast<int>(address - shared_address(0)));
  } else {
    uint32_t word = 0;
    asm volatile("ld.shared.u%2 %0, [%1];" : "=r"(word) : "r"(address), "n"(8 * sizeof(T)) : "memory");
    return static_cast<T>(word);
  }
}

// Copies of 16 bytes that pass no register. A thread finishes its own.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr bool loads_chunks_directly = true;
CORNERTURN_DEVICE void start_chunk_load(int offset, Address address) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(offset)), "l"(address) : "memory");
}
CORNERTURN_DEVICE void finish_chunk_loads() { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
constexpr bool loads_chunks_directly = false;
CORNERTURN_DEVICE void start_chunk_load(int offset, Address address) {
  store_shared(offset, load_global<Vector>(address));
}
CORNERTURN_DEVICE void finish_chunk_loads() {}
#endif

// Bulk copies complete on a barrier in the first 8 bytes of shared memory, which a block uses once:
// one thread prepares it, the block synchronises, any threads start copies, and all of them finish.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
// On sm_120, a copy to the cluster's memory links a system call, for which the driver sets much memory aside.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define CORNERTURN_BULK_TARGET "shared::cta"
#else
#define CORNERTURN_BULK_TARGET "shared::cluster"
#endif
CORNERTURN_DEVICE void prepare_bulk_loads() {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(0)), "r"(thread_count()) : "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
CORNERTURN_DEVICE void start_bulk_load(int offset, Address address, int bytes) {
  asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], %1;" ::"r"(shared_address(0)), "r"(bytes)
               : "memory");
  asm volatile("cp.async.bulk." CORNERTURN_BULK_TARGET
               ".global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(offset)),
               "l"(address), "r"(bytes), "r"(shared_address(0))
               : "memory");
}
// Also does all that sync_block does.
CORNERTURN_DEVICE void finish_bulk_loads() {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(0)) : "memory");
  for (uint32_t done = 0; done == 0;) {  // NOLINT(bugprone-infinite-loop): the assembly sets it
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(shared_address(0))
                 : "memory");
  }
}
// A grid that starts early may touch no global memory before this. It never lets the next grid in before it ends: some
// kernels that start early read their input ahead of their own wait, and get away with it after an ordinary kernel.
CORNERTURN_DEVICE void follow_earlier_work() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
#else
CORNERTURN_DEVICE void follow_earlier_work() {}
// Plans ask for bulk copies only on sm_90 and later, but those may be running code built for an older GPU.
CORNERTURN_DEVICE void prepare_bulk_loads() {}
CORNERTURN_DEVICE void start_bulk_load(int offset, Address address, int bytes) {
  for (int k = 0; k < bytes; k += sizeof(Vector)) start_chunk_load(offset + k, address + k);
}
CORNERTURN_DEVICE void finish_bulk_loads() {
  finish_chunk_loads();
  sync_block();
}
#endif

// The host's side.

// Loads a kernel onto the current device.
template <class Arguments>
void load_kernel(void (*kernel)(Arguments)) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)), "load a kernel");
}

template <class Arguments>
void launch_kernel(void (*kernel)(Arguments), const Launch& grid, Stream stream, Arguments& arguments) {
  if (grid.shared_bytes > 48 << 10) {  // Every caller asks for the same limit, so threads cannot undo each other's.
    check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                               facts_of(resolve_device(-1)).max_shared_bytes),
          "load a kernel");
  }
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const bool starts_early = grid.starts_early && can_start_early(reinterpret_cast<const void*>(kernel));
  const cudaLaunchConfig_t config{dim3(static_cast<uint32_t>(grid.blocks)),
                                  dim3(grid.threads),
                                  static_cast<std::size_t>(grid.shared_bytes),
                                  stream,
                                  &early,
                                  starts_early ? 1U : 0U};
  void* pointers[] = {&arguments};
  check(cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), pointers), "launch a kernel");
}

inline void clear_async(Address address, int64_t bytes, Stream stream) {
  check(cudaMemsetAsync(reinterpret_cast<void*>(address), 0, bytes, stream), "clear the workspace");
}

}  // namespace cornerturn::cuda

#endif
