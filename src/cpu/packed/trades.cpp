// Shifts and masks are all that this takes, so the compiler's own vectors serve every processor.
#include "cpu/packed/trades.hpp"

#include <bit>
#include <cstring>

#include "cpu/lookahead.hpp"

namespace cornerturn::cpu {
namespace {

// Words of two bytes, in either byte order: whatever a shift brings in from the other byte is masked off.
template <int bytes>
struct Lanes {
  using Vector [[gnu::vector_size(bytes)]] = uint16_t;
};

constexpr uint16_t in_each_byte(int byte) { return static_cast<uint16_t>((byte & 0xff) * 0x0101); }

template <class Vector>
[[gnu::always_inline]] inline void load_shifted(Vector& vector, const std::byte* from, int64_t next_bytes, int bits) {
  Vector next;
  std::memcpy(&vector, from, sizeof vector);
  std::memcpy(&next, from + next_bytes, sizeof next);
  const uint16_t kept = in_each_byte(0xff >> bits);
  vector = (vector >> bits & kept) | (next << (8 - bits) & static_cast<uint16_t>(~kept));
}

template <int bits, int width, class Vector>
[[gnu::always_inline]] inline void trade(Vector (&rows)[8 / bits]) {
  constexpr int distance = width / bits;
  constexpr uint16_t low = in_each_byte(0xff / ((1 << width) + 1));
#pragma GCC unroll 8
  for (int row = 0; row < 8 / bits; ++row) {
    if ((row & distance) != 0) continue;
    const Vector changes = (rows[row] >> width ^ rows[row + distance]) & low;
    rows[row + distance] ^= changes;
    rows[row] ^= changes << width;
  }
  if constexpr (width > bits) trade<bits, width / 2>(rows);
}

template <int bits, int vector_bytes, bool skips>
[[gnu::always_inline]] inline void trade_rows(const TradedRows& given) {
  const TradedRows job = given;  // which no store can change
  const int64_t end = round_up(job.bytes, line_bytes);
  for (int64_t group = 0; group < job.groups; ++group) {
    for (int64_t done = 0; done < end; done += vector_bytes) {
      const int64_t from = group * job.from_step_bytes + done;
      const int64_t to = group * job.to_step_bytes + done / line_bytes * job.to_line_bytes + done % line_bytes;
      typename Lanes<vector_bytes>::Vector rows[8 / bits];
      if (job.ahead_bytes != 0 && done % line_bytes == 0) {
        for (int row = 0; row < 8 / bits; ++row) prefetch(address_of(job.from[row]) + from + job.ahead_bytes);
      }
#pragma GCC unroll 8
      for (int row = 0; row < 8 / bits; ++row) {
        if constexpr (skips) {
          load_shifted(rows[row], job.from[row] + from, 1, job.skipped_bits[row]);
        } else {
          std::memcpy(&rows[row], job.from[row] + from, vector_bytes);
        }
      }
      trade<bits, 4>(rows);
#pragma GCC unroll 8
      for (int row = 0; row < 8 / bits; ++row) {
        std::memcpy(job.to[row] + to, &rows[row], vector_bytes);
      }
    }
    // A row that does not start a line may end in one more.
    const int64_t last = group * job.from_step_bytes + job.bytes - (skips ? 0 : 1);
    for (int row = 0; job.ahead_bytes != 0 && row < 8 / bits; ++row) {
      prefetch(address_of(job.from[row]) + last + job.ahead_bytes);
    }
  }
}

template <int bits, int vector_bytes>
[[gnu::always_inline]] inline void trade_any_rows(const TradedRows& job) {
  job.skips ? trade_rows<bits, vector_bytes, true>(job) : trade_rows<bits, vector_bytes, false>(job);
}

template <int bits>
void trade_with_blocks(const TradedRows& job) {
  trade_any_rows<bits, block_bytes>(job);
}

#ifdef __x86_64__
template <int bits>
[[gnu::target("avx2")]] void trade_with_avx2(const TradedRows& job) {
  trade_any_rows<bits, 32>(job);
}

template <int bits>
[[gnu::target("avx512bw")]] void trade_with_avx512(const TradedRows& job) {
  trade_any_rows<bits, 64>(job);
}
#endif

template <int bits>
TradeKernel trade_kernel_for([[maybe_unused]] int64_t blocks_per_vector) {
#ifdef __x86_64__
  if (blocks_per_vector > 1) return blocks_per_vector == 4 ? trade_with_avx512<bits> : trade_with_avx2<bits>;
#endif
  return trade_with_blocks<bits>;
}

}  // namespace

TradeKernel trade_kernel(int bits, const Kernels& kernels) {
  return (bits == 1   ? trade_kernel_for<1>
          : bits == 2 ? trade_kernel_for<2>
                      : trade_kernel_for<4>)(kernels.blocks_per_vector);
}

void shift_across(std::byte* first, const int64_t* offsets_bytes, int64_t lines, int bits) {
  for (int64_t k = 0; k < lines; ++k) {
    std::byte* const line = first + offsets_bytes[k];
    const int64_t step_bytes = offsets_bytes[k + 1] - offsets_bytes[k];
    for (int64_t done = 0; done < line_bytes; done += block_bytes) {
      Lanes<block_bytes>::Vector vector;
      load_shifted(vector, line + done, step_bytes, bits);
      std::memcpy(line + done, &vector, block_bytes);
    }
  }
}

}  // namespace cornerturn::cpu
