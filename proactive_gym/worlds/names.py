"""How topics' names are matched."""

import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from urllib.parse import unquote

FLOAT_ID = re.compile(r"\d+\.0")  # a whole number, as pandas writes it in a column with gaps


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed accents, and ordinary spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def topic_name(value: object) -> str:
    """A Python object as a name, spelt as it would be read from a file."""
    missing = value is None or (isinstance(value, numbers.Real) and value != value)
    if missing or not (name := tidy(str(value)).strip()):
        raise ValueError(f"{value!r} can't be a name")
    return name


def name_index(*namings: Iterable[str]) -> dict[str, int]:
    """Each topic's number under each of its names, as written and tidied. Later namings win."""
    index = {}
    for names in namings:
        for topic, name in enumerate(names):
            index[name] = topic
            index.setdefault(tidy(name).strip(), topic)
    return index


def local_names(iris: Collection[str]) -> dict[str, str]:
    """Each IRI's last part. After the commonest namespace a name may hold a slash, as in AC/DC."""
    namespaces = Counter(iri.rpartition("/")[0] + "/" for iri in iris)
    common = max(sorted(namespaces), key=namespaces.__getitem__, default="")

    def local(iri: str) -> str:
        rest = iri.removeprefix(common).rstrip("/#")
        is_name = iri.startswith(common) and "#" not in rest and not rest[:1].islower()
        return unquote(rest if is_name and rest else re.split("[/#]", iri.rstrip("/#"))[-1]) or iri

    return {iri: local(iri) if ":" in iri else iri for iri in iris}


def topic_finder(ids: Mapping[str, int]) -> Callable[[str], int]:
    """Looks a name up in `ids`, or gives -1. 39.0 finds 39, and a URI matches its own ending.

    '+1 finds +1, as the apostrophe only tells a spreadsheet that it is text.
    """
    uris = [name for name in ids if "://" in name]
    index = {short: ids[uri] for uri, short in local_names(uris).items()} | dict(ids)

    def find(name: str) -> int:
        spellings = [name, name[:-2] if FLOAT_ID.fullmatch(name) else name.removeprefix("'")]
        if "://" in name:
            parts = name.rsplit("/", 3)
            spellings += ["/".join(parts[-2:]), parts[-1]]
        return next((index[spelling] for spelling in spellings if spelling in index), -1)

    return find
