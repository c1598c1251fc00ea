#include "cuda/plan/packed_plan.hpp"

#include "base/text.hpp"

namespace cornerturn {
namespace {

constexpr int word_bits = 32;
constexpr int vector_bits = 128;
constexpr int sector_words = 8;

// Measured on an H100 80GB HBM3, over 2 to 32 strips and 8 to 128 words. Sectors that two tiles share cost a third of
// the speed, so ragged rows get a halo of one.
constexpr PackedWish aligned_wishes[] = {{32, 16, 1, 4096}, {32, 16, 1, 4096}, {16, 16, 1, 4096}};  // by the bits
constexpr PackedWish ragged_wish{8, 32, 32, 1};

// The size of equal parts, none much over `most`, as a multiple of `unit` where there are several.
int64_t equal_share(int64_t extent, int64_t most, int64_t unit) {
  return extent <= most ? extent : std::min(most, round_up(ceil_div(extent, ceil_div(extent, most)), unit));
}

}  // namespace

std::optional<PackedTiles> plan_packed_tiles(const packed::Packing& packing, uint64_t src, uint64_t dst,
                                             const std::optional<PackedWish>& given) {
  const int bits = packing.bits;
  const std::optional<int> column_axis = packing.column_axis();
  if (!column_axis) return std::nullopt;
  const int64_t src_alignment = alignment_of(src * 8, packing.src_alignment_bits(*column_axis, vector_bits));
  const int64_t dst_alignment = alignment_of(dst * 8, packing.dst_alignment_bits(sector_words * word_bits));
  if (packing.high_first && std::min(src_alignment, dst_alignment) < 8) return std::nullopt;
  const bool in_sectors = dst_alignment == sector_words * word_bits;
  const PackedWish wish = given.value_or(in_sectors ? aligned_wishes[bits / 2] : ragged_wish);
  const int64_t columns = packing.axes[*column_axis].extent;

  PackedTiles tiles{.column_axis = *column_axis,
                    .row_bits = packing.run_axes == 1 ? packing.run_bytes * 8 : packing.row().extent * bits,
                    .strip_count = ceil_div(columns, strip_columns),
                    .src_aligned = src_alignment >= strip_columns * bits};
  tiles.joined = tiles.row_bits < word_bits && packing.axes[*column_axis].dst_stride_bits == tiles.row_bits;
  for (int k = 1; k < packing.axes.size(); ++k) {
    if (k == *column_axis) continue;
    tiles.strip_count *= packing.axes[k].extent;
    tiles.joined &= packing.axes[k].dst_stride_bits % 8 == 0;
  }
  const int64_t piece_bits =
      tiles.joined ? std::min<int64_t>(columns, strip_columns) * tiles.row_bits / 4 : tiles.row_bits;
  if (piece_bits < wish.least_piece_bits) return std::nullopt;

  const int64_t row_words = ceil_div(tiles.row_bits, word_bits);
  const bool has_halo = row_words > wish.words && dst_alignment < wish.unit_bytes * 8;
  tiles.unit_bits = has_halo ? wish.unit_bytes * 8 : 8;
  const int halo_words = has_halo ? static_cast<int>(ceil_div(wish.unit_bytes, 4)) : 0;
  assert(halo_words < wish.words);
  tiles.step_words = static_cast<int>(equal_share(row_words - halo_words, wish.words - halo_words, sector_words));
  tiles.words = tiles.step_words + halo_words;
  tiles.row_tiles = ceil_div(row_words - halo_words, tiles.step_words);
  tiles.dst_aligned = dst_alignment >= vector_bits && (tiles.row_tiles == 1 || tiles.step_words % 4 == 0);
  tiles.band = static_cast<int>(equal_share(tiles.row_tiles, wish.band, 1));

  // Short rows leave threads for more strips, and few strips for nothing: so their rows are long already.
  const int64_t room = wish.strips * wish.words / tiles.words;
  const int64_t strips = room < 2 * wish.strips ? wish.strips : room / wish.strips * wish.strips;
  tiles.strips = static_cast<int>(std::min(strips, tiles.strip_count));
  if (const int64_t longer = wish.strips / tiles.strips; longer > 1 && tiles.row_tiles > 1) {
    const PackedWish narrow{tiles.strips, static_cast<int>(wish.words * longer), wish.unit_bytes, wish.band, 0};
    return plan_packed_tiles(packing, src, dst, narrow);
  }
  return tiles;
}

std::string describe(const PackedTiles& tiles) {
  return text("One kernel transposes packed values in registers, in tiles that give ", tiles.strips * strip_columns,
              " rows up to ", size_text(tiles.step_words * 4), " each",
              tiles.leaves_row_ends() ? ", and another writes the bytes that rows share" : "", ".\n");
}

}  // namespace cornerturn
