#include "cuda/plan/word_plan.hpp"

#include "base/text.hpp"

namespace cornerturn {

WordPlan build_word_plan(const WordProblem& problem, const GpuFacts& gpu) {
  WordPlan plan{problem.axes, problem.total_bytes() / problem.word_bytes, problem.word_bytes, 1};
  if (plan.axes.empty()) plan.axes.push_back({1, 0, 0});
  int64_t src_reach_bytes = 0;
  int64_t dst_reach_bytes = 0;
  for (const Axis& axis : problem.axes) {
    src_reach_bytes += (axis.extent - 1) * std::abs(axis.src_stride_bytes);
    dst_reach_bytes += (axis.extent - 1) * axis.dst_stride_bytes;
  }
  plan.far = std::max(src_reach_bytes, dst_reach_bytes) > INT32_MAX - 4 * word_kernel_threads;
  // Until the GPU is full, more threads finish sooner than busier ones.
  const int64_t blocks_each = plan.words / (word_kernel_threads * gpu.multiprocessors);
  plan.words_per_thread = blocks_each >= 24 && plan.word_bytes < 8 ? 4 : blocks_each >= 3 ? 2 : 1;
  return plan;
}

std::string describe(const WordPlan& plan) {
  return text("  Each thread moves up to ", plan.words_per_thread, " of the ", plan.words, " ", plan.word_bytes,
              "-byte words directly, with no shared memory.\n");
}

}  // namespace cornerturn
