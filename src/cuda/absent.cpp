// The GPU back end of a build without CUDA: no devices, and a clear refusal of everything else.
#include "cuda/absent.hpp"

#include "cuda/device.hpp"
#include "cuda/list.hpp"
#include "cuda/numeric.hpp"
#include "cuda/packed_values.hpp"
#include "cuda/permute.hpp"

namespace cornerturn::cuda {

int device_count() noexcept { return 0; }
int resolve_device(int /*device*/) { refuse(); }
const GpuFacts& facts_of(int /*device*/) { refuse(); }
std::string name_of(int /*device*/) { refuse(); }
DeviceScope::DeviceScope(int /*device*/) { refuse(); }
DeviceScope::~DeviceScope() {}
std::byte* device_address(const void* /*pointer*/, const char* /*role*/) { refuse(); }
std::byte* allocate_in_order(int64_t /*bytes*/, Stream /*stream*/, void* /*pool*/) { refuse(); }
void free_in_order(std::byte* /*data*/, Stream /*stream*/) noexcept {}
OwnedBytes allocate_on_device(int64_t /*bytes*/, const char* /*purpose*/) { refuse(); }
OwnedBytes allocate_pinned(int64_t /*bytes*/, const char* /*purpose*/) { refuse(); }
int device_of(const void* /*pointer*/) { refuse(); }
std::size_t free_bytes() { refuse(); }
void copy_async(void* /*dst*/, const void* /*src*/, std::size_t /*bytes*/, Stream /*stream*/) { refuse(); }
void synchronize(Stream /*stream*/) { refuse(); }

void convert_tiles(const ConvertingPlan& /*plan*/, const numeric::Converting& /*problem*/, uint64_t /*src*/,
                   uint64_t /*dst*/, Stream /*stream*/) {
  refuse();
}
void convert_elements(const numeric::Converting& /*problem*/, uint64_t /*src*/, uint64_t /*dst*/, Stream /*stream*/) {
  refuse();
}
void quantize_tiles(const numeric::Quantizing& /*job*/, Stream /*stream*/, int64_t /*most_panel_tiles*/) { refuse(); }
void load_convert_tiles() { refuse(); }
void load_convert_elements() { refuse(); }
void load_quantize_tiles() { refuse(); }

void move_list(const ListLaunch& /*launch*/, const std::optional<Conversion>& /*conversion*/, int /*threads*/,
               Stream /*stream*/) {
  refuse();
}
void load_move_list() { refuse(); }
void transpose_packed(const PackedTiles& /*tiles*/, const packed::Packing& /*packing*/, uint64_t /*src*/,
                      uint64_t /*dst*/, Stream /*stream*/) {
  refuse();
}
void gather_packed(const packed::Packing& /*packing*/, uint64_t /*src*/, uint64_t /*dst*/, Stream /*stream*/) {
  refuse();
}
void finish_packed_rows(const packed::Packing& /*packing*/, uint64_t /*src*/, uint64_t /*dst*/, Stream /*stream*/) {
  refuse();
}
void load_transpose_packed() { refuse(); }
void load_gather_packed() { refuse(); }

void load_kernels() { refuse(); }
void run(const GpuPlan& /*plan*/, const Problem& /*problem*/, const std::byte* /*src*/, std::byte* /*dst*/,
         Stream /*stream*/) {
  refuse();
}
void run_in_place(const InPlacePlan& /*plan*/, const std::vector<GpuPass>& /*passes*/, std::byte* /*data*/,
                  std::byte* /*workspace*/, int /*device*/, Stream /*stream*/) {
  refuse();
}

}  // namespace cornerturn::cuda
