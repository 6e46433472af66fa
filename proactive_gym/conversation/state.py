"""A conversation's state as JSON: what was given and said, from which the rest is worked out."""

import hashlib
import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from proactive_gym.configuration import configure
from proactive_gym.envs.supplied import names_a_world
from proactive_gym.transcripts import Lines
from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.records import Format
from proactive_gym.worlds.world import World, open_world

NAME = "proactive-conversation"
FORMAT = Format(1, "use the text that to_json gave, and the same key", key="version")
WHAT = "This conversation's state"

Key = bytes | str


@dataclass(slots=True)
class Exchange:
    """The policy's move, and then the arguments of `observe`. Topics are names."""

    slot: int
    topic: str
    agent_text: str = ""
    agent_answer: str = ""
    diagnostics: Mapping[str, float] = field(default_factory=dict)
    asides: Lines = ()
    reply: dict[str, Any] | None = None

    @property
    def user_words(self) -> str:
        """All that the person said on this turn."""
        asides = [text for who, text in self.asides if who == "user"]
        return " ".join(filter(None, [*asides, (self.reply or {}).get("text")]))

    def as_json(self) -> dict[str, Any]:
        """Less what is empty."""
        values = {name: getattr(self, name) for name in Exchange.__dataclass_fields__}
        if self.reply is not None:
            values["reply"] = {"liking": None, **_without_empty(self.reply)}
        return _without_empty(values)


def _without_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", (), {})}


def _signature(state: Mapping[str, Any], key: Key) -> str:
    text = json.dumps(state, sort_keys=True).encode()
    return hmac.new(key.encode() if isinstance(key, str) else key, text, hashlib.sha256).hexdigest()


def write_state(state: Mapping[str, Any], key: Key) -> str:
    state = {"format": NAME, **FORMAT.stamp(state)}
    return json.dumps({**state, "signature": _signature(state, key)}, separators=(",", ":"))


def read_state(text: str | bytes, key: Key) -> dict[str, Any]:
    try:
        state = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FORMAT.damaged(WHAT, error) from None
    checked = FORMAT.check(state, WHAT)
    given = str(state.pop("signature", "")).encode(errors="replace")
    if not hmac.compare_digest(given, _signature(state, key).encode()):
        raise FORMAT.damaged(WHAT, "its signature doesn't match")
    return checked


def describe_world(world: World) -> dict[str, str]:
    return {
        "fingerprint": world.fingerprint,
        "embedding_checksum": world.embedding_checksum,
        "file": world.path.name,
    }


def find_world(state: Mapping[str, Any], given: Mapping[str, Any]) -> World:
    """The one that is `given`, or else the state's. A state never gets to have a file read."""
    env_id, wanted = state["env_id"], state["world"]
    if others := given.keys() - names_a_world(env_id, given):
        raise ValueError(f"The state has its settings: leave out {', '.join(sorted(others))}")
    if given or not (own := names_a_world(env_id, state["env_kwargs"])):
        world: World | None = configure(env_id, given).world
    else:
        world = open_world(cache_dir().absolute() / "worlds" / PurePath(wanted["file"]).name)
    if world is None:
        raise ValueError(
            f"This conversation's world isn't cached here: give from_json {', '.join(sorted(own))}"
        )
    for name in ("fingerprint", "embedding_checksum"):
        if getattr(world, name) != wanted[name]:
            raise ValueError(
                f"This conversation is from another world: its {name} is {wanted[name]!r}, and "
                f"that of {world.label} is {getattr(world, name)!r}"
            )
    return world
