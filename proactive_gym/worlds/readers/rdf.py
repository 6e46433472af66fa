"""Reads RDF, through Oxigraph's parsers, which fetch nothing."""

import codecs
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import local_names, tidy
from proactive_gym.worlds.readers.files import File

_W3 = "http://www.w3.org/"
_LABELS = (f"{_W3}2000/01/rdf-schema#label", f"{_W3}2004/02/skos/core#prefLabel")
# Their terms, such as rdf:nil and owl:NamedIndividual, would link everything to everything.
_VOCABULARIES = re.compile(rf"{_W3}[\d/]+(22-rdf-syntax-ns|rdf-schema|XMLSchema|owl)#")
_LANGUAGE_RANKS = {"en": 0, "mul": 1}  # Wikidata's "mul" is a name for all languages.


class Rdf:
    """Adds files' statements to `triples`. A literal makes no edge, but a label names its topic."""

    def __init__(self, triples: Triples) -> None:
        self.triples = triples
        self.labels: dict[str, tuple[int, str]] = {}
        self.count = 0

    def read(self, file: File, syntax: str, source: str, document: str | None = None) -> None:
        """`syntax` is a file extension. Without its `document`, the file is read as a stream."""
        with naming_the_extra():
            import pyoxigraph as ox

        def is_topic(node: Any) -> bool:
            return isinstance(node, ox.NamedNode) and not _VOCABULARIES.match(node.value)

        self.triples.start(place := f"{source} statement")
        try:
            with file.open_bytes() as stream:
                stream.seek(3 * (stream.read(3) == codecs.BOM_UTF8))
                form = ox.RdfFormat.from_extension(syntax)
                quads = ox.parse(document or stream, form, base_iri="file:///", lenient=True)
                for number, (head, relation, tail, _) in enumerate(quads, 1):
                    self.count += 1
                    limits.check_limit(self.count, limits.MAX_ROWS, "statements", str(file))
                    literal = isinstance(tail, ox.Literal)
                    if is_topic(head) and is_topic(tail):
                        self.triples.add(tidy(head.value), relation.value, tidy(tail.value), number)
                    elif is_topic(head) and literal and relation.value in _LABELS:
                        self._label(tidy(head.value), tail)
                    else:
                        reason = "a literal makes no edge" if literal else "an end is no topic"
                        text = f"{head} | {relation} | {tail}"
                        self.triples.log.add("row", f"{place} {number}", text, reason)
        except SyntaxError as error:
            line = f", line {error.lineno}" * bool(error.lineno)
            raise ValueError(f"{file}{line}: not valid RDF: {error.msg}") from None

    def _label(self, topic: str, literal: Any) -> None:
        """The best language first, and otherwise the same one in whatever order they come."""
        rank = _LANGUAGE_RANKS.get((literal.language or "en").partition("-")[0], 2)
        if text := " ".join(tidy(literal.value).split())[:200]:
            self.labels[topic] = min((rank, text), self.labels.get(topic, (rank, text)))
            limits.check_limit(len(self.labels), limits.MAX_TOPICS, "labelled topics", "triples")

    def shown(self, iris: Collection[str]) -> dict[str, str]:
        """For each, its label or else its local name."""
        return local_names(iris) | {iri: self.labels[iri][1] for iri in iris if iri in self.labels}

    def relations(self, iris: list[str]) -> list[str]:
        names = list(self.shown(iris).values())
        uses = Counter(names)
        return [name if uses[name] == 1 else iri for iri, name in zip(iris, names, strict=True)]
