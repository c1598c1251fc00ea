// Converting and quantising, on views.
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "bindings.hpp"
#include "engine/converting.hpp"
#include "problem/element_types.hpp"
#include "view.hpp"

namespace cornerturn::python {
namespace {

NumberType type_from(std::string_view name) {
  const std::optional<NumberType> type = numeric::find_number_type(name);
  if (!type) throw nb::type_error(numeric::not_convertible(name).c_str());
  return *type;
}

// A number, or an array's address and the axis along which it varies.
Coefficient coefficient_from(nb::handle given) {
  if (nb::isinstance<nb::tuple>(given)) {
    return Coefficient::array(reinterpret_cast<const void*>(nb::cast<std::uintptr_t>(given[0])),
                              nb::cast<std::optional<int>>(given[1]));
  }
  const auto number = nb::cast<std::complex<double>>(given);
  return {number.real(), number.imag()};
}

// The last three arguments are as for permute_in_place.
void convert_anywhere(const View& src, const View& dst, nb::handle axes, StreamHandle stream, nb::handle threads,
                      const Conversion& conversion, std::optional<std::size_t> max_workspace_bytes, nb::handle allocate,
                      nb::list moved) {
  convert_views(src, dst, axes_from(axes, src.layout.shape.size()), stream, threads, conversion,
                {.max_workspace_bytes = max_workspace_bytes}, allocate);
  moved.append(true);
}

void quantize_view(const View& src, std::string_view from, std::string_view to, int block, bool power_of_two,
                   nb::handle scale, const nb::tuple& addresses, StreamHandle stream, nb::handle threads) {
  const Target target = target_for(src, src, stream, threads);
  const Quantization quantization{type_from(from), type_from(to), static_cast<ScaleBlock>(block), power_of_two,
                                  coefficient_from(scale)};
  const auto at = [&](int k) { return reinterpret_cast<float*>(nb::cast<std::uintptr_t>(addresses[k])); };
  const Quantized results{at(0), at(1), at(2), at(3), at(4)};
  const nb::gil_scoped_release released;
  engine::quantize(target, src.data(), src.layout, results, quantization);
}

}  // namespace

void convert_views(const View& src, const View& dst, const PerAxis& axes, StreamHandle stream, nb::handle threads,
                   const Conversion& conversion, const InPlaceOptions& options, nb::handle allocate) {
  const Target target = target_for(src, dst, stream, threads);
  const numeric::Converting problem = numeric::make_converting(src.layout, dst.layout, axes, conversion);
  const nb::gil_scoped_release released;
  engine::convert(target, problem, src.data(), dst.data(), options, lender_of(allocate));
}

void bind_numeric(nb::module_& module) {
  const nb::arg value;
  const auto or_none = nb::arg().none();
  nb::class_<Conversion>(module, "Conversion")
      .def("__init__", [](Conversion* self, std::string_view from, std::string_view to, nb::handle scale,
                          nb::handle shift, nb::handle beta, bool conjugate) {
        new (self) Conversion{type_from(from),         type_from(to),          coefficient_from(scale),
                              coefficient_from(shift), coefficient_from(beta), conjugate};
      });
  module.def("number_type", [](std::string_view name) { return numeric::name_of(type_from(name)); });
  module.def("number_format", [](std::string_view name) {
    const ElementType& type = *type_named(numeric::name_of(type_from(name)));
    return nb::make_tuple(type.dlpack_code, type.bits, std::string_view(&type.npy_kind, 1));
  });
  module.def("convert", convert_anywhere, value, value, or_none, or_none, or_none, value, or_none, value, value);
  module.def("quantize", quantize_view, value, value, value, value, value, value, value, or_none, or_none);
}

}  // namespace cornerturn::python
