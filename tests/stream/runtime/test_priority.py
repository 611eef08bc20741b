import threading
from contextlib import suppress

from reviewpulse_stream.runtime import priority
from reviewpulse_stream.runtime.priority import Priority


def giving_way(shared):
    thread = threading.Thread(target=shared.give_way, daemon=True)
    thread.start()
    return thread


def test_other_work_waits_until_the_analysis_ends_even_with_an_error(monkeypatch):
    monkeypatch.setattr(priority, "_LONGEST_WAIT", 600)
    shared = Priority()
    with suppress(ZeroDivisionError), shared.held():
        other = giving_way(shared)
        other.join(0.05)
        assert other.is_alive()
        raise ZeroDivisionError
    other.join(60)
    assert not other.is_alive()


def test_other_work_goes_on_while_the_analysis_never_rests():
    shared = Priority()
    with shared.held():
        other = giving_way(shared)
        other.join(60)
        assert not other.is_alive()
