#include "mpi/split.hpp"

namespace cornerturn::mpi {
namespace {

int64_t bytes_of(const Layout& dense, std::size_t first_axis = 0) {
  int64_t bytes = dense.element_bytes;
  for (std::size_t k = first_axis; k < dense.shape.size(); ++k) bytes *= dense.shape[k];
  return bytes;
}

// The indices that two ranks have in common, and how far they start from each rank's own first index.
struct Common {
  Layout box;
  int64_t src_skip;  // along source axis axes[0]
  int64_t dst_skip;  // along source axis 0
};

Common common_of(const Split& split, int from, int to) {
  const int64_t src_start = split.src_starts[from];
  const int64_t dst_start = split.dst_starts[to];
  Layout box = split.held(from);
  if (split.axes[0] != 0) {
    box.shape[split.axes[0]] = split.dst_starts[to + 1] - dst_start;
    return {box, dst_start, src_start};
  }
  const int64_t start = std::max(src_start, dst_start);
  box.shape[0] = std::max<int64_t>(std::min(split.src_starts[from + 1], split.dst_starts[to + 1]) - start, 0);
  return {box, start - src_start, start - dst_start};
}

}  // namespace

int64_t Runs::offset_of(int64_t position) const {
  return first_offset + position / run_bytes * pitch_bytes + position % run_bytes;
}

Layout Split::held(int rank) const {
  Layout layout{shape, {}, element_bytes};
  layout.shape[0] = src_starts[rank + 1] - src_starts[rank];
  return layout;
}

Layout Split::gathered(int rank) const {
  Layout layout{shape, {}, element_bytes};
  layout.shape[axes[0]] = dst_starts[rank + 1] - dst_starts[rank];
  return layout;
}

int64_t Split::src_bytes(int rank) const { return bytes_of(held(rank)); }
int64_t Split::dst_bytes(int rank) const { return bytes_of(gathered(rank)); }

int64_t Split::largest_share_bytes() const {
  int64_t largest = 0;
  for (int rank = 0; rank < ranks(); ++rank) largest = std::max(largest, share_bytes(rank));
  return largest;
}

bool Split::is_own_mirror() const {
  for (std::size_t k = 0; k < axes.size(); ++k) {
    if (axes[axes[k]] != static_cast<int64_t>(k) || shape[axes[k]] != shape[k]) return false;
  }
  return src_starts == dst_starts;
}

Problem Split::part(int from, int to) const {
  const Common common = common_of(*this, from, to);
  const PerAxis src_strides = strides_of(held(from), "source");
  const PerAxis dst_strides = strides_of(permuted_layout(gathered(to), axes), "destination");
  Axes paired;
  int64_t dst_offset = 0;
  for (std::size_t k = 0; k < axes.size(); ++k) {
    paired.push_back({common.box.shape[axes[k]], src_strides[axes[k]], dst_strides[k]});
    if (axes[k] == 0) dst_offset = common.dst_skip * dst_strides[k];
  }
  Problem problem = simplify(paired, element_bytes);
  problem.src_origin_bytes = common.src_skip * src_strides[axes[0]];
  problem.dst_origin_bytes = dst_offset;
  return problem;
}

Runs Split::sent(int from, int to) const {
  const Common common = common_of(*this, from, to);
  if (bytes_of(common.box) == 0) return {};
  const int64_t run_bytes = bytes_of(common.box, axes[0]);
  return {common.src_skip * bytes_of(common.box, axes[0] + 1), run_bytes, bytes_of(held(from), axes[0]),
          bytes_of(common.box) / run_bytes};
}

Runs Split::received(int from, int to) const {
  const Common common = common_of(*this, from, to);
  const int64_t bytes = bytes_of(common.box);
  return bytes == 0 ? Runs{} : Runs::single(common.dst_skip * bytes_of(common.box, 1), bytes);
}

}  // namespace cornerturn::mpi
