// Sweeps an item along its time axis, from its source to the result's parked slots.
// Mapping: a block is a box of one step's indices. It is permuted through a buffer, a strip of rivers at a time, while
//          the next is prefetched. With a halo, each river's piece starts and ends early, where a cache line does.
// Order:   threads take blocks by ticket. A step overwrites what earlier steps read, so a block first waits until all
//          steps up to `nearest_wait` before its own are done. It never waits for a later ticket, so none can deadlock.
// Scratch: one block, on each thread's stack.
#include "cpu/sweep.hpp"

#include <thread>

#include "blocks/grid.hpp"
#include "cpu/box_mover.hpp"
#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/staging.hpp"
#include "cpu/tile_mover.hpp"

namespace cornerturn::cpu {
namespace {

constexpr int64_t buffer_bytes = 128 << 10;

using blocks::Side;

struct Sweep {
  const Problem& item;
  const SlotPlan& plan;
  const Slots<Parking>& slots;
  blocks::Grid step_grid;  // of the first step
  Tuning permuting;        // from the source to the buffer
  bool streamed;           // what is overwritten was read so long before that it has left the cache
  int64_t halo = 0;        // the plan's, if it is used
  int64_t nearest_wait = plan.nearest_wait;
  int strip_dimension = 0;
  int64_t strip_extent = INT64_MAX;

  [[nodiscard]] int time_dimension() const { return plan.time_axis + 1; }

  // The last step's blocks may be empty.
  [[nodiscard]] blocks::Block block_of(int64_t ticket) const {
    const blocks::Block in_step = step_grid.block(ticket % step_grid.count(), Side::src);
    blocks::Block block(item);
    for (int k = 0; k < in_step.starts().size(); ++k) {
      const bool is_time = k == time_dimension();
      const int64_t start = in_step.starts()[k] + (is_time ? ticket / step_grid.count() * plan.step : 0);
      block.clip(k, start - (is_time ? halo : 0), start + in_step.dimensions()[k].extent);
    }
    return block;
  }
};

class Sweeper {
 public:
  explicit Sweeper(const Sweep& sweep) : sweep_(sweep), slots_(sweep.slots), writer_(writer_slots_, 1) {}

  void look_ahead(const blocks::Block& block) {
    if (block.bytes() == 0) return;
    const Problem runs = block.problem_between(block.real(Side::src), block.packed(Side::src));
    AxisGroup group;
    for (const Axis& axis : runs.axes) group.add(axis);
    group.for_each_stretch({0, group.extent()}, [&](Stretch stretch) {
      lookahead_.add(slots_.data + runs.src_origin_bytes + stretch.src_offset_bytes, runs.run_bytes,
                     group.first().src_stride_bytes, stretch.count);
    });
  }

  void move(const blocks::Block& block) {
    if (block.bytes() > 0) {
      lookahead_.start(2 * block.bytes());
      const int k = sweep_.strip_dimension;
      for (int64_t left = block.dimensions()[k].extent, start = block.starts()[k]; left > 0;) {
        const int64_t count = std::min(left, sweep_.strip_extent);
        blocks::Block strip = block;
        strip.clip(k, start, start + count);
        fill_buffer(strip);
        park(strip);
        start += count;
        left -= count;
      }
    }
    lookahead_.finish();
  }

  void finish() {
    writer_.finish();
    fence_streams();
  }

 private:
  void fill_buffer(const blocks::Block& strip) {
    const Problem packing = strip.problem_between(strip.real(Side::src), strip.packed(Side::dst));
    if (!std::ranges::equal(strip.dimensions(), planned_, {}, &Axis::extent, &Axis::extent)) {
      planned_ = strip.dimensions();
      tiles_.plan(packing, sweep_.permuting);
    }
    const std::byte* const src = slots_.data + packing.src_origin_bytes;
    const Tiling& tiling = tiles_.tiling;
    if (tiling.boxing) return move_boxes(tiling, src, buffer_.data(), {0, tiling.boxing->box_count()}, lookahead_);
    move_block(tiles_, src, buffer_.data(), lookahead_);
  }

  void park(const blocks::Block& strip) {
    const int time = sweep_.time_dimension();
    const int64_t start = strip.starts()[time];
    const bool starts_early = sweep_.halo > 0 && start > 0;
    const bool ends_early =
        sweep_.halo > 0 && start + strip.dimensions()[time].extent < sweep_.item.axes[time - 1].extent;
    const int64_t halo_bytes = sweep_.halo * strip.dimensions()[time].dst_stride_bytes;
    strip.for_each_run(Side::dst, [&](int64_t offset, int64_t packed, int64_t bytes) {
      const int64_t position = slots_.lead + offset;
      const int64_t begin = starts_early ? (position + halo_bytes) & -line_bytes : position;
      const int64_t end = ends_early ? (position + bytes) & -line_bytes : position + bytes;
      park(buffer_.data() + packed + (begin - position), {begin, end},
           static_cast<int>(slots_.map.dst.bytes.divide(offset)));
    });
  }

  // Writes a part of one river of the result. Its positions count from slot 0.
  void park(const std::byte* from, Span part, int river) {
    for (int64_t position = part.begin; position < part.end;) {
      const int64_t within = position & (slots_.slot_bytes - 1);
      const int64_t count = std::min(part.end - position, slots_.slot_bytes - within);
      const auto slot = static_cast<int>(position >> slots_.map.slot_shift);
      std::byte* const to = slots_.at(slots_.map.place_of(slots_.lead, slot, river), within);
      if (sweep_.streamed) {
        sweep_.permuting.kernels->stream(writer_, {from, to, count, 1, 0, 0}, lookahead_);
      } else {
        lookahead_.advance(count);
        std::memcpy(to, from, count);
      }
      position += count;
      from += count;
    }
  }

  const Sweep& sweep_;
  const Slots<Parking>& slots_;
  Axes planned_;  // the dimensions of the strip that the tiling is for
  BlockTiles tiles_;
  Lookahead lookahead_;
  WriterSlots<1> writer_slots_;
  LineWriter writer_;
  Staging<buffer_bytes> buffer_;
};

// Hands out tickets in order, and knows the first that may be unfinished.
class Tickets {
 public:
  explicit Tickets(int threads) : threads_(threads) {
    for (int thread = 0; thread < threads; ++thread) leave(thread);
  }

  // A thread announces a ticket no later than its first before it takes any.
  void announce(int thread, int64_t ticket) { unfinished_[thread].ticket = ticket; }
  void leave(int thread) { announce(thread, INT64_MAX); }
  int64_t take() { return next_++; }

  // Returns how many tickets are known to be done: `count` or more.
  [[nodiscard]] int64_t wait_for(int64_t count) const {
    for (;; std::this_thread::yield()) {
      int64_t done = INT64_MAX;
      for (int thread = 0; thread < threads_; ++thread) done = std::min<int64_t>(done, unfinished_[thread].ticket);
      if (done >= count) return done;
    }
  }

  static constexpr int max_threads = 64;

 private:
  struct alignas(line_bytes) Progress {
    std::atomic<int64_t> ticket;
  };

  int threads_;
  Progress unfinished_[max_threads];
  std::atomic<int64_t> next_{0};
};

// Whole lines of the source at a time, as long as it is one of the source's fastest axes.
void choose_strips(Sweep& sweep, const Tuning& tuning) {
  const blocks::Block block = sweep.step_grid.block(0);
  for (int k = block.dimensions().size() - 1; k > sweep.time_dimension(); --k) {
    const Axis& axis = block.dimensions()[k];
    if (axis.extent == 1) continue;
    const int64_t unit = line_bytes / alignment_of(axis.src_stride_bytes, line_bytes);
    sweep.strip_dimension = k;
    sweep.strip_extent = round_up(ceil_div(tuning.sweep_strip_bytes * axis.extent, block.bytes()), unit);
    return;
  }
}

Sweep plan_sweep(const Problem& item, const SlotPlan& plan, const Slots<Parking>& slots, int threads,
                 const Tuning& tuning) {
  Problem first_step = item;
  first_step.axes[plan.time_axis].extent = plan.step;
  const bool streamed = tuning.kernels->stream != nullptr && plan.spare_bytes() >= tuning.stream_lag_from_bytes;
  const Axis& time = item.axes[plan.time_axis];
  const int64_t limit_bytes = std::min(buffer_bytes * 4 / 5, tuning.max_tile_bytes);  // a halo adds up to a quarter
  // A halo needs each block to hold whole pieces of rivers, and is of no use to pieces that are whole lines already.
  const bool has_halo =
      streamed && plan.halo > 0 && 4 * plan.halo <= plan.step && plan.slot_bytes() >= line_bytes &&
      plan.step * time.dst_stride_bytes <= limit_bytes / 16 &&
      (slots.lead | time.extent * time.dst_stride_bytes | plan.step * time.dst_stride_bytes) % line_bytes != 0;
  blocks::PerDimension units{item.run_bytes};
  for (int k = 0; has_halo && k <= plan.time_axis; ++k) units.push_back(first_step.axes[k].extent);
  const int64_t most_bytes =
      std::max(item.run_bytes, has_halo ? limit_bytes : std::min(buffer_bytes, tuning.max_tile_bytes));
  Sweep sweep{
      item, plan, slots, {first_step, most_bytes, 0.5, units}, tuning.in_cache(), streamed, has_halo ? plan.halo : 0};
  // A shuffle's windows may reach back into earlier steps, which another thread must not be overwriting.
  const int64_t reach_steps = threads > 1 ? ceil_div(block_bytes, plan.step * time.src_stride_bytes) : 0;
  if (plan.nearest_wait > 2 * reach_steps) {
    sweep.nearest_wait -= reach_steps;
    sweep.permuting.boxes_from_cycles = tuning.boxes_from_cycles;
  }
  choose_strips(sweep, tuning);
  return sweep;
}

}  // namespace

void sweep(const Problem& item, const SlotPlan& plan, const Slots<Parking>& slots, int threads, const Tuning& tuning) {
  const Sweep sweep = plan_sweep(item, plan, slots, threads, tuning);
  const int64_t blocks_per_step = sweep.step_grid.count();
  const int64_t count = plan.steps * blocks_per_step;
  // Each thread holds two tickets, and only so many can be at work at once.
  threads = static_cast<int>(
      std::clamp<int64_t>(blocks_per_step * sweep.nearest_wait / 2, 1, std::min(threads, Tickets::max_threads)));
  Tickets tickets(threads);
  run_on_threads(threads, [&](int thread) {
    Sweeper sweeper(sweep);
    tickets.announce(thread, 0);
    int64_t done = 0;
    for (int64_t ticket = tickets.take(), next = 0; ticket < count; ticket = next) {
      tickets.announce(thread, ticket);
      if (next = tickets.take(); next < count) sweeper.look_ahead(sweep.block_of(next));
      const int64_t needed = (ticket / blocks_per_step - sweep.nearest_wait + 1) * blocks_per_step;
      if (done < needed) done = tickets.wait_for(needed);
      sweeper.move(sweep.block_of(ticket));
    }
    tickets.leave(thread);
    sweeper.finish();
  });
}

}  // namespace cornerturn::cpu
