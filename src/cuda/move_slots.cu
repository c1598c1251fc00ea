// Moves whole slots along the chains and cycles of a map (in_place/slot_maps.hpp).
// Mapping: a group of lanes carries one piece of a slot down a whole chain, several hops at a time. A thread
//          touches the same bytes of every slot on its way, so threads never wait for each other.
//          The first blocks take the chains. The rest look for the leaders of cycles, which fills the time that the
//          longest chains need.
// Edges:   the array's first and last slots may reach outside it. Both start chains, whose first hop is masked.
// Scratch: the spare slots.
#include <array>
#include <bit>

#include "cuda/kernels.hpp"
#include "cuda/primitives.cuh"

namespace cornerturn::cuda {
namespace {

constexpr int threads = 128;
constexpr int hops_in_flight = 4;
// A block that finds a leader moves so many pieces of its cycle, which keeps its accesses together.
constexpr int near_pieces = 4;
// The more slots a block tests, the more evenly its lanes are busy, but there must be blocks enough to fill the GPU.
constexpr int64_t wanted_cycle_blocks = 2048;
constexpr int64_t most_tested_slots = 1024;

template <class Map>
struct MoveSlots {
  SlotWave wave;
  int64_t slot_bytes;
  WideDivisor items;
  int lanes_shift;
  Divisor pieces;       // of a slot
  Divisor near_pieces;  // and the same, as two digits
  WideDivisor far_pieces;
  WideDivisor item_blocks;  // that share the slots of an item
  int tested_slots;         // by each of them
  int64_t chain_tasks;
  uint32_t chain_blocks;
  bool only_cuts;  // copy each chain's first slot to its spare one, and stop
  Map map;
};

// Narrow words go several to a lane, to spread the cost of finding each slot.
template <class Word>
constexpr int lane_words = sizeof(Word) >= 4 ? 16 / sizeof(Word) : 4;

template <class Word>
struct Cargo {
  Word words[lane_words<Word>];
};

// One thread's share of every slot of one item.
template <class Word, class Map>
class Carrier {
 public:
  CORNERTURN_DEVICE Carrier(const MoveSlots<Map>& job, int64_t item, uint32_t piece)
      : job_(job), begin_(job.wave.data + item * job.wave.item_stride_bytes), lead_(job.map.lead_of(begin_)) {
    const int lane = thread_index() & ((1 << job.lanes_shift) - 1);
    const int64_t offset = ((int64_t{piece} * lane_words<Word> << job.lanes_shift) + lane) * sizeof(Word);
    array_ = begin_ - lead_ + offset;
    spare_ = job.wave.spare + item * job.wave.spare_bytes + offset;
    room_bytes_ = static_cast<int>(job.slot_bytes - offset < 4096 ? job.slot_bytes - offset : 4096);
  }

  CORNERTURN_DEVICE void cut(int chain) const { store(~chain, load(job_.map.vacant_slot(lead_, chain))); }

  CORNERTURN_DEVICE void follow_chain(int chain) const {
    const int vacant = job_.map.vacant_slot(lead_, chain);
    if (vacant == no_slot) return;
    const int next = job_.map.source_of(lead_, vacant);
    store_clipped(vacant, load(next));
    pull(next, no_slot, {});
  }

  CORNERTURN_DEVICE void follow_cycle(int leader) const { pull(leader, leader, load(leader)); }

 private:
  // Each place is filled from the next. After the workspace, or in place of `leader`, there is no_slot.
  using Hops = std::array<int, hops_in_flight + 1>;

  [[nodiscard]] CORNERTURN_DEVICE Hops hops_from(int place, int leader) const {
    Hops places{place};
    CORNERTURN_UNROLL
    for (int k = 0; k < hops_in_flight; ++k) {
      const int next = places[k] < 0 ? no_slot : job_.map.source_of(lead_, places[k]);
      places[k + 1] = next == leader ? no_slot : next;
    }
    return places;
  }

  // Fills `slot` from its source, that from its own, and so on to the workspace or to `leader`, which held `kept`.
  // Finding some hops takes about as long as loading them, so the next ones are found meanwhile.
  CORNERTURN_DEVICE void pull(int slot, int leader, const Cargo<Word>& kept) const {
    CORNERTURN_NO_UNROLL
    for (Hops places = hops_from(slot, leader); places[0] >= 0;) {
      Cargo<Word> cargo[hops_in_flight];
      CORNERTURN_UNROLL
      for (int k = 0; k < hops_in_flight; ++k) cargo[k] = places[k + 1] == no_slot ? kept : load(places[k + 1]);
      const Hops later = hops_from(places.back(), leader);
      CORNERTURN_UNROLL
      for (int k = 0; k < hops_in_flight; ++k) {
        if (places[k] >= 0) store(places[k], cargo[k]);
      }
      places = later;
    }
  }

  [[nodiscard]] CORNERTURN_DEVICE Address address(int place) const {
    return (place < 0 ? spare_ : array_) + static_cast<uint32_t>(place < 0 ? ~place : place) * job_.slot_bytes;
  }

  [[nodiscard]] CORNERTURN_DEVICE int word_offset(int k) const {
    return k * static_cast<int>(sizeof(Word)) << job_.lanes_shift;
  }

  [[nodiscard]] CORNERTURN_DEVICE Cargo<Word> load(int place) const {
    Cargo<Word> cargo{};
    CORNERTURN_UNROLL
    for (int k = 0; k < lane_words<Word>; ++k) {
      if (word_offset(k) < room_bytes_) cargo.words[k] = load_global<Word>(address(place) + word_offset(k));
    }
    return cargo;
  }

  CORNERTURN_DEVICE void store(int place, const Cargo<Word>& cargo) const {
    CORNERTURN_UNROLL
    for (int k = 0; k < lane_words<Word>; ++k) {
      if (word_offset(k) < room_bytes_) store_global(address(place) + word_offset(k), cargo.words[k]);
    }
  }

  [[nodiscard]] CORNERTURN_DEVICE bool in_array(Address byte) const {
    return byte - begin_ < static_cast<Address>(job_.wave.item_bytes);
  }

  // Only parked slots, which move as vectors, can reach outside the array.
  CORNERTURN_DEVICE void store_clipped(int slot, const Cargo<Word>& cargo) const {
    if constexpr (std::is_same_v<Map, Parking>) {
      const Address first = address(slot);
      if (!in_array(first) || !in_array(first + sizeof(Word) - 1)) {
        CORNERTURN_UNROLL
        for (int k = 0; k < vector_bytes; ++k) {
          const auto byte = static_cast<uint8_t>(cargo.words[0].parts[k / 4] >> k % 4 * 8);
          if (in_array(first + k)) store_global(first + k, byte);
        }
        return;
      }
    }
    store(slot, cargo);
  }

  const MoveSlots<Map>& job_;
  Address begin_;
  int lead_;
  Address array_;  // this thread's first word of slot 0
  Address spare_;
  int room_bytes_;  // from that word to the slot's end, if that is near
};

template <class Word, class Map>
CORNERTURN_DEVICE void move_chains(const MoveSlots<Map>& job) {
  const int64_t task = (int64_t{block_index()} * threads + thread_index()) >> job.lanes_shift;
  if (task >= job.chain_tasks) return;
  auto rest = static_cast<uint32_t>(task);
  const uint32_t piece = job.pieces.take_digit(rest);
  int64_t chain = rest;
  const Carrier<Word, Map> carrier(job, job.items.take_digit(chain), piece);
  if (job.only_cuts) return carrier.cut(static_cast<int>(chain));
  carrier.follow_chain(static_cast<int>(chain));
}

// Shared memory holds a count, and then the leaders that were found.
template <class Word, class Map>
CORNERTURN_DEVICE void move_cycles(const MoveSlots<Map>& job) {
  int64_t item = block_index() - job.chain_blocks;
  const auto first_piece = static_cast<uint32_t>(job.far_pieces.take_digit(item)) * job.near_pieces.value;
  const int first = static_cast<int>(job.item_blocks.take_digit(item)) * job.tested_slots;
  const int lead = job.map.lead_of(job.wave.data + item * job.wave.item_stride_bytes);
  const int slots = job.map.slot_count(lead);
  if (thread_index() == 0) store_shared(0, 0);
  sync_block();
  find_leaders(job.map, lead, first + thread_index(),
               first + job.tested_slots < slots ? first + job.tested_slots : slots, threads,
               [](int leader) { store_shared(4 + 4 * increment_shared(0), leader); });
  sync_block();
  const int tasks = load_shared<int>(0) * static_cast<int>(job.near_pieces.value);
  CORNERTURN_NO_UNROLL
  for (int task = thread_index() >> job.lanes_shift; task < tasks; task += threads >> job.lanes_shift) {
    auto found = static_cast<uint32_t>(task);
    const uint32_t piece = first_piece + job.near_pieces.take_digit(found);
    if (piece >= job.pieces.value) continue;
    Carrier<Word, Map>(job, item, piece).follow_cycle(load_shared<int>(4 + 4 * static_cast<int>(found)));
  }
}

template <class Word, class Map>
CORNERTURN_KERNEL(threads)
move_slots_kernel(CORNERTURN_ARGUMENTS(MoveSlots<Map>) job) {
  if (block_index() < job.chain_blocks) {
    move_chains<Word>(job);
  } else {
    move_cycles<Word>(job);
  }
}

template <class Word, class Map>
void launch(const Map& map, int64_t slot_bytes, const SlotWave& wave, bool only_cuts, Stream stream) {
  const int64_t lane_loads = ceil_div(slot_bytes, lane_words<Word> * sizeof(Word));
  const int lanes_shift = std::min(5, static_cast<int>(std::bit_width(static_cast<uint64_t>(lane_loads - 1))));
  const int64_t pieces = ceil_div(lane_loads, 1 << lanes_shift);
  const int64_t near = std::min<int64_t>(pieces, near_pieces);
  const int64_t far = ceil_div(pieces, near);
  const int64_t chain_tasks = wave.items * map.chain_count() * pieces;
  const int64_t slots = map.slot_count(0) + 1;  // A lead adds one at most.
  const int64_t share =
      std::clamp<int64_t>(wave.items * slots * far / wanted_cycle_blocks, 1, most_tested_slots / near);
  const int64_t item_blocks = ceil_div(slots, round_up(share, 32));
  MoveSlots<Map> job{wave,
                     slot_bytes,
                     WideDivisor::of(wave.items),
                     lanes_shift,
                     Divisor::of(pieces),
                     Divisor::of(near),
                     WideDivisor::of(far),
                     WideDivisor::of(item_blocks),
                     static_cast<int>(ceil_div(slots, item_blocks)),
                     chain_tasks,
                     static_cast<uint32_t>(ceil_div(chain_tasks, threads >> lanes_shift)),
                     only_cuts,
                     map};
  const int64_t cycle_blocks = only_cuts ? 0 : wave.items * item_blocks * far;
  launch_kernel(move_slots_kernel<Word, Map>, {job.chain_blocks + cycle_blocks, threads, 4 + 4 * job.tested_slots},
                stream, job);
}

}  // namespace

void bring_slots_home(const Parking& parking, const SlotWave& wave, Stream stream) {
  launch<Vector>(parking, int64_t{1} << parking.slot_shift, wave, false, stream);
}

void move_runs(const RunMap& map, const SlotWave& wave, Stream stream) {
  const int64_t run_bytes = wave.item_bytes / map.runs;
  const Address spare = map.spare_slots > 0 ? wave.spare : 0;
  with_word(static_cast<int>(alignment_of(wave.data | spare | wave.item_stride_bytes | run_bytes, vector_bytes)),
            [&](auto word) {
              if (map.spare_slots > 0) launch<decltype(word)>(map, run_bytes, wave, true, stream);
              launch<decltype(word)>(map, run_bytes, wave, false, stream);
            });
}

void load_move_slots() {
  load_kernel(move_slots_kernel<Vector, Parking>);
  with_each_word([](auto word) { load_kernel(move_slots_kernel<decltype(word), RunMap>); });
}

}  // namespace cornerturn::cuda
