// Finds the words of an output run in a tile's image, and packs them into vectors.
#pragma once

#include <algorithm>
#include <type_traits>

#include "cuda/plan/tile_layout.hpp"
#include "cuda/primitives.cuh"

namespace cornerturn::cuda {

// A Term with one tile's phase. They follow the record at the start of the tile's shared memory.
struct alignas(table_entry_bytes) PhasedTerm {
  SmallDivisor period_words;
  int delta_bytes;
  int phase_words;
  int period;

  [[nodiscard]] CORNERTURN_DEVICE int added_to(int offset, int position) const {
    return add_times(offset, period_words.divide(position + phase_words), delta_bytes);
  }
};

CORNERTURN_DEVICE int term_offset(int memory, int t) { return memory + tile_record_bytes + t * table_entry_bytes; }

// For one whole warp.
CORNERTURN_DEVICE void store_terms(const TileLayout& layout, int memory, int64_t out_first) {
  const int t = thread_index() % 32;
  if (t >= layout.term_count) return;
  const Term& term = layout.terms[t];
  store_shared(term_offset(memory, t),
               PhasedTerm{term.period_words, term.delta_bytes, phase_words(layout, term, out_first), term.period});
}

CORNERTURN_DEVICE int image_offset(const TileLayout& layout, int memory, int position) {
  int offset = add_times(0, position, layout.step_bytes);
  CORNERTURN_NO_UNROLL
  for (int t = 0; t < layout.term_count; ++t) {
    offset = load_shared<PhasedTerm>(term_offset(memory, t)).added_to(offset, position);
  }
  return offset;
}

template <class Word>
CORNERTURN_DEVICE Vector pack(const Word (&words)[vector_bytes / sizeof(Word)]) {
  Vector vector;
  CORNERTURN_UNROLL
  for (int k = 0; k < 4; ++k) {
    if constexpr (sizeof(Word) == 1) {
      vector.parts[k] = pick_bytes(pick_bytes(words[4 * k], words[4 * k + 1], 0x40),
                                   pick_bytes(words[4 * k + 2], words[4 * k + 3], 0x40), 0x5410);
    } else if constexpr (sizeof(Word) == 2) {
      vector.parts[k] = pick_bytes(words[2 * k], words[2 * k + 1], 0x5410);
    } else if constexpr (sizeof(Word) == 4) {
      vector.parts[k] = words[k];
    } else if constexpr (sizeof(Word) == 8) {
      vector.parts[k] = static_cast<uint32_t>(words[k / 2] >> (k % 2 * 32));
    } else {
      vector.parts[k] = words[0].parts[k];
    }
  }
  return vector;
}

// Byte k of the result is byte k ^ `rotation_bytes` of the vector.
template <class Word>
CORNERTURN_DEVICE Vector undo_rotation(Vector vector, int rotation_bytes) {
  if constexpr (sizeof(Word) < 4) {
    const uint32_t selector = 0x3210 ^ (0x1111 * (rotation_bytes & 3));
    CORNERTURN_UNROLL
    for (uint32_t& part : vector.parts) part = pick_bytes(part, 0, selector);
  }
  CORNERTURN_UNROLL
  for (int distance = sizeof(Word) <= 4 ? 1 : sizeof(Word) / 4; distance < 4; distance *= 2) {
    const Vector before = vector;
    const bool exchange = (rotation_bytes & (4 * distance)) != 0;
    CORNERTURN_UNROLL
    for (int k = 0; k < 4; ++k) vector.parts[k] = exchange ? before.parts[k ^ distance] : before.parts[k];
  }
  return vector;
}

// 16 bytes from any address in shared memory. It reads up to 7 more on either side.
CORNERTURN_DEVICE Vector load_shifted(uint32_t address) {
  const auto first = load_shared_at<uint64_t>(address & ~7U);
  const auto second = load_shared_at<uint64_t>((address & ~7U) + 8);
  uint32_t words[] = {static_cast<uint32_t>(first),
                      static_cast<uint32_t>(first >> 32),
                      static_cast<uint32_t>(second),
                      static_cast<uint32_t>(second >> 32),
                      0,
                      0};
  if (address % 8 != 0) {
    const auto third = load_shared_at<uint64_t>((address & ~7U) + 16);
    words[4] = static_cast<uint32_t>(third);
    words[5] = static_cast<uint32_t>(third >> 32);
    CORNERTURN_UNROLL
    for (int k = 0; k < 5; ++k) words[k] = (address & 4) != 0 ? words[k + 1] : words[k];
    CORNERTURN_UNROLL
    for (int k = 0; k < 4; ++k) words[k] = pick_bytes(words[k], words[k + 1], 0x3210 + 0x1111 * (address & 3));
  }
  return {{words[0], words[1], words[2], words[3]}};
}

// The same, except that all but the first `bytes` are `jump` further on.
CORNERTURN_DEVICE Vector load_spliced(uint32_t address, int jump, int bytes) {
  Vector vector = load_shifted(address);
  if (jump == 0) return vector;
  const Vector rest = load_shifted(address + jump);
  CORNERTURN_UNROLL
  for (int k = 0; k < 4; ++k) {
    const int before = std::clamp(bytes - 4 * k, 0, 4);
    vector.parts[k] = pick_bytes(vector.parts[k], rest.parts[k], 0x3210 | (0x4444 << 4 * before & 0xffff));
  }
  return vector;
}

// Gathers one lane's vectors, taking their words in the order k ^ rotation.
template <class Word>
class WideGather {
 public:
  CORNERTURN_DEVICE explicit WideGather(int rotation) : rotation_(rotation) {}

  // The vector that starts at word `position` of the output run whose first word is at `image`.
  CORNERTURN_DEVICE Vector operator()(const TileLayout& layout, int memory, int image, int position) const {
    const int start = add_times(static_cast<int>(shared_address(image)), position, layout.step_bytes);
    int addresses[count];
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) addresses[k] = add_times(start, k ^ rotation_, layout.step_bytes);
    CORNERTURN_NO_UNROLL
    for (int t = 0; t < layout.term_count; ++t) {
      const auto term = load_shared<PhasedTerm>(term_offset(memory, t));
      CORNERTURN_UNROLL
      for (int k = 0; k < count; ++k) addresses[k] = term.added_to(addresses[k], position + (k ^ rotation_));
    }
    Word words[count];
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) words[k] = load_shared_at<Word>(addresses[k]);
    return undo_rotation<Word>(pack(words), rotation_ * static_cast<int>(sizeof(Word)));
  }

 private:
  static constexpr int count = vector_bytes / sizeof(Word);
  int rotation_;
};

// The same for 1 and 2-byte words, where instructions set the pace. Whole warps construct it.
//
// A vector passes the end of the long terms' periods once at most, so its addresses make one jump. Each word has a
// 16-bit mark: 256 plus its distance from the first word after the jump. The mark's low byte, read with a sign, counts
// steps from that word, and its high byte says whether to jump. So one dot product of the two gives the address.
template <class Word>
class NarrowGather {
 public:
  CORNERTURN_DEVICE explicit NarrowGather(int rotation)
      : first_marks_(kept(256 * both + (rotation | (rotation ^ 1) << 16))) {
    CORNERTURN_UNROLL
    for (int bit = 0; bit < pair_bits; ++bit) mark_steps_[bit] = kept(((rotation ^ 2 << bit) - rotation) * both);
    const int bytes = rotation * word_bytes;
    unrotation_ = kept((0x5410 ^ 0x1111 * ((bytes & 1) | (bytes & 2) << 1)) | bytes << 16);
  }

  CORNERTURN_DEVICE Vector operator()(const TileLayout& layout, int memory, int image, int position) const {
    int start = add_times(static_cast<int>(shared_address(image)), position, layout.step_bytes);
    int jump = 0;
    int jumps_at = 0;
    CORNERTURN_NO_UNROLL
    for (int t = layout.term_count - 1; t >= layout.short_terms; --t) {
      const auto term = load_shared<PhasedTerm>(term_offset(memory, t));
      const int first = term.period_words.divide(position + term.phase_words);
      const int last = term.period_words.divide(position + term.phase_words + count - 1);
      start = add_times(start, first, term.delta_bytes);
      jump += (last - first) * term.delta_bytes;
      jumps_at = std::max(0, last * term.period - position - term.phase_words);
    }
    if (layout.has_pieces != 0) return load_spliced(start, jump, jumps_at * word_bytes);

    int marks[count / 2] = {first_marks_ - jumps_at * both};
    CORNERTURN_UNROLL
    for (int bit = 0; bit < pair_bits; ++bit) {
      CORNERTURN_UNROLL
      for (int pair = 0; pair < 1 << bit; ++pair) marks[pair + (1 << bit)] = marks[pair] + mark_steps_[bit];
    }
    const auto add_mark = [&](int sum, uint32_t weights, int k) { return add_dot(sum, weights, marks[k / 2], k % 2); };
    const uint32_t weights = pick_bytes(layout.step_bytes, jump, 0x5410);
    int addresses[count];
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) addresses[k] = add_mark(add_times(start, jumps_at, layout.step_bytes), weights, k);
    // Weights have 16 bits, which are too few in the largest tiles.
    if (const uint32_t upper = pick_bytes(layout.step_bytes + 0x8000, jump + 0x8000, 0x7632); upper != 0) {
      CORNERTURN_UNROLL
      for (int k = 0; k < count; ++k) addresses[k] = add_times(addresses[k], add_mark(0, upper, k), 0x10000);
    }
    CORNERTURN_NO_UNROLL
    for (int t = 0; t < layout.short_terms; ++t) {
      const auto term = load_shared<PhasedTerm>(term_offset(memory, t));
      const int origin = position + jumps_at + term.phase_words;
      CORNERTURN_UNROLL
      for (int k = 0; k < count; ++k)
        addresses[k] = add_times(addresses[k], term.period_words.divide(add_mark(origin, 1, k)), term.delta_bytes);
    }
    return load(addresses);
  }

 private:
  static constexpr int word_bytes = sizeof(Word);
  static constexpr int count = vector_bytes / word_bytes;
  static constexpr int pair_bits = word_bytes == 1 ? 3 : 2;
  static constexpr int both = 0x10001;  // A register holds the marks of a pair of words.

  [[nodiscard]] CORNERTURN_DEVICE Vector load(const int (&addresses)[count]) const {
    uint32_t halves[8];
    CORNERTURN_UNROLL
    for (int k = 0; k < count; k += 2 / word_bytes) {
      uint32_t& half = halves[k * word_bytes / 2] = load_shared_at<Word>(addresses[k]);
      if constexpr (word_bytes == 1) half = pick_bytes(half, load_shared_at<Word>(addresses[k + 1]), 0x40);
    }
    Vector vector;
    CORNERTURN_UNROLL
    for (int k = 0; k < 4; ++k) vector.parts[k] = pick_bytes(halves[2 * k], halves[2 * k + 1], unrotation_);
    return undo_rotation<uint32_t>(vector, unrotation_ >> 16);
  }

  int first_marks_;
  int mark_steps_[pair_bits];  // what each bit of a pair's index adds to its marks
  int unrotation_;             // the selector that joins two halves in their true order, then the rotation in bytes
};

template <class Word>
using Gather = std::conditional_t<(sizeof(Word) < bank_bytes), NarrowGather<Word>, WideGather<Word>>;

template <class Word>
struct Bundle {
  Vector vectors[bank_bytes / sizeof(Word)];
};

// The vectors of neighbouring output runs, whose first words are side by side at `start`. The layout has no terms.
template <class Word>
CORNERTURN_DEVICE Bundle<Word> gather_bundle(const TileLayout& layout, int start, int rotation) {
  constexpr int count = bank_bytes / sizeof(Word);
  Bundle<Word> bundle;
  CORNERTURN_UNROLL
  for (int part = 0; part < 4; ++part) {
    uint32_t square[count];
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) {
      square[k] = load_shared<uint32_t>(start + ((part * count + k) ^ rotation) * layout.step_bytes);
    }
    CORNERTURN_UNROLL
    for (int half = 0; half < count / 2; ++half) {
      uint32_t first = square[0];
      uint32_t second = square[1];
      if constexpr (count == 4) {  // Interleaving bytes leaves a square of 2-byte words.
        first = pick_bytes(square[0], square[1], 0x5140 + 0x2222 * half);
        second = pick_bytes(square[2], square[3], 0x5140 + 0x2222 * half);
      }
      bundle.vectors[2 * half].parts[part] = pick_bytes(first, second, 0x5410);
      bundle.vectors[2 * half + 1].parts[part] = pick_bytes(first, second, 0x7632);
    }
  }
  CORNERTURN_UNROLL
  for (Vector& vector : bundle.vectors) vector = undo_rotation<Word>(vector, rotation * static_cast<int>(sizeof(Word)));
  return bundle;
}

}  // namespace cornerturn::cuda
