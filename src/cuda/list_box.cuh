// How a block of the list kernel finds its box. cuda/plan/list_plan.hpp defines boxes and their runs.
#pragma once

#include "cuda/list_primitives.cuh"
#include "cuda/plan/list_plan.hpp"
#include "cuda/tile.cuh"

namespace cornerturn::cuda {

// From a box's first word to another: bytes in memory and in the image, and indices in the coefficients' arrays.
struct alignas(list_entry_bytes) BoxOffset {
  int memory;
  int image;
  int values[numeric::coefficient_count];
};

struct alignas(16) WalkTerm {
  SmallDivisor period;
  int image;
  int memory;
  int16_t values[numeric::coefficient_count];

  CORNERTURN_DEVICE void add_to(BoxOffset& offset, int times) const {
    // Only the whole sum need fit.
    offset.memory = static_cast<int>(offset.memory + static_cast<uint32_t>(times) * memory);
    offset.image += times * image;
    offset.values[0] += times * values[0];
    offset.values[1] += times * values[1];
  }
};

// Some of a box's axes, flattened. Step i of the walk lies at `sum(floor(i / period) * term)`.
struct Walk {
  int steps;
  int terms;
};

// The walks over the input runs, over the output runs, and along one output run.
enum WalkKind { input_runs, output_runs, run_words };

struct alignas(16) ListBox {
  PlainMemory source;
  Address src;  // the lowest byte of the first input run
  Address dst;
  int in_image;   // where that byte lies
  int out_image;  // and where the first word does
  int in_bytes;   // in each input run
  int word_bytes;
  uint32_t dst_bits;  // the output runs' addresses, OR-ed together
  int first_values[numeric::coefficient_count];
  Walk walks[3];
  int varies_along_runs;  // whether a coefficient does
};

// The header of shared memory has the barrier for bulk copies, the box, and the terms of its walks.
constexpr int list_box_offset = 16;
constexpr int walk_term_offset(WalkKind kind, int t) {
  return line_bytes + (kind * max_member_axes + t) * static_cast<int>(sizeof(WalkTerm));
}
static_assert(list_box_offset + sizeof(ListBox) <= line_bytes);
static_assert(walk_term_offset(run_words, max_member_axes) <= list_header_bytes);

template <WalkKind kind>
CORNERTURN_DEVICE WalkTerm walk_term(int t) {
  constexpr int first = walk_term_offset(kind, 0);
  return load_shared<WalkTerm>(first + t * static_cast<int>(sizeof(WalkTerm)));
}

template <WalkKind kind>
CORNERTURN_DEVICE BoxOffset walk_to(const ListBox& box, int step) {
  BoxOffset offset{};
  if (box.walks[kind].terms > 0) walk_term<kind>(0).add_to(offset, step);
  CORNERTURN_NO_UNROLL
  for (int t = 1; t < box.walks[kind].terms; ++t) {
    const WalkTerm term = walk_term<kind>(t);
    term.add_to(offset, term.period.divide(step));
  }
  return offset;
}

template <WalkKind kind>
struct WalkBuilder {
  Walk walk{1, 0};
  BoxOffset continued{};  // the stride that would need no term

  CORNERTURN_DEVICE void add(int steps, const BoxOffset& stride) {
    constexpr int first = walk_term_offset(kind, 0);
    store_shared(first + walk.terms++ * static_cast<int>(sizeof(WalkTerm)),
                 WalkTerm{small_divisor(walk.steps),
                          stride.image - continued.image,
                          stride.memory - continued.memory,
                          {static_cast<int16_t>(stride.values[0] - continued.values[0]),
                           static_cast<int16_t>(stride.values[1] - continued.values[1])}});
    walk.steps *= steps;
    continued = {stride.memory * steps, stride.image * steps, {stride.values[0] * steps, stride.values[1] * steps}};
  }
};

CORNERTURN_DEVICE int member_of_block(const ListedMembers& listed, uint32_t block) {
  uint32_t found = 0;
  CORNERTURN_UNROLL
  for (uint32_t step = max_listed_members / 2; step > 0; step /= 2) {
    if (found + step < listed.count && listed.first_blocks[found + step] <= block) found += step;
  }
  return static_cast<int>(found);
}

// One thread fills the header of shared memory.
template <bool converts>
CORNERTURN_DEVICE void prepare_box(const ListedMembers& listed) {
  const int index = member_of_block(listed, block_index());
  const ListedMember member = listed.members[index];
  auto rest = static_cast<int>(block_index() - listed.first_blocks[index]);
  ListBox box{.in_bytes = member.word_bytes, .word_bytes = member.word_bytes};
  WalkBuilder<input_runs> in;
  WalkBuilder<output_runs> out;
  WalkBuilder<run_words> along;
  int lowest = 0;  // of the member
  int highest = 0;
  int src = 0;  // of the box's first word
  int dst = 0;
  int before = 0;  // the bytes of an input run that lie before its first word
  CORNERTURN_NO_UNROLL
  for (int a = 0; a < member.axis_count; ++a) {
    const ListedAxis axis = listed.axes[member.first_axis + a];
    const int outer = small_divisor(axis.boxes).divide(rest);
    const int number = rest - outer * axis.boxes;
    rest = outer;
    const int start = number * axis.side;
    const int count = number + 1 == axis.boxes ? axis.last_side : axis.side;
    const int last = (axis.boxes - 1) * axis.side + axis.last_side - 1;
    src += start * axis.src_stride_bytes;
    dst += start * axis.dst_stride_bytes;
    const bool reversed = axis.src_stride_bytes < 0;
    lowest += reversed ? last * axis.src_stride_bytes : 0;
    highest += reversed ? 0 : last * axis.src_stride_bytes;
    if ((member.spanned >> a & 1) != 0) {
      const int bytes = (count - 1) * (reversed ? -axis.src_stride_bytes : axis.src_stride_bytes);
      box.in_bytes += bytes;
      before += reversed ? bytes : 0;
    } else if (count > 1) {
      in.add(count, {axis.src_stride_bytes, axis.image_stride_bytes, {}});
    }
    BoxOffset stride{axis.dst_stride_bytes, axis.image_stride_bytes, {}};
    CORNERTURN_UNROLL
    for (int k = 0; k < (converts ? numeric::coefficient_count : 0); ++k) {
      stride.values[k] = member.varying[k] == a + 1 ? 1 : member.varying[k] == -a - 1 ? -1 : 0;
      if (stride.values[k] != 0) box.first_values[k] = stride.values[k] > 0 ? start : last - start;
    }
    if (a < member.run_axes) {
      if (count > 1 || a == 0) along.add(count, stride);
      box.varies_along_runs |= stride.values[0] | stride.values[1];
    } else if (count > 1) {
      out.add(count, stride);
      box.dst_bits |= axis.dst_stride_bytes;
    }
  }
  box.source = {member.src + lowest, member.src + highest + member.word_bytes};
  box.src = member.src + (src - before);
  box.dst = member.dst + dst;
  box.dst_bits |= static_cast<uint32_t>(box.dst);
  box.in_image = list_header_bytes + out.walk.steps * list_entry_bytes + static_cast<int>(box.src % vector_bytes);
  box.out_image = box.in_image + before;
  box.walks[input_runs] = in.walk;
  box.walks[output_runs] = out.walk;
  box.walks[run_words] = along.walk;
  store_shared(list_box_offset, box);
}

}  // namespace cornerturn::cuda
