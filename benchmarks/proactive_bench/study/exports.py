"""A study's data as CSV files. Only `participants.csv` has recruiting ids."""

import json

import pandas as pd

from proactive_bench.study.records import COUNTED, Records
from proactive_bench.study.store import DONT_KNOW

# Words, since `ratings=` would have to guess the scale of numbers, and take a 3 for a dislike.
_VERDICTS = {1: "dislike", 2: "dislike", 3: "neutral", 4: "like", 5: "like"}
ABOUT = {
    "turns.csv": "Every turn of everybody, with both sides' words.",
    "dialogues.csv": "Every dialogue's outcome, measures and answers, written ones included.",
    "likings.csv": "Each counted participant's first rating of each topic, for ratings=.",
    "participants.csv": "Who finished, with their recruiting ids. Keep this one private.",
    "simulated.csv": "Every dialogue of the simulated users.",
    "design.json": "The study's design, with every default filled in.",
}


def tables(records: Records) -> dict[str, pd.DataFrame]:
    people = records.participants.rename(columns={"code": "participant"})
    people = people.assign(**{name: _dates(people[name]) for name in ("consented", "finished")})
    return {
        "turns.csv": _turns(records.turns),
        "dialogues.csv": _as_flags(records.dialogues),
        "likings.csv": _likings(records.turns),
        "participants.csv": people[
            ["participant", "recruiting_id", "status", "sequence", "consented", "finished"]
        ],
        "simulated.csv": _as_flags(records.simulated),
    }


def _as_flags(dialogues: pd.DataFrame) -> pd.DataFrame:
    return dialogues.assign(**{name: (dialogues[name] > 0) * 1 for name in ("accepted", "left")})


def _dates(seconds: pd.Series) -> pd.Series:
    return pd.to_datetime(seconds.astype(float), unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def _whole(numbers: pd.Series) -> pd.Series:
    return numbers.astype("Int64").astype(object).where(numbers.notna(), None)


def _turns(turns: pd.DataFrame) -> pd.DataFrame:
    """A rating of "don't know" gets a column of its own, so that a mean of ratings is right."""
    columns = {
        "reply_seconds": (turns["replied"].astype(float) - turns["shown"].astype(float)).round(2),
        "waited": turns["waited"].astype(float).round(3),
        "shown": _dates(turns["shown"]),
        "accepted": _whole(turns["accepted"]),
    }
    for prefix in ("", "raised_"):
        rating = turns[f"{prefix}rating"]
        columns[f"{prefix}rating"] = _whole(rating.mask(rating == DONT_KNOW))
        columns[f"{prefix}unknown"] = (rating == DONT_KNOW).astype(int)
    return turns.assign(**columns).drop(columns=["replied", "diagnostics"]).join(diagnostics(turns))


def diagnostics(turns: pd.DataFrame) -> pd.DataFrame:
    """What agents and speakers reported of their moves."""
    reported = pd.DataFrame(map(json.loads, turns["diagnostics"]), index=turns.index)
    return reported.add_prefix("agent_")


def _likings(turns: pd.DataFrame) -> pd.DataFrame:
    """The first, as a topic that comes up again may have gone stale."""
    counted = turns[turns["status"].isin(COUNTED)]
    rows = [
        (turn.participant, topic, _VERDICTS[rating])
        for turn in counted.itertuples()
        for topic, rating in ((turn.topic, turn.rating), (turn.raised, turn.raised_rating))
        if rating in _VERDICTS
    ]
    likings = pd.DataFrame(rows, columns=["participant", "topic", "rating"])
    return likings.drop_duplicates(["participant", "topic"])
