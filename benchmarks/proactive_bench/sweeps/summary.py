"""What follows a sweep's jobs: its CSV files, and the text that its command prints."""

import io
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

from proactive_bench import store
from proactive_bench.spreadsheet import save_csv
from proactive_bench.sweeps.memos import Memo
from proactive_gym.utils.files import file_digest

if TYPE_CHECKING:
    from proactive_bench.results import Results

#: Prints results. What it prints may depend on nothing else.
Printer = Callable[["Results"], None]


def summarise(held: store.Store, printer: Printer | None) -> str:
    """Write the CSV files, and return what `printer` prints. Unchanged runs aren't read again.

    The runs' files must have been checked against their records, which stand for them here.
    """

    def digests(*names: str) -> list[str | None]:
        paths = (held.path / name for name in names)
        return [file_digest(path) if path.is_file() else None for path in paths]

    entries = store.read_manifest(held.path)[1]
    runs = digests(*(f"runs/{entry.run}/{store.RECORD}" for entry in entries))
    name = printer and f"{printer.__module__}:{printer.__qualname__}"
    memo = Memo(["summary", str(held.path)], [entries, runs, name])
    known = memo.read()
    if not known or known["files"] != digests(store.RESULTS, store.SUITE):
        known = {"text": _write(held, printer), "files": digests(store.RESULTS, store.SUITE)}
        memo.write(known)
    return known["text"]


def _write(held: store.Store, printer: Printer | None) -> str:
    # Imported late: pandas and SciPy take as long as all the rest of a sweep that is finished.
    from proactive_bench import exports
    from proactive_bench.results import load_results

    results = load_results(held.path)
    tables = exports.tables(results)
    for name in exports.OF_A_SWEEP:
        if name in tables:
            save_csv(tables[name](), held.path / name)
        else:
            held.folder.remove(name)
    with redirect_stdout(io.StringIO()) as printed:
        if printer:
            printer(results)
    return printed.getvalue()
