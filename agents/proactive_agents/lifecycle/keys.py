"""What decides a result. Sweeps, `bench` and `obtain` all name their results by this one key."""

import functools
import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from proactive_agents.lifecycle import inputs, sources
from proactive_agents.lifecycle.inputs import Values
from proactive_agents.zoo import MODEL_USER, ZOO
from proactive_gym import World
from proactive_gym.users import names_a_model
from proactive_gym.utils import plugins
from proactive_gym.utils.records import Format

FILE = "key.json"
LIBRARIES = ("gymnasium", "numpy", "numba", "torch", "stable-baselines3", "sb3-contrib")
_FORMAT = Format(1, "delete its folder")
_NAMED_CHANGES = 3


class Key(NamedTuple):
    """Labels and the places of files are no part of it, so renaming or moving redoes nothing."""

    family: str  # The agent, and a hash of what was asked for.
    parts: dict[str, str]  # A hash of each thing that counts, under a name for messages.
    plugins: tuple[str, ...]  # Code that isn't ours, and may read what no key knows of.

    @property
    def name(self) -> str:
        return f"{self.family}-{short_hash(self.parts)}"

    def save(self, folder: Path) -> None:
        _FORMAT.write(folder / FILE, {"parts": self.parts})

    def is_in(self, folder: Path) -> bool:
        return _parts_in(folder) == self.parts

    def differences(self, folder: Path) -> str:
        """Why the result in `folder` can't stand for this one."""
        earlier = _parts_in(folder)
        if earlier is None:
            return "the earlier one is unfinished, or didn't record its inputs"
        changed = [
            part for part in earlier | self.parts if earlier.get(part) != self.parts.get(part)
        ]
        if not changed:
            return "its files were damaged"
        more = len(changed) - _NAMED_CHANGES
        return f"{', '.join(changed[:_NAMED_CHANGES])}{f' and {more} more' * (more > 0)} changed"

    @property
    def unsourced(self) -> list[str]:
        """Plug-ins from a notebook or the running script. Their code is no part of the key."""
        return [name for name in self.plugins if name.startswith("__main__:")]

    @property
    def reason_to_rerun(self) -> str:
        """Why an equal key doesn't prove an equal result, if it doesn't."""
        return f"{', '.join(self.plugins)} may read files that we can't see" if self.plugins else ""


def _parts_in(folder: Path) -> dict[str, str] | None:
    with suppress(OSError, ValueError):
        return _FORMAT.read(folder / FILE).get("parts")
    return None


def short_hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def latest_of_each_family(*folders: Path) -> dict[str, Path]:
    found = [path for folder in folders for path in folder.glob(f"*/{FILE}")]
    found.sort(key=lambda path: path.stat().st_mtime_ns)
    return {path.parent.name.rpartition("-")[0]: path.parent for path in found}


def plugins_of(agent: str, settings: Mapping[str, Any]) -> tuple[str, ...]:
    named = [settings[key] for key in ("user", "reward") if plugins.is_name(settings.get(key))]
    named += [MODEL_USER] * names_a_model(settings.get("user"))
    return tuple(named if agent in ZOO else [agent, *named])


class Keys:
    """Makes keys, reading each file once. So keep one for a single command."""

    def __init__(self) -> None:
        self.digest = functools.cache(inputs.digest)
        self.code = functools.cache(sources.code_digests)
        self._libraries = {f"the version of {name}": version(name) for name in LIBRARIES}

    def make(
        self,
        agent: str,
        worlds: Sequence[World],
        shared: Values,
        own: Values,
        asked: Mapping[str, Any],
        depends_on: Mapping[str, str] = {},
    ) -> Key:
        """`shared` and `own` are as in `split_shared`, and `asked` is the rest of the request.

        Paths must have been through `inputs.locate`.
        """
        settings, defaults = inputs.split_shared(shared, own)
        settings.pop("world", None)  # The fingerprints stand for it.
        content = {}

        def by_content(place: str, text: str) -> str:
            is_path = Path(text).is_absolute()
            # A plain word among the options may name a folder too, as in model="best".
            if (is_path or place.startswith(("options.", "speaker."))) and (
                path := inputs.existing(text)
            ):
                content[f"the content of {place}"] = self.digest(path)
                return "<path>" if is_path else text
            return text

        request = {**asked, "settings": settings, "observation": defaults}
        request = inputs.map_texts(request, by_content)
        checksums = " ".join(world.embedding_checksum for world in worlds)
        theirs = plugins_of(agent, settings)
        parts = {
            **{
                f"the {name.replace('_', ' ')}": short_hash(value)
                for name, value in request.items()
            },
            **_short(content.items()),
            "the world": " ".join(w.fingerprint for w in worlds),
            "the world's embeddings (learned on another kind of CPU?)": checksums,
            **_short(item for name in (agent, *theirs) for item in self.code(name).items()),
            **self._libraries,
            **depends_on,
        }
        slug = re.sub(r"[^A-Za-z0-9]+", "-", agent).strip("-")[:40] or "agent"
        return Key(f"{slug}-{short_hash([agent, request])}", parts, theirs)

    def training(
        self,
        agent: str,
        env_id: str,
        worlds: Sequence[World],
        shared: Values,
        own: Values,
        *,
        options: Values,
        seed: int | None,
        steps: int,
    ) -> Key:
        asked = {"environment": env_id, "options": options, "seed": seed, "steps": int(steps)}
        return self.make(agent, worlds, shared, own, asked)


def _short(digests: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: digest[:12] for name, digest in digests}
