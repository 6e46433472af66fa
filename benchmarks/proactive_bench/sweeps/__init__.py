"""Sweeps: from a file (spec) to jobs (plan), run (runner) into a folder that resumes (store)."""

from proactive_bench.sweeps.runner import Outcome, run_sweep
from proactive_bench.sweeps.spec import Sweep, parse_sweep, read_sweep

__all__ = ["Outcome", "Sweep", "parse_sweep", "read_sweep", "run_sweep"]
