import time
from types import SimpleNamespace

import pytest

from reviewpulse.counting.tallies import Tally
from reviewpulse.counting.windows import WindowChange, Windows
from reviewpulse.epoch import DAY, MINUTE
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.store import StateStore, TaskState
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.stages.upkeep import Sweeper

HOUR = 60 * MINUTE


@pytest.fixture
def store(tmp_path):
    store = StateStore(tmp_path, "plan")
    yield store
    store.close()


def test_writes_stay_out_of_the_store_until_they_are_saved(store):
    state = TaskState(store, "a-1")
    state[b"key"] = b"value"
    assert state.get(b"key") == b"value"
    assert TaskState(store, "a-1").get(b"key") is None
    state.save(state.pending, 7)
    again = TaskState(store, "a-1")
    assert (again.resume(7), list(again.scan())) == (7, [(b"key", b"value")])
    assert list(TaskState(store, "a-10").scan()) == []


@pytest.mark.parametrize(("changelog_end", "days_later"), [(6, 0), (7, 2)])
def test_a_copy_that_is_ahead_or_stale_is_dropped(store, monkeypatch, changelog_end, days_later):
    state, neighbour = TaskState(store, "a-1"), TaskState(store, "a-10")
    state.save({b"key": b"value"}, 7)
    neighbour.save({b"key": b"value"}, 7)
    later = time.time() + days_later * 86_400
    monkeypatch.setattr(
        "reviewpulse_stream.runtime.store.time", SimpleNamespace(time=lambda: later)
    )
    assert (state.resume(changelog_end), state.get(b"key")) == (0, None)
    assert neighbour.get(b"key") == b"value"


def test_two_workers_can_share_a_state_folder(store, tmp_path):
    second = StateStore(tmp_path, "plan")
    assert second.folder != store.folder
    second.close()


@pytest.mark.parametrize(("layout", "damaged", "offset"), [("a", 0, 7), ("b", 0, 0), ("a", 1, 0)])
def test_only_a_sound_copy_of_the_same_pipeline_is_used(tmp_path, layout, damaged, offset):
    store = StateStore(tmp_path, "a")
    TaskState(store, "task").save({}, 7)
    store.close()
    if damaged:
        next(tmp_path.glob("0/*/CURRENT")).write_text("nonsense")
    store = StateStore(tmp_path, layout)
    assert TaskState(store, "task").resume(7) == offset
    store.close()


def fill(store, context, ages, subjects):
    state = TaskState(store, "windows")
    windows, now = Windows(state, HOUR), context.time_policy().now // HOUR * HOUR
    windows.apply(
        WindowChange("category", f"c{subject}", now - age, {"battery": Tally(0, 0, 1, -500_000)})
        for age in ages
        for subject in range(subjects)
    )
    state.save(state.pending, 1)
    return state, windows


def test_sweeps_carry_on_across_restarts_until_all_expired_state_is_gone(store):
    context = StageContext(Settings(), None, None)
    state, windows = fill(store, context, [89 * DAY, 92 * DAY], 2500)
    for _ in range(2):
        Sweeper(context, windows.expire, state).sweep_if_due()
        state.save(state.pending, 1)
    assert sum(not key.startswith(b"!") for key, _ in state.scan()) == 2500
