"""Progress bars, which in a file are a line now and then."""

import sys
import time
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_SECONDS_A_LINE = 60


class _Lines(tqdm):
    """A file can't be redrawn, so it gets the first state, the last, and one a minute."""

    _due = 0.0
    _line = ""

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        if self.disable or time.monotonic() >= self._due:  # It is disabled as it closes.
            self._due = time.monotonic() + _SECONDS_A_LINE
            self.fp.write(f"\n{self}" if self._line else str(self))
            self.fp.flush()
            self._line = str(self)
        return True


def progress_bar(items: Iterable[Any] | None = None, *, show: bool = True, **options: Any) -> tqdm:
    """`options` are tqdm's."""
    if sys.stderr.isatty():
        return tqdm(items, disable=not show, dynamic_ncols=True, **options)
    return _Lines(items, disable=not show, ncols=0, **options)
