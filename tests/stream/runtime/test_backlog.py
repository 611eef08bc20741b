import pytest

from reviewpulse_stream.runtime.backlog import Backlog, Progress


def follow(seconds, rate, arriving, saved=0.0, backlog=None, partitions=(0, 1)):
    """A batch ends every other second."""
    backlog = backlog or Backlog()
    for now in range(seconds + 1):
        done = rate * (now - now % 2)
        waiting = 100_000 + arriving * now - done
        backlog.note(Progress(now, frozenset(partitions), done, waiting, now, saved * now))
    return backlog


def test_the_time_left_allows_for_what_arrives():
    backlog = follow(61, rate=100, arriving=20)
    assert not backlog.caught_up.is_set()
    assert backlog.status.seconds_left == pytest.approx(95_200 / 80)
    assert str(backlog.status) == "95,200 reviews wait; at 100 a second, about 20 min left"
    backlog.note(None)
    assert backlog.caught_up.is_set() and backlog.status is None


def test_fast_effort_may_be_the_only_way_to_catch_up():
    assert str(follow(60, rate=100, arriving=200, saved=0.8).status) == (
        "106,000 reviews wait; at 100 a second, more arrive than that. "
        "After `reviewpulse configure effort=fast`: at 500 a second, about 6 min left"
    )


def test_no_rate_is_given_too_soon_or_across_a_rebalance():
    assert follow(3, rate=100, arriving=0).status is None
    assert follow(3, 100, 0, backlog=follow(60, 0, 0), partitions=[0]).status is None


def test_a_stalled_worker_has_no_time_left():
    status = follow(60, rate=0, arriving=0).status
    assert (status.per_second, status.seconds_left) == (0, None)
