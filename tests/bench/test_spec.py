import pytest

from proactive_agents.navigator import Navigator
from proactive_bench.commands.options import parse_agents
from proactive_bench.sweeps import parse_sweep, read_sweep
from proactive_bench.sweeps.agents import resolve_agents
from proactive_bench.sweeps.plan import make_plan


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"seed": [0]}, "did you mean 'seeds'"),
        ({"Episodes": 5}, "did you mean 'episodes'"),
        ({"episodes": "5"}, "whole number"),
        ({"episodes": True}, "whole number"),
        ({"episodes": 0}, "at least 1"),
        ({"seeds": []}, "empty"),
        ({"seeds": [0, 0]}, "appears 2 times"),
        ({"seeds": [0.5]}, "each of seeds .* whole number"),
        ({"version": 2, "new": 1}, "newer"),
        ({"agents": [{"agent": "ipro", "option": {}}]}, "did you mean 'options'"),
        ({"agents": [{"agent": "ipro", "split": "valid"}]}, "top of the file"),
        ({"agents": [{"label": "x"}]}, "no name"),
        ({"agents": [3]}, "name or a table"),
        ({"agents": ["random", "random"]}, "own label"),
        ({"agents": [{"agent": "ipro", "settings": {"max_turns": 99}}]}, "same task"),
        ({"worlds": [{"domain": "travel"}]}, "under settings"),
        ({"grid": {"max_turns": 5}}, "list of values"),
        ({"grid": {"max_turns": [5, 5]}}, "appears 2 times"),
        ({"grid": {name: list(range(100)) for name in "abcde"}}, "limit is 100,000"),
        ({"conditions": [{"agents": ["ipro"]}]}, "labels are random"),
        ({"tolerances": [1], "settings": {"tolerance": 1}}, "keep one"),
        ({"tolerances": [1], "grid": {"tolerance": [1]}}, "keep one"),
        ({"settings": {"user": object()}}, "top-level classes"),
    ],
)
def test_refused(content, cause):
    with pytest.raises(ValueError, match=cause):
        parse_sweep({"agents": ["random"]} | content)


def test_axes_are_spelt_out(tmp_path):
    file = tmp_path / "sweep.toml"
    text = """
        settings.reward.quit = -5
        grid = { reward.success = [1, 2], max_candidates = [8, "none"] }
        agents = ["random", { agent = "ipro", label = "ours", grid = { turn = [true, false] } }]
        [[conditions]]
        label = "calm"
        grid.fatigue = [0.1]
    """
    file.write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    sweep = read_sweep(file)
    labels = [agent.label for agent in sweep.agents]
    assert labels == ["random", "ours (turn=true)", "ours (turn=false)"]
    assert sweep.grid[1] == (
        "reward.success=1, max_candidates=none",
        {"reward": {"success": 1}, "max_candidates": None},
    )
    assert len(sweep.grid) == 4
    assert sweep.conditions[0].label == "calm, fatigue=0.1"
    assert sweep.folder == tmp_path


def test_a_syntax_error_names_the_file_and_line(tmp_path):
    (tmp_path / "sweep.toml").write_text("\nagents = [random]")
    with pytest.raises(ValueError, match=r"sweep\.toml.*line 2"):
        read_sweep(tmp_path / "sweep.toml")


def test_an_agents_own_seeds_replace_the_sweeps():
    agents = ["ipro", {"agent": "ipro-degrade", "seeds": [3, 4, 5]}, "random"]
    listed = resolve_agents(parse_sweep({"agents": agents, "seeds": [0]}))
    assert [list(each.seeds) for each in listed] == [[0], [3, 4, 5], [None]]


def test_planning_a_whole_frontier_builds_the_network_once(monkeypatch):
    built, build = [], Navigator.make_network
    monkeypatch.setattr(Navigator, "make_network", lambda self: built.append(1) or build(self))
    plan = make_plan(parse_sweep({"agents": [{"agent": "navigator", "frontier": True}]}))
    assert (len(plan.runs), len(built)) == (12, 1)


SERVED = "llm[model=org/Small-360M,base_url=http://127.0.0.1:{}/v1{}]"


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        (["navigator[tradeoff=0.3]", "runs/a"], ["navigator[tradeoff=0.3]", "runs/a"]),
        ([SERVED.format(1, ""), "llm[model=b]"], ["llm[Small-360M]", "llm[model=b]"]),
        (
            [SERVED.format(1, ""), SERVED.format(1, ",level=words")],
            ["llm[Small-360M]", "llm[Small-360M,level=words]"],
        ),
        (["experiments/second-attempt/navigator"], ["…/navigator"]),
        (["my_package.agents.second:Patient[haste=0.1]"], ["second:Patient[…]"]),
        ([f"experiments/the-attempt-number-{n}/best" for n in (1, 2)], None),
    ],
)
def test_labels_are_short_and_distinct(typed, labels):
    sweep = parse_sweep({"agents": parse_agents(",".join(typed))})
    assert [agent.label for agent in sweep.agents] == (labels or typed)


def test_a_chosen_label_stays_and_a_condition_may_name_a_long_one():
    chosen, path = "a label that is as long as its author likes", "a/" * 20 + "run"
    agents = [{"agent": "random", "label": chosen}, path]
    sweep = parse_sweep({"agents": agents, "conditions": [{"agents": [path]}]})
    assert [(each.label, each.listed_as) for each in sweep.agents] == [
        (chosen, chosen),
        ("…/run", path),
    ]
