"""A study's store as tables, with whose answers count and what each dialogue measured."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from proactive_bench.study.store import DONT_KNOW, Store

#: The statuses of the participants who are analysed. The others are exported all the same.
COUNTED = ("finished", "dropped out")
STATUSES = (*COUNTED, "in progress", "never began", "repeat")
_LEAVING = ("quit", "quit_waiting", "abandoned")
_DIALOGUE = ["participant", "place"]


class Measure(NamedTuple):
    """A column of `Records.dialogues`, and its range."""

    name: str
    heading: str
    low: float
    high: float
    digits: int = 1

    @property
    def is_share(self) -> bool:
        return self.heading.endswith("%")


class Records(NamedTuple):
    """Participants are called by their codes, and agents by their labels. Tasks count from 1."""

    design: dict[str, Any]
    participants: pd.DataFrame
    dialogues: pd.DataFrame
    turns: pd.DataFrame
    simulated: pd.DataFrame
    deleted: int

    @property
    def labels(self) -> list[str]:
        return [each["label"] for each in self.design["agents"]]

    @property
    def predicted_measures(self) -> list[Measure]:
        """Those that simulated users have too. The first is the primary one."""
        return [
            Measure("accepted", "Accepted %", 0, 100),
            Measure("liking", "Liking", 1, 5, 2),
            Measure("turns", "Turns", 0, self.design["max_turns"]),
            Measure("left", "Left %", 0, 100),
        ]

    @property
    def question_measures(self) -> list[Measure]:
        scales = (each["name"] for each in self.design["questions"] if each["kind"] == "scale")
        return [Measure(f"answer_{name}", name, 1, 5, 2) for name in scales]

    def of(self, *statuses: str) -> pd.DataFrame:
        return self.dialogues[self.dialogues["status"].isin(statuses)]


def load_records(store: Store, now: float) -> Records:
    with store.transaction("DEFERRED"):  # One moment's data, while a server goes on writing.
        design, deleted = store.fact("design"), store.fact("deleted", 0)
        if design is None:
            raise ValueError(f"The study in {store.path} has not begun")
        idle_since = now - 60 * store.fact("idle_minutes")
        people, dialogues, turns, simulated = (
            pd.read_sql(f"SELECT * FROM {table} ORDER BY 1, 2, 3", store.database)
            for table in ("people", "dialogues", "turns", "simulated")
        )
    conditions = {
        "repeat": people["is_repeat"] == 1,
        "finished": people["finished"].notna(),
        "in progress": people["last_seen"] > idle_since,
        "never began": people["began"].isna(),
    }
    people["status"] = np.select([*conditions.values()], [*conditions], "dropped out")
    by_number = people.set_index("number")
    dialogues["status"] = dialogues["participant"].map(by_number["status"])
    # One who closes the page has left too. Without them, driving people away would pay.
    unended = np.where(dialogues["status"] == "in progress", "unfinished", "abandoned")
    dialogues["outcome"] = (
        dialogues["outcome"].astype(object).mask(dialogues["outcome"].isna(), unended)
    )
    for table in (dialogues, turns):
        table["participant"] = table["participant"].map(by_number["code"])
    for end in ("start", "goal"):
        dialogues[end] = [design["tasks"][task][end] for task in dialogues["task"]]
    dialogues = _with_answers(_with_turns(dialogues, turns), design["questions"])
    for table in (dialogues, simulated):
        table["agent"] = [design["agents"][number]["label"] for number in table["agent"]]
        table["task"] += 1
        table["accepted"] = 100.0 * (table["outcome"] == "success")
        table["left"] = 100.0 * table["outcome"].isin(_LEAVING)
    about = dialogues[[*_DIALOGUE, "status", "agent", "task", "start", "goal", "outcome"]]
    turns = about.merge(turns, on=_DIALOGUE)
    return Records(design, people, dialogues.drop(columns="state"), turns, simulated, deleted)


def _with_turns(dialogues: pd.DataFrame, turns: pd.DataFrame) -> pd.DataFrame:
    rating = turns["rating"].astype(float)
    grouped = turns.assign(liking=rating.mask(rating == DONT_KNOW)).groupby(_DIALOGUE)
    measured = grouped.agg(turns=("turn", "size"), liking=("liking", "mean"))
    joined = dialogues.join(measured, on=_DIALOGUE)
    return joined.assign(turns=joined["turns"].fillna(0).astype(int))


def _with_answers(dialogues: pd.DataFrame, questions: list[dict[str, Any]]) -> pd.DataFrame:
    given: list[dict] = [
        json.loads(each) if isinstance(each, str) else {} for each in dialogues["answers"]
    ]
    columns = {
        f"answer_{each['name']}": [answers.get(each["name"], np.nan) for answers in given]
        for each in questions
    }
    return dialogues.drop(columns="answers").assign(**columns)
