// Loads, stores and shuffles. kernels.cpp includes this once for each instruction set, so it has no include guard.

template <int word_bytes>
using Word = hwy::UnsignedFromSize<std::min(word_bytes, 8)>;

using Bytes = hn::ScalableTag<uint8_t>;
using BlockBytes = hn::Full128<uint8_t>;
constexpr int vector_bytes = HWY_MAX_BYTES;
constexpr int blocks_per_vector = vector_bytes / block_bytes;
constexpr int blocks_per_line = line_bytes / block_bytes;
constexpr int vectors_per_line = line_bytes / vector_bytes;

template <class D>
HWY_INLINE hn::Vec<D> load(D d, const std::byte* src) {
  return hn::LoadU(d, reinterpret_cast<const uint8_t*>(src));
}

template <class D>
HWY_INLINE void store(hn::Vec<D> bytes, D d, std::byte* dst) {
  hn::StoreU(bytes, d, reinterpret_cast<uint8_t*>(dst));
}

HWY_INLINE void stream(hn::Vec<Bytes> bytes, std::byte* dst) {
  hn::Stream(bytes, Bytes(), reinterpret_cast<uint8_t*>(dst));
}

// Within each 16-byte block, word k of vector i becomes word i of vector k. With more words than vectors, each vector
// gets several such columns, one after another.
template <int side, int block_words = side, class D>
HWY_INLINE void transpose_words(D d, hn::Vec<D> (&vectors)[side]) {
  if constexpr (side > 1) {
    const hn::Repartition<Word<block_bytes / block_words>, D> words;
    constexpr int rounds = std::countr_zero(unsigned{side});
    CORNERTURN_UNROLL
    for (int round = 0; round < rounds; ++round) {
      hn::Vec<D> zipped[side];
      CORNERTURN_UNROLL
      for (int i = 0; i < side / 2; ++i) {
        const auto a = hn::BitCast(words, vectors[i]);
        const auto b = hn::BitCast(words, vectors[i + side / 2]);
        zipped[2 * i] = hn::BitCast(d, hn::InterleaveLower(words, a, b));
        zipped[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(words, a, b));
      }
      CORNERTURN_UNROLL
      for (int i = 0; i < side; ++i) vectors[i] = zipped[i];
    }
  }
}

// Makes a line from block 0 of the four vectors, another from block 1, and so on, in that order.
HWY_INLINE void transpose_blocks([[maybe_unused]] hn::Vec<Bytes> (&v)[blocks_per_line]) {
#if HWY_MAX_BYTES == 64
  // Highway has no operation that picks blocks from two vectors.
  for (int round = 0; round < 2; ++round) {
    const __m512i a = v[0].raw, b = v[1].raw, c = v[2].raw, d = v[3].raw;
    v[0].raw = _mm512_maskz_shuffle_i64x2(0xff, a, b, 0x88);
    v[1].raw = _mm512_maskz_shuffle_i64x2(0xff, c, d, 0x88);
    v[2].raw = _mm512_maskz_shuffle_i64x2(0xff, a, b, 0xdd);
    v[3].raw = _mm512_maskz_shuffle_i64x2(0xff, c, d, 0xdd);
  }
#elif HWY_MAX_BYTES == 32
  const hn::Vec<Bytes> a = v[0], b = v[1], c = v[2], d = v[3];
  v[0] = hn::ConcatLowerLower(Bytes(), b, a);
  v[1] = hn::ConcatLowerLower(Bytes(), d, c);
  v[2] = hn::ConcatUpperUpper(Bytes(), b, a);
  v[3] = hn::ConcatUpperUpper(Bytes(), d, c);
#endif
}

// Where each 4-byte lane of a vector comes from, when pixels are spread to 12 bytes in each block or packed again.
// In memory, the halves of a packed vector overlap, so that it covers three quarters of a vector's bytes.
struct PixelLanes {
  int32_t spread[vector_bytes / 4];
  int32_t pack[vector_bytes / 4];
};

template <int lanes>
constexpr PixelLanes pixel_lanes = [] {
  PixelLanes table{};
  for (int lane = 0; lane < lanes; ++lane) {
    const int wanted = lane / 4 * 3 + std::min(lane % 4, 2);
    table.spread[lane] = wanted < lanes / 2 ? wanted : wanted + lanes / 4;
    const int stored = lane < lanes / 2 ? lane : lane - lanes / 4;
    table.pack[lane] = stored / 3 * 4 + stored % 3;
  }
  return table;
}();

template <class D>
HWY_INLINE hn::Vec<D> move_lanes(D d, hn::Vec<D> bytes, const int32_t* from) {
  const hn::Repartition<int32_t, D> lanes;
  return hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(lanes, bytes), hn::SetTableIndices(lanes, from)));
}

// Pixels of three channels take up four in registers. Other runs are words already.
constexpr bool is_packed(int run_bytes) { return run_bytes % 3 == 0; }
constexpr int word_bytes_for(int run_bytes) { return is_packed(run_bytes) ? run_bytes / 3 * 4 : run_bytes; }

// The table that shuffles the runs of a block from `from_bytes` apart to `to_bytes` apart, and then turns the block by
// `turn_bytes`. In each further block, they start `late_bytes` later. The gaps get any value.
template <int from_bytes, int to_bytes, int blocks = 1>
constexpr auto respacing(int turn_bytes = 0, int late_bytes = 0) {
  std::array<uint8_t, blocks * block_bytes> table{};
  for (int i = 0; i < blocks * block_bytes; ++i) {
    const int to = (i + turn_bytes) % block_bytes;
    table[i] = (to / to_bytes * from_bytes + to % to_bytes + i / block_bytes * late_bytes) % block_bytes;
  }
  return table;
}

template <int from_bytes, int to_bytes, int turn_bytes = 0, class D>
HWY_INLINE hn::Vec<D> respace(D d, hn::Vec<D> bytes) {
  if constexpr (turn_bytes == 0 && (from_bytes == to_bytes || std::max(from_bytes, to_bytes) == block_bytes)) {
    return bytes;
  } else {
    alignas(block_bytes) static constexpr auto from = respacing<from_bytes, to_bytes>(turn_bytes);
    return hn::TableLookupBytes(bytes, hn::LoadDup128(d, from.data()));
  }
}

template <int run_bytes, class D>
HWY_INLINE hn::Vec<D> widen_runs(D d, hn::Vec<D> runs) {
  return respace<run_bytes, word_bytes_for(run_bytes)>(d, runs);
}

template <int run_bytes, class D>
HWY_INLINE hn::Vec<D> narrow_runs(D d, hn::Vec<D> words) {
  return respace<word_bytes_for(run_bytes), run_bytes>(d, words);
}

// Reads exactly the runs that fill a vector.
template <int run_bytes, class D>
HWY_INLINE hn::Vec<D> load_runs(D d, const std::byte* src) {
  if constexpr (is_packed(run_bytes)) {
    constexpr int lanes = sizeof(hn::Vec<D>) / 4;
    const hn::Half<D> half;
    const auto packed = hn::Combine(d, load(half, src + lanes), load(half, src));
    if constexpr (lanes == 8) {  // Each block has its own pixels already, though the second's start a lane late.
      static constexpr auto from = respacing<run_bytes, word_bytes_for(run_bytes), 2>(0, 4);
      return hn::TableLookupBytes(packed, hn::LoadU(d, from.data()));
    } else {
      return widen_runs<run_bytes>(d, move_lanes(d, packed, pixel_lanes<lanes>.spread));
    }
  } else {
    return load(d, src);
  }
}

template <int run_bytes, class D>
HWY_INLINE void store_runs(hn::Vec<D> words, D d, std::byte* dst) {
  if constexpr (is_packed(run_bytes)) {
    constexpr int lanes = sizeof(hn::Vec<D>) / 4;
    const hn::Half<D> half;
    const auto packed = move_lanes(d, narrow_runs<run_bytes>(d, words), pixel_lanes<lanes>.pack);
    store(hn::LowerHalf(half, packed), half, dst);
    store(hn::UpperHalf(half, packed), half, dst + lanes);
  } else {
    store(words, d, dst);
  }
}

// Block k of the result comes from src + offsets[k * step].
template <int step, class D>
HWY_INLINE hn::Vec<D> gather_blocks(D d, const std::byte* src, const int64_t* offsets) {
  constexpr int blocks = sizeof(hn::Vec<D>) / block_bytes;
  if constexpr (blocks == 1) {
    return load(d, src + offsets[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, gather_blocks<step>(half, src, offsets + blocks / 2 * step),
                       gather_blocks<step>(half, src, offsets));
  }
}

template <int index, class D>
HWY_INLINE hn::Vec<BlockBytes> block_of(D /*d*/, hn::Vec<D> bytes) {
  constexpr int blocks = sizeof(hn::Vec<D>) / block_bytes;
  if constexpr (blocks == 1) {
    return bytes;
  } else {
    const hn::Half<D> half;
    return block_of<index % (blocks / 2)>(half,
                                          index < blocks / 2 ? hn::LowerHalf(half, bytes) : hn::UpperHalf(half, bytes));
  }
}

// Packs the pixels of four vectors into three, block by block: aaab bbcc cddd.
template <int run_bytes>
HWY_INLINE void pack_pixels(hn::Vec<Bytes> (&v)[blocks_per_line]) {
  constexpr int word_bytes = word_bytes_for(run_bytes);
  const hn::Repartition<float, Bytes> lanes;
  const auto joined = [&](hn::Vec<Bytes> first, int count, hn::Vec<Bytes> second) CORNERTURN_INLINE_LAMBDA {
    alignas(block_bytes) static constexpr int32_t ones[] = {-1, -1, -1, 0, 0, 0};
    const hn::Repartition<int32_t, Bytes> ints;
    const auto mask = hn::MaskFromVec(hn::BitCast(lanes, hn::LoadDup128(ints, ones + 3 - count)));
    return hn::BitCast(Bytes(), hn::IfThenElse(mask, hn::BitCast(lanes, first), hn::BitCast(lanes, second)));
  };
  const auto b = respace<word_bytes, run_bytes, 4>(Bytes(), v[1]);
  const auto c = respace<word_bytes, run_bytes, 8>(Bytes(), v[2]);
  v[0] = joined(respace<word_bytes, run_bytes>(Bytes(), v[0]), 3, b);
  v[1] = joined(b, 2, c);
  v[2] = joined(c, 1, respace<word_bytes, run_bytes, 12>(Bytes(), v[3]));
}
