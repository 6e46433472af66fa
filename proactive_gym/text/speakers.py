"""Who words a policy's moves, and what `speaker=` may be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from proactive_gym.utils import plugins

Line = tuple[str, str]  # Who said it, "agent" or "user", and what.


class Utterance(NamedTuple):
    text: str
    #: Numbers about it. "rejected" is 1 if the template's line stands in for the speaker's own.
    diagnostics: Mapping[str, float] = {}


class Speaker(Protocol):
    """Only `word` is required. A speaker is never told the goal, and chooses no topic."""

    #: How many moves it may word at once, on threads.
    concurrency: int = 1

    def word(self, line: str, topic: str, conversation: Sequence[Line], seed: int = 0) -> Utterance:
        """What to say for the template's `line`, which moves to the topic of that name."""

    def provenance(self) -> dict[str, Any]:
        """What a run should record of it, as JSON data."""
        return {}


def ask_speaker(
    speaker: Speaker, line: str, topic: str, conversation: Iterable[Line], seed: int
) -> Utterance:
    """Its words, with its diagnostics named as a turn records them."""
    utterance = speaker.word(line, topic, list(conversation), seed)
    if not isinstance(utterance, Utterance):
        raise ValueError(f"A speaker's word() must return an Utterance, not {utterance!r}")
    reported = {f"speaker_{name}": value for name, value in utterance.diagnostics.items()}
    return Utterance(utterance.text, reported)


def resolve_speaker(speaker: Any) -> Speaker | None:
    """From a `Speaker`, a `ChatModel`, its options, or a function `complete(prompt)`."""
    if speaker is None or hasattr(speaker, "word"):
        return speaker
    if isinstance(speaker, Mapping):
        if "model" not in speaker:
            raise ValueError("A speaker needs its model's name too: add model=NAME")
        return plugins.provided("speaker")(**speaker)
    if callable(speaker) and not isinstance(speaker, type):
        return plugins.provided("speaker")(speaker)
    raise ValueError(
        'speaker must be a model\'s options, such as {"model": NAME, "base_url": URL}, a '
        f"ChatModel, a function of a prompt, or an object with word(): got {speaker!r}"
    )
