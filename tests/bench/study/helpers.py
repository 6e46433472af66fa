"""Small studies, on a chain of topics where every move is known."""

import itertools
import json
from pathlib import Path

CHAIN = ["Alien", "Brazil", "Casablanca", "Dune", "Élite", "Fargo", "Gravity", "Heat"]
CHAIN += ["=1+1", "<b>Jaws</b>", "King Kong", "Léon: The Professional"]
TASKS = [
    {"start": "Alien", "goal": "Dune"},
    {"start": "Heat", "goal": "Élite"},
    {"start": "Gravity", "goal": "<b>Jaws</b>"},
    {"start": "Fargo", "goal": "Casablanca"},
]
AGENTS = """
import time
from pathlib import Path


def nearest(observation):
    return int((observation["candidates"][:, 1] - 9 * (observation["action_mask"] == 0)).argmax())


def saying(observation, words):
    return nearest(observation), words


def gated(observation):
    while Path("closed").exists():
        time.sleep(0.005)
    if Path("broken").exists():
        raise RuntimeError("gated has broken, on its way to Dune")
    return nearest(observation)
"""


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def write_study(names=CHAIN, **keys):
    """In the working folder. A key that is None is left out."""
    lines = (f"{a}\tis like\t{b}\n" for a, b in itertools.pairwise(names))
    Path("chain.tsv").write_text("".join(lines), "utf-8")
    if not Path("studied.py").exists():
        Path("studied.py").write_text(AGENTS)
    usual = {
        "agents": ["pop-gcr", "studied:nearest"],
        "consent": "May we?",
        "world": "ProactiveGraph-v0",
        "settings": {"triples": "chain.tsv", "embedding": "projection", "acceptance": 0.5},
        "tasks": TASKS,
        "dialogues": 2,
        "simulated_users": 0,
    }
    given = {key: value for key, value in (usual | keys).items() if value is not None}
    file = Path("study.toml")
    file.write_text("".join(f"{key} = {toml(each)}\n" for key, each in given.items()), "utf-8")
    return file


def column(study, query):
    return [row[0] for row in study.store.rows(query)]
