// The whole call on a plain PyTorch tensor, in one step. A forward and a backward pass over tens of megabytes take the
// GPU less time than the host, where each question to PyTorch runs code that has left the cache. So this asks few.
// Nothing is compiled against PyTorch: its functions come from _torch.py, and tensors are read through DLPack.
#include "bindings.hpp"
#include "exchange_functions.hpp"
#include "problem/problem.hpp"
#include "view.hpp"

namespace cornerturn::python {
namespace {

bool is_true(const nb::object& value) { return PyObject_IsTrue(value.ptr()) != 0; }

class PlainTensors {
 public:
  explicit PlainTensors(const nb::kwargs& hooks)
      : tensor_(hooks["tensor"]),
        parameter_(hooks["parameter"]),
        exchange_(exchange_in(nb::object(hooks["exchange"]))),
        watchers_(nb::cast<nb::tuple>(hooks["watchers"])),
        forward_ad_(hooks["forward_ad"]),
        is_grad_enabled_(hooks["is_grad_enabled"]),
        attach_gradient_(hooks["attach_gradient"]),
        empty_on_host_(hooks["empty_on_host"]),
        empty_on_gpu_(hooks["empty_on_gpu"]),
        current_gpu_(hooks["current_gpu"]),
        stream_of_(hooks["stream_of"]) {}

  [[nodiscard]] nb::object transposed(nb::handle tensor, nb::handle axes, nb::handle threads) const {
    const std::optional<Call> call = prepare(tensor, axes, tensor.attr(dtype_));
    if (!call) return nb::none();
    permute_views(call->src, call->dst, call->order, call->stream, threads);
    if (!is_true(tensor.attr(requires_grad_)) || !is_true(is_grad_enabled_())) return call->result;
    PerAxis inverse = call->order;
    for (std::size_t k = 0; k < inverse.size(); ++k) inverse[call->order[k]] = static_cast<int64_t>(k);
    return attach_gradient_(tensor, nb::make_tuple(call->result, tuple_from(inverse), threads));
  }

  // It records no gradient.
  [[nodiscard]] nb::object converted(nb::handle tensor, nb::handle axes, nb::handle threads, nb::handle dtype,
                                     const Conversion& conversion) const {
    const std::optional<Call> call = prepare(tensor, axes, dtype);
    if (!call) return nb::none();
    convert_views(call->src, call->dst, call->order, call->stream, threads, conversion);
    return call->result;
  }

 private:
  struct Call {
    View src;
    View dst;
    PerAxis order;
    StreamHandle stream;
    nb::object result;
  };

  // Allocates the result, if the tensor is plain.
  [[nodiscard]] std::optional<Call> prepare(nb::handle tensor, nb::handle axes, nb::handle dtype) const {
    nb::dlpack::dltensor described;
    if (!is_plain(tensor, described)) return std::nullopt;
    const bool on_gpu = described.device.device_type == nb::device::cuda::value;
    Call call{dlpack_view(described, on_gpu ? described.device.device_id : host)};
    if (on_gpu && nb::cast<int>(current_gpu_()) != call.src.device) return std::nullopt;

    const std::size_t rank = call.src.layout.shape.size();
    call.order = checked_axes(axes_from(axes, rank), rank);
    call.dst = {0, permuted_layout(call.src.layout, call.order), call.src.device};
    const PerAxis& shape = call.dst.layout.shape;
    call.result = (on_gpu ? empty_on_gpu_ : empty_on_host_)(tuple_from(shape),
                                                            tuple_from(strides_of({shape, {}, 1}, "result")), dtype);
    if (exchange_->describe(call.result.ptr(), &described) != 0) throw nb::python_error();
    call.dst.address = address_of(described.data) + described.byte_offset;
    call.dst.layout.element_bytes = described.dtype.bits * described.dtype.lanes / 8;
    if (on_gpu) call.stream = nb::cast<std::uintptr_t>(stream_of_(call.src.device));
    return call;
  }

  // Whether nothing is watching, and the tensor's bytes are all there is to it.
  bool is_plain(nb::handle tensor, nb::dlpack::dltensor& described) const {
    if (exchange_ == nullptr || !(tensor.type().is(tensor_) || tensor.type().is(parameter_))) return false;
    for (const nb::handle watcher : watchers_) {
      if (is_true(watcher())) return false;
    }
    if (nb::cast<int>(forward_ad_.attr(current_level_)) >= 0) return false;
    // This fails for sparse, nested, quantized and batched tensors. Zero, meta and empty ones have no address.
    if (exchange_->describe(tensor.ptr(), &described) != 0) {
      PyErr_Clear();
      return false;
    }
    const int device = described.device.device_type;
    const nb::dlpack::dtype type = described.dtype;
    const bool is_complex = type.code == static_cast<uint8_t>(nb::dlpack::dtype_code::Complex);
    return described.data != nullptr && (device == nb::device::cpu::value || device == nb::device::cuda::value) &&
           type.bits * type.lanes % 8 == 0 && !is_true(tensor.attr(is_neg_)()) &&
           !(is_complex && is_true(tensor.attr(is_conj_)()));
  }

  nb::object tensor_, parameter_;  // the classes
  const ExchangeFunctions* exchange_;
  nb::tuple watchers_;  // functions that tell whether a transform, a mode or a tracer wants to see each operation
  nb::object forward_ad_, is_grad_enabled_;
  nb::object attach_gradient_;               // (tensor, (result, inverse axes, threads))
  nb::object empty_on_host_, empty_on_gpu_;  // (shape, strides, dtype), on the current device
  nb::object current_gpu_, stream_of_;
  nb::handle dtype_ = interned("dtype"), requires_grad_ = interned("requires_grad"), is_neg_ = interned("is_neg"),
             is_conj_ = interned("is_conj"), current_level_ = interned("_current_level");
};

}  // namespace

void bind_tensors(nb::module_& module) {
  nb::class_<PlainTensors>(module, "PlainTensors")
      .def(nb::init<const nb::kwargs&>())
      .def("transposed", &PlainTensors::transposed, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("converted", &PlainTensors::converted, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace cornerturn::python
