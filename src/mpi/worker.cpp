#include "mpi/worker.hpp"

#include <cornerturn/permute.hpp>

#include <sys/mman.h>

#include <cstdlib>

#include "cpu/line_writer.hpp"
#include "cpu/permute.hpp"
#include "cpu/tuning.hpp"
#include "cuda/device.hpp"
#include "problem/text.hpp"

#if CORNERTURN_HAS_CUDA
#include "cuda/check.hpp"
#endif

namespace cornerturn::mpi {
namespace {

constexpr int64_t page_bytes = 4096;
constexpr int64_t huge_page_bytes = 2 << 20;
// The messages and the other ranks want the caches too, so this is lower than for an array that is alone.
constexpr int64_t min_streamed_share_bytes = 2 << 20;

std::shared_ptr<std::byte> allocate([[maybe_unused]] int place, int64_t bytes) {
  void* data = nullptr;
#if CORNERTURN_HAS_CUDA
  if (place == pinned_memory) {
    cuda::check(cudaHostAlloc(&data, bytes, cudaHostAllocPortable | cudaHostAllocMapped), "pin a buffer for MPI");
    return {static_cast<std::byte*>(data), cudaFreeHost};
  }
  if (place != host_memory) {
    // Not from the stream-ordered allocator, whose memory MPI cannot share with other processes.
    cuda::check(cudaMalloc(&data, bytes), "allocate a buffer for MPI on the GPU");
    return {static_cast<std::byte*>(data), cudaFree};
  }
#endif
  // The system pins a message's pages one by one, which takes a third of the time to pass it between two ranks.
  const int64_t alignment = bytes >= huge_page_bytes ? huge_page_bytes : page_bytes;
  data = std::aligned_alloc(alignment, round_up(bytes, alignment));
  if (data == nullptr) {
    fail(ErrorCode::out_of_memory, "could not allocate a buffer of ", size_text(bytes),
         "; free some memory, or lower max_buffer_bytes or max_workspace_bytes");
  }
  if (alignment == huge_page_bytes) madvise(data, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(data), std::free};
}

// Through the public call, so that this library holds no second copy of the kernels.
void move_on_gpu(Cuda gpu, const Problem& problem, const std::byte* src, std::byte* dst) {
  gpu.allow_host_memory = true;  // for pinned buffers
  Layout from{{}, {}, problem.run_bytes};
  Layout to = from;
  PerAxis same_order;
  for (const Axis& axis : problem.axes) {
    same_order.push_back(static_cast<int64_t>(same_order.size()));
    from.shape.push_back(axis.extent);
    to.shape.push_back(axis.extent);
    from.strides_bytes.push_back(axis.src_stride_bytes);
    to.strides_bytes.push_back(axis.dst_stride_bytes);
  }
  cornerturn::permute(gpu, src, from, dst, to, same_order);
}

}  // namespace

void Buffer::reserve(int wanted_place, int64_t wanted_bytes) {
  if (wanted_bytes == 0 || (place == wanted_place && bytes >= wanted_bytes)) return;
  *this = {};
  *this = {wanted_place, wanted_bytes, allocate(wanted_place, wanted_bytes)};
}

Worker::Worker(const Target& target, int64_t share_bytes)
    : target_(target),
      streaming_(share_bytes >= std::min(min_streamed_share_bytes, cpu::machine_tuning().stream_from_bytes)),
      hops_(page_bytes / 2) {}

void Worker::move(const Problem& problem, const std::byte* src, std::byte* dst) {
  if (problem.empty()) return;
  src += problem.src_origin_bytes;
  dst += problem.dst_origin_bytes;
  if (const auto* gpu = std::get_if<Cuda>(&target_)) return attempt([&] { move_on_gpu(*gpu, problem, src, dst); });
  // The back end would judge by the size of the block what depends on the size of the array. Buffers get
  // streaming stores too: plain ones would first have to take each line back from the core that read the last message.
  cpu::Tuning tuning = cpu::machine_tuning();
  if (streaming_) tuning.stream_from_bytes = 0;
  attempt([&] { cpu::permute(problem, src, dst, std::get<Cpu>(target_).threads, tuning); });
}

void Worker::spread(const std::byte* src, std::byte* dst, const Runs& runs, Heat dst_heat) {
  dst += runs.first_offset;
  const auto problem = [&] { return simplify({{runs.count, runs.run_bytes, runs.pitch_bytes}}, runs.run_bytes); };
  if (std::holds_alternative<Cuda>(target_)) return move(problem(), src, dst);
  // Planning a permutation takes as long as a few dozen short hops.
  if (runs.count > 32 && runs.run_bytes < 128) return attempt([&] { cpu::permute(problem(), src, dst, 1); });
  const cpu::Kernels& kernels = cpu::best_kernels();
  const cpu::HopKernel copy = streaming_ && dst_heat == Heat::cold ? kernels.streamed_copy : kernels.copy;
  for (int64_t run = 0; run < runs.count; ++run) {
    for (int64_t done = 0; done < runs.run_bytes; done += page_bytes) {
      hops_.push(copy, dst + run * runs.pitch_bytes + done, const_cast<std::byte*>(src) + run * runs.run_bytes + done,
                 std::min(page_bytes, runs.run_bytes - done));
    }
  }
}

void Worker::finish() {
  finish_hops();
  if (const auto* gpu = std::get_if<Cuda>(&target_)) attempt([&] { cuda::synchronize(gpu->stream); });
}

void Worker::attempt(const std::function<void()>& work) {
  finish_hops();
  if (failure_) return;
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Worker::finish_hops() {
  hops_.finish();
  cpu::fence_streams();
}

void Worker::throw_if_failed() const {
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace cornerturn::mpi
