#include "cpu/checks.hpp"

#include <cmath>
#include <set>
#include <thread>

#include "base/text.hpp"
#include "cpu/in_place.hpp"
#include "cpu/permute.hpp"

namespace cornerturn::test {
namespace {

int64_t random_element_bytes(Random& random) { return random.one_of({1, 2, 3, 4, 4, 5, 6, 8, 12, 16, 40, 100, 5000}); }

// Squares, alone or in a batch or mirrored by a second pair of axes, some with a pitch or a step.
Case random_involution(Random& random) {
  const int64_t element_bytes = random_element_bytes(random);
  const int64_t outer = random.one_of({1, 1, 2});
  const int64_t side = random.between(2, std::llround(std::sqrt(120'000 / element_bytes)) / outer);
  Case test = dense_case({outer, outer, side, side}, random.one_in(2) ? PerAxis{0, 1, 3, 2} : PerAxis{1, 0, 3, 2},
                         element_bytes, random.one_of({0, 1, 16}));
  if (random.one_in(2)) {
    const int64_t step = element_bytes * random.one_of({1, 1, 1, 2});
    const int64_t pitch = round_up(side * step, random.one_of({7, 64}));
    test.src.strides_bytes = test.dst.strides_bytes = {outer * side * pitch, side * pitch, pitch, step};
  }
  return test;
}

// Tall and wide matrices whose long side is long enough for slots.
Case random_matrices(Random& random) {
  const int64_t element_bytes = random_element_bytes(random);
  const int64_t batch = random.one_of({1, 1, 3});
  const int64_t short_side = random.between(2, random.one_of({5, 40}));
  const int64_t long_side = random.between(60'000, 150'000) / (batch * short_side * element_bytes) + 2;
  const PerAxis shape =
      random.one_in(2) ? PerAxis{batch, short_side, long_side} : PerAxis{batch, long_side, short_side};
  return dense_case(shape, {0, 2, 1}, element_bytes, random.one_of({0, 1, 16, 1000}));
}

// Gives each axis, from the last, a chance of a step, a reversal and a gap after it. A source's axes may also be
// broadcasts, or windows that slide along the next axis.
void make_view(Layout& layout, Random& random, bool is_source) {
  const PerAxis& shape = layout.shape;
  layout.strides_bytes = shape;
  int64_t reach = layout.element_bytes;
  int64_t stride = reach;
  for (std::size_t k = shape.size(); k-- > 0;) {
    const bool slides = is_source && random.one_in(8);
    if (!slides) stride = reach * (random.one_in(6) ? random.between(2, 3) : 1);
    layout.strides_bytes[k] = is_source && random.one_in(6) ? 0 : random.one_in(4) ? -stride : stride;
    if (layout.strides_bytes[k] == 0) continue;
    reach = slides ? reach + (shape[k] - 1) * stride : stride * (shape[k] + (random.one_in(4) ? 1 : 0));
  }
}

}  // namespace

Case random_view(Random& random) {
  const int64_t element_bytes = random.one_of({1, 1, 1, 2, 2, 3, 4, 4, 8, 12, 40, 300});
  const int64_t rank = random.between(1, 5);
  PerAxis shape;
  PerAxis axes;
  for (int64_t k = 0, room = 60'000 / element_bytes; k < rank; room /= shape[k++]) {
    const int64_t most = k + 1 == rank && random.one_in(2) ? room : random.one_of({3, 5, 20, 300});
    shape.push_back(std::min(room, random.between(1, most)));
    axes.push_back(k);
  }
  for (int64_t k = 0; k < rank; ++k) {
    std::swap(shape[k], shape[random.between(0, k)]);
    if (random.one_in(2)) std::swap(axes[k], axes[random.between(0, k)]);
  }
  Case test = dense_case(shape, axes, element_bytes, random.one_of({0, 1, 4}));
  make_view(test.src, random, true);
  if (random.one_in(3)) make_view(test.dst, random, false);
  return test;
}

cpu::Tuning streaming_tuning(const cpu::Kernels& kernels) {
  return {.kernels = &kernels, .stream_from_bytes = 0, .thread_start_bytes = 1, .stream_lag_from_bytes = 0};
}

cpu::Tuning random_tuning(const cpu::Kernels& kernels, Random& random) {
  cpu::Tuning tuning = streaming_tuning(kernels);
  if (random.one_in(3)) tuning.stream_from_bytes = tuning.stream_lag_from_bytes = INT64_MAX;
  if (random.one_in(2)) tuning.stream_crowded_from_bytes = 0;
  if (random.one_in(2)) tuning.small_matrix_bytes = 0;
  if (random.one_in(4)) tuning.probe_from_bytes = 0;
  tuning.crowded_pitch_bytes = random.one_of({64, 4096});
  tuning.cache_way_bytes = random.one_of({0, 64, 16 << 10});
  tuning.cold_latency_ns = random.one_of({INT64_MIN, INT64_MAX});
  tuning.boxes_from_cycles = random.one_of({0, 0, INT64_MAX});

  if (random.one_in(3)) return tuning;
  tuning.dst_piece_bytes = tuning.aligned_dst_piece_bytes = random.one_of({64, 128, 512});
  tuning.src_piece_bytes = random.one_of({64, 128, 1024});
  tuning.aligned_src_piece_bytes = random.one_of({64, 128, 1024});
  tuning.whole_piece_bytes = random.one_of({0, 200, 2048});
  tuning.min_tile_bytes = random.one_of({100, 1024, 16384});
  tuning.panel_cols = random.one_of({1, 100, 8192});
  tuning.strip_bytes = random.one_of({64, 1024, 8192});
  tuning.max_tile_bytes = random.one_of({4096, 128 << 10});
  tuning.swap_piece_bytes = random.one_of({16, 128, 512});
  tuning.sweep_strip_bytes = random.one_of({100, 16384});
  tuning.long_run_bytes = random.one_of({30, 1024});
  tuning.box_bytes = tuning.plain_box_bytes = random.one_of({100, 2000, cpu::max_box_bytes});
  tuning.batch_bytes = random.one_of({1, 1000, 50'000});
  for (double* cycles : {&tuning.move_cycles, &tuning.block_cycles, &tuning.window_cycles, &tuning.transposition_cycles,
                         &tuning.box_handicap}) {
    *cycles *= static_cast<double>(random.one_of({1, 10, 100})) / 10;
  }
  return tuning;
}

std::string check_permute(const Case& test, const cpu::Tuning& tuning, int threads) {
  const Problem problem = test.problem();
  const std::string fault = check_out_of_place(test, [&](const Block& src, const Block& dst) {
    cpu::permute(problem, src.zero + problem.src_origin_bytes, dst.zero + problem.dst_origin_bytes, threads, tuning);
  });
  return fault.empty() ? fault : text(tuning.kernels->name, ": ", fault);
}

std::string check_kernel_edges(const cpu::Kernels& kernels) {
  Random random(1);
  for (const int64_t element_bytes : {1, 2, 3, 4, 6, 8, 12, 16}) {
    for (const int64_t rows : {2, 3, 4, 5, 8, 11, 16, 17, 33, 64, 67, 259}) {
      for (const int64_t cols : {2, 3, 4, 5, 8, 11, 16, 17, 33, 64, 67, 259}) {
        if (rows * cols * element_bytes > 100'000) continue;
        const int64_t batch = rows * cols < 1000 ? random.one_of({1, 7}) : 1;
        const Case test = dense_case({batch, rows, cols}, {0, 2, 1}, element_bytes, random.one_of({0, 0, 1, 16}));
        for (const cpu::Tuning& tuning :
             {cpu::Tuning{.kernels = &kernels},
              cpu::Tuning{.kernels = &kernels, .small_matrix_bytes = 0, .boxes_from_cycles = INT64_MAX},
              streaming_tuning(kernels)}) {
          if (std::string fault = check_permute(test, tuning); !fault.empty()) return fault;
        }
      }
    }
  }
  return "";
}

std::string check_views(const cpu::Kernels& kernels, int count, int threads) {
  std::set<std::pair<cpu::Reader, bool>> reads;
  std::set<std::pair<bool, bool>> writes;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    const Case test = random_view(random);
    cpu::Tuning tuning = random_tuning(kernels, random);
    tuning.boxes_from_cycles = 0;
    if (const auto boxing = cpu::plan_tiling(test.problem(), 0, tuning).boxing) {
      reads.emplace(boxing->reader, boxing->transposed);
      writes.emplace(boxing->staged, boxing->streamed);
    }
    const std::string fault = check_permute(test, tuning, threads);
    if (!fault.empty()) return text(fault, " (seed ", seed, ")");
  }
  // Two readers alone and three before a transposition; then direct, staged and streamed. The portable code has one
  // way.
  const bool all_ran = kernels.stream != nullptr ? reads.size() == 5 && writes.size() == 3 : !reads.empty();
  return all_ran ? "" : "some way through a box never ran";
}

std::string check_random_problems(const cpu::Kernels& kernels, int count, int threads) {
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    const int64_t max_bytes = random.one_of({2000, 20'000, 100'000});
    const Case test = seed % 2 == 0 ? random.dense(max_bytes) : random.strided(max_bytes);
    const std::string fault = check_permute(test, random_tuning(kernels, random), threads);
    if (!fault.empty()) return text(fault, " (seed ", seed, ")");
  }
  return "";
}

std::string check_in_place_plans(const cpu::Kernels& kernels, int count, int threads) {
  std::set<Method> methods;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    const Case test = seed % 3 == 0   ? random_involution(random)
                      : seed % 3 == 1 ? random.dense(100'000)
                                      : random_matrices(random);
    const Problem problem = test.problem();
    InPlaceTuning planning = cpu::in_place_tuning();
    planning.buffer_bytes = planning.small_square_bytes = random.one_of({0, 0, planning.buffer_bytes});
    planning.slot_bytes = random.one_of({16, 64, 256, 8192});
    planning.step_bytes = random.one_of({32, 256, 512});
    planning.tile_bytes = random.one_of({1024, 16 << 10});
    std::optional<InPlacePlan> plan;
    for (int64_t limit = problem.total_bytes() / random.one_of({1, 2, 5, 20}); !plan; limit = 2 * limit + 1) {
      try {
        plan = plan_in_place(problem, planning, limit);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::workspace) throw;
      }
    }
    for (const Pass& pass : plan->passes) methods.insert(pass.method);
    std::vector<std::byte> workspace(plan->workspace_bytes);
    const std::string fault = check_in_place(test, [&](const Block& data) {
      cpu::run_in_place(*plan, data.zero, workspace.data(), threads, random_tuning(kernels, random));
    });
    if (!fault.empty()) return text(kernels.name, ": ", fault, " (seed ", seed, ")\n", describe(*plan));
  }
  return methods.size() == 5 ? "" : "some in-place method never ran";
}

std::string check_concurrent_callers(int count) {
  std::string faults[3];
  std::vector<std::thread> callers;
  for (std::string& fault : faults) {
    callers.emplace_back([&fault, count] { fault = check_random_problems(cpu::best_kernels(), count, 3); });
  }
  for (std::thread& caller : callers) caller.join();
  return faults[0] + faults[1] + faults[2];
}

}  // namespace cornerturn::test
