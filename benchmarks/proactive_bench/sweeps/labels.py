"""Short labels for agents that were named by a long address."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

LONGEST = 32  # Up to this, a label stays as it was typed.


class Named(NamedTuple):
    label: str
    agent: str
    options: Mapping[str, Any]

    @property
    def is_long_address(self) -> bool:
        """A label of the user's own choice is none."""
        return len(self.label) > LONGEST and f"{self.label}[".startswith(f"{self.agent}[")


def short_labels(agents: Sequence[Named]) -> list[str]:
    """Those that would then be alike stay whole."""
    short = [_shorten(each, agents) if each.is_long_address else each.label for each in agents]
    counts = Counter(short)
    return [new if counts[new] == 1 else old.label for new, old in zip(short, agents, strict=True)]


def _shorten(named: Named, agents: Sequence[Named]) -> str:
    """The end of its name, its model, and the options that tell it from its namesakes."""
    name = re.sub(r"^[\w.]+\.(?=\w+:)", "", re.sub(r"^.+/(?=[^/])", "…/", named.agent))
    model = named.options.get("model")
    namesakes = [
        each.options
        for each in agents
        if each.agent == named.agent and each.options.get("model") == model
    ]
    shown = [str(model).rstrip("/").rpartition("/")[2]] * bool(model) + [
        f"{key}={value}"
        for key, value in named.options.items()
        if any(options.get(key) != value for options in namesakes)
    ]
    return f"{name}[{','.join(shown) or '…'}]" if named.options else name
