// What the list kernel is told: a few bytes for each member, all in the launch's arguments. So a call allocates and
// copies nothing, and a graph that captures it owns the description.
//
// A member is cut into boxes, with `side` indices of each axis, and a block moves one box through shared memory:
//
//   input run  = the box's part of the `spanned` axes, from its lowest byte to its highest, short gaps and all
//   output run = its part of the first `run_axes` axes, whose words are evenly spaced in the destination
//
// The other axes count the runs. In the image, an input run lies at an offset congruent to its address modulo 16, and
// keeps the source's strides. Each block derives everything else, since the host has under a microsecond for a member.
#pragma once

#include "cuda/plan/gpu_facts.hpp"
#include "lists/list.hpp"

namespace cornerturn {

// These fill the 4 KB of arguments that every driver allows.
constexpr int max_listed_members = 64;
constexpr int max_listed_axes = 132;

constexpr int max_member_axes = 16;

// Shared memory has a header, an entry for each output run, and then the image.
constexpr int list_header_bytes = 1024;
constexpr int list_entry_bytes = 16;

// They change speed and never results. Measured on an H100 80GB HBM3 with bench/suites/lists.csv.
struct ListTuning {
  int64_t alone_bytes = 8 << 20;  // From here, the kernels for single arrays make up for a launch of their own.
  int64_t least_members = 4;      // in a list that is worth this kernel
  int box_bytes = 24 << 10;
  int least_box_bytes = 2 << 10;  // Boxes shrink until a list has so many for each multiprocessor:
  int least_boxes = 4;
  int in_run_bytes = 128;      // half of this for single bytes
  int threads = 256;           // a power of two
  int least_bulk_bytes = 512;  // in an input run
};

struct ListedAxis {
  int32_t src_stride_bytes;
  int32_t dst_stride_bytes;
  int16_t image_stride_bytes;
  uint16_t side;
  uint16_t last_side;
  uint16_t boxes;
};

struct ListedMember {
  uint64_t src;
  uint64_t dst;
  uint16_t spanned;  // a bit for each axis
  uint8_t first_axis;
  uint8_t axis_count;
  uint8_t run_axes;
  uint8_t word_bytes;  // in the source
  // 0 if a coefficient is constant, or else 1 plus the axis along which it varies, negated if it goes backwards.
  int8_t varying[numeric::coefficient_count];
};

struct ListedMembers {
  uint32_t count;
  uint32_t blocks;
  int32_t least_bulk_bytes;
  bool follows_sibling;  // See cuda/list_primitives.cuh.
  bool precedes_sibling;
  uint32_t first_blocks[max_listed_members];
  ListedMember members[max_listed_members];
  ListedAxis axes[max_listed_axes];
};

// Collects members for one launch.
struct ListLaunch {
  ListedMembers listed{};
  int axis_count = 0;
  int shared_bytes = 0;

  [[nodiscard]] bool has_room_for(const lists::Member& member) const;
  // Returns false, having changed nothing, for a member that has too many axes or boxes, or reaches too far.
  bool add(const lists::List& list, const lists::Member& member, int box_bytes, const ListTuning& tuning);
};

int list_box_bytes(int64_t list_bytes, const GpuFacts& gpu, const ListTuning& tuning);

}  // namespace cornerturn
