// The two movements of every tile kernel: load a tile's input runs, and store its output runs.
// cuda/plan/tile_layout.hpp defines tiles and their image in shared memory.
//
// A kernel calls prepare_tile, finish_preparing, start_loading, finish_loading and store_tile, in that order.
// Loads:  aligned 16-byte chunks, except that a chunk which crosses an end of the source is read byte by byte.
// Stores: aligned 16-byte vectors, gathered word by word; then single words at ragged ends.
// Banks:  an odd pitch, and each lane starts its vector at a different word (cuda/plan/tile_lanes.hpp).
#pragma once

#include <bit>

#include "cuda/gather.cuh"

namespace cornerturn::cuda {

// Memory whose addresses mean what they say. Only [begin, end) may be read.
// Other destinations send a value elsewhere, or change it, by its address and by a `row` that is found once for each
// run.
struct PlainMemory {
  Address begin;
  Address end;

  [[nodiscard]] CORNERTURN_DEVICE bool holds_chunk(Address chunk) const {
    return chunk >= begin && chunk + vector_bytes <= end;
  }
  [[nodiscard]] CORNERTURN_DEVICE int row_of(Address /*address*/, int /*run*/) const { return 0; }
  template <class Value>
  CORNERTURN_DEVICE void store(Address address, int /*row*/, const Value& value) const {
    store_global(address, value);
  }
};

struct TilePlace {
  Address src;  // with the offsets of the axes outside the tile
  Address dst;
  uint32_t in_tile;
  uint32_t out_tile;
};

struct alignas(vector_bytes) TileRecord {
  Address src;  // moved along each side's own range; the source's is a run's lowest word
  Address dst;
  int64_t in_first;
  int64_t out_first;
  int memory;  // where its part of shared memory starts
  int image;   // of the first input run's lowest word
  int in_runs;
  int out_runs;
  int in_words;    // in each input run
  int out_words;   // in each output run, with the halo
  int halo_words;  // 0 in the first tile
  // Windows move back to a multiple of these plus one. They are 0 at the ends of the output range, which stay put.
  uint16_t begin_mask;
  uint16_t end_mask;
};
static_assert(sizeof(TileRecord) == tile_record_bytes);

struct alignas(table_entry_bytes) RunEntry {
  Address address;
  int image;
  int row;
};

CORNERTURN_DEVICE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

// Finds a block's tile from its index. The last band may have blocks past the end of the output range.
CORNERTURN_DEVICE TilePlace place_of_block(const TileLayout& layout, Address src, Address dst, uint32_t block) {
  TilePlace place{src, dst, 0, 0};
  CORNERTURN_NO_UNROLL
  for (int k = layout.grid_begin; k < layout.grid_end; ++k) {
    const Digit& digit = layout.digits[k];
    const uint32_t index = digit.extent.take_digit(block);
    place.src += index * digit.stride_bytes;
    place.dst += index * digit.other_stride;
    if (k == layout.in_tile_digit) place.in_tile = index;
    if (k == layout.out_tile_digit) place.out_tile += index;
    if (k == layout.band_digit) place.out_tile += index * layout.band_tiles;
  }
  return place;
}

// `number` counts the tiles that the block holds.
CORNERTURN_DEVICE int memory_of_tile(const TileLayout& layout, int number) {
  return shared_header_bytes + number * layout.memory.bytes;
}

// Finding a tile takes about as many instructions as storing a warp's share of it, so only one warp does that.
CORNERTURN_DEVICE bool warp_prepares(int number = 0) {
  return thread_index() / 32 == (number * 32 < thread_count() ? number : 0);
}

// From an input run's lowest word to the one at index 0.
CORNERTURN_DEVICE int origin_words(const TileLayout& layout, const TileRecord& tile) {
  return layout.in_origin_words + (layout.in.stride_words < 0 ? tile.in_words - layout.in.core_words : 0);
}

template <class Word>
CORNERTURN_DEVICE void prepare_tile(const TileLayout& layout, const TilePlace& place, int number = 0) {
  const bool shared = layout.shared_range != 0;
  const int halo = place.out_tile > 0 ? layout.halo : 0;
  const int64_t out_start = int64_t{place.out_tile} * layout.out.range_step;
  const int out_count = static_cast<int>(least(layout.out.range_step, layout.out.range_extent - out_start)) + halo;
  TileRecord tile;
  tile.out_first = out_start - halo;
  tile.in_first = shared ? tile.out_first : int64_t{place.in_tile} * layout.in.range_step;
  const int in_count =
      shared ? out_count : static_cast<int>(least(layout.in.range_step, layout.in.range_extent - tile.in_first));
  const int in_stride = layout.in.stride_words;
  tile.in_words = layout.in.core_words + (in_count - 1) * (in_stride < 0 ? -in_stride : in_stride);
  tile.src = place.src + (tile.in_first * in_stride - origin_words(layout, tile)) * layout.src_step_bytes;
  tile.dst = place.dst + tile.out_first * layout.out.core_words * sizeof(Word);
  tile.in_runs = layout.in.core_runs * (layout.range_adds_in_runs != 0 ? out_count : 1);
  tile.out_runs = layout.out.core_runs * (shared ? 1 : in_count);
  tile.out_words = out_count * layout.out.core_words;
  tile.halo_words = halo * layout.out.core_words;
  tile.begin_mask = place.out_tile == 0 ? 0 : layout.window_mask;
  tile.end_mask = out_start + layout.out.range_step >= layout.out.range_extent ? 0 : layout.window_mask;
  tile.memory = memory_of_tile(layout, number);
  const Address first_run = tile.src + locate_run(layout, layout.in, layout.out, tile.out_first, 0).offset_bytes;
  tile.image = tile.memory + layout.memory.image + static_cast<int>(first_run % line_bytes);

  store_terms(layout, tile.memory, tile.out_first);
  if (thread_index() % 32 == 0) store_shared(tile.memory, tile);
}

CORNERTURN_DEVICE void finish_preparing(const TileLayout& layout) {
  if (layout.load == Load::bulk && thread_index() == thread_count() - 1) prepare_bulk_loads();
  sync_block();
}

CORNERTURN_DEVICE TileRecord prepared_tile(const TileLayout& layout, int number = 0) {
  TileRecord tile = load_shared<TileRecord>(memory_of_tile(layout, number));
  tile.memory = memory_of_tile(layout, number);  // which the compiler can often fold
  return tile;
}

CORNERTURN_DEVICE RunEntry input_run(const TileLayout& layout, const TileRecord& tile, int run) {
  const RunStart start = locate_run(layout, layout.in, layout.out, tile.out_first, run);
  return {tile.src + start.offset_bytes, tile.image + image_offset(layout, tile.memory, start.across_words), 0};
}

CORNERTURN_DEVICE void load_end_chunk(const PlainMemory& source, Address chunk, int image) {
  CORNERTURN_NO_UNROLL
  for (int k = 0; k < vector_bytes; ++k) {
    if (chunk + k >= source.begin && chunk + k < source.end) store_shared(image + k, load_global<uint8_t>(chunk + k));
  }
}

CORNERTURN_DEVICE void load_run_in_bulk(const PlainMemory& source, const RunEntry& run, int run_bytes) {
  const int before = static_cast<int>(run.address % vector_bytes);
  const Address first_chunk = run.address - before;
  const int image = run.image - before;
  int begin = 0;
  int end = (before + run_bytes + vector_bytes - 1) & -vector_bytes;
  if (!source.holds_chunk(first_chunk)) {
    load_end_chunk(source, first_chunk, image);
    begin = vector_bytes;
  }
  if (begin < end && !source.holds_chunk(first_chunk + end - vector_bytes)) {
    end -= vector_bytes;
    load_end_chunk(source, first_chunk + end, image + end);
  }
  if (begin < end) start_bulk_load(image + begin, first_chunk + begin, end - begin);
}

// A Unit is a chunk, or a word of a strided source. Where loads go through registers, each thread has several in flight
// before it stores the first.
template <class Unit, bool chunks>
CORNERTURN_DEVICE void load_units(const TileLayout& layout, const TileRecord& tile, const PlainMemory& source) {
  constexpr bool direct = chunks && loads_chunks_directly;
  constexpr int depth = direct ? 1 : 4;
  const int count = tile.in_runs * layout.in_units;
  const int run_bytes = tile.in_words * layout.word_bytes;
  CORNERTURN_NO_UNROLL
  for (int first = thread_index(); first < count; first += depth * thread_count()) {
    Unit values[depth];
    int images[depth];
    CORNERTURN_UNROLL
    for (int k = 0; k < depth; ++k) {
      images[k] = -1;
      const int item = first + k * thread_count();
      if (item >= count) continue;
      const int index = layout.in_units_divisor.divide(item);
      const int unit = item - index * layout.in_units;
      const auto run = load_shared<RunEntry>(tile.memory + layout.memory.in_table + index * table_entry_bytes);
      const int offset = unit * static_cast<int>(sizeof(Unit)) - (chunks ? run.image % vector_bytes : 0);
      const Address address = run.address + (chunks ? offset : unit * layout.src_step_bytes);
      if (offset >= run_bytes) continue;
      if (chunks && !source.holds_chunk(address)) {
        load_end_chunk(source, address, run.image + offset);
        continue;
      }
      if constexpr (direct) {
        start_chunk_load(run.image + offset, address);
      } else {
        images[k] = run.image + offset;
        values[k] = load_global<Unit>(address);
      }
    }
    CORNERTURN_UNROLL
    for (int k = 0; k < depth; ++k) {
      if (images[k] >= 0) store_shared(images[k], values[k]);
    }
  }
}

// Also tabulates the output runs, while the loads are in flight.
template <class Word, class Destination>
CORNERTURN_DEVICE void start_loading(const TileLayout& layout, const TileRecord& tile, const PlainMemory& source,
                                     const Destination& destination) {
  if (layout.load == Load::bulk) {
    // A warp issues its lanes' copies one after another, so neighbouring runs go to different warps.
    const int first = thread_index() % 32 * (thread_count() / 32) + thread_index() / 32;
    CORNERTURN_NO_UNROLL
    for (int run = first; run < tile.in_runs; run += thread_count()) {
      load_run_in_bulk(source, input_run(layout, tile, run), tile.in_words * sizeof(Word));
    }
  } else {
    CORNERTURN_NO_UNROLL
    for (int run = thread_index(); run < tile.in_runs; run += thread_count()) {
      store_shared(tile.memory + layout.memory.in_table + run * table_entry_bytes, input_run(layout, tile, run));
    }
    sync_block();
    if (layout.load == Load::vectors) {
      load_units<Vector, true>(layout, tile, source);
    } else {
      load_units<Word, false>(layout, tile, source);
    }
  }
  CORNERTURN_NO_UNROLL
  for (int run = thread_index(); run < tile.out_runs; run += thread_count()) {
    const RunStart start = locate_run(layout, layout.out, layout.in, tile.in_first, run);
    const Address address = tile.dst + start.offset_bytes;
    const int image = tile.image + (origin_words(layout, tile) + start.across_words) * static_cast<int>(sizeof(Word));
    store_shared(tile.memory + layout.memory.out_table + run * table_entry_bytes,
                 RunEntry{address, image, destination.row_of(address, run)});
  }
}

CORNERTURN_DEVICE void finish_loading(const TileLayout& layout) {
  if (layout.load == Load::bulk) {
    finish_bulk_loads();
  } else {
    finish_chunk_loads();
    sync_block();
  }
}

// The words [begin, end) of an output run that are this tile's to write, and where its vectors are counted from.
struct Window {
  int origin;
  int begin;
  int end;
};

template <class Word>
CORNERTURN_DEVICE Window window_of(const TileLayout& layout, const TileRecord& tile, const RunEntry& run) {
  const auto moved_back = [&](int position, int mask) {
    const uint32_t low_bits = static_cast<uint32_t>(run.address) + position * static_cast<uint32_t>(sizeof(Word));
    return position - static_cast<int>((low_bits & mask) / sizeof(Word));
  };
  return {moved_back(tile.halo_words, layout.vector_mask), moved_back(tile.halo_words, tile.begin_mask),
          moved_back(tile.out_words, tile.end_mask)};
}

template <class Word, class Destination>
CORNERTURN_DEVICE void store_vectors(const TileLayout& layout, const TileRecord& tile, const Destination& destination) {
  constexpr int words = vector_bytes / sizeof(Word);
  const Lanes& lanes = layout.lanes;
  const int own_bytes = (tile.out_words - tile.halo_words) * static_cast<int>(sizeof(Word));
  const int rounds = lanes.per_run_divisor.divide(most_vectors(layout, own_bytes, tile.end_mask) + lanes.per_run - 1);
  const int count = rounds * lanes.per_run * layout.out_runs;
  const Gather<Word> gather(lanes.rotation(thread_index() & 31, words));
  CORNERTURN_NO_UNROLL
  for (int item = thread_index(); item < count; item += thread_count()) {
    const int group = lanes.per_run_divisor.divide(item);
    const int round = layout.out_runs_divisor.divide(group);
    const int index = group - round * layout.out_runs;
    if (index >= tile.out_runs) continue;
    const auto run = load_shared<RunEntry>(tile.memory + layout.memory.out_table + index * table_entry_bytes);
    const Window window = window_of<Word>(layout, tile, run);
    const int position = window.origin + (item + (round - group) * lanes.per_run) * words;
    if (position < window.begin || position + words > window.end) continue;
    destination.store(run.address + position * sizeof(Word), run.row, gather(layout, tile.memory, run.image, position));
  }
}

// Every run is whole vectors, and the runs of a bundle start in one 4-byte word of the image.
template <class Word, class Destination>
CORNERTURN_DEVICE void store_bundles(const TileLayout& layout, const TileRecord& tile, const Destination& destination) {
  constexpr int word_bytes = sizeof(Word);
  constexpr int words = vector_bytes / word_bytes;
  constexpr int runs = bank_bytes / word_bytes;
  const Lanes& lanes = layout.lanes;
  const int rounds = lanes.per_run_divisor.divide(tile.out_words / words + lanes.per_run - 1);
  const int count = rounds * lanes.per_run * layout.bundles;
  const int rotation = lanes.rotation(thread_index() & 31, words);
  CORNERTURN_NO_UNROLL
  for (int item = thread_index(); item < count; item += thread_count()) {
    const int group = lanes.per_run_divisor.divide(item);
    const int round = layout.bundles_divisor.divide(group);
    const int index = (group - round * layout.bundles) * runs;
    const int position = (item + (round - group) * lanes.per_run) * words;
    if (index >= tile.out_runs || position >= tile.out_words) continue;
    const auto bundle =
        gather_bundle<Word>(layout, tile.image + index * word_bytes + position * layout.step_bytes, rotation);
    CORNERTURN_UNROLL
    for (int k = 0; k < runs; ++k) {
      const auto run = load_shared<RunEntry>(tile.memory + layout.memory.out_table + (index + k) * table_entry_bytes);
      destination.store(run.address + position * sizeof(Word), run.row, bundle.vectors[k]);
    }
  }
}

// Each end of a run that stays put has a vector's worth of threads; the others are aligned. A thread keeps its place in
// the run, and stores that word of the runs in which it is no part of a whole vector.
template <class Word, class Destination>
CORNERTURN_DEVICE void store_ragged_ends(const TileLayout& layout, const TileRecord& tile,
                                         const Destination& destination) {
  constexpr int word_bytes = sizeof(Word);
  constexpr int words = vector_bytes / word_bytes;
  constexpr int words_shift = std::countr_zero(unsigned{words});
  const int lanes_shift = words_shift + (tile.begin_mask == 0 && tile.end_mask == 0 ? 1 : 0);
  const int lane = (thread_index() & ((1 << lanes_shift) - 1)) + (tile.begin_mask == 0 ? 0 : words);
  const bool head = lane < words;
  const int position = head ? lane : tile.out_words - 2 * words + lane;
  if (position < 0 || position >= tile.out_words) return;
  const int offset = image_offset(layout, tile.memory, position);
  // The word's vector starts before the run, or else ends after it, if the word's place in the vector is in this range.
  const int before_bytes = position * word_bytes;
  const int room_bytes = vector_bytes - (tile.out_words - position) * word_bytes;
  const int begin = head ? before_bytes + 1 : 0;
  const int end = head ? vector_bytes : static_cast<int>(least(room_bytes, before_bytes + 1));
  CORNERTURN_NO_UNROLL
  for (int index = thread_index() >> lanes_shift; index < tile.out_runs; index += thread_count() >> lanes_shift) {
    const auto run = load_shared<RunEntry>(tile.memory + layout.memory.out_table + index * table_entry_bytes);
    const Address address = run.address + before_bytes;
    const auto place = static_cast<int>(address % vector_bytes);
    if (place >= begin && place < end) destination.store(address, run.row, load_shared<Word>(run.image + offset));
  }
}

template <class Word, class Destination>
CORNERTURN_DEVICE void store_tile(const TileLayout& layout, const TileRecord& tile, const Destination& destination) {
  if constexpr (sizeof(Word) < bank_bytes) {
    if (layout.bundles > 0) return store_bundles<Word>(layout, tile, destination);
  }
  store_vectors<Word>(layout, tile, destination);
  if constexpr (sizeof(Word) < vector_bytes) {
    if (layout.ragged != 0 && (tile.begin_mask == 0 || tile.end_mask == 0)) {
      store_ragged_ends<Word>(layout, tile, destination);
    }
  }
}

}  // namespace cornerturn::cuda
