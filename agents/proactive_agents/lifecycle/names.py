"""From an agent's name to the class, function or object that it stands for."""

import difflib
import inspect
import pkgutil
from collections.abc import Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from proactive_agents.zoo import ZOO
from proactive_gym.utils import plugins

ENTRY_POINT_GROUP = "proactive_gym.agents"
LEARNER_METHODS = ("learn", "get_weights", "set_weights")
_WRAP_A_ZIP = """\
{name} is a Stable-Baselines3 zip. It holds pickles, which can run code, so it isn't opened unasked.
If you trust it, save these lines as my_model.py, and name the agent my_model:agent
    from stable_baselines3 import PPO  # or the algorithm that saved it
    agent = PPO.load({name!r})"""


def name_of(target: Any) -> Any:
    """The "module:Class" of a class or a function, as a notebook has it. Anything else as it is."""
    if not (inspect.isclass(target) or inspect.isfunction(target)):
        return target
    if "<" in target.__qualname__:
        raise ValueError(
            f"{target.__qualname__} can't be found by name: define it at the top level"
        )
    name = f"{target.__module__}:{target.__qualname__}"
    return next(
        (
            key
            for key in ZOO
            if ZOO[key].target.endswith(f":{target.__qualname__}") and resolve(key) is target
        ),
        name,
    )


def refuse_a_zip(name: object) -> None:
    if str(name).lower().endswith(".zip") and not Path(str(name)).is_dir():
        raise ValueError(_WRAP_A_ZIP.format(name=str(name)))


def resolve(name: str) -> Any:
    """What a zoo name, "module:name" or another package's entry point refers to."""
    if name in ZOO:
        return pkgutil.resolve_name(ZOO[name].target)
    installed = entry_points(group=ENTRY_POINT_GROUP)
    if name in installed.names:
        target = installed[name].load()
    elif plugins.is_name(name):
        target = plugins.resolve(name, "agent")
    else:
        known = [*ZOO, *sorted(installed.names)]
        near = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f" (did you mean {near[0]}?)" if near else ""
        raise ValueError(
            f"unknown agent {name!r}{hint}: give the folder of a saved run, module:Class, "
            f"or one of {', '.join(known)}"
        )
    playable = hasattr(target, "predict") or (
        any("__call__" in vars(base) for base in target.__mro__)
        if inspect.isclass(target)
        else callable(target)
    )
    if not playable:
        raise ValueError(f"{name} has no predict() and is not a function of an observation")
    return target


def module_of(name: str) -> str:
    """Where `resolve` would look, found without importing anything."""
    installed = entry_points(group=ENTRY_POINT_GROUP) if name not in ZOO else None
    if installed and name in installed.names:
        return installed[name].module
    return (ZOO[name].target if name in ZOO else name).partition(":")[0]


def is_learner(target: Any) -> bool:
    return inspect.isclass(target) and all(hasattr(target, name) for name in LEARNER_METHODS)


def default_options(target: Any) -> dict[str, Any]:
    """The options that have a default, with it."""
    parameters = inspect.signature(target).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


def check_options(name: str, target: Any, options: Mapping[str, Any]) -> None:
    """Refuse options that the class's constructor, or the function, doesn't take."""
    if not (inspect.isclass(target) or inspect.isfunction(target)):
        if options:
            raise ValueError(f"{name} is a ready-made object and takes no options")
        return
    defaults = default_options(target)
    observation = () if inspect.isclass(target) else (None,)
    try:
        inspect.signature(target).bind(*observation, **options)
    except TypeError as error:
        known = f"its options are {', '.join(defaults)}" if defaults else "it has no options"
        raise ValueError(f"{name}: {error}; {known}") from None
    for option, value in options.items():
        # A switch given as the text "no" would count as on, and a number as text fails late.
        if isinstance(defaults.get(option), int | float) and isinstance(value, str):
            kind = "true or false" if isinstance(defaults[option], bool) else "a number"
            raise ValueError(f"{name}: {option} must be {kind}, not {value!r}")
    if name in ZOO and not float(options.get("learning_rate", 1)) > 0:
        raise ValueError(f"{name}: learning_rate must be above 0")
