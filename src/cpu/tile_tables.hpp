// The tables of offsets from which a Tile is made.
#pragma once

#include <cassert>

#include "cpu/plan/tiling.hpp"

namespace cornerturn::cpu {

// The offsets of a range of indices, as `base` plus an entry. It is rewritten only when it lacks some of them.
template <int64_t capacity>
class OffsetTable {
 public:
  // Entries past the capacity are left out; only the kernels that do not read them are given longer ranges.
  void set_evenly(int64_t stride_bytes, int64_t count) {
    if (stride_bytes != key_) filled_ = 0;
    key_ = stride_bytes;
    for (int64_t i = filled_, end = std::min({count, capacity, max_tile_side}); i < end; ++i)
      table_[i] = i * stride_bytes;
    filled_ = std::max(filled_, count);
    largest = std::max<int64_t>(0, (count - 1) * stride_bytes);
  }

  void set(const AxisGroup& group, Range range, int64_t Axis::* stride, int64_t Stretch::* offset) {
    const int64_t stride_bytes = group.first().*stride;
    if (group.axes().size() <= 1) {
      base = range.begin * stride_bytes;
      return set_evenly(stride_bytes, range.count);
    }
    // A group that fits is tabulated whole, for all its tiles.
    const Range kept = group.extent() <= capacity ? Range{0, group.extent()} : range;
    skipped_ = range.begin - kept.begin;
    if (kept.begin == key_ && kept.count == filled_) return;
    assert(kept.count <= capacity);
    int64_t* entry = table_;
    int64_t most = INT64_MIN;
    group.for_each_stretch(kept, [&](Stretch stretch) {
      for (int64_t i = 0; i < stretch.count; ++i) *entry++ = stretch.*offset + i * stride_bytes;
      most = std::max({most, stretch.*offset, entry[-1]});
    });
    largest = most;
    key_ = kept.begin;
    filled_ = kept.count;
  }

  void clear() { base = skipped_ = filled_ = 0; }

  [[nodiscard]] const int64_t* entries() const { return table_ + skipped_; }

  int64_t base = 0;
  int64_t largest = 0;  // no entry is larger

 private:
  int64_t key_ = 0;  // the stride of even entries, or else the first index
  int64_t filled_ = 0;
  int64_t skipped_ = 0;
  int64_t table_[capacity];
};

// Filling these can take as long as moving a small block, so they may be kept for as long as the tiling is the same.
struct TileTables {
  void clear() {
    for (auto* table : {&src_rows, &dst_cols}) table->clear();
    for (auto* table : {&staged_cols, &packed_rows}) table->clear();
    for (auto* table : {&src_planes, &dst_planes, &staged_planes}) table->clear();
  }

  OffsetTable<2 * max_tile_side> src_rows;
  OffsetTable<2 * max_tile_side> dst_cols;
  OffsetTable<max_tile_side> staged_cols;
  OffsetTable<max_tile_side> packed_rows;
  OffsetTable<max_tile_planes> src_planes;
  OffsetTable<max_tile_planes> dst_planes;
  OffsetTable<max_tile_planes> staged_planes;
};

}  // namespace cornerturn::cpu
