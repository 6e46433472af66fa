"""The TIAGE data (Xie et al., 2021), downloaded on first use."""

from proactive_agents.tiage.dialogues import Dialogue
from proactive_agents.tiage.reading import read_dialogues
from proactive_gym.utils.downloads import Upstream, fetch

UPSTREAM = Upstream(
    "tiage", "HuiyuanXie/tiage", "08f98dfa066a5f2fba2bbd1d6ed6ee9a783a2b1d", "data/personachat"
)
_ANNOTATED = {
    "train": "96a5d7dfca7e0c7cd53205b14b41fb423068a674",
    "dev": "c1f3c9374ed2a27979b13126b46998526543a302",
    "test": "8a166de762a2c08e0f64c05786cedeb241da5962",
}
_WEAK = {
    "train": "8015ea76b1e6fc0a6b7178b0d28182b930b95e58",
    "dev": "88e057cc3bf6ac26864d0aaa4cbf8df380dfb91d",
}


def _blob(files: dict[str, str], split: str) -> str:
    if split not in files:
        raise ValueError(f"There is no split {split!r}. Choose from: {', '.join(files)}.")
    return files[split]


def annotated(split: str) -> list[Dialogue]:
    """The dialogues that TIAGE's annotators labelled: "train", "dev" or "test"."""
    blob = _blob(_ANNOTATED, split)
    return read_dialogues(fetch(UPSTREAM, f"anno/{split}/anno_{split}.json", blob))


def weak_supervision(split: str) -> list[Dialogue]:
    """Unlabelled PersonaChat dialogues, for the generators: "train" or "dev"."""
    path = fetch(UPSTREAM, f"weak_supo/{split}/ws_{split}_dialogs.tsv", _blob(_WEAK, split))
    rows = (line.split("\t")[1:] for line in path.read_text("utf-8").split("\n"))
    return [Dialogue.unlabelled(turns) for turns in rows if turns]
