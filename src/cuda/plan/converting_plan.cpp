#include "cuda/plan/converting_plan.hpp"

#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "cuda/plan/gpu_plan.hpp"
#include "cuda/plan/tile_lanes.hpp"
#include "cuda/plan/tile_search.hpp"

namespace cornerturn {
namespace {

using numeric::Converting;

constexpr int64_t endless = int64_t{1} << 62;

// These change speed and never results. Measured on an H100 80GB HBM3 with bench_convert.
constexpr int64_t least_tile_bytes = 12 << 10;
constexpr int64_t widened_tile_bytes = 8 << 10;          // where elements grow fourfold or more
constexpr int64_t thoroughly_searched_bytes = 96 << 20;  // from here, a better tile repays the search
constexpr float element_kernel_cost = 6;                 // tiles cost more only where runs are a few elements long

// Empty if the destination's axes interleave, so that an address does not tell the index so simply, or if the index
// needs 64 bits.
std::optional<IndexRule> index_rule(const Converting& problem, int k) {
  const int varying = problem.axis_of(k);
  if (varying < 0) return IndexRule{WideDivisor::of(endless), WideDivisor::of(endless)};
  if (problem.axes[varying].extent > INT32_MAX) return std::nullopt;
  const int64_t stride = problem.axes[varying].dst_stride_bytes / problem.to_bytes();
  int64_t period = 0;
  int64_t reach = 0;
  for (int index = 0; index < problem.axes.size(); ++index) {
    const int64_t step = problem.axes[index].dst_stride_bytes / problem.to_bytes();
    if (index == varying && stride <= reach) return std::nullopt;
    if (index <= varying) reach += (problem.axes[index].extent - 1) * step;
    if (index > varying) period = std::gcd(period, step);
  }
  if (period != 0 && period <= reach) return std::nullopt;
  return IndexRule{WideDivisor::of(period == 0 ? endless : period), WideDivisor::of(stride)};
}

std::optional<TilePlan> plan_tiles(const Converting& problem, int alignment, const GpuFacts& gpu) {
  const int from = problem.from_bytes();
  const int to = problem.to_bytes();
  const std::optional<Problem> move = problem.virtual_move();
  if (!move) return std::nullopt;
  WordProblem words(*move, from);  // so that a word is one element
  words.address_alignment = std::max(alignment, from);
  words.converted_bytes = to;
  SearchLimits limits{.launch_bytes = words.total_bytes(),
                      .least_tile_bytes = least_tile_bytes,
                      .effort = words.total_bytes() * std::max(1, to / from) < thoroughly_searched_bytes
                                    ? Effort::usual
                                    : Effort::thorough};
  limits.tile_bytes = to >= 4 * from ? widened_tile_bytes : 0;
  auto found = search_tiles(words, gpu, limits);
  if (!found && std::exchange(limits.tile_bytes, 0) > 0) found = search_tiles(words, gpu, limits);
  if (!found || found->cost > element_kernel_cost) return std::nullopt;
  std::optional<TilePlan> plan = build_tile_plan(words, found->choice, gpu);
  if (plan && to < from) {  // More lanes make up for narrower stores, if the banks allow.
    const Lanes lanes = choose_lanes(plan->layout, warp_lanes, true);
    if (gather_wavefronts(plan->layout, lanes) <= gpu_tuning::harmless_wavefronts) plan->layout.lanes = lanes;
  }
  // Converting keeps a tile for longer, so as many are resident as fit. Only widening makes up for that.
  if (plan && (to <= from || from == 1)) {
    const int blocks = gpu.max_shared_bytes / (plan->shared_bytes() + 1024);
    const int most_threads = to > from ? 512 : from > 1 ? 384 : 256;
    plan->threads = blocks <= 3                      ? most_threads
                    : blocks == 4 && from > 1        ? 320
                    : blocks <= (to > from ? 11 : 7) ? 256
                                                     : 128;
  }
  return plan;
}

}  // namespace

void check_gpu_strides(const Converting& problem) {
  for (const Axis& axis : problem.axes) {
    if (axis.src_stride_bytes % problem.from_bytes() != 0 || axis.dst_stride_bytes % problem.to_bytes() != 0) {
      fail(ErrorCode::invalid_argument, "a stride is no multiple of its element's size, which the GPU needs for ",
           "converting; move the elements to a dense array first");
    }
  }
}

void check_gpu_addresses(const Converting& problem, uint64_t src_origin, uint64_t dst_origin) {
  const auto check = [](uint64_t address, int bytes, const char* role) {
    if (address % bytes == 0) return;
    fail(ErrorCode::bad_pointer, "the ", role, " is misaligned for converting on the GPU; put it at a multiple of ",
         bytes, " bytes");
  };
  check(src_origin, problem.from_bytes(), "source");
  check(dst_origin, problem.to_bytes(), "destination");
  for (int k = 0; k < numeric::coefficient_count; ++k) {
    check(address_of(problem.first_value(k)), numeric::bytes_of(problem.arithmetic()), numeric::coefficient_names[k]);
  }
}

int converting_alignment_class(const Converting& problem, uint64_t src_origin, uint64_t dst_origin) {
  const uint64_t dst = virtual_address(dst_origin, problem.from_bytes(), problem.to_bytes());
  return class_of((src_origin + problem.footprint().src_span().begin) | dst, gpu_alignments);
}

ConvertingPlan plan_converting(const Converting& problem, int alignment, const GpuFacts& gpu,
                               int64_t least_tiled_elements) {
  const auto scale = index_rule(problem, 0);
  const auto shift = index_rule(problem, 1);
  if (!scale || !shift || problem.elements() < least_tiled_elements) return {};
  ConvertingPlan plan{plan_tiles(problem, alignment, gpu), {*scale, *shift}};
  if (!plan.tiles) return plan;
  const RunSet& runs = plan.tiles->layout.out;
  int run_axis = -1;
  for (int k = 0; k < numeric::coefficient_count; ++k) {
    const int axis = problem.axis_of(k);
    if (!problem.coefficient(k).values) continue;
    const bool by_run = axis < 0 || ((run_axis < 0 || axis == run_axis) &&
                                     plan.rules[k].stride.value >= runs.core_words * runs.range_extent);
    plan.rules[k].way = by_run ? IndexRule::by_run : IndexRule::by_address;
    if (by_run && axis >= 0) run_axis = axis;
  }
  return plan;
}

std::string describe(const ConvertingPlan& plan) {
  return plan.tiles ? describe(GpuPlan(*plan.tiles)) : "One pass, element by element.\n";
}

}  // namespace cornerturn
