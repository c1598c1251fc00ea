#!/usr/bin/env python3
"""Draws speed against size from the cases that `hunt.py --torch --save` wrote.

Example: bench/size_chart.py cases.csv sizes.svg --hardware H100
"""

import argparse
import csv
import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from peers_chart import STYLES
from svg import MUTED, box, line, picture, text

PANELS = {"Dense arrays": ("dense",), "Views, windows and gaps": ("view", "windows", "gapped")}
SIZES = ("16 KB", "64 KB", "256 KB", "1 MB", "4 MB", "16 MB", "64 MB", "256 MB")
LEFT, TOP, HEIGHT, PANEL_WIDTH, GAP = 48, 104, 220, 378, 52
LINES: dict[str, tuple[Callable[[list[float]], float], str]] = {
    "geometric mean": (statistics.geometric_mean, 'stroke-width="2.5"'),
    "worst": (min, 'stroke-width="1.5" stroke-dasharray="5 4"'),
}
COLOURS = {"cornerturn": STYLES["cornerturn"][1], "PyTorch eager": STYLES["torch_compile"][1]}

Shares = dict[str, dict[int, list[float]]]  # by library, then by the place in SIZES at which their bin starts


def shares_of(rows: list[dict[str, str]]) -> Shares:
    shares: Shares = {library: defaultdict(list) for library in COLOURS}
    for row in rows:
        size_bytes = int(row["elem_bytes"]) * math.prod(int(extent) for extent in row["shape"].split("x"))
        place = min(max(int(math.log(size_bytes / 15625, 4)), 0), len(SIZES) - 2)
        ours = float(row["share_of_floor"])
        shares["cornerturn"][place].append(ours)
        if not math.isnan(pytorch_us := float(row["pytorch_us"])):
            shares["PyTorch eager"][place].append(ours * float(row["time_us"]) / pytorch_us)
    return shares


def panel(left: float, title: str, shares: Shares) -> list[str]:
    def x_of(place: float) -> float:
        return left + PANEL_WIDTH * place / (len(SIZES) - 1)

    def y_of(share: float) -> float:
        return TOP + HEIGHT * (1 - min(share, 1.05))

    parts = [text(left, TOP - 18, title, 'font-size="13" font-weight="600"')]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(box(left, y_of(share), PANEL_WIDTH, 1, "#59636e" if share in (0, 1) else "#e4e7eb"))
        parts.append(text(left - 6, y_of(share) + 4, f"{share:.2f}", f'text-anchor="end" {MUTED}'))
    parts += [text(x_of(k), y_of(0) + 18, size, f'text-anchor="middle" {MUTED}') for k, size in enumerate(SIZES)]
    for library, bins in shares.items():
        for summary, style in LINES.values():
            points = [(x_of(place + 0.5), y_of(summary(bins[place]))) for place in sorted(bins)]
            parts.append(line(points, COLOURS[library], style))
    return parts


def chart(rows: list[dict[str, str]], hardware: str) -> str:
    parts, count = [], 0
    for k, (title, kinds) in enumerate(PANELS.items()):
        chosen = [row for row in rows if row["group"] in kinds]
        parts += panel(LEFT + k * (PANEL_WIDTH + GAP), title, shares_of(chosen))
        count += len(chosen)
    keys = [(f"{library}, {name}", COLOURS[library], LINES[name][1]) for library in COLOURS for name in LINES]
    for k, (label, colour, style) in enumerate(keys):
        x = LEFT + (0, 215, 370, 600)[k]
        parts += [line([(x, 62), (x + 24, 62)], colour, style), text(x + 30, 66, label)]
    caption = f"Share of the floor over {count:,} random cases on {hardware}, with a cold cache"
    return picture(LEFT + 2 * PANEL_WIDTH + GAP + 28, TOP + HEIGHT + 32, "Speed against size", caption, parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("svg", type=Path)
    parser.add_argument("--hardware", required=True, help="what the cases ran on")
    options = parser.parse_args()
    try:
        with options.csv.open(newline="", encoding="utf-8-sig") as lines:
            drawing = chart(list(csv.DictReader(lines)), options.hardware)
    except (OSError, KeyError, TypeError, ValueError) as error:
        parser.error(f"cannot use {options.csv} ({error!r}); give the CSV that hunt.py --save writes")
    options.svg.write_text(drawing, encoding="utf-8")


if __name__ == "__main__":
    main()
