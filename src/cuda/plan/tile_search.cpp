#include "cuda/plan/tile_search.hpp"

#include "cuda/plan/tile_cost.hpp"

namespace cornerturn {
namespace {

bool ends_range(const AxisList& chain, const FrameSide& side, int axis) {
  return side.end > side.held && chain[side.end - 1] == axis;
}

// The indices of a range that ends with the pace's axis, for each index of that.
int64_t inner_indices(const WordProblem& problem, const FrameSide& side, const Pace& pace) {
  return side.range_extent / problem.axes[pace.axis].extent;
}

// The nearest size whose tiles divide the pace's steps.
TileSize keep_pace(const WordProblem& problem, const Frame& frame, TileSize size, const TileWish& wish,
                   const Pace& pace) {
  const auto dividing = [&](const FrameSide& side, int64_t wanted) {
    int64_t step = inner_indices(problem, side, pace) * pace.step;
    while (step % 2 == 0 && 3 * step > 4 * wanted) step /= 2;
    return step;
  };
  const int64_t indices = wish.tile_bytes / frame.held_bytes;
  if (ends_range(problem.out_chain, frame.out, pace.axis)) {
    size.out_step = dividing(frame.out, size.out_step);
    size.in_step = frame.shared_range ? size.out_step : step_near(frame.in, indices / size.out_step, 32);
    if (halo_of(frame, size) > pace.halo * inner_indices(problem, frame.out, pace)) size.window_bytes = 0;
  } else if (ends_range(problem.in_chain, frame.in, pace.axis)) {
    size.in_step = dividing(frame.in, size.in_step);
    size.out_step = step_near(frame.out, indices / size.in_step, line_bytes);
  }
  return size;
}

// A one-shot call has a few microseconds to plan, so this improves one size at a time instead of trying them all.
class TileSearch {
 public:
  TileSearch(const WordProblem& problem, const GpuFacts& gpu, const SearchLimits& limits)
      : problem_(problem),
        gpu_(gpu),
        pace_(limits.pace),
        max_tile_bytes_(
            std::clamp<int64_t>(limits.launch_bytes / (2 * gpu.multiprocessors), 4096, gpu.max_shared_bytes * 2 / 7)),
        tile_bytes_(limits.tile_bytes),
        least_tile_bytes_(limits.least_tile_bytes),
        effort_(limits.effort) {}

  [[nodiscard]] std::optional<FoundTile> run() const {
    const Frames frames =
        list_frames(problem_, std::min<int64_t>(gpu_tuning::max_held_bytes, gpu_.max_shared_bytes / 2));
    SmallVector<Candidate, max_frames> candidates;
    for (const Frame& frame : frames) {
      if (pace_ && (frame.held_axes >> pace_->axis & 1) != 0) continue;
      Candidate candidate{&frame, {(problem_.word_bytes < bank_bytes ? 2 : 1) * gpu_tuning::first_tile_bytes, 256, 32}};
      improve(candidate, candidate.wish);
      candidates.push_back(candidate);
    }
    if (candidates.empty()) return std::nullopt;
    std::ranges::sort(candidates, {}, &Candidate::cost);
    const bool thorough = effort_ == Effort::thorough;
    const int most_frames = thorough ? max_frames : effort_ == Effort::usual ? 2 : 1;
    const float most_gain = gpu_tuning::most_gain_from_refining(thorough);
    std::optional<FoundTile> best;
    for (int k = 0; k < std::min(candidates.size(), most_frames); ++k) {
      Candidate& candidate = candidates[k];
      if (best && candidate.cost >= best->cost + most_gain) break;
      refine(candidate);
      if (best && candidate.cost >= best->cost) continue;
      FoundTile found{{.frame = *candidate.frame,
                       .size = candidate.size,
                       .band_tiles = candidate.band_tiles,
                       .slowest_axis = pace_ ? pace_->axis : -1},
                      candidate.cost};
      if (thorough) found.cost += cost_of_layout(found.choice);
      if (!best || found.cost < best->cost) best = found;
    }
    return best;
  }

 private:
  struct Candidate {
    const Frame* frame = nullptr;
    TileWish wish{};
    TileSize size{};
    int64_t band_tiles = 0;
    float cost = 1e9F;
  };

  [[nodiscard]] float cost_of_layout(const TileChoice& choice) const {
    const auto plan = build_tile_plan(problem_, choice, gpu_);
    return plan ? gpu_tuning::tile_weights.bank_conflicts * bank_conflicts_of(plan->layout) : 1e9F;
  }

  void improve(Candidate& best, TileWish wish) const {
    const Frame& frame = *best.frame;
    wish.tile_bytes =
        std::min(tile_bytes_ > 0 ? tile_bytes_ : std::max(wish.tile_bytes, least_tile_bytes_), max_tile_bytes_);
    TileSize size = size_tile(frame, wish);
    if (pace_) size = keep_pace(problem_, frame, size, wish, *pace_);
    if (halo_of(frame, size) > size.out_step) size.window_bytes = 0;
    if (size == best.size) return;
    for (const int64_t band_tiles : {int64_t{0}, gpu_tuning::band_tiles}) {
      const TileLosses losses = losses_of(problem_, frame, size, band_tiles, gpu_);
      if (const float cost = cost_of(losses, gpu_tuning::tile_weights); cost < best.cost)
        best = {&frame, wish, size, band_tiles, cost};
      if (pace_ || losses.reread_lines < 0.01F || size.in_step == frame.in.range_extent) break;
    }
  }

  bool resize(Candidate& best, int quarters) const {
    const float before = best.cost;
    improve(best, {best.wish.tile_bytes * quarters / 4, best.wish.in_run_bytes, best.wish.window_bytes});
    return best.cost < before;
  }

  void refine(Candidate& best) const {
    if (!resize(best, 8) && resize(best, 2)) resize(best, 2);
    if (effort_ == Effort::brief) return;
    if (const TileWish sized = best.wish; !best.frame->shared_range) {
      for (const int run_bytes : {128, 512}) improve(best, {sized.tile_bytes, run_bytes, sized.window_bytes});
      improve(best, {2 * sized.tile_bytes, 512, sized.window_bytes});
    }
    if (!resize(best, 6)) resize(best, 3);
    move_windows(best);
    if (effort_ != Effort::thorough) return;
    for (const int run_bytes : {64, 128, 256, 512, 1024}) {
      for (const int quarters : {2, 3, 4, 6})
        improve(best, {best.wish.tile_bytes * quarters / 4, run_bytes, best.wish.window_bytes});
      if (best.frame->shared_range) break;
    }
    move_windows(best);
  }

  void move_windows(Candidate& best) const {
    const int wanted = problem_.sector_window_bytes();
    if (wanted != 32) improve(best, {best.wish.tile_bytes, best.wish.in_run_bytes, wanted});
    if (halo_of(*best.frame, best.size) > 0) improve(best, {best.wish.tile_bytes, best.wish.in_run_bytes, 0});
  }

  const WordProblem& problem_;
  const GpuFacts& gpu_;
  std::optional<Pace> pace_;
  int64_t max_tile_bytes_;
  int64_t tile_bytes_;
  int64_t least_tile_bytes_;
  Effort effort_;
};

}  // namespace

std::optional<FoundTile> search_tiles(const WordProblem& problem, const GpuFacts& gpu, const SearchLimits& limits) {
  return TileSearch(problem, gpu, limits).run();
}

int64_t tiles_in_step(const WordProblem& problem, const TileChoice& choice, const Pace& pace, int64_t tiles) {
  const auto along_range = [&](const FrameSide& side, int64_t step) {
    return tiles / ceil_div(side.range_extent, step) * (inner_indices(problem, side, pace) * pace.step / step);
  };
  const Frame& frame = choice.frame;
  if (ends_range(problem.out_chain, frame.out, pace.axis)) return along_range(frame.out, choice.size.out_step);
  if (ends_range(problem.in_chain, frame.in, pace.axis)) return along_range(frame.in, choice.size.in_step);
  return tiles / problem.axes[pace.axis].extent * pace.step;
}

}  // namespace cornerturn
