"""Reads a user's graph, and picks the reader for each file."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.names import topic_name
from proactive_gym.worlds.readers import graph_formats
from proactive_gym.worlds.readers.cells import Frame
from proactive_gym.worlds.readers.columns import Columns
from proactive_gym.worlds.readers.edge_tables import TRIPLES, read_edge_table
from proactive_gym.worlds.readers.files import File, check_size
from proactive_gym.worlds.readers.kdconv_json import read_knowledge
from proactive_gym.worlds.readers.rdf import Rdf
from proactive_gym.worlds.readers.tables import TableSpec

_STREAMED_RDF = ("nt", "nq", "ttl", "trig", "n3")
_WHOLE = ("json", "jsonld", "gml", "adjlist", "xml", "pajek")
_JSON_LD = re.compile(r'"@(context|graph|id)"\s*:')
_BY_FIRST_LINE = {
    "ttl": r"@(prefix|base)\s|(prefix\s+\S*:|base)\s*<|(<\S+>|_:\S+)\s+(<\S+>|a)\s.*[.;,]\s*$",
    "xml": r"<(\?xml|!doctype|!-|graphml|gexf|rdf:rdf)[\s>-]",
    "pajek": r"\*(vertices|network)\s",
}


def _format(file: File) -> str:
    if file.suffix[1:] in (*_STREAMED_RDF, "json", "jsonld", "gml", "adjlist", "xlsx"):
        return file.suffix[1:]
    lines = (line.strip() for _, line in islice(file.lines(longest=2**14), 1000))
    first = next((line for line in lines if line and line[0] not in "#%"), "")
    return next((k for k, v in _BY_FIRST_LINE.items() if re.match(v, first, re.I)), "table")


def read_files(files: Sequence[File], columns: Columns | None) -> tuple[Triples, Rdf | None]:
    """With any RDF among them, also what knows its names."""
    triples, formats = Triples(), {file: _format(file) for file in files}
    rdf, kdconv = Rdf(triples), []
    check_size(file for file in files if formats[file] in ("table", *_STREAMED_RDF))
    for file, form in formats.items():
        source = "triples" if len(files) == 1 else file.path.name
        form, document = _parse_whole(file, form) if form in _WHOLE else (form, None)
        if form in ("table", "xlsx"):
            read_edge_table(TableSpec(TRIPLES, file, columns), triples, source)
        elif form in (*_STREAMED_RDF, "jsonld", "rdf"):
            rdf.read(file, form, source, document)
        elif form == "kdconv":
            kdconv.append(file)
        else:
            graph_formats.read_file(file, form, document, triples, source)
    read_knowledge(kdconv, triples)
    return triples, rdf if rdf.count else None


def _parse_whole(file: File, form: str) -> tuple[str, Any]:
    """Which kind of JSON or XML it is, and its text, or the parsed JSON of nodes and links."""
    if form in ("json", "jsonld"):
        data = file.json()
        nodes = data.get("nodes") if isinstance(data, dict) else None
        if isinstance(nodes, list) and dict in map(type, nodes):
            return "node-link", data
        return "jsonld" if _JSON_LD.search(text := file.document()) else "kdconv", text
    text = re.sub(r"\A\s*<\?xml[^>]*>", "", file.document())  # It is decoded already.
    if form != "xml":
        return form, text
    # Entities may be plain abbreviations, as Protégé's are.
    values = re.findall(r"""<!ENTITY\s+[\w.-]+\s+("[^"&%<]*"|'[^'&%<]*')\s*>""", text)
    if len(values) < text.count("!ENTITY"):
        raise ValueError(f"{file}: an XML entity refers to another entity or to a file")
    most = text.count("&") * max(map(len, values), default=0)
    limits.check_limit(most, limits.MAX_ENTITY_CHARACTERS, "characters from entities", str(file))
    if not (root := re.search(r"<(?:\w+:)?(graphml|gexf|RDF)[\s>]", text)):
        raise ValueError(f"{file} is XML, but not GraphML, GEXF or RDF/XML: save it as one of them")
    return root[1].lower(), text


def read_object(graph: Any, columns: Columns | None) -> Triples:
    """Libraries are recognised by their attributes, so that none needs importing."""
    triples = Triples()
    if hasattr(graph, "get_edgelist") or hasattr(graph, "adjacency"):
        graph_formats.add_graph(graph, triples, "triples", from_file=False)
    elif hasattr(graph, "columns"):
        spec = TableSpec(TRIPLES, Frame(graph, "triples", ()), columns)
        read_edge_table(spec, triples, "triples")
    elif isinstance(graph, list | tuple):
        triples.start("edge")
        for number, row in enumerate(graph, 1):
            if not isinstance(row, list | tuple) or len(row) not in (2, 3):
                raise ValueError(f"triples: item {number} isn't a triple or a pair: {row!r}")
            relation = topic_name(row[1]) if len(row) == 3 else ""
            triples.add(topic_name(row[0]), relation, topic_name(row[-1]), number)
    else:
        kinds = "a path or several, a DataFrame, an igraph or NetworkX graph, or a list of tuples"
        raise ValueError(f"triples must be {kinds}, not {type(graph).__name__}")
    return triples
