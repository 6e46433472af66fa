import pytest

import proactive_gym

FILMS = [
    ("The Salt Road", "directed by", "Zoë Marsh"),
    ("The Salt Road II", "directed by", "Zoë Marsh"),
    ("The Salt Road", "has genre", "Horror"),
    ("The Salt Road", "stars", "Ivo Penn"),
    ("Her", "stars", "Ivo Penn"),
    ("Heat (film)", "director", "Zoë Marsh"),
    ("1984", "has genre", "Horror"),
    ("1984", "stars", "Lena Oak"),
    ("Paper Moons", "stars", "Lena Oak"),
    ("Paper Moons", "scored by", "Tom Reed"),
]
SIGHTS = [
    ("故宫", "周边景点", "天安门"),
    ("天安门广场", "门票", "天安门"),
    ("天安门", "周边景点", "景山公园"),
    ("景山公园", "周边景点", "鸟巢（国家体育场）"),
    ("鸟巢（国家体育场）", "周边景点", "798艺术区"),
]


def _world(folder, triples):
    path = folder.mktemp("graph") / "triples.tsv"
    rows = [("head", "relation", "tail"), *triples]
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return proactive_gym.load_world("ProactiveGraph-v0", triples=path)


@pytest.fixture(scope="session")
def films(tmp_path_factory):
    return _world(tmp_path_factory, FILMS)


@pytest.fixture(scope="session")
def sights(tmp_path_factory):
    return _world(tmp_path_factory, SIGHTS)
