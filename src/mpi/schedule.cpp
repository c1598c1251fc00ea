// A page that is partly filled, or partly vacated, wastes the rest of its frame. How many there are at once depends on
// the shape, the axes and the shares, so the exchange is rehearsed on a page table, which moves no data.
#include "mpi/schedule.hpp"

#include "mpi/page_table.hpp"

namespace cornerturn::mpi {
namespace {

using blocks::Grid;
using blocks::Side;

// Measured with bench_mpi on an AMD EPYC (Zen 4).
constexpr int64_t max_page_bytes = 64 << 10;
constexpr int64_t min_page_bytes = 2 << 10;  // with smaller ones, gathering is as fast
constexpr int64_t min_piece_bytes = 256;     // and so it is with shorter pieces of pages, on average
// Pages beyond the first size gain less than it costs to touch more fresh memory than the second.
constexpr int64_t good_page_bytes = 4 << 10;
constexpr int64_t cheap_spare_bytes = 2 << 20;

// Sweeping one side from end to end keeps a page open for each run of the other. Long runs there are few.
Side order_for(const Problem& part) {
  const int64_t band_bytes = part.total_bytes() / 16 + 1;
  return Grid(part, band_bytes, blocks::src_contiguous).run_bytes(Side::dst) >=
                 Grid(part, band_bytes, blocks::dst_contiguous).run_bytes(Side::src)
             ? Side::src
             : Side::dst;
}

}  // namespace

Schedule::Schedule(const Split& split, int rank, int64_t block_bytes)
    : src_bytes_(split.src_bytes(rank)), dst_bytes_(split.dst_bytes(rank)) {
  const auto add = [&](std::vector<Flow>& flows, const Problem& part) {
    flows.push_back(
        {Grid(part, block_bytes, blocks::equal_runs), order_for(part), part.src_origin_bytes, part.dst_origin_bytes});
    rounds = std::max(rounds, flows.back().grid.count());
  };
  for (int peer = 0; peer < split.ranks(); ++peer) {
    add(outgoing_, split.part(rank, peer));
    add(incoming_, split.part(peer, rank));
  }
}

Parcel Schedule::parcel(Side side, int peer, int64_t round) const {
  const Flow& flow = (side == Side::src ? outgoing_ : incoming_)[peer];
  const auto blocks_before = [&](int64_t end) {
    return static_cast<int64_t>((__int128_t{flow.grid.count()} * end + rounds / 2) / rounds);
  };
  const int64_t index = blocks_before(round);
  const bool due = index < blocks_before(round + 1);
  return {due ? flow.grid.block(index, flow.order) : blocks::Block(Problem{}), flow.src_offset, flow.dst_offset};
}

std::optional<Paging> Schedule::choose_paging(int64_t max_bytes) const {
  if (src_bytes_ + dst_bytes_ == 0) return Paging{min_page_bytes, 0};
  for (int64_t page_bytes = max_page_bytes; page_bytes >= min_page_bytes; page_bytes /= 2) {
    const int64_t frames = std::max(src_bytes_, dst_bytes_) / page_bytes + 1;
    const int64_t table_bytes = frames * PageTable::bytes_per_frame;
    const int64_t limit =
        page_bytes > good_page_bytes ? std::min(max_bytes, cheap_spare_bytes + table_bytes) : max_bytes;
    const int64_t max_count = std::min((limit - table_bytes) / page_bytes, PageTable::max_frames);
    if (frames > PageTable::max_frames || max_count < 1) continue;
    if (const auto count = spares_needed(page_bytes, max_count)) {
      return Paging{page_bytes, std::max<int64_t>(*count, 1)};
    }
  }
  return std::nullopt;
}

std::optional<int64_t> Schedule::spares_needed(int64_t page_bytes, int64_t max_count) const {
  PageTable table(src_bytes_, dst_bytes_, page_bytes, max_count);
  bool fits = true;
  // Pieces are paid for with their bytes. The opening balance lets a few short ones come first.
  int64_t credit_bytes = 1024 * min_piece_bytes;
  const auto rehearse = [&](Side side, const Runs& runs) {
    if (side == Side::src) table.vacate(runs);
    table.for_each_piece(runs, [&](int64_t page, int64_t /*within*/, int64_t count, int64_t bytes) {
      credit_bytes += count * bytes - min_piece_bytes;
      if (credit_bytes < 0 || (side == Side::dst && table.frame_of(page) == PageTable::nowhere)) fits = false;
    });
  };
  const auto rehearse_round = [&](Side side, int64_t round) {
    for (int peer = 0; fits && peer < std::ssize(outgoing_); ++peer) {
      parcel(side, peer, round).for_each_row_of_runs(side, [&](const Runs& runs, int64_t /*packed_offset*/) {
        rehearse(side, runs);
      });
    }
  };
  for_each_round(
      rounds, [&](int64_t round) { rehearse_round(Side::src, round); },
      [&](int64_t round) { rehearse_round(Side::dst, round); });
  return fits ? std::optional(table.spares_taken()) : std::nullopt;
}

}  // namespace cornerturn::mpi
