#include "engine/packed.hpp"

#include "cuda/packed_values.hpp"
#include "engine/visit.hpp"

namespace cornerturn::engine {
namespace {

void check_pointers(const packed::Packing& packing, const void* src, void* dst) {
  if (src == nullptr || dst == nullptr) checked_origins({}, src, dst);
  if (src == dst) {
    fail(ErrorCode::overlap, "packed values cannot be permuted in place; use separate memory");
  }
  const auto distance = static_cast<int64_t>(address_of(dst) - address_of(src));
  const Span from = packing.src_span();
  const Span to = packing.dst_span();
  if (distance + to.begin < from.end && from.begin < distance + to.end) {
    fail(ErrorCode::overlap, "the destination starts ", distance,
         " bytes from the source, and packed arrays may neither overlap nor interleave; use separate memory");
  }
}

}  // namespace

void permute_packed(const Target& target, const packed::Packing& packing, const void* src, void* dst,
                    const PackedOptions& options) {
  const Processor processor = Processor::of(target);
  if (packing.empty()) return;
  check_pointers(packing, src, dst);
  const Problem extent{.run_bytes = packing.total_bytes()};
  const Visit visit(processor, extent);
  const std::byte* from = visit.address(src, "source");
  std::byte* to = visit.address(dst, "destination");
  const Stream stream = processor.gpu != nullptr ? std::get<Cuda>(target).stream : nullptr;
  bool leaves_row_ends = false;
  if (const std::optional<Problem> bytes = packing.as_bytes()) {
    const StepOptions wishes{.whole_bytes = options.whole_bytes, .one_shot = true};
    plan_and_run(*bytes, processor, wishes, origins_of(*bytes, from, to), stream);
    leaves_row_ends = packing.has_padding();
  } else if (processor.gpu == nullptr) {
    cpu::permute_packed(packing, from, to, processor.threads, options.cpu_tuning, options.whole_bytes);
  } else if (const auto tiles = plan_packed_tiles(packing, address_of(from), address_of(to), options.gpu_wish)) {
    cuda::transpose_packed(*tiles, packing, address_of(from), address_of(to), stream);
    leaves_row_ends = tiles->leaves_row_ends();
  } else {
    cuda::gather_packed(packing, address_of(from), address_of(to), stream);
  }
  if (!leaves_row_ends) return;
  if (processor.gpu == nullptr) return cpu::finish_packed_rows(packing, from, to, processor.threads);
  cuda::finish_packed_rows(packing, address_of(from), address_of(to), stream);
}

std::string describe(const packed::Packing& packing, const Processor& processor) {
  if (packing.empty()) return describe(Steps{}, Problem{}, processor);
  if (const std::optional<Problem> bytes = packing.as_bytes()) {
    const int best_aligned = static_cast<int>(processor.alignments().size()) - 1;
    return describe(plan(*bytes, processor, {}, best_aligned), *bytes, processor) +
           (packing.has_padding() ? "Another pass writes each row's padding.\n" : "");
  }
  if (processor.gpu == nullptr) return describe(processor) + cpu::describe(packing, processor.threads);
  const std::optional<PackedTiles> tiles = plan_packed_tiles(packing, 0, 0);
  return describe(processor) +
         (tiles ? cornerturn::describe(*tiles) : "One kernel gathers packed values one by one.\n");
}

}  // namespace cornerturn::engine
