// From a frame and its sizes to everything that a tile kernel needs.
#pragma once

#include <optional>
#include <string>

#include "cuda/plan/gpu_facts.hpp"
#include "cuda/plan/tile_frame.hpp"
#include "cuda/plan/tile_layout.hpp"
#include "cuda/plan/tuning.hpp"

namespace cornerturn {

struct TileSize {
  int64_t in_step;   // indices of the input range; for a shared range, the same as `out_step`
  int64_t out_step;  // indices of the output range
  int window_bytes;  // output windows move back to a multiple of this; 0 leaves them

  bool operator==(const TileSize&) const = default;
};

struct TileChoice {
  Frame frame;
  TileSize size;
  int threads = 0;         // 0: whatever suits the tile's size
  int lanes_per_run = 0;   // 0: whatever suits the banks
  int64_t band_tiles = 0;  // tiles along the output range before the input range advances; 0: all
  bool through_registers = false;
  int slowest_axis = -1;  // if given, the blocks' order advances along this axis last; it may end a range
};

struct TilePlan {
  TileLayout layout;
  int64_t blocks;
  int threads;

  [[nodiscard]] int shared_bytes(int tiles = 1) const { return shared_header_bytes + tiles * layout.memory.bytes; }
};

// The extra indices of the output range that a tile loads.
int64_t halo_of(const Frame& frame, const TileSize& size);

// Whether the tile is aligned well enough for lanes to serve bundles of runs, provided that it needs no terms.
bool suits_bundles(const WordProblem& problem, const Frame& frame, const TileSize& size);

// Whether narrow words lie in pieces that both sides have in common, so that lanes need not gather them one by one.
bool has_pieces(const WordProblem& problem, const Frame& frame);

// Empty if the tile needs more shared memory, digits, terms or blocks than there are.
std::optional<TilePlan> build_tile_plan(const WordProblem& problem, const TileChoice& choice, const GpuFacts& gpu);

std::string describe(const TilePlan& plan);

}  // namespace cornerturn
