"""Users' files: dialogues as text or JSON, and text marked into segments."""

import json
import os
import re
from pathlib import Path
from typing import Any

from proactive_agents.tiage.dialogues import UNLABELLED, Dialogue

MAX_BYTES = 100_000_000
_JSON = (".json", ".jsonl")
_TABLES = (".csv", ".tsv", ".xls", ".xlsx", ".ods")
_END_OF_TURN = "__eou__"
_TURN_KEYS = (
    "messages",
    "turns",
    "utterances",
    "conversation",
    "conversations",
    "dialogue",
    "dialog",
)
_TEXT_KEYS = ("text", "content", "utterance", "message", "value")
_SPEAKER = re.compile(r"\[?(\w[\w .'-]{0,29}?)\]? ?:\]?\s+(?=\S)")
# Wiki-727k's "========,2,History.", a rule, or a Markdown or wiki heading.
_BOUNDARY = re.compile(r"==|#{1,6}\s|[-*_]{3,}$")


def _text(path: Path) -> str:
    if path.suffix.lower() in _TABLES:
        raise ValueError(f"{path} is a table. Save the turns as text, one a line, or as JSON.")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES // 10**6} MB. Split it into smaller files.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


def _lines(text: str) -> list[str]:
    return [line.strip() for line in re.split(r"\r*\n|\r", text)]


def _without_speakers(turns: list[str]) -> list[str]:
    """Drop "Ann: " and the like if every turn has one, since the models never saw such tags."""
    tags = [tag for turn in turns if (tag := _SPEAKER.match(turn))]
    return [tag.string[tag.end() :] for tag in tags] if len(tags) == len(turns) > 1 else turns


def _from_text(text: str) -> list[Dialogue]:
    if _END_OF_TURN in text:  # DailyDialog: a dialogue a line
        lines = ([turn.strip() for turn in line.split(_END_OF_TURN)] for line in _lines(text))
        return [Dialogue.unlabelled(list(filter(None, line))) for line in lines if any(line)]
    blocks = [block.split("\n") for block in re.split(r"\n{2,}", "\n".join(_lines(text)).strip())]
    if len(blocks) > 1 and all(len(block) == 1 for block in blocks):
        raise ValueError(
            "an empty line ends a dialogue, so each of these has one turn. "
            "Remove the empty lines between turns."
        )
    return [Dialogue.unlabelled(_without_speakers(block)) for block in blocks if block != [""]]


def _first(item: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if key in item), None)


def _turn(item: Any) -> tuple[str, int]:
    match item:
        case str(text):
            label: Any = None
        case [str(text), label]:
            pass
        case dict() if isinstance(_first(item, _TEXT_KEYS), str):
            text, label = _first(item, _TEXT_KEYS), item.get("label")
        case _:
            raise ValueError(
                'a turn is a string, a [text, label] pair or an object with "text" or "content", '
                f"not {json.dumps(item, ensure_ascii=False)[:60]}"
            )
    if label not in (None, -1, 0, 1, "-1", "0", "1"):
        raise ValueError(f"a label is 0, 1 or -1 (unknown), not {str(label)[:60]!r}")
    return text, UNLABELLED if label is None else int(label)


def _dialogue(item: Any) -> Dialogue:
    turns = _first(item, _TURN_KEYS) if isinstance(item, dict) else item
    if isinstance(turns, list):
        turns = [t for t in turns if not (isinstance(t, dict) and t.get("role") == "system")]
    if not isinstance(turns, list) or not turns:
        raise ValueError(
            'it must be a list of turns, or have one under "turns", "messages" or the like'
        )
    texts, labels = zip(*map(_turn, turns), strict=True)
    if isinstance(item, dict) and "segments" in item:  # DialSeg711: how many turns each has
        sizes = item["segments"]
        if not (
            isinstance(sizes, list)
            and all(type(n) is int and n > 0 for n in sizes)
            and sum(sizes) == len(texts)
        ):
            raise ValueError(
                f'its "segments" must be lengths that add up to its {len(texts)} turns'
            )
        labels = tuple(int(turn == 0) for size in sizes for turn in range(size))
    return Dialogue(texts, (UNLABELLED, *labels[1:]))  # A first turn has nothing to shift from.


def _is_turn(item: Any) -> bool:
    match item:
        case str() | [str(), int() | "-1" | "0" | "1"]:
            return True
        case dict():
            return _first(item, _TEXT_KEYS) is not None and not isinstance(
                _first(item, _TURN_KEYS), list
            )
    return False


def _json_values(text: str) -> list[Any]:
    """The values of a JSON or JSON Lines text."""
    decoder, gap = json.JSONDecoder(), re.compile(r"\S")
    values, end = [], 0
    while start := gap.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        values.append(value)
    return values


def _from_json(text: str) -> list[Dialogue]:
    items = _json_values(text)
    match items:
        case [dict(one)] if isinstance(_first(one, _TURN_KEYS), list):
            pass
        case [dict(by_id)]:
            items = list(by_id.values())
        case [list(inner)]:
            items = inner
    if items and _is_turn(items[0]):
        items = [items]
    dialogues = []
    for number, item in enumerate(items, 1):
        try:
            dialogues.append(_dialogue(item))
        except ValueError as error:
            raise ValueError(f"dialogue {number}: {error}.") from None
    return dialogues


def _is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() in _JSON or bool(re.match(r'\s*[\[{][\s\[{]*"', text))


def read_dialogues(path: str | os.PathLike[str]) -> list[Dialogue]:
    """Dialogues from JSON, JSON Lines, or text with a turn a line and an empty line between."""
    path = Path(path)
    text = _text(path)
    try:
        dialogues = _from_json(text) if _is_json(path, text) else _from_text(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not dialogues:
        raise ValueError(f"{path} holds no dialogue.")
    return dialogues


def _document(path: Path) -> list[Dialogue]:
    segments: list[list[str]] = [[]]
    if _is_json(path, text := _text(path)):
        return read_dialogues(path)
    for line in filter(None, _lines(text)):
        if _BOUNDARY.match(line):
            segments.append([])
        else:
            segments[-1].append(line)
    if not any(segments):
        return []
    marked = Dialogue.from_segments(segments)
    return [Dialogue(tuple(_without_speakers(list(marked.turns))), marked.labels)]


def read_labelled(path: str | os.PathLike[str]) -> list[Dialogue]:
    """Labelled JSON dialogues, a text marked into segments, or a folder of such files."""
    path = Path(path)
    files = [path]
    if path.is_dir():
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
        ]
    dialogues = [dialogue for file in files for dialogue in _document(file)]
    if not any(1 in dialogue.labels for dialogue in dialogues):
        raise ValueError(
            f"{path} marks no topic shift. In text, put a line of === between segments; "
            "in JSON, write each turn as [text, 0 or 1]."
        )
    return dialogues
