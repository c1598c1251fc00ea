// Transposes in registers. kernels.cpp includes this once for each instruction set, so it has no include guard.
// Applies: runs of 1, 2, 3, 4, 6, 8, 12 or 16 bytes that are adjacent along a source row and along a destination
// column. Mapping: interleaving transposes the square of words in each 16-byte block. Blocks then reach their places by
//          shuffles, or, where a side is too short for that, by being loaded or stored one by one.
// Edges:   the last step along each side moves back to end at the edge, and writes some runs twice.

// Where one step of a kernel reads and writes: row i starts at src + src_rows[i], and column j at dst + dst_cols[j].
struct Step {
  const std::byte* src;
  const int64_t* src_rows;
  std::byte* dst;
  const int64_t* dst_cols;
};

// Calls move(step) for each step_rows x step_cols part of the tile, column by column.
template <int run_bytes, int step_rows, int step_cols, class Move>
HWY_INLINE void for_each_step(const Tile& tile, const Move& move) {
  const int64_t last_row = std::max<int64_t>(tile.rows - step_rows, 0);
  const int64_t last_col = std::max<int64_t>(tile.cols - step_cols, 0);
  const int64_t* const src_rows = tile.src_rows;
  const int64_t* const dst_cols = tile.dst_cols;
  for (int64_t plane = 0; plane < tile.planes; ++plane) {
    const std::byte* src = tile.src + tile.src_planes[plane];
    std::byte* dst = tile.dst + tile.dst_planes[plane];
    for (int64_t col = 0;; col = std::min(col + step_cols, last_col)) {
      for (int64_t row = 0;; row = std::min(row + step_rows, last_row)) {
        Step step{src + col * run_bytes, src_rows + row, dst + row * run_bytes, dst_cols + col};
        // Hides where these came from. GCC would otherwise keep, and spill, a pointer for each row and column.
        asm("" : "+r"(step.src), "+r"(step.src_rows), "+r"(step.dst), "+r"(step.dst_cols));
        move(step);
        if (row == last_row) break;
      }
      if (col == last_col) break;
    }
  }
}

// Reads `side` rows, of which only the first `rows` exist, and transposes the square in each block.
template <int run_bytes, int side, class D>
HWY_INLINE void read_squares(D d, const std::byte* src, const int64_t* src_rows, int64_t rows,
                             hn::Vec<D> (&squares)[side]) {
  CORNERTURN_UNROLL
  for (int i = 0; i < side; ++i) squares[i] = i < rows ? load_runs<run_bytes>(d, src + src_rows[i]) : hn::Zero(d);
  transpose_words(d, squares);
}

// Reads a vector from each of `side` rows, and keeps the transposed squares.
template <int run_bytes, int side>
HWY_INLINE void read_row_group(Step step, int64_t group, hn::Vec<Bytes> (*squares)[side]) {
  hn::Vec<Bytes> square[side];
  read_squares<run_bytes>(Bytes(), step.src, step.src_rows + group * side, side, square);
  CORNERTURN_UNROLL
  for (int i = 0; i < side; ++i) squares[group][i] = square[i];
}

// Writes a line to each column whose runs are in vector k of four row groups.
template <int run_bytes, bool streamed, int side>
HWY_INLINE void write_lines(const hn::Vec<Bytes> (*squares)[side], int k, std::byte* dst, const int64_t* dst_cols) {
  hn::Vec<Bytes> lines[blocks_per_line] = {squares[0][k], squares[1][k], squares[2][k], squares[3][k]};
  if constexpr (is_packed(run_bytes) && vector_bytes == 32) {
    pack_pixels<run_bytes>(lines);
    store(hn::ConcatLowerLower(Bytes(), lines[1], lines[0]), Bytes(), dst + dst_cols[k]);
    store(block_of<0>(Bytes(), lines[2]), BlockBytes(), dst + dst_cols[k] + vector_bytes);
    store(block_of<1>(Bytes(), lines[0]), BlockBytes(), dst + dst_cols[side + k]);
    store(hn::ConcatUpperUpper(Bytes(), lines[2], lines[1]), Bytes(), dst + dst_cols[side + k] + block_bytes);
    return;
  }
  transpose_blocks(lines);
  CORNERTURN_UNROLL
  for (int i = 0; i < blocks_per_line; ++i) {
    std::byte* to =
        dst + dst_cols[i / vectors_per_line * side + k] + i % vectors_per_line * blocks_per_vector * side * run_bytes;
    streamed ? stream(lines[i], to) : store_runs<run_bytes>(lines[i], Bytes(), to);
  }
}

// The part of a step that starts so many vectors along its rows.
template <int run_bytes>
HWY_INLINE Step vector_of(Step step, int vector) {
  const int cols = vector * vector_bytes / word_bytes_for(run_bytes);
  return {step.src + cols * run_bytes, step.src_rows, step.dst, step.dst_cols + cols};
}

// Reads a line from each of so many groups of rows, and then writes each column's lines one after another.
template <int run_bytes, bool streamed, int max_groups>
HWY_INLINE void move_groups_through_stack(Step step, int64_t groups, Lookahead& lookahead) {
  constexpr int side = block_bytes / run_bytes;
  hn::Vec<Bytes> squares[vectors_per_line][max_groups][side];
  // A large array's rows come from far, and bytes need the most of them. With nothing between them, the loads wait
  // together.
  constexpr bool loads_first = streamed && run_bytes == 1;
  CORNERTURN_NO_UNROLL
  for (int64_t group = 0; loads_first && group < groups; ++group) {
    CORNERTURN_UNROLL
    for (int i = 0; i < side; ++i) {
      const std::byte* const row = step.src + step.src_rows[group * side + i];
      CORNERTURN_UNROLL
      for (int v = 0; v < vectors_per_line; ++v) squares[v][group][i] = load(Bytes(), row + v * vector_bytes);
    }
  }
  CORNERTURN_NO_UNROLL
  for (int64_t group = 0; group < groups; ++group) {
    lookahead.advance(side * line_bytes / (streamed ? 2 : 1));
    CORNERTURN_NO_UNROLL
    for (int v = 0; v < vectors_per_line; ++v) {
      if constexpr (loads_first) {
        transpose_words(Bytes(), squares[v][group]);
      } else {
        read_row_group<run_bytes>(vector_of<run_bytes>(step, v), group, squares[v]);
      }
    }
  }
  CORNERTURN_NO_UNROLL
  for (int v = 0; v < vectors_per_line; ++v) {
    CORNERTURN_NO_UNROLL
    for (int k = 0; k < side; ++k) {
      if (streamed) lookahead.advance(groups * vector_bytes / 2);
      CORNERTURN_NO_UNROLL
      for (int64_t group = 0; group < groups; group += blocks_per_line) {
        write_lines<run_bytes, streamed>(squares[v] + group, k, step.dst + group * block_bytes,
                                         vector_of<run_bytes>(step, v).dst_cols);
      }
    }
  }
}

// A square of bytes would fill AVX2's sixteen registers. Such bytes also stream faster from a staging buffer.
constexpr bool moves_in_halves(int run_bytes) { return run_bytes == 1 && vector_bytes == 32; }

// Transposes half squares, of eight rows, and joins them on their way out of the stack.
template <class D>
HWY_INLINE void move_bytes_in_halves(D d, Step step, Lookahead& lookahead) {
  constexpr int half = block_bytes / 2;
  constexpr int64_t half_bytes = half * line_bytes;
  const hn::Repartition<uint64_t, D> columns;
  alignas(line_bytes) std::byte halves[line_bytes * line_bytes];
  CORNERTURN_NO_UNROLL
  for (int group = 0; group < line_bytes / half; ++group) {
    if (group % 2 == 0) lookahead.advance(2 * half_bytes);
    CORNERTURN_UNROLL
    for (int at = 0; at < line_bytes; at += vector_bytes) {
      hn::Vec<D> rows[half];
      CORNERTURN_UNROLL
      for (int i = 0; i < half; ++i) rows[i] = load(d, step.src + step.src_rows[group * half + i] + at);
      transpose_words<half, block_bytes>(d, rows);
      CORNERTURN_UNROLL
      for (int i = 0; i < half; ++i) store(rows[i], d, halves + group * half_bytes + i * line_bytes + at);
    }
  }
  constexpr int64_t squares[] = {0, 2 * half_bytes};
  CORNERTURN_NO_UNROLL
  for (int k = 0; k < half; ++k) {
    CORNERTURN_UNROLL
    for (int block = 0; block < line_bytes; block += block_bytes) {
      std::byte* const even = step.dst + step.dst_cols[block + 2 * k];
      std::byte* const odd = step.dst + step.dst_cols[block + 2 * k + 1];
      CORNERTURN_UNROLL
      for (int row = 0; row < line_bytes; row += vector_bytes) {
        const std::byte* const from = halves + (row + k) * line_bytes + block;
        const auto upper = hn::BitCast(columns, gather_blocks<1>(d, from, squares));
        const auto lower = hn::BitCast(columns, gather_blocks<1>(d, from + half_bytes, squares));
        store(hn::BitCast(d, hn::InterleaveLower(columns, upper, lower)), d, even + row);
        store(hn::BitCast(d, hn::InterleaveUpper(columns, upper, lower)), d, odd + row);
      }
    }
  }
}

// Reads a vector from a line's worth of rows, and writes a line to each of its columns.
template <int run_bytes, bool streamed>
HWY_INLINE void move_vector_of_columns(Step part) {
  constexpr int side = block_bytes / word_bytes_for(run_bytes);
  hn::Vec<Bytes> squares[blocks_per_line][side];
  CORNERTURN_UNROLL
  for (int group = 0; group < blocks_per_line; ++group) read_row_group<run_bytes>(part, group, squares);
  CORNERTURN_UNROLL
  for (int k = 0; k < side; ++k) write_lines<run_bytes, streamed>(squares, k, part.dst, part.dst_cols);
}

// One step reads a whole line from each of its rows, and writes a whole line to each of its columns. No line is
// needed twice, so it matters little that a power-of-two pitch puts them all in one cache set.
template <int run_bytes, bool streamed>
void move_lines(const Tile& tile) {
  constexpr int side = block_bytes / word_bytes_for(run_bytes);
  constexpr int line_runs = side * blocks_per_line;
  Lookahead& lookahead = *tile.lookahead;
  for_each_step<run_bytes, line_runs, line_runs>(tile, [&](Step step) CORNERTURN_INLINE_LAMBDA {
    if constexpr (moves_in_halves(run_bytes)) {
      move_bytes_in_halves(Bytes(), step, lookahead);
    } else if constexpr (side > 4) {  // The squares outnumber the registers.
      move_groups_through_stack<run_bytes, streamed, blocks_per_line>(step, blocks_per_line, lookahead);
    } else {
      lookahead.advance(line_runs * line_runs * run_bytes);
      CORNERTURN_NO_UNROLL
      for (int v = 0; v < vectors_per_line; ++v)
        move_vector_of_columns<run_bytes, streamed>(vector_of<run_bytes>(step, v));
    }
  });
}

HWY_INLINE Tile band_of(Tile tile, int64_t first_row, int64_t rows) {
  tile.rows = rows;
  tile.src_rows += first_row;
  tile.dst += first_row * tile.run_bytes;
  return tile;
}

// With small words a step has so many columns that memory would see lone lines. So this takes four steps' rows at once.
template <int run_bytes>
void stream_line_groups(const Tile& tile) {
  constexpr int side = block_bytes / run_bytes;
  constexpr int64_t max_groups = 4 * blocks_per_line;
  Lookahead& lookahead = *tile.lookahead;
  for (int64_t row = 0; row < tile.rows; row += max_groups * side) {
    const int64_t groups = std::min(max_groups, (tile.rows - row) / side);
    for_each_step<run_bytes, side, side * blocks_per_line>(
        band_of(tile, row, side), [&](Step step) CORNERTURN_INLINE_LAMBDA {
          move_groups_through_stack<run_bytes, true, max_groups>(step, groups, lookahead);
        });
  }
}

// Lines that are a large power of two apart queue for one path to memory. So this gathers several lines of each column
// on the stack, and streams them one after another while it transposes the next columns.
template <int run_bytes>
void stream_crowded_lines(const Tile& tile) {
  constexpr int line_runs = line_bytes / run_bytes;
  constexpr int piece_lines = crowded_piece_bytes / line_bytes;
  alignas(line_bytes) std::byte buffers[2][line_runs * crowded_piece_bytes];
  int64_t buffered_cols[line_runs];
  for (int col = 0; col < line_runs; ++col) buffered_cols[col] = col * crowded_piece_bytes;
  int filling = 0;
  Step held{};  // whose columns, from `held_col` on, are in the other buffer
  int held_col = line_runs;
  int64_t held_bytes = 0;
  const auto drain = [&](int cols) CORNERTURN_INLINE_LAMBDA {
    for (const int end = std::min(held_col + cols, line_runs); held_col < end; ++held_col) {
      const std::byte* const from = buffers[1 - filling] + held_col * crowded_piece_bytes;
      std::byte* const to = held.dst + held.dst_cols[held_col];
      stream_lines(from, to, held_bytes);
    }
  };
  for (int64_t row = 0; row < tile.rows; row += piece_lines * line_runs) {
    const int64_t lines = std::min<int64_t>(piece_lines, (tile.rows - row) / line_runs);
    for_each_step<run_bytes, line_runs, line_runs>(
        band_of(tile, row, line_runs), [&](Step step) CORNERTURN_INLINE_LAMBDA {
          CORNERTURN_NO_UNROLL
          for (int64_t part = 0; part < lines * vectors_per_line; ++part) {
            const int64_t line = part / vectors_per_line;
            const Step buffered{step.src, step.src_rows + line * line_runs, buffers[filling] + line * line_bytes,
                                buffered_cols};
            tile.lookahead->advance(line_runs * vector_bytes);
            move_vector_of_columns<run_bytes, false>(
                vector_of<run_bytes>(buffered, static_cast<int>(part % vectors_per_line)));
            drain(std::max(1, line_runs / piece_lines / vectors_per_line));
          }
          drain(line_runs);
          filling = 1 - filling;
          held = step;
          held_col = 0;
          held_bytes = lines * line_bytes;
        });
  }
  drain(line_runs);
}

// Stores one block of each vector, and then the following blocks, which takes the columns in rising order.
template <int run_bytes, int block = 0, int side>
HWY_INLINE void write_blocks(const hn::Vec<Bytes> (&squares)[side], std::byte* dst, const int64_t* dst_cols) {
  CORNERTURN_UNROLL
  for (int k = 0; k < side; ++k) {
    std::byte* to = dst + dst_cols[block * side + k];
    const hn::Vec<BlockBytes> runs = block_of<block>(Bytes(), narrow_runs<run_bytes>(Bytes(), squares[k]));
    if constexpr (is_packed(run_bytes)) {
      std::memcpy(to, &runs, side * run_bytes);
    } else {
      store(runs, BlockBytes(), to);
    }
  }
  if constexpr (block + 1 < blocks_per_vector) write_blocks<run_bytes, block + 1>(squares, dst, dst_cols);
}

// Missing rows are written as zeros, which the next column overwrites.
template <int run_bytes>
void move_few_rows(const Tile& tile) {
  constexpr int side = block_bytes / word_bytes_for(run_bytes);
  const int64_t rows = std::min<int64_t>(tile.rows, side);
  Lookahead& lookahead = *tile.lookahead;
  for_each_step<run_bytes, side, side * blocks_per_vector>(tile, [&](Step step) CORNERTURN_INLINE_LAMBDA {
    lookahead.advance(rows * side * blocks_per_vector * run_bytes);
    hn::Vec<Bytes> squares[side];
    read_squares<run_bytes>(Bytes(), step.src, step.src_rows, rows, squares);
    write_blocks<run_bytes>(squares, step.dst, step.dst_cols);
  });
}

// Reads whole blocks, past the end of each row if need be, and drops the columns that do not exist.
template <int run_bytes, class D>
HWY_INLINE void move_gathered_blocks(D d, const Tile& tile) {
  constexpr int side = block_bytes / word_bytes_for(run_bytes);
  constexpr int blocks = sizeof(hn::Vec<D>) / block_bytes;
  const int64_t rows = blocks > 1 ? side : std::min<int64_t>(tile.rows, side);
  const int64_t cols = std::min<int64_t>(tile.cols, side);
  Lookahead& lookahead = *tile.lookahead;
  for_each_step<run_bytes, side * blocks, side>(tile, [&](Step step) CORNERTURN_INLINE_LAMBDA {
    if (blocks > 1) lookahead.advance(cols * side * blocks * run_bytes);
    hn::Vec<D> squares[side];
    CORNERTURN_UNROLL
    for (int i = 0; i < side; ++i) {
      squares[i] =
          i < rows ? widen_runs<run_bytes>(d, gather_blocks<side>(d, step.src, step.src_rows + i)) : hn::Zero(d);
    }
    transpose_words(d, squares);
    CORNERTURN_UNROLL
    for (int k = 0; k < side; ++k) {
      if (k < cols) store_runs<run_bytes>(squares[k], d, step.dst + step.dst_cols[k]);
    }
  });
}

template <int run_bytes>
void move_few_cols(const Tile& tile) {
  move_gathered_blocks<run_bytes>(Bytes(), tile);
}

template <int run_bytes>
void move_partial_squares(const Tile& tile) {
  tile.lookahead->advance(tile.planes * tile.rows * tile.cols * run_bytes);
  move_gathered_blocks<run_bytes>(BlockBytes(), tile);
}

// Small planes take few steps, so each step is repeated through all the planes.
template <int run_bytes>
void move_squares(const Tile& tile) {
  constexpr int side = block_bytes / word_bytes_for(run_bytes);

  Tile one_plane = tile;
  one_plane.planes = 1;
  one_plane.src_planes = one_plane.dst_planes = &no_offset;
  const int64_t planes = tile.planes;
  const int64_t* const src_planes = tile.src_planes;
  const int64_t* const dst_planes = tile.dst_planes;
  for_each_step<run_bytes, side, side>(one_plane, [&](Step step) CORNERTURN_INLINE_LAMBDA {
    tile.lookahead->advance(planes * side * side * run_bytes);
    const std::byte* rows[side];
    std::byte* cols[side];
    CORNERTURN_UNROLL
    for (int i = 0; i < side; ++i) {
      rows[i] = step.src + step.src_rows[i];
      cols[i] = step.dst + step.dst_cols[i];
    }
    for (int64_t plane = 0; plane < planes; ++plane) {
      const int64_t src_offset = src_planes[plane];
      const int64_t dst_offset = dst_planes[plane];
      hn::Vec<BlockBytes> square[side];
      CORNERTURN_UNROLL
      for (int i = 0; i < side; ++i) square[i] = load_runs<run_bytes>(BlockBytes(), rows[i] + src_offset);
      transpose_words(BlockBytes(), square);
      CORNERTURN_UNROLL
      for (int i = 0; i < side; ++i) store_runs<run_bytes>(square[i], BlockBytes(), cols[i] + dst_offset);
    }
  });
}
