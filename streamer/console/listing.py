"""Finding events to review. Each query reads one index, so a million events cost little."""

import sqlite3
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from nets.errors import UserError
from nets.labels import as_label
from streamer.results.selection import VERDICTS, Selection, parse_selection

PAGE = 50

_COUNTED = 1000  # beyond this the page says only "more"
_AROUND_S = 900
_ORDERS = {
    "newest": ("start", True),
    "oldest": ("start", False),
    "surest": ("score", True),
    "least_sure": ("score", False),
}
_SOURCES = """
    WITH RECURSIVE heard(name) AS (
        SELECT min(source) FROM spans
        UNION ALL SELECT (SELECT min(source) FROM spans WHERE source > name) FROM heard
        WHERE name IS NOT NULL
    )
    SELECT name FROM heard WHERE name IS NOT NULL
    UNION SELECT source FROM (SELECT source FROM files WHERE start IS NULL LIMIT 1000)
"""

Row = dict[str, Any]


class Filters(BaseModel):
    source: str = ""
    species: str = ""
    start: str = ""
    end: str = ""
    file_id: str = ""  # files without times may share both a name and their offsets

    @property
    def selection(self) -> Selection:
        return parse_selection(
            self.start, self.end, [self.source] if self.source else [], self.species
        )

    def condition(self) -> tuple[str, list[Any]]:
        """For `standings` and the judged views."""
        selection = self.selection
        wanted = {
            "source = ?": self.source,
            "name = ?": as_label(self.species),
            "start >= ?": self.start and selection.start,
            "start < ?": self.end and selection.end,
            "id IN (SELECT id FROM events WHERE file_id = ?)": self.file_id,
        }
        given = {test: value for test, value in wanted.items() if value != ""}
        return " AND ".join(given) or "1", [*given.values()]


class Listing(Filters):
    kind: Literal["events", "samples"] = "events"
    verdict: Literal["any", "unreviewed", "confirmed", "unsure", "rejected"] = "unreviewed"
    order: Literal["newest", "oldest", "surest", "least_sure"] = "newest"
    after: Annotated[str, Field(description="The id that ended the last page.")] = ""


def sources(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute(_SOURCES)]


def page(database: sqlite3.Connection, listing: Listing) -> dict[str, Any]:
    key, descending = _ORDERS[listing.order]
    table = f"standings INDEXED BY standings_by_{key}"
    if listing.kind == "samples":
        key, table = "start", "judged_samples"
    condition, values = listing.condition()
    if listing.after:
        condition += f" AND ({key}, id) {'<' if descending else '>'} (?, ?)"
        values += [find(database, listing.after)[key], listing.after]
    order = f"{key} DESC, id DESC" if descending else f"{key}, id"
    query = f"SELECT {key}, id FROM {table} WHERE verdict = ? AND {condition} ORDER BY {order}"
    found = [
        row
        for verdict in (VERDICTS if listing.verdict == "any" else [listing.verdict])
        for row in database.execute(f"{query} LIMIT {_COUNTED}", [verdict, *values])
    ]
    found.sort(reverse=descending)
    return {
        "items": [find(database, item_id) for _, item_id in found[:PAGE]],
        "count": min(len(found), _COUNTED),
        "counted_all": len(found) < _COUNTED,
    }


def find(database: sqlite3.Connection, item_id: str) -> Row:
    """An event, or a sample of undetected audio."""
    for view in ("judged_events", "judged_samples"):
        file = "(SELECT path FROM files WHERE files.id = file_id) AS file"
        if rows := _rows(database, f"SELECT *, {file} FROM {view} WHERE id = ?", [item_id]):
            return rows[0]
    raise UserError("That event is no longer in the record.")


def neighbours(database: sqlite3.Connection, item: Row) -> list[Row]:
    """The same source's events in the quarter of an hour on either side."""
    query = f"""
        SELECT id, start, score, verdict FROM standings INDEXED BY standings_by_start
        WHERE verdict IN {VERDICTS} AND start BETWEEN ?1 - ?2 AND ?1 + ?2 AND source = ?3
    """
    return _rows(database, f"{query} LIMIT {_COUNTED}", [item["start"], _AROUND_S, item["source"]])


def _rows(database: sqlite3.Connection, query: str, values: list[Any]) -> list[Row]:
    cursor = database.execute(query, values)
    return [dict(sqlite3.Row(cursor, row)) for row in cursor]
