// Where new contents may go in an array's memory while the old ones leave it, in unrelated orders. Pure host code.
// The memory is cut into frames. A frame is free once all its old bytes have left, and then takes whichever page of the
// new contents needs one next.
#pragma once

#include <functional>
#include <vector>

#include "mpi/split.hpp"

namespace cornerturn::mpi {

class PageTable {
 public:
  static constexpr int64_t nowhere = -1;
  static constexpr int64_t max_frames = 1 << 30;  // in the array, and again spare
  static constexpr int64_t bytes_per_frame = 3 * sizeof(int32_t);

  // The array holds the larger of the two sizes. `page_bytes` is a power of two, up to 1 GiB.
  PageTable(int64_t old_bytes, int64_t new_bytes, int64_t page_bytes, int64_t spare_count);

  [[nodiscard]] int64_t page_bytes() const { return int64_t{1} << shift_; }
  [[nodiscard]] int64_t bytes_in(int64_t page) const { return std::min(page_bytes(), new_bytes_ - (page << shift_)); }
  // The array's frames come first. The last of them is short, or even empty, and the spare ones follow it.
  [[nodiscard]] int64_t first_spare() const { return first_spare_; }
  // Spare frames are taken in order, and only while no other is free.
  [[nodiscard]] int64_t spares_taken() const { return spares_taken_; }

  // Calls visit(page, offset in the page, count, bytes) for each row of equal pieces that the runs have in one page.
  template <class Visit>
  void for_each_piece(const Runs& runs, const Visit& visit) const;

  // These old bytes are no longer needed.
  void vacate(const Runs& runs);
  // The page's frame, which the first call chooses; `nowhere` if the spare frames have run out.
  int64_t frame_of(int64_t page) { return frame_of_[page] != nowhere ? frame_of_[page] : choose_frame(page); }

  // Calls move(page, from, to) until each page is in its own frame. It needs a spare frame, and all pages to have one.
  void put_in_order(const std::function<void(int64_t, int64_t, int64_t)>& move);

 private:
  int64_t choose_frame(int64_t page);

  int64_t new_bytes_;
  int shift_;
  int64_t first_spare_;
  int64_t spare_count_;
  int64_t spares_taken_ = 0;
  std::vector<int32_t> old_bytes_in_;
  std::vector<int32_t> frame_of_;
  std::vector<int32_t> free_frames_;
};

template <class Visit>
void PageTable::for_each_piece(const Runs& runs, const Visit& visit) const {
  const int64_t page_size = page_bytes();
  for (int64_t run = 0; run < runs.count;) {
    int64_t offset = runs.first_offset + run * runs.pitch_bytes;
    const int64_t within = offset & (page_size - 1);
    if (const int64_t slack = page_size - within - runs.run_bytes; slack >= runs.pitch_bytes) {
      const int64_t count = std::min(slack / runs.pitch_bytes + 1, runs.count - run);
      visit(offset >> shift_, within, count, runs.run_bytes);
      run += count;
      continue;
    }
    for (const int64_t end = offset + runs.run_bytes; offset < end;) {
      const int64_t next = std::min(end, (offset | (page_size - 1)) + 1);
      visit(offset >> shift_, offset & (page_size - 1), int64_t{1}, next - offset);
      offset = next;
    }
    ++run;
  }
}

}  // namespace cornerturn::mpi
