// Plan, run and describe: the one place that chooses between the CPU and the GPU, and between in and out of place.
#pragma once

#include <cornerturn/plan.hpp>

#include <array>
#include <variant>

#include "cpu/plan/tiling.hpp"
#include "cuda/plan/gpu_in_place.hpp"
#include "engine/pointers.hpp"

namespace cornerturn::engine {

// A target that has been checked.
struct Processor {
  const GpuFacts* gpu = nullptr;  // null for the CPU
  int device = -1;                // -1 with facts is a GPU that is only imagined, on which nothing may run
  int threads = 0;

  static Processor of(const Target& target);
  // The same, except that a Cuda target on a machine with no GPU becomes an imagined H100.
  static Processor for_preview(const Target& target);

  // Steps depend on addresses only through their alignment, which is one of these.
  [[nodiscard]] const AlignmentClasses& alignments() const;
  [[nodiscard]] int alignment_class(const Problem& problem, const Origins& origins) const;
};

struct StepOptions {
  bool in_place = false;
  std::optional<std::size_t> max_workspace_bytes = std::nullopt;
  // If the problem is one block of a larger array, that array's size, which decides what the caches can do for it.
  int64_t whole_bytes = 0;
  bool one_shot = false;  // The steps may run only once, so planning should be brief.
};

struct InPlaceSteps {
  InPlacePlan plan;
  std::vector<GpuPass> kernels;  // empty on the CPU
};

// Nothing, for an empty array; one pass on the CPU or the GPU; or passes in place.
using Steps = std::variant<std::monostate, cpu::Tiling, GpuPlan, InPlaceSteps>;

Steps plan(const Problem& problem, const Processor& processor, const StepOptions& options, int alignment_class);

int64_t workspace_bytes(const Steps& steps);

// The origins and the workspace have been checked, and are the processor's own addresses. A GPU is the current one.
void run(const Steps& steps, const Problem& problem, const Processor& processor, const Origins& origins,
         std::byte* workspace, Stream stream);

// Both, for a problem that is out of place.
void plan_and_run(const Problem& problem, const Processor& processor, const StepOptions& options,
                  const Origins& origins, Stream stream);

std::string describe(const Processor& processor);
std::string describe(const Steps& steps, const Problem& problem, const Processor& processor);

}  // namespace cornerturn::engine
