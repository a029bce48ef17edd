"""The gate at which the window's thread waits for a render's. `tools/window/long_render.py` tries it in a window."""

import threading
import time

import pytest

from stretcher.stretcher_addon.core.threads import Gate

LONG = 60.0


def test_the_loop_takes_no_turn_while_the_gate_is_closed():
    gate, turns, done = Gate(), [], threading.Event()

    def loop():
        while not done.is_set():
            stopped = gate.pass_through(LONG)
            time.sleep(0.002)
            turns.append(stopped)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        for _ in range(20):
            with gate.closed(LONG):
                before = len(turns)
                time.sleep(0.005)
                assert len(turns) == before
            time.sleep(0.003)
    finally:
        done.set()
        thread.join()
    assert any(turns)


def test_an_error_opens_the_gate():
    gate = Gate()
    with pytest.raises(KeyError), gate.closed(0.0):
        raise KeyError
    assert not gate.pass_through(0.0)


@pytest.mark.parametrize(("insist", "waits_each"), [(False, 1), (True, 3)])
def test_a_loop_that_is_away_is_not_waited_for_again_until_it_is_back(monkeypatch, insist, waits_each):
    gate, waits, wait_for = Gate(), [], threading.Condition.wait_for
    monkeypatch.setattr(threading.Condition, "wait_for", lambda *given: waits.append(given) or wait_for(*given))
    for absence in (1, 2):
        for _ in range(3):
            with gate.closed(0.01, insist=insist):
                pass
        assert len(waits) == absence * waits_each
        gate.pass_through(LONG)


def test_work_that_needs_the_loop_gets_it_in_the_end():
    gate, answers = Gate(), []
    with gate.closed(0.0):
        thread = threading.Thread(target=lambda: answers.append(gate.pass_through(0.01)), daemon=True)
        thread.start()
        thread.join(LONG)
        assert answers == [True]
