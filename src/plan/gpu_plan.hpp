// Chooses the kernel and the tile for an out-of-place problem on the GPU.
#pragma once

#include <array>
#include <variant>

#include "plan/plane_plan.hpp"
#include "plan/tile_plan.hpp"
#include "plan/word_plan.hpp"

namespace cornerturn {

using GpuPlan = std::variant<TilePlan, PlanePlan, WordPlan>;

// Plans depend on addresses only through their alignment, which is rounded down to one of these.
constexpr std::array alignment_classes{1, 2, 4, 8, 16, 128};

// The index in `alignment_classes` for addresses that were OR-ed together.
inline int alignment_class_of(uint64_t addresses) {
  const int64_t alignment = alignment_of(addresses, alignment_classes.back());
  return alignment == alignment_classes.back() ? 5 : std::min(4, std::countr_zero(static_cast<uint64_t>(alignment)));
}

// What plan_for_gpu does with small arrays, on any GPU. It takes the first of these two that applies.
std::optional<PlanePlan> plan_small_matrices(const WordProblem& problem);
bool has_few_words(const WordProblem& problem);

// `alignment` is that of both origins.
GpuPlan plan_for_gpu(const Problem& problem, int alignment, const GpuFacts& gpu);

std::string describe(const GpuPlan& plan);

}  // namespace cornerturn
