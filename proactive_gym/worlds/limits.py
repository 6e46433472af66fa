"""How large a world may be."""

from proactive_gym.utils import checks

# Below 2**21, so that `graph` can pack a triple into one 64-bit sort key.
MAX_TOPICS = 2_000_000
MAX_RELATIONS = 2_000_000
MAX_ROWS = 25_000_000
MAX_NAME_CHARACTERS = 250_000_000  # of all distinct names together
MAX_LINE_BYTES = 2**20
MAX_FILE_BYTES = 4 * 2**30  # after decompression
# Real tables don't shrink this much, so a gzip bomb is known well before MAX_FILE_BYTES.
MAX_GZIP_RATIO = 100
GZIP_RATIO_FROM_BYTES = 2**29
MAX_DOCUMENT_BYTES = 64 * 2**20  # JSON, XML, GML and Pajek are parsed whole
MAX_ENTITY_CHARACTERS = 512 * 2**20  # that an XML file's entities can expand to
MAX_WORKBOOK_BYTES = 512 * 2**20  # of XML. A full sheet of triples takes about 200 MB
MAX_SHEET_ROWS = 2**20  # Excel's own limit
MAX_DISTANCE_BYTES = 2_000_000_000  # goals x topics
MAX_EMBEDDING_WIDTH = 8192  # the covariance is width x width
MAX_EMBEDDING_VALUES = 1_000_000_000


def check_limit(amount: int, limit: int, what: str, where: str) -> None:
    if amount > limit:
        raise ValueError(f"{where}: past the limit of {limit:,} {what}")


def seed(value: object) -> int:
    return checks.integer("world_seed", value, 0, 2**32 - 1)
