"""How large a batch may be."""

from proactive_gym.rules.constants import CANDIDATE_COLUMNS, LOOKAHEAD_COLUMNS
from proactive_gym.rules.state import Graph, Rules, new_state
from proactive_gym.settings import Settings

MAX_BATCH_BYTES = 4 * 2**30


def check_batch(size: int, graph: Graph, rules: Rules, n_slots: int, settings: Settings) -> None:
    """Refuse a batch whose state and one observation would pass the limit."""
    columns = len(CANDIDATE_COLUMNS) + settings.lookahead * len(LOOKAHEAD_COLUMNS)
    member = sum(array.nbytes for array in new_state(1, graph, rules, n_slots))
    member += n_slots * (4 * (columns + settings.topic_ids + settings.relation_ids) + 2)
    if size * member > MAX_BATCH_BYTES:
        raise ValueError(
            f"{size:,} members with {n_slots:,} slots and {settings.max_turns} turns would take "
            f"{size * member / 2**30:.1f} GiB, past the limit of {MAX_BATCH_BYTES >> 30} GiB: use "
            f"at most {MAX_BATCH_BYTES // member:,} members, or a smaller max_candidates"
        )
