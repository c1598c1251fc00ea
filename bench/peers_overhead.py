#!/usr/bin/env python3
"""Prints the host time of a call on a small array, beside each installed library's own way, and of a new shape.

Calls are timed in short bursts with an untimed wait after each, so that the GPU's queue never fills. The two ways take
turns, and each reports its median burst. The arrays are small on purpose, and stay in the cache. The exception is
PyTorch's forward and backward pass on a GPU, which is also timed at larger sizes, with the wait included. Starting
a backward pass has a cost of its own, so that is timed for one tensor, and for several that share it, as a model's do.
Much of that cost is the hand-over to autograd's thread for the GPU, so one tensor is also timed without that thread.
"""

import argparse
import functools
import importlib
import importlib.util
import itertools
import math
import random
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import cornerturn
from peers_libraries import CupyHolder, Holder, NumpyHolder, TorchHolder, import_jax

BURSTS, CALLS_PER_BURST = 201, 32
NEW_SHAPES = 200
PASS_MEGABYTES, PASS_BURSTS, CACHE_MEGABYTES = (8, 16, 32, 48, 64, 128), 15, 256
SHARING_TENSORS = 8


def report(label: str, ours: str, theirs: str, burst_us: Callable[[str], float], bursts: int = BURSTS) -> None:
    turns = [(burst_us(ours), burst_us(theirs)) for _ in range(bursts)]
    our_us, their_us = map(statistics.median, zip(*turns, strict=True))
    print(f"| {label} | `{ours}` | {our_us:.2f} | `{theirs}` | {their_us:.2f} | {our_us / their_us:.2f} |")


def timer(wait: Callable[[], object], with_wait: bool, **names: Any) -> Callable[[str], float]:
    """Gives the microseconds for each run of some code, in one burst."""
    compiled = functools.cache(lambda code: timeit.Timer(code, globals={"cornerturn": cornerturn, **names}))

    def burst_us(code: str) -> float:
        seconds = compiled(code).timeit(CALLS_PER_BURST)
        start = time.perf_counter()
        wait()
        return (seconds + (time.perf_counter() - start if with_wait else 0)) / CALLS_PER_BURST * 1e6

    return burst_us


def compare(label: str, ours: str, theirs: str, wait: Callable[[], object], **names: Any) -> None:
    report(label, ours, theirs, timer(wait, False, **names))


def small_calls(label: str, holder: Holder, shape: tuple[int, ...], theirs: str, theirs_into_out: str) -> None:
    a, axes = holder.noise(shape, 4), (0, 2, 1)
    out = holder.expected(a, axes)
    if not holder.is_right(cornerturn.transpose(a, axes), out):
        raise SystemExit(f"The result for {label} is wrong.")
    label = f"{label} {'x'.join(map(str, shape))}"
    compare(label, "cornerturn.transpose(a, axes)", theirs, holder.wait, a=a, axes=axes)
    compare(label, "cornerturn.transpose(a, axes, out=out)", theirs_into_out, holder.wait, a=a, axes=axes, out=out)


def gradients(torch: Any, device: str) -> None:
    """A tensor that requires gradients. `backward` leaves a dense `grad`, so eager PyTorch copies twice, as we do."""
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    ours, theirs, axes = "cornerturn.transpose(a, axes)", "a.permute(axes).contiguous()", (0, 2, 1)

    def leaves(shape: tuple[int, ...], count: int) -> list[tuple[Any, Any]]:
        pairs = [
            (torch.randn(shape, device=device).requires_grad_(), torch.randn(shape, device=device))
            for _ in range(count)
        ]
        a, gradient = pairs[0]
        result = cornerturn.transpose(a, axes)
        result.backward(gradient)
        if not (torch.equal(result, a.permute(axes)) and torch.equal(a.grad, gradient.permute(axes))):
            raise SystemExit(f"The result or the gradient for shape {shape} is wrong.")
        return pairs

    def both_passes(label: str, pairs: list[tuple[Any, Any]], bursts: int, other: str = theirs) -> None:
        code = "a, g = next(pairs); {}.backward(g); a.grad = None".format
        burst_us = timer(wait, True, pairs=itertools.cycle(pairs), axes=axes)
        report(f"{label}, forward and backward", code(ours), code(other), burst_us, bursts)

    def shared_passes(label: str, pairs: list[tuple[Any, Any]]) -> None:
        tensors, given = zip(*pairs, strict=True)
        code = "autograd.backward([{} for a in tensors], given); [setattr(a, 'grad', None) for a in tensors]".format
        burst_us = timer(wait, True, autograd=torch.autograd, tensors=tensors, given=given, axes=axes)
        report(f"{label}, {len(pairs)} tensors in one pass", code(ours), code(theirs), burst_us, PASS_BURSTS // 2)

    shape = (2, 64, 64) if device == "cuda" else (2, 8, 8)
    label, pairs = f"PyTorch on {device}, {'x'.join(map(str, shape))}", leaves(shape, 1)
    compare(f"{label}, with gradients", ours, theirs, wait, a=pairs[0][0], axes=axes)
    with torch.no_grad():
        compare(f"{label}, under no_grad", ours, theirs, wait, a=pairs[0][0], axes=axes)
    both_passes(label, pairs, BURSTS // 4)
    both_passes(f"{label}, against moving nothing", pairs, BURSTS // 4, "a.view_as(a)")
    for megabytes in PASS_MEGABYTES if device == "cuda" else ():
        side = math.isqrt(megabytes * 10**6 // 4)
        pairs = leaves((1, side, side), max(CACHE_MEGABYTES // megabytes // 2, SHARING_TENSORS))
        label = f"PyTorch on {device}, {megabytes} MB"
        both_passes(label, pairs, PASS_BURSTS)  # The pairs take turns, to defeat the cache.
        with torch.autograd.set_multithreading_enabled(False):
            both_passes(f"{label}, on the calling thread", pairs, PASS_BURSTS)
        shared_passes(label, pairs[:SHARING_TENSORS])


def new_shapes(holder: Holder) -> None:
    """How much longer the first call on a shape takes than the second. `out` keeps the allocator out of it."""
    draw = random.Random(0)
    extra_us = []
    for _ in range(NEW_SHAPES):
        rank = draw.randint(2, 5)
        shape = tuple(draw.randint(2, int(4e6 ** (1 / rank))) for _ in range(rank))
        axes = tuple(draw.sample(range(rank), rank))
        a = holder.noise(shape, draw.choice([1, 2, 4, 8]))
        expected = holder.expected(a, axes)
        out = holder.module.zeros_like(expected)
        times = []
        for _ in range(2):
            holder.wait()
            start = time.perf_counter()
            cornerturn.transpose(a, axes, out=out)
            times.append((time.perf_counter() - start) * 1e6)
        if not holder.is_right(out, expected):
            raise SystemExit(f"The result for shape {shape} and axes {axes} is wrong.")
        extra_us.append(times[0] - times[1])
    median, high = statistics.median(extra_us), statistics.quantiles(extra_us, n=100)[94]
    print(f"\nOn {holder.hardware()}, the first call on each of {NEW_SHAPES} new shapes took longer than the second by")
    print(f"{median:.1f} us at the median, {high:.1f} us at the 95th percentile and {max(extra_us):.1f} us at most.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gradients", action="store_true", help="time only PyTorch's tensors that require gradients")
    options = parser.parse_args()
    print("| Array | Call | us | The library's own | us | Ratio |\n|---|---|---|---|---|---|")
    if options.gradients or importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        gradients(torch, "cuda" if torch.cuda.is_available() and cornerturn.cuda_device_count() > 0 else "cpu")
    if options.gradients:
        return
    numpy_ways = "a.transpose(axes).copy()", "out[...] = a.transpose(axes)"
    small_calls("NumPy", NumpyHolder(), (2, 8, 8), *numpy_ways)
    if cornerturn.cuda_device_count() == 0:
        return
    cornerturn.prepare()
    holders: list[Holder] = []
    if importlib.util.find_spec("torch") and importlib.import_module("torch").cuda.is_available():
        holders.append(TorchHolder())
        small_calls("PyTorch", holders[-1], (2, 64, 64), "a.permute(axes).contiguous()", "out.copy_(a.permute(axes))")
    if importlib.util.find_spec("cupy"):
        holders.append(CupyHolder())
        small_calls("CuPy", holders[-1], (2, 64, 64), *numpy_ways)
    if importlib.util.find_spec("jax"):
        a = import_jax().numpy.ones((2, 64, 64), "float32")
        theirs = "a.transpose(axes).block_until_ready()"
        compare("JAX 2x64x64", "cornerturn.transpose(a, axes)", theirs, lambda: None, a=a, axes=(0, 2, 1))
    if holders:
        new_shapes(holders[0])


if __name__ == "__main__":
    main()
