// Where an array of any library lies. The Python side keeps the array alive while it uses a view.
#pragma once

#include <cornerturn/cornerturn.hpp>
#include <functional>
#include <optional>

#include "arguments.hpp"

namespace nanobind::dlpack {
struct dltensor;
}

namespace cornerturn::python {

inline constexpr int host = -1;

struct View {
  std::uintptr_t address;
  Layout layout;
  int device;  // a GPU's number, or `host`

  [[nodiscard]] void* data() const { return reinterpret_cast<void*>(address); }
};

// Reads a NumPy array through its C-level array interface, which needs no NumPy header and serves every type.
View numpy_view(nb::handle array);

// `strides` count units of `unit_bytes`. None means dense and row-major.
View strided_view(std::uintptr_t address, nb::handle shape, nb::handle strides, int64_t unit_bytes,
                  int64_t element_bytes, int device);

// For elements of whole bytes.
View dlpack_view(const nb::dlpack::dltensor& tensor, int device);

// A stream's handle, where the work is for the GPU.
using StreamHandle = std::optional<std::uintptr_t>;

// The GPU if either array is there, or if there is a stream.
Target target_for(const View& src, const View& dst, StreamHandle stream, nb::handle threads);

// `allocate(bytes)` returns the address of GPU memory that outlives the call, or None to leave that to us.
std::function<std::byte*(int64_t)> lender_of(nb::handle allocate);

void permute_views(const View& src, const View& dst, const PerAxis& axes, StreamHandle stream, nb::handle threads);
// `allocate` lends a workspace, in place.
void convert_views(const View& src, const View& dst, const PerAxis& axes, StreamHandle stream, nb::handle threads,
                   const Conversion& conversion, const InPlaceOptions& options = {}, nb::handle allocate = {});

}  // namespace cornerturn::python
