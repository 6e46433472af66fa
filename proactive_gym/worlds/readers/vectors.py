"""Reads a user's embeddings, and puts them in the order of the world's topics."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.worlds import limits
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.names import name_index
from proactive_gym.worlds.readers.files import check_size
from proactive_gym.worlds.readers.rows import Row, likely_separators, read_rows, sample_rows
from proactive_gym.worlds.readers.triples import topic_name


class Vectors(NamedTuple):
    names: list[str] | None  # None if row i belongs to the topic named i
    values: np.ndarray


def is_numpy(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def as_vectors(embeddings: Any, source: str = "embeddings") -> Vectors:
    """From a mapping of names to vectors, a (names, matrix) pair, or a bare matrix."""
    names: Any = None
    if isinstance(embeddings, Mapping):
        names, embeddings = embeddings.keys(), list(embeddings.values())
    elif isinstance(embeddings, tuple) and len(embeddings) == 2:
        names, embeddings = embeddings
    try:
        values = np.asarray(embeddings)
    except ValueError:
        raise ValueError(f"{source}: the vectors have different lengths") from None
    if values.ndim != 2 or values.dtype.kind not in "fiub" or not values.size:
        raise ValueError(
            f"{source}: expected a row of real numbers for each topic, "
            f"but found {values.dtype} of shape {values.shape}"
        )
    if names is None:
        return Vectors(None, values)
    names = names.reshape(-1).tolist() if isinstance(names, np.ndarray) else list(names)
    if len(names) != len(values):
        raise ValueError(f"{source}: {len(names):,} names for {len(values):,} vectors")
    return Vectors([topic_name(n.decode() if isinstance(n, bytes) else n) for n in names], values)


def read_vectors(
    embeddings: Path | Vectors, graph: Graph, aliases: Iterable[str], log: DropLog
) -> np.ndarray:
    """float32[topics, width]. A vector may name its topic as the graph does or by an alias."""
    source = str(embeddings) if isinstance(embeddings, Path) else "embeddings"
    ids = name_index(aliases, graph.names)
    if isinstance(embeddings, Path) and not is_numpy(embeddings):
        width, rows = _text_rows(embeddings, ids)
    else:
        names, values = _load(embeddings) if isinstance(embeddings, Path) else embeddings
        width, names = values.shape[1], names or _row_numbers(len(values), graph, source)
        rows = ((f"row {i + 1}", name, values[i]) for i, name in enumerate(names))
    limits.check_limit(width, limits.MAX_EMBEDDING_WIDTH, "numbers a topic", source)
    limits.check_limit(width * len(graph.names), limits.MAX_EMBEDDING_VALUES, "numbers", source)

    vectors = np.zeros((len(graph.names), width), np.float32)
    found = np.zeros(len(graph.names), bool)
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
    if not found.all():
        missing = np.flatnonzero(~found)
        raise ValueError(
            f"{source}: {len(missing):,} of {len(found):,} topics have no vector, such as "
            f"{[graph.names[topic] for topic in missing[:3]]}. Each needs its name, then numbers."
        )
    return vectors


def _load(path: Path) -> Vectors:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            with loaded as archive:
                size = sum(member.file_size for member in archive.zip.infolist())
                limits.check_limit(size, limits.MAX_FILE_BYTES, "bytes", "unpacked")
                if not {"names", "vectors"} <= set(archive.files):
                    raise ValueError(f"it holds {archive.files}")
                loaded = archive["names"], archive["vectors"]
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{path}: expected what np.savez(path, names=list_of_strings, vectors=matrix) "
            f"or np.save(path, matrix) writes ({error})"
        ) from None
    return as_vectors(loaded, str(path))


def _row_numbers(count: int, graph: Graph, source: str) -> list[str]:
    """Any other order of rows would be a guess, and a wrong one would go unnoticed."""
    names = [str(row) for row in range(count)]
    if not set(names) >= set(graph.names):
        raise ValueError(
            f"{source}: a bare matrix of {count:,} rows only fits topics named 0 to {count - 1}. "
            "Name its rows: (names, matrix), or np.savez(path, names=names, vectors=matrix)."
        )
    return names


def _text_rows(path: Path, ids: dict[str, int]) -> tuple[int, Iterator[tuple[str, str, Any]]]:
    """The width, and each row's place, name and numbers. Spaces separate word2vec's format."""
    check_size([path])
    # Semicolons come before commas, which are then decimal marks.
    separator = likely_separators(path, "\t;, ")[0]
    sample = [row for row in sample_rows(path, separator) if not row.hashed]
    columns, name_at, numbers_at = _layout(path, sample, ids)

    def rows() -> Iterator[tuple[str, str, Any]]:
        for line, fields, _ in read_rows(path, separator):
            name = fields[name_at] if name_at < len(fields) else ""
            # A header can start with a topic's name, as word2vec's "2000 50" does.
            if line == sample[0].line and (
                len(fields) < columns or not any(_is_number(fields[i]) for i in numbers_at)
            ):
                continue
            if name not in ids:
                yield f"line {line}", name or fields[0], None
                continue
            try:
                if len(fields) < columns or any(fields[columns:]):
                    raise ValueError(f"expected {columns} columns, but found {len(fields)}")
                yield f"line {line}", name, [_number(fields[i]) for i in numbers_at]
            except ValueError as error:
                raise ValueError(f"{path}, line {line}: {error}") from None

    return len(numbers_at), rows()


def _layout(path: Path, sample: list[Row], ids: dict[str, int]) -> tuple[int, int, list[int]]:
    """The number of columns, the one that names topics, and the numeric ones beside it."""
    widths = Counter(len(row.fields) for row in sample)
    width = max(widths, key=lambda width: (widths[width], width))
    columns = list(zip(*(row.fields for row in sample if len(row.fields) == width), strict=True))
    topics = [len(ids.keys() & set(cells)) for cells in columns]
    name_at = topics.index(max(topics))
    first = sample[0]
    if not first.fields[0] and topics[0] and topics[:2] == [max(topics)] * 2:
        raise ValueError(
            f"{path}, line {first.line}: either of the first two columns could name the topics. "
            "Save the table without its index."
        )
    numeric = [
        i for i, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) >= len(cells)
    ]
    numbers_at = [i for i in numeric if i > name_at] or [i for i in numeric if i < name_at]
    if not numbers_at:
        raise ValueError(f"{path}, line {first.line}: expected a topic's name and its numbers")
    return width, name_at, numbers_at


def _number(cell: str) -> float:
    return float(cell.replace(",", "."))


def _is_number(cell: str) -> bool:
    try:
        _number(cell)
    except ValueError:
        return False
    return True
