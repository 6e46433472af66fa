"""Plays a transcript again, and checks that it comes out the same."""

from dataclasses import fields
from typing import Any

import numpy as np

from proactive_gym.configuration import Setup, configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.packing import pack_rules
from proactive_gym.envs.recording import record, recorded_arguments
from proactive_gym.envs.replies import likings_of
from proactive_gym.envs.supplied import SuppliedDialogue
from proactive_gym.rules.constants import PLAYING
from proactive_gym.transcripts import FROM_PYTHON, Transcript, TranscriptTurn
from proactive_gym.users import Reply, Turn, names_a_model
from proactive_gym.utils import checks
from proactive_gym.worlds import World

_NOT_REPLAYED = (
    *("agent", "env_kwargs", "embedding_checksum", "turns", "closing", "asides"),
    *("diagnostics", "agent_text", "user_text", "agent_answer", "user_answers"),
)
# How far a preference may be off where another kind of CPU learned the embeddings.
_SLACK = 0.005
# Anywhere else: NumPy's `exp` rounds its last digit differently with AVX-512.
_ROUNDING = 1e-12


class _RecordedUser:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        self.world = world

    def reply(self, turn: Turn) -> Reply:
        past = self.transcript.turns[turn.number - 1]
        topics = zip(map(self.world.topic_id, past.user_topics), past.user_preferences, strict=True)
        last = turn.number == len(self.transcript.turns)
        quits = last and self.transcript.outcome == "quit"
        return Reply(past.preference, list(topics), quits)  # type: ignore[arg-type]


def _arguments(transcript: Transcript, overrides: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(transcript.env_kwargs)
    # What Python code did is played back. A file never gets to name a module to import.
    if isinstance(arguments.get("user"), str) or names_a_model(arguments.get("user")):
        arguments["user"] = _RecordedUser(transcript)
    if isinstance(arguments.get("reward"), str):
        arguments["reward"] = lambda outcome: transcript.turns[outcome.turn - 1].reward
    for name, value in arguments.items():
        if value == FROM_PYTHON and name not in overrides:
            raise ValueError(f"{name} was an object in memory, so pass it again: {name}=...")
    return arguments | overrides


def setup_of(transcript: Transcript, overrides: dict[str, Any]) -> Setup:
    """The world and the settings that it was played with."""
    setup = configure(transcript.env_id, _arguments(transcript, overrides))
    if (fingerprint := setup.world.fingerprint) != transcript.fingerprint:
        raise ValueError(
            f"The transcript is from world {transcript.fingerprint}, not {fingerprint}"
        )
    return setup


def replay(transcript: Transcript, **env_kwargs: Any) -> Transcript:
    """Rerun the recorded moves, and return the transcript. Raise ValueError at a difference.

    `env_kwargs` override the recorded ones, as for a graph file that has moved.
    """
    setup = setup_of(transcript, env_kwargs)
    world = setup.world
    elsewhere = world.embedding_checksum != transcript.embedding_checksum
    seed = parse_seed(transcript.seed)
    episode = checks.integer("episode", transcript.episode, 0, 2**63)
    if transcript.replies_supplied:
        arguments, options = recorded_arguments(setup), transcript.options
        dialogue = SuppliedDialogue(setup.source, arguments, world, seed, episode, options)
        again = _supply_again(transcript, dialogue)
    else:
        batch = Dialogues(setup)
        batch.seed(0, seed, episode)
        again = _play_again(transcript, batch, elsewhere)
    slack = _SLACK if elsewhere else _ROUNDING
    if difference := _first_difference(transcript, again, slack, setup):
        cause = " This machine's embeddings differ from the recording's." if elsewhere else ""
        raise ValueError(f"The replay differs: {difference}.{cause}")
    return transcript


def _play_again(transcript: Transcript, batch: Dialogues, elsewhere: bool) -> Transcript:
    out = batch.new_output()
    batch.begin(np.ones(1, np.bool_), transcript.options, out)
    for turn in transcript.turns:
        if batch.phases[0] == PLAYING:
            commands = batch.as_commands([turn.action], 1)
            if elsewhere:
                _offer_again(batch, turn)
            batch.advance(commands, out)
    return record(batch, 0)


def _supply_again(transcript: Transcript, dialogue: SuppliedDialogue) -> Transcript:
    for turn in transcript.turns:
        if dialogue.outcome == "unfinished":
            raised = map(dialogue.world.topic_id, turn.user_topics)
            named = zip(
                [dialogue.topic_in(turn.action), *raised],
                [turn.preference, *turn.user_preferences],
                strict=True,
            )
            likings = likings_of([*named], dialogue.goal, may_be_unknown=True)
            ending = transcript.outcome if turn is transcript.turns[-1] else ""
            accepted = {"success": True, "refused": False}.get(ending)
            dialogue.play(turn.action, likings, accepted, ending == "quit")
    return dialogue.transcript()


def _offer_again(batch: Dialogues, turn: TranscriptTurn) -> None:
    """Put the recorded topic in the recorded slot: near ties may have fallen the other way."""
    row, topic = batch.state.dialogues[0], batch.setup.world.topic_id(turn.topic)
    if topic in batch.setup.world.neighbours(row["current"]):
        batch.state.slots[0, turn.action % row["n_slots"]] = topic


def _first_difference(old: Transcript, new: Transcript, slack: float, setup: Setup) -> str:
    # A reward multiplies satisfaction, and so its error.
    slacks = {"reward": slack * max(abs(pack_rules(setup.settings).reward.satisfaction), 1)}
    slacks |= dict.fromkeys(("preference", "user_preferences", "satisfaction"), slack)
    for number, pair in enumerate(zip(old.turns, new.turns, strict=False), 1):
        if found := _differing_field(*pair, slacks):
            return f"on turn {number}, {found}"
    if found := _differing_field(old, new, {}):
        return found
    same = len(old.turns) == len(new.turns)
    return "" if same else f"it ends on turn {len(new.turns)}, not {len(old.turns)}"


def _are_close(was: Any, now: Any, slack: float) -> bool:
    was, now = np.array(was, float), np.array(now, float)  # An unknown preference becomes NaN.
    return was.shape == now.shape and np.allclose(was, now, rtol=0, atol=slack, equal_nan=True)


def _differing_field(old: Any, new: Any, slacks: dict[str, float]) -> str:
    for name in (field.name for field in fields(old) if field.name not in _NOT_REPLAYED):
        was, now = getattr(old, name), getattr(new, name)
        if was != now and not (name in slacks and _are_close(was, now, slacks[name])):
            return f"{name} is {now!r}, not {was!r}"
    return ""
