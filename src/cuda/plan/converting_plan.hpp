// Plans a conversion on the GPU as a plain move into a virtual destination, whose elements have the source's size.
// An element's number is its real address over its real size, and also its virtual address over the source's size.
#pragma once

#include "base/division.hpp"
#include "cuda/plan/tile_plan.hpp"
#include "numeric/converting.hpp"

namespace cornerturn {

// A destination element that lies `offset` elements from the origin has index `offset % period / stride`.
struct IndexRule {
  WideDivisor period;
  WideDivisor stride;
  // How often the index is found. If both coefficients vary by run, they do so along one axis.
  enum Way { never, by_run, by_address } way = never;
};

struct ConvertingPlan {
  std::optional<TilePlan> tiles;  // without them, element by element
  IndexRule rules[numeric::coefficient_count];
};

// Refuses strides, and origins or arrays, that split the GPU's accesses to an element.
void check_gpu_strides(const numeric::Converting& problem);
void check_gpu_addresses(const numeric::Converting& problem, uint64_t src_origin, uint64_t dst_origin);

constexpr uint64_t virtual_address(uint64_t real, int from_bytes, int to_bytes) { return real / to_bytes * from_bytes; }

// The index in gpu_alignments for the source's lowest byte and the virtual destination's.
int converting_alignment_class(const numeric::Converting& problem, uint64_t src_origin, uint64_t dst_origin);

// Tests lower `least_tiled_elements`.
ConvertingPlan plan_converting(const numeric::Converting& problem, int alignment, const GpuFacts& gpu,
                               int64_t least_tiled_elements = 128 << 10);

std::string describe(const ConvertingPlan& plan);

}  // namespace cornerturn
