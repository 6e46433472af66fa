"""Puts names beside a plot's points, where they cover neither each other nor the points."""

import math
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from proactive_bench.reports.formats import width_of

# Where to try, in points from the marker: the nearest first.
_OFFSETS = [
    (reach * math.cos(angle), reach * math.sin(angle))
    for reach in (5, 13, 23, 35, 50, 68, 90)
    for angle in np.radians([35, -35, 145, -145, 90, -90, 0, 180, 62, -62, 118, -118])
]


class Label(NamedTuple):
    text: str
    x: float
    y: float
    colour: str
    size: float
    optional: bool = False  # It is left out unless it fits close by.


def place(axes: Axes, labels: list[Label]) -> None:
    """Call once the limits and the layout are final."""
    to_points = 72 / axes.figure.dpi
    frame = Bbox(axes.bbox.get_points() * to_points)
    spots = (
        axes.transData.transform([(each.x, each.y) for each in labels] or np.empty((0, 2)))
        * to_points
    )
    taken = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in spots]
    for label, (x, y) in zip(labels, spots, strict=True):
        width, height = 0.58 * label.size * width_of(label.text), 1.1 * label.size
        for dx, dy in _OFFSETS[: 24 if label.optional else None]:
            side = 0 if abs(dx) < 1 else math.copysign(1, dx)
            centre = dx + side * width / 2, dy + math.copysign(height / 2, dy) * (abs(dy) > 1)
            box = Bbox.from_bounds(
                x + centre[0] - width / 2, y + centre[1] - height / 2, width, height
            )
            if (
                frame.contains(*box.p0)
                and frame.contains(*box.p1)
                and not box.count_overlaps(taken)
            ):
                taken.append(box)
                line = {
                    "arrowstyle": "-",
                    "color": label.colour,
                    "lw": 0.4,
                    "shrinkA": 0,
                    "shrinkB": 2,
                }
                axes.annotate(
                    label.text,
                    (label.x, label.y),
                    centre,
                    textcoords="offset points",
                    ha="center",
                    va="center",
                    color=label.colour,
                    size=label.size,
                    arrowprops=line if math.hypot(dx, dy) > 10 else None,
                    in_layout=False,
                )
                break
