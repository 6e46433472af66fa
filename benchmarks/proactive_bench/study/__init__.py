"""Studies with people, in a browser.

A file (design) gives agents and tasks (materials), which `app` serves. `flow` decides each screen
from the `store`, and `moves` asks the agents. `report` shows the `analysis`.
"""

from importlib.resources import files


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")
