"""Jobs on a Dask cluster that shares no disk with us: files go out, and come back, as bytes.

Each Dask thread hands its job to a `Worker` process, as a local sweep does, so that threads share
no random state and a plug-in is imported afresh by every sweep.
"""

import functools
import shutil
import tempfile
import threading
import uuid
import warnings
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import distributed

from proactive_agents.lifecycle import inputs, saved, sources
from proactive_bench.store import CURVE
from proactive_bench.sweeps.requests import Evaluation, Request
from proactive_bench.sweeps.worker import Worker
from proactive_gym.utils.files import write_bytes

Files = dict[str, bytes]


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OSError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._sweep = uuid.uuid4().hex
        self._source_files = functools.cache(sources.source_files)
        self._sent: dict[Path, distributed.Future] = {}

    def submit(self, request: Request, out: Path) -> Any:
        files = {f"cache/worlds/{path.name}": path for path in map(Path, request.world_files)}
        for name in request.code:
            code = self._source_files(name).items()
            files |= {f"modules/{k}": path for k, path in code if not sources.is_installed(path)}

        moved = {}
        for file in request.files:
            moved[file] = f"files/{_tag(str(Path(file).parent))}/{Path(file).name}"
            files[moved[file]] = Path(file)
        for folder, inside in _folders(request).items():
            moved[folder] = f"files/{_tag(folder)}"
            files |= {f"{moved[folder]}/{p.relative_to(folder).as_posix()}": p for p in inside}

        contents = {place: self._send(path) for place, path in files.items()}
        # Wrapped, or Dask would search the request for texts that look like its own keys.
        job = _Job(self._sweep, request, moved)
        return self._client.submit(job.run, contents, key=f"proactive-job-{uuid.uuid4().hex}")

    def _send(self, path: Path) -> distributed.Future:
        # A task, which the scheduler can repeat. Scattered data would die with its worker.
        if path not in self._sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                key = f"proactive-file-{uuid.uuid4().hex}"
                self._sent[path] = self._client.submit(bytes, path.read_bytes(), key=key)
        return self._sent[path]

    def collect(self, future: Any, out: Path) -> str | None:
        out.mkdir()
        try:
            error, files = future.result()
        except Exception as lost:  # such as a scheduler that is gone, or a worker without us
            return f"the cluster failed: {type(lost).__name__}: {lost}"
        finally:
            future.release()
        for name, content in files.items():
            if not (out / name).resolve().is_relative_to(out.resolve()):
                return f"the worker sent a file outside its folder: {name}"
            write_bytes(out / name, content)
        return error

    def close(self) -> None:
        with self._client, suppress(OSError):
            if self._client.status == "running":
                self._client.run(_clean_up, self._sweep, on_error="ignore")


def _tag(path: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, path).hex


def _folders(request: Request) -> dict[str, list[Path]]:
    """The folders to send, with their files. A large one is expected at the same path there."""
    small = [folder for folder in request.folders if not inputs.is_large(Path(folder))]
    found = {folder: list(inputs.contents(Path(folder))) for folder in small}
    if isinstance(request, Evaluation):
        for folder in filter(None, [request.saved, request.weights]):
            paths = [Path(folder, name) for name in (*saved.FILES, CURVE)]
            found[folder] = [path for path in paths if path.is_file()]
    return found


# What follows runs on the cluster.

_lock = threading.Lock()
_started: dict[str, list[Worker]] = defaultdict(list)
_idle: dict[str, list[Worker]] = defaultdict(list)


class _Job:
    def __init__(self, sweep: str, request: Request, moved: dict[str, str]) -> None:
        self.sweep, self.request, self.moved = sweep, request, moved

    def run(self, contents: Files) -> tuple[str | None, Files]:
        home = _home(distributed.get_worker(), self.sweep)
        (home / "modules").mkdir(parents=True, exist_ok=True)
        for place, content in contents.items():
            if not (home / place).exists():
                write_bytes(home / place, content)
        moved = {path: str(home / place) for path, place in self.moved.items()}

        worker = self._take_worker(home)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            out = Path(scratch)
            error = worker.run(self.request.model_copy(update={"moved": moved}), out)
            written = [path for path in out.rglob("*") if path.is_file()]
            files = {path.relative_to(out).as_posix(): path.read_bytes() for path in written}
        with _lock:
            _idle[self.sweep].append(worker)
        return error, files

    def _take_worker(self, home: Path) -> Worker:
        with _lock:
            # A sweep that was killed never came back to clean up.
            for other in _idle.keys() - {self.sweep}:
                for worker in _idle.pop(other):
                    worker.close()
            if _idle[self.sweep]:
                return _idle[self.sweep].pop()
            worker = Worker([str(home / "modules")], {"PROACTIVE_GYM_CACHE": str(home / "cache")})
            _started[self.sweep].append(worker)
            return worker


def _home(dask_worker: Any, sweep: str) -> Path:
    return Path(dask_worker.local_directory, f"proactive-{sweep}").absolute()


def _clean_up(sweep: str, dask_worker: Any) -> None:
    with _lock:
        for worker in _started.pop(sweep, ()):
            worker.kill()
        for worker in _idle.pop(sweep, ()):
            worker.close()
    shutil.rmtree(_home(dask_worker, sweep), ignore_errors=True)
