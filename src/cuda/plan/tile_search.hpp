// Finds the frame and the sizes that the cost model likes best.
#pragma once

#include "cuda/plan/tile_sizes.hpp"

namespace cornerturn {

// A sweep's tiles must not straddle its steps, which take `step` indices of `axis` each, and may reach back over
// `halo`. The axis is the last of any chain that it is in.
struct Pace {
  int axis;
  int64_t step;
  int64_t halo;
};

// Each takes about twice as long as the one before. They refine one frame, two, and all that might win.
enum class Effort { brief, usual, thorough };

struct SearchLimits {
  int64_t launch_bytes;    // that one launch moves: small launches get small tiles, to have enough of them
  int64_t tile_bytes = 0;  // 0: whatever costs least
  std::optional<Pace> pace;
  int64_t least_tile_bytes = 0;
  Effort effort = Effort::usual;
};

struct FoundTile {
  TileChoice choice;
  float cost;  // as cost_of gives it
};

std::optional<FoundTile> search_tiles(const WordProblem& problem, const GpuFacts& gpu, const SearchLimits& limits);

// For a choice that keeps the pace, and has so many tiles in all.
int64_t tiles_in_step(const WordProblem& problem, const TileChoice& choice, const Pace& pace, int64_t tiles);

}  // namespace cornerturn
