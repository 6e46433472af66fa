"""Imports point one way, between the packages and inside each."""

import ast
import functools
import graphlib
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
LAYERS = {
    "proactive_gym": [
        "utils registry metrics",
        "worlds",
        "backend",
        "rules",
        "features",
        "users rewards transcripts",
        "settings rendering",
        "policy",
        "configuration text",
        "envs wrappers",
        "evaluation openenv",
        "conversation",
        "__init__",
    ],
    "proactive_agents": [
        "agent zoo scripted reader",
        "lifecycle",
        "learning",
        "sb3",
        "ipro baselines navigator llm tiage",
        "persuasion",
        "chat",
        "__init__",
    ],
    "proactive_bench": [
        "__init__ migrations store spreadsheet statistics",
        "paper.balance",
        "run results standings exports",
        "sweeps verification",
        "reports",
        "paper study",
        "commands",
        "cli __main__",
    ],
}


@functools.cache
def imports(package):
    """Every (file, module, name) that the package imports, inside functions too."""
    return list(_imports(package))


def _imports(package):
    for path in PACKAGES[package].rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name, None) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                yield from ((path, node.module, alias.name) for alias in node.names)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "banned"),
    [
        ("proactive_gym", "proactive_agents proactive_bench torch matplotlib pandas pydantic"),
        ("proactive_agents", "proactive_bench"),
        ("proactive_bench", "joblib"),
    ],
)
def test_no_package_imports_one_built_on_it(package, banned):
    found = [(path, m) for path, m, _ in imports(package) if m.split(".")[0] in banned.split()]
    assert found == []


@pytest.mark.parametrize("package", ["proactive_agents", "proactive_bench"])
def test_the_environment_is_used_through_its_public_names(package):
    shared = (
        "utils",
        "backend",
        "constants",
        "satisfaction",
        "persuasion",
        "configuration",
        "envs",
        "evaluation",
        "rendering",
        "hidden",
        "registry",
        "settings",
        "metrics",
        "openenv",
        "structure",
        "text",
        "users",
    )
    private = [
        (path, module, name)
        for path, module, name in imports(package)
        if module.startswith("proactive_gym")
        and not set(f"{module}.{name}".split(".")).intersection(shared)
        and (module != "proactive_gym" or name not in {None, *proactive_gym.__all__})
    ]
    assert private == []


@pytest.mark.parametrize("package", PACKAGES)
def test_layers(package):
    level = {part: n for n, parts in enumerate(LAYERS[package]) for part in parts.split()}
    for path, module, name in imports(package):
        if module.startswith(package):
            importer = path.relative_to(PACKAGES[package]).parts[0].removesuffix(".py")
            imported = f"{module}.{name}".split(".")[1]
            if f"{module}.{name}".startswith("proactive_bench.paper.balance"):
                imported = "paper.balance"
            assert level[imported] <= level[importer], f"{path} imports {module}"


@pytest.mark.parametrize("package", PACKAGES)
def test_no_two_modules_need_each_other(package):
    def file_of(module):
        return PACKAGES[package].joinpath(*module.split(".")[1:]).with_suffix(".py")

    order = graphlib.TopologicalSorter()
    for path, module, name in imports(package):
        if module.startswith(package):
            order.add(path, *filter(Path.exists, map(file_of, [module, f"{module}.{name}"])))
    assert len(list(order.static_order())) > 10  # It raises at a cycle.


def test_the_backend_knows_only_the_plumbing_and_the_rules_no_compiler():
    for path, module, _ in imports("proactive_gym"):
        if path.parent.name == "backend" and module.startswith("proactive_gym"):
            assert module.split(".")[1] in ("backend", "utils"), path
        elif path.parent.name != "backend":
            assert module.split(".")[0] not in ("numba", "llvmlite"), path


def test_locks_on_folders_have_one_owner():
    found = {path.name for each in PACKAGES for path, m, _ in imports(each) if m == "filelock"}
    assert found == {"folders.py"}


def test_the_worlds_core_knows_no_source_and_readers_none_either():
    worlds = PACKAGES["proactive_gym"] / "worlds"
    for path, module, _ in imports("proactive_gym"):
        if path.parent == worlds and path.name != "__init__.py":
            assert "sources" not in module and "readers" not in module, path
        assert path.parent != worlds / "readers" or "sources" not in module, path


@pytest.mark.parametrize("package", [proactive_gym, proactive_agents], ids=["gym", "agents"])
def test_every_public_name_exists(package):
    assert [name for name in package.__all__ if not hasattr(package, name)] == []
    assert not {"atomic_path", "write_text", "printable", "fetch"} & set(package.__all__)
