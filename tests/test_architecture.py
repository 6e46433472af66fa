"""Imports point one way, between the packages and inside the environment's."""

import ast
from pathlib import Path

import pytest

import proactive_agents
import proactive_gym

ROOT = Path(__file__).parents[1]
PACKAGES = {
    "proactive_gym": ROOT / "proactive_gym",
    "proactive_agents": ROOT / "agents" / "proactive_agents",
    "proactive_bench": ROOT / "benchmarks" / "proactive_bench",
}
# A part may import those of its own and of earlier layers.
LAYERS = [
    {"storage", "terminal", "checks", "downloads", "registry"},
    {"worlds"},
    {"rules", "users", "rewards", "transcripts"},
    {"settings", "rendering"},
    {"envs", "adapters", "text_view"},
    {"evaluation"},
    {"__init__"},
]


def imports(package):
    """Every (file, module, name) that the package imports, inside functions too."""
    for path in PACKAGES[package].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name, None) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, node.module, alias.name) for alias in node.names)


@pytest.mark.parametrize(
    ("package", "banned"),
    [
        (
            "proactive_gym",
            {
                "proactive_agents",
                "proactive_bench",
                "torch",
                "stable_baselines3",
                "matplotlib",
                "pandas",
            },
        ),
        ("proactive_agents", {"proactive_bench"}),
    ],
)
def test_no_package_imports_one_built_on_it(package, banned):
    assert [(path, m) for path, m, _ in imports(package) if m.split(".")[0] in banned] == []


@pytest.mark.parametrize("package", ["proactive_agents", "proactive_bench"])
def test_the_environment_is_used_through_its_public_names(package):
    used = [entry for entry in imports(package) if entry[1].startswith("proactive_gym")]
    public = {None, *proactive_gym.__all__}
    assert used and [e for e in used if e[1] != "proactive_gym" or e[2] not in public] == []


def test_the_environments_layers():
    level = {part: number for number, parts in enumerate(LAYERS) for part in parts}
    for path, module, name in imports("proactive_gym"):
        if module.startswith("proactive_gym"):
            importer = path.relative_to(PACKAGES["proactive_gym"]).parts[0].removesuffix(".py")
            imported = f"{module}.{name}".split(".")[1]
            assert level[imported] <= level[importer], f"{path} imports {module}"


@pytest.mark.parametrize("package", [proactive_gym, proactive_agents], ids=["gym", "agents"])
def test_every_public_name_exists(package):
    assert [name for name in package.__all__ if not hasattr(package, name)] == []
