"""A record with events and clips, and a console over it."""

import sqlite3
from contextlib import closing

import httpx

from streamer.live.clipper import Sampler
from streamer.store.schema import DATABASE
from tests.signals import as_int16, scene
from tests.streamer.rig import Rig
from tests.system.parts import eventually, free_endpoint, free_port


def record_calls(scorer, folder, monkeypatch):
    """Six events on `h`, twelve seconds apart, and then a sample of undetected audio."""
    monkeypatch.setattr(Sampler, "_draw", staticmethod(lambda period: 76 + 600 * period))
    folder.mkdir()
    rig = Rig(scorer, folder)
    rig.play(as_int16(scene(95, calls_at=range(5, 72, 12))), block_s=1)
    rig.close()
    return [event.id for event in rig.events()]


def change(folder, statement, *values):
    with closing(sqlite3.connect(folder / DATABASE)) as database, database:
        database.execute(statement, values)


class Console:
    def __init__(self, lab, folder, *arguments, publish=None, scheme="http", **client):
        self.url = f"{scheme}://127.0.0.1:{free_port()}"
        places = ("--listen", self.url.partition("//")[2], "--publish", publish or free_endpoint())
        self.process = lab.start("console", "--data-dir", folder, *places, *arguments)
        self.web = httpx.Client(base_url=self.url, trust_env=False, timeout=60, **client)
        eventually(lambda: "console for" in self.process.stderr or self.process.popen.poll())
        assert self.process.popen.poll() is None, self.process.stderr

    def get(self, path, **query):
        return self.web.get(f"/api/{path}", params=query)

    def listed(self, **query):
        return [item["id"] for item in self.get("items", **query).json()["items"]]

    def judge(self, item_id, verdict, **more):
        return self.web.post("/api/verdicts", json={"id": item_id, "verdict": verdict} | more)
