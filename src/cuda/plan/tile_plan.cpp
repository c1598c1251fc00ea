#include "cuda/plan/tile_plan.hpp"

#include "base/text.hpp"
#include "cuda/plan/tile_lanes.hpp"

namespace cornerturn {
namespace {

constexpr int64_t max_blocks = (int64_t{1} << 31) - 1;

// The least offset from `least` that is congruent to `stride`.
int64_t congruent_from(int64_t least, int64_t stride, int modulus) {
  return least + ((stride - least) & (modulus - 1));
}

class TileBuilder {
 public:
  TileBuilder(const WordProblem& problem, const TileChoice& choice, TilePlan& plan)
      : problem_(problem), choice_(choice), frame_(choice.frame), plan_(plan), layout_(plan.layout) {}

  bool build(const GpuFacts& gpu) {
    assert(choice_.size.in_step >= 1 && choice_.size.in_step <= frame_.in.range_extent);
    assert(choice_.size.out_step >= 1 && choice_.size.out_step <= frame_.out.range_extent);
    assert(!frame_.shared_range || choice_.size.in_step == choice_.size.out_step);
    const bool adjacent = problem_.src_step_bytes == problem_.word_bytes;
    layout_.load = !adjacent ? Load::words : gpu.bulk_copy && !choice_.through_registers ? Load::bulk : Load::vectors;
    layout_.src_step_bytes = problem_.src_step_bytes;
    layout_.word_bytes = problem_.word_bytes;
    layout_.shared_range = frame_.shared_range ? 1 : 0;
    layout_.range_adds_in_runs = frame_.shared_range || frame_.broadcast_range ? 0 : 1;
    layout_.in_origin_words = static_cast<int32_t>(frame_.in.origin_bytes / problem_.word_bytes);
    const int64_t indices = choice_.size.out_step * (frame_.shared_range ? 1 : choice_.size.in_step);
    if (indices > gpu.max_shared_bytes / frame_.index_bytes()) return false;
    set_windows();
    number_words();
    set_runs(layout_.in, frame_.in, choice_.size.in_step, in_words_, {problem_.out_chain, frame_.out, out_words_},
             &Axis::src_stride_bytes);
    set_runs(layout_.out, frame_.out, choice_.size.out_step, out_words_, {problem_.in_chain, frame_.in, in_words_},
             &Axis::dst_stride_bytes);
    if (!lay_out_memory(lay_out_image(), gpu)) return false;
    set_grid(gpu);
    set_bundles();
    split_terms();
    if (!fits_) return false;
    plan_.threads = choice_.threads > 0 ? choice_.threads : usual_threads(gpu);
    assert(plan_.threads % warp_lanes == 0 && plan_.shared_bytes() <= gpu.max_shared_bytes);
    layout_.lanes = choose_lanes(layout_, choice_.lanes_per_run, plan_.blocks >= gpu.multiprocessors);
    return true;
  }

 private:
  // For each axis, its stride in words along one side's runs, or 0 if it is not along them.
  using WordStrides = int64_t[max_rank + 1];

  struct OtherSide {
    const AxisList& chain;
    const FrameSide& side;
    const WordStrides& words;
  };

  void number_words() {
    std::fill_n(in_words_, problem_.axes.size(), 0);
    std::fill_n(out_words_, problem_.axes.size(), 0);
    const int shift = std::countr_zero(static_cast<unsigned>(problem_.word_bytes));
    for (int k = 0; k < frame_.in.end; ++k) {
      in_words_[problem_.in_chain[k]] = problem_.loaded_stride_bytes(problem_.in_chain[k]) >> shift;
    }
    for (int k = 0; k < frame_.out.end; ++k) {
      out_words_[problem_.out_chain[k]] = problem_.axes[problem_.out_chain[k]].dst_stride_bytes >> shift;
    }
  }

  void add_digit(int64_t extent, int64_t stride_bytes, int64_t other_stride) {
    if (digit_count_ == max_digits) fits_ = false;
    // Only a range's last digit can be longer, and that is never divided by.
    if (fits_) layout_.digits[digit_count_++] = {Divisor::of(std::min(extent, max_blocks)), stride_bytes, other_stride};
  }

  void add_term(int64_t period_words, int64_t delta_bytes, int64_t range_period) {
    if (delta_bytes == 0) return;
    if (layout_.term_count == max_terms) fits_ = false;
    if (!fits_) return;
    layout_.terms[layout_.term_count++] = {SmallDivisor::of(period_words), static_cast<int32_t>(period_words),
                                           static_cast<int32_t>(delta_bytes), Divisor::of(range_period)};
  }

  void set_windows() {
    const int64_t alignment = frame_.out.alignment_at(choice_.size.out_step);
    const int64_t halo = halo_of(frame_, choice_.size);
    // Even where windows stay put, groups of lanes should not split sectors.
    const int64_t vector_unit = halo > 0 ? choice_.size.window_bytes : 32;
    layout_.halo = static_cast<int32_t>(halo);
    layout_.window_mask = halo > 0 ? choice_.size.window_bytes - 1 : 0;
    layout_.vector_mask = static_cast<int32_t>(vector_unit - 1);
    layout_.dst_alignment = static_cast<int32_t>(std::min(alignment, vector_unit));
    layout_.ragged = (alignment | frame_.out.core_bytes * frame_.out.range_extent) % vector_bytes != 0 ? 1 : 0;
    fits_ = halo <= choice_.size.out_step;
  }

  void set_runs(RunSet& runs, const FrameSide& side, int64_t step, const WordStrides& words, const OtherSide& other,
                int64_t Axis::* stride) {
    runs.range_extent = side.range_extent;
    runs.range_step = static_cast<int32_t>(step);
    runs.core_words = static_cast<int32_t>(side.core_bytes / problem_.word_bytes);
    runs.stride_words = static_cast<int32_t>(side.stride_bytes / problem_.word_bytes);
    runs.core_runs = static_cast<int32_t>(side.core_runs);
    runs.digits_begin = digit_count_;
    for (int k = 0; k < other.side.held; ++k) {
      const int axis = other.chain[k];
      const int64_t stride_bytes = problem_.axes[axis].*stride;
      if (words[axis] == 0 && stride_bytes != 0) add_digit(problem_.axes[axis].extent, stride_bytes, other.words[axis]);
    }
    runs.range_digits_begin = digit_count_;
    for (int k = other.side.held; k < other.side.end && !frame_.shared_range; ++k) {
      add_digit(problem_.axes[other.chain[k]].extent, problem_.axes[other.chain[k]].*stride, 0);
    }
    runs.digits_end = digit_count_;
  }

  [[nodiscard]] int64_t loaded_indices() const { return choice_.size.out_step + layout_.halo; }

  // The bytes that one input run may touch in the image, which for vector loads are whole aligned chunks.
  int64_t reserve_input_run() {
    const int64_t step = choice_.size.in_step;
    const int64_t bytes = frame_.in.run_bytes(frame_.shared_range ? loaded_indices() : step);
    int64_t starts = frame_.in.alignment_at(step);
    if (frame_.shared_range) starts |= layout_.halo * frame_.in.pitch_bytes();
    const int64_t slack = vector_bytes - alignment_of(starts, vector_bytes);
    const bool by_words = layout_.load == Load::words;
    layout_.in_units =
        static_cast<int32_t>(by_words ? bytes / problem_.word_bytes : ceil_div(bytes + slack, vector_bytes));
    layout_.in_units_divisor = SmallDivisor::of(layout_.in_units);
    return by_words ? bytes : slack == 0 ? round_up(bytes, vector_bytes) : bytes + vector_bytes - problem_.word_bytes;
  }

  // Gives each axis of the output runs a stride in the image, and returns the image's size.
  int64_t lay_out_image() {
    int64_t span_bytes = reserve_input_run();
    int64_t continued_bytes = 0;  // the stride that would need no term
    bool first_pitch = true;
    // Copies that keep sectors whole are faster, but 1-byte words need the finer pitch to spread over the banks.
    const int congruence = problem_.word_bytes > 1 ? 32 : vector_bytes;
    for (int k = 0; k < frame_.out.end; ++k) {
      const int index = problem_.out_chain[k];
      const Axis& axis = problem_.axes[index];
      int64_t period_words = out_words_[index];
      int64_t range_period = 1;
      int64_t stride_bytes = in_words_[index] * problem_.word_bytes;
      if (k > frame_.out.held) {
        // Later axes of the range add only what keeps their runs congruent.
        stride_bytes = congruent_from(continued_bytes, axis.src_stride_bytes, congruence);
        range_period = period_words / layout_.out.core_words;
        period_words = short_period(range_period, loaded_indices()) * layout_.out.core_words;
        span_bytes += ceil_div(loaded_indices(), range_period) * (stride_bytes - continued_bytes);
      } else if (stride_bytes == 0 && !(k < frame_.out.held ? problem_.is_broadcast(index) : frame_.broadcast_range)) {
        stride_bytes = congruent_from(span_bytes, axis.src_stride_bytes, congruence);
        // An odd pitch visits every bank.
        if (first_pitch && stride_bytes % (2 * congruence) == 0) stride_bytes += congruence;
        first_pitch = false;
        span_bytes = stride_bytes * (k < frame_.out.held ? axis.extent : loaded_indices());
      }
      if (k == 0) {
        layout_.step_bytes = static_cast<int32_t>(stride_bytes);
      } else {
        add_term(period_words, stride_bytes - continued_bytes, range_period);
      }
      continued_bytes = stride_bytes * axis.extent;
    }
    if (has_pieces(problem_, frame_)) span_bytes += 2 * vector_bytes;  // which a load at the last piece may pass by
    return round_up(span_bytes, line_bytes) + line_bytes;
  }

  bool lay_out_memory(int64_t image_bytes, const GpuFacts& gpu) {
    const int64_t in_runs = frame_.in_runs(loaded_indices());
    const int64_t out_runs = layout_.out.core_runs * (frame_.shared_range ? 1 : choice_.size.in_step);
    const int64_t out_table = tile_record_bytes + layout_.term_count * table_entry_bytes;
    const int64_t in_table = out_table + out_runs * table_entry_bytes;
    const int64_t image =
        round_up(in_table + (layout_.load == Load::bulk ? 0 : in_runs * table_entry_bytes), line_bytes);
    if (shared_header_bytes + image + image_bytes > gpu.max_shared_bytes) return false;
    layout_.memory = {static_cast<int32_t>(out_table), static_cast<int32_t>(in_table), static_cast<int32_t>(image),
                      static_cast<int32_t>(image + image_bytes)};
    layout_.out_runs = static_cast<int32_t>(out_runs);
    layout_.out_runs_divisor = SmallDivisor::of(out_runs);
    return true;
  }

  void split_terms() {
    const auto is_short = [&](const Term& term) { return term.period * problem_.word_bytes < vector_bytes; };
    layout_.short_terms = static_cast<int>(std::count_if(layout_.terms, layout_.terms + layout_.term_count, is_short));
    layout_.has_pieces = has_pieces(problem_, frame_) && layout_.short_terms == 0 ? 1 : 0;
  }

  void set_bundles() {
    if (layout_.term_count > 0 || !suits_bundles(problem_, frame_, choice_.size)) return;
    layout_.bundles = layout_.out_runs * problem_.word_bytes / bank_bytes;
    layout_.bundles_divisor = SmallDivisor::of(layout_.bundles);
  }

  [[nodiscard]] int usual_threads(const GpuFacts& gpu) const {
    const int kibibytes = gpu_tuning::resident_kib(layout_.bundles > 0       ? bank_bytes
                                                   : layout_.has_pieces != 0 ? 2
                                                                             : problem_.word_bytes);
    const double haste = std::max(1.0, gpu.bandwidth_per_multiprocessor() / GpuFacts{}.bandwidth_per_multiprocessor());
    const int64_t stored_bytes =
        frame_.held_bytes * choice_.size.out_step * (frame_.shared_range ? 1 : choice_.size.in_step);
    const auto wanted =
        static_cast<int64_t>(haste * (kibibytes << 10) / std::max<int64_t>(layout_.memory.bytes, stored_bytes) + 0.6);
    const bool is_busy = problem_.word_bytes < bank_bytes && layout_.short_terms > 0;
    const int64_t least = is_busy ? gpu_tuning::least_resident_busy_tiles : 0;
    const int64_t resident =
        std::min<int64_t>({std::max(wanted, least), gpu.max_shared_bytes / layout_.memory.bytes, 10});
    // A short grid does not fill the GPU, and ends sooner if each vector has a thread.
    const int64_t present = std::min(resident, ceil_div(plan_.blocks, gpu.multiprocessors));
    const int64_t useful = round_up(stored_bytes / vector_bytes, warp_lanes);
    return static_cast<int>(std::clamp<int64_t>(useful, gpu_tuning::threads_for_resident_blocks[resident],
                                                gpu_tuning::threads_for_resident_blocks[present]));
  }

  // Returns the digit's place, or -1 if it is not needed.
  int add_grid_digit(int64_t extent, int64_t src_stride_bytes = 0, int64_t dst_stride_bytes = 0) {
    if (extent == 1) return -1;
    if (extent > max_blocks / plan_.blocks) fits_ = false;
    if (fits_) plan_.blocks *= extent;
    add_digit(extent, src_stride_bytes, dst_stride_bytes);
    return digit_count_ - 1;
  }

  void set_grid(const GpuFacts& gpu) {
    const int64_t out_tiles = ceil_div(frame_.out.range_extent, choice_.size.out_step);
    const int64_t in_tiles = frame_.shared_range ? 1 : ceil_div(frame_.in.range_extent, choice_.size.in_step);
    const int64_t bands = choice_.band_tiles > 0 && in_tiles > 1 ? ceil_div(out_tiles, choice_.band_tiles) : 1;
    plan_.blocks = 1;
    layout_.grid_begin = digit_count_;
    layout_.band_tiles = static_cast<int32_t>(std::min(ceil_div(out_tiles, bands), max_blocks));
    // Tiles that read the same bytes run together, if the cache would have lost those by their next turn.
    uint64_t placed = frame_.tile_axes;
    int64_t walked_bytes = problem_.word_bytes;
    for (int index = 0; index < problem_.axes.size(); ++index) {
      const Axis& axis = problem_.axes[index];
      if ((placed >> index & 1) == 0 && walked_bytes > gpu.l2_bytes / 8 &&
          std::abs(axis.src_stride_bytes) < line_bytes &&
          frame_.in.run_bytes(choice_.size.in_step) > std::abs(axis.src_stride_bytes) && choice_.slowest_axis < 0) {
        add_grid_digit(axis.extent, axis.src_stride_bytes, axis.dst_stride_bytes);
        placed |= uint64_t{1} << index;
      }
      walked_bytes *= axis.extent;
    }
    const int slowest = choice_.slowest_axis;
    for (const bool last : {false, true}) {
      if (last == (slowest >= 0 && out_words_[slowest] != 0)) {
        layout_.out_tile_digit = add_grid_digit(ceil_div(out_tiles, bands));
      }
      if (last == (slowest >= 0 && in_words_[slowest] != 0)) layout_.in_tile_digit = add_grid_digit(in_tiles);
      if (!last) layout_.band_digit = add_grid_digit(bands);
      for (int index = 0; index < problem_.axes.size(); ++index) {
        const Axis& axis = problem_.axes[index];
        if ((placed >> index & 1) == 0 && last == (index == slowest)) {
          add_grid_digit(axis.extent, axis.src_stride_bytes, axis.dst_stride_bytes);
        }
      }
    }
    layout_.grid_end = digit_count_;
  }

  const WordProblem& problem_;
  const TileChoice& choice_;
  const Frame& frame_;
  TilePlan& plan_;
  TileLayout& layout_;
  WordStrides in_words_;
  WordStrides out_words_;
  int digit_count_ = 0;
  bool fits_ = true;
};

std::string runs_text(const TileLayout& layout, const RunSet& runs, int64_t indices_across) {
  const int64_t count = runs.core_runs * indices_across;
  const int64_t words = runs.core_words + int64_t{runs.range_step - 1} * std::abs(runs.stride_words);
  return text(count, count == 1 ? " run of " : " runs of ", size_text(words * layout.word_bytes));
}

}  // namespace

int64_t halo_of(const Frame& frame, const TileSize& size) {
  if (size.out_step >= frame.out.range_extent) return 0;
  return ceil_div(std::max<int64_t>(0, size.window_bytes - frame.out.alignment_at(size.out_step)),
                  frame.out.core_bytes);
}

bool suits_bundles(const WordProblem& problem, const Frame& frame, const TileSize& size) {
  const int word_bytes = problem.word_bytes;
  const bool single_words = !frame.shared_range && frame.in.held == 0 && problem.src_step_bytes == word_bytes &&
                            frame.in.stride_bytes == word_bytes;
  return word_bytes < bank_bytes && single_words && halo_of(frame, size) == 0 &&
         (frame.in.alignment | size.in_step * word_bytes | frame.in.range_extent * word_bytes) % bank_bytes == 0 &&
         frame.out.alignment_at(size.out_step) >= 32 &&
         frame.out.core_bytes * frame.out.range_extent % vector_bytes == 0;
}

bool has_pieces(const WordProblem& problem, const Frame& frame) {
  if (problem.word_bytes >= bank_bytes || frame.in.end == 0 || frame.out.end == 0) return false;
  const int axis = problem.out_chain[0];
  return problem.in_chain[0] == axis && problem.loaded_stride_bytes(axis) == problem.word_bytes &&
         problem.axes[axis].extent * problem.word_bytes >= vector_bytes;
}

std::optional<TilePlan> build_tile_plan(const WordProblem& problem, const TileChoice& choice, const GpuFacts& gpu) {
  std::optional<TilePlan> plan(std::in_place);
  if (!TileBuilder(problem, choice, *plan).build(gpu)) plan.reset();
  return plan;
}

std::string describe(const TilePlan& plan) {
  const TileLayout& layout = plan.layout;
  const char* load = layout.load == Load::bulk      ? "bulk copies"
                     : layout.load == Load::vectors ? "16-byte loads"
                                                    : "strided loads";
  std::string words = text(
      "  A tile reads ", runs_text(layout, layout.in, layout.range_adds_in_runs != 0 ? layout.out.range_step : 1),
      " by ", load, ", and writes ", runs_text(layout, layout.out, layout.shared_range != 0 ? 1 : layout.in.range_step),
      ",\n  gathered in ", layout.word_bytes, "-byte words from ", size_text(layout.memory.bytes),
      " of shared memory by ", plan.threads, " threads.\n");
  if (layout.halo > 0) {
    words += text("  Output runs are misaligned, so each is moved back to a multiple of ", layout.window_mask + 1,
                  " bytes.\n");
  }
  return words;
}

}  // namespace cornerturn
