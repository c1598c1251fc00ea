#include "in_place/pass.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/plan/tile_layout.hpp"

namespace cornerturn {
namespace {

constexpr double one_pass_cost = 1.1;
// Shorter runs would make a correct plan that takes minutes, so too small a workspace is refused instead.
constexpr int64_t min_moved_run_bytes = 32;

bool is_dense(Axes axes, int64_t run_bytes, int64_t Axis::* stride) {
  std::sort(axes.begin(), axes.end(), [&](const Axis& a, const Axis& b) { return a.*stride < b.*stride; });
  for (const Axis& axis : axes) {
    if (axis.*stride != run_bytes) return false;
    run_bytes *= axis.extent;
  }
  return true;
}

Pass split_into_items(const Problem& problem) {
  Pass pass{.problem = problem, .item = problem};
  if (keeps_stride(problem.axes.back())) {
    pass.items = problem.axes.back().extent;
    pass.item_stride_bytes = problem.axes.back().dst_stride_bytes;
    pass.item.axes.pop_back();
  }
  return pass;
}

double cost_of_moving_runs(const Problem& problem, const InPlaceTuning& tuning) {
  return one_pass_cost + tuning.jump_bytes / static_cast<double>(problem.run_bytes) +
         tuning.word_cost / problem.widest_word_bytes();
}

bool plan_swap(Pass& pass, const InPlaceTuning& tuning, int64_t /*budget_bytes*/) {
  if (!is_own_inverse(pass.problem)) return false;
  // A square never needs a workspace, even where another method would be a little faster.
  pass.cost = square_partner(pass.problem) ? one_pass_cost : cost_of_moving_runs(pass.problem, tuning);
  return true;
}

bool plan_buffer(Pass& pass, const InPlaceTuning& tuning, int64_t /*budget_bytes*/) {
  const int64_t bytes = pass.item.total_bytes();
  pass.cost = one_pass_cost + (bytes <= tuning.small_square_bytes ? -0.05 : 0.01);
  return bytes <= tuning.buffer_bytes && pass.item.axes.size() < max_terms;
}

bool plan_bounce(Pass& pass, const InPlaceTuning& tuning, int64_t budget_bytes) {
  const int64_t bytes = pass.item.total_bytes();
  if (bytes > budget_bytes) return false;
  const int64_t most = std::clamp<int64_t>(std::min(budget_bytes, tuning.wave_bytes) / bytes, 1, pass.items);
  pass.wave_items = ceil_div(pass.items, ceil_div(pass.items, most));
  pass.workspace_bytes = pass.wave_items * bytes;
  pass.cost = 1.8 + launch_cost(pass, tuning, 2 * ceil_div(pass.items, pass.wave_items));
  return true;
}

bool plan_move(Pass& pass, const InPlaceTuning& tuning, int64_t budget_bytes) {
  const int64_t run_bytes = pass.item.run_bytes;
  const int64_t runs = pass.item.total_bytes() / run_bytes;
  if (run_bytes < min_moved_run_bytes || runs > INT32_MAX / 2) return false;
  // Each cut costs a copy of its own, and shortens the chains. Past the first size that fits, groups grow while that
  // pays.
  int group_shift = 1;
  const auto spare_runs = [&](int shift) { return runs >> shift; };
  const auto cost_of_cuts = [&](int shift) {
    return static_cast<double>(spare_runs(shift)) / static_cast<double>(runs) +
           chain_cost(pass, tuning, runs, spare_runs(shift)) + launch_cost(pass, tuning, spare_runs(shift) > 0 ? 2 : 1);
  };
  while (spare_runs(group_shift) * run_bytes > budget_bytes / pass.items) ++group_shift;
  while (int64_t{2} << group_shift <= tuning.hops_per_chain &&
         cost_of_cuts(group_shift + 1) <= cost_of_cuts(group_shift)) {
    ++group_shift;
  }
  pass.runs = {static_cast<int32_t>(runs), static_cast<int32_t>(spare_runs(group_shift)), group_shift, 0, {}};
  for (const Axis& axis : pass.item.axes) {
    pass.runs.digits[pass.runs.digit_count++] = {Divisor::of(axis.extent),
                                                 static_cast<uint32_t>(axis.src_stride_bytes / run_bytes)};
  }
  pass.wave_items = pass.items;
  pass.workspace_bytes = pass.items * spare_runs(group_shift) * run_bytes;
  // Merging a run's ends into their sectors takes about as long as finding four more digits.
  const int digits = pass.runs.digit_count - 2 + (run_bytes % min_moved_run_bytes != 0 ? 4 : 0);
  pass.cost = cost_of_moving_runs(pass.problem, tuning) + cost_of_cuts(group_shift) +
              digits * tuning.digit_bytes / static_cast<double>(run_bytes);
  return true;
}

struct MethodPlanner {
  Method method;
  bool needs_dense_items;
  bool (*plan)(Pass&, const InPlaceTuning&, int64_t budget_bytes);
};

constexpr MethodPlanner strategies[] = {{Method::swap, false, plan_swap},
                                        {Method::buffer, true, plan_buffer},
                                        {Method::move, true, plan_move},
                                        {Method::bounce, true, plan_bounce},
                                        {Method::slots, true, plan_slots}};

}  // namespace

bool is_own_inverse(const Problem& problem) {
  return std::all_of(problem.axes.begin(), problem.axes.end(), [&](const Axis& a) {
    return std::any_of(problem.axes.begin(), problem.axes.end(), [&](const Axis& b) {
      return a.extent == b.extent && a.src_stride_bytes == b.dst_stride_bytes &&
             a.dst_stride_bytes == b.src_stride_bytes;
    });
  });
}

std::optional<int> square_partner(const Problem& problem) {
  const Axes& axes = problem.axes;
  if (std::count_if(axes.begin(), axes.end(), keeps_stride) != axes.size() - 2 || keeps_stride(axes[0]) ||
      axes[0].dst_stride_bytes != problem.run_bytes) {
    return std::nullopt;
  }
  return static_cast<int>(std::find_if_not(axes.begin() + 1, axes.end(), keeps_stride) - axes.begin());
}

bool is_dense_batch(const Problem& problem) {
  const Problem item = split_into_items(problem).item;
  return is_dense(item.axes, item.run_bytes, &Axis::src_stride_bytes) &&
         is_dense(item.axes, item.run_bytes, &Axis::dst_stride_bytes);
}

double launch_cost(const Pass& pass, const InPlaceTuning& tuning, int64_t launches) {
  return static_cast<double>(launches) * tuning.launch_bytes / static_cast<double>(pass.problem.total_bytes());
}

// Where cuts fall at random, the longest of n chains is about ln n times the mean.
double chain_cost(const Pass& pass, const InPlaceTuning& tuning, int64_t slots, int64_t chains) {
  const double mean_hops = static_cast<double>(slots) / static_cast<double>(chains + 1);
  const double longest_hops = std::min(static_cast<double>(slots), mean_hops * (1 + std::log(chains + 1)));
  return longest_hops * tuning.hop_bytes / static_cast<double>(pass.problem.total_bytes());
}

int64_t useful_spare_bytes(const InPlaceTuning& tuning, int64_t item_bytes, int64_t items) {
  return std::max(tuning.spare_bytes / items, item_bytes / tuning.hops_per_chain);
}

std::optional<Pass> cheapest_pass(const Problem& problem, const InPlaceTuning& tuning, int64_t budget_bytes) {
  const bool dense = is_dense_batch(problem);
  const Pass blank = split_into_items(problem);
  std::optional<Pass> best;
  for (const MethodPlanner& strategy : strategies) {
    Pass pass = blank;
    pass.method = strategy.method;
    if ((dense || !strategy.needs_dense_items) && strategy.plan(pass, tuning, budget_bytes) &&
        (!best || pass.cost < best->cost)) {
      best = pass;
    }
  }
  return best;
}

}  // namespace cornerturn
