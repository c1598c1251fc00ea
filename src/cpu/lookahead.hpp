// Prefetches the next tile's source a few lines at a time while the current tile is moved, so that reads and writes
// reach memory together. The hardware's own prefetcher cannot follow a tile's hundreds of short rows.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "cpu/kernels.hpp"

namespace cornerturn::cpu {

// Any address will do, mapped or not. The line goes only as far as the second-level cache: on its way to the first it
// would hold one of the few buffers that loads need too.
[[gnu::always_inline]] inline void prefetch(uint64_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
}

// Rows whose pitch is close to a multiple of a large power of two share their cache sets.
inline bool is_crowded(int64_t pitch_bytes) {
  constexpr int64_t period_bytes = 8192;
  constexpr int64_t near_bytes = 16;
  return std::abs(pitch_bytes) > near_bytes && (std::abs(pitch_bytes) + near_bytes) % period_bytes <= 2 * near_bytes;
}

class Lookahead {
 public:
  // Adds `count` ranges of `bytes`, `stride_bytes` apart. What does not fit is left to be fetched on demand.
  void add(const std::byte* first, int64_t bytes, int64_t stride_bytes, int64_t count) {
    uint64_t address = address_of(first);
    if (std::abs(stride_bytes) < bytes + line_bytes) {
      const int64_t reach = (count - 1) * stride_bytes;
      address += std::min<int64_t>(reach, 0);
      bytes += std::abs(reach);
      count = 1;
    }
    streams_ += is_crowded(stride_bytes) && bytes < page_bytes ? 1 : count * ceil_div(bytes, page_bytes);
    int64_t size = size_;
    for (int64_t i = 0; i < count && size + bytes / chunk_bytes + 2 <= capacity; ++i, address += stride_bytes) {
      uint64_t chunk = address & line_mask;
      if (size > 0 && chunk - chunks_[size - 1] < chunk_bytes) chunk = chunks_[size - 1] + chunk_bytes;
      // The last chunk moves back to end with the range, unless the range is shorter than a chunk.
      const uint64_t end = (address + bytes + line_bytes - 1) & line_mask;
      const uint64_t last = std::max(end, (address & line_mask) + chunk_bytes) - chunk_bytes;
      for (; chunk < end; chunk += chunk_bytes) chunks_[size++] = std::min(chunk, last);
    }
    size_ = size;
  }

  // The same for ranges that are mostly shorter than a chunk. One list takes only the one kind or the other.
  void add_lines(const std::byte* first, int64_t bytes, int64_t stride_bytes, int64_t count) {
    uint64_t address = address_of(first);
    int64_t size = size_;
    for (int64_t i = 0; i < count && size + bytes / line_bytes + 2 <= capacity; ++i, address += stride_bytes) {
      for (uint64_t line = address & line_mask; line < address + bytes; line += line_bytes) chunks_[size++] = line;
    }
    size_ = size;
    order_ = Order::by_lines;
  }

  // Spreads the prefetches over calls to advance() that will add up to `work_bytes`.
  void start(int64_t work_bytes) {
    if (size_ == 0) return;
    for (; size_ % ways != 0; ++size_) chunks_[size_] = chunks_[size_ - 1];
    // Ranges, and the pages of a long one, arrive sooner side by side. Short, crowded ones are best fetched in order.
    if (order_ != Order::by_lines && streams_ >= ways) order_ = Order::side_by_side;
    chunks_per_byte_ = (size_ << fraction_bits) / work_bytes + 1;
  }

  [[gnu::always_inline]] void advance(int64_t work_bytes) {
    position_ += work_bytes * chunks_per_byte_;
    fetch_up_to(std::min(position_ >> fraction_bits, size_));
  }

  // Prefetches what is left, and empties the list.
  void finish() {
    if (chunks_per_byte_ == 0) start(1);
    fetch_up_to(size_);
    streams_ = size_ = fetched_ = position_ = chunks_per_byte_ = 0;
    order_ = Order::by_chunks;
  }

 private:
  static constexpr int fraction_bits = 24;
  static constexpr uint64_t line_mask = ~uint64_t{line_bytes - 1};
  static constexpr int ways = 4;
  static constexpr int64_t chunk_bytes = ways * line_bytes;
  static constexpr int64_t capacity = 2048;

  // What one step fetches: a chunk, a line of each of `ways` chunks, or one line that stands in a chunk's place.
  enum class Order { by_chunks, side_by_side, by_lines };

  [[gnu::always_inline]] void fetch_up_to(int64_t end) {
    const uint64_t way_stride = static_cast<uint64_t>(size_) / ways;
    for (uint64_t step = fetched_; step < static_cast<uint64_t>(end); ++step) {
      if (order_ == Order::side_by_side) {
        for (int way = 0; way < ways; ++way)
          prefetch(chunks_[step / ways + way * way_stride] + step % ways * line_bytes);
        continue;
      }
      prefetch(chunks_[step]);
      if (order_ == Order::by_lines) continue;
      for (int line = 1; line < ways; ++line) prefetch(chunks_[step] + line * line_bytes);
    }
    fetched_ = end;
  }

  int64_t size_ = 0;
  int64_t streams_ = 0;  // that could be fetched side by side
  Order order_ = Order::by_chunks;
  int64_t position_ = 0;  // in chunks; this and the rate are fixed-point numbers
  int64_t chunks_per_byte_ = 0;
  int64_t fetched_ = 0;
  uint64_t chunks_[capacity];
};

}  // namespace cornerturn::cpu
