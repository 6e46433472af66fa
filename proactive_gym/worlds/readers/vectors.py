"""Reads a user's embeddings, and puts them in the order of the world's topics."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.worlds import limits
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.names import name_index, topic_name
from proactive_gym.worlds.readers.columns import NUMBER, Column
from proactive_gym.worlds.readers.files import File, check_size
from proactive_gym.worlds.readers.rows import likely_separators, read_rows, sample_rows, usual_width


class Vectors(NamedTuple):
    names: list[str]
    values: np.ndarray


def as_vectors(embeddings: Any, source: str = "embeddings") -> Vectors:
    """From a mapping of names to vectors, a (names, matrix) pair, a DataFrame or a bare matrix."""
    names: Any = None
    if hasattr(embeddings, "select_dtypes"):
        # Its names are its one column of text or of ids, or else its index.
        names, others = embeddings.index, embeddings.select_dtypes(exclude="floating")
        if others.shape[1] == 1:
            names, embeddings = others.iloc[:, 0], embeddings.select_dtypes("floating")
    elif isinstance(embeddings, Mapping):
        names, embeddings = embeddings.keys(), list(embeddings.values())
    elif isinstance(embeddings, tuple) and len(embeddings) == 2:
        names, embeddings = embeddings
    try:
        values = np.asarray(embeddings)
    except ValueError:
        raise ValueError(f"{source}: the vectors have different lengths") from None
    if values.ndim != 2 or values.dtype.kind not in "fiub" or not values.size:
        found = f"{values.dtype} of shape {values.shape}"
        raise ValueError(f"{source}: expected a row of real numbers for each topic, not {found}")
    names = range(len(values)) if names is None else names
    names = names.reshape(-1).tolist() if isinstance(names, np.ndarray) else list(names)
    if len(names) != len(values):
        raise ValueError(f"{source}: {len(names):,} names for {len(values):,} vectors")
    return Vectors([topic_name(n.decode() if isinstance(n, bytes) else n) for n in names], values)


def read_vectors(
    embeddings: File | Vectors, graph: Graph, aliases: Iterable[str], log: DropLog
) -> np.ndarray:
    """float32[topics, width]. A vector may name its topic as the graph does or by an alias."""
    source = str(embeddings) if isinstance(embeddings, File) else "embeddings"
    ids, n_topics = name_index(aliases, graph.names), len(graph.names)
    if isinstance(embeddings, File) and embeddings.suffix not in (".npy", ".npz"):
        width, rows = _text_rows(embeddings, ids)
    else:
        names, values = _load(embeddings) if isinstance(embeddings, File) else embeddings
        width, rows = values.shape[1], ((f"row {i + 1}", n, values[i]) for i, n in enumerate(names))
    limits.check_limit(width, limits.MAX_EMBEDDING_WIDTH, "numbers a topic", source)
    limits.check_limit(width * n_topics, limits.MAX_EMBEDDING_VALUES, "numbers", source)

    vectors, found = np.zeros((n_topics, width), np.float32), np.zeros(n_topics, bool)
    with np.errstate(over="ignore"):
        for place, name, vector in rows:
            if (topic := ids.get(name)) is None:
                log.add("row", f"embeddings {place}", name, "names no topic of the world")
                continue
            vector = np.asarray(vector, np.float32)
            if not np.isfinite(vector).all():
                raise ValueError(f"{source}, {place}: {name!r} has a NaN, infinite or huge value")
            if found[topic] and (vectors[topic] != vector).any():
                raise ValueError(f"{source}, {place}: {name!r} already has another vector")
            vectors[topic], found[topic] = vector, True
    if len(missing := np.flatnonzero(~found)):
        raise ValueError(
            f"{source}: {len(missing):,} of {len(found):,} topics have no vector, such as "
            f"{[graph.names[topic] for topic in missing[:3]]}. Each needs its name, then numbers. "
            "A bare matrix only fits topics named 0, 1 and so on."
        )
    return vectors


def _load(file: File) -> Vectors:
    try:
        loaded = np.load(file.path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                size = sum(member.file_size for member in archive.zip.infolist())
                limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes", "unpacked")
                loaded = archive["names"], archive["vectors"]
    except (ValueError, KeyError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        calls = "np.savez(path, names=list_of_strings, vectors=matrix) or np.save(path, matrix)"
        raise ValueError(f"{file}: expected what {calls} writes ({error})") from None
    return as_vectors(loaded, str(file))


def _text_rows(file: File, ids: dict[str, int]) -> tuple[int, Iterator[tuple[str, str, Any]]]:
    """The width, and each row's place, name and numbers. Spaces separate word2vec's format."""
    check_size([file])
    # Semicolons come before commas, which are then decimal marks.
    separator = likely_separators(file, "\t;, ")[0]
    sample = sample_rows(file, separator)
    width = usual_width(sample)
    full = [r for r in sample if len(r.fields) == width and any(r.fields[1:]) and not r.commented]
    columns = [Column(i, "", [row.fields[i] for row in full[:1000]]) for i in range(width)]
    numeric = [column.place for column in columns if column.share(NUMBER.fullmatch) >= 0.5]
    topics = [len(ids.keys() & {row.fields[i] for row in full}) for i in range(width)]
    bare = all(c.place in numeric and c.share(str.isdecimal) < 0.9 for c in columns if c.values)
    name_at = -1 if bare else topics.index(max(topics))
    numbers_at = [i for i in numeric if i > name_at] or [i for i in numeric if i < name_at]
    if not numbers_at:
        raise ValueError(f"{file}, line {sample[0].line}: expected a topic's name and its numbers")
    first = full[0]
    if not first.fields[0] and topics[0] and topics[:2] == [max(topics)] * 2:
        cause = "either of the first two columns could name the topics. Save it without its index."
        raise ValueError(f"{file}, line {first.line}: {cause}")
    top = [first.fields[i].removesuffix(".0") for i in numbers_at]
    numbered = bare and any(top == [str(n + i) for i in range(len(top))] for n in (0, 1))
    worded = not any(map(NUMBER.fullmatch, top))
    start = first.line + (numbered or worded)  # below any header

    def rows() -> Iterator[tuple[str, str, Any]]:
        # Only a bare matrix has comments: in the others, a name can start with #.
        body = (r for r in read_rows(file, separator) if r[0] >= start and not (bare and r[2]))
        for number, (line, fields, _) in enumerate(body):
            name = str(number) if bare else "".join(fields[name_at : name_at + 1])
            try:
                if name in ids and (len(fields) < width or any(fields[width:])):
                    raise ValueError(f"expected {width} columns, but found {len(fields)}")
                cells = [fields[i].replace(",", ".") for i in numbers_at] if name in ids else []
                yield f"line {line}", name, list(map(float, cells))
            except ValueError as error:
                raise ValueError(f"{file}, line {line}: {error}") from None

    return len(numbers_at), rows()
