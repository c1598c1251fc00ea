"""PyTorch tensors.

A plain tensor goes straight to the library, and gets its gradient attached afterwards. Under forward mode and
torch.func it goes through an autograd function, and while it is traced through the operator cornerturn::transpose. A
tensor that stands for something other than one block of memory, such as a DTensor, is left to PyTorch's own copy.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch.autograd import forward_ad

from . import _core, _torch_lists
from ._arguments import HOST, Axes
from ._conversion import Conversion, number_type
from ._list_call import ListCall
from ._operand import Operand
from ._torch_converting import convert_now, converted
from ._torch_packed import repacked

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_TYPE_KINDS = frozenset((type(None), str, torch.dtype))
_NUMBER_KINDS = frozenset((type(None), int, float))
_is_compiling = torch.compiler.is_compiling
_is_dynamo_compiling = torch.compiler.is_dynamo_compiling
_is_transformed = torch._C._are_functorch_transforms_active
_dispatch_modes = torch._C._len_torch_dispatch_stack
_is_jit_tracing = getattr(torch._C, "_is_tracing", lambda: False)
_is_grad_enabled = torch.is_grad_enabled
_has_storage = torch._C._has_storage
_functorch = torch._C._functorch
# The public way builds a Stream object, which takes longer than a launch.
_raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", lambda gpu: torch.cuda.current_stream(gpu).cuda_stream)


def _device_of(tensor: Any) -> int:
    if tensor.layout is not torch.strided or tensor.is_quantized or tensor.is_nested:
        raise TypeError("sparse, nested and quantized tensors are not strided arrays; pass an ordinary dense tensor")
    if tensor.is_cuda:
        return int(tensor.get_device())
    if tensor.is_cpu:
        return HOST
    raise ValueError(f"the tensor is on {tensor.device}; move it to the CPU or a CUDA device")


def _is_bare(tensor: Any) -> bool:
    """Whether this is a tensor whose bytes, if it has any, are all there is to it."""
    if type(tensor) not in _PLAIN_TYPES or not _has_storage(tensor):
        return False
    return not (tensor.is_conj() or tensor.is_neg())


def _is_stand_in(tensor: Any) -> bool:
    """Whether the tensor is made of others, as a DTensor is, or is a zero or a batch that autograd has made up."""
    if hasattr(type(tensor), "__tensor_flatten__"):
        return not tensor.is_nested
    return bool(tensor._is_zerotensor() or _functorch.is_legacy_batchedtensor(tensor))


def _is_functionalized() -> bool:
    """That transform has no rule for autograd functions."""
    return any(level.key() == _functorch.TransformType.Functionalize for level in _functorch.get_interpreter_stack())


def _is_frozen(tensor: Any) -> bool:
    return bool(tensor.is_inference() and not torch.is_inference_mode_enabled())


def _view(tensor: Any, device: int) -> _core.View:
    size = tensor.element_size()
    return _core.strided_view(tensor.data_ptr(), tensor.shape, tensor.stride(), size, size, device)


def _move(tensor: Any, axes: Axes, threads: int | None = None) -> Any:
    device = _device_of(tensor)
    if tensor.is_conj() and not tensor.is_neg() and tensor.dtype in (torch.complex64, torch.complex128):
        return convert_now(tensor, axes, None, None, None, False, threads)
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    src = _view(tensor, device)
    shape = src.permuted_shape(axes)
    result = tensor.new_empty(shape)
    stream = None if device == HOST else _raw_stream(device)
    _core.permute(src, src.dense_like(result.data_ptr(), shape), axes, stream, threads)
    return result


def _copy_by_pytorch(tensor: Any, axes: Sequence[int]) -> Any:
    return tensor.permute(axes).clone(memory_format=torch.contiguous_format)


def _inverse(axes: Sequence[int]) -> tuple[int, ...]:
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


def _keep_arguments(ctx: Any, inputs: tuple[Any, Sequence[int], int | None], output: Any) -> None:
    _, ctx.axes, ctx.threads = inputs


def _backward(ctx: Any, gradient: Any) -> tuple[Any, None, None]:
    return _transposed(gradient, _inverse(ctx.axes), ctx.threads), None, None


def _batched(info: Any, in_dims: tuple[int, ...], tensor: Any, axes: Sequence[int], threads: int | None = None) -> Any:
    batch = in_dims[0]
    return _transposed(tensor, (batch, *(axis + (axis >= batch) for axis in axes)), threads), 0


def _fake(tensor: Any, axes: Sequence[int], threads: int | None) -> Any:
    return tensor.new_empty(tensor.permute(axes).shape)


_library = torch.library.Library("cornerturn", "DEF")
_library.define("transpose(Tensor a, int[] axes, int? threads) -> Tensor", tags=torch.Tag.pt2_compliant_tag)
_library.impl("transpose", _move, "CompositeExplicitAutograd")
_operator = torch.ops.cornerturn.transpose.default
torch.library.register_fake(_operator, _fake, lib=_library)
torch.library.register_autograd(_operator, _backward, setup_context=_keep_arguments, lib=_library)
torch.library.register_vmap(_operator, _batched, lib=_library)


def _move_or_trace(tensor: Any, axes: Axes, threads: int | None) -> Any:
    if _is_stand_in(tensor):  # A transform may have unwrapped one.
        return _copy_by_pytorch(tensor, _core.checked_axes(axes, tensor.dim()))
    if type(tensor) not in _PLAIN_TYPES or tensor.is_meta or _dispatch_modes() or _is_jit_tracing():
        return _operator(tensor, _core.checked_axes(axes, tensor.dim()), threads)
    return _move(tensor, axes, threads)


class Transpose(torch.autograd.Function):  # type: ignore[misc]
    """Unlike an operator's registered gradient, this serves forward mode and torch.func too."""

    forward = staticmethod(_move_or_trace)
    setup_context = staticmethod(_keep_arguments)
    backward = staticmethod(_backward)
    vmap = staticmethod(_batched)

    @staticmethod
    def jvp(ctx: Any, tangent: Any, *_: None) -> Any:
        return _transposed(tangent, ctx.axes, ctx.threads)


class Transposed(torch.autograd.Function):  # type: ignore[misc]
    """Attaches the gradient to a result that is already made. With `setup_context`, a call costs ten times as much."""

    @staticmethod
    def forward(ctx: Any, tensor: Any, made: tuple[Any, Axes, int | None]) -> Any:
        result, ctx.inverse_axes, ctx.threads = made
        return result

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        return _transposed(gradient, ctx.inverse_axes, ctx.threads), None


# The engine calls this, which would otherwise look for `backward` each time. Every step shows in a small backward pass.
Transposed._backward_cls.apply = Transposed.backward


def _allocator(kind: str) -> Any:
    """What compiled graphs allocate with, on the current device. It skips the dispatcher, and so most of the time."""

    def public(shape: Any, strides: Any, dtype: Any) -> Any:
        return torch.empty_strided(shape, strides, dtype=dtype, device=kind)

    return getattr(torch._C._dynamo.guards, f"_empty_strided_{kind}", public)


_plain_tensors = _core.PlainTensors(
    tensor=torch.Tensor,
    parameter=torch.nn.Parameter,
    exchange=getattr(torch.Tensor, "__dlpack_c_exchange_api__", None),
    watchers=(_is_transformed, _dispatch_modes, _is_jit_tracing),
    forward_ad=forward_ad,
    is_grad_enabled=_is_grad_enabled,
    attach_gradient=super(torch.autograd.Function, Transposed).apply,  # Function.apply only adds what torch.func needs.
    empty_on_host=_allocator("cpu"),
    empty_on_gpu=_allocator("cuda"),
    current_gpu=getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device),
    stream_of=_raw_stream,
)
_transposed_if_plain = _plain_tensors.transposed


def _transposed(tensor: Any, axes: Axes, threads: int | None) -> Any:
    if not _is_dynamo_compiling() and (result := _transposed_if_plain(tensor, axes, threads)) is not None:
        return result
    if _is_compiling():
        rank = tensor.dim()
        order = range(rank)[::-1] if axes is None else [int(axis) for axis in axes]
        order = [axis + rank if -rank <= axis < 0 else axis for axis in order]
        is_made_of_others = hasattr(type(tensor), "__tensor_flatten__")
        return _copy_by_pytorch(tensor, order) if is_made_of_others else _operator(tensor, order, threads)
    if _is_stand_in(tensor) or (_is_transformed() and _is_functionalized()):
        return _copy_by_pytorch(tensor, _core.checked_axes(axes, tensor.dim()))
    is_recorded = tensor.requires_grad and _is_grad_enabled()
    if (is_recorded or forward_ad._current_level >= 0 or _is_transformed()) and not _is_jit_tracing():
        return Transpose.apply(tensor, _core.checked_axes(axes, tensor.dim()), threads)
    return _move_or_trace(tensor, axes, threads)


@cache
def _real_types(own: Any, dtype: Any) -> tuple[str, str, Any] | None:
    """The names of both, and the result's type."""
    source, result = number_type(own), number_type(own if dtype is None else dtype)
    return None if "complex" in source + result else (source, result, getattr(torch, result))


def _converted_if_plain(tensor: Any, axes: Axes, threads: int | None, conversion: Conversion) -> Any:
    """The usual call, between real types with numbers for coefficients, in a sixth of the general one's time."""
    dtype, scale, shift, conjugate, beta, _ = conversion
    if type(dtype) not in _TYPE_KINDS or not _NUMBER_KINDS.issuperset((type(scale), type(shift), type(beta))):
        return None
    if beta != 0 or conjugate is not False or (tensor.requires_grad and _is_grad_enabled()):
        return None
    if (types := _real_types(tensor.dtype, dtype)) is None:
        return None
    checked = _core.Conversion(*types[:2], 1 if scale is None else scale, 0 if shift is None else shift, 0, False)
    return _plain_tensors.converted(tensor, axes, threads, types[2], checked)


def _converted(array: Any, axes: Axes, threads: int | None, conversion: Conversion) -> Any:
    result = None if _is_dynamo_compiling() else _converted_if_plain(array, axes, threads, conversion)
    return converted(array, axes, threads, conversion) if result is None else result


class TorchOperand(Operand):
    transposed = staticmethod(_transposed)  # type: ignore[assignment]
    converted = staticmethod(_converted)
    repacked = staticmethod(repacked)

    def __init__(self, array: Any) -> None:
        self.array = array
        self.device = _device_of(array)

    @classmethod
    def filled(cls, array: Any, out: Any, axes: Axes, threads: int | None) -> bool:
        if _is_compiling() or _is_jit_tracing() or _is_transformed() or forward_ad._current_level >= 0:
            return False
        if not (_is_bare(array) and _is_bare(out)):
            return False
        if (array.requires_grad or out.requires_grad) and _is_grad_enabled():
            return False
        if out.dtype is not array.dtype or _is_frozen(out):
            return False
        device = _device_of(array)
        if _device_of(out) != device:
            return False
        src, dst = _view(array, device), _view(out, device)
        if src.address == dst.address or not (src.address and dst.address):
            return False
        _core.permute(src, dst, axes, None if device == HOST else _raw_stream(device), threads)
        torch.autograd.graph.increment_version(out)
        return True

    @classmethod
    def transposed_many(cls, call: ListCall) -> list[Any]:
        return _torch_lists.transposed_many(call)

    @staticmethod
    def is_compiling() -> bool:
        return bool(_is_dynamo_compiling())

    @staticmethod
    def outside_compiler(function: Callable[..., Any]) -> Callable[..., Any]:
        hidden: Callable[..., Any] = torch.compiler.disable(function)
        return hidden

    def open(self, stream: int | None) -> _core.View:
        tensor = self.array
        has_no_memory = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
        is_wrapped = _functorch.is_functorch_wrapped_tensor(tensor) or _functorch.is_legacy_batchedtensor(tensor)
        if has_no_memory or is_wrapped or _is_jit_tracing():
            raise RuntimeError(
                "in-place calls and out= cannot be traced or transformed, and need a tensor with memory of its own; "
                "use the tensor that transpose(a, axes) returns"
            )
        return _view(tensor, self.device)

    def type_name(self) -> str:
        return str(self.array.dtype).removeprefix("torch.")

    def is_differentiated(self) -> bool:
        if forward_ad._current_level >= 0 and forward_ad.unpack_dual(self.array).tangent is not None:
            return True
        return bool(self.array.requires_grad and torch.is_grad_enabled())

    def check_writable(self, name: str) -> None:
        if self.array._is_zerotensor():
            raise ValueError(f"{name} is one of autograd's immutable zero tensors; clone it")
        if _is_frozen(self.array):
            raise RuntimeError(f"{name} is an inference tensor; write to it inside torch.inference_mode(), or clone it")

    def empty(self, shape: tuple[int, ...], type_name: str | None = None) -> Operand:
        if type_name is None:
            return TorchOperand(self.array.new_empty(shape))
        # For a lazy conjugate, new_empty would first resolve it.
        return TorchOperand(torch.empty(shape, dtype=getattr(torch, type_name), device=self.array.device))

    def retyped(self, type_name: str) -> Operand:
        tensor = self.array.conj() if self.array.is_conj() else self.array
        return TorchOperand(tensor.view(getattr(torch, type_name)))

    def cast(self, index: tuple[slice, ...], type_name: str) -> Operand:
        return TorchOperand(self.array[index].to(getattr(torch, type_name), copy=True).resolve_conj().resolve_neg())

    def alias(self, dense_shape: tuple[int, ...] | None) -> Operand:
        tensor = self.array.detach()  # It shares the version counter.
        if dense_shape is not None:
            tensor = tensor.as_strided((tensor.numel(),), (1,)).view(dense_shape)
        return TorchOperand(tensor)

    def current_stream(self) -> int | None:
        return None if self.device == HOST else _raw_stream(self.device)

    def use_stream(self, stream: int) -> AbstractContextManager[Any]:
        if self.device == HOST:
            return nullcontext()
        # ExternalStream(0) would make a new stream, and 1 is another name for the default one.
        wrapped = (
            torch.cuda.ExternalStream(stream, self.device) if stream > 1 else torch.cuda.default_stream(self.device)
        )
        context: AbstractContextManager[Any] = torch.cuda.stream(wrapped)
        return context

    def allocate_workspace(self, size_bytes: int) -> int:
        self._workspace = self.array.new_empty(size_bytes, dtype=torch.uint8)
        return int(self._workspace.data_ptr())

    def is_lazy(self) -> bool:
        return bool(self.array.is_conj() or self.array.is_neg())

    def is_negated(self) -> bool:
        return bool(self.array.is_neg())

    def readable_by(self, destination: Operand) -> Operand:
        if self.array._is_zerotensor():
            return TorchOperand(torch.zeros(self.array.shape, dtype=self.array.dtype, device=self.array.device))
        if isinstance(destination, TorchOperand):
            return self
        return TorchOperand(self.array.resolve_conj().resolve_neg())

    def written_from(self, source: Operand) -> None:
        tensor = self.array
        from_torch = isinstance(source, TorchOperand)
        torch.autograd.graph.increment_version(tensor)
        if tensor.is_conj() != (from_torch and source.array.is_conj()):
            tensor.conj_physical_()
        if tensor.is_neg() != (from_torch and source.array.is_neg()):
            tensor.neg_()
