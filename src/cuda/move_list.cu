// Many permutations in one launch: each block finds its member from its index, and moves one box of it.
// Applies: members with few axes that reach less than 512 MB, with any strides. Their words may differ in size.
// Mapping: long input runs are loaded by bulk copies, and others in aligned 16-byte chunks. Neighbouring lanes then
//          gather neighbouring units of an output run, of up to 4 words each, and store them aligned. Words outside
//          whole units go one by one.
// Order:   the launches of one list overlap, as list_primitives.cuh says.
// Banks:   the image's pitches are odd in chunks, and where a step is whole banks, lanes start at different words.
// Edges:   the last box along an axis is shorter. Scratch: none.
#include "cuda/converter.cuh"
#include "cuda/list.hpp"
#include "cuda/list_box.cuh"

namespace cornerturn::cuda {
namespace {

constexpr int max_list_threads = 256;

CORNERTURN_DEVICE void start_loading_in_bulk(const ListBox& box) {
  // A warp issues its lanes' copies one after another, so neighbouring runs go to different warps.
  const int first = thread_index() % 32 * (thread_count() / 32) + thread_index() / 32;
  CORNERTURN_NO_UNROLL
  for (int index = first; index < box.walks[input_runs].steps; index += thread_count()) {
    const BoxOffset run = walk_to<input_runs>(box, index);
    load_run_in_bulk(box.source, {box.src + run.memory, box.in_image + run.image, 0}, box.in_bytes);
  }
}

CORNERTURN_DEVICE void start_loading_chunks(const ListBox& box) {
  const int chunks = static_cast<int>(static_cast<uint32_t>(box.in_bytes + 2 * vector_bytes - 2) / vector_bytes);
  const SmallDivisor divisor = small_divisor(chunks);
  const int count = box.walks[input_runs].steps * chunks;
  const auto first_whole = static_cast<int>(box.source.begin - box.src);
  const auto last_whole = static_cast<int>(box.source.end - box.src) - vector_bytes;
  CORNERTURN_NO_UNROLL
  for (int item = thread_index(); item < count; item += thread_count()) {
    const int index = divisor.divide(item);
    const BoxOffset run = walk_to<input_runs>(box, index);
    const int image = box.in_image + run.image;
    const int offset = (item - index * chunks) * vector_bytes - (image & (vector_bytes - 1));
    if (offset >= box.in_bytes) continue;
    const int memory = run.memory + offset;
    if (memory >= first_whole && memory <= last_whole) {
      start_chunk_load(image + offset, box.src + memory);
    } else {
      load_end_chunk(box.source, box.src + memory, image + offset);
    }
  }
}

CORNERTURN_DEVICE void tabulate_output_runs(const ListBox& box) {
  CORNERTURN_NO_UNROLL
  for (int index = thread_index(); index < box.walks[output_runs].steps; index += thread_count()) {
    const BoxOffset run = walk_to<output_runs>(box, index);
    store_shared(list_header_bytes + index * list_entry_bytes,
                 BoxOffset{run.memory,
                           static_cast<int>(shared_address(box.out_image)) + run.image,
                           {box.first_values[0] + run.values[0], box.first_values[1] + run.values[1]}});
  }
}

// Some neighbouring words of an output run. A lane reads them in the order k ^ rotation.
template <int count>
struct Unit {
  const ListBox& box;
  const WalkTerm& step;  // the first term along the run
  BoxOffset run;
  int position;
  int rotation;

  [[nodiscard]] CORNERTURN_DEVICE Address address() const {
    return box.dst + static_cast<uint32_t>(run.memory + position * step.memory);
  }

  CORNERTURN_DEVICE void locate(BoxOffset (&words)[count], int order) const {
    BoxOffset first = run;
    step.add_to(first, position);
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) step.add_to(words[k] = first, k ^ order);
    CORNERTURN_NO_UNROLL
    for (int t = 1; t < box.walks[run_words].terms; ++t) {
      const WalkTerm term = walk_term<run_words>(t);
      CORNERTURN_UNROLL
      for (int k = 0; k < count; ++k) term.add_to(words[k], term.period.divide(position + (k ^ order)));
    }
  }

  template <class Word>
  [[nodiscard]] CORNERTURN_DEVICE auto gather() const {
    constexpr int bytes = count * sizeof(Word);
    BoxOffset places[count];
    locate(places, rotation);
    Word words[vector_bytes / sizeof(Word)] = {};
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) words[k] = load_shared_at<Word>(places[k].image);
    const Vector vector = undo_rotation<Word>(pack(words), (rotation & (count - 1)) * static_cast<int>(sizeof(Word)));
    Packed<bytes> packed;
    CORNERTURN_UNROLL
    for (int k = 0; k < (bytes + 3) / 4; ++k) packed.parts[k] = vector.parts[k];
    return packed;
  }
};

// Some lanes share each run. In long runs, units are counted from a sector's start, so that no two warps share a
// sector.
template <int count, class Mover>
CORNERTURN_DEVICE void store_units(const ListBox& box, const WalkTerm& step, int word_shift, const Mover& mover) {
  const int words = box.walks[run_words].steps;
  const int runs = box.walks[output_runs].steps;
  const int alignment = words << word_shift >= 128 && count << word_shift < 32 ? 32 >> word_shift : count;
  const int unit_shift = floor_log2(words / count);
  // A run has up to a warp, or more where that leaves each lane four units or where threads would idle.
  int lane_shift = std::max(unit_shift - 2, std::min(unit_shift, 5));
  while (runs << lane_shift < thread_count() && lane_shift < unit_shift) ++lane_shift;
  lane_shift = std::min(lane_shift, floor_log2(thread_count()));
  const int lane = thread_index() & ((1 << lane_shift) - 1);
  const int rotation = step.image % bank_bytes == 0 ? (thread_index() >> 1 ^ thread_index() >> 3) & (count - 1) : 0;
  CORNERTURN_NO_UNROLL
  for (int index = thread_index() >> lane_shift; index < runs; index += thread_count() >> lane_shift) {
    const auto run = load_shared<BoxOffset>(list_header_bytes + index * list_entry_bytes);
    const auto steady = mover.steady_along(run);
    const auto phase = static_cast<int>((static_cast<uint32_t>(box.dst) + run.memory) >> word_shift & (alignment - 1));
    CORNERTURN_NO_UNROLL
    for (int position = lane * count - phase; position <= words - count; position += count << lane_shift) {
      if (position >= 0) mover.move(Unit<count>{box, step, run, position, rotation}, steady);
    }
  }
}

// `word_shift` is the logarithm of a word's size in the destination.
template <int count, class Mover>
CORNERTURN_DEVICE void store_box(const ListBox& box, int word_shift, const Mover& mover) {
  const WalkTerm step = walk_term<run_words>(0);
  const int words = box.walks[run_words].steps;
  const bool has_units = count > 1 && step.memory == 1 << word_shift && words >= 2 * count;
  if constexpr (count > 1) {
    if (has_units) store_units<count>(box, step, word_shift, mover);
    if (has_units && ((box.dst_bits >> word_shift | words) & (count - 1)) == 0) return;
  }
  // Beside whole units, only the first and the last `count - 1` words of a run can be left.
  const int slots = has_units ? 2 * (count - 1) : words;
  const SmallDivisor divisor = small_divisor(slots);
  const int items = box.walks[output_runs].steps * slots;
  CORNERTURN_NO_UNROLL
  for (int item = thread_index(); item < items; item += thread_count()) {
    const int index = divisor.divide(item);
    const int slot = item - index * slots;
    const Unit<1> word{box, step, load_shared<BoxOffset>(list_header_bytes + index * list_entry_bytes),
                       slot < count - 1 ? slot : slot + words - slots, 0};
    const int unit_start = word.position - static_cast<int>(word.address() >> word_shift & (count - 1));
    if (!has_units || unit_start < 0 || unit_start + count > words) mover.move(word, mover.steady_along(word.run));
  }
}

template <class Word>
struct WordMover {
  struct Steady {};

  [[nodiscard]] CORNERTURN_DEVICE Steady steady_along(const BoxOffset& /*run*/) const { return {}; }

  template <int count>
  CORNERTURN_DEVICE void move(const Unit<count>& unit, Steady /*steady*/) const {
    store_global(unit.address(), unit.template gather<Word>());
  }
};

struct PlainList {
  static constexpr bool converts = false;

  CORNERTURN_DEVICE void store(const ListBox& box) const {
    if (box.word_bytes == 1) return store_box<4>(box, 0, WordMover<uint8_t>{});
    if (box.word_bytes == 2) return store_box<4>(box, 1, WordMover<uint16_t>{});
    if (box.word_bytes == 4) return store_box<4>(box, 2, WordMover<uint32_t>{});
    if (box.word_bytes == 8) return store_box<1>(box, 3, WordMover<uint64_t>{});
    store_box<1>(box, 4, WordMover<Vector>{});
  }
};

template <class Value>
struct ConvertingList {
  static constexpr bool converts = true;

  Formula<Value> formula;
  int to_shift;

  // Wider arithmetic has elements that are wide enough to go one by one.
  CORNERTURN_DEVICE void store(const ListBox& box) const {
    store_box<std::is_same_v<Value, float> ? 4 : 1>(box, to_shift, *this);
  }

  // The coefficients at a run's first word.
  struct Steady {
    Value values[numeric::coefficient_count];
  };

  [[nodiscard]] CORNERTURN_DEVICE Steady steady_along(const BoxOffset& run) const {
    Steady steady;
    CORNERTURN_UNROLL
    for (int k = 0; k < numeric::coefficient_count; ++k) {
      steady.values[k] = formula.coefficients[k].values != 0 ? coefficient(k, run) : formula.coefficients[k].number;
    }
    return steady;
  }

  template <int count>
  CORNERTURN_DEVICE void move(const Unit<count>& unit, const Steady& steady) const {
    Value values[count];
    with_size(unit.box.word_bytes,
              [&](auto word) { unpack_as<sizeof word>(formula.from, unit.template gather<decltype(word)>(), values); });
    CORNERTURN_UNROLL
    for (Value& value : values) value = numeric::conjugated(value, formula.conjugate);
    if (unit.box.varies_along_runs) {
      BoxOffset places[count];
      unit.locate(places, 0);
      apply<0>(places, steady, values);
      apply<1>(places, steady, values);
    } else {
      CORNERTURN_UNROLL
      for (Value& value : values) value = applied<1>(applied<0>(value, steady.values[0]), steady.values[1]);
    }
    with_size(formula.to_bytes, [&](auto word) {
      constexpr int bytes = sizeof word;
      if (formula.reads_destination) {
        Value held[count];
        unpack_as<bytes>(formula.to, load_global<Packed<count * bytes>>(unit.address()), held);
        CORNERTURN_UNROLL
        for (int k = 0; k < count; ++k) values[k] = numeric::plus(values[k], numeric::times(held[k], formula.beta));
      }
      store_global(unit.address(), pack_as<bytes>(formula.to, values));
    });
  }

 private:
  // Calls `use` with a word of a size that this arithmetic can have on either side.
  template <class Use>
  static CORNERTURN_DEVICE void with_size(int bytes, const Use& use) {
    if constexpr (!numeric::is_complex_value<Value>) {
      if (bytes == 1) return use(uint8_t{});
      if (bytes == 2) return use(uint16_t{});
      if (bytes == 4 || sizeof(Value) == 4) return use(uint32_t{});
    }
    if constexpr (sizeof(Value) == 16) {
      if (bytes == 16) return use(Vector{});
    }
    if constexpr (sizeof(Value) >= 8) use(uint64_t{});
  }

  [[nodiscard]] CORNERTURN_DEVICE Value coefficient(int k, const BoxOffset& place) const {
    return load_global<Value>(formula.coefficients[k].values + static_cast<uint32_t>(place.values[k]) * sizeof(Value));
  }

  template <int k, int count>
  CORNERTURN_DEVICE void apply(const BoxOffset (&places)[count], const Steady& steady, Value (&values)[count]) const {
    const bool is_array = formula.coefficients[k].values != 0;
    CORNERTURN_UNROLL
    for (int j = 0; j < count; ++j)
      values[j] = applied<k>(values[j], is_array ? coefficient(k, places[j]) : steady.values[k]);
  }
};

template <class Kind>
struct MoveList {
  Kind kind;
  ListedMembers listed;
};

template <class Kind>
CORNERTURN_RESIDENT_KERNEL(max_list_threads, 6)
move_list_kernel(CORNERTURN_ARGUMENTS(MoveList<Kind>) job) {
  const ListedMembers& listed = job.listed;
  const bool is_last_thread = thread_index() == thread_count() - 1;
  if (thread_index() == 0) prepare_box<Kind::converts>(listed);
  if (is_last_thread) prepare_bulk_loads();
  if (listed.follows_sibling) {
    join_siblings(is_last_thread);
  } else {
    follow_earlier_work();
  }
  if (listed.precedes_sibling) admit_sibling();
  sync_block();
  if (const auto box = load_shared<ListBox>(list_box_offset); box.in_bytes >= listed.least_bulk_bytes) {
    start_loading_in_bulk(box);
    tabulate_output_runs(box);
    finish_bulk_loads();
  } else {
    start_loading_chunks(box);
    tabulate_output_runs(box);
    finish_chunk_loads();
    sync_block();
  }
  job.kind.store(load_shared<ListBox>(list_box_offset));
  if (listed.follows_sibling && block_index() + 1 == listed.blocks) follow_earlier_work();
}

template <class Kind>
void launch_list(const Kind& kind, const ListLaunch& launch, int threads, Stream stream) {
  static_assert(sizeof(MoveList<Kind>) <= 4096);
  MoveList<Kind> job{kind, launch.listed};
  launch_kernel(move_list_kernel<Kind>, {launch.listed.blocks, threads, launch.shared_bytes, true}, stream, job);
}

}  // namespace

void move_list(const ListLaunch& launch, const std::optional<Conversion>& conversion, int threads, Stream stream) {
  if (!conversion) return launch_list(PlainList{}, launch, threads, stream);
  const numeric::Converting problem{*conversion};
  numeric::with_value(problem.arithmetic(), [&]<class Value>(Value) {
    const int to_shift = std::countr_zero(static_cast<uint32_t>(problem.to_bytes()));
    launch_list(ConvertingList<Value>{Formula<Value>::of(problem), to_shift}, launch, threads, stream);
  });
}

void load_move_list() {
  load_kernel(move_list_kernel<PlainList>);
  for (const NumberType arithmetic : {numeric::f32, numeric::f64, numeric::c64, numeric::c128}) {
    numeric::with_value(arithmetic, []<class Value>(Value) { load_kernel(move_list_kernel<ConvertingList<Value>>); });
  }
}

}  // namespace cornerturn::cuda
