"""The prediction record: what was predicted, when, from which inputs and by which version."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from firedamp.core.home import home
from firedamp.schemas.errors import InputError
from firedamp.watch.alerts import alert, all_clear

FORMAT = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS predictions (
    site TEXT, made_at TEXT, version INTEGER, source TEXT, inputs BLOB, answers BLOB
);
CREATE INDEX IF NOT EXISTS by_time ON predictions (site, made_at);
PRAGMA user_version = {FORMAT};
"""


@dataclass(frozen=True)
class Entry:
    site: str
    made_at: datetime
    version: int
    source: str
    inputs: pd.DataFrame
    answers: pd.DataFrame


def keep(entry: Entry) -> None:
    """A record that cannot be written is reported, but never holds back a prediction."""
    frames = [
        frame.to_parquet(compression="zstd", index=False) for frame in (entry.inputs, entry.answers)
    ]
    try:
        with _database() as db:
            db.execute(
                "INSERT INTO predictions VALUES (?, ?, ?, ?, ?, ?)",
                (entry.site, _key(entry.made_at), entry.version, entry.source, *frames),
            )
    except sqlite3.OperationalError as error:
        alert(entry.site, "record failed", f"A prediction could not be kept: {error}.")
    else:
        all_clear(entry.site, "record failed")


def standing_at(site: str, when: datetime) -> Entry | None:
    """The last prediction made at or before a time."""
    with _database() as db:
        row = db.execute(
            "SELECT made_at, version, source, inputs, answers FROM predictions "
            "WHERE site = ? AND made_at <= ? ORDER BY made_at DESC LIMIT 1",
            (site, _key(when)),
        ).fetchone()
    if row is None:
        return None
    made_at, version, source, *frames = row
    inputs, answers = (pd.read_parquet(io.BytesIO(frame)) for frame in frames)
    return Entry(site, datetime.fromisoformat(made_at), version, source, inputs, answers)


def _key(when: datetime) -> str:
    return when.astimezone(UTC).isoformat(timespec="microseconds")


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    path = home() / "predictions.db"
    with closing(sqlite3.connect(path, timeout=60)) as db, db:
        stored = db.execute("PRAGMA user_version").fetchone()[0]
        if stored > FORMAT:
            raise InputError(f"{path} was written by a newer Firedamp. Upgrade to open it.")
        if not stored:
            db.executescript(SCHEMA)
        yield db
