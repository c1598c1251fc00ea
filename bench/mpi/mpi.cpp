// usage: mpiexec -n 2 bench_mpi [ROWSxCOLS ...]
// Times transposes of doubles against FFTW's measured plan, turn by turn, checks both, and prints CSV.
#include <fftw3-mpi.h>
#include <cornerturn/mpi.hpp>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <numeric>
#include <vector>

#include "problem/notation.hpp"

namespace cornerturn::bench {
namespace {

constexpr int turns = 9;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void compare(int64_t rows, int64_t cols, bool in_place, bool print) {
  std::ptrdiff_t src_count = 0;
  std::ptrdiff_t src_start = 0;
  std::ptrdiff_t dst_count = 0;
  std::ptrdiff_t dst_start = 0;
  const std::ptrdiff_t room =
      fftw_mpi_local_size_2d_transposed(rows, cols, MPI_COMM_WORLD, &src_count, &src_start, &dst_count, &dst_start);
  const std::shared_ptr<double> src(fftw_alloc_real(room), fftw_free);
  const std::shared_ptr<double> dst = in_place ? src : std::shared_ptr<double>(fftw_alloc_real(room), fftw_free);
  // FFTW may overwrite its input, which is its fastest setting. Ours never does.
  const std::shared_ptr<fftw_plan_s> plan(
      fftw_mpi_plan_transpose(rows, cols, src.get(), dst.get(), MPI_COMM_WORLD, FFTW_MEASURE | FFTW_DESTROY_INPUT),
      fftw_destroy_plan);

  const auto seconds = [&](const auto& transpose) {
    std::fill_n(dst.get(), room, -1.0);
    std::iota(src.get(), src.get() + src_count * cols, static_cast<double>(src_start * cols));
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    transpose();
    MPI_Barrier(MPI_COMM_WORLD);
    const double time = MPI_Wtime() - start;
    for (int64_t col = 0; col < dst_count; ++col) {
      for (int64_t row = 0; row < rows; ++row) {
        if (dst.get()[col * rows + row] != row * cols + dst_start + col) throw std::runtime_error("wrong result");
      }
    }
    return time;
  };
  std::vector<double> theirs(turns);
  std::vector<double> ours(turns);
  for (int turn = 0; turn < turns; ++turn) {
    theirs[turn] = seconds([&] { fftw_execute(plan.get()); });
    ours[turn] = seconds([&] { mpi::transpose(src.get(), dst.get(), rows, cols, MPI_COMM_WORLD); });
  }
  if (!print) return;
  std::printf("%ldx%ld,%s,%.1f,%.1f,%.2f,%.2f\n", rows, cols, in_place ? "in place" : "out of place",
              1e3 * median(theirs), 1e3 * median(ours), median(theirs) / median(ours),
              std::ranges::min(theirs) / std::ranges::min(ours));
  std::fflush(stdout);
}

}  // namespace
}  // namespace cornerturn::bench

int main(int count, char** arguments) try {
  MPI_Init(&count, &arguments);
  fftw_mpi_init();
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<std::string> shapes(arguments + 1, arguments + count);
  if (shapes.empty())
    shapes = {"8192x8192",  "5001x5001", "4096x16384", "6001x7001", "1000x50000",
              "50000x1000", "4000000x8", "8x4000000",  "3000x2000", "1500x700"};
  if (rank == 0) std::puts("shape,mode,fftw_ms,cornerturn_ms,speedup_of_medians,speedup_of_bests");
  for (const std::string& typed : shapes) {
    const cornerturn::PerAxis shape = cornerturn::parse_shape(typed);
    if (shape.size() != 2 || shape[0] < 1 || shape[1] < 1) throw std::runtime_error("give shapes such as 4096x8192");
    for (const bool in_place : {false, true}) cornerturn::bench::compare(shape[0], shape[1], in_place, rank == 0);
  }
  MPI_Finalize();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_mpi: %s\n", error.what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
