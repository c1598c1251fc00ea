#include "cpu/packed/permute.hpp"

#include "base/text.hpp"
#include "cpu/packed/plane_mover.hpp"
#include "cpu/threads.hpp"
#include "packed/gathering.hpp"

namespace cornerturn::cpu {
namespace {

struct HostBytes {
  static uint32_t load_byte(uint64_t address) { return *reinterpret_cast<const unsigned char*>(address); }
  static void store_byte(uint64_t address, uint32_t byte) {
    *reinterpret_cast<unsigned char*>(address) = static_cast<unsigned char>(byte);
  }
};

// A gathered value takes as long as moving this many bytes, and so does finishing a row.
constexpr int64_t bytes_per_value = 16;

int gathering_threads(int64_t values, int limit, const Tuning& tuning) {
  return threads_for(std::min(values, INT64_MAX / bytes_per_value) * bytes_per_value, limit, tuning.thread_start_bytes);
}

int threads_of(const packed::Packing& packing, int limit, const PackedTuning& tuning) {
  return suits_planes(packing, tuning)
             ? threads_for(packing.total_bytes(), limit, tuning.moves.thread_start_bytes)
             : gathering_threads(packing.run_count() * packing.run_values(), limit, tuning.moves);
}

void gather(const packed::Packing& packing, const std::byte* src, std::byte* dst, int threads, int64_t piece_bytes) {
  const packed::Gathering job = packed::Gathering::of(packing, address_of(src), address_of(dst));
  const WideDivisor pieces = WideDivisor::of(ceil_div(job.run_bytes, piece_bytes));
  share_out(packing.run_count() * pieces.value, threads, [&](Range range, int /*thread*/) {
    for (int64_t index = range.begin; index < range.begin + range.count; ++index) {
      int64_t rest = index;
      const int64_t begin = pieces.take_digit(rest) * piece_bytes;
      const int64_t end = std::min(begin + piece_bytes, job.run_bytes);
      const packed::Bits run = job.start_of(rest);
      packed::RunReader<HostBytes> reader(job, run.src, begin);
      for (int64_t done = begin; done < end; done += 4) {
        const auto bytes = static_cast<int>(std::min<int64_t>(4, end - done));
        const uint32_t word = reader.take(bytes);
        for (int k = 0; k < bytes; ++k) HostBytes::store_byte(packed::byte_address(run.dst) + done + k, word >> k * 8);
      }
    }
  });
}

}  // namespace

void permute_packed(const packed::Packing& packing, const std::byte* src, std::byte* dst, int threads,
                    const PackedTuning& tuning, int64_t whole_bytes) {
  const int count = threads_of(packing, threads, tuning);
  if (!suits_planes(packing, tuning)) return gather(packing, src, dst, count, tuning.gathered_bytes);
  const Planes planes(packing, address_of(src), address_of(dst), tuning);
  const bool streamed = std::max(packing.total_bytes(), whole_bytes) >= tuning.moves.stream_from_bytes;
  move_planes(planes, src, dst, count, tuning, streamed);
  if (planes.shares_bytes) finish_packed_rows(packing, src, dst, threads);
}

void finish_packed_rows(const packed::Packing& packing, const std::byte* src, std::byte* dst, int threads) {
  const packed::Gathering job = packed::Gathering::of(packing, address_of(src), address_of(dst));
  const int64_t rows = packed::row_count(packing);
  share_out(rows, gathering_threads(rows, threads, {}), [&](Range range, int /*thread*/) {
    for (int64_t row = range.begin; row < range.begin + range.count; ++row) packed::finish_row<HostBytes>(job, row);
  });
}

std::string describe(const packed::Packing& packing, int threads) {
  const PackedTuning tuning;
  const int count = threads_of(packing, threads, tuning);
  return text("One pass on ", count == 1 ? "one thread" : text(count, " threads"),
              suits_planes(packing, tuning)
                  ? text(" with ", tuning.moves.kernels->name, ", which transposes within bytes and then moves bytes")
                  : ", which gathers packed values one by one",
              ".\n");
}

}  // namespace cornerturn::cpu
