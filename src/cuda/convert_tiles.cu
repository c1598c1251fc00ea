// The tile kernel, with a destination that converts.
// Applies: the destination has contiguous runs, and a coefficient's index follows from an element's address.
// Mapping, banks and edges: see tile.cuh. Scratch: none.
#include "cuda/converter.cuh"
#include "cuda/tile.cuh"

namespace cornerturn::cuda {
namespace {

// The threads that registers let a multiprocessor hold. A vector of bytes makes 16 values, which need more.
constexpr int converting_threads(int from_bytes) { return from_bytes == 1 ? 1024 : 1280; }

// Bundles repeat the destination's code, and gain nothing where narrow elements become doubles.
template <class Value>
constexpr bool takes_bundles = std::is_same_v<Value, float>;

// Lean kernels are compiled only for the pairs that gain by them.
template <class Word, class Value>
constexpr bool has_lean_kernel = !numeric::is_complex_value<Value>;

template <class Word, class Value, bool lean>
struct ConvertTiles {
  Address src;
  Address dst;
  PlainMemory source;
  Converter<Word, Value, lean> destination;
  TileLayout layout;
};

template <class Word, class Value, bool lean, class Job = ConvertTiles<Word, Value, lean>>
CORNERTURN_RESIDENT_KERNEL(converting_threads(sizeof(Word)) / 2, 2)
convert_tiles_kernel(CORNERTURN_ARGUMENTS(Job) job) {
  const TileLayout& layout = job.layout;
  if (warp_prepares()) prepare_tile<Word>(layout, place_of_block(layout, job.src, job.dst, block_index()));
  finish_preparing(layout);
  const TileRecord tile = prepared_tile(layout);
  if (tile.out_words <= tile.halo_words) return;  // past the end of the last band
  follow_earlier_work();
  start_loading<Word>(layout, tile, job.source, job.destination);
  finish_loading(layout);
  if (!takes_bundles<Value> && layout.bundles != 0) __builtin_unreachable();
  store_tile<Word>(layout, tile, job.destination);
}

template <class Word, class Value, bool lean>
void launch(const ConvertingPlan& plan, const numeric::Converting& problem, Address src, Address dst, Stream stream) {
  const TilePlan& tiles = *plan.tiles;
  const Span span = problem.footprint().src_span();
  ConvertTiles<Word, Value, lean> job{
      src,
      virtual_address(dst, problem.from_bytes(), problem.to_bytes()),
      {src + span.begin, src + span.end},
      {Formula<Value>::of(problem), {plan.rules[0], plan.rules[1]}, dst / problem.to_bytes()},
      tiles.layout};
  if (!takes_bundles<Value>) job.layout.bundles = 0;
  launch_kernel(convert_tiles_kernel<Word, Value, lean>, {tiles.blocks, tiles.threads, tiles.shared_bytes(), true},
                stream, job);
}

}  // namespace

void convert_tiles(const ConvertingPlan& plan, const numeric::Converting& problem, Address src, Address dst,
                   Stream stream) {
  const bool lean = !problem.reads_destination() && plan.rules[0].way != IndexRule::by_address &&
                    plan.rules[1].way != IndexRule::by_address;
  with_word_and_value(problem.from_bytes(), problem.arithmetic(), [&]<class Word, class Value>(Word, Value) {
    if (lean) return launch<Word, Value, has_lean_kernel<Word, Value>>(plan, problem, src, dst, stream);
    launch<Word, Value, false>(plan, problem, src, dst, stream);
  });
}

void load_convert_tiles() {
  for (const NumberType arithmetic : {numeric::f32, numeric::f64, numeric::c64, numeric::c128}) {
    for (int bytes = 1; bytes <= vector_bytes; bytes *= 2) {
      with_word_and_value(bytes, arithmetic, []<class Word, class Value>(Word, Value) {
        load_kernel(convert_tiles_kernel<Word, Value, false>);
        load_kernel(convert_tiles_kernel<Word, Value, has_lean_kernel<Word, Value>>);
      });
    }
  }
}

}  // namespace cornerturn::cuda
