"""A participant's way through a study. The store alone decides which screen they are at."""

import hashlib
import json
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from proactive_bench.study import sequences
from proactive_bench.study.materials import Materials
from proactive_bench.study.store import DONT_KNOW, Row, Store, new_code
from proactive_gym.text.likings import SCALE
from proactive_gym.text.templates import templates_of

MAX_TEXT, MAX_QUERY = 1000, 100  # Characters.
POINTS = range(1, len(SCALE) + 1)
_FACTS = 3  # For one who asks about a topic.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # With the \r of a browser's line ends.

Form = Mapping[str, str]


class Screen(NamedTuple):
    """`stage` is instructions, waiting, reply, raised, decision, questions or finished."""

    stage: str
    person: Row
    dialogue: Any = None
    turns: list[Row] = []  # noqa: RUF012


class IncompleteError(Exception):
    """The form comes back as it was filled in. The message, if any, is a key of the wording."""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _key_of(row: Row, *more: str) -> dict[str, int]:
    return {name: row[name] for name in ("participant", "place", *more)}


class Flow:
    def __init__(
        self, materials: Materials, store: Store, clock: Callable[[], float] = time.time
    ) -> None:
        self.materials, self.store, self.clock = materials, store, clock
        self.design = design = materials.design
        self.sequences = sequences.all_sequences(
            len(design["agents"]), len(design["tasks"]), design["dialogues"]
        )

    def is_full(self) -> bool:
        count = self.store.row("SELECT count(*) FROM participants")[0]
        return count >= self.materials.file.max_participants

    def enrol(self, key: str, recruiting_id: str | None) -> None:
        """Take the consent of whoever holds the secret `key`, once.

        An id that was seen before is treated like any other, so nobody can try one out or take
        over its answers. The analysis leaves out the repeats.
        """
        store, now = self.store, self.clock()
        with store.transaction():
            if self.screen(key) or self.is_full():
                return
            taken = store.rows(
                "SELECT sequence, count(*) FROM people "
                "WHERE NOT is_repeat AND (finished OR last_seen > ?) GROUP BY sequence",
                now - 60 * self.materials.file.idle_minutes,
            )
            store.insert(
                "participants",
                code=new_code(),
                key_hash=_digest(key),
                recruiting_id=recruiting_id,
                sequence=sequences.next_sequence(len(self.sequences), dict(map(tuple, taken))),
                consented=now,
                last_seen=now,
            )

    def screen(self, key: str) -> Screen | None:
        """None for one who hasn't consented."""
        person = self.store.row("SELECT * FROM participants WHERE key_hash = ?", _digest(key))
        if person is None:
            return None
        if person["finished"]:
            return Screen("finished", person)
        dialogue = self.store.row(
            "SELECT * FROM dialogues WHERE participant = ? ORDER BY place DESC LIMIT 1",
            person["number"],
        )
        if dialogue is None:
            return Screen("instructions", person)
        turns = self.store.rows(
            "SELECT * FROM turns WHERE participant = ? AND place = ? ORDER BY turn",
            *_key_of(dialogue).values(),
        )
        stage = self._stage(dialogue, turns[-1]) if turns else "waiting"
        return Screen("questions" if dialogue["outcome"] else stage, person, dialogue, turns)

    def goal(self, dialogue: Row) -> str:
        return self.design["tasks"][dialogue["task"]]["goal"]

    def _stage(self, dialogue: Row, turn: Any) -> str:
        """The goal is rated like any topic, and only then is anything different about it."""
        if turn["replied"] is None:
            return "reply"
        ratings = {turn["topic"]: turn["rating"], turn["raised"]: turn["raised_rating"]}
        if ratings.get(self.goal(dialogue)) is not None:
            return "decision"
        is_unrated = turn["raised"] and turn["raised_rating"] is None
        return "raised" if is_unrated and not turn["leaves"] else "waiting"

    def add_move(self, dialogue: Row, turn: int, state: str, **move: Any) -> None:
        """Keep the agent's move, unless the participant has left or was deleted meanwhile."""
        store, key = self.store, _key_of(dialogue)
        with store.transaction():
            if store.row(
                "SELECT 1 FROM dialogues WHERE participant = ? AND place = ? AND outcome IS NULL",
                *key.values(),
            ):
                store.insert("turns", **key, turn=turn, shown=self.clock(), **move)
                store.update("dialogues", key, state=state)

    def submit(self, key: str, form: Form) -> None:
        """Take a form, if it is the one that the participant is at. All of it counts, or none."""
        form = {name: _CONTROL.sub("", value).strip() for name, value in form.items()}
        digest, changes = _digest(json.dumps(form, sort_keys=True)), dict[str, Any]()
        with self.store.transaction():
            screen = self.screen(key)
            if screen is None or digest == screen.person["last_form"]:
                return
            person, action = screen.person, self._action(screen.stage, form.get("action"))
            if action is None or form.get("step") != str(person["step"]):
                draft = {**json.loads(person["draft"] or "{}"), "problem": "out_of_date"}
                changes["draft"] = json.dumps(draft)
            else:
                try:
                    action(screen, form)
                    changes = {"step": person["step"] + 1, "last_form": digest, "draft": None}
                except IncompleteError as problem:
                    changes["draft"] = json.dumps({**form, "problem": str(problem)})
            where = {"number": person["number"]}
            self.store.update("participants", where, last_seen=self.clock(), **changes)

    def _action(self, stage: str, name: str | None) -> Callable[[Screen, Form], None] | None:
        """Each raises `IncompleteError` before it writes an answer."""
        actions: dict[tuple[str, str | None], Callable[[Screen, Form], None]] = {
            ("instructions", "next"): self._begin,
            ("waiting", "leave"): self._leave_waiting,
            ("reply", "send"): self._reply,
            ("reply", "leave"): self._reply,
            ("reply", "ask"): self._ask,
            ("reply", "search"): self._search,
            ("raised", "send"): self._rate_raised,
            ("raised", "leave"): self._rate_raised,
            ("decision", "accept"): self._decide,
            ("decision", "refuse"): self._decide,
            ("questions", "next"): self._answer_questions,
        }
        return actions.get((stage, name))

    def _begin(self, screen: Screen, form: Form) -> None:
        self.store.update("participants", {"number": screen.person["number"]}, began=self.clock())
        self._begin_next(screen)

    def _begin_next(self, screen: Screen) -> None:
        number, done = screen.person["number"], screen.dialogue["place"] if screen.dialogue else 0
        if done == self.design["dialogues"]:
            self.store.update("participants", {"number": number}, finished=self.clock())
        else:
            agent, task = self.sequences[screen.person["sequence"]][done]
            self.store.insert(
                "dialogues", participant=number, place=done + 1, agent=agent, task=task
            )

    def _leave_waiting(self, screen: Screen, form: Form) -> None:
        self.store.update("dialogues", _key_of(screen.dialogue), outcome="quit_waiting")

    def _search(self, screen: Screen, form: Form) -> None:
        raise IncompleteError("")

    def _ask(self, screen: Screen, form: Form) -> None:
        turn, world = screen.turns[-1], self.materials.world
        about = templates_of(world).about(world.topic_id(turn["topic"]), _FACTS)
        self.store.update("turns", _key_of(turn, "turn"), about=about)
        raise IncompleteError("")

    def _reply(self, screen: Screen, form: Form) -> None:
        leaves, raised = form["action"] == "leave", None
        if not leaves:
            raised = self._raised(form, screen.turns[-1]["topic"])
        reply = {"rating": _rating(form), "text": _text(form, "text"), "raised": raised}
        self._change_turn(screen, replied=self.clock(), leaves=leaves, **reply)

    def _raised(self, form: Form, current: str) -> str | None:
        names, chosen = self.materials.world.names, form.get("topic", "")
        if chosen == "none" or not (chosen or form.get("query")):
            return None
        if not re.fullmatch("[0-9]{1,9}", chosen) or int(chosen) >= len(names):
            raise IncompleteError("choose_topic")
        return None if names[int(chosen)] == current else names[int(chosen)]

    def _rate_raised(self, screen: Screen, form: Form) -> None:
        self._change_turn(screen, raised_rating=_rating(form), leaves=form["action"] == "leave")

    def _decide(self, screen: Screen, form: Form) -> None:
        self._change_turn(screen, accepted=form["action"] == "accept")

    def _change_turn(self, screen: Screen, **changes: Any) -> None:
        """An ending is stored with the answer that makes it, and never waits for an agent."""
        dialogue, turn = screen.dialogue, {**screen.turns[-1], **changes}
        self.store.update("turns", _key_of(screen.turns[-1], "turn"), **changes)
        if turn["accepted"] is not None:
            outcome = "success" if turn["accepted"] else "refused"
        elif self._stage(dialogue, turn) != "waiting":
            return
        elif turn["leaves"] or turn["turn"] == self.design["max_turns"]:
            outcome = "quit" if turn["leaves"] else "timeout"
        else:
            return
        self.store.update("dialogues", _key_of(dialogue), outcome=outcome)

    def _answer_questions(self, screen: Screen, form: Form) -> None:
        answers: dict[str, Any] = {}
        for number, question in enumerate(self.design["questions"]):
            if question["kind"] == "text":
                answers[question["name"]] = _text(form, f"q{number}")
            elif form.get(f"q{number}", "") in map(str, POINTS):
                answers[question["name"]] = int(form[f"q{number}"])
            else:
                raise IncompleteError("answer_all")
        stored = json.dumps(answers, ensure_ascii=False)
        self.store.update("dialogues", _key_of(screen.dialogue), answers=stored)
        self._begin_next(screen)


def _rating(form: Form) -> int | None:
    """Only one who leaves may give none."""
    if form.get("rating", "") in map(str, (DONT_KNOW, *POINTS)):
        return int(form["rating"])
    if form["action"] != "leave":
        raise IncompleteError("choose_rating")
    return None


def _text(form: Form, name: str) -> str:
    if len(text := form.get(name, "")) > MAX_TEXT:
        raise IncompleteError("too_long")
    return text
