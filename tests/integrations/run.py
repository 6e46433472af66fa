"""Runs each integration's tests in a fresh environment, since their libraries pin different things.

python tests/integrations/run.py [NAME ...]
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PINS = (ROOT / "constraints.txt").read_text(encoding="utf-8").splitlines()
TORCH = next(pin for pin in PINS if pin.startswith("torch==")).partition("+")[0]
# The extra, the other packages, and the tests.
INTEGRATIONS = {
    "torchrl": ("", [TORCH, "torchrl"], "tests/integrations/test_examples.py::test_torchrl"),
    "tianshou": ("", [TORCH, "tianshou"], "tests/integrations/test_examples.py::test_tianshou"),
    "minari": (
        "[minari]",
        [TORCH, "minari[create]"],
        "tests/integrations/test_examples.py::test_minari",
    ),
    "mo-gymnasium": (
        "",
        ["mo-gymnasium"],
        "tests/integrations/test_examples.py::test_mo_gymnasium",
    ),
    "trl": ("[text]", [TORCH, "trl"], "tests/integrations/test_examples.py::test_trl"),
    "openenv": ("[openenv]", [], "tests/integrations/test_openenv.py"),
    "node2vec": ("[node2vec]", [], "tests/integrations/test_examples.py::test_node2vec"),
}


def passes(name):
    extra, packages, tests = INTEGRATIONS[name]
    with tempfile.TemporaryDirectory() as folder:
        venv.create(folder, with_pip=True)
        python = Path(folder, "Scripts" if os.name == "nt" else "bin", "python")
        install = [
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            f"{ROOT}{extra}",
            "pytest",
            "hypothesis",
        ]
        # -P keeps the checkout off the path, so that the installed package is what runs.
        return all(
            subprocess.run([python, "-P", "-m", *step], cwd=ROOT, check=False).returncode == 0
            for step in ([*install, *packages], ["pytest", "--quiet", tests])
        )


if __name__ == "__main__":
    names = sys.argv[1:] or list(INTEGRATIONS)
    if unknown := set(names) - set(INTEGRATIONS):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(INTEGRATIONS)}")
    if sys.version_info >= (3, 13) and not sys.argv[1:]:
        print("Leaving out node2vec, which doesn't install on Python 3.13")
        names.remove("node2vec")
    failed = [name for name in names if print(f"== {name}", flush=True) or not passes(name)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
