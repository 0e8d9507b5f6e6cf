"""The database and its migrations. Times are Unix seconds.

Step N of `MIGRATIONS` takes version N to N + 1. A released step is never edited.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nets.errors import UserError

DATABASE = "station.db"

MIGRATIONS = (
    """
    CREATE TABLE messages (seq INTEGER PRIMARY KEY, topic TEXT NOT NULL, body TEXT NOT NULL);
    CREATE TABLE events (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        species TEXT NOT NULL, score REAL NOT NULL, low_hz REAL NOT NULL, high_hz REAL NOT NULL,
        station TEXT NOT NULL, model TEXT NOT NULL, origin TEXT NOT NULL, closed INTEGER NOT NULL,
        seq INTEGER, clip TEXT, file_id TEXT, channel INTEGER, offset_s REAL
    );
    CREATE INDEX events_by_file ON events (file_id, offset_s) WHERE file_id IS NOT NULL;
    CREATE INDEX events_by_start ON events (start);
    CREATE INDEX events_still_open ON events (id) WHERE NOT closed;
    CREATE TABLE verdicts (
        event_id TEXT NOT NULL, time REAL NOT NULL, verdict TEXT NOT NULL, species TEXT, note TEXT,
        in_span INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX verdicts_by_event ON verdicts (event_id);
    CREATE INDEX verdicts_by_time ON verdicts (time);
    CREATE INDEX confirmations ON verdicts (time) WHERE verdict = 'confirmed';
    CREATE TABLE samples (
        id TEXT PRIMARY KEY, source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        station TEXT NOT NULL, origin TEXT NOT NULL, clip TEXT NOT NULL,
        file_id TEXT, channel INTEGER, offset_s REAL
    );
    CREATE INDEX samples_by_file ON samples (file_id) WHERE file_id IS NOT NULL;
    CREATE INDEX samples_by_start ON samples (start);
    CREATE TABLE spans (
        source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, state TEXT NOT NULL,
        setup TEXT, origin TEXT NOT NULL, file_id TEXT, PRIMARY KEY (source, start, state)
    ) WITHOUT ROWID;
    CREATE TABLE setups (
        id TEXT PRIMARY KEY, station TEXT NOT NULL, model TEXT NOT NULL, threshold REAL NOT NULL,
        species TEXT NOT NULL, rate_hz REAL NOT NULL,
        latitude REAL, longitude REAL, depth_m REAL, sensitivity_db REAL
    );
    CREATE TABLE files (
        id TEXT PRIMARY KEY, path TEXT NOT NULL, source TEXT NOT NULL,
        start REAL, seconds REAL NOT NULL
    );
    CREATE INDEX files_by_path ON files (path);
    CREATE TABLE models (name TEXT PRIMARY KEY, card TEXT NOT NULL);
    CREATE TABLE minutes (
        source TEXT NOT NULL, start REAL NOT NULL, windows INTEGER NOT NULL,
        mean_score REAL NOT NULL, peak_scores TEXT NOT NULL, levels_db TEXT NOT NULL,
        calibrated INTEGER NOT NULL, origin TEXT NOT NULL, file_id TEXT, PRIMARY KEY (source, start)
    ) WITHOUT ROWID;
    CREATE INDEX spans_by_file ON spans (file_id) WHERE file_id IS NOT NULL;
    CREATE INDEX minutes_by_file ON minutes (file_id) WHERE file_id IS NOT NULL;
    CREATE TABLE cooldowns (subject TEXT PRIMARY KEY, time REAL NOT NULL);
    CREATE TABLE outbox (
        id TEXT PRIMARY KEY, target TEXT NOT NULL, time REAL NOT NULL,
        title TEXT NOT NULL, body TEXT NOT NULL
    );

    -- The latest verdict counts, and may rename. The detector's own name stays in `species`.
    CREATE VIEW judged_events AS
    SELECT id, source, start, end, events.species, score, low_hz, high_hz, station, model, origin,
           seq, clip, file_id, channel, offset_s, coalesce(latest.species, events.species) AS name,
           coalesce(verdict, 'unreviewed') AS verdict, note, time AS judged
    FROM events LEFT JOIN verdicts AS latest
    ON latest.rowid = (SELECT max(rowid) FROM verdicts WHERE event_id = id);
    CREATE VIEW judged_samples AS
    SELECT id, source, start, end, NULL AS species, 0.0 AS score, 36.0 AS low_hz, 4500.0 AS high_hz,
           station, '' AS model, origin, NULL AS seq, clip, file_id, channel, offset_s,
           coalesce(latest.species, 'unidentified') AS name,
           coalesce(verdict, 'unreviewed') AS verdict, note, time AS judged
    FROM samples LEFT JOIN verdicts AS latest
    ON latest.rowid = (SELECT max(rowid) FROM verdicts WHERE event_id = id);

    -- An index of `judged_events`, which SQLite cannot make of a view. Triggers keep it.
    CREATE TABLE standings (id TEXT PRIMARY KEY, verdict, name, source, start, score) WITHOUT ROWID;
    CREATE INDEX standings_by_start ON standings (verdict, name, start, id, score);
    CREATE INDEX standings_by_score ON standings (verdict, name, score, id, start);
    CREATE INDEX standings_by_source_start ON standings (verdict, name, source, start, id, score);
    CREATE INDEX standings_by_source_score ON standings (verdict, name, source, score, id, start);
    """
    + "".join(
        f"""CREATE TRIGGER standings_{number} AFTER {change} BEGIN
            DELETE FROM standings WHERE id = {key};
            INSERT INTO standings
            SELECT id, verdict, name, source, start, score FROM judged_events WHERE id = {key};
        END;"""
        for number, (change, key) in enumerate(
            [
                ("INSERT ON events", "NEW.id"),
                ("UPDATE OF source, start ON events", "NEW.id"),
                ("DELETE ON events", "OLD.id"),
                ("INSERT ON verdicts", "NEW.event_id"),
                ("UPDATE ON verdicts", "NEW.event_id"),
                ("DELETE ON verdicts", "OLD.event_id"),
            ]
        )
    ),
)


def open_for_writing(folder: Path) -> sqlite3.Connection:
    """Create or upgrade the database. A full or failing disk raises `sqlite3.OperationalError`."""
    database = sqlite3.connect(folder / DATABASE, timeout=1, check_same_thread=False)
    try:
        version = check_version(database, folder)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")
        for done, step in enumerate(MIGRATIONS[version:], version + 1):
            database.executescript(f"BEGIN; {step} PRAGMA user_version = {done}; COMMIT;")
    except BaseException:
        database.close()
        raise
    return database


def open_for_reading(folder: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{(folder / DATABASE).resolve().as_uri()}?mode=ro", 1, uri=True)


def check_version(database: sqlite3.Connection, folder: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise UserError(f"{folder / DATABASE} is from a newer whale-stream. Upgrade this one.")
    return version


@contextmanager
def naming_damage(folder: Path) -> Iterator[None]:
    """Turn a corrupt file into a message. A disk that is merely failing is the caller's matter."""
    try:
        yield
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"{folder / DATABASE} is damaged ({error}). Restore it, or move it away."
        ) from None
