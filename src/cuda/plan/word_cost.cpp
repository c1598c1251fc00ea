#include "cuda/plan/word_cost.hpp"

#include "cuda/plan/footprint.hpp"
#include "cuda/plan/tile_lanes.hpp"
#include "problem/traffic.hpp"

namespace cornerturn {
namespace {

constexpr auto src_side = &Axis::src_stride_bytes;
constexpr auto dst_side = &Axis::dst_stride_bytes;

// About the first `words` words of a box, in one side's order.
BoxExtents first_words(const WordProblem& problem, BoxExtents extents, int64_t Axis::* order, int32_t words) {
  for (int k = 0; k < extents.size(); ++k) {
    int32_t& extent = extents[order == src_side ? problem.by_src_stride[k] : k];
    extent = std::min(extent, words);
    words = extent == words ? 1 : (words + extent / 2) / extent;
  }
  return extents;
}

// What the two kernels differ in.
struct Work {
  const BoxExtents& block;
  int64_t Axis::* load_order;
  float blocks;
  float block_words;
  int threads;
  int words_per_thread;
  int thread_terms;
  int word_terms;
  float reread;
  bool prefetches = false;
};

WordLosses losses_of(const WordProblem& problem, const Work& work, const GpuFacts& gpu) {
  const auto total_bytes = static_cast<float>(problem.total_bytes());
  const auto word_bytes = static_cast<float>(problem.word_bytes);
  const auto count = static_cast<float>(work.words_per_thread);
  const float start = 1e6F / total_bytes;
  const float moved = work.blocks * work.block_words * word_bytes / total_bytes;
  const float unevenness = 1 + uneven_share(work.blocks, gpu);
  const float busy = moved * unevenness;
  const float threads = unevenness * work.blocks * static_cast<float>(work.threads) / total_bytes;
  const float uncached = std::min(1.0F, 2 * total_bytes / static_cast<float>(gpu.l2_bytes));
  const BoxExtents loaded = first_words(problem, work.block, work.load_order, warp_lanes);
  const BoxExtents stored = first_words(problem, work.block, dst_side, warp_lanes);
  const Footprint reads(problem, work.block, src_side, sector_bytes);
  const Footprint writes(problem, work.block, dst_side, sector_bytes);
  const float block_bytes = work.block_words * word_bytes;
  const float dst_gaps = spread_of(problem, whole_array(problem), dst_side, sector_bytes) - 1;

  WordLosses losses;
  losses.any_box = 1;
  losses.start = start;
  losses.start_terms = start * static_cast<float>(work.thread_terms + work.word_terms);
  losses.start_words = start * count * (1 + static_cast<float>(work.word_terms) / 4);
  losses.start_block = start * block_bytes / 4096;
  losses.blocks = excess(1000 * unevenness * work.blocks / total_bytes, 0.2F);
  losses.threads = threads;
  losses.thread_terms = threads * static_cast<float>(work.thread_terms);
  losses.word_terms = threads * count * static_cast<float>(work.word_terms);
  losses.words = threads * count;
  losses.busy_issue = excess(threads * 4 + losses.thread_terms + losses.word_terms / 2 + 1.5F * losses.words, 1.5F);
  losses.few_in_flight = excess(16 / (count * word_bytes), 1);
  losses.read_lines = busy * excess(spread_of(problem, loaded, src_side, line_bytes), 2) / 4;
  losses.written_lines = busy * excess(spread_of(problem, stored, dst_side, line_bytes), 2) / 4;
  losses.read_sectors = busy * spread_of(problem, work.block, src_side, sector_bytes) - 1;
  losses.reread_sectors = work.reread;
  losses.written_sectors = busy * spread_of(problem, stored, dst_side, sector_bytes) - 1;
  losses.split_sectors = spread_of(problem, work.block, dst_side, sector_bytes) - 1;
  losses.dst_gaps = work.prefetches ? 0 : dst_gaps;
  losses.prefetched_gaps = work.prefetches ? dst_gaps : 0;
  losses.lone_words = excess(word_bytes * (1 + dst_gaps) / sector_bytes, 0.5F);
  losses.short_reads = uncached * 100 * reads.count / block_bytes;
  losses.short_writes = uncached * 100 * writes.count / block_bytes;
  losses.overlap = moved - 1;
  return losses;
}

// Blocks go in the destination's order. These are the ones whose reads the cache can hold.
float reread_share(const WordProblem& problem, const BoxExtents& block, const GpuFacts& gpu) {
  if (problem.total_bytes() < gpu.l2_bytes / 16) return 0;
  const BoxExtents all = whole_array(problem);
  BoxExtents recent = block;
  auto blocks = static_cast<float>(gpu.l2_bytes) / 4 /
                Footprint(problem, block, src_side, 2 * sector_bytes).touched_bytes(problem.address_alignment);
  for (int axis = 0; axis < recent.size() && blocks > 1; ++axis) {
    if (problem.is_broadcast(axis)) {  // It brings nothing new into the cache.
      recent[axis] = all[axis];
      continue;
    }
    const float grown =
        std::min({static_cast<float>(problem.axes[axis].extent), blocks * static_cast<float>(block[axis]), 1e9F});
    blocks *= static_cast<float>(block[axis]) / grown;
    recent[axis] = static_cast<int32_t>(grown);
  }
  return spread_of(problem, recent, src_side, 2 * sector_bytes) - spread_of(problem, all, src_side, 2 * sector_bytes);
}

}  // namespace

WordLosses losses_of(const WordProblem& problem, const BoxPlan& plan, const GpuFacts& gpu) {
  const BoxLayout& layout = plan.layout;
  const int shared_terms = layout.in.shared_terms + layout.out.shared_terms;
  return losses_of(problem,
                   Work{plan.extents, src_side, static_cast<float>(plan.blocks), static_cast<float>(layout.words),
                        plan.threads(), plan.words_per_thread, 2 * layout.digit_count + shared_terms,
                        layout.in.term_count + layout.out.term_count - shared_terms,
                        reread_share(problem, plan.extents, gpu), layout.prefetches != 0},
                   gpu);
}

WordLosses losses_of(const WordProblem& problem, const WordPlan& plan, const GpuFacts& gpu) {
  const int block_words = word_kernel_threads * plan.words_per_thread;
  const BoxExtents block = first_words(problem, whole_array(problem), dst_side, block_words);
  return losses_of(problem,
                   Work{block, dst_side, static_cast<float>(ceil_div(plan.words, block_words)),
                        static_cast<float>(block_words), word_kernel_threads, plan.words_per_thread, 0,
                        (plan.axes.size() - 1) * (plan.far ? 3 : 1), reread_share(problem, block, gpu)},
                   gpu);
}

}  // namespace cornerturn
