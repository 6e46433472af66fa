"""A study's folder: one SQLite file, which alone is enough for its report."""

import json
import os
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from proactive_gym.utils.records import Format

FILE = "study.sqlite"
FORMAT = Format(1, "restore it from a backup, or choose another folder")
DONT_KNOW = 0  # In place of a rating from 1 to 5.
_APPLICATION_ID = 0x50475354
_CODE_LETTERS = "BCDFGHJKMNPQRSTVWXZ"  # They spell no word, nor what a spreadsheet would convert.

# Times are in seconds since 1970. Topics are the world's names. Places and turns count from 1.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE participants (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    code TEXT NOT NULL UNIQUE,      -- What they and the exports call them.
    key_hash TEXT NOT NULL UNIQUE,  -- Of the secret in their cookie.
    recruiting_id TEXT COLLATE NOCASE,
    sequence INTEGER NOT NULL,
    consented REAL NOT NULL,
    began REAL,                     -- Their first dialogue.
    last_seen REAL NOT NULL,
    finished REAL,
    step INTEGER NOT NULL DEFAULT 0,  -- How many forms were taken. Only the next one counts.
    last_form TEXT,                   -- A hash, which tells a double click from a second tab.
    draft TEXT                        -- JSON: what is in the form, and isn't sent yet.
);
CREATE INDEX by_recruiting_id ON participants (recruiting_id);
CREATE TABLE dialogues (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    place INTEGER NOT NULL,
    agent INTEGER NOT NULL,
    task INTEGER NOT NULL,
    outcome TEXT,
    answers TEXT,  -- JSON, by the questions' names.
    state TEXT,    -- Conversation.to_json(), at the agent's last move.
    PRIMARY KEY (participant, place)
);
CREATE TABLE turns (
    participant INTEGER NOT NULL REFERENCES participants ON DELETE CASCADE,
    place INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    topic TEXT NOT NULL,
    line TEXT NOT NULL,
    diagnostics TEXT NOT NULL,  -- JSON
    waited REAL NOT NULL,       -- Seconds, for the agent's line.
    shown REAL NOT NULL,
    about TEXT,                 -- What they were told, if they asked.
    replied REAL,
    rating INTEGER,
    text TEXT NOT NULL DEFAULT '',
    raised TEXT,
    raised_rating INTEGER,
    accepted INTEGER,
    leaves INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (participant, place, turn)
);
CREATE TABLE simulated (
    agent INTEGER NOT NULL,
    task INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    liking REAL NOT NULL,
    turns INTEGER NOT NULL
);
-- One is a repeat if another with that recruiting id began first.
CREATE VIEW people AS SELECT *, EXISTS (
    SELECT 1 FROM participants AS other
    WHERE other.recruiting_id = own.recruiting_id AND other.began < coalesce(own.began, 9e999)
) AS is_repeat FROM participants AS own;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT.version};
COMMIT;
"""

Row = sqlite3.Row


def is_study(folder: Path) -> bool:
    return (folder / FILE).is_file()


def new_code() -> str:
    return "".join(secrets.choice(_CODE_LETTERS) for _ in range(10))


class Store:
    """Get one from `open_store`. One thread at a time uses it, but for `flush`."""

    def __init__(self, database: sqlite3.Connection, path: Path | None) -> None:
        self.database, self.path = database, path

    @contextmanager
    def transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        self.database.execute(f"BEGIN {kind}")
        with self.database:
            yield

    def rows(self, query: str, *values: Any) -> list[Row]:
        return self.database.execute(query, values).fetchall()

    def row(self, query: str, *values: Any) -> Any:
        return next(iter(self.rows(query, *values)), None)

    def insert(self, table: str, **values: Any) -> None:
        marks = ", ".join("?" * len(values))
        self.rows(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values())

    def update(self, table: str, where: Mapping[str, Any], **values: Any) -> None:
        changes = ", ".join(f"{name} = ?" for name in values)
        match = " AND ".join(f"{name} = ?" for name in where)
        self.rows(f"UPDATE {table} SET {changes} WHERE {match}", *values.values(), *where.values())

    def fact(self, name: str, default: Any = None) -> Any:
        found = self.row("SELECT json FROM facts WHERE name = ?", name)
        return json.loads(found[0]) if found else default

    def set_fact(self, name: str, value: Any) -> None:
        self.rows("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def flush(self) -> None:
        """A commit survives a kill at once, and a power cut after this."""
        if self.path:
            with open(f"{self.path}-wal", "rb+") as log:
                os.fsync(log.fileno())

    def purge(self) -> None:
        """Leave no byte of a deleted row, in the file or in its log."""
        self.rows("VACUUM")
        if self.row("PRAGMA wal_checkpoint(TRUNCATE)")[0]:
            raise OSError(
                f"Another program is reading {self.path}, so its log still holds the deleted "
                "data: close that program, and run this again"
            )


@contextmanager
def open_store(folder: Path | None, create: bool = False) -> Iterator[Store]:
    """With no folder, one that lasts only as long as it is open."""
    path = folder / FILE if folder else None
    if path and not path.exists():
        if not create:
            raise FileNotFoundError(f"{folder} holds no study: it has no {FILE}")
        path.touch(0o600)
    connection = sqlite3.connect(
        path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
    )
    with closing(connection) as database:
        database.row_factory = Row
        store = Store(database, path)
        try:
            _check(store, create)
        except sqlite3.OperationalError as error:
            raise OSError(f"Can't open {path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise FORMAT.damaged(path, error) from None
        for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = NORMAL"):
            store.rows(f"PRAGMA {setting}")
        yield store


def _check(store: Store, create: bool) -> None:
    if create and not store.row("SELECT 1 FROM sqlite_master"):
        store.rows("PRAGMA journal_mode = WAL")
        store.database.executescript(_SCHEMA)
    if store.row("PRAGMA application_id")[0] != _APPLICATION_ID:
        raise FORMAT.damaged(store.path, "it holds no study")
    FORMAT.check({FORMAT.key: store.row("PRAGMA user_version")[0]}, store.path)
