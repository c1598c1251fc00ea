#include "cuda/plan/gpu_in_place.hpp"

#include <cmath>

#include "base/text.hpp"
#include "cuda/plan/tile_cost.hpp"
#include "cuda/plan/tile_search.hpp"
#include "in_place/pass.hpp"

namespace cornerturn {
namespace {

class PassPlanner {
 public:
  PassPlanner(const Pass& pass, int alignment, const GpuFacts& gpu, const GpuPassWishes& wishes)
      : pass_(pass), alignment_(alignment), gpu_(gpu), wishes_(wishes) {}

  [[nodiscard]] GpuPass plan() const {
    switch (pass_.method) {
      case Method::swap:
        return plan_swap();
      case Method::buffer:
        return plan_buffer();
      case Method::slots:
        return plan_slots();
      default:
        return {};
    }
  }

 private:
  [[nodiscard]] int64_t tile_bytes(int64_t usual) const { return wishes_.tile_bytes > 0 ? wishes_.tile_bytes : usual; }

  [[nodiscard]] std::optional<TilePlan> build(const WordProblem& words, const Frame& frame,
                                              const TileSize& size) const {
    auto plan = build_tile_plan(words, {.frame = frame, .size = size}, gpu_);
    if (plan) {
      const int bytes = plan->shared_bytes(pass_.method == Method::swap ? 2 : 1);
      plan->threads = wishes_.threads > 0 ? wishes_.threads : bytes > 72 << 10 ? 512 : 256;
    }
    return plan;
  }

  // The planner of passes has promised that a tile exists.
  static TilePlan promised(const std::optional<TilePlan>& plan) {
    if (!plan) fail(ErrorCode::overflow, "the array is too large for one in-place call on this GPU; split it");
    return *plan;
  }

  // Tiles that split sectors lose time along their edges, so those are as large as shared memory allows.
  [[nodiscard]] int64_t square_step(const WordProblem& words, const Frame& frame) const {
    const Problem& problem = pass_.problem;
    const int64_t side = problem.axes[0].extent;
    const bool aligned = frame.out.alignment >= line_bytes;
    // Without bulk copies or bundles, a multiprocessor needs a second block to stay busy.
    const bool alone = gpu_.bulk_copy && (words.word_bytes > 1 || (aligned && problem.run_bytes == 1));
    const int64_t split_bytes =
        aligned ? 0 : std::min<int64_t>(gpu_tuning::split_square_bytes, gpu_.max_shared_bytes * 3 / 8);
    const int64_t most_bytes =
        std::max<int64_t>(split_bytes, alone ? gpu_.max_shared_bytes / 3 : gpu_.max_shared_bytes * 2 / 9);
    const int64_t share_bytes = std::max<int64_t>(problem.total_bytes() / (8 * gpu_.multiprocessors), 4096);
    const int64_t area = tile_bytes(std::min(most_bytes, share_bytes)) / problem.run_bytes;
    const auto longest = static_cast<uint64_t>(std::sqrt(std::max<int64_t>(area, 1)));
    const auto power = static_cast<int64_t>(std::bit_floor(longest));
    const int64_t unit = std::max<int64_t>(1, power / 2);
    const int64_t step = aligned ? power : static_cast<int64_t>(longest) / unit * unit;
    // A square of a few tiles is cut evenly.
    const int64_t fine_unit = std::min(unit, (aligned ? line_bytes : 32) / alignment_of(problem.run_bytes, 32));
    return std::min(side, round_up(ceil_div(side, ceil_div(side, step)), fine_unit));
  }

  [[nodiscard]] GpuPass plan_swap() const {
    const Problem& problem = pass_.problem;
    const WordProblem words(problem, alignment_);
    const int64_t side = problem.axes[0].extent;
    if (square_partner(problem) && problem.run_bytes < 128 && side * problem.run_bytes >= 64) {
      const int held = problem.run_bytes > words.word_bytes ? 1 : 0;
      const Frame frame = make_frame(words, held, held + 1, held, held + 1);
      for (int64_t step = square_step(words, frame); step >= 1; step /= 2) {
        const auto tiles = build(words, frame, {step, step, 0});
        if (!tiles || tiles->shared_bytes(2) > gpu_.max_shared_bytes) continue;
        const int64_t side_tiles = ceil_div(side, step);
        const int group = wishes_.group_tiles > 0 ? wishes_.group_tiles
                          : side_tiles >= 64      ? 8
                          : side_tiles >= 16      ? 2
                                                  : 1;
        return SwapPlan{*tiles, side_tiles, group};
      }
    }
    return build_word_plan(words, gpu_);
  }

  [[nodiscard]] std::optional<TilePlan> whole_items(const WordProblem& words) const {
    const int item_rank = words.axes.size() - (pass_.items > 1 ? 1 : 0);
    const Frame frame = make_frame(words, std::min(item_rank, words.in_chain.size()), words.in_chain.size(), item_rank,
                                   words.out_chain.size());
    const int64_t share_bytes = pass_.problem.total_bytes() / (4 * gpu_.multiprocessors);
    return build(words, frame,
                 size_tile(frame, {tile_bytes(std::min<int64_t>(share_bytes, gpu_tuning::buffered_tile_bytes)), 0, 0}));
  }

  // An item that is loaded in shorter runs can have them padded, which may spread its gather over the banks.
  [[nodiscard]] GpuPass plan_buffer() const {
    WordProblem words(pass_.problem, alignment_, false);
    std::optional<TilePlan> best = whole_items({pass_.problem, alignment_});
    if (!best) best = whole_items(words);
    float conflicts = bank_conflicts_of(promised(best).layout);
    while (conflicts > gpu_tuning::bearable_conflicts && words.in_chain.size() > 1 &&
           words.axes[words.in_chain.back()].src_stride_bytes >= 2 * vector_bytes) {
      words.in_chain.pop_back();
      const std::optional<TilePlan> padded = whole_items(words);
      if (!padded || bank_conflicts_of(padded->layout) >= conflicts) continue;
      best = padded;
      conflicts = bank_conflicts_of(padded->layout);
    }
    return promised(best);
  }

  // No run may pass the time axis. If a tile needs more terms than there are, shorter chains do without.
  [[nodiscard]] GpuPass plan_slots() const {
    const SlotPlan& slots = pass_.slots;
    WordProblem words(pass_.item, static_cast<int>(alignment_of(pass_.item_stride_bytes, alignment_)));
    const int time_axis = slots.time_axis + words.axes.size() - pass_.item.axes.size();
    const auto end_chain = [&](AxisList& chain, int64_t Axis::* stride, int most_axes) {
      const auto before = static_cast<int>(std::find(chain.begin(), chain.end(), time_axis) - chain.begin());
      const bool joins = before == 0 || words.axes[time_axis].*stride <= gpu_tuning::in_place(gpu_).joined_bytes;
      while (chain.size() > std::min(most_axes, before + (joins ? 1 : 0))) chain.pop_back();
    };
    const Pace pace{time_axis, slots.step, slots.halo};
    for (const int most_axes : {max_rank, 4, 1}) {
      end_chain(words.in_chain, &Axis::src_stride_bytes, most_axes);
      end_chain(words.out_chain, &Axis::dst_stride_bytes, most_axes);
      auto found = search_tiles(
          words, gpu_, {pass_.wave_items * words.total_bytes(), tile_bytes(gpu_tuning::swept_tile_bytes), pace});
      if (!found) continue;
      found->choice.threads = wishes_.threads > 0 ? wishes_.threads : gpu_tuning::swept_tile_threads;
      const auto tiles = build_tile_plan(words, found->choice, gpu_);
      if (!tiles) continue;
      const TileLayout& layout = tiles->layout;
      const int64_t run_bytes = (layout.out.range_step + layout.halo) * layout.out.core_words * layout.word_bytes;
      const SweepPlan sweep{*tiles, tiles_in_step(words, found->choice, pace, tiles->blocks),
                            1 + static_cast<int>(ceil_div(run_bytes - layout.word_bytes, slots.slot_bytes()))};
      if (sweep.shared_bytes() <= gpu_.max_shared_bytes) return sweep;
    }
    return promised(std::nullopt);
  }

  const Pass& pass_;
  int alignment_;
  const GpuFacts& gpu_;
  const GpuPassWishes& wishes_;
};

}  // namespace

std::vector<GpuPass> plan_gpu_passes(const InPlacePlan& plan, int alignment, const GpuFacts& gpu,
                                     const GpuPassWishes& wishes) {
  std::vector<GpuPass> passes;
  passes.reserve(plan.passes.size());
  for (const Pass& pass : plan.passes) passes.push_back(PassPlanner(pass, alignment, gpu, wishes).plan());
  return passes;
}

}  // namespace cornerturn
