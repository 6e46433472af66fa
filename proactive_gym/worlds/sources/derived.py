"""Any world, with tasks or people of the user's own. Its graph and embeddings are kept."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from proactive_gym.utils import checks
from proactive_gym.utils.terminal import say
from proactive_gym.worlds import store
from proactive_gym.worlds.build import digest
from proactive_gym.worlds.cache import Recipe, cached_world, source
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.names import name_index
from proactive_gym.worlds.people import fit_people
from proactive_gym.worlds.readers.annotations import PAIRS, read_tasks
from proactive_gym.worlds.readers.cells import Frame, cell_text
from proactive_gym.worlds.readers.files import Encoding
from proactive_gym.worlds.readers.ratings import LINKS, RATINGS, RatingOptions, read_ratings
from proactive_gym.worlds.readers.tables import TableSpec, table_spec
from proactive_gym.worlds.world import World

# Raise this whenever the same files would be read as another world.
READER_VERSION = 3

Plan = TypeVar("Plan", bound=Callable[..., Recipe])
ColumnsOption = str | Sequence[str | int | None] | Mapping[str, str | int] | None


class FileOptions(NamedTuple):
    """How to read pairs and ratings. Every world takes these as keyword arguments."""

    links: Any = None
    rating_columns: ColumnsOption = None
    link_columns: ColumnsOption = None
    pair_columns: ColumnsOption = None
    missing_ratings: Any = None
    encoding: Encoding = "utf-8"


ADDITIONS = ("pairs", "ratings", "like_from", *FileOptions._fields)


def takes_file_options(plan: Plan) -> Plan:
    """Spell out `**file_options` in the signature, by which a world's options are known."""
    signature = inspect.signature(plan)
    *named, _ = signature.parameters.values()
    added = inspect.signature(FileOptions).parameters.values()
    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in added]
    vars(plan)["__signature__"] = signature.replace(parameters=named + keywords)
    return plan


class OwnRatings(NamedTuple):
    """A built-in world's, which are known by the ids of their files without being read."""

    digest: Callable[[], Any]
    read: Callable[[], list[tuple[Any, Any, Any]]]


@source
@takes_file_options
def derived_world(
    world: World,
    pairs: Any = None,
    ratings: Any = None,
    like_from: float | None = None,
    **file_options: Any,
) -> Recipe:
    return derive(world, 0, pairs, ratings, like_from, file_options)


def derive(
    base: World | Recipe,
    seed: int,
    pairs: Any,
    ratings: Any,
    like_from: float | None,
    file_options: Mapping[str, Any],
) -> Recipe:
    """`base` with these additions, or itself if there are none."""
    given = FileOptions(**file_options)
    pairs = table_spec(PAIRS, pairs, given.pair_columns, given.encoding)
    options, own = _rating_options(given, like_from), isinstance(ratings, OwnRatings)
    table = table_spec(RATINGS, None if own else ratings, given.rating_columns, given.encoding)
    if table is None and options != RatingOptions():
        raise ValueError(
            "like_from, links and missing_ratings say how to read ratings=, which isn't given"
        )
    ratings = table or ratings
    if pairs is None and ratings is None and isinstance(base, Recipe):
        return base
    open_base = functools.cache(lambda: base if isinstance(base, World) else cached_world(base))

    def identity() -> dict[str, Any]:
        world = open_base()
        return {
            "source": "derived",
            "reader": READER_VERSION,
            "base": [world.fingerprint, world.embedding_checksum, world.label],
            "additions": [seed, *map(describe, (pairs, ratings, *options))],
        }

    def build(path: Path) -> None:
        header, arrays = store.read(open_base().path)
        header["bases"] = [file.name for file in open_base().files]
        if pairs is not None:
            _replace_tasks(header, arrays, pairs, seed)
        if ratings is not None:
            _add_people(header, arrays, ratings, options, seed)
        store.write(path, header, arrays)

    return Recipe(identity, build)


def describe(option: Any) -> Any:
    """What stands for a checked option in a recipe. A table counts by its content."""
    return option.digest() if hasattr(option, "digest") else [type(option).__name__, option]


def _rating_options(given: FileOptions, like_from: float | None) -> RatingOptions:
    missing = () if given.missing_ratings is None else given.missing_ratings
    listed = missing if isinstance(missing, list | tuple | set) else [missing]
    return RatingOptions(
        table_spec(LINKS, given.links, given.link_columns, given.encoding),
        None if like_from is None else checks.number("like_from", like_from),
        tuple(sorted(map(cell_text, listed))),
    )


def _graph(arrays: dict[str, np.ndarray]) -> tuple[Graph, list[str]]:
    """The graph under its topics' own ids, and the names that they are shown by."""
    shown, keys, outside, relations = (
        list(store.unpack_strings(arrays[name]))
        for name in ("names", "keys", "outside", "relations")
    )
    edges = (arrays[name] for name in ("offsets", "targets", "facts"))
    return Graph(keys or shown, outside, relations, *edges), shown


def _mark(header: dict, suffix: str, *additions: np.ndarray) -> None:
    header["label"] += suffix
    header["fingerprint"] = digest([store.pack_strings([header["fingerprint"]]), *additions])


def _replace_tasks(header: dict, arrays: dict, pairs: TableSpec, seed: int) -> None:
    (graph, shown), log = _graph(arrays), DropLog()
    tasks = read_tasks(graph, pairs, shown, log, seed)
    arrays.update(tasks.splits, goals=tasks.goals, distances=tasks.distances)
    # Two gzip streams, one after the other, are one.
    arrays["dropped"] = np.concatenate([arrays["dropped"], log.finish()])
    header["caveats"] += log.caveats + tasks.caveats
    _mark(header, "-pairs", *tasks.splits.values())


def _add_people(
    header: dict, arrays: dict, table: TableSpec | OwnRatings, options: RatingOptions, seed: int
) -> None:
    (graph, shown), log = _graph(arrays), DropLog()
    own = isinstance(table, OwnRatings)
    if isinstance(table, OwnRatings):
        table = TableSpec(RATINGS, Frame(table.read(), "ratings", list(RATINGS.words)))
    ratings, account = read_ratings(table, name_index(shown, graph.names), options, log)
    say(
        f"Fitting tastes, once, to {len(ratings.liked):,} of {account['given']:,} ratings. "
        f"Their scale: {account['scale']}."
    )
    embeddings = arrays["padded_embeddings"]
    # The default penalties were chosen for the built-in ratings, whose tastes never change.
    fitted, summary = fit_people(embeddings[:, : header["dimensions"]], ratings, seed, tune=not own)
    # Apart from the world's own log, which is public: these rows are test people's too.
    arrays.update(fitted, dropped_ratings=log.finish())
    header["people"] = summary | account
    header["caveats"] += log.caveats
    # Like learned embeddings, the fit varies with the CPU in its last digits.
    header["embedding_checksum"] = digest([embeddings, fitted["likings"]])
    _mark(header, "-people", store.pack_strings([str(seed), *ratings.people]), *ratings[1:])
