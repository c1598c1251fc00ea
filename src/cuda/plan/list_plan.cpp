#include "cuda/plan/list_plan.hpp"

#include "cuda/plan/tile_layout.hpp"

namespace cornerturn {
namespace {

constexpr int64_t most_reach_bytes = 1 << 29;  // so that sums of strides fit 32 bits
constexpr int most_boxes = 1 << 21;            // as small_divisor needs
constexpr int most_image_bytes = INT16_MAX;
constexpr int sector_bytes = 32;
constexpr int long_run_words = 128;  // An output run takes in further axes only while it is shorter.

struct BoxAxis {
  int extent;
  int src_stride_bytes;
  int dst_stride_bytes;
  int side;
  int image_stride_bytes;
};

int parts_of(int extent, int side) { return (extent + side - 1) / side; }

// At most `most` indices, which cut the axis evenly, and into whole sectors where that wastes little.
int even_side(int extent, int most, int stride_bytes) {
  if (extent <= most) return extent;
  const int even = parts_of(extent, parts_of(extent, std::max(most, 1)));
  const int unit = sector_bytes >> std::countr_zero(static_cast<uint32_t>(stride_bytes | sector_bytes));
  const int aligned = (even + unit - 1) & -unit;
  return aligned <= most ? aligned : most >= 2 * unit ? most & -unit : even;
}

// One member, in words.
class BoxShaper {
 public:
  SmallVector<BoxAxis, max_member_axes> axes;  // in the destination's order
  int word_bytes = 0;
  uint16_t spanned = 0;
  int run_axes = 0;
  int shared_bytes = 0;

  // Returns false if the member does not suit the kernel.
  bool take(const lists::List& list, const lists::Member& member) {
    if (member.axis_count >= max_member_axes) return false;
    uint64_t bits = address_of(member.src) | address_of(member.dst) | member.src_run_bytes;
    int64_t reach_bytes = member.src_run_bytes;
    for (const Axis& axis : list.axes_of(member)) {
      bits |= axis.src_stride_bytes | axis.dst_stride_bytes;
      reach_bytes += (axis.extent - 1) * std::max(std::abs(axis.src_stride_bytes), axis.dst_stride_bytes);
    }
    if (reach_bytes > most_reach_bytes) return false;
    word_bytes = static_cast<int>(list.conversion() ? member.src_run_bytes : alignment_of(bits, vector_bytes));
    if (member.src_run_bytes > word_bytes || member.axis_count == 0) {
      const auto dst_word_bytes = static_cast<int>(list.conversion() ? member.dst_run_bytes : word_bytes);
      axes.push_back({static_cast<int>(member.src_run_bytes) / word_bytes, word_bytes, dst_word_bytes, 1, 0});
    }
    for (const Axis& axis : list.axes_of(member)) {
      axes.push_back({static_cast<int>(axis.extent), static_cast<int>(axis.src_stride_bytes),
                      static_cast<int>(axis.dst_stride_bytes), 1, 0});
    }
    for (int axis = 0; axis < axes.size(); ++axis) {
      int place = axis;
      for (; place > 0 && distance(by_distance_[place - 1]) > distance(axis); --place) {
        by_distance_[place] = by_distance_[place - 1];
      }
      by_distance_[place] = axis;
    }
    return true;
  }

  // Gaps, padding and short runs all take room, so a box may have to shrink.
  void fit(int words, int in_run_words, int room_bytes) {
    while (true) {
      while (in_run_words * in_run_words > 2 * words) in_run_words /= 2;
      words = choose_sides(words, in_run_words);
      const int64_t image_bytes = lay_out_image();
      const int64_t bytes = image_bytes + int64_t{count_output_runs(words)} * list_entry_bytes;
      if (words == 1 || (bytes <= room_bytes && image_bytes <= most_image_bytes)) {
        shared_bytes = list_header_bytes + static_cast<int>(bytes);
        return;
      }
      words = static_cast<int>(std::clamp<int64_t>(int64_t{words} * room_bytes / bytes, 1, words * 7 / 8));
    }
  }

 private:
  [[nodiscard]] int distance(int axis) const { return std::abs(axes[axis].src_stride_bytes); }

  // Takes the source's nearest axes for an input run, and then the destination's. Returns the words in the box.
  int choose_sides(int most_words, int in_run_words) {
    for (BoxAxis& axis : axes) axis.side = 1;
    int words = 1;
    const auto grow = [&](BoxAxis& axis, int limit, int stride_bytes) {
      const int others = words / axis.side;
      axis.side = std::max(axis.side, even_side(axis.extent, limit / others, stride_bytes));
      words = others * axis.side;
      return axis.side == axis.extent;
    };
    for (int k = 0; k < axes.size(); ++k) {
      BoxAxis& axis = axes[by_distance_[k]];
      if (axis.src_stride_bytes == 0) continue;
      // An axis that is only a little longer than the run is taken whole.
      const int nearly = std::min(most_words, in_run_words * 3 / 2);
      if (!grow(axis, int64_t{words} * axis.extent <= nearly ? nearly : in_run_words, axis.src_stride_bytes)) break;
    }
    for (int k = 0; k < axes.size() && grow(axes[k], most_words, axes[k].dst_stride_bytes);) ++k;
    return words;
  }

  // Runs are far enough apart that no two touch one 16-byte chunk. Returns the image's size, with the chunks at its
  // ends.
  int64_t lay_out_image() {
    spanned = 0;
    int64_t bytes = word_bytes;
    for (int k = 0; k < axes.size(); ++k) {
      const int index = by_distance_[k];
      BoxAxis& axis = axes[index];
      if (axis.side > 1 && distance(index) > bytes + vector_bytes) continue;
      spanned |= 1 << index;
      axis.image_stride_bytes = axis.side > 1 ? axis.src_stride_bytes : 0;
      bytes += int64_t{axis.side - 1} * distance(index);
    }
    for (int index = 0; index < axes.size(); ++index) {
      if ((spanned >> index & 1) != 0) continue;
      BoxAxis& axis = axes[index];
      int64_t pitch = bytes + vector_bytes - word_bytes;
      pitch += (axis.src_stride_bytes - pitch) & (vector_bytes - 1);
      if (pitch % (2 * vector_bytes) == 0) pitch += vector_bytes;  // which spreads the runs over the banks
      axis.image_stride_bytes = static_cast<int>(pitch);
      bytes += (axis.side - 1) * pitch;
    }
    return bytes + 2 * vector_bytes;
  }

  int count_output_runs(int words) {
    int run_words = axes[0].side;
    for (run_axes = 1; run_axes < axes.size() && run_words < long_run_words; run_words *= axes[run_axes++].side) {
      const BoxAxis& inner = axes[run_axes - 1];
      if (inner.side < inner.extent || axes[run_axes].dst_stride_bytes != inner.extent * inner.dst_stride_bytes) break;
    }
    return words / run_words;
  }

  int by_distance_[max_member_axes];
};

}  // namespace

// A run of several words is one more axis.
bool ListLaunch::has_room_for(const lists::Member& member) const {
  const bool may_add_axis = member.src_run_bytes > 1 || member.axis_count == 0;
  return listed.count < max_listed_members &&
         axis_count + member.axis_count + (may_add_axis ? 1 : 0) <= max_listed_axes;
}

bool ListLaunch::add(const lists::List& list, const lists::Member& member, int box_bytes, const ListTuning& tuning) {
  BoxShaper box;
  if (!box.take(list, member)) return false;
  // A box that widens its words has fewer, so that it takes no longer than the others.
  const int bytes = box.word_bytes * (member.dst_run_bytes >= 4 * member.src_run_bytes ? 2 : 1);
  box.fit(std::max(1, box_bytes / bytes), std::max(1, tuning.in_run_bytes / std::max(2, box.word_bytes)),
          box_bytes * 3 / 2 + 4 * vector_bytes);

  int64_t boxes = 1;
  for (int k = 0; k < box.axes.size(); ++k) {
    const BoxAxis& axis = box.axes[k];
    const int parts = parts_of(axis.extent, axis.side);
    boxes *= parts;
    if (parts > UINT16_MAX || boxes > most_boxes) return false;
    listed.axes[axis_count + k] = {axis.src_stride_bytes,
                                   axis.dst_stride_bytes,
                                   static_cast<int16_t>(axis.image_stride_bytes),
                                   static_cast<uint16_t>(axis.side),
                                   static_cast<uint16_t>(axis.extent - (parts - 1) * axis.side),
                                   static_cast<uint16_t>(parts)};
  }
  ListedMember& described = listed.members[listed.count];
  described = {address_of(member.src),
               address_of(member.dst),
               box.spanned,
               static_cast<uint8_t>(axis_count),
               static_cast<uint8_t>(box.axes.size()),
               static_cast<uint8_t>(box.run_axes),
               static_cast<uint8_t>(box.word_bytes),
               {}};
  int number = 0;
  for (const lists::ConvertingAxis& axis : list.axes_of(member)) {
    ++number;
    for (int k = 0; k < numeric::coefficient_count; ++k) {
      if (axis.steps[k] != 0) described.varying[k] = static_cast<int8_t>(number * axis.steps[k]);
    }
  }
  listed.first_blocks[listed.count++] = listed.blocks;
  axis_count += box.axes.size();
  listed.blocks += static_cast<uint32_t>(boxes);
  shared_bytes = std::max(shared_bytes, box.shared_bytes);
  return true;
}

int list_box_bytes(int64_t list_bytes, const GpuFacts& gpu, const ListTuning& tuning) {
  int bytes = tuning.box_bytes;
  while (bytes > tuning.least_box_bytes && list_bytes < int64_t{bytes} * tuning.least_boxes * gpu.multiprocessors) {
    bytes /= 2;
  }
  return bytes;
}

}  // namespace cornerturn
