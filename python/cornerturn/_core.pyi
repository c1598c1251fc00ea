"""The compiled part of the package. Nothing here is public."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsIndex, TypeAlias, final

_Axes: TypeAlias = Sequence[SupportsIndex] | None
_Ints: TypeAlias = tuple[int, ...]

version: str

def cuda_device_count() -> int: ...
def prepare(device: int, /) -> None: ...

@final
class View:
    """Where an array lies. It does not keep the array alive."""

    @property
    def address(self) -> int: ...
    @property
    def device(self) -> int:
        """A GPU's number, or -1 for the host."""

    @property
    def element_bytes(self) -> int: ...
    @property
    def shape(self) -> _Ints: ...
    @property
    def strides_bytes(self) -> _Ints: ...
    @property
    def is_dense(self) -> bool:
        """Whether the elements fill one stretch of memory that starts at the first, with the axes in any order."""

    def permuted_shape(self, axes: _Axes, /) -> _Ints: ...
    def dense_like(self, address: int, shape: _Ints, /) -> View:
        """A row-major array with the same element size, on the same device."""

def numpy_view(array: object, /) -> View: ...
def strided_view(
    address: int, shape: _Ints, strides: _Ints | None, stride_unit_bytes: int, element_bytes: int, device: int, /
) -> View: ...
def checked_axes(axes: _Axes, rank: int, /) -> _Ints: ...
def permute(src: View, dst: View, axes: _Axes, stream: int | None, threads: int | None, /) -> None:
    """Runs on the GPU if either array is there, or if there is a stream."""

def permute_in_place(
    src: View,
    dst: View,
    axes: _Axes,
    stream: int | None,
    threads: int | None,
    max_workspace_bytes: int | None,
    allocate: Callable[[int], int | None],
    moved: list[bool],
    /,
) -> None:
    """`moved` gains an item once the work is done or queued."""

_Coefficient: TypeAlias = complex | tuple[int, int | None]
"""A number, or an array's address and the result's axis along which it varies."""

@final
class Conversion:
    def __init__(
        self, from_: str, to: str, scale: _Coefficient, shift: _Coefficient, beta: complex, conjugate: bool, /
    ) -> None: ...

def number_type(name: str, /) -> str:
    """NumPy's name for it. Raises TypeError for a type that cannot be converted."""

def number_format(name: str, /) -> tuple[int, int, str]:
    """DLPack's code, the bits, and NumPy's letter."""

def convert(
    src: View,
    dst: View,
    axes: _Axes,
    stream: int | None,
    threads: int | None,
    conversion: Conversion,
    max_workspace_bytes: int | None,
    allocate: Callable[[int], int | None],
    moved: list[bool],
    /,
) -> None: ...
def quantize(
    src: View,
    from_: str,
    to: str,
    block: int,
    power_of_two: bool,
    scale: _Coefficient,
    addresses: _Ints,
    stream: int | None,
    threads: int | None,
    /,
) -> None:
    """The addresses are those of a Quantized, with 0 for what is left out."""

def permute_packed(
    src: View,
    src_count: int,
    dst: View,
    dst_count: int,
    axes: _Ints,
    bits: int,
    big: bool,
    stream: int | None,
    threads: int | None,
    /,
) -> None:
    """The counts are the values in each side's last axis, whose elements are adjacent."""

def transpose_numpy(array: object, axes: _Axes, threads: int | None, empty: object, dtype: object, /) -> Any: ...

@final
class PlainTensors:
    """See python/src/tensors.cpp for what it asks of PyTorch."""

    def __init__(self, **hooks: object) -> None: ...
    def transposed(self, tensor: object, axes: _Axes, threads: int | None, /) -> Any:
        """None, having done nothing, if the tensor or the moment needs more care."""
    def converted(self, tensor: object, axes: _Axes, threads: int | None, dtype: object, how: Conversion, /) -> Any:
        """The same, but it records no gradient."""

@final
class Arrays:
    """Where some arrays of one device lie. It does not keep them alive."""

    origin: int
    """Added to every address."""
    @property
    def device(self) -> int: ...
    @property
    def block_bytes(self) -> int: ...
    def results(self, axes: _Axes, element_bytes: int, /) -> Arrays:
        """The permuted arrays, dense and one after another in a block of `block_bytes` at address 0."""

    def place(self, addresses: list[int], /) -> None: ...
    def shapes(self) -> list[_Ints]: ...
    def strides(self) -> list[_Ints]:
        """Of results, in elements."""

    def offsets(self) -> list[int]:
        """Of results within their block, in elements."""

def read_views(views: list[View], /) -> Arrays:
    """For views of one device."""

def read_numpy(arrays: list[Any], /) -> Arrays: ...
def read_tensors(tensors: list[Any], exchange: object, /) -> Arrays | None:
    """None unless all are strided, and have memory on one device that we can reach."""

def permute_list(
    sources: Arrays,
    destinations: Arrays,
    axes: _Axes,
    stream: int | None,
    threads: int | None,
    conversion: Conversion | None,
    /,
) -> None: ...
def synchronize(stream: int, device: int, /) -> None: ...
def preview(
    shape: Sequence[SupportsIndex],
    element_bytes: int,
    axes: _Axes,
    on_gpu: bool,
    threads: int | None,
    in_place: bool,
    max_workspace_bytes: int | None,
    /,
) -> tuple[_Ints, _Ints, _Ints, int, str]:
    """The shape, the axes, the result's shape, the workspace's size and the description."""

def parse_element_bytes(typed: str, /) -> int: ...
def parse_size_bytes(typed: str, /) -> int: ...
def read_dlpack(capsule: object, device: int, /) -> tuple[View, tuple[int, int, int], bool | None, bool]:
    """The view, the type (code, bits, lanes), whether it is read-only (None if unknown), and whether it is a copy."""

def dlpack_type_name(code: int, bits: int, /) -> str | None: ...
def export_dlpack(view: View, code: int, bits: int, lanes: int, owner: object, /) -> Any: ...
def device_of(address: int, /) -> int: ...

@final
class Memory:
    def __init__(self, size_bytes: int, device: int, /) -> None: ...
    @property
    def address(self) -> int: ...

@final
class BankAnalysis:
    def text(self) -> str: ...
    def json(self) -> str: ...
    def svg(self) -> str: ...

def analyse_kernel(
    block: str,
    tile: str,
    stores: list[str],
    loads: list[str],
    defines: list[str],
    loops: list[str],
    guard: str,
    access_bytes: int,
    solve: bool,
    /,
) -> BankAnalysis: ...
def analyse_offsets(offsets: str, access_bytes: int, op: str, /) -> BankAnalysis: ...

@final
class RawArray:
    def __init__(
        self,
        shape: Sequence[SupportsIndex],
        element_bytes: int,
        offset_bytes: int,
        dtype: str,
        ignore_trailing: bool,
        /,
    ) -> None: ...

def transpose_file(
    in_path: bytes,
    out_path: bytes,
    axes: _Axes,
    tensors: dict[str, _Axes],
    raw: RawArray | None,
    memory_bytes: int | None,
    tmp_dir: bytes,
    on_gpu: bool | None,
    threads: int | None,
    dry_run: bool,
    progress: Callable[[int, int], object] | None,
    bits: int | None,
    big: bool,
    count: int | None,
    /,
) -> str:
    """Returns the list of changes."""

_Box: TypeAlias = tuple[slice, ...]

def transpose_dataset(
    shape: _Ints,
    element_bytes: int,
    axes: _Ints,
    src_chunks: Sequence[int] | None,
    dst_chunks: Sequence[int] | None,
    memory_bytes: int | None,
    tmp_dir: bytes,
    threads: int | None,
    read: Callable[[_Box], object],
    empty: Callable[[_Box], object],
    write: Callable[[_Box, Any], object],
    progress: Callable[[int, int], object] | None,
    /,
) -> None:
    """`read` gives a box of the source as a NumPy array, and `empty` one of the result, to fill and `write`."""
