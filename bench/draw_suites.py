#!/usr/bin/env python3
"""Draws the random suites and the tuning suite. The seeds are fixed, and no case is dropped for being slow.

Usage: draw_suites.py [FOLDER]
"""

import math
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import draws
from draws import ELEMENT_BYTES, Dice, Drawn, draw_axes, draw_shape

KB, MB = 10**3, 10**6


def line(group: str, name: str, element_bytes: int, shape: Sequence[int], axes: Sequence[int]) -> str:
    return Drawn(element_bytes, shape, axes).line(group, name)


def group_of(
    dice: Dice, name: str, count: int, sizes: tuple[int, int], draw: Callable[[Dice, int], Drawn]
) -> list[str]:
    return [draw(dice, dice.log_between(*sizes)).line(name, f"{name}{index:03}") for index in range(count)]


def any_dense(dice: Dice, size_bytes: int) -> Drawn:
    return draws.dense(dice, size_bytes, (2, 8))


def narrow(dice: Dice, size_bytes: int) -> Drawn:
    return draws.dense(dice, size_bytes, (4, 9), (1, 2))


def sizes() -> list[str]:
    dice = Dice(seed=3)
    return [
        *group_of(dice, "small", 200, (256 * KB, 8 * MB), any_dense),
        *group_of(dice, "medium", 150, (8 * MB, 64 * MB), any_dense),
        *group_of(dice, "narrow", 100, (250 * MB, 250 * MB), narrow),
    ]


def arrays_in_place() -> list[str]:
    dice = Dice(seed=4)
    return [
        *group_of(dice, "any", 160, (64 * MB, 512 * MB), lambda dice, size: draws.dense(dice, size, (3, 6))),
        *group_of(dice, "kv", 40, (64 * MB, 512 * MB), draws.kv_cache),
    ]


def permutations() -> list[str]:
    """100 arrays of 400 MB. Ranks and element sizes take turns; any order of axes but the identity is as likely."""
    dice = Dice()
    lines = []
    for index in range(100):
        rank, element_bytes = 2 + index % 6, ELEMENT_BYTES[index // 6 % 4]
        shape = draw_shape(dice, rank, 400_000_000 // element_bytes)
        axes = draw_axes(dice, rank)
        lines.append(line("random", f"r{index:02}_rank{rank}_b{element_bytes}", element_bytes, shape, axes))
    return lines


def next_prime(number: int) -> int:
    while any(number % divisor == 0 for divisor in range(2, math.isqrt(number) + 1)):
        number += 1
    return number


def any_sides(dice: Dice, elements: int) -> tuple[int, int]:
    short = dice.log_between(33, math.isqrt(elements))
    return short, elements // short


def near_square(dice: Dice, elements: int) -> tuple[int, int]:
    short = round(math.isqrt(elements) * (0.97 + 0.06 * dice.fraction()))
    return short, short + dice.log_between(1, 300)


def power_of_two(dice: Dice, elements: int) -> tuple[int, int]:
    bits = round(math.log2(elements))
    short_bits = dice.between(1, (bits - 1) // 2)
    return 1 << short_bits, 1 << (bits - short_bits)


def prime(dice: Dice, elements: int) -> tuple[int, int]:
    short = next_prime(any_sides(dice, elements)[0])
    return short, next_prime(elements // short)


def skinny(dice: Dice, elements: int) -> tuple[int, int]:
    short = dice.log_between(2, 32)
    return short, elements // short + dice.between(0, 1000)


def matrices() -> list[str]:
    """200 matrices of 500 MB, none of them square. In each kind, element sizes and tall and wide take turns."""
    dice = Dice()
    kinds: list[tuple[Callable[[Dice, int], tuple[int, int]], int]] = [
        (any_sides, 72),
        (near_square, 32),
        (power_of_two, 32),
        (prime, 32),
        (skinny, 32),
    ]
    lines: list[str] = []
    for draw, count in kinds:
        for index in range(count):
            element_bytes, tall = ELEMENT_BYTES[index % 4], index // 4 % 2 == 0
            shape = sorted(draw(dice, 500_000_000 // element_bytes), reverse=tall)
            name = f"m{len(lines):03}_{'tall' if tall else 'wide'}_b{element_bytes}"
            lines.append(line(draw.__name__, name, element_bytes, shape, (1, 0)))
    return lines


def rounded(dice: Dice, extent: int, most_bits: int) -> int:
    """A nearby multiple of a power of two, as the extents that people choose are."""
    unit = 1 << min(dice.between(most_bits - 3, most_bits), extent.bit_length() - 1)
    return round(extent / unit) * unit


def tuning() -> list[str]:
    """What the cost model is fitted to: 800 large arrays, half of the hardest kind, then other sizes and views."""
    dice = Dice(seed=2)
    lines: list[str] = []
    for index in range(800):
        hard = index >= 400
        element_bytes = (1, 2, 1, 4, 8, 2, 4, 16)[dice.between(0, 2 if hard else 7)]
        megabytes = dice.log_between(20, 100) if index % 7 == 0 else dice.log_between(200, 800)
        elements = megabytes * 10**6 // element_bytes
        is_matrix, is_round = index % (9 if hard else 3) == 0, index % 2 == 0 and not hard
        if is_matrix:
            draw = (any_sides, near_square, any_sides, skinny)[dice.between(0, 3)]
            shape, axes = dice.shuffled(draw(dice, elements)), [1, 0]
        else:
            rank = dice.between(3, 7)
            shape, axes = draw_shape(dice, rank, elements), draw_axes(dice, rank)
        if is_round:
            shape = [rounded(dice, extent, 9 if is_matrix else 5) for extent in shape]
        lines.append(line("round" if is_round else "any", f"t{index:03}_b{element_bytes}", element_bytes, shape, axes))
    return [
        *lines,
        *group_of(dice, "tiny", 100, (8 * KB, 256 * KB), any_dense),
        *group_of(dice, "small", 500, (256 * KB, 8 * MB), any_dense),
        *group_of(dice, "medium", 200, (8 * MB, 64 * MB), any_dense),
        *group_of(dice, "narrow", 100, (100 * MB, 200 * MB), narrow),
        *group_of(dice, "view", 400, (256 * KB, 150 * MB), draws.view),
        *group_of(dice, "windows", 80, (MB, 150 * MB), draws.windows),
        *group_of(dice, "gapped", 200, (256 * KB, 100 * MB), draws.gapped),
        *group_of(dice, "hard", 900, (MB, 250 * MB), narrow),
        *group_of(dice, "small_view", 300, (256 * KB, 16 * MB), draws.view),
        *group_of(dice, "small_gapped", 400, (256 * KB, 32 * MB), draws.gapped),
    ]


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "suites"
    suites = {
        "random": permutations,
        "random_sizes": sizes,
        "random_in_place": matrices,
        "random_arrays_in_place": arrays_in_place,
        "tuning": tuning,
    }
    for name, draw in suites.items():
        (folder / f"{name}.csv").write_text("\n".join([draws.HEADER, *draw(), ""]))


if __name__ == "__main__":
    main()
