"""How long 100 scripted participants of one study wait, on loopback.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/study.py

Writes benchmarks/results/study.csv. Needs an otherwise idle machine. The study has every default.
A wait runs from sending a form to having the next one, the agent's move and the disk included.
"""

import argparse
import json
import random
import sqlite3
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from proactive_bench.spreadsheet import write_csv

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests"))
from participants import Visitor, study_command  # noqa: E402

PARTICIPANTS = 100
# The agents, and the mean pause before each form. A person takes several seconds.
CASES = [
    (("pop-gcr", "planner"), 1.0),
    (("planner", "persuader"), 1.0),
    (("pop-gcr", "planner"), 0.0),
]
HEADER = ["Agents", "Pause (s)", "Forms", "Lost", "Median (ms)", "95th percentile (ms)"]
HEADER += ["Server CPU a request (ms)"]


def take_part(url, number, pause):
    """The visitor, and the text that they sent with each turn."""
    rng, visitor, sent = random.Random(number), Visitor(url, f"?id=p{number}").load(), []
    while visitor.stage != "finished":
        time.sleep(rng.uniform(0, 2 * pause))
        fields = {}
        if visitor.stage == "reply":
            sent.append(f"{number}-{len(sent)}")
            fields["text"] = sent[-1]
            if rng.random() < 0.1:
                fields["topic"] = rng.choice([*visitor.search(rng.choice("aeio")).values()])
        visitor.answer(rng.randrange(6), rng.random() < 0.5, rng.randint(1, 5), **fields)
    return visitor, sent


def measure(agents, pause, world):
    with tempfile.TemporaryDirectory() as name:
        file, out = Path(name, "study.toml"), Path(name, "out")
        lines = [f"agents = {json.dumps(agents)}", 'consent = "Scripted."', "simulated_users = 0"]
        file.write_text("\n".join([*lines, f'world = "{world}"']))
        with study_command(file, "--out", out) as (process, url):
            server = psutil.Process(process.pid)
            before = sum(server.cpu_times()[:2])
            with ThreadPoolExecutor(PARTICIPANTS) as pool:
                done = list(pool.map(lambda n: take_part(url, n, pause), range(PARTICIPANTS)))
            seconds = sum(server.cpu_times()[:2]) - before
        # The server was killed, and had no chance to tidy up.
        with closing(sqlite3.connect(out / "study.sqlite")) as database:
            stored = [text for (text,) in database.execute("SELECT text FROM turns")]
            (finished,) = database.execute("SELECT count(finished) FROM participants").fetchone()
    sent = {text for _, texts in done for text in texts}
    assert len(stored) == len(set(stored)), "a turn was counted twice"
    waits = 1000 * np.concatenate([visitor.seconds for visitor, _ in done])
    requests = sum(len(visitor.received) for visitor, _ in done)
    lost = len(sent - set(stored)) + PARTICIPANTS - finished
    median, slow = np.percentile(waits, [50, 95]).round().astype(int)
    cpu = f"{1000 * seconds / requests:.2f}"
    return [", ".join(agents), f"{pause:g}", len(waits), lost, median, slow, cpu]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--world", default="ProactivePersuasion/People-v0")
    parser.add_argument("--out", type=Path, default=ROOT / "benchmarks/results/study.csv")
    args = parser.parse_args()
    write_csv(args.out, HEADER, [measure(*case, args.world) for case in CASES])
    print(args.out.read_text())
