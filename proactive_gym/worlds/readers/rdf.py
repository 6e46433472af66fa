"""Reads N-Triples, Turtle and their kin, through Oxigraph's streaming parser."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.files import file_digest
from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import tidy
from proactive_gym.worlds.readers.files import RDF, kind, open_bytes, read_lines

_LABELS = (
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
)
_STATEMENT = re.compile(r"@prefix |(<\S+>|_:\S+) +<\S+> .*\.\s*$")


def is_rdf(path: Path) -> bool:
    """By its name, or else by its first statement."""
    if kind(path) in (*RDF, ".json", ".xlsx"):
        return kind(path) in RDF
    first = next((line for _, line in read_lines(path) if line.strip()[:1] not in ("", "#")), "")
    return bool(_STATEMENT.match(first))


class Rdf:
    """Adds files' statements to `triples`. A literal makes no edge, but a label names its topic."""

    def __init__(self, triples: Triples) -> None:
        self.triples = triples
        self.labels: dict[str, tuple[bool, str]] = {}
        self.count = 0

    def read(self, path: Path, source: str) -> None:
        with naming_the_extra():
            import pyoxigraph as ox
        blanks: dict[str, int] = {}
        stamp = file_digest(path)[:6]

        def name(node: Any) -> str:
            if isinstance(node, ox.BlankNode):  # The parser's own names for them are random.
                return f"_:{stamp}-{blanks.setdefault(node.value, len(blanks))}"
            return tidy(node.value)

        self.triples.start(f"{source} statement")
        syntax = ox.RdfFormat.from_extension(kind(path)[1:] if kind(path) in RDF else "ttl")
        nodes = (ox.NamedNode, ox.BlankNode)
        try:
            with open_bytes(path) as file:
                file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
                quads = ox.parse(file, syntax, base_iri="file:///", lenient=True)
                for number, (head, relation, tail, _) in enumerate(quads, 1):
                    self.count += 1
                    limits.check_limit(self.count, limits.MAX_ROWS, "statements", str(path))
                    if isinstance(head, nodes) and isinstance(tail, nodes):
                        self.triples.add(name(head), relation.value, name(tail), number)
                    elif relation.value in _LABELS and isinstance(tail, ox.Literal):
                        self._label(name(head), tail)
                    else:
                        text, place = (
                            f"{head} | {relation} | {tail}",
                            f"{source} statement {number}",
                        )
                        self.triples.log.add("row", place, text, "a literal makes no edge")
        except SyntaxError as error:
            raise ValueError(f"{path}, line {error.lineno}: not valid RDF: {error.msg}") from None

    def _label(self, topic: str, literal: Any) -> None:
        """English first, and otherwise the same one in whatever order they come."""
        foreign = (literal.language or "en").partition("-")[0] != "en"
        if text := " ".join(tidy(literal.value).split())[:200]:
            self.labels[topic] = min((foreign, text), self.labels.get(topic, (foreign, text)))
            limits.check_limit(len(self.labels), limits.MAX_TOPICS, "labelled topics", "triples")

    def shown(self, iris: Iterable[str]) -> dict[str, str]:
        """For each, its label or else its last part."""
        return {iri: self.labels[iri][1] if iri in self.labels else _last_part(iri) for iri in iris}

    def relations(self, iris: list[str]) -> list[str]:
        names = list(self.shown(iris).values())
        uses = Counter(names)
        return [name if uses[name] == 1 else iri for iri, name in zip(iris, names, strict=True)]


def _last_part(iri: str) -> str:
    return unquote(re.split("[/#]", iri.rstrip("/#"))[-1]) or iri if ":" in iri else iri
