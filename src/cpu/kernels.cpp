// Compiles the vector kernels once for each instruction set, and finds those that the processor can run.
//
// Only Highway's headers are used. Its own dispatch lives in libhwy, which every user would then have to install.
#include "cpu/kernels.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "problem/problem.hpp"

#ifndef HWY_TARGET_INCLUDE
#define HWY_IS_DEBUG_BUILD 0  // Highway's assertions call into libhwy.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#elif defined(__aarch64__) && !defined(__ARM_BIG_ENDIAN)
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#else
#define HWY_COMPILE_ONLY_SCALAR
#endif
#define CORNERTURN_UNROLL _Pragma("GCC unroll 16")
#define CORNERTURN_NO_UNROLL _Pragma("GCC unroll 1")
#define CORNERTURN_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR
#define HWY_TARGET_INCLUDE "cpu/kernels.cpp"
#endif

#include <hwy/foreach_target.h>
// The order matters: the header above includes this file again for each instruction set.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
HWY_BEFORE_NAMESPACE();
namespace cornerturn::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

#include "cpu/vectors-inl.hpp"
// These use the helpers above.
#include "cpu/shuffle-inl.hpp"
#include "cpu/small-inl.hpp"
#include "cpu/stream-inl.hpp"
#include "cpu/transpose-inl.hpp"
#include "cpu/weave-inl.hpp"
// And this, the steps of the transposes.
#include "cpu/swap-inl.hpp"

constexpr bool has_streaming_stores = HWY_ARCH_X86 != 0;

template <int run_bytes>
constexpr void add_word_kernels(Kernels& set) {
  WordKernels& words = set.words[run_bytes];
  words.side = block_bytes / word_bytes_for(run_bytes);
  words.lines = move_lines<run_bytes, false>;
  words.swap_lines = swap_lines<run_bytes>;
  if constexpr (has_streaming_stores && run_bytes <= 2 && !moves_in_halves(run_bytes)) {
    words.streamed_lines = stream_line_groups<run_bytes>;
  } else if constexpr (has_streaming_stores && run_bytes > 2 && !is_packed(run_bytes)) {
    words.streamed_lines = move_lines<run_bytes, true>;
  }
  if constexpr (has_streaming_stores && run_bytes > 1 && !is_packed(run_bytes))
    words.crowded_lines = stream_crowded_lines<run_bytes>;
  if constexpr (run_bytes <= 8) {
    words.few_rows = move_few_rows<run_bytes>;
    words.few_cols = move_few_cols<run_bytes>;
    words.squares = move_squares<run_bytes>;
  }
  if constexpr (run_bytes <= 8 && !is_packed(run_bytes)) words.small_matrices = move_small_matrices<run_bytes>;
  if constexpr (run_bytes <= 4) words.partial_squares = move_partial_squares<run_bytes>;
  if constexpr (run_bytes <= 4 && !is_packed(run_bytes)) {
    words.interleave[2] = interleave<run_bytes, 2>;
    words.interleave[3] = interleave<run_bytes, 3>;
    words.interleave[4] = interleave<run_bytes, 4>;
    words.deinterleave[2] = deinterleave<run_bytes, 2>;
    words.deinterleave[3] = deinterleave<run_bytes, 3>;
    words.deinterleave[4] = deinterleave<run_bytes, 4>;
  }
}

template <int... run_bytes>
constexpr Kernels make_kernels() {
  Kernels set{
      .name = HWY_ARCH_ARM         ? "NEON"
              : vector_bytes == 64 ? "AVX-512"
              : vector_bytes == 32 ? "AVX2"
                                   : "SSE4",
      .blocks_per_vector = blocks_per_vector,
      .shuffles = {nullptr, shuffle_half_lines<1, 1>, shuffle_half_lines<2, 1>, shuffle_half_lines<3, 1>,
                   shuffle_half_lines<4, 1>, shuffle_half_lines<5, 1>, shuffle_half_lines<6, 1>,
                   shuffle_half_lines<7, 1>, shuffle_half_lines<8, 1>},
      .line_shuffles = {nullptr, shuffle_half_lines<1, 2>, shuffle_half_lines<2, 2>},
      .stream = stream_pieces,
      .copy = hop,
      .streamed_copy = streamed_hop,
      .fill = fill,
  };
  (add_word_kernels<run_bytes>(set), ...);
  return set;
}

constexpr Kernels kernels = make_kernels<1, 2, 3, 4, 6, 8, 12, 16>();

}  // namespace
}  // namespace cornerturn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace cornerturn::cpu {
namespace {

constexpr Kernels portable_kernels{.name = "portable C++"};

}  // namespace

KernelSets supported_kernels() {
  KernelSets sets;
#if HWY_ARCH_X86_64
  __builtin_cpu_init();
  [[maybe_unused]] const bool sse4 = __builtin_cpu_supports("sse4.2");
  [[maybe_unused]] const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#if HWY_TARGETS & HWY_AVX3
  if (avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    sets.push_back(&N_AVX3::kernels);
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (avx2) sets.push_back(&N_AVX2::kernels);
#endif
#if HWY_TARGETS & HWY_SSE4
  if (sse4) sets.push_back(&N_SSE4::kernels);
#endif
#elif HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  sets.push_back(&HWY_NAMESPACE::kernels);
#endif
  sets.push_back(&portable_kernels);
  return sets;
}

const Kernels& best_kernels() {
  // Not a guarded static: a fork() during its initialisation would leave the child waiting for ever.
  static constinit std::atomic<const Kernels*> best{nullptr};
  if (best == nullptr) best = supported_kernels()[0];
  return *best;
}

void fence_streams() { hwy::FlushStream(); }

}  // namespace cornerturn::cpu
#endif
