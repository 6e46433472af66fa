"""The three render modes. Pillow and pygame are imported only when a frame is wanted."""

from proactive_gym.rendering.picture import draw
from proactive_gym.rendering.text import (
    format_ending,
    format_heading,
    format_transcript,
    format_turn,
)
from proactive_gym.rendering.window import Window

__all__ = ["Window", "draw", "format_ending", "format_heading", "format_transcript", "format_turn"]
