"""Plots as inline SVG. They draw in milliseconds, and the browser sets the text in any script."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from markupsafe import Markup

from firedamp.core.stored import Floats

# Okabe and Ito's palette, which stays distinct with colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
BLUE, RED, GREEN, PINK, AMBER, SKY, INK = COLOURS
GREY = "#a8a8a8"
LABEL_WIDTH = 26


@dataclass(frozen=True)
class Axis:
    title: str = ""
    log: bool = False
    names: Sequence[str] = ()
    """Categories, placed at 0, 1, 2 and so on."""
    label: Callable[[float], str] = "{:,.6g}".format
    unit: float = 1.0
    """Ticks fall on round multiples of this."""


@dataclass(frozen=True)
class _Mark:
    shape: str
    x: Floats
    y: Floats
    colour: str


@dataclass
class Plot:
    title: str
    x: Axis
    y: Axis
    caption: str = ""
    wide: bool = False
    legend: dict[str, str] = field(default_factory=dict)
    _marks: list[_Mark] = field(default_factory=list)

    def add(self, shape: str, x: Any, y: Any, colour: str = BLUE, label: str = "") -> "Plot":
        """Add a "line", "dashes", "dots" or "area"; or "sticks" or "bars" between pairs of points.

        Lines break at gaps.
        """
        xs, ys = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        self._marks.append(_Mark(shape, xs.ravel(), ys.ravel(), colour))
        if label:
            self.legend[label] = colour
        return self

    def band(self, x: Any, low: Any, high: Any, colour: str = BLUE, label: str = "") -> "Plot":
        x, low, high = (np.asarray(values, float) for values in (x, low, high))
        for rows in np.ma.clump_unmasked(np.ma.masked_invalid(low + high)):
            outline = np.r_[x[rows], x[rows][::-1]], np.r_[low[rows], high[rows][::-1]]
            self.add("area", *outline, colour, label)
        return self

    def spans(self, shape: str, low: Any, high: Any, colour: str = BLUE, label: str = "") -> "Plot":
        """One horizontal stick or bar for each category."""
        ends = np.column_stack(np.broadcast_arrays(low, high))
        return self.add(shape, ends, np.arange(len(ends))[:, None], colour, label)

    def __html__(self) -> Markup:
        width = 1040 if self.wide else 510
        height = 56 + 22 * len(self.y.names) if self.y.names else 290
        left = 16 + 7 * max(map(_width, map(shortened, self.y.names))) if self.y.names else 66
        to_x, x_ticks = _scale(self.x, [m.x for m in self._marks], left, width - 28)
        ends = (8, height - 46) if self.y.names else (height - 46, 10)
        to_y, y_ticks = _scale(self.y, [m.y for m in self._marks], *ends)

        parts = []
        for at, text in x_ticks:
            parts.append(Markup(_GRID).format(at, at, 8, height - 46))
            parts.append(Markup(_TEXT).format(at, height - 30, "middle", text, text))
        for at, text in y_ticks:
            parts.append(Markup(_GRID).format(left, width - 28, at, at))
            parts.append(Markup(_TEXT).format(left - 6, at + 4, "end", shortened(text), text))
        parts += [_drawn(mark, to_x(mark.x), to_y(mark.y)) for mark in self._marks]
        across, down = (left + width) / 2, 23 - height / 2
        parts.append(Markup(_TEXT).format(across, height - 8, "middle", self.x.title, ""))
        y_title = Markup(_TEXT).format(
            down, 13, "middle", shortened(self.y.title, 42), self.y.title
        )
        parts.append(Markup('<g transform="rotate(-90)">{}</g>').format(y_title))
        return svg(width, height, parts)


_SVG = '<svg viewBox="0 0 {} {}" role="img">{}</svg>'
_PATH = '<path class="{}" color="{}" d="{}"/>'
_RECT = '<rect x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{2:.1f}" fill="{3}" opacity="{4}"/>'
_GRID = '<line x1="{:.1f}" x2="{:.1f}" y1="{:.1f}" y2="{:.1f}" class="grid"/>'
_TEXT = '<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}<title>{}</title></text>'


def svg(width: int, height: int, parts: Sequence[Markup]) -> Markup:
    return Markup(_SVG).format(width, height, Markup().join(parts))


@dataclass(frozen=True)
class HeatMap:
    """Values from −1 (blue) to 1 (orange)."""

    title: str
    names: Sequence[str]
    values: Floats
    caption: str = ""

    def __html__(self) -> Markup:
        margin = 14 + 7 * max(_width(shortened(name)) for name in self.names)
        cell = min(44, (500 - margin) / len(self.names))
        bottom, parts = cell * len(self.names), []
        for row, name in enumerate(self.names):
            middle = (row + 0.5) * cell + 4
            parts.append(Markup(_TEXT).format(margin - 5, middle, "end", shortened(name), name))
            below = Markup(_TEXT).format(-bottom - 5, margin + middle, "end", shortened(name), name)
            parts.append(Markup('<g transform="rotate(-90)">{}</g>').format(below))
            for column, value in enumerate(np.nan_to_num(self.values[row])):
                x, y, colour = margin + column * cell, row * cell, RED if value > 0 else BLUE
                parts.append(
                    Markup(_RECT).format(x, y, cell - 1, colour, round(0.8 * abs(value), 2))
                )
                label = f"{value:z.1f}", f"{value:.3f}"
                text = Markup(_TEXT).format(x + cell / 2, middle - 1, "middle", *label)
                parts.append(Markup('<g font-size="9">{}</g>').format(text))
        return svg(510, round(bottom + margin), parts)


def shortened(text: str, most: int = LABEL_WIDTH) -> str:
    """Cut from the middle, since names of features differ at their end."""
    if _width(text) <= most:
        return text
    keep = max(1, len(text) * (most - 1) // _width(text) // 2)
    return f"{text[:keep]}…{text[-keep:]}"


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _scale(
    axis: Axis, data: list[Floats], start: float, end: float
) -> tuple[Callable[[Floats], Floats], list[tuple[float, str]]]:
    """The map from values to pixels, and the ticks."""
    warp: Callable[[Any], Floats] = np.log10 if axis.log else np.asarray
    values = warp(np.concatenate([[np.nan], *data]))
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    pad = 0.03 * (high - low) or 0.05 * abs(high) or 0.5
    low, high = (-0.6, len(axis.names) - 0.4) if axis.names else (low - pad, high + pad)

    def place(values: Any) -> Floats:
        return start + (warp(values) - low) / (high - low) * (end - start)

    if axis.names:
        return place, [(float(place(k)), name) for k, name in enumerate(axis.names)]
    if axis.log:
        multiples = [1] if high - low > 2.2 else [1, 2, 5]
        ticks = np.outer(10.0 ** np.arange(math.floor(low), high), multiples).ravel()
        ticks = ticks[(ticks >= 10**low) & (ticks <= 10**high)]
    else:
        rough = (high - low) / axis.unit / 7
        steps = np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(rough))
        step = steps[steps >= rough][0] * axis.unit
        ticks = step * np.arange(math.ceil(low / step), high / step) + 0.0
    return place, [(float(place(tick)), axis.label(tick)) for tick in ticks]


def _drawn(mark: _Mark, xs: Floats, ys: Floats) -> Markup:
    path, pen_down = [], False
    for k, (x, y) in enumerate(zip(xs.tolist(), ys.tolist(), strict=True)):
        if known := math.isfinite(x + y):
            starts_pair = mark.shape in ("sticks", "bars") and k % 2 == 0
            joined = pen_down and mark.shape != "dots" and not starts_pair
            path.append(f"{'L' if joined else 'M'}{x:.1f} {y:.1f}{'h0' * (mark.shape == 'dots')}")
        pen_down = known
    return Markup(_PATH).format(mark.shape, mark.colour, "".join(path))
