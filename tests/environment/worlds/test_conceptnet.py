import pytest

from proactive_gym import conceptnet_world
from proactive_gym.worlds.sources import concept_words

RING = ["apple", "tree", "forrest", "river", "boat", "harbor", "fish", "plate"]


def test_the_two_core_of_clean_single_words(builds, tmp_path, monkeypatch, capsys):
    rows = [("AtLocation", a, b) for a, b in zip(RING, RING[1:] + RING[:1], strict=True)]
    for word in ("something", "shit", "big tree"):
        rows += [("IsA", word, "apple"), ("IsA", word, "boat")]
    rows += [("IsA", "twig", "tree"), ("IsA", "bud", "twig"), ("IsA", "forest", "plate")]
    (tmp_path / "conceptnet").mkdir()
    for name, part in (("train", rows[2:]), ("valid", rows[:1]), ("test", rows[1:2])):
        (tmp_path / f"conceptnet/{name}.txt").write_text("".join("\t".join(r) + "\n" for r in part))
    monkeypatch.setenv("PROACTIVE_GYM_DATA", str(tmp_path))
    with pytest.warns(UserWarning, match="differs from|hops apart"):
        world = conceptnet_world()
    assert world.names == tuple(sorted(word.replace("rr", "r") for word in RING))
    assert (world.label, world.n_edges) == ("conceptnet-modified", 9)
    assert "CC BY-SA 4.0" in world.credit and world.credit in capsys.readouterr().err


@pytest.mark.slow
def test_the_real_graph(real_data):
    world = conceptnet_world()
    assert (world.n_topics, world.n_edges) == (3069, 12755)
    banned = concept_words.PLACEHOLDERS | concept_words.OBSCENITIES | set(concept_words.SPELLINGS)
    assert banned.isdisjoint(world.names)
