#include "cuda/plan/gpu_plan.hpp"

#include "base/text.hpp"
#include "cuda/plan/tile_search.hpp"
#include "cuda/plan/weights.hpp"
#include "cuda/plan/word_cost.hpp"

namespace cornerturn {
namespace {

// Tries each kernel that could beat the best so far.
class KernelSearch {
 public:
  KernelSearch(const WordProblem& problem, const GpuFacts& gpu)
      : problem_(problem), gpu_(gpu), start_(1e6F / static_cast<float>(problem.total_bytes())) {}

  GpuPlan run() {
    const WordPlan words = build_word_plan(problem_, gpu_);
    cost_ = gpu_tuning::word_kernel_discount * cost_of(losses_of(problem_, words, gpu_), gpu_tuning::word_weights);
    const bool is_large = problem_.total_bytes() >= gpu_tuning::usually_tiled_bytes;
    std::optional<FoundTile> tile;
    if (least_tile_cost() < cost_)
      tile =
          search_tiles(problem_, gpu_,
                       {.launch_bytes = problem_.total_bytes(), .effort = is_large ? Effort::thorough : Effort::usual});
    if (least_box_cost() < std::min(cost_, tile ? tile->cost : cost_)) search_boxes();
    if (tile && tile->cost < cost_) {
      if (const auto plan = build_tile_plan(problem_, tile->choice, gpu_)) return *plan;
      search_boxes();
    }
    return box_ ? GpuPlan(*box_) : GpuPlan(words);
  }

 private:
  [[nodiscard]] float least_tile_cost() const {
    const TileLosses least{.any_tile = 1, .start = start_, .start_axes = 2 * start_};
    return cost_of(least, gpu_tuning::tile_weights) - gpu_tuning::tile_weights.loaded_bytes;
  }

  [[nodiscard]] float least_box_cost() const {
    const WordLosses least{
        .any_box = 1, .start = start_, .start_words = 4 * start_, .words = 1 / static_cast<float>(problem_.word_bytes)};
    return cost_of(least, gpu_tuning::box_weights);
  }

  void search_boxes() {
    BoxExtents last;
    for (const BoxWish& wish : gpu_tuning::box_wishes) {
      const BoxExtents extents = shape_box(problem_, wish);
      if (std::ranges::equal(extents, last)) continue;
      last = extents;
      const auto plan = build_box_plan(problem_, extents, wish.words_per_thread);
      if (!plan) continue;
      if (const float cost = cost_of(losses_of(problem_, *plan, gpu_), gpu_tuning::box_weights); cost < cost_) {
        cost_ = cost;
        box_ = plan;
      }
    }
  }

  const WordProblem& problem_;
  const GpuFacts& gpu_;
  float start_;
  float cost_ = 0;  // of the box, if there is one, or else of the word kernel
  std::optional<BoxPlan> box_;
};

std::optional<GpuPlan> usual_plan(const WordProblem& problem, const GpuFacts& gpu) {
  const int64_t bytes = problem.total_bytes();
  if (bytes >= gpu_tuning::usually_tiled_bytes) {
    const Effort effort = bytes < gpu_tuning::briefly_searched_bytes ? Effort::brief : Effort::usual;
    const auto tile = search_tiles(problem, gpu, {.launch_bytes = bytes, .effort = effort});
    if (!tile || tile->cost > gpu_tuning::poor_tile_cost + 4e6F / static_cast<float>(bytes)) return std::nullopt;
    return build_tile_plan(problem, tile->choice, gpu);
  }
  const bool long_runs = !problem.axes.empty() && problem.by_src_stride[0] == 0 && problem.axes[0].extent >= 4;
  if (long_runs || bytes <= gpu_tuning::usually_direct_words * problem.word_bytes) return build_word_plan(problem, gpu);
  const BoxWish& wish = gpu_tuning::box_wishes[bytes < (int64_t{1} << 19) * problem.word_bytes ? 1 : 3];
  return build_box_plan(problem, shape_box(problem, wish), wish.words_per_thread);
}

}  // namespace

GpuPlan plan_for_gpu(const Problem& problem, int alignment, const GpuFacts& gpu, Search search) {
  const WordProblem words(problem, alignment);
  if (search == Search::hasty) {
    if (const auto plan = usual_plan(words, gpu)) return *plan;
  }
  return KernelSearch(words, gpu).run();
}

std::string describe(const GpuPlan& plan) {
  if (const auto* tiles = std::get_if<TilePlan>(&plan)) {
    return text("One pass of ", tiles->blocks, " tiles through shared memory.\n", describe(*tiles));
  }
  if (const auto* boxes = std::get_if<BoxPlan>(&plan)) {
    return text("One pass of ", boxes->blocks, " boxes through shared memory.\n", describe(*boxes));
  }
  return text("One pass, word by word.\n", describe(std::get<WordPlan>(plan)));
}

}  // namespace cornerturn
