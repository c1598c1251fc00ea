// Permutation through shared memory, word by word: the textbook's padded tile, for any rank and any strides.
// Applies: out of place. It suits small arrays, which end before tiles have got going, and destinations with gaps.
// Mapping: neighbouring lanes load words that are neighbours in the source, and store neighbours in the destination.
// Banks:   the image is padded; see cuda/plan/box_plan.cpp.
// Edges:   the last box along an axis overlaps the one before it, and both store the same values. Scratch: none.
#include "cuda/kernels.hpp"
#include "cuda/primitives.cuh"

namespace cornerturn::cuda {
namespace {

struct MoveBoxes {
  Address src;
  Address dst;
  BoxLayout layout;
};

// Where one thread's words are, in one order. The sums wrap, and only their results need fit.
template <int count>
struct Places {
  uint32_t memory[count];
  uint32_t image[count];
  bool present[count];

  CORNERTURN_DEVICE Places(const BoxOrder& order, int words) {
    const int first = thread_index();
    memory[0] = static_cast<uint32_t>(first) * order.memory_step_bytes;
    image[0] = static_cast<uint32_t>(first) * order.image_step_bytes;
    CORNERTURN_UNROLL
    for (int t = 0; t < max_box_axes - 1; ++t) {
      if (t >= order.shared_terms) break;
      add(order.terms[t], first, 0);
    }
    const int left = first < order.stride ? words - first : 0;
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) {
      present[k] = k * order.stride < left;
      memory[k] = memory[0] + static_cast<uint32_t>(k) * order.memory_stride_bytes;
      image[k] = image[0] + static_cast<uint32_t>(k) * order.image_stride_bytes;
    }
    CORNERTURN_NO_UNROLL
    for (int t = order.shared_terms; t < order.term_count; ++t) {
      CORNERTURN_UNROLL
      for (int k = 0; k < count; ++k) add(order.terms[t], first + k * order.stride, k);
    }
  }

  CORNERTURN_DEVICE void add(const BoxOrder::Term& term, int index, int k) {
    const auto periods = static_cast<uint32_t>(term.period_words.divide(index));
    memory[k] += periods * term.memory_delta_bytes;
    image[k] += periods * term.image_delta_bytes;
  }
};

template <class Word, int count>
CORNERTURN_KERNEL(max_box_threads)
move_boxes_kernel(CORNERTURN_ARGUMENTS(MoveBoxes) job) {
  const BoxLayout& layout = job.layout;
  Address src = job.src;
  Address dst = job.dst;
  uint32_t rest = block_index();
  CORNERTURN_UNROLL
  for (int d = 0; d < max_box_digits; ++d) {
    if (d >= layout.digit_count) break;
    const BoxDigit& digit = layout.digits[d];
    const uint32_t wanted = digit.boxes.take_digit(rest) * digit.step;
    const uint32_t start = wanted < digit.last_start ? wanted : digit.last_start;
    src += start * digit.src_stride_bytes;
    dst += start * digit.dst_stride_bytes;
  }
  const Places<count> from(layout.in, layout.words);
  follow_earlier_work();
  Word words[count];
  CORNERTURN_UNROLL
  for (int k = 0; k < count; ++k) {
    if (from.present[k]) words[k] = load_global<Word>(src + static_cast<int32_t>(from.memory[k]));
  }
  const Places<count> to(layout.out, layout.words);
  if (layout.prefetches != 0) {
    CORNERTURN_UNROLL
    for (int k = 0; k < count; ++k) {
      if (to.present[k]) prefetch_sector(dst + to.memory[k]);
    }
  }
  CORNERTURN_UNROLL
  for (int k = 0; k < count; ++k) {
    if (from.present[k]) store_shared(static_cast<int>(from.image[k]), words[k]);
  }
  sync_block();
  CORNERTURN_UNROLL
  for (int k = 0; k < count; ++k) {
    if (to.present[k]) store_global(dst + to.memory[k], load_shared<Word>(static_cast<int>(to.image[k])));
  }
}

}  // namespace

void move_boxes(const BoxPlan& plan, Address src, Address dst, Stream stream) {
  MoveBoxes job{src, dst, plan.layout};
  with_word(plan.word_bytes, [&](auto word) {
    using Word = decltype(word);
    launch_kernel(plan.words_per_thread == 4 ? move_boxes_kernel<Word, 4> : move_boxes_kernel<Word, 8>,
                  {plan.blocks, plan.threads(), plan.image_bytes, true}, stream, job);
  });
}

void load_move_boxes() {
  with_each_word([](auto word) {
    using Word = decltype(word);
    for (const auto kernel : {move_boxes_kernel<Word, 4>, move_boxes_kernel<Word, 8>}) {
      load_kernel(kernel);
    }
  });
}

}  // namespace cornerturn::cuda
