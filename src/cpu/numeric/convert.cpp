// Elements are converted in the first-level cache, just before or just after the plain kernels permute them:
//
//   source -convert-> a strip of a tile's rows -permute-> destination
//   source -permute-> buffer, in destination order -convert-> chunk -stream-> destination
//
// In the second way, the buffer is the tile mover's own staging where the problem suits tiles. Those are the tiles of a
// plain move into a virtual destination, whose elements have the source's size. Anything else is cut into boxes, which
// the plain movers gather one at a time.
#include "cpu/numeric/convert.hpp"

#include "base/text.hpp"
#include "cpu/line_writer.hpp"
#include "cpu/lookahead.hpp"
#include "cpu/numeric/chunk_converter.hpp"
#include "cpu/permute.hpp"
#include "cpu/threads.hpp"
#include "cpu/tile_mover.hpp"
#include "numeric/boxes.hpp"
#include "numeric/exact_arithmetic.hpp"

namespace cornerturn::cpu {
namespace {

using namespace numeric;

constexpr int64_t max_table_elements = 1 << 20;

// Walks through one side's real memory, for a problem that packs it.
class RunWalk {
 public:
  explicit RunWalk(const Problem& packing) : packing_(packing), offset_bytes_(packing.src_origin_bytes) {
    while (index_.size() < packing.axes.size()) index_.push_back(0);
  }

  // Calls visit(real_offset_bytes, done_bytes, bytes, run) for each piece of the next `bytes`.
  template <class Visit>
  void advance(int64_t bytes, const Visit& visit) {
    for (int64_t done = 0; done < bytes;) {
      const int64_t piece = std::min(bytes - done, packing_.run_bytes - within_bytes_);
      visit(offset_bytes_ + within_bytes_, done, piece, run_);
      done += piece;
      within_bytes_ += piece;
      if (within_bytes_ == packing_.run_bytes) next_run();
    }
  }

 private:
  void next_run() {
    within_bytes_ = 0;
    ++run_;
    for (int k = 0; k < index_.size(); ++k) {
      const Axis& axis = packing_.axes[k];
      offset_bytes_ += axis.src_stride_bytes;
      if (++index_[k] < axis.extent) return;
      offset_bytes_ -= std::exchange(index_[k], 0) * axis.src_stride_bytes;
    }
  }

  const Problem& packing_;
  blocks::PerDimension index_;
  int64_t offset_bytes_;
  int64_t within_bytes_ = 0;
  int64_t run_ = 0;
};

bool varies(const Converting& problem) { return problem.axis_of(0) >= 0 || problem.axis_of(1) >= 0; }

struct Job {
  const Converting& problem;
  const std::byte* src;
  std::byte* dst;
  const ConvertingTuning& tuning;
  bool streamed;
};

// One thread's buffers, for tiles.
template <class Value>
class TileConverter final : public Converter {
 public:
  TileConverter(const Job& job, const Tiling& tiling, int64_t table_elements)
      : job_(job), tiling_(tiling), chunks_(job.problem, table_elements, job.tuning.baseline_loops) {}

  void run(Range tiles) {
    const ExactArithmetic exact;
    if (!std::exchange(started_, true)) chunks_.start(job_.problem);
    move_tiles(tiling_, job_.src + job_.problem.src_origin_bytes, origin_, tiles, this);
  }

  void read(const std::byte* row, int64_t count, std::byte* runs) override { chunks_.convert_into(row, count, runs); }

  [[nodiscard]] int64_t written_bytes(int64_t staged_bytes) const override {
    return elements(staged_bytes) * to_bytes_;
  }

  void write(const Pieces& staged, LineWriter& writer, Lookahead& lookahead) override {
    const int64_t length = elements(staged.bytes);
    const int64_t stride = elements(staged.dst_stride_bytes);
    const int64_t together = varies_ ? 1 : std::max<int64_t>(1, chunk_elements<Value> / length);
    for (int64_t first = 0; first < staged.count; first += together) {
      const int64_t pieces = std::min(together, staged.count - first);
      const int64_t slot = writer.next_slot;
      for (int64_t done = 0, count = 0; done < length; done += count) {
        const int64_t position = elements(staged.dst - origin_) + first * stride + done;
        count = std::min(length - done, varies_ ? chunks_.longest_chunk(position) : chunk_elements<Value>);
        const std::byte* const from = staged.src + first * staged.bytes + (done << from_shift_);
        const int64_t bytes = count * to_bytes_;
        writer.next_slot = slot;
        write_pieces(tiling_,
                     {chunks_.convert(from, position, pieces * count), origin_ + position * to_bytes_, bytes, pieces,
                      bytes, stride * to_bytes_},
                     writer, lookahead);
      }
    }
  }

 private:
  [[nodiscard]] int64_t elements(int64_t staged_bytes) const { return staged_bytes >> from_shift_; }

  const Job& job_;
  const Tiling& tiling_;
  std::byte* origin_ = job_.dst + job_.problem.dst_origin_bytes;  // of the virtual destination too
  int from_shift_ = std::countr_zero(static_cast<unsigned>(job_.problem.from_bytes()));
  int to_bytes_ = job_.problem.to_bytes();
  bool varies_ = varies(job_.problem);
  bool started_ = false;
  ChunkConverter<Value> chunks_;
};

// One thread's buffers, for boxes. The next box's source is prefetched while this one is written.
template <class Value>
class BoxConverter {
 public:
  BoxConverter(const Job& job, const Boxes& boxes)
      : job_(job),
        boxes_(boxes),
        buffer_(new std::byte[boxes.box_elements() * job.problem.from_bytes() + line_bytes]),
        chunks_(job.problem, boxes.box_elements(), job.tuning.baseline_loops),
        writer_(slots_, job.streamed ? max_writer_slots : 1) {}

  void run(Range range) {
    const ExactArithmetic exact;
    for (int64_t index = range.begin; index < range.begin + range.count; ++index) {
      const Converting box = boxes_.box(index);
      if (job_.streamed && index + 1 < range.begin + range.count) look_ahead(boxes_.box(index + 1));
      const std::byte* ordered = gather(box);
      lookahead_.start(box.elements() * box.to_bytes());
      convert_out(box, ordered);
      lookahead_.finish();
    }
    writer_.finish();
    fence_streams();
  }

 private:
  [[nodiscard]] std::byte* buffer() const { return buffer_.get() + -address_of(buffer_.get()) % line_bytes; }

  // Where the box's source lies in destination order.
  const std::byte* gather(const Converting& box) {
    const Problem packing = move_between(box, buffered(box, Side::src, Side::dst), Side::src);
    const std::byte* from = job_.src + packing.src_origin_bytes;
    if (packing.axes.empty()) return from;
    permute(packing, from, buffer(), 1, job_.tuning.moves);
    return buffer();
  }

  void look_ahead(const Converting& box) {
    Problem runs = move_between(box, buffered(box, Side::src, Side::src), Side::src);
    Axis rows{1, 0, 0};
    if (!runs.axes.empty()) {
      rows = runs.axes[0];
      runs.axes.erase(0);
    }
    blocks::for_each_run(runs, [&](int64_t offset_bytes, int64_t /*packed_bytes*/, int64_t bytes) {
      lookahead_.add(job_.src + offset_bytes, bytes, rows.src_stride_bytes, rows.extent);
    });
  }

  void convert_out(const Converting& box, const std::byte* ordered) {
    const Problem packing = move_between(box, buffered(box, Side::dst, Side::dst), Side::dst);
    const bool reads_destination = box.reads_destination();
    RunWalk reading(packing);
    RunWalk writing(packing);
    chunks_.start(box);
    for (int64_t position = 0, end = box.elements(), count = 0; position < end; position += count) {
      count = std::min(end - position, chunks_.longest_chunk(position));
      if (reads_destination) {
        reading.advance(count * box.to_bytes(), [&](int64_t offset, int64_t done, int64_t bytes, int64_t /*run*/) {
          std::memcpy(chunks_.old_destination() + done, job_.dst + offset, bytes);
        });
      }
      const std::byte* const chunk = chunks_.convert(ordered + position * box.from_bytes(), position, count);
      writing.advance(count * box.to_bytes(), [&](int64_t offset, int64_t done, int64_t bytes, int64_t run) {
        if (job_.streamed && !reads_destination && packing.run_bytes >= 2 * line_bytes) {
          writer_.next_slot = run % max_writer_slots;  // The next box goes on with the same runs.
          job_.tuning.moves.kernels->stream(writer_, {chunk + done, job_.dst + offset, bytes, 1, 0, 0}, lookahead_);
        } else {
          std::memcpy(job_.dst + offset, chunk + done, bytes);
          lookahead_.advance(bytes);
        }
      });
    }
  }

  const Job& job_;
  const Boxes& boxes_;
  std::unique_ptr<std::byte[]> buffer_;
  ChunkConverter<Value> chunks_;
  WriterSlots<max_writer_slots> slots_;
  LineWriter writer_;
  Lookahead lookahead_;
};

int64_t mean_bytes(const Converting& problem) {
  return problem.elements() * (problem.from_bytes() + problem.to_bytes()) / 2;
}

bool is_streamed(const Converting& problem, const ConvertingTuning& tuning) {
  return mean_bytes(problem) >= tuning.moves.stream_from_bytes && tuning.moves.kernels->stream != nullptr;
}

// What the coefficients' tables need if the whole problem is one box.
int64_t table_elements_of(const Converting& problem) {
  int64_t period = 0;
  int64_t steady_count = 1;
  for (int axis = 0; axis < problem.axes.size() && steady_count < least_steady_count; ++axis) {
    steady_count *= problem.axes[axis].extent;
    if (axis == problem.axis_of(0) || axis == problem.axis_of(1)) period = steady_count;
  }
  return std::min(problem.elements(), period + chunk_elements<float>);
}

// The narrower side is the cheaper one to permute, but a varying coefficient needs the destination's order.
std::optional<Tiling> plan_converting_first(const Converting& problem, uint64_t dst, const ConvertingTuning& tuning) {
  const int from = problem.from_bytes();
  const int to = problem.to_bytes();
  if (to > from || varies(problem)) return std::nullopt;
  Axes axes;
  for (const Axis& axis : problem.axes) axes.push_back(axis);
  const Problem move = simplify(axes, to);
  if (move.run_bytes != to) return std::nullopt;
  Tuning moves = tuning.moves;
  const int64_t piece_bytes = std::min(moves.aligned_dst_piece_bytes, tuning.tile_rows * to);
  moves.aligned_dst_piece_bytes = moves.crowded_aligned_dst_piece_bytes = piece_bytes;
  moves.dst_piece_bytes = moves.crowded_dst_piece_bytes = moves.whole_piece_bytes = 2 * piece_bytes;
  moves.src_piece_bytes = moves.aligned_src_piece_bytes = moves.aligned_src_piece_bytes * to / from;
  moves.min_tile_bytes = moves.min_tile_bytes * to / from;
  moves.packed_run_bytes = 0;
  auto tiling = plan_converted_tiling(move, from, dst + problem.dst_origin_bytes, moves, is_streamed(problem, tuning));
  // Between equal sizes, it only pays by saving the staging.
  return tiling && to == from && tiling->streamed && !tiling->whole_lines ? std::nullopt : tiling;
}

std::optional<Tiling> plan_tiles(const Converting& problem, uint64_t dst, const ConvertingTuning& tuning) {
  if (problem.reads_destination() || table_elements_of(problem) > max_table_elements) return std::nullopt;
  if (auto tiling = plan_converting_first(problem, dst, tuning)) return tiling;
  const int from = problem.from_bytes();
  const int to = problem.to_bytes();
  const std::optional<Problem> move = problem.virtual_move();
  if (!move) return std::nullopt;
  // Only in a dense destination does an address give a position.
  if (varies(problem) && move->dst_span().end != move->total_bytes()) return std::nullopt;
  Tuning moves = tuning.moves;
  if (to < from) moves.dst_piece_bytes = std::max(moves.dst_piece_bytes, tuning.narrowed_piece_bytes * from / to);
  std::optional<Tiling> tiling = plan_staged_tiling(*move, moves);
  if (!tiling || tiling->run_bytes % from != 0) return std::nullopt;
  tiling->streamed = is_streamed(problem, tuning);
  return tiling;
}

Boxes boxes_of(const Converting& problem, const ConvertingTuning& tuning) {
  return {problem, std::max<int64_t>(1, tuning.box_bytes / problem.from_bytes()), tuning.balance};
}

int threads_of(const Converting& problem, int64_t parts, int limit, const ConvertingTuning& tuning) {
  const int worthwhile = threads_for(mean_bytes(problem), limit, tuning.moves.thread_start_bytes);
  return static_cast<int>(std::min<int64_t>(worthwhile, parts));
}

template <template <class> class Worker, class... Arguments>
void share_among(int64_t parts, int limit, const Job& job, const Arguments&... arguments) {
  const int threads = threads_of(job.problem, parts, limit, job.tuning);
  with_value(job.problem.arithmetic(), [&]<class Value>(Value) {
    // All memory is allocated before any byte is written.
    std::vector<std::unique_ptr<Worker<Value>>> converters(threads);
    for (auto& converter : converters) converter = std::make_unique<Worker<Value>>(job, arguments...);
    share_out(parts, threads, [&](Range range, int thread) { converters[thread]->run(range); });
  });
}

}  // namespace

void convert(const Converting& problem, const std::byte* src, std::byte* dst, int threads,
             const ConvertingTuning& tuning) {
  const Job job{problem, src, dst, tuning, is_streamed(problem, tuning)};
  if (const auto tiling = plan_tiles(problem, address_of(dst), tuning)) {
    return share_among<TileConverter>(tiling->tile_count(), threads, job, *tiling, table_elements_of(problem));
  }
  const Boxes boxes = boxes_of(problem, tuning);
  share_among<BoxConverter>(boxes.count(), threads, job, boxes);
}

std::string describe(const Converting& problem, int threads) {
  const ConvertingTuning tuning;
  const auto tiling = problem.empty ? std::nullopt : plan_tiles(problem, 0, tuning);
  const Boxes boxes = boxes_of(problem, tuning);
  const int count = threads_of(problem, tiling ? tiling->tile_count() : boxes.count(), threads, tuning);
  return text("One pass on ", count == 1 ? "one thread" : text(count, " threads"), ", in ",
              tiling ? text("tiles of ", tiling->tile_rows, "x", tiling->tile_cols, " runs")
                     : text("boxes of ", boxes.box_elements(), " elements"),
              " that are ",
              tiling && tiling->converts_rows ? "converted and then permuted" : "permuted and then converted",
              " in the cache.\n");
}

}  // namespace cornerturn::cpu
