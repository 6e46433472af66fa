"""A sweep's agents, each looked up once and checked: what it is, and whether it is trained here."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import proactive_agents
from proactive_agents.lifecycle import inputs, names, reading, saved, sources
from proactive_agents.lifecycle.loading import Source
from proactive_agents.zoo import SHIPPED, ZOO, name_in_suite
from proactive_bench.paper import balance
from proactive_bench.sweeps.memos import Memo
from proactive_bench.sweeps.spec import AgentSpec, Point, Sweep, frontier_points
from proactive_gym.text.speakers import resolve_speaker
from proactive_gym.utils import calls, plugins

_SEED = "{seed}"


class Facts(NamedTuple):
    """What a plan needs to know of an agent's class and its weights, as JSON data."""

    name: str
    folder: str | None  # Of its saved run or shipped weights.
    is_saved_run: bool
    trains: bool
    steps: int  # Of its training.
    calls_per_turn: int
    frontier: list[Point]


class ResolvedAgent(NamedTuple):
    spec: AgentSpec  # With its paths made absolute, and its frontier spelt out.
    facts: Facts
    seeds: Sequence[int | None]
    listed: bool = True

    @property
    def baseline(self) -> str | None:
        """Its name, if other agents are measured against it."""
        plain = not (self.spec.options or self.spec.settings or self.spec.speaker)
        return self.facts.name if plain and self.facts.name in balance.BASELINES else None


def resolve_agents(sweep: Sweep, suite: str | None = None) -> list[ResolvedAgent]:
    """For the worlds of one suite, or for those of none."""
    specs = (spec._replace(agent=name_in_suite(spec.agent, suite)) for spec in sweep.agents)
    listed = [agent for spec in specs for agent in _per_seed(spec, sweep)]
    if sweep.seeds and all(None in agent.seeds for agent in listed):
        warnings.warn("no agent here is trained, so seeds has no effect", stacklevel=1)
    return listed


def unlisted_agent(name: str, sweep: Sweep) -> ResolvedAgent:
    """One that is run only for others to be measured against."""
    spec = AgentSpec(name, name, name, {}, [], None, None, {}, {})
    return _resolve(spec, sweep)._replace(listed=False)


def _per_seed(spec: AgentSpec, sweep: Sweep) -> list[ResolvedAgent]:
    """An agent that was trained elsewhere names each seed's weights with {seed}."""
    texts = [text for text in inputs.texts([spec.agent, spec.options]) if _SEED in text]
    if not texts:
        return [_resolve(spec, sweep)]
    if not spec.seeds:
        raise ValueError(f"{spec.label} uses {_SEED}, but the sweep lists no seeds")
    agents = []
    for seed in spec.seeds:
        filled = {text: seed if text == _SEED else text.replace(_SEED, str(seed)) for text in texts}
        name, options = inputs.substitute([spec.agent, spec.options], filled)
        agent = _resolve(spec._replace(agent=str(name), options=options), sweep)
        agents.append(agent._replace(seeds=[seed]))
    return agents


def _resolve(spec: AgentSpec, sweep: Sweep) -> ResolvedAgent:
    located = {
        key: inputs.locate(getattr(spec, key), sweep.folder) for key in ("options", "speaker")
    }
    spec = spec._replace(**located)
    is_plain = spec.agent in ZOO and not (spec.options or spec.frontier)
    spares_an_import = is_plain and names.module_of(spec.agent) not in sys.modules
    facts = (_recall if spares_an_import else _look_up)(spec, sweep.folder)
    resolve_speaker(spec.speaker)  # Checks its options, and asks it nothing.
    seeds = (spec.seeds or [0]) if facts.trains else [None]
    return ResolvedAgent(spec._replace(frontier=facts.frontier), facts, seeds)


def _look_up(spec: AgentSpec, folder: Path) -> Facts:
    path = saved_run(spec.agent, folder)
    if not path and plugins.is_name(spec.agent):
        sources.forget_if_edited(spec.agent)
        reading.watch([spec.agent])  # With no workers, what is imported here is what plays.
    source = proactive_agents.find(path or spec.agent, spec.options)
    source.check(spec.options)
    frontier, trains = _frontier(spec, source, spec.options, folder), _trains(spec, source)
    return Facts(
        source.name,
        str(source.folder) if source.folder else None,
        source.is_saved_run,
        trains,
        (spec.steps or int(source.declared.default_steps)) if trains else 0,
        calls.calls_per_turn(source.target),
        frontier,
    )


def _recall(spec: AgentSpec, folder: Path) -> Facts:
    """Spares importing a zoo agent, and torch with it, where only workers will play it."""
    shipped = SHIPPED / spec.agent
    memo = Memo(["agent", str(shipped), spec], inputs.digest(shipped))
    if known := memo.read():
        facts = Facts(*known)
        return facts._replace(frontier=[Point(*each) for each in facts.frontier])
    memo.write(facts := _look_up(spec, folder))
    return facts


def _frontier(spec: AgentSpec, source: Source, options: dict, folder: Path) -> list[Point]:
    points = spec.frontier
    if points is None:  # An option that the user has fixed stays fixed.
        free = {key: each for key, each in source.declared.frontier.items() if key not in options}
        points = frontier_points(free) if any(len(each) > 1 for each in free.values()) else []
    points = [Point(each.label, inputs.locate(each.values, folder)) for each in points]
    for point in points:
        if spec.frontier is None:  # A class takes the values that it declares.
            names.check_options(source.name, source.target, inputs.merge(options, point.values))
        else:
            source.check(inputs.merge(options, point.values))
        fixed = point.values.keys() - set(source.declared.runtime_options)
        if fixed and names.is_learner(source.target):
            raise ValueError(
                f"{spec.label} is trained for one {min(fixed)}: use a grid, not a frontier"
            )
    return points


def saved_run(agent: str, folder: Path) -> Path | None:
    """Where `agent` is, if it is a path. An entry point may share its name with a mere folder."""
    if agent in ZOO:
        return None
    path = folder / Path(agent).expanduser()
    return path if saved.is_saved(path) or ("/" in agent and ":" not in agent) else None


def _trains(spec: AgentSpec, source: Source) -> bool:
    must = source.needs_training(spec.options)
    if spec.train is False and must:
        raise ValueError(f"{spec.label} has no shipped weights for this; drop train = false")
    if (spec.train or spec.train_settings) and not source.trainable:
        raise ValueError(f"{spec.label} cannot be trained; drop train, steps and train_settings")
    if spec.train is not None:
        return spec.train
    asked = spec.seeds is not None or bool(spec.train_worlds)
    return must or bool(spec.train_settings) or (source.trainable and asked)
