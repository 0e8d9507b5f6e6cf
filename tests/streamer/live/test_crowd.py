"""Events that have to wait, as when a crowd of them end together."""

import time

import numpy as np

from bench.harness.signals import RATE, scene
from streamer.core.updates import Announcement
from streamer.live import announcer
from streamer.store import clips
from tests.streamer.rig import Rig

NAMES = [f"h{number}" for number in range(5)]
SONG = scene(40, calls_at=np.arange(2, 34, 1.9))  # so long that it is cut, with a call handed over


def heard_by(scorer, names):
    rig = Rig(scorer)
    for index in range(0, len(SONG), RATE):
        rig.now += 1
        for name in names:
            rig.put(SONG[index : index + RATE], index, name=name)
        rig.loop.turn()
    return rig


def call_times(rig, name):
    return [[round(each.call.start_s, 2) for each in event.calls] for event in rig.events(name)]


def test_calls_that_wait_to_be_measured_hold_up_no_score_and_are_the_same(scorer, monkeypatch):
    alone = heard_by(scorer, ["h"])
    alone.close()
    assert len(call_times(alone, "h")) == 2 and all(call_times(alone, "h"))

    monkeypatch.setattr(announcer, "_MEASURING_S", -1)  # no turn has any time for it
    monkeypatch.setattr(announcer, "_LONGEST_WAIT_S", 3600)
    crowd = heard_by(scorer, NAMES)
    assert not crowd.events()
    assert all(crowd.windows(name)[-1].end_s > 38 for name in NAMES)

    monkeypatch.setattr(announcer, "_LONGEST_WAIT_S", 0)
    crowd.loop.turn()
    assert {event.source for event in crowd.events()} == set(NAMES)
    crowd.close()
    assert all(call_times(crowd, name) == call_times(alone, "h") for name in NAMES)


def test_an_event_names_a_clip_that_was_slow_to_write(scorer, tmp_path, monkeypatch):
    encoded = clips.encoded
    monkeypatch.setattr(clips, "encoded", lambda *clip: time.sleep(0.7) or encoded(*clip))
    rig = Rig(scorer, tmp_path)
    rig.play(scene(12, calls_at=[3]))
    while not rig.events():
        time.sleep(0.02)
        rig.loop.turn()
    assert (tmp_path / rig.all(Announcement)[-1].body["clip"]).is_file()
    rig.close()
