"""The `rgb_array` render mode: the neighbourhood on the left, the path so far on the right."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from proactive_gym.rendering.text import format_distance, format_ending
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.terminal import printable

if TYPE_CHECKING:
    from proactive_gym.transcripts import Transcript
    from proactive_gym.worlds import World

# Multiples of 16, which video encoders want.
WIDTH, HEIGHT = 1120, 640
MAX_SHOWN = 32
MAX_ROWS = 22
_PATH_LEFT, _ROW = 720, 23

_INK, _FAINT, _LINE, _PANEL = "#1d2430", "#667080", "#ccd2db", "#f3f5f8"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_CLOSER, _LEVEL, _FURTHER, _GOAL, _USER = "#0072b2", "#8a93a0", "#e69f00", "#009e73", "#b5508a"


@cache
def _font(size: int) -> Any:
    from PIL import ImageFont
    from pylopdf_fonts_zh_cn import sans_path

    return ImageFont.truetype(sans_path(), size)


@lru_cache(maxsize=1024)
def _stencil(text: str, size: int, room: int) -> Any:
    """`text` as a mask at most `room` wide. Cached, as a frame repeats most of the last one's."""
    from PIL import Image, ImageDraw

    font = _font(size)
    text = printable(text[: room // 3])
    while (width := font.getlength(text)) > room:
        text = text[: min(len(text) - 2, int(len(text) * room / width))] + "…"
    stencil = Image.new("L", (int(width) + 1, 2 * size))
    ImageDraw.Draw(stencil).text((0, size), text, fill=255, font=font, anchor="lm")
    return stencil


class _Canvas:
    def __init__(self) -> None:
        from PIL import Image, ImageDraw

        self.image = Image.new("RGB", (WIDTH, HEIGHT), "white")
        self.pen = ImageDraw.Draw(self.image)

    def text(
        self,
        x: int,
        y: int,
        text: str,
        colour: str = _INK,
        size: int = 14,
        room: int = 600,
        align: float = 0,
    ) -> int:
        """Write one line, with `align` of its width to the left of `x`, and return that width."""
        stencil = _stencil(text, size, room)
        self.image.paste(colour, (x - int(align * stencil.width), y - size), stencil)
        return stencil.width

    def dot(self, x: int, y: int, colour: str, radius: int = 10, label: str = "") -> None:
        self.pen.ellipse((x - radius, y - radius, x + radius, y + radius), fill=colour)
        if label:
            self.text(x, y, label, _INK if colour == _FURTHER else "white", 12, align=0.5)


@naming_the_extra()
def draw(world: World, transcript: Transcript, candidates: Sequence[int]) -> np.ndarray:
    """A frame, uint8[HEIGHT, WIDTH, 3]. `candidates` holds the filled slots' topics, in order."""
    canvas = _Canvas()
    x = 20 + canvas.text(20, 28, f"From {transcript.start}", size=20, room=330)
    canvas.text(x + 6, 28, f"to {transcript.goal}", _GOAL, size=20, room=330)
    status = f"Turn {len(transcript.turns)}."
    if transcript.outcome != "unfinished":
        status = format_ending(transcript)
    canvas.text(20, 56, f"{status} Tolerance {transcript.tolerance:.3g}.", _FAINT)
    _draw_neighbourhood(canvas, world, transcript, np.asarray(candidates, dtype=np.int64))
    _draw_path(canvas, transcript)
    return np.array(canvas.image)


def _draw_neighbourhood(
    canvas: _Canvas, world: World, transcript: Transcript, candidates: np.ndarray
) -> None:
    here = transcript.start
    if transcript.turns:
        here = (transcript.turns[-1].topic, *transcript.turns[-1].user_topics)[-1]
    current = world.topic_id(here)
    distances = world.distances_to(world.topic_id(transcript.goal))
    slots = np.argsort(distances[candidates], kind="stable")[:MAX_SHOWN]

    # Two columns rather than a ring, so that every name has a line to itself.
    centre_x, centre_y = _PATH_LEFT // 2, 345
    rows = (len(slots) + 1) // 2
    for index, slot in enumerate(slots):
        side = 1 if index % 2 else -1
        x = centre_x + side * 120
        y = centre_y + int((index // 2 - (rows - 1) / 2) * min(52, 470 / rows))
        distance = int(distances[candidates[slot]])
        colour = (_CLOSER, _LEVEL, _FURTHER)[1 + np.sign(distance - int(distances[current]))]
        canvas.pen.line((centre_x, centre_y, x, y), fill=_LINE)
        canvas.dot(x, y, colour if distance else _GOAL, label=format_distance(distance))
        label = f"[{slot}] {world.names[candidates[slot]]}"
        canvas.text(x + side * 16, y, label, room=212, align=side < 0)
    canvas.dot(centre_x, centre_y, _INK, 15, format_distance(int(distances[current])))
    canvas.text(centre_x, 92, f"Now at {here}", size=17, align=0.5)

    x = 26
    for colour, meaning in (
        (_GOAL, "goal"),
        (_CLOSER, "closer"),
        (_LEVEL, "level"),
        (_FURTHER, "further"),
    ):
        canvas.dot(x, 618, colour, 6)
        x += 32 + canvas.text(x + 11, 618, meaning, _FAINT, 13)
    shown = f"{len(slots)} of {len(world.neighbours(current)):,} neighbours"
    canvas.text(700, 618, f"Dots: hops to the goal. [action]. {shown}.", _FAINT, 13, align=1)


def _draw_path(canvas: _Canvas, transcript: Transcript) -> None:
    # A row a topic: turn, name, colour, then satisfaction and distance on a turn's last row.
    rows = [("", transcript.start, _INK, "", format_distance(transcript.distance))]
    for number, turn in enumerate(transcript.turns, 1):
        rows.append((str(number), turn.topic, _INK, "", ""))
        rows += [("user", topic, _USER, "", "") for topic in turn.user_topics]
        rows[-1] = (*rows[-1][:3], f"{turn.satisfaction:.3f}", format_distance(turn.distance))
    if len(rows) > MAX_ROWS:
        earlier = len(rows) - MAX_ROWS + 1
        rows[:earlier] = [("", f"{earlier} earlier topics", _FAINT, "", "")]

    left, top = _PATH_LEFT, 76
    canvas.pen.rectangle((left, 0, WIDTH, HEIGHT), fill=_PANEL)
    canvas.text(left + 20, 28, "Path so far", size=20)
    canvas.text(WIDTH - 62, 52, "satisfaction", _FAINT, 12, align=1)
    canvas.text(WIDTH - 20, 52, "hops", _FAINT, 12, align=1)
    canvas.pen.line((left + 58, top, left + 58, top + (len(rows) - 1) * _ROW), fill=_LINE, width=2)
    for index, (speaker, topic, colour, satisfaction, distance) in enumerate(rows):
        y = top + index * _ROW
        colour = _GOAL if topic == transcript.goal else colour
        canvas.text(left + 46, y, speaker, _FAINT, 12, align=1)
        canvas.dot(left + 58, y, colour, 4)
        canvas.text(left + 70, y, topic, colour, room=220)
        canvas.text(WIDTH - 62, y, satisfaction, align=1)
        canvas.text(WIDTH - 20, y, distance, align=1)
