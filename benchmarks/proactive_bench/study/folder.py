"""Beginning or resuming a study in its folder, and deleting a participant from it."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from proactive_bench.store import MANIFEST, REPORT
from proactive_bench.study.store import Store, new_code, open_store
from proactive_gym.utils.folders import PRIVATE, claim

if TYPE_CHECKING:
    from proactive_bench.study.materials import Materials


@contextmanager
def running(materials: "Materials", folder: Path | None) -> Iterator[Store]:
    """The store for a server. With no folder it is a preview's, which keeps nothing."""
    if folder is None:
        with open_store(None, create=True) as store:
            _register(materials, store)
            yield store
        return
    if (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds a sweep: choose another folder")
    with claim(folder, "study"), open_store(folder, create=True) as store:
        _register(materials, store)
        yield store


def _register(materials: "Materials", store: Store) -> None:
    design = json.loads(json.dumps(materials.design, default=str))
    with store.transaction():
        if (earlier := store.fact("design")) is None:
            store.set_fact("design", design)
            store.set_fact("cookie", f"study-{new_code()}")  # Cookies don't tell ports apart.
            # Digits, so that nobody takes it for their participant code.
            store.set_fact("completion_code", str(10**7 + secrets.randbelow(9 * 10**7)))
            store.set_fact("version", version("proactive-gym"))
        elif changed := [name for name in earlier if earlier[name] != design.get(name)]:
            names = ", ".join(changed).replace("fingerprint", "the world's content")
            raise ValueError(
                f"The study in {store.path and store.path.parent} has another design: {names} "
                "changed. Undo that, or give a new --out. An agent's weights and code count too"
            )
        store.set_fact("idle_minutes", materials.file.idle_minutes)
        if materials.file.completion_code:
            store.set_fact("completion_code", materials.file.completion_code)


def note_report(store: Store, folder: Path, out: Path) -> None:
    """Remember a report that is written elsewhere, so that a deletion reaches it."""
    if out.resolve() != (folder / REPORT).resolve():
        with store.transaction():
            store.set_fact("reports", sorted({*store.fact("reports", []), str(out.resolve())}))


def delete_participant(folder: Path, name: str) -> list[Path]:
    """Erase whoever has this code or recruiting id, and every report.

    Returns the CSV files in reports' folders that were edited since, and so are not ours to remove.
    """
    with open_store(folder) as store:
        with store.transaction():
            match = "code = upper(?1) OR recruiting_id = ?1"
            count = len(store.rows(f"DELETE FROM participants WHERE {match} RETURNING 1", name))
            if count:
                store.set_fact("deleted", store.fact("deleted", 0) + count)
            elif store.fact("deleted") == store.fact("purged"):  # Or else the last was cut short.
                raise ValueError(f"nobody in {folder} has the code or recruiting id {name!r}")
            deleted = store.fact("deleted")
        store.purge()
        left: list[Path] = []
        for report in (folder / REPORT, *map(Path, store.fact("reports", []))):
            if (report / PRIVATE).is_dir():
                with claim(report, REPORT, wait=True) as written:
                    written.remove()
                left += sorted(report.glob("*.csv"))
        store.set_fact("purged", deleted)
    if not count:
        raise ValueError(f"nobody in {folder} is {name!r} now. An earlier deletion was completed")
    return left
