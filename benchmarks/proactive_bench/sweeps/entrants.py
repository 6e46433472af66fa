"""A sweep's agents, looked up and checked: what each one is, and whether it is trained here."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import proactive_agents
from proactive_agents.lifecycle import inputs, saved
from proactive_agents.lifecycle.seating import merge
from proactive_bench.sweeps.spec import AgentSpec, Point, Sweep, frontier_points

BASELINES = ("pop-gcr", "pop-us")
_SEED = "{seed}"


class Entrant(NamedTuple):
    spec: AgentSpec
    name: str  # the zoo's or the plug-in's, also for a saved run
    saved: str | None  # a saved run's folder
    weights: Path | None  # that, or the folder of its shipped weights
    trains: bool
    seeds: Sequence[int | None]
    listed: bool = True

    @property
    def baseline(self) -> str | None:
        """Its name, if balance is measured against it."""
        plain = not (self.spec.options or self.spec.settings)
        return self.name if plain and self.name in BASELINES else None


def line_up(sweep: Sweep) -> tuple[list[Entrant], list[Entrant]]:
    """The listed agents, and the baselines."""
    listed = [entrant for spec in sweep.agents for entrant in _per_seed(spec, sweep)]
    if sweep.seeds and all(None in entrant.seeds for entrant in listed):
        warnings.warn("no agent here is trained, so seeds has no effect", stacklevel=1)
    specs = [AgentSpec(name, name, name, {}, [], None, None, {}, {}) for name in BASELINES]
    baselines = [_entrant(spec, sweep)._replace(listed=False) for spec in specs]
    return listed, baselines


def _per_seed(spec: AgentSpec, sweep: Sweep) -> list[Entrant]:
    """An agent that was trained elsewhere names each seed's weights with {seed}."""
    texts = [text for text in inputs.texts([spec.agent, spec.options]) if _SEED in text]
    if not texts:
        return [_entrant(spec, sweep)]
    if not spec.seeds:
        raise ValueError(f"{spec.label} uses {_SEED}, but the sweep lists no seeds")
    entrants = []
    for seed in spec.seeds:
        filled = {text: seed if text == _SEED else text.replace(_SEED, str(seed)) for text in texts}
        name, options = inputs.substitute([spec.agent, spec.options], filled)
        entrant = _entrant(spec._replace(agent=str(name), options=options), sweep)
        entrants.append(entrant._replace(seeds=[seed]))
    return entrants


def _entrant(spec: AgentSpec, sweep: Sweep) -> Entrant:
    options = inputs.locate(spec.options, sweep.folder)
    path = _saved_run(spec.agent, sweep.folder)
    target = path or spec.agent
    proactive_agents.check(target, **options)
    source = proactive_agents.find(target, options)
    points = spec.frontier
    if points is None:  # An option that the user has fixed stays fixed.
        declared = getattr(source.target, "frontier", {})
        free = {key: values for key, values in declared.items() if key not in options}
        points = frontier_points(free) if any(len(each) > 1 for each in free.values()) else []
    frontier = [Point(each.label, inputs.locate(each.values, sweep.folder)) for each in points]
    spec = spec._replace(options=options, frontier=frontier)

    for point in frontier:
        proactive_agents.check(target, **merge(options, point.values))
        fixed = point.values.keys() - set(getattr(source.target, "runtime_options", ()))
        if fixed and (path or proactive_agents.trainable(target)):
            raise ValueError(
                f"{spec.label} is trained for one {min(fixed)}: use a grid, not a frontier"
            )
    trains = _trains(spec, target, has_seeds=spec.seeds is not None)
    seeds: Sequence[int | None] = (spec.seeds or [0]) if trains else [None]
    return Entrant(
        spec, source.name, str(source.folder) if path else None, source.folder, trains, seeds
    )


def _saved_run(agent: str, folder: Path) -> Path | None:
    """Where `agent` is, if it is a path. An entry point may share its name with a mere folder."""
    if agent in proactive_agents.ZOO:
        return None
    path = folder / Path(agent).expanduser()
    return path if saved.is_saved(path) or ("/" in agent and ":" not in agent) else None


def _trains(spec: AgentSpec, target: str | Path, has_seeds: bool) -> bool:
    trainable = proactive_agents.trainable(target)
    must = proactive_agents.needs_training(target, **spec.options)
    if spec.train is False and must:
        raise ValueError(f"{spec.label} has no shipped weights for this; drop train = false")
    if (spec.train or spec.train_settings) and not trainable:
        raise ValueError(f"{spec.label} cannot be trained; drop train, steps and train_settings")
    if spec.train is None:
        return (
            must
            or bool(spec.train_settings)
            or (trainable and (has_seeds or bool(spec.train_worlds)))
        )
    return spec.train
