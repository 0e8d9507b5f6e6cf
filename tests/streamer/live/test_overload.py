import pytest

from bench.harness.signals import RATE, noise, scene
from dsp.backends.cpu import CpuKernels
from nets.inference.scorer import Scorer
from streamer.live import loop
from tests.streamer.rig import Rig


def second_opinions(rig, outcome):
    name = "whale_stream_second_opinions_total"
    return rig.metrics.registry.get_sample_value(name, {"outcome": outcome})


def test_the_second_stage_gives_way_before_any_audio_is_shed_and_comes_back(two_stages):
    rig = Rig(Scorer(two_stages, CpuKernels()))  # this model wants a look at every window
    index = rig.play(noise(5))
    on_time = len(rig.windows())
    assert (second_opinions(rig, "given"), second_opinions(rig, "skipped")) == (on_time, 0)

    for _ in range(3):  # the loop comes round only every three seconds
        index = rig.play(noise(3, index), index, turning=False)
        rig.loop.turn()
    late = len(rig.windows()) - on_time
    assert late >= 9 and rig.lost("shed") == 0
    assert (second_opinions(rig, "given"), second_opinions(rig, "skipped")) == (on_time, late)

    rig.play(noise(2, index), index)
    assert second_opinions(rig, "given") > on_time and second_opinions(rig, "skipped") == late


def test_a_replay_never_goes_without(two_stages, tmp_path):
    rig = Rig(Scorer(two_stages, CpuKernels()), hydrophone=[{"file": tmp_path / "a.wav"}])
    rig.put(noise(5)[: 5 * RATE], name=None)
    rig.now += 5
    rig.loop.turn()
    assert second_opinions(rig, "given") >= 3 and second_opinions(rig, "skipped") == 0


def test_a_hurried_turn_sheds_without_a_last_window_and_counts_all_of_it(scorer, monkeypatch):
    monkeypatch.setattr(loop, "_UNHURRIED_S", -1)
    rig = Rig(scorer)
    index = rig.play(scene(6, calls_at=[3]))
    before = rig.windows()
    assert not rig.events()

    index = rig.play(noise(10, 1), index, turning=False)
    rig.loop.turn()
    assert rig.windows() == before
    index = rig.play(noise(4, 2), index)
    after = rig.windows()[len(before) :]
    assert after[0].start_s == 0  # of a new segment
    assert [bool(event.calls) for event in rig.events()] == [True]

    rig.close()
    heard_s = before[-1].end_s + rig.windows()[-1].end_s
    assert heard_s + rig.lost("shed") == pytest.approx(index / RATE)
