"""The baton orders turns, and can hold nobody up for long."""

import time
from threading import Event, Thread

import pytest

from streamer.core import baton as module
from streamer.core.baton import Baton


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(module, "_PATIENCE_S", 30.0)


def waiting_thread(baton):
    has_run = Event()

    def run():
        with baton.held():
            has_run.set()

    Thread(target=run, daemon=True).start()
    return has_run


def test_a_second_thread_waits_until_the_baton_is_lent(patient):
    baton = Baton()
    with baton.held():
        has_run = waiting_thread(baton)
        assert not has_run.wait(0.1)
        with baton.lent():
            assert has_run.wait(10)
        assert baton.give()


def test_a_holder_that_never_rests_hands_it_on_when_it_offers(patient):
    baton, deadline = Baton(), time.monotonic() + 10
    with baton.held():
        has_run = waiting_thread(baton)
        while not has_run.is_set() and time.monotonic() < deadline:
            baton.offer()
        assert has_run.is_set()


def test_a_stuck_holder_does_not_stop_capture():
    baton = Baton()
    with baton.held():
        others = [waiting_thread(baton) for _ in range(20)]
        assert all(has_run.wait(10) for has_run in others)
        assert baton.give()


def test_lending_what_is_not_held_takes_nothing():
    baton = Baton()
    with baton.lent():
        pass
    assert not baton.give()
