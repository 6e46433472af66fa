"""Seconds for whole commands, each in a new process, as CSV.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/commands.py

Needs an otherwise idle machine. The first rows start from empty caches, of worlds and of code.
"""

import csv
import os
import subprocess
import sys
import tempfile
import time


def seconds(arguments, **variables):
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f}"


def first_reset(embedding):
    make = f"make('proactive_gym:ProactiveSynthetic-v0', n_topics=7477, embedding='{embedding}')"
    program = ["-c", f"import gymnasium; gymnasium.{make}.reset()"]
    with tempfile.TemporaryDirectory() as empty:
        caches = {"PROACTIVE_GYM_CACHE": empty, "NUMBA_CACHE_DIR": empty}
        return seconds(program, **caches), seconds(program, **caches)


def commands():
    first, later = first_reset("deepwalk")
    yield "The first `gym.make` and `reset`, at 7,477 topics", first
    yield 'The same with `embedding="projection"`', first_reset("projection")[0]
    yield "Every later one, with the import", later
    lines = {
        "`bench`: 4 agents on one track": "bench --out {}/bench",
        "`report` on that": "report {}/bench",
        "`suite`: 5 agents, one with 11 settings, on 5 tracks": "suite --out {}/suite",
        "`suite` again, with nothing left to do": "suite --out {}/suite",
        "`report` on the suite": "report {}/suite",
    }
    with tempfile.TemporaryDirectory() as folder:
        run = ["-m", "proactive_bench"]
        seconds([*run, "suite", "--episodes", "1", "--out", f"{folder}/warm"])
        for name, line in lines.items():
            yield name, seconds([*run, *(word.format(folder) for word in line.split())])


if __name__ == "__main__":
    csv.writer(sys.stdout, lineterminator="\n").writerows([("Command", "Seconds"), *commands()])
