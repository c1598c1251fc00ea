#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "cpu/checks.hpp"
#include "cpu/in_place.hpp"
#include "cpu/line_writer.hpp"
#include "cpu/permute.hpp"
#include "cpu/plan/tiling.hpp"
#include "cpu/threads.hpp"

namespace cornerturn::test {
namespace {

cpu::Tiling tiling_of(const Case& test, const cpu::Tuning& tuning) {
  return cpu::plan_tiling(test.problem(), test.dst_misalignment, tuning);
}

TEST(CpuKernels, EveryInstructionSetIsRightAtEveryEdge) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) EXPECT_EQ(check_kernel_edges(*kernels), "");
}

TEST(CpuKernels, EveryInstructionSetIsRightOnRandomProblems) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) EXPECT_EQ(check_random_problems(*kernels, 1200, 1), "");
}

TEST(CpuKernels, EveryInstructionSetIsRightOnViews) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) EXPECT_EQ(check_views(*kernels, 1500, 1), "");
}

TEST(CpuKernels, EveryInstructionSetIsRightInPlace) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) EXPECT_EQ(check_in_place_plans(*kernels, 600, 1), "");
}

TEST(CpuKernels, StreamedCopiesWriteExactlyTheirBytes) {
  std::vector<std::byte> src(300);
  for (std::size_t k = 0; k < src.size(); ++k) src[k] = static_cast<std::byte>(1 + k % 251);
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
    for (int64_t offset = 0; offset < 64; ++offset) {
      for (const int64_t bytes : {1, 63, 64, 65, 128, 300}) {
        std::vector<std::byte> dst(512);
        std::vector<std::byte> expected = dst;
        std::copy_n(src.begin(), bytes, expected.begin() + offset);
        kernels->streamed_copy(dst.data() + offset, src.data(), bytes, src.data());
        cpu::fence_streams();
        EXPECT_TRUE(dst == expected) << kernels->name << ": " << bytes << " bytes at " << offset;
      }
    }
  }
}

TEST(CpuKernels, TilesAreCutWhereCacheLinesBegin) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
    for (const int64_t element_bytes : {1, 2, 4, 8, 16}) {
      const Case test = dense_case({4096 / element_bytes, 67}, {1, 0}, element_bytes, 16);
      if (kernels->words[element_bytes].streamed_lines != nullptr) {
        EXPECT_EQ(tiling_of(test, streaming_tuning(*kernels)).row_shift, 16 / element_bytes);
      }
      EXPECT_EQ(check_permute(test, streaming_tuning(*kernels), 2), "");
    }
  }
}

TEST(CpuKernels, CrowdedColumnsStreamThroughTheStack) {
  for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
    cpu::Tuning tuning = streaming_tuning(*kernels);
    tuning.crowded_pitch_bytes = 64;
    for (const int64_t element_bytes : {2, 4, 8, 16}) {
      for (const int64_t cols : {int64_t{75}, 8192 / element_bytes}) {  // The second crowds the source too.
        const Case test = dense_case({(cols == 75 ? 37 : 11) * 64 / element_bytes, cols}, {1, 0}, element_bytes);
        EXPECT_EQ(tiling_of(test, tuning).crowded_lines, kernels->stream != nullptr);
        EXPECT_EQ(check_permute(test, tuning, 2), "");
      }
    }
  }
}

TEST(CpuKernels, TheLargestStripsFitTheStagingBuffer) {
  for (const int64_t element_bytes : {1, 2, 3, 4, 8, 16, 100, 1023}) {
    const int64_t rows = std::min(cpu::max_tile_side, cpu::Tuning().whole_piece_bytes / element_bytes);
    const Case test = dense_case({rows, 131}, {1, 0}, element_bytes, 1);
    EXPECT_EQ(check_permute(test, streaming_tuning(cpu::best_kernels())), "");
  }
}

TEST(CpuKernels, CrowdedRowsArePacked) {
  for (const int64_t element_bytes : {1, 2, 3, 4, 8}) {
    for (const PerAxis& shape : {PerAxis{2, 70, 1100}, PerAxis{1, 411, 45}}) {
      Case test = dense_case({shape[0], shape[1], shape[2] / element_bytes + 12}, {0, 2, 1}, element_bytes, 1);
      test.src.strides_bytes = {8193 * shape[1], -8193, element_bytes};
      cpu::Tuning tuning = streaming_tuning(cpu::best_kernels());
      tuning.boxes_from_cycles = INT64_MAX;
      EXPECT_EQ(tiling_of(test, tuning).packed_pitch_bytes > 0, tuning.kernels->stream != nullptr) << test.text();
      EXPECT_EQ(check_permute(test, tuning, 2), "");
    }
  }
}

TEST(CpuKernels, TilesHaveNoMoreRowsThanTheCacheHoldsOrElseArePacked) {
  if (cpu::best_kernels().stream == nullptr) GTEST_SKIP() << "Nothing is packed without streaming stores.";
  cpu::Tuning tuning = streaming_tuning(cpu::best_kernels());
  tuning.cache_way_bytes = 16 << 10;
  tuning.whole_piece_bytes = 0;
  // Rows about 8 KiB apart take turns between two sets of sixteen lines. One step of bytes needs 64 rows.
  for (const int64_t element_bytes : {1, 2, 4}) {
    for (const int64_t pitch_bytes : {8192 - element_bytes, -8192 - element_bytes, 3 * 8192 + element_bytes}) {
      Case test = dense_case({301, 200}, {1, 0}, element_bytes);
      test.src.strides_bytes = {pitch_bytes, element_bytes};
      const cpu::Tiling tiling = tiling_of(test, tuning);
      EXPECT_EQ(tiling.tile_rows, element_bytes == 1 ? 301 : 32) << test.text();
      EXPECT_EQ(tiling.packs_rows_at(0) && tiling.packing_fetches, element_bytes == 1) << test.text();
      EXPECT_EQ(check_permute(test, tuning, 2), "");
    }
  }
}

TEST(CpuKernels, CrowdedBytesArePackedUnlessTheirRowsStartOnLines) {
  if (cpu::best_kernels().stream == nullptr) GTEST_SKIP() << "Nothing is packed without streaming stores.";
  for (const int64_t misalignment : {0, 16}) {
    Case test = dense_case({411, 4096}, {1, 0}, 1);
    test.src_misalignment = misalignment;
    const cpu::Tuning tuning = streaming_tuning(cpu::best_kernels());
    EXPECT_EQ(tiling_of(test, tuning).packs_rows_at(misalignment), misalignment != 0);
    EXPECT_EQ(check_permute(test, tuning, 2), "");
  }
}

TEST(CpuKernels, AMediumArrayIsRightWhetherItIsFoundColdOrNot) {
  const Case test = dense_case({523, 541}, {1, 0}, 4);
  for (const int64_t cold_latency_ns : {INT64_MIN, INT64_MAX}) {
    const cpu::Tuning tuning{.cold_latency_ns = cold_latency_ns};
    EXPECT_TRUE(tiling_of(test, tuning).probed);
    EXPECT_EQ(check_permute(test, tuning), "");
  }
}

// Any read past either end of a source would fault, even one that AddressSanitizer does not see.
TEST(CpuKernels, NothingIsReadOutsideAView) {
  constexpr int64_t room_bytes = 1 << 20;
  const int64_t page_bytes = sysconf(_SC_PAGESIZE);
  void* const mapping = mmap(nullptr, room_bytes + 2 * page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  std::byte* const room = static_cast<std::byte*>(mapping) + page_bytes;
  ASSERT_EQ(mprotect(room, room_bytes, PROT_READ | PROT_WRITE), 0);
  for (int seed = 0; seed < 1000; ++seed) {
    Random random(seed);
    const Case test = random_view(random);
    const Problem problem = test.problem();
    const auto run = [&](const Block& src, const Block& dst) {
      const int64_t bytes = src.span.end - src.span.begin;
      std::byte* zero = src.zero;
      if (bytes <= room_bytes) {
        zero = room + (seed % 4 == 0 ? 0 : room_bytes - bytes) - src.span.begin;
        std::copy_n(src.zero + src.span.begin, bytes, zero + src.span.begin);
      }
      cpu::permute(problem, zero + problem.src_origin_bytes, dst.zero + problem.dst_origin_bytes, 1,
                   random_tuning(cpu::best_kernels(), random));
    };
    ASSERT_EQ(check_out_of_place(test, run), "") << seed;
  }
  munmap(mapping, room_bytes + 2 * page_bytes);
}

TEST(CpuKernels, ManyShortAxes) {
  Random random(2);
  for (int i = 0; i < 40; ++i) {
    PerAxis shape;
    PerAxis axes;
    for (int64_t k = 0; k < 14; ++k) {
      shape.push_back(2);
      axes.push_back(k);
      std::swap(axes[k], axes[random.between(0, k)]);
    }
    const Case test = dense_case(shape, axes, random.one_of({1, 4, 8}), random.one_of({0, 8}));
    EXPECT_EQ(check_permute(test, random_tuning(cpu::best_kernels(), random)), "");
  }
}

TEST(CpuKernels, ALargeArrayWithTheRealThresholds) {
  const Case test = dense_case({1499, 1511}, {1, 0}, 8);
  EXPECT_EQ(tiling_of(test, {}).streamed, cpu::best_kernels().stream != nullptr);
  EXPECT_EQ(check_permute(test, {}, 0), "");
}

TEST(CpuThreads, ShareTheTiles) { EXPECT_EQ(check_random_problems(cpu::best_kernels(), 300, 3), ""); }

TEST(CpuThreads, ShareTheBoxes) { EXPECT_EQ(check_views(cpu::best_kernels(), 600, 3), ""); }

TEST(CpuThreads, ShareInPlacePasses) { EXPECT_EQ(check_in_place_plans(cpu::best_kernels(), 300, 3), ""); }

TEST(CpuThreads, ServeManyCallersAtOnce) { EXPECT_EQ(check_concurrent_callers(60), ""); }

TEST(CpuThreads, NeedNoMoreStackThanTheDocsSay) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "A sanitizer needs stack of its own.";
#endif
  const auto work = [](void*) -> void* {
    EXPECT_EQ(check_random_problems(cpu::best_kernels(), 300, 1), "");
    // The deepest calls: a sweep, whose strips are cut into boxes, which are transposed.
    const Case test = dense_case({6, 4, 8, 23, 4, 3, 4, 12, 2, 2}, {7, 9, 5, 2, 6, 0, 8, 3, 1, 4}, 2);
    const InPlacePlan plan = plan_in_place(test.problem(), cpu::in_place_tuning(), test.problem().total_bytes() / 2);
    std::vector<std::byte> workspace(plan.workspace_bytes);
    EXPECT_EQ(check_in_place(test, [&](const Block& data) { cpu::run_in_place(plan, data.zero, workspace.data(), 1); }),
              "");
    return nullptr;
  };
  pthread_attr_t attributes;
  ASSERT_EQ(pthread_attr_init(&attributes), 0);
  ASSERT_EQ(pthread_attr_setstacksize(&attributes, 512 << 10), 0);
  ASSERT_EQ(pthread_attr_setguardsize(&attributes, 1 << 20), 0);  // which no frame can leap over
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST(CpuThreads, WorkInAChildForkedDuringACall) {
  std::atomic<bool> running{false};
  std::atomic<bool> forked{false};
  std::thread caller([&] {
    cpu::share_out(2, 2, [&](cpu::Range /*range*/, int thread) {
      if (thread == 1) running = true;
      while (!forked) std::this_thread::yield();
    });
  });
  while (!running) std::this_thread::yield();
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(check_random_problems(cpu::best_kernels(), 20, 3).empty() ? 0 : 1);
  }
  forked = true;
  caller.join();
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(CpuThreads, FollowTheSizeAndTheCallersLimit) {
  const int64_t start_bytes = cpu::Tuning().thread_start_bytes;
  EXPECT_EQ(cpu::threads_for(1 << 20, 0, start_bytes), 1);
  EXPECT_EQ(cpu::threads_for(1 << 20, 8, start_bytes), 1);
  EXPECT_EQ(cpu::threads_for(1 << 30, 1, start_bytes), 1);
  EXPECT_EQ(cpu::threads_for(1 << 30, 5, start_bytes), 5);
  EXPECT_EQ(cpu::threads_for(int64_t{1} << 50, 0, start_bytes), cpu::default_threads());
}

TEST(CpuThreads, FollowOmpNumThreadsAndTheAffinity) {
  unsetenv("OMP_NUM_THREADS");
  const int cores = cpu::default_threads();
  for (const auto& [value, expected] : {std::pair{"1", 1}, {"1,4", 1}, {"9999", cores}, {"0", cores}, {"x", cores}}) {
    setenv("OMP_NUM_THREADS", value, 1);
    EXPECT_EQ(cpu::default_threads(), expected) << value;
  }
  unsetenv("OMP_NUM_THREADS");
  std::thread([] {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one_core), &one_core), 0);
    EXPECT_EQ(cpu::default_threads(), 1);
  }).join();
}

}  // namespace
}  // namespace cornerturn::test
