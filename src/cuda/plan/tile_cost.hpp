// A model of the time that a tile loses against a plain copy.
#pragma once

#include "cuda/plan/tile_plan.hpp"
#include "cuda/plan/weights.hpp"

namespace cornerturn {

TileLosses losses_of(const WordProblem& problem, const Frame& frame, const TileSize& size, int64_t band_tiles,
                     const GpuFacts& gpu);

// A gather's wavefronts beyond those that cost little, in multiples of the harmless number.
float bank_conflicts_of(const TileLayout& layout);

}  // namespace cornerturn
