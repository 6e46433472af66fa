"""How topics' names are matched."""

import unicodedata
from collections.abc import Iterable


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed accents, and ordinary spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def name_index(*namings: Iterable[str]) -> dict[str, int]:
    """Each topic's number under each of its names, as written and tidied. Later namings win."""
    index = {}
    for names in namings:
        for topic, name in enumerate(names):
            index[name] = topic
            index.setdefault(tidy(name).strip(), topic)
    return index
