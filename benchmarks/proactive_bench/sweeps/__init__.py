"""Sweeps: from a file (spec) to jobs (plan), run (runner) into a folder that resumes (store)."""

from proactive_bench.sweeps.runner import SweepOutcome, run_sweep
from proactive_bench.sweeps.spec import Sweep, parse_sweep, read_sweep

__all__ = ["Sweep", "SweepOutcome", "parse_sweep", "read_sweep", "run_sweep"]
