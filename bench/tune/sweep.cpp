// usage: sweep times SUITE.csv... > times.csv      on the GPU
//        sweep losses SUITE.csv... > losses.csv    anywhere, for an H100
// Lists many plans for each case, with their times or with their losses (cuda/plan/losses.hpp), so that a change to the
// cost model needs no new times. fit.py turns the two into weights. The fastest plan of each case is also checked.
#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "bench/measure.hpp"
#include "cuda/device.hpp"
#include "cuda/permute.hpp"
#include "cuda/plan/tile_cost.hpp"
#include "cuda/plan/tile_search.hpp"
#include "cuda/plan/word_cost.hpp"

namespace cornerturn::bench {
namespace {

constexpr std::size_t cheapest_tiles_timed = 12;
constexpr std::size_t other_tiles_timed = 14;

struct Candidate {
  std::string name;
  GpuPlan plan;
  TileLosses tile{};
  WordLosses box{};
  WordLosses word{};
};
using Candidates = std::vector<Candidate>;

void add_tile(const WordProblem& words, const TileChoice& choice, const GpuFacts& gpu, Candidates& all) {
  const Frame& frame = choice.frame;
  const std::string name = text("tile ", frame.in.held, " ", frame.in.end, " ", frame.out.held, " ", frame.out.end, " ",
                                choice.size.in_step, " ", choice.size.out_step, " ", halo_of(frame, choice.size), " ",
                                choice.band_tiles, " ", choice.threads, " ", choice.through_registers ? 1 : 0);
  if (const auto plan = build_tile_plan(words, choice, gpu)) {
    all.push_back({name, *plan, losses_of(words, frame, choice.size, choice.band_tiles, gpu)});
    all.back().tile.bank_conflicts = bank_conflicts_of(plan->layout);
  }
}

Candidates tiles_for(const WordProblem& words, const GpuFacts& gpu) {
  Candidates all;
  for (const Frame& frame : list_frames(words, gpu_tuning::max_held_bytes)) {
    std::vector<TileSize> sizes;
    for (const int64_t kibibytes : {2, 4, 8, 12, 16, 24, 32, 48, 64}) {
      if (kibibytes > 2 && (kibibytes << 10) * gpu.multiprocessors / 2 > words.total_bytes()) break;
      for (const int64_t run_bytes : {64, 128, 256, 512, 1024}) {
        for (const int window_bytes : {0, 32}) {
          TileSize size = size_tile(frame, {kibibytes << 10, run_bytes, window_bytes});
          if (halo_of(frame, size) == 0) size.window_bytes = 0;
          if (std::ranges::count(sizes, size) > 0) continue;
          sizes.push_back(size);
          add_tile(words, {.frame = frame, .size = size}, gpu, all);
          if (!frame.shared_range && frame.out.range_extent > 128 * size.out_step &&
              size.in_step < frame.in.range_extent) {
            add_tile(words, {.frame = frame, .size = size, .band_tiles = gpu_tuning::band_tiles}, gpu, all);
          }
        }
      }
    }
  }
  return all;
}

// The cheapest tiles by today's weights, and a sample of the next.
Candidates likely_tiles(Candidates all) {
  std::ranges::sort(all, {}, [](const Candidate& one) { return cost_of(one.tile, gpu_tuning::tile_weights); });
  Candidates likely;
  const std::size_t step = 1 + all.size() * 2 / 3 / other_tiles_timed;
  for (std::size_t k = 0; k < all.size() && likely.size() < cheapest_tiles_timed + other_tiles_timed;
       k += k < cheapest_tiles_timed ? 1 : step) {
    likely.push_back(all[k]);
  }
  return likely;
}

Candidates candidates_for(const WordProblem& words, const GpuFacts& gpu, bool only_likely) {
  Candidates all = only_likely ? likely_tiles(tiles_for(words, gpu)) : tiles_for(words, gpu);
  if (const auto found = search_tiles(words, gpu, {.launch_bytes = words.total_bytes(), .effort = Effort::thorough})) {
    add_tile(words, found->choice, gpu, all);
  }
  for (const auto& [threads, count] : {std::pair{128, 4}, {256, 4}, {128, 8}, {256, 8}, {512, 8}}) {
    for (const int64_t run_words : {16, 32, 64, 128}) {
      if (run_words * 16 > threads * count || run_words * 64 < threads * count) continue;
      const auto plan = build_box_plan(words, shape_box(words, {int64_t{threads} * count, run_words, count}), count);
      if (!plan) continue;
      std::string name = text("box ", count);
      for (const int32_t extent : plan->extents) name += text(" ", extent);
      if (std::ranges::count(all, name, &Candidate::name) == 0)
        all.push_back({.name = name, .plan = *plan, .box = losses_of(words, *plan, gpu)});
    }
  }
  WordPlan plan = build_word_plan(words, gpu);
  for (const int count : {1, 2, 4}) {
    plan.words_per_thread = count;
    all.push_back({.name = text("word ", count), .plan = plan, .word = losses_of(words, plan, gpu)});
  }
  return all;
}

Problem problem_of(const Case& item) { return make_problem(item.src_layout(), item.dst_layout(), item.axes); }

WordProblem words_of(const Case& item) {
  return {problem_of(item), gpu_alignment_of(item.src.offset_bytes | item.dst.offset_bytes)};
}

void print_losses(const Case& item) {
  for (const Candidate& one : candidates_for(words_of(item), {}, false)) {
    std::printf("%s,%s,%s,%s", item.group.c_str(), item.name.c_str(), one.name.c_str(), text(item.bytes()).c_str());
    for (const float loss : listed(one.tile)) std::printf(",%.5g", loss);
    for (const float loss : listed(one.box)) std::printf(",%.5g", loss);
    for (const float loss : listed(one.word)) std::printf(",%.5g", loss);
    std::printf("\n");
  }
}

// Returns the number of wrong elements.
int64_t print_times(Machine& machine, const Case& item) {
  const Cuda target = std::get<Cuda>(machine.target());
  const Problem problem = problem_of(item);
  const Candidates candidates = candidates_for(words_of(item), cuda::facts_of(target.device), true);
  std::vector<Contender> contenders;
  for (const Candidate& one : candidates) {
    const auto run = [&](const std::byte* src, std::byte* dst, const Workspace& /*unused*/) {
      cuda::run(one.plan, problem, src + problem.src_origin_bytes, dst + problem.dst_origin_bytes, target.stream);
    };
    contenders.push_back({.name = one.name, .run = run, .checked = false});
  }
  const std::vector<Result> results = measure(machine, item, contenders, {.repeats = 1, .max_runs = 16});
  for (const Result& result : results) {
    std::printf("%s,%s,%s,%.3f,%.4f\n", item.group.c_str(), item.name.c_str(), result.contender.c_str(),
                result.seconds * 1e6, result.share_of_floor());
  }
  Contender& fastest = contenders[std::ranges::min_element(results, {}, &Result::seconds) - results.begin()];
  fastest.checked = true;
  return measure(machine, item, {fastest}, {.repeats = 1, .max_runs = 1}).front().wrong;
}

}  // namespace
}  // namespace cornerturn::bench

int main(int count, char** arguments) {
  namespace bench = cornerturn::bench;
  const std::string_view mode = count > 2 ? arguments[1] : "";
  try {
    if (mode != "times" && mode != "losses") throw std::runtime_error("usage: sweep times|losses SUITE.csv...");
    const auto machine = mode == "times" ? bench::gpu_machine() : nullptr;
    int64_t wrong = 0;
    for (int k = 2; k < count; ++k) {
      const std::vector<bench::Case> cases = bench::read_suite(arguments[k]).cases;
      if (machine) bench::reserve(*machine, cases, {.max_runs = 16});
      for (const bench::Case& item : cases) {
        if (machine) {
          wrong += bench::print_times(*machine, item);
        } else {
          bench::print_losses(item);
        }
      }
    }
    if (machine) std::fprintf(stderr, "%s wrong elements\n", std::to_string(wrong).c_str());
    return wrong == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sweep: %s\n", error.what());
    return 2;
  }
}
