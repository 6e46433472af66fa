"""Jobs on a Dask cluster that shares no disk with us: files go out, and come back, as bytes.

Each Dask thread hands its job to a `Worker` process, as a local sweep does, so that threads share
no random state and a plug-in is imported afresh by every sweep. Language models' cached
answers go out too, and the new ones come back, so that any worker can resume a stopped run.
"""

import functools
import gzip
import json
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
from proactive_agents.llm import cache as answer_cache
from proactive_agents.zoo import ZOO
from proactive_bench.store import CURVE
from proactive_bench.sweeps.jobs import EvaluationJob, Job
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

    def submit(self, job: Job, out: Path) -> Any:
        files = {f"cache/worlds/{path.name}": path for path in map(Path, job.world_files)}
        for name in job.code:
            code = self._source_files(name).items()
            files |= {f"modules/{k}": path for k, path in code if not sources.is_installed(path)}

        moved = {}
        for file in job.files:
            moved[file] = f"files/{_tag(str(Path(file).parent))}/{Path(file).name}"
            files[moved[file]] = Path(file)
        for folder, inside in _folders(job).items():
            moved[folder] = f"files/{_tag(folder)}"
            files |= {f"{moved[folder]}/{p.relative_to(folder).as_posix()}": p for p in inside}

        contents = {place: self._send(path) for place, path in files.items()}
        # Any plug-in may hold a model, and a model user counts as a plug-in.
        may_ask = job.agent_calls or job.code.keys() - ZOO.keys()
        answers = self._answers if may_ask else None
        # Wrapped, or Dask would search the job for texts that look like its own keys.
        task, key = _Task(self._sweep, job, moved), f"proactive-job-{uuid.uuid4().hex}"
        return self._client.submit(task.run, contents, answers, key=key)

    @functools.cached_property
    def _answers(self) -> distributed.Future:
        root = answer_cache.root()
        texts = {name: (root / name).read_text("utf-8") for name in _answer_times(root)}
        return self._upload(gzip.compress(json.dumps(texts).encode()))

    def _send(self, path: Path) -> distributed.Future:
        if path not in self._sent:
            self._sent[path] = self._upload(path.read_bytes())
        return self._sent[path]

    def _upload(self, content: bytes) -> distributed.Future:
        # A task, which the scheduler can repeat. Scattered data would die with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(bytes, content, key=f"proactive-file-{uuid.uuid4().hex}")

    def collect(self, future: Any, out: Path) -> str | None:
        out.mkdir()
        try:
            error, files, answers = future.result()
        except Exception as lost:  # such as a scheduler that is gone, or a worker without us
            return f"the cluster failed: {type(lost).__name__}: {lost}"
        finally:
            future.release()
        return _save(answers, answer_cache.root()) or _save(files, out) or error

    def close(self) -> None:
        with self._client, suppress(OSError):
            if self._client.status == "running":
                # The answers of jobs that Ctrl-C cut short.
                for answers in self._client.run(_clean_up, self._sweep, on_error="ignore").values():
                    _save(answers, answer_cache.root())


def _save(files: Files, folder: Path) -> str | None:
    """Returns what went wrong, if anything did."""
    for name, content in files.items():
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            return f"the worker sent a file outside its folder: {name}"
        write_bytes(folder / name, content)
    return None


def _answer_times(root: Path) -> dict[str, int]:
    """When each cached answer was written. Files that begin with a dot are still being written."""
    paths = root.rglob("[!.]*.json")
    return {path.relative_to(root).as_posix(): path.stat().st_mtime_ns for path in paths}


def _tag(path: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, path).hex


def _folders(job: Job) -> dict[str, list[Path]]:
    """The folders to send, with their files. A large one is expected at the same path there."""
    small = [folder for folder in job.folders if not inputs.is_large(Path(folder))]
    found = {folder: list(inputs.contents(Path(folder))) for folder in small}
    if isinstance(job, EvaluationJob):
        for folder in filter(None, [job.saved, job.weights]):
            paths = [Path(folder, name) for name in (*saved.FILES, CURVE)]
            found[folder] = [path for path in paths if path.is_file()]
    return found


# What follows runs on the cluster.

_lock = threading.Lock()
_started: dict[str, list[Worker]] = defaultdict(list)
_idle: dict[str, list[Worker]] = defaultdict(list)
# By a sweep's folder: `_answer_times` of the answers that the client has too.
_shared: dict[Path, dict[str, int]] = {}


class _Task:
    def __init__(self, sweep: str, job: Job, moved: dict[str, str]) -> None:
        self.sweep, self.job, self.moved = sweep, job, moved

    def run(self, contents: Files, answers: bytes | None) -> tuple[str | None, Files, Files]:
        home = _home(distributed.get_worker(), self.sweep)
        (home / "modules").mkdir(parents=True, exist_ok=True)
        for place, content in contents.items():
            if not (home / place).exists():
                write_bytes(home / place, content)
        if answers:
            _unpack_answers(home, answers)
        moved = {path: str(home / place) for path, place in self.moved.items()}

        worker = self._take_worker(home)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            out = Path(scratch)
            error = worker.run(self.job.model_copy(update={"moved": moved}), out)
            written = [path for path in out.rglob("*") if path.is_file()]
            files = {path.relative_to(out).as_posix(): path.read_bytes() for path in written}
        with _lock:
            _idle[self.sweep].append(worker)
        return error, files, _new_answers(home) if answers else {}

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


def _unpack_answers(home: Path, packed: bytes) -> None:
    root = home / "cache/answers"
    with _lock:
        if home not in _shared:
            for name, text in json.loads(gzip.decompress(packed)).items():
                (root / name).parent.mkdir(parents=True, exist_ok=True)
                (root / name).write_text(text, "utf-8")  # No job reads them yet.
            _shared[home] = _answer_times(root)


def _new_answers(home: Path) -> Files:
    root = home / "cache/answers"
    with _lock:
        before, now = _shared.get(home, {}), _answer_times(root)
        if home in _shared:
            _shared[home] = now
        return {name: (root / name).read_bytes() for name in now if now[name] != before.get(name)}


def _clean_up(sweep: str, dask_worker: Any) -> Files:
    with _lock:
        for worker in _started.pop(sweep, ()):
            worker.kill()
        for worker in _idle.pop(sweep, ()):
            worker.close()
    home = _home(dask_worker, sweep)
    answers = _new_answers(home)
    _shared.pop(home, None)
    shutil.rmtree(home, ignore_errors=True)
    return answers
