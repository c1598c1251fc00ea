// Quantises a 128 x 128 tile into both layouts, from one read.
// Mapping: each thread keeps an 8 x 8 patch of the source in registers, 16 patches across. Its rows' and columns'
//          largest magnitudes meet in shared memory, where one thread for each of the 256 lines finds a multiplier.
//          Each layout's bytes then pass through an image in shared memory, and leave as aligned 16-byte vectors.
// Banks:   an image's pitch is an odd multiple of 8 bytes, and every eighth row gets 8 more, which spreads both a
//          patch's rows and its columns.
// Edges:   what lies outside the matrix counts as zero, and is not stored. Misaligned rows are loaded in 4-byte words.
//          Where a layout's rows are misaligned, neighbouring tiles share sectors. Tiles go across a panel and then
//          down, so that neighbours run close together, and those that do not run at once prefetch the sector.
// Scratch: none.
#include "base/division.hpp"
#include "base/text.hpp"
#include "cuda/gather.cuh"
#include "cuda/numeric.hpp"
#include "cuda/packed.cuh"

namespace cornerturn::cuda {
namespace {

using numeric::block_side;
using numeric::layout_count;
using numeric::Quantizing;

constexpr int patch_side = 8;
constexpr int patches_across = block_side / patch_side;
constexpr int quantize_threads = patches_across * patches_across;

// Shared memory: two words for each line, then the images. Before the first is written, the maxima use its place.
constexpr int lines_bytes = layout_count * block_side * 4;
constexpr int maxima_pitch_bytes = 4 * block_side + 16;
CORNERTURN_ANYWHERE constexpr int image_row(int row) { return row * (block_side + 8) + row / patch_side * 8; }
constexpr int image_bytes = image_row(block_side);
constexpr int quantize_shared_bytes = 2 * lines_bytes + layout_count * image_bytes;
static_assert(layout_count * patches_across * maxima_pitch_bytes <= image_bytes);

CORNERTURN_DEVICE int largest_at(int layout, int line) { return 4 * (layout * block_side + line); }
CORNERTURN_DEVICE int multiplier_at(int layout, int line) { return lines_bytes + largest_at(layout, line); }
CORNERTURN_DEVICE int image_at(int layout) { return 2 * lines_bytes + layout * image_bytes; }
CORNERTURN_DEVICE int maximum_at(int layout, int patch, int line) {
  return image_at(0) + (layout * patches_across + patch) * maxima_pitch_bytes + 4 * line;
}

struct QuantizeTiles {
  Quantizing job;
  Divisor panel_tiles;  // across one
  Divisor tiles_down;
  Divisor panels;
  bool aligned;  // every source row starts at a multiple of 16 bytes
};

// Index 0 is for rows, and 1 for columns.
struct Place {
  int64_t matrix;
  int64_t starts[layout_count];
  int counts[layout_count];
  int patch[layout_count];
};

CORNERTURN_DEVICE Place place_of_thread(const QuantizeTiles& tiles) {
  uint32_t index = block_index();
  Place place;
  const uint32_t within_panel = tiles.panel_tiles.take_digit(index);
  place.starts[0] = int64_t{tiles.tiles_down.take_digit(index)} * block_side;
  place.starts[1] = int64_t{tiles.panels.take_digit(index) * tiles.panel_tiles.value + within_panel} * block_side;
  place.matrix = index;
  CORNERTURN_UNROLL
  for (int k = 0; k < layout_count; ++k) {
    const int64_t left = tiles.job.extents[k] - place.starts[k];
    place.counts[k] = static_cast<int>(left < block_side ? left : block_side);
  }
  place.patch[0] = thread_index() / patches_across;
  place.patch[1] = thread_index() % patches_across;
  return place;
}

template <NumberType from>
struct Patch {
  static constexpr int element_bytes = numeric::bytes_of(from);
  using Row = Packed<patch_side * element_bytes>;
  Row rows[patch_side];

  [[nodiscard]] CORNERTURN_DEVICE float at(int row, int col) const { return value_at<from, float>(rows[row], col); }

  CORNERTURN_DEVICE void load(const QuantizeTiles& tiles, const Place& place) {
    const Quantizing& job = tiles.job;
    const int64_t col = place.starts[1] + place.patch[1] * patch_side;
    const int rows_left = place.counts[0] - place.patch[0] * patch_side;
    const int64_t cols_left = job.extents[1] - col;
    const Address first = job.src + place.matrix * job.batch_stride_bytes + col * element_bytes +
                          (place.starts[0] + place.patch[0] * patch_side) * job.pitch_bytes;
    if (tiles.aligned && cols_left >= patch_side) {
      CORNERTURN_UNROLL
      for (int k = 0; k < patch_side; ++k)
        rows[k] = k < rows_left ? load_global<Row>(first + k * job.pitch_bytes) : Row{};
    } else if (element_bytes == 2 && col > 0 && cols_left > patch_side && rows_left >= patch_side) {
      CORNERTURN_UNROLL
      for (int k = 0; k < patch_side; ++k) load_in_words(first + k * job.pitch_bytes, rows[k]);
    } else {
      CORNERTURN_UNROLL
      for (int k = 0; k < patch_side; ++k) {
        const int count = k >= rows_left ? 0 : static_cast<int>(cols_left < patch_side ? cols_left : patch_side);
        load_in_elements(first + k * job.pitch_bytes, count, rows[k]);
      }
    }
  }

  // Reads up to one element on either side.
  static CORNERTURN_DEVICE void load_in_words(Address address, Row& row) {
    const bool shifted = address % 4 != 0;
    address -= address % 4;
    uint32_t words[5];
    CORNERTURN_UNROLL
    for (int k = 0; k < 5; ++k) words[k] = k < 4 || shifted ? load_global<uint32_t>(address + 4 * k) : 0;
    CORNERTURN_UNROLL
    for (int k = 0; k < 4; ++k) row.parts[k] = pick_bytes(words[k], words[k + 1], shifted ? 0x5432 : 0x3210);
  }

  static CORNERTURN_DEVICE void load_in_elements(Address address, int count, Row& row) {
    row = {};
    CORNERTURN_UNROLL
    for (int k = 0; k < patch_side; ++k) {
      const uint32_t bits = k < count ? load_global<numeric::Bits<from>>(address + k * element_bytes) : 0;
      row.parts[k * element_bytes / 4] |= bits << k * element_bytes % 4 * 8;
    }
  }

  CORNERTURN_DEVICE void forget_values() {
    CORNERTURN_UNROLL
    for (Row& row : rows) {
      CORNERTURN_UNROLL
      for (uint32_t& part : row.parts) forget_derived(part);
    }
  }
};

CORNERTURN_DEVICE int32_t larger(int32_t a, int32_t b) { return a > b ? a : b; }

// Element `k` of line `line` of a patch, in one layout.
template <int layout, NumberType from>
CORNERTURN_DEVICE float along(const Patch<from>& patch, int line, int k) {
  return layout == 0 ? patch.at(line, k) : patch.at(k, line);
}

template <int layout, NumberType from>
CORNERTURN_DEVICE void store_maxima(Patch<from>& patch, const Place& place) {
  patch.forget_values();
  Packed<4 * patch_side> maxima{};
  CORNERTURN_UNROLL
  for (int line = 0; line < patch_side; ++line) {
    CORNERTURN_UNROLL
    for (int k = 0; k < patch_side; ++k) {
      maxima.parts[line] = larger(maxima.parts[line], numeric::magnitude(along<layout>(patch, line, k)));
    }
  }
  store_shared(maximum_at(layout, place.patch[1 - layout], place.patch[layout] * patch_side), maxima);
}

// Each thread has one line of one layout. Where the whole tile has one scale, the rows' maxima serve both layouts.
CORNERTURN_DEVICE void find_multipliers(const Quantizing& job, const Place& place) {
  const int layout = thread_index() / block_side;
  const int line = thread_index() % block_side;
  const bool by_rows = job.block == ScaleBlock::row_128;
  const bool wanted = job.data[layout] != 0;
  int32_t largest = 0;
  if (by_rows ? wanted : layout == 0) {
    CORNERTURN_UNROLL
    for (int k = 0; k < patches_across; ++k)
      largest = larger(largest, load_shared<int32_t>(maximum_at(layout, k, line)));
  }
  if (!by_rows) {
    if (layout == 0) store_shared(largest_at(0, line), largest);
    sync_block();
    if (thread_index() < patches_across) {
      const auto band = load_shared<Packed<4 * patch_side>>(largest_at(0, line * patch_side));
      CORNERTURN_UNROLL
      for (const uint32_t part : band.parts) largest = larger(largest, part);
      store_shared(largest_at(1, line), largest);
    }
    sync_block();
    const auto bands = load_shared<Packed<4 * patches_across>>(largest_at(1, 0));
    CORNERTURN_UNROLL
    for (const uint32_t part : bands.parts) largest = larger(largest, part);
  }
  float multiplier = job.multiplier;
  if (job.block == ScaleBlock::whole_tensor) {
    if (job.multiplier_address != 0) multiplier = load_global<float>(job.multiplier_address);
    if (thread_index() == 0 && job.amax != 0) raise_global(job.amax, numeric::stored_amax(largest));
    if (line == 0 && block_index() == 0 && job.scales[layout] != 0) {
      store_global(job.scales[layout], numeric::stored_scale(multiplier));
    }
  } else {
    multiplier = job.multiplier_for(largest);
    const int64_t row = layout == 0 ? place.starts[0] : place.starts[1];
    const int64_t col = layout == 0 ? place.starts[1] : place.starts[0];
    if (wanted && (by_rows ? row + line < job.extents[layout] : line == 0)) {
      store_global(job.scale_address(layout, place.matrix, row + line, col), numeric::stored_scale(multiplier));
    }
  }
  store_shared(multiplier_at(layout, line), multiplier);
}

template <int layout, NumberType from>
CORNERTURN_DEVICE void store_image(Patch<from>& patch, NumberType to, const Place& place) {
  patch.forget_values();
  const int first_line = place.patch[layout] * patch_side;
  const int image = image_at(layout) + image_row(first_line) + place.patch[1 - layout] * patch_side;
  const auto multipliers = load_shared<Packed<4 * patch_side>>(multiplier_at(layout, first_line));
  CORNERTURN_UNROLL
  for (int line = 0; line < patch_side; ++line) {
    float values[patch_side];
    CORNERTURN_UNROLL
    for (int k = 0; k < patch_side; ++k) {
      values[k] = numeric::times(along<layout>(patch, line, k), piece_of<float>(multipliers, line));
    }
    store_shared(image + image_row(line),
                 to == numeric::e4m3 ? pack<numeric::e4m3>(values) : pack<numeric::e5m2>(values));
  }
}

// Eight lanes take a row's whole vectors. Then sixteen take the bytes before and after those.
template <int layout>
CORNERTURN_DEVICE void write_image(const Quantizing& job, const Place& place) {
  constexpr int lanes = block_side / 16;
  const int length = place.counts[1 - layout];
  const int64_t pitch = job.extents[1 - layout];
  const Address first = job.data_address(layout, place.matrix, place.starts[layout], place.starts[1 - layout]);
  CORNERTURN_UNROLL
  for (int round = 0; round < block_side * lanes / quantize_threads; ++round) {
    const int row = thread_index() / lanes + round * (quantize_threads / lanes);
    const Address address = first + row * pitch;
    const int position = static_cast<int>(-address % 16) + 16 * (thread_index() % lanes);
    if (row < place.counts[layout] && position + 16 <= length) {
      store_global(address + position, load_shifted(shared_address(image_at(layout) + image_row(row) + position)));
    }
  }
  if ((first | pitch | length) % 16 == 0) return;
  // A thread's rows are 16 apart, so they are aligned alike.
  const int first_row = thread_index() / 16;
  const int head = std::min(static_cast<int>(-(first + first_row * pitch) % 16), length);
  const int ends = head + (length - head) % 16;
  CORNERTURN_NO_UNROLL
  for (int k = thread_index() % 16; k < ends; k += 16) {
    const int byte = k < head ? k : length - ends + k;
    CORNERTURN_UNROLL
    for (int round = 0; round < block_side / 16; ++round) {
      const int row = first_row + round * 16;
      if (row >= place.counts[layout]) break;
      store_global(first + row * pitch + byte, load_shared<uint8_t>(image_at(layout) + image_row(row) + byte));
    }
  }
}

template <int layout>
CORNERTURN_DEVICE void prefetch_shared_sectors(const Quantizing& job, const Place& place) {
  const int line = thread_index() - layout * block_side;
  if (job.data[layout] == 0 || line < 0 || line >= place.counts[layout]) return;
  const Address start = job.data_address(layout, place.matrix, place.starts[layout] + line, place.starts[1 - layout]);
  if (start % 32 != 0) prefetch_sector(start);
}

template <NumberType from>
CORNERTURN_RESIDENT_KERNEL(quantize_threads, from == numeric::f32 ? 2 : 3)
quantize_tiles_kernel(CORNERTURN_ARGUMENTS(QuantizeTiles) tiles) {
  const Quantizing& job = tiles.job;
  const bool by_rows = job.block == ScaleBlock::row_128;
  const Place place = place_of_thread(tiles);
  if (place.starts[1] > 0 && place.counts[1] <= 0) return;  // past the end of the last panel
  follow_earlier_work();
  Patch<from> patch;
  patch.load(tiles, place);
  if (!by_rows || job.data[0] != 0) store_maxima<0>(patch, place);
  if (by_rows && job.data[1] != 0) store_maxima<1>(patch, place);
  if (tiles.panels.value > 1) prefetch_shared_sectors<0>(job, place);
  prefetch_shared_sectors<1>(job, place);
  sync_block();
  find_multipliers(job, place);
  sync_block();
  if (job.data[0] != 0) store_image<0>(patch, job.to, place);
  if (job.data[1] != 0) store_image<1>(patch, job.to, place);
  sync_block();
  if (job.data[0] != 0) write_image<0>(job, place);
  if (job.data[1] != 0) write_image<1>(job, place);
}

auto kernel_for(NumberType from) {
  return from == numeric::bf16  ? quantize_tiles_kernel<numeric::bf16>
         : from == numeric::f16 ? quantize_tiles_kernel<numeric::f16>
                                : quantize_tiles_kernel<numeric::f32>;
}

}  // namespace

void quantize_tiles(const Quantizing& job, Stream stream, int64_t most_panel_tiles) {
  // An empty tensor still has a scale, which one block writes.
  if (job.tiles() == 0 && job.block != ScaleBlock::whole_tensor) return;
  const int64_t down = std::max<int64_t>(1, job.blocks_along(0));
  const int64_t across = std::max<int64_t>(1, job.blocks_along(1));
  const int64_t panels = ceil_div(across, most_panel_tiles);
  const int64_t panel_tiles = ceil_div(across, panels);
  const int64_t blocks = std::max<int64_t>(1, job.batch) * panels * down * panel_tiles;
  if (blocks > INT32_MAX) {
    fail(ErrorCode::overflow, "the source needs ", blocks, " tiles of 128 x 128, and the GPU takes up to ", INT32_MAX,
         " in one call; quantise it in parts");
  }
  if (job.amax != 0) clear_async(job.amax, sizeof(float), stream);
  QuantizeTiles tiles{job, Divisor::of(panel_tiles), Divisor::of(down), Divisor::of(panels),
                      (job.src | job.pitch_bytes | job.batch_stride_bytes) % 16 == 0};
  launch_kernel(kernel_for(job.from), {blocks, quantize_threads, quantize_shared_bytes, job.amax == 0}, stream, tiles);
}

void load_quantize_tiles() {
  for (const NumberType from : {numeric::bf16, numeric::f16, numeric::f32}) load_kernel(kernel_for(from));
}

}  // namespace cornerturn::cuda
