#include "cuda/plan/tile_lanes.hpp"

#include <algorithm>

#include "base/small_vector.hpp"
#include "cuda/plan/tuning.hpp"

namespace cornerturn {
namespace {

struct Rotation {
  int down;
  int up;
};

constexpr Rotation no_rotation{5, 0};

// Spreads lanes evenly over runs that are only a few vectors long.
Lanes make_lanes(const TileLayout& layout, int most_per_run, Rotation rotation) {
  const int bytes = layout.out.core_words * layout.out.range_step * layout.word_bytes;
  const int64_t vectors = std::max(1, most_vectors(layout, bytes, layout.window_mask));
  const int64_t groups = ceil_div(vectors, most_per_run);
  const auto per_run = static_cast<int32_t>(groups == 1 ? vectors : round_up(ceil_div(vectors, groups), 2));
  return {per_run, SmallDivisor::of(per_run), rotation.down, rotation.up};
}

// The likeliest first.
SmallVector<Rotation, 5> rotations_for(const TileLayout& layout) {
  const int words = vector_bytes / layout.word_bytes;
  if (words == 1) return {no_rotation};
  // With a pitch that is an odd multiple of 16, this one puts any eight neighbouring lanes in different banks.
  const Rotation by_rows{words == 2 ? 2 : words == 4 ? 1 : 0, 0};
  // Lanes that are a multiple of 16 bytes apart use one bank in four, and this one spreads them over the others.
  const Rotation by_quarters{3, std::max(0, std::countr_zero(static_cast<unsigned>(words)) - 2)};
  if (layout.step_bytes % vector_bytes == 0) return {by_rows, {0, 0}, by_quarters, no_rotation};
  return {no_rotation, by_quarters, by_rows, {0, by_quarters.up}, {1, 0}};
}

}  // namespace

std::array<int, warp_lanes> first_warp_offsets(const TileLayout& layout, const Lanes& lanes, int k) {
  const int words = vector_bytes / layout.word_bytes;
  const int run_words = layout.out.core_words * (layout.out.range_step + layout.halo);
  std::array<int, warp_lanes> offsets{};
  for (int lane = 0, group = 0; lane < warp_lanes; ++group) {
    const int round = layout.out_runs_divisor.divide(group);
    const RunStart run = locate_run(layout, layout.out, layout.in, 0, group - round * layout.out_runs);
    const int first_word = static_cast<int>(-run.offset_bytes & (vector_bytes - 1)) / layout.word_bytes;
    for (int member = 0; member < lanes.per_run && lane < warp_lanes; ++member, ++lane) {
      const int vector = round * lanes.per_run + member;
      const int position = std::min(first_word + vector * words + (k ^ lanes.rotation(lane, words)), run_words - 1);
      int offset = add_times(run.across_words * layout.word_bytes, position, layout.step_bytes);
      for (int t = 0; t < layout.term_count; ++t) {
        offset = add_times(offset, layout.terms[t].period_words.divide(position), layout.terms[t].delta_bytes);
      }
      offsets[lane] = offset;
    }
  }
  return offsets;
}

int gather_wavefronts(const TileLayout& layout, const Lanes& lanes) {
  const std::array<int, warp_lanes> offsets = first_warp_offsets(layout, lanes, 0);
  // Wide words compete in smaller groups of lanes, for wider banks.
  const int bank_shift = std::countr_zero(static_cast<unsigned>(std::max(4, layout.word_bytes)));
  const int banks = 128 >> bank_shift;
  int wavefronts = 0;
  for (int first = 0; first < warp_lanes; first += banks) {
    std::array<uint64_t, warp_lanes> rows{};  // for each bank, a hash set of the rows that it must serve
    std::array<uint8_t, warp_lanes> counts{};
    for (int lane = first; lane < first + banks; ++lane) {
      const int bank = offsets[lane] >> bank_shift & (banks - 1);
      const uint64_t row = uint64_t{1} << (static_cast<uint32_t>(offsets[lane] >> 7) * 0x9e3779b1U >> 26);
      counts[bank] += (rows[bank] & row) == 0 ? 1 : 0;
      rows[bank] |= row;
    }
    wavefronts += *std::max_element(counts.begin(), counts.end());
  }
  return wavefronts * (vector_bytes / layout.word_bytes);
}

Lanes choose_lanes(const TileLayout& layout, int per_run, bool search) {
  if (layout.has_pieces != 0) return make_lanes(layout, per_run > 0 ? per_run : 16, no_rotation);
  const auto rotations = rotations_for(layout);
  Lanes best = make_lanes(layout, per_run > 0 ? per_run : 8, rotations[0]);
  if (!search) return best;
  int best_cost = 1 << 30;
  for (const int most_per_run : {16, 8, 32, 4}) {
    // Stores of less than a whole line take more requests.
    const int penalty = most_per_run < 8 ? gpu_tuning::harmless_wavefronts / 2 : 0;
    for (const Rotation rotation : rotations) {
      const Lanes lanes = make_lanes(layout, per_run > 0 ? per_run : most_per_run, rotation);
      const int cost = gather_wavefronts(layout, lanes) + penalty;
      if (cost <= gpu_tuning::harmless_wavefronts) return lanes;
      if (cost < best_cost) best = lanes;
      best_cost = std::min(best_cost, cost);
    }
  }
  return best;
}

}  // namespace cornerturn
