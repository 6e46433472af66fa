"""Keeps names from users' files from acting as terminal commands."""

import re
import sys

# Control characters, line separators and the bidirectional overrides.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` on one line, with its control characters spelt out as escapes."""
    return text if text.isprintable() else _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """Tell the user something, apart from the results on standard output."""
    print(printable(message), file=sys.stderr, flush=True)
