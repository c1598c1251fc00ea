#include "mpi/page_table.hpp"

#include <bit>
#include <utility>

namespace cornerturn::mpi {

PageTable::PageTable(int64_t old_bytes, int64_t new_bytes, int64_t page_bytes, int64_t spare_count)
    : new_bytes_(new_bytes),
      shift_(std::countr_zero(static_cast<uint64_t>(page_bytes))),
      first_spare_(std::max(old_bytes, new_bytes) / page_bytes + 1),
      spare_count_(spare_count),
      old_bytes_in_(old_bytes / page_bytes, static_cast<int32_t>(page_bytes)),
      frame_of_(ceil_div(new_bytes, page_bytes), nowhere) {
  if (old_bytes % page_bytes != 0) old_bytes_in_.push_back(static_cast<int32_t>(old_bytes % page_bytes));
  free_frames_.reserve(first_spare_);
  for (int64_t frame = first_spare_ - 2; frame >= std::ssize(old_bytes_in_); --frame) {
    free_frames_.push_back(static_cast<int32_t>(frame));
  }
}

void PageTable::vacate(const Runs& runs) {
  for_each_piece(runs, [&](int64_t frame, int64_t /*within*/, int64_t count, int64_t bytes) {
    old_bytes_in_[frame] -= static_cast<int32_t>(count * bytes);
    if (old_bytes_in_[frame] == 0 && frame != first_spare_ - 1) free_frames_.push_back(static_cast<int32_t>(frame));
  });
}

// The frame that was freed last is the likeliest to be in a cache.
int64_t PageTable::choose_frame(int64_t page) {
  if (!free_frames_.empty()) {
    frame_of_[page] = free_frames_.back();
    free_frames_.pop_back();
  } else if (spares_taken_ < spare_count_) {
    frame_of_[page] = static_cast<int32_t>(first_spare_ + spares_taken_++);
  }
  return frame_of_[page];
}

void PageTable::put_in_order(const std::function<void(int64_t, int64_t, int64_t)>& move) {
  const auto relocate = [&](int64_t page, int64_t to) {
    const int64_t from = std::exchange(frame_of_[page], static_cast<int32_t>(to));
    move(page, from, to);
    return from;
  };
  // Brings home the page that belongs in this frame, then the one that belongs where that was, and so on.
  const auto fill_from = [&](int64_t empty_frame) {
    while (empty_frame < std::ssize(frame_of_)) empty_frame = relocate(empty_frame, empty_frame);
  };
  // Chains start at the frames that hold no page. They empty the spare frames, one of which then opens each cycle.
  for (const int64_t frame : free_frames_) fill_from(frame);
  fill_from(first_spare_ - 1);
  for (int64_t page = 0; page < std::ssize(frame_of_); ++page) {
    if (frame_of_[page] != page) fill_from(relocate(page, first_spare_));
  }
}

}  // namespace cornerturn::mpi
