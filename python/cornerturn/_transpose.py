"""The two main calls, for arrays of any library."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, overload

from . import _core
from ._arguments import HOST, Axes, Path, Progress, size_bytes, stream_handle
from ._conversion import Conversion
from ._libraries import find_operand_class, is_dataset, load_datasets, operand_classes
from ._operand import Operand
from ._packed import BitOrder, packing_from, transpose_packed

Array = TypeVar("Array")
Out = TypeVar("Out")

_OUT_GRADIENTS = (
    "gradients do not flow through out= or transfers; use the tensor that transpose(a, axes) returns, or make this "
    "call under torch.no_grad()"
)
_IN_PLACE_GRADIENTS = (
    "gradients do not flow through in-place calls; use the tensor that transpose(a, axes) returns, or turn a parameter "
    "with `w.data = transpose_in_place(w.data)`. torch.no_grad() alone would leave w its old shape over turned bytes"
)
_INTERRUPTED = (
    "the transposition in place had already been done, so the array has its old shape over turned bytes. The view to "
    "use is this exception's `result`; at a prompt, write `a = sys.last_value.result`"
)


@overload
def transpose(
    a: Array,
    axes: Axes = None,
    *,
    out: None = None,
    stream: object = None,
    threads: int | None = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
    tmp: Path | None = None,
    progress: Progress = None,
    dtype: object = None,
    scale: object = None,
    shift: object = None,
    conjugate: bool = False,
    beta: complex = 0,
    bits: int | None = None,
    bit_order: BitOrder = "little",
    count: int | None = None,
) -> Array: ...
@overload
def transpose(
    a: object,
    axes: Axes = None,
    *,
    out: Out,
    stream: object = None,
    threads: int | None = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
    tmp: Path | None = None,
    progress: Progress = None,
    dtype: object = None,
    scale: object = None,
    shift: object = None,
    conjugate: bool = False,
    beta: complex = 0,
    bits: int | None = None,
    bit_order: BitOrder = "little",
    count: int | None = None,
) -> Out: ...
def transpose(
    a: Any,
    axes: Axes = None,
    *,
    out: Any = None,
    stream: object = None,
    threads: int | None = None,
    non_blocking: bool = False,
    memory: int | str | None = None,
    tmp: Path | None = None,
    progress: Progress = None,
    dtype: object = None,
    scale: object = None,
    shift: object = None,
    conjugate: bool = False,
    beta: complex = 0,
    bits: int | None = None,
    bit_order: BitOrder = "little",
    count: int | None = None,
) -> Any:
    """Returns a C-contiguous copy of `a` with its axes permuted, of the same library and type, on the same device.

    It equals NumPy's `a.transpose(axes).copy()`, bit for bit. For PyTorch and CuPy, GPU work is queued on the current
    stream and the call returns at once. With PyTorch, gradients flow through it, and it works under `torch.compile`.

    Args:
        a: An array of NumPy, PyTorch, CuPy or JAX, or any that offers DLPack or `__cuda_array_interface__`. It may
            have any strides and any fixed-size type. Or a dataset of any size: anything else with `shape`, `dtype` and
            slicing, as in h5py, Zarr and netCDF4. Without `out`, a dataset gives a NumPy array.
        axes: Axis `k` of the result is axis `axes[k]` of `a`. Negative axes count from the end. By default the axes
            are reversed.
        out: An array to fill and return, with the result's shape and type. It may have any strides, and belong to
            another library. If one of `a` and `out` is on the host and the other on a GPU, the data is permuted as it
            is transferred. If `out` starts at the same address as `a`, the work is done in place. It may be a
            dataset, if `a` is another one or a NumPy array.
        stream: The CUDA stream to use in place of the current one: a stream object or a raw handle. With host
            arrays, it sends the work through the GPU.
        threads: The most CPU threads to use. By default, the cores that the process may use.
        non_blocking: Lets a transfer between pinned memory and a PyTorch or CuPy array return before it has finished,
            so that a CUDA graph can capture it. Until the stream has passed it, keep the host array and leave it alone.
        memory: Datasets: the most memory for blocks, in bytes or as text such as "256M". By default, half of what the
            process may use.
        tmp: Datasets: the folder for a temporary file, if one is needed. By default, the one that holds `out`.
        progress: Datasets: called with the bytes done and the total, after each block.
        dtype: The result's type, as the library's own or a name. With this or the next four, the result is
            `dtype(conj(a) * scale + shift + beta * out)`, made in the same pass. docs/converting.md has the rules.
        scale: A number, or an array on the device of `a` that broadcasts to the result and varies along one axis.
        shift: Likewise.
        conjugate: Conjugates complex elements.
        beta: A number. With 0, `out` is not read.
        bits: 1, 2 or 4, if the last axis of `a` holds values of that many bits, packed in integers or in
            `torch.float4_e2m1fn_x2`. The values are permuted, and the result's last axis is packed, with zeros up to a
            whole element. Without it, elements move whole, whatever they hold. docs/packed.md has the rules.
        bit_order: Whether a byte's first value is in its lowest bits, or in its highest as from `numpy.packbits`.
        count: The values in the last axis of `a`. By default, as many as fit.

    Raises:
        TypeError: `a` is not an array of fixed-size elements, or `out` has another type.
        ValueError: The axes are no permutation, or `out` has the wrong shape, is read-only or overlaps `a` in part.
        RuntimeError: There is no usable GPU, CUDA failed, or `out` is given while gradients are recorded.
    """
    operand_class = operand_classes.get(type(a))
    adds_out = not isinstance(beta, (int, float)) or beta != 0
    converts = dtype is not None or scale is not None or shift is not None or conjugate or adds_out
    if bits is not None or count is not None or bit_order != "little":
        packing = packing_from(bits, bit_order, count)
        if converts or _works_in_blocks(a, out, memory, tmp, progress):
            raise TypeError(
                "packed values are only transposed as they are, between arrays in memory; leave out the rest"
            )
        return transpose_packed(a, axes, out, stream, threads, packing)
    if converts:
        if _works_in_blocks(a, out, memory, tmp, progress):
            raise TypeError("datasets are not converted; transpose the dataset as it is, or pass arrays in memory")
        return _convert(a, axes, out, stream, threads, non_blocking, Conversion(dtype, scale, shift, conjugate, beta))
    if memory is not None or tmp is not None or progress is not None or (operand_class is None and is_dataset(a)):
        return load_datasets().transpose(a, axes, out, stream, threads, memory, tmp, progress)
    operand_class = operand_class or find_operand_class(a, "a")
    if out is None and stream is None:
        result = operand_class.transposed(a, axes, threads)
        if result is not None:
            return result
    elif stream is None and operand_class.filled(a, out, axes, threads):
        return out
    out_class = operand_class if out is None else operand_classes.get(type(out))
    if out_class is None and is_dataset(out):
        return load_datasets().transpose(a, axes, out, stream, threads, memory, tmp, progress)
    out_class = out_class or find_operand_class(out, "out")
    for library in (operand_class, out_class):
        if library.is_compiling():
            hidden = library.outside_compiler(transpose)
            return hidden(a, axes, out=out, stream=stream, threads=threads, non_blocking=non_blocking)
    destination = None if out is None else out_class(out)
    return _run(operand_class(a), destination, axes, stream, threads, non_blocking=non_blocking)


def _works_in_blocks(a: object, out: object, memory: object, tmp: object, progress: object) -> bool:
    asked = memory is not None or tmp is not None or progress is not None
    return asked or any(is_dataset(x) for x in (a, out) if x is not None and operand_classes.get(type(x)) is None)


def _convert(
    a: Any, axes: Axes, out: Any, stream: object, threads: int | None, non_blocking: bool, conversion: Conversion
) -> Any:
    operand_class = operand_classes.get(type(a)) or find_operand_class(a, "a")
    if out is None and stream is None and (result := operand_class.converted(a, axes, threads, conversion)) is not None:
        return result
    out_class = operand_class if out is None else operand_classes.get(type(out)) or find_operand_class(out, "out")
    for library in (operand_class, out_class):
        if library.is_compiling():
            return library.outside_compiler(_convert)(a, axes, out, stream, threads, non_blocking, conversion)
    destination = None if out is None else out_class(out)
    return _run(operand_class(a), destination, axes, stream, threads, non_blocking=non_blocking, conversion=conversion)


def transpose_in_place(
    a: Array,
    axes: Axes = None,
    *,
    stream: object = None,
    threads: int | None = None,
    max_workspace: int | str | None = None,
    dtype: object = None,
    scale: object = None,
    shift: object = None,
    conjugate: bool = False,
) -> Array:
    """Permutes the axes of `a` within its own memory, and returns a view of that memory with the new shape.

    Warning:
        Afterwards only the returned view is meaningful. `a`, and any other view of its memory, keeps its old shape
        over rearranged bytes. Write `a = transpose_in_place(a)`, or for a PyTorch parameter
        `w.data = transpose_in_place(w.data)`. Ctrl-C takes effect once the work is done, and the KeyboardInterrupt then
        holds the view as its `result`.

    Args:
        a: A writable array. If it is dense, the result is C-contiguous. If it has gaps, as a block of a larger matrix
            does, the result keeps its strides, and `axes` may only exchange axes of equal extent, in pairs.
        axes: As in `transpose`.
        stream: As in `transpose`, but only for arrays on a GPU.
        threads: As in `transpose`.
        max_workspace: The most scratch memory to use, in bytes or as text such as "4M". docs/in-place.md gives the
            default.
        dtype: As in `transpose`, but of the same size as the type of `a`. Converting takes one more pass.
        scale: As in `transpose`.
        shift: As in `transpose`.
        conjugate: As in `transpose`.

    Raises:
        TypeError: `a` is not an array of fixed-size elements, or is immutable.
        ValueError: The axes are no permutation, `a` is read-only or has the wrong gaps, or the limit is too small.
        RuntimeError: There is no usable GPU, CUDA failed, or gradients are being recorded for `a`.
    """
    operand_class = operand_classes.get(type(a)) or find_operand_class(a, "a")
    if operand_class.is_compiling():
        hidden = operand_class.outside_compiler(transpose_in_place)
        changes = {"dtype": dtype, "scale": scale, "shift": shift, "conjugate": conjugate}
        view: Array = hidden(a, axes, stream=stream, threads=threads, max_workspace=max_workspace, **changes)
    else:
        limit = size_bytes(max_workspace, "max_workspace")
        is_plain = dtype is None and scale is None and shift is None and not conjugate
        conversion = None if is_plain else Conversion(dtype, scale, shift, conjugate)
        view = _run(
            operand_class(a),
            None,
            axes,
            stream,
            threads,
            in_place=True,
            max_workspace_bytes=limit,
            conversion=conversion,
        )
    return view


def _run(
    source: Operand,
    out: Operand | None,
    axes: Axes,
    stream: object,
    threads: int | None,
    *,
    non_blocking: bool = False,
    in_place: bool = False,
    max_workspace_bytes: int | None = None,
    conversion: Conversion | None = None,
) -> Any:
    operands = [source] if out is None else [source, out]
    gpus = {operand.device for operand in operands} - {HOST}
    if len(gpus) > 1:
        raise ValueError(f"a and out are on different GPUs, {sorted(gpus)}; transpose on one, then copy to the other")
    currents = [operand.current_stream() for operand in operands]
    if stream is not None:
        handle: int | None = stream_handle(stream)
    else:
        handle = next((current for current in currents if current is not None), 0 if gpus else None)

    with ExitStack() as streams:
        for operand, current in zip(operands, currents, strict=True):
            if handle is not None and current not in (None, handle):
                streams.enter_context(operand.use_stream(handle))
        if out is None and not in_place and gpus:
            if conversion is None:
                result = source.transposed(source.array, axes, threads)
            else:
                result = source.converted(source.array, axes, threads, conversion)
            if result is not None:
                return result
        if not (conversion and conversion.is_recorded) and any(operand.is_differentiated() for operand in operands):
            raise RuntimeError(_IN_PLACE_GRADIENTS if in_place else _OUT_GRADIENTS)

        src = source.open(handle)
        new_type = None if conversion is None else conversion.result_type(source)
        if out is not None:
            destination = out
        elif in_place:
            source.check_writable("a")
            destination = _rearranged(source, src, axes)
            if new_type is not None:
                if _core.number_format(new_type)[1] != 8 * src.element_bytes:
                    raise TypeError(f"{source.type_name()} and {new_type} differ in size; use transpose(a, dtype=...)")
                destination = destination.retyped(new_type)
        else:
            destination = source.empty(src.permuted_shape(axes), new_type)
        dst = destination.open(handle)
        if out is not None:
            out.check_writable("out")
            if conversion is None and not source.same_type(out):
                raise TypeError(
                    f"a has type {source.type_name()} and out {out.type_name()}; nothing is converted, "
                    "so give them the same type, or pass dtype=out.dtype"
                )
        is_complex = source.is_lazy() and source.type_name() in ("complex64", "complex128")
        if is_complex and not (conversion or source.is_negated() or destination.is_lazy()):
            conversion = Conversion(None, None, None, False)  # It conjugates in the same pass.
        if not (conversion and source.is_lazy()) and (readable := source.readable_by(destination)) is not source:
            source, src = readable, readable.open(handle)
        if conversion is not None:
            shape = src.permuted_shape(axes)
            checked, _kept = conversion.checked(source, destination, shape, handle, has_out=out is not None)

        # Only a library with a current stream orders its later work after ours, and keeps our memory until then.
        # With non_blocking, the caller does that for its own host arrays.
        is_callers = non_blocking and out is not None and not (source.is_lazy() or out.is_lazy())
        waits = any(
            current is None and not (is_callers and operand.device == HOST)
            for operand, current in zip(operands, currents, strict=True)
        )

        def finish() -> Any:
            if handle is not None and waits:
                _core.synchronize(handle, max(gpus, default=-1))
            destination.written_from(source if conversion is None else destination)
            return destination.result()

        if src.address != dst.address or 0 in src.shape:
            if conversion is None:
                _core.permute(src, dst, axes, handle, threads)
            else:
                _core.convert(src, dst, axes, handle, threads, checked, None, source.allocate_workspace, [])
            return finish()
        if handle is not None and not gpus:
            raise ValueError("host arrays are transposed in place on the CPU; leave out stream")
        moved: list[bool] = []
        try:
            allocate = source.allocate_workspace
            if conversion is None:
                _core.permute_in_place(src, dst, axes, handle, threads, max_workspace_bytes, allocate, moved)
            else:
                _core.convert(src, dst, axes, handle, threads, checked, max_workspace_bytes, allocate, moved)
            return finish()
        except BaseException as interruption:
            if moved:
                _hand_over(interruption, finish)
            raise


def _hand_over(interruption: Any, finish: Callable[[], Any]) -> None:
    """A signal's handler raised an exception after the bytes had moved, so the caller's assignment will not happen."""
    interruption.result = finish()
    if interruption.args:
        interruption.__notes__ = [*getattr(interruption, "__notes__", []), _INTERRUPTED]
    else:
        interruption.args = (_INTERRUPTED,)


def _rearranged(source: Operand, src: _core.View, axes: Axes) -> Operand:
    shape = src.permuted_shape(axes)
    if src.is_dense:
        return source.alias(shape)
    if shape != src.shape:
        raise ValueError(
            f"a, of shape {src.shape} with strides of {src.strides_bytes} bytes, is not dense, so it cannot take the "
            f"shape {shape} in place; pass a contiguous array, or let transpose(a) return a new one"
        )
    return source.alias(None)
