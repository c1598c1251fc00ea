#pragma once

#include "cpu/plan/tiling.hpp"
#include "cpu/tile_tables.hpp"

namespace cornerturn::cpu {

// Changes elements on their way through the tiles. Its tiling says on which side.
class Converter {
 public:
  // For Tiling::converts_rows: makes `count` runs from a source row.
  virtual void read(const std::byte* row, int64_t count, std::byte* runs) = 0;
  // Otherwise: takes staged pieces, which lie one after another, in the destination's stead.
  virtual void write(const Pieces& staged, LineWriter& writer, Lookahead& lookahead) = 0;
  // How far `write` advances the lookahead.
  [[nodiscard]] virtual int64_t written_bytes(int64_t staged_bytes) const = 0;

 protected:
  ~Converter() = default;
};

// With the stores that the tiling has chosen.
void write_pieces(const Tiling& tiling, const Pieces& pieces, LineWriter& writer, Lookahead& lookahead);

// Moves a range of tiles on the calling thread. Its buffers are on the stack.
void move_tiles(const Tiling& tiling, const std::byte* src, std::byte* dst, Range tiles,
                Converter* converter = nullptr);

// For a caller that moves block after block of one shape.
struct BlockTiles {
  void plan(const Problem& block, const Tuning& tuning) {
    tiling = plan_tiling(block, 0, tuning);
    tables.clear();
  }

  Tiling tiling;
  TileTables tables;
};

// The caller prefetches for itself, so the tiling must not: `lookahead` is advanced by the bytes moved, twice if they
// are staged.
void move_block(BlockTiles& tiles, const std::byte* src, std::byte* dst, Lookahead& lookahead);

}  // namespace cornerturn::cpu
