#include "mpi/pages.hpp"

namespace cornerturn::mpi {

Pages::Pages(const Setting& setting, std::byte* data, int64_t page_bytes, int64_t spare_count)
    : worker_(setting.worker),
      data_(data),
      table_(setting.split.src_bytes(setting.group.rank), setting.split.dst_bytes(setting.group.rank), page_bytes,
             spare_count) {
  spare_.reserve(setting.array_place, spare_count * page_bytes);
}

void Pages::store(const std::byte* contents, const Runs& runs) {
  table_.for_each_piece(runs, [&](int64_t page, int64_t within, int64_t count, int64_t bytes) {
    const int64_t frame = table_.frame_of(page);
    assert(frame != PageTable::nowhere);
    worker_.spread(contents, frame_data(frame), {within, bytes, runs.pitch_bytes, count}, Heat::cold);
    contents += count * bytes;
  });
}

void Pages::put_in_order() {
  table_.put_in_order([&](int64_t page, int64_t from, int64_t to) {
    worker_.spread(frame_data(from), frame_data(to), Runs::single(0, table_.bytes_in(page)), Heat::just_read);
  });
}

std::byte* Pages::frame_data(int64_t frame) const {
  const int64_t spare = frame - table_.first_spare();
  return spare < 0 ? data_ + frame * table_.page_bytes() : spare_.data.get() + spare * table_.page_bytes();
}

}  // namespace cornerturn::mpi
