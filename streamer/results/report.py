"""The report: one HTML page that needs nothing else."""

import base64
from collections.abc import Iterator, Sequence
from html import escape

import numpy as np

from streamer.results.charts import draw_history
from streamer.results.history import History
from streamer.results.seasons import MONTHS

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430 }
body { max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 3rem; border-bottom: 1px solid #c9ccd1; overflow-wrap: anywhere }
img { width: 100% }
div { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0 2rem; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600 }
th, td { padding: .3rem .7rem; text-align: right; border-bottom: 1px solid #e4e6ea }
small { display: block; color: #5b6573 }
"""
_METHOD = (
    "Presence is the percentage of the minutes listened in which an event starts, so it is "
    "corrected for effort. Silent, clipped and lost time is not listening, and a dash means none. "
    "Events count unless someone has rejected them, so false alarms are among them. Times are UTC."
)


def render(
    histories: Sequence[History], species: Sequence[str], seasons: dict[str, list[int]]
) -> str:
    whales = " or ".join(name.replace("_", " ") for name in species)
    title = escape(f"Presence of {whales or 'any whale'}")
    method = _METHOD + " Unidentified calls count too." * bool(species)
    sections = "".join(part for history in histories for part in _section(history, seasons))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1><p>{method}</p>{sections}</html>"
    )


def _section(history: History, seasons: dict[str, list[int]]) -> Iterator[str]:
    listened_h, hours_with_calls = history.effort_min.sum() / 60, np.count_nonzero(history.heard)
    yield f"<h2>{escape(history.source)}</h2><p>{history.days[0]} to {history.days[-1]}: "
    yield f"{listened_h:,.1f} hours listened, and calls in {hours_with_calls:,} clock hours.</p>"
    picture = base64.b64encode(draw_history(history)).decode()
    described = "Presence by day and by hour, noise, and year against year"
    yield f'<img alt="{described}" src="data:image/png;base64,{picture}">'
    yield from _table(history, "Seasons", seasons)
    yield from _table(history, "Months", {MONTHS[n].title(): [n] for n in range(1, 13)})


def _table(history: History, caption: str, parts: dict[str, list[int]]) -> Iterator[str]:
    """A part that runs over the new year belongs to the year in which it starts."""
    yield f"<div><table><caption>{caption}: presence, over its share of the year's</caption>"
    yield "<tr><th>Year" + "".join(f"<th>{escape(name)}" for name in parts)
    months = history.months
    inside = [np.isin(months % 12 + 1, each) for each in parts.values()]
    years = [1970 + (months + 1 - each[0]) // 12 for each in parts.values()]
    rows = {
        str(year): [days & (own == year) for days, own in zip(inside, years, strict=True)]
        for year in np.unique(years)
    }
    for name, cells in (rows | {"All": inside}).items():
        shares = np.array([history.share(days) for days in cells])
        if not np.isnan(shares).all():
            total = np.nansum(shares) or np.inf
            yield f"<tr><th>{name}"
            for share in shares:
                yield (
                    "<td>-"
                    if np.isnan(share)
                    else f"<td>{share:.1f}%<small>{share / total:.0%}</small>"
                )
    yield "</table></div>"
