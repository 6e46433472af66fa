"""Build a world and describe it: counts, structure, tasks and what was dropped."""

import argparse
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np

from proactive_bench.commands.options import add_world_options
from proactive_gym import MAX_DISTANCE, World, check_settings, load_world
from proactive_gym.utils.terminal import printable
from proactive_gym.worlds.world import hidden

_EXAMPLES, _EDGES, _FAVOURITES = 10, 5, 5
_TEXT_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    parser.add_argument(
        "--all",
        action="store_true",
        help=f"list everything that was dropped, not only {_EXAMPLES} for each reason",
    )


def run(args: argparse.Namespace) -> int:
    check_settings(args.env, **args.settings)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always", UserWarning)
        world = load_world(args.env, **args.settings)
    caveats = dict.fromkeys(f"Note         {note.message}" for note in notes)
    for section in (
        _summary(world),
        _edges(world),
        _structure(world),
        _people(world),
        caveats,
        _tasks(world),
        _dropped(world, args.all),
    ):
        for line in section:
            print(printable(line))
    return 0


def _summary(world: World) -> Iterator[str]:
    degrees = np.diff(world.offsets)
    hubs = np.argsort(-degrees, kind="stable")[:3]
    yield f"World        {world.label}"
    if world.credit:
        yield f"Data         {world.credit}"
    yield f"Fingerprint  {world.fingerprint}"
    yield f"File         {world.path}"
    yield f"Topics       {world.n_topics:,}"
    yield f"Edges        {world.n_edges:,}"
    yield f"Relations    {len(world.relations):,}"
    yield (
        f"Degrees      min {degrees.min():,}, median {np.median(degrees):g}, "
        f"mean {degrees.mean():.1f}, 99th percentile {np.percentile(degrees, 99):,.0f}, "
        f"max {degrees.max():,}"
    )
    yield "Hubs         " + ", ".join(f"{world.names[t]} ({degrees[t]:,})" for t in hubs)
    yield f"Embeddings   {world.embeddings.shape[1]} wide, checksum {world.embedding_checksum}"


def _edges(world: World) -> Iterator[str]:
    """A few as they were read, so that columns taken wrongly show at a glance."""
    edges = np.linspace(0, len(world.targets) - 1, _EDGES).astype(np.int64)
    heads = np.searchsorted(world.offsets, edges, side="right") - 1
    facts = dict.fromkeys(map(world.fact, heads.tolist(), world.targets[edges].tolist()))
    for number, fact in enumerate(facts):
        head, relation, tail = (part[:_TEXT_WIDTH] for part in fact)
        yield f"{'' if number else 'For example':<13}{head} -[{relation}]-> {tail}"


def _structure(world: World) -> Iterator[str]:
    from proactive_gym.worlds.structure import measure

    found = measure(world)
    if found.n_topics < world.n_topics:
        yield f"Sample       the {found.n_topics:,} topics nearest to a random one, for 3 lines"
    yield f"Clustering   {found.clustering:.3f} of a topic's pairs of neighbours are linked"
    yield (
        f"Communities  {found.communities:,}, the largest of {found.largest_community:,} topics, "
        f"modularity {found.modularity:.2f}"
    )
    sampled = f", from {found.sources:,} sampled topics" * (found.sources < found.n_topics)
    yield f"Paths        mean {found.mean_path:.2f} hops, longest {found.longest_path}{sampled}"


def _people(world: World) -> Iterator[str]:
    if not world.prior:
        return
    fit = hidden(world).summary
    counts = ", ".join(f"{count:,} {split}" for split, count in fit["people"].items())
    yield f"People       {sum(fit['people'].values()):,}: {counts}"
    yield f"Ratings      {fit['ratings']:,}, of which {fit['likes']:.0%} are likes"
    yield f"Scale        {fit['scale']}"
    # As with the edges, so that ratings which landed on the wrong topics show at a glance.
    for number, (row, topic, liked) in enumerate(fit["examples"]):
        opinion = f"{'likes' if liked else 'dislikes'} {world.names[topic][:_TEXT_WIDTH]}"
        yield f"{'' if number else 'For example':<13}{row[:_TEXT_WIDTH]} -> {opinion}"
    order = np.argsort(-world.prior.mean, kind="stable")
    for title, topics in {"Best liked": order, "Least liked": order[::-1]}.items():
        yield f"{title:<13}" + "; ".join(world.names[t][:_TEXT_WIDTH] for t in topics[:_FAVOURITES])
    yield f"Shrinkage    a penalty of {fit['taste_penalty']:g} on tastes"
    if not fit["auc"]:
        yield "Held-out AUC not measured: the test people have too few ratings"
        return
    yield (
        "Held-out AUC {full:.3f}, on each fifth of the test people's ratings. "
        "Popularity and leniency alone: {popularity:.3f}. Taste alone, as in the paper: {paper:.3f}"
    ).format(**fit["auc"])


def _tasks(world: World) -> Iterator[str]:
    hops = [*map(str, range(1, MAX_DISTANCE)), f"{MAX_DISTANCE}+"]
    yield ""
    yield f"{'Tasks':<26}by hops from start to goal"
    yield _row("split", ["goals", "pairs", *hops])
    for split, pairs in world.tasks.items():
        starts, goals = pairs.T
        distances = world.distances[np.searchsorted(world.goals, goals), starts]
        counts = np.bincount(distances, minlength=MAX_DISTANCE + 1)[1:]
        yield _row(split, [f"{count:,}" for count in (len(set(goals)), len(pairs), *counts)])


def _row(label: str, cells: list[str]) -> str:
    return f"{label:<6}" + "".join(f" {cell:>7}" for cell in cells)


def _dropped(world: World, everything: bool) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    examples = defaultdict(list)
    for kind, place, text, reason in chain(
        world.dropped(), hidden(world).dropped if world.prior else ()
    ):
        counts[kind, reason] += 1
        if everything or counts[kind, reason] <= _EXAMPLES:
            if len(text) > _TEXT_WIDTH and not everything:
                text = text[:_TEXT_WIDTH] + "..."
            examples[kind, reason].append(f"{place}: {text}" if place else text)
    yield ""
    if not counts:
        yield "Nothing was dropped."
    for (kind, reason), count in sorted(counts.items(), reverse=True):
        yield f"Dropped {count:,} {kind}{'s' * (count > 1)}: {reason}"
        yield from (f"  {example}" for example in examples[kind, reason])
        if more := count - len(examples[kind, reason]):
            yield f"  and {more:,} more (--all lists them)"
