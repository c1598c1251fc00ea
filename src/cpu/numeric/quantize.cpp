// Each 128 x 128 tile is read once, as floats, and both layouts are made from that copy.
#include <vector>

#include "cpu/lookahead.hpp"
#include "cpu/numeric/convert.hpp"
#include "cpu/numeric/number_loops.hpp"
#include "cpu/permute.hpp"
#include "cpu/threads.hpp"
#include "numeric/exact_arithmetic.hpp"

namespace cornerturn::cpu {
namespace {

using namespace numeric;

std::byte* pointer_to(uint64_t address) { return reinterpret_cast<std::byte*>(address); }

void store_float(uint64_t address, uint32_t bits) { std::memcpy(pointer_to(address), &bits, sizeof bits); }

// One thread's buffers. Index 0 is for a tile's rows, and 1 for its columns.
class TileQuantizer {
 public:
  TileQuantizer(const Quantizing& job, float given) : job_(job), given_(given) {}

  void run(Range tiles) {
    const ExactArithmetic exact;
    for (int64_t tile = tiles.begin; tile < tiles.begin + tiles.count; ++tile) {
      matrix_ = tile / job_.blocks_along(1) / job_.blocks_along(0);
      starts_[0] = tile / job_.blocks_along(1) % job_.blocks_along(0) * block_side;
      starts_[1] = tile % job_.blocks_along(1) * block_side;
      for (int k = 0; k < layout_count; ++k) counts_[k] = std::min<int64_t>(block_side, job_.extents[k] - starts_[k]);
      const int32_t largest = read();
      amax_ = std::max(amax_, largest);
      for (int layout = 0; layout < layout_count; ++layout) {
        if (job_.data[layout] == 0) continue;
        choose_multipliers(layout, largest);
        write(layout);
      }
    }
  }

  [[nodiscard]] int32_t amax() const { return amax_; }

 private:
  // Returns the tile's largest magnitude.
  int32_t read() {
    const int bytes = bytes_of(job_.from);
    uint64_t src = job_.src + matrix_ * job_.batch_stride_bytes + starts_[0] * job_.pitch_bytes + starts_[1] * bytes;
    std::fill_n(largest_[1], block_side, 0);
    for (int64_t row = 0; row < counts_[0]; ++row, src += job_.pitch_bytes) {
      for (int ahead = 0; ahead < block_side * bytes; ahead += line_bytes) prefetch(src + block_side * bytes + ahead);
      loops_.read(job_.from, pointer_to(src), values_[row], counts_[1], 1, -0.0F, false);
      largest_[0][row] = take_magnitudes(values_[row], largest_[1], counts_[1]);
    }
    return *std::max_element(largest_[0], largest_[0] + counts_[0]);
  }

  void choose_multipliers(int layout, int32_t largest) {
    const bool by_rows = job_.block == ScaleBlock::row_128;
    const bool given = job_.block == ScaleBlock::whole_tensor;
    std::fill_n(multipliers_, block_side, given ? given_ : job_.multiplier_for(largest));
    for (int64_t k = 0; !given && k < (by_rows ? counts_[layout] : 1); ++k) {
      if (by_rows) multipliers_[k] = job_.multiplier_for(largest_[layout][k]);
      store_float(job_.scale_address(layout, matrix_, starts_[layout] + k, starts_[1 - layout]),
                  stored_scale(multipliers_[k]));
    }
  }

  // The transposed layout comes last, so it may scale the values where they are.
  void write(int layout) {
    const int64_t pitch = job_.extents[1 - layout];
    const uint64_t dst = job_.data_address(layout, matrix_, starts_[layout], starts_[1 - layout]);
    for (int64_t row = 0; row < counts_[0]; ++row) {
      for (const int ahead : {0, block_side / 2, block_side - 1}) prefetch(dst + row * pitch + ahead);
      const auto* values = reinterpret_cast<const std::byte*>(values_[row]);
      if (layout == 0) {
        loops_.read(f32, values, scaled_, counts_[1], multipliers_[row], -0.0F, false);
        values = reinterpret_cast<const std::byte*>(scaled_);
      } else {
        loops_.apply(values_[row], multipliers_, nullptr, counts_[1]);
      }
      loops_.write(job_.to, values, codes_[row], counts_[1]);
    }
    const Axes axes{{counts_[0], block_side, layout == 0 ? pitch : 1}, {counts_[1], 1, layout == 0 ? 1 : pitch}};
    permute(simplify(axes, 1), codes_[0], pointer_to(dst), 1, tuning_);
  }

  const Quantizing& job_;
  float given_;
  NumberLoops<float> loops_ = number_loops<float>();
  Tuning tuning_ = machine_tuning();
  int32_t amax_ = 0;
  int64_t matrix_ = 0;
  int64_t starts_[layout_count] = {};
  int64_t counts_[layout_count] = {};
  alignas(line_bytes) float values_[block_side][block_side];
  int32_t largest_[layout_count][block_side];
  float multipliers_[block_side];
  float scaled_[block_side];
  std::byte codes_[block_side][block_side];
};

}  // namespace

void quantize(const Quantizing& job, int threads) {
  float given = job.multiplier;
  if (job.multiplier_address != 0) std::memcpy(&given, pointer_to(job.multiplier_address), sizeof given);
  const int64_t bytes = job.batch * job.extents[0] * job.extents[1] * bytes_of(job.from);
  const int count = threads_for(bytes, threads, machine_tuning().thread_start_bytes);
  std::vector<std::unique_ptr<TileQuantizer>> quantizers(count);
  for (auto& quantizer : quantizers) quantizer = std::make_unique<TileQuantizer>(job, given);
  share_out(job.tiles(), count, [&](Range tiles, int thread) { quantizers[thread]->run(tiles); });
  if (job.block != ScaleBlock::whole_tensor) return;
  const ExactArithmetic exact;
  int32_t amax = 0;
  for (const auto& quantizer : quantizers) amax = std::max(amax, quantizer->amax());
  if (job.amax != 0) store_float(job.amax, stored_amax(amax));
  for (const uint64_t scale : job.scales) {
    if (scale != 0) store_float(scale, stored_scale(given));
  }
}

}  // namespace cornerturn::cpu
