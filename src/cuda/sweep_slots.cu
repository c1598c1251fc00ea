// The permuting half of Method::slots: an ordinary tile kernel, whose destination is kept in parked slots.
// Applies: dense items. in_place/slots.cpp shows why a step overwrites only what earlier steps read.
// Order:   a block's tile comes from a ticket, not from its index, and it waits only for the loads of earlier tickets.
//          Those blocks are already running and wait for nothing before they load, so no residency is assumed.
// Scratch: the spare slots; a ticket counter; for each step, a count of the tiles that have been loaded.
#include "cuda/kernels.hpp"
#include "cuda/tile.cuh"

namespace cornerturn::cuda {
namespace {

constexpr int ticket_offset = 8;  // in the header of shared memory

// A result whose slots are at their parking places. After the tile, shared memory has a table with `run_slots` entries
// for each output run: how far each slot that the run touches is from home.
struct ParkedMemory {
  int slot_shift;
  int run_slots;
  int table;

  [[nodiscard]] CORNERTURN_DEVICE uint32_t entry_bytes_before(Address address) const {
    return static_cast<uint32_t>(address >> slot_shift) * SweepPlan::entry_bytes;
  }
  [[nodiscard]] CORNERTURN_DEVICE int row_of(Address address, int run) const {
    return static_cast<int>(table + run * run_slots * SweepPlan::entry_bytes - entry_bytes_before(address));
  }
  template <class Value>
  CORNERTURN_DEVICE void store(Address address, int row, const Value& value) const {
    store_global(address + load_shared<Address>(static_cast<int>(row + entry_bytes_before(address))), value);
  }
};

struct SweepSlots {
  SlotWave wave;
  Address counters;
  Parking parking;
  Divisor step_tiles;
  Divisor items;
  SmallDivisor by_run_slots;
  ParkedMemory parked;
  uint32_t steps;
  uint32_t item_tiles;
  int nearest_wait;
  int farthest_wait;
  TileLayout layout;
};

// An entry past the end of its run means nothing, and is not used.
CORNERTURN_DEVICE void tabulate_slots(const SweepSlots& job, const TileRecord& tile, Address item, Address spare) {
  const int shift = job.parking.slot_shift;
  const int lead = job.parking.lead_of(item);
  CORNERTURN_NO_UNROLL
  for (int entry = thread_index(); entry < tile.out_runs * job.parked.run_slots; entry += thread_count()) {
    const int index = job.by_run_slots.divide(entry);
    const auto run = load_shared<Address>(tile.memory + job.layout.memory.out_table + index * table_entry_bytes);
    const int slot = static_cast<int>((run - item + lead) >> shift) + entry - index * job.parked.run_slots;
    const int place = job.parking.source_of(lead, slot);
    const int64_t slots_away = int64_t{place < 0 ? ~place : place} - slot;
    store_shared(job.parked.table + entry * SweepPlan::entry_bytes,
                 (place < 0 ? spare - item + lead : 0) + (static_cast<Address>(slots_away) << shift));
  }
}

// `loaded` counts this step's tiles, and comes just after the counters of the earlier steps.
CORNERTURN_DEVICE void wait_until_safe_to_write(const SweepSlots& job, Address loaded, int64_t earlier_steps) {
  if (thread_index() == thread_count() - 1) signal_counter(loaded);
  const int64_t farthest = least(job.farthest_wait, earlier_steps);
  CORNERTURN_NO_UNROLL
  for (int back = job.nearest_wait + thread_index(); back <= farthest; back += thread_count()) {
    wait_for_counter(loaded - back * sizeof(uint32_t), job.step_tiles.value);
  }
  sync_block();
}

template <class Word>
CORNERTURN_TILE_KERNEL sweep_slots_kernel(CORNERTURN_ARGUMENTS(SweepSlots) job) {
  const TileLayout& layout = job.layout;
  if (thread_index() == 0) store_shared(ticket_offset, take_ticket(job.counters));
  sync_block();
  auto step = load_shared<uint32_t>(ticket_offset);
  const uint32_t across = job.step_tiles.take_digit(step);
  const uint32_t index = job.items.take_digit(step);  // Items take turns, so that fewer blocks have to wait.
  const uint32_t number = step * job.step_tiles.value + across;
  if (number >= job.item_tiles) return;  // in the last step, for which no block waits
  const Address item = job.wave.data + index * job.wave.item_stride_bytes;

  if (warp_prepares()) prepare_tile<Word>(layout, place_of_block(layout, item, item, number));
  finish_preparing(layout);
  const TileRecord tile = prepared_tile(layout);
  start_loading<Word>(layout, tile, {item, item + job.wave.item_bytes}, job.parked);
  sync_block();  // for the table of output runs
  tabulate_slots(job, tile, item, job.wave.spare + index * job.wave.spare_bytes);
  finish_loading(layout);
  wait_until_safe_to_write(job, job.counters + (Address{1} + index * job.steps + step) * sizeof(uint32_t), step);
  store_tile<Word>(layout, tile, job.parked);
}

}  // namespace

void sweep_slots(const SlotPlan& slots, const SweepPlan& sweep, const SlotWave& wave, Address counters, Stream stream) {
  const TilePlan& tiles = sweep.tiles;
  SweepSlots job{wave,
                 counters,
                 slots.parking,
                 Divisor::of(sweep.step_tiles),
                 Divisor::of(wave.items),
                 SmallDivisor::of(sweep.run_slots),
                 {slots.parking.slot_shift, sweep.run_slots, tiles.shared_bytes()},
                 static_cast<uint32_t>(slots.steps),
                 static_cast<uint32_t>(tiles.blocks),
                 slots.nearest_wait,
                 slots.farthest_wait,
                 tiles.layout};
  const Launch grid{wave.items * slots.steps * sweep.step_tiles, tiles.threads, sweep.shared_bytes()};
  with_word(job.layout.word_bytes,
            [&](auto word) { launch_kernel(sweep_slots_kernel<decltype(word)>, grid, stream, job); });
}

void clear_counters(const SlotPlan& slots, const SlotWave& wave, Address counters, Stream stream) {
  clear_async(counters, (1 + wave.items * slots.steps) * static_cast<int64_t>(sizeof(uint32_t)), stream);
}

void load_sweep_slots() {
  with_each_word([](auto word) { load_kernel(sweep_slots_kernel<decltype(word)>); });
}

}  // namespace cornerturn::cuda
