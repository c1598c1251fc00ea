// Copies and fills pieces, most with streaming stores. kernels.cpp includes this once for each instruction set.

// On Intel, a load waits for an earlier streaming store to the same place in any page. That holds up every line if the
// destination lies just past the source within their pages, as malloc() often has it. So a group's loads all go first.
constexpr int64_t group_bytes = 4 * line_bytes;

template <int64_t bytes>
HWY_INLINE void stream_at_once(const std::byte* src, std::byte* dst) {
  hn::Vec<Bytes> vectors[bytes / vector_bytes];
  CORNERTURN_UNROLL
  for (int i = 0; i < bytes / vector_bytes; ++i) vectors[i] = load(Bytes(), src + i * vector_bytes);
  CORNERTURN_UNROLL
  for (int i = 0; i < bytes / vector_bytes; ++i) stream(vectors[i], dst + i * vector_bytes);
}

HWY_INLINE void stream_lines(const std::byte* src, std::byte* dst, int64_t bytes) {
  int64_t done = 0;
  for (; done + group_bytes <= bytes; done += group_bytes) stream_at_once<group_bytes>(src + done, dst + done);
  for (; done < bytes; done += line_bytes) stream_at_once<line_bytes>(src + done, dst + done);
}

// Streams the line whose first `held_bytes` come from `held`, and the rest from the same places in `rest`.
HWY_INLINE void stream_joined_line(const std::byte* held, int64_t held_bytes, const std::byte* rest, std::byte* dst) {
  CORNERTURN_UNROLL
  for (int i = 0; i < line_bytes; i += vector_bytes) {
    const auto from_held = hn::FirstN(Bytes(), std::clamp<int64_t>(held_bytes - i, 0, vector_bytes));
    stream(hn::IfThenElse(from_held, load(Bytes(), held + i), load(Bytes(), rest + i)), dst + i);
  }
}

HWY_INLINE void stream_piece(LineWriter& writer, int64_t slot, const std::byte* src, std::byte* dst, int64_t bytes,
                             Lookahead& lookahead) {
  constexpr int64_t burst_bytes = 8 * line_bytes;
  int64_t done = 0;
  if (const auto before = static_cast<int64_t>(address_of(dst) % line_bytes); before != 0) {
    done = std::min(line_bytes - before, bytes);
    if (writer.held_end[slot] == dst && before + done == line_bytes) {
      stream_joined_line(writer.held[slot], before, src - before, dst - before);
      writer.held_end[slot] = nullptr;
    } else {
      writer.store_later(dst, src, done);
    }
  }
  const int64_t lines_end = bytes - (bytes - done) % line_bytes;
  lookahead.advance(bytes - (lines_end - done));
  while (done < lines_end) {
    const int64_t burst_end = std::min(done + burst_bytes, lines_end);
    lookahead.advance(burst_end - done);
    stream_lines(src + done, dst + done, burst_end - done);
    done = burst_end;
  }
  if (done < bytes) {
    writer.release(slot);
    CORNERTURN_UNROLL
    for (int i = 0; i < line_bytes; i += vector_bytes) {
      store(load(Bytes(), src + done + i), Bytes(), writer.held[slot] + i);
    }
    writer.held_end[slot] = dst + bytes;
  }
}

void stream_pieces(LineWriter& writer, const Pieces& pieces, Lookahead& lookahead) {
  const auto [src, dst, bytes, count, src_stride_bytes, dst_stride_bytes] = pieces;
  int64_t slot = writer.next_slot;
  for (int64_t i = 0; i < count; ++i) {
    stream_piece(writer, slot, src + i * src_stride_bytes, dst + i * dst_stride_bytes, bytes, lookahead);
    if (++slot == writer.slot_count) slot = 0;
  }
  writer.next_slot = slot;
}

void hop(std::byte* dst, const std::byte* src, int64_t bytes, const std::byte* ahead) {
  int64_t done = 0;
  for (; done + line_bytes <= bytes; done += line_bytes) {
    prefetch(address_of(ahead) + done);
    CORNERTURN_UNROLL
    for (int i = 0; i < line_bytes; i += vector_bytes) {
      store(load(Bytes(), src + done + i), Bytes(), dst + done + i);
    }
  }
  prefetch(address_of(ahead) + bytes - 1);
  if (done < bytes) copy_bytes(dst + done, src + done, bytes - done, ahead);
}

void streamed_hop(std::byte* dst, const std::byte* src, int64_t bytes, const std::byte* ahead) {
  int64_t done = std::min(bytes, static_cast<int64_t>(-address_of(dst) % line_bytes));
  if (done > 0) copy_bytes(dst, src, done, ahead);
  while (done + line_bytes <= bytes) {
    const int64_t lines_bytes = std::min(group_bytes, (bytes - done) & -line_bytes);
    for (int64_t k = 0; k < lines_bytes; k += line_bytes) prefetch(address_of(ahead) + done + k);
    stream_lines(src + done, dst + done, lines_bytes);
    done += lines_bytes;
  }
  if (done < bytes) copy_bytes(dst + done, src + done, bytes - done, ahead + done);
}

// Stores after the first are aligned, and the last moves back to end with the range.
void fill(const Axis axis, int64_t run_bytes, const std::byte* src, std::byte* dst, Lookahead& lookahead) {
  const int64_t bytes = axis.extent * run_bytes;
  lookahead.advance(bytes);
  if (run_bytes == 1) {
    std::memset(dst, std::to_integer<int>(*src), bytes);
    return;
  }
  uint64_t word = 0;
  for (int i = 0; i < 8; i += 2) std::memcpy(reinterpret_cast<std::byte*>(&word) + i, src + (i & (run_bytes - 1)), 2);
  const auto words = hn::BitCast(Bytes(), hn::Set(hn::ScalableTag<uint64_t>(), word));
  store(words, Bytes(), dst);
#pragma GCC unroll 4
  for (auto at = static_cast<int64_t>(-address_of(dst) % vector_bytes) & -run_bytes; at < bytes - vector_bytes;
       at += vector_bytes) {
    store(words, Bytes(), dst + at);
  }
  store(words, Bytes(), dst + bytes - vector_bytes);
}
