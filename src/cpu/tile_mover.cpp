// Moves tiles one after another: down the rows first, so that each tile continues the last one's destination lines.
// Within a tile: the next tile is prefetched while each strip of columns is transposed and written out.
#include "cpu/tile_mover.hpp"

#include <cassert>
#include <cstring>

#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/staging.hpp"

namespace cornerturn::cpu {
namespace {

struct TileRanges {
  Range rows;
  Range cols;
  Range planes;

  [[nodiscard]] int64_t runs() const { return rows.count * cols.count * planes.count; }
};

class TileMover {
 public:
  TileMover(const Tiling& tiling, const std::byte* src, std::byte* dst, TileTables& tables, LineWriter& writer,
            Lookahead& lookahead, Converter* converter, std::byte* packed)
      : tiling_(tiling),
        src_(src + tiling.src_origin_bytes),
        dst_(dst + tiling.dst_origin_bytes),
        src_begin_(src + tiling.src_span.begin),
        src_end_(src + tiling.src_span.end),
        tables_(tables),
        writer_(writer),
        lookahead_(lookahead),
        converter_(converter),
        packed_(packed) {}

  void run(Range tiles) {
    TileRanges place = place_of(tiles.begin);
    for (int64_t left = tiles.count; left > 1; --left) {
      const TileRanges next = place_after(place);
      if (tiling_.prefetched && !(packs_ && tiling_.packing_fetches)) look_ahead(next);
      move(place);
      if (tiling_.prefetched) lookahead_.finish();
      place = next;
    }
    move(place);
    if (tiling_.streamed) {
      writer_.finish();
      fence_streams();
    }
  }

 private:
  static Range range_from(int64_t begin, int64_t count, const AxisGroup& group) {
    return {std::max<int64_t>(begin, 0), std::min(begin + count, group.extent()) - std::max<int64_t>(begin, 0)};
  }

  [[nodiscard]] TileRanges place_at(int64_t row, int64_t col, int64_t plane) const {
    return {range_from(row == 0 ? -tiling_.row_shift : row, tiling_.tile_rows, tiling_.rows),
            range_from(col, tiling_.tile_cols, tiling_.cols), range_from(plane, tiling_.tile_planes, tiling_.planes)};
  }

  [[nodiscard]] TileRanges place_of(int64_t tile) const {
    if (tile == 0) return place_at(0, 0, 0);
    const int64_t tiles_per_plane = tiling_.row_tiles() * tiling_.col_tiles();
    const int64_t panel_tiles = tiling_.panel_cols / tiling_.tile_cols;
    const int64_t panel_start = tile % tiles_per_plane / (panel_tiles * tiling_.row_tiles()) * panel_tiles;
    const int64_t in_panel = tile % tiles_per_plane - panel_start * tiling_.row_tiles();
    const int64_t width = std::min(panel_tiles, tiling_.col_tiles() - panel_start);
    const int64_t row = in_panel / width * tiling_.tile_rows;
    return place_at(row == 0 ? 0 : row - tiling_.row_shift, (panel_start + in_panel % width) * tiling_.tile_cols,
                    tile / tiles_per_plane * tiling_.tile_planes);
  }

  [[nodiscard]] TileRanges place_after(const TileRanges& place) const {
    const auto end = [](Range range) { return range.begin + range.count; };
    const int64_t panel_begin = place.cols.begin - place.cols.begin % tiling_.panel_cols;
    if (end(place.cols) < std::min(panel_begin + tiling_.panel_cols, tiling_.cols.extent())) {
      return place_at(place.rows.begin, end(place.cols), place.planes.begin);
    }
    if (end(place.rows) < tiling_.rows.extent()) return place_at(end(place.rows), panel_begin, place.planes.begin);
    if (end(place.cols) < tiling_.cols.extent()) return place_at(0, end(place.cols), place.planes.begin);
    return place_at(0, 0, end(place.planes));
  }

  void look_ahead(const TileRanges& place) {
    const int64_t col_stride = tiling_.cols.first().src_stride_bytes;
    if (col_stride > tiling_.run_bytes + line_bytes && tiling_.weave == nullptr) return;
    const int64_t col_reach = (place.cols.count - 1) * col_stride;
    const std::byte* src = src_ + place.cols.begin * col_stride + std::min<int64_t>(col_reach, 0);
    const int64_t row_bytes = std::abs(col_reach) + tiling_.run_bytes;
    const int64_t row_stride = tiling_.rows.first().src_stride_bytes;
    const int64_t plane_stride = tiling_.planes.first().src_stride_bytes;
    // Where rows lie among or next to each other, a plane is fetched as one range.
    Span span{place.rows.begin * row_stride, place.rows.begin * row_stride + row_bytes};
    bool compact_planes = tiling_.rows.axes().size() <= 1 || place.rows.count == tiling_.rows.extent();
    for (const Axis& axis : tiling_.rows.axes()) {
      compact_planes = compact_planes && std::abs(axis.src_stride_bytes) < row_bytes + line_bytes;
      (axis.src_stride_bytes < 0 ? span.begin : span.end) +=
          (std::min(axis.extent, place.rows.count) - 1) * axis.src_stride_bytes;
    }
    tiling_.planes.for_each_stretch(place.planes, [&](Stretch planes) {
      if (compact_planes) {
        lookahead_.add(src + planes.src_offset_bytes + span.begin, span.end - span.begin, plane_stride, planes.count);
        return;
      }
      for (int64_t i = 0; i < planes.count; ++i) {
        const std::byte* plane = src + planes.src_offset_bytes + i * plane_stride;
        tiling_.rows.for_each_stretch(place.rows, [&](Stretch rows) {
          lookahead_.add(plane + rows.src_offset_bytes, row_bytes, row_stride, rows.count);
        });
      }
    });
  }

  void run_kernel(const Tile& tile, bool staged) const {
    if (tiling_.weave != nullptr) return tiling_.weave(tile);
    if (packs_) return move_tile(tile, *tiling_.kernels, tiling_.words, {nullptr, true, staged});
    const int64_t reach_bytes =
        tables_.src_planes.largest + tables_.src_rows.largest + tile.cols * tile.run_bytes + block_bytes;
    move_tile(tile, *tiling_.kernels, tiling_.words, {src_end_, src_end_ - tile.src >= reach_bytes, staged});
  }

  // The tile's source side. The caller fills in where it goes.
  Tile source_of(const TileRanges& place) {
    tables_.src_rows.set(tiling_.rows, place.rows, &Axis::src_stride_bytes, &Stretch::src_offset_bytes);
    tables_.src_planes.set(tiling_.planes, place.planes, &Axis::src_stride_bytes, &Stretch::src_offset_bytes);
    const int64_t col_stride = tiling_.cols.first().src_stride_bytes;
    return {.src = src_ + tables_.src_planes.base + tables_.src_rows.base + place.cols.begin * col_stride,
            .src_planes = tables_.src_planes.entries(),
            .src_rows = tables_.src_rows.entries(),
            .planes = place.planes.count,
            .rows = place.rows.count,
            .cols = place.cols.count,
            .run_bytes = tiling_.run_bytes,
            .src_col_stride_bytes = col_stride,
            .dst_row_stride_bytes = tiling_.rows.first().dst_stride_bytes,
            .lookahead = &lookahead_};
  }

  // If the plan says so, the kernel gets a copy of the tile's rows.
  void pack(Tile& tile) {
    const int64_t pitch_bytes = tiling_.packed_pitch_bytes;
    if (!packs_) return;
    const int64_t row_bytes = tile.cols * tile.run_bytes;
    // Even if prefetched, crowded rows are no nearer than the last-level cache. So each is called shortly before.
    constexpr int64_t rows_ahead = 4;
    const auto row_at = [&](int64_t row) {
      return tile.src + tile.src_planes[0] + tile.src_rows[std::min(row, tile.rows - 1)];
    };
    for (int64_t row = 0; row < tile.rows; ++row) {
      std::byte* const to = packed_ + row * pitch_bytes;
      if (tiling_.converts_rows) {
        const std::byte* const ahead = row_at(row + rows_ahead);
        for (int64_t k = 0; k < tile.cols * tile.src_col_stride_bytes; k += line_bytes) prefetch(address_of(ahead) + k);
        converter_->read(row_at(row), tile.cols, to);
      } else {
        tiling_.kernels->copy(to, row_at(row), row_bytes, row_at(row + rows_ahead));
      }
    }
    tables_.packed_rows.set_evenly(pitch_bytes, tile.rows);
    tile.src = packed_;
    tile.src_planes = &no_offset;
    tile.src_rows = tables_.packed_rows.entries();
    tile.src_col_stride_bytes = tile.run_bytes;
  }

  [[nodiscard]] bool fills_lines(const TileRanges& place) const {
    return tiling_.whole_lines && place.cols.count * tiling_.run_bytes >= line_bytes &&
           (place.rows.begin != 0 || tiling_.row_shift == 0) && place.rows.count * tiling_.run_bytes % line_bytes == 0;
  }

  // Spreads the prefetches over the tile's passes, except the packing of its rows, which has reads of its own.
  void move(const TileRanges& place) {
    if (tiling_.route == StoreRoute::long_runs) return move_long_runs(place);
    const int64_t bytes = place.runs() * tiling_.run_bytes;
    const bool staged = tiling_.route == StoreRoute::staged && !fills_lines(place);
    const int64_t written_bytes = !staged ? 0 : converts_staged() ? converter_->written_bytes(bytes) : bytes;
    if (tiling_.prefetched) lookahead_.start(bytes + written_bytes);
    if (!tiling_.converts_rows) return move_columns(place);
    const int64_t most_cols = tiling_.packed_pitch_bytes / tiling_.run_bytes - tiling_.words->line_runs();
    for (int64_t col = 0; col < place.cols.count; col += most_cols) {
      move_columns({place.rows, {place.cols.begin + col, std::min(most_cols, place.cols.count - col)}, place.planes});
    }
  }

  void move_columns(const TileRanges& place) {
    const bool whole_lines = fills_lines(place);
    tiling_.route == StoreRoute::direct || whole_lines ? move_directly(place, whole_lines) : move_staged(place);
  }

  void move_directly(const TileRanges& place, bool streamed) {
    tables_.dst_cols.set(tiling_.cols, place.cols, &Axis::dst_stride_bytes, &Stretch::dst_offset_bytes);
    tables_.dst_planes.set(tiling_.planes, place.planes, &Axis::dst_stride_bytes, &Stretch::dst_offset_bytes);
    Tile tile = source_of(place);
    tile.dst = dst_ + tables_.dst_planes.base + tables_.dst_cols.base + place.rows.begin * tile.dst_row_stride_bytes;
    tile.dst_planes = tables_.dst_planes.entries();
    tile.dst_cols = tables_.dst_cols.entries();
    pack(tile);
    if (!streamed) return run_kernel(tile, false);
    (tiling_.crowded_lines ? tiling_.words->crowded_lines : tiling_.words->streamed_lines)(tile);
  }

  void move_staged(const TileRanges& place) {
    Tile tile = source_of(place);
    const int64_t col_bytes = tile.rows * tile.run_bytes;
    tables_.staged_cols.set_evenly(col_bytes, std::min(tiling_.strip_cols, tile.cols));
    tables_.staged_planes.set_evenly(col_bytes * tile.cols, tile.planes);
    tile.dst = staging_.data();
    tile.dst_planes = tables_.staged_planes.entries();
    tile.dst_cols = tables_.staged_cols.entries();
    pack(tile);
    if (tile.rows < tiling_.rows.extent()) writer_.next_slot = place.cols.begin % writer_.slot_count;
    const std::byte* src = tile.src;
    for (int64_t col = 0; col < place.cols.count; col += tiling_.strip_cols) {
      tile.src = src + col * tile.src_col_stride_bytes;
      tile.cols = std::min(tiling_.strip_cols, place.cols.count - col);
      assert(tile.planes * tile.cols * col_bytes <= max_staged_bytes);
      run_kernel(tile, true);
      write_staged({place.rows, {place.cols.begin + col, tile.cols}, place.planes});
    }
  }

  // Writes out the staging buffer in the longest pieces that are contiguous in the destination.
  void write_staged(const TileRanges& strip) {
    const std::byte* from = staging_.data();
    std::byte* dst = dst_ + strip.rows.begin * tiling_.run_bytes;
    const int64_t col_bytes = strip.rows.count * tiling_.run_bytes;
    const int64_t col_stride = tiling_.cols.first().dst_stride_bytes;
    const int64_t plane_stride = tiling_.planes.first().dst_stride_bytes;
    const auto write_next = [&](std::byte* to, int64_t bytes, int64_t count, int64_t stride_bytes) {
      write(stride_bytes == bytes ? Pieces{from, to, bytes * count, 1, 0, 0}
                                  : Pieces{from, to, bytes, count, bytes, stride_bytes});
      from += bytes * count;
    };
    const bool dense_planes =
        tiling_.cols.axes().empty() || (tiling_.cols.axes().size() == 1 && col_stride == col_bytes);
    tiling_.planes.for_each_stretch(strip.planes, [&](Stretch planes) {
      if (dense_planes) {
        write_next(dst + planes.dst_offset_bytes + strip.cols.begin * col_stride, strip.cols.count * col_bytes,
                   planes.count, plane_stride);
        return;
      }
      for (int64_t i = 0; i < planes.count; ++i) {
        std::byte* plane = dst + planes.dst_offset_bytes + i * plane_stride;
        tiling_.cols.for_each_stretch(strip.cols, [&](Stretch cols) {
          write_next(plane + cols.dst_offset_bytes, col_bytes, cols.count, col_stride);
        });
      }
    });
  }

  void move_long_runs(const TileRanges& place) {
    if (tiling_.prefetched) lookahead_.start(place.runs());
    const Axis& axis = tiling_.planes.first();
    tiling_.planes.for_each_stretch(place.planes, [&](Stretch planes) {
      const Pieces pieces{src_ + planes.src_offset_bytes + place.rows.begin,
                          dst_ + planes.dst_offset_bytes + place.rows.begin,
                          place.rows.count,
                          planes.count,
                          axis.src_stride_bytes,
                          axis.dst_stride_bytes};
      const std::byte* last = pieces.src + (pieces.count - 1) * pieces.src_stride_bytes;
      const bool has_margins = std::min(pieces.src, last) - src_begin_ >= line_bytes &&
                               src_end_ - std::max(pieces.src, last) >= pieces.bytes + line_bytes;
      if (has_margins || !tiling_.streamed) return write(pieces);
      for (int64_t i = 0; i < pieces.count; ++i) {
        const std::byte* const from = pieces.src + i * pieces.src_stride_bytes;
        tiling_.kernels->streamed_copy(pieces.dst + i * pieces.dst_stride_bytes, from, pieces.bytes, from);
      }
    });
  }

  [[nodiscard]] bool converts_staged() const { return converter_ != nullptr && !tiling_.converts_rows; }

  void write(const Pieces& pieces) {
    converts_staged() ? converter_->write(pieces, writer_, lookahead_)
                      : write_pieces(tiling_, pieces, writer_, lookahead_);
  }

  const Tiling& tiling_;
  const std::byte* src_;
  std::byte* dst_;
  const std::byte* src_begin_;
  const std::byte* src_end_;
  TileTables& tables_;
  LineWriter& writer_;
  Lookahead& lookahead_;
  Converter* converter_;
  std::byte* packed_;
  bool packs_ = tiling_.packs_rows_at(address_of(src_));
  Staging<max_staged_bytes> staging_;
};

// Not inlined, so that only the calls that need many slots, or a buffer for packing, pay for them in stack.
template <int64_t capacity, int64_t packed_bytes>
[[gnu::noinline]] void move_with_room(const Tiling& tiling, const std::byte* src, std::byte* dst, Range tiles,
                                      TileTables& tables, Lookahead& lookahead, Converter* converter) {
  WriterSlots<capacity> slots;
  LineWriter writer(slots, tiling.writer_slots);
  alignas(line_bytes) std::byte packed[packed_bytes];
  TileMover(tiling, src, dst, tables, writer, lookahead, converter, packed).run(tiles);
}

auto mover_for(const Tiling& tiling) {
  return tiling.packed_pitch_bytes > 0 ? move_with_room<max_writer_slots, max_packed_bytes>
         : tiling.writer_slots > 1     ? move_with_room<max_writer_slots, 1>
                                       : move_with_room<1, 1>;
}

}  // namespace

void write_pieces(const Tiling& tiling, const Pieces& pieces, LineWriter& writer, Lookahead& lookahead) {
  if (tiling.streamed) return tiling.kernels->stream(writer, pieces, lookahead);
  for (int64_t i = 0; i < pieces.count; ++i) {
    lookahead.advance(pieces.bytes);
    std::memcpy(pieces.dst + i * pieces.dst_stride_bytes, pieces.src + i * pieces.src_stride_bytes, pieces.bytes);
  }
}

void move_tiles(const Tiling& tiling, const std::byte* src, std::byte* dst, Range tiles, Converter* converter) {
  assert(converter == nullptr ? !tiling.converts_rows
                              : tiling.converts_rows || (tiling.route == StoreRoute::staged && !tiling.whole_lines));
  TileTables tables;
  Lookahead lookahead;
  mover_for(tiling)(tiling, src, dst, tiles, tables, lookahead, converter);
}

void move_block(BlockTiles& tiles, const std::byte* src, std::byte* dst, Lookahead& lookahead) {
  const Tiling& tiling = tiles.tiling;
  assert(!tiling.prefetched && !tiling.converts_rows);
  mover_for(tiling)(tiling, src, dst, {0, tiling.tile_count()}, tiles.tables, lookahead, nullptr);
}

}  // namespace cornerturn::cpu
