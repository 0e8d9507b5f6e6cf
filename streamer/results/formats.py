"""The formats of an export, and how their files' names end."""

from typing import Literal

Format = Literal["csv", "jsonl", "raven", "audacity", "hourly", "daily"]

ENDINGS: dict[Format, str] = {
    "csv": ".csv",
    "jsonl": ".jsonl",
    "raven": ".selections.txt",
    "audacity": ".labels.txt",
    "hourly": ".hourly.csv",
    "daily": ".daily.csv",
}
