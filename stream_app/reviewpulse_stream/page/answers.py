"""Runs questions on the store in threads, and reuses the answers of costly ones."""

import asyncio
import time
from collections.abc import Callable, Collection, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, get_args

from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.page.budget import Budget
from reviewpulse_stream.page.keeper import review_id
from reviewpulse_stream.page.refusal import Refusal

Value = TypeVar("Value")
Lane = Literal["quick", "ranking", "report"]
"""Each has a thread, so that no view waits for a ranking of products or a report on a shop."""

_REUSE = 10
"""An answer is kept for this many times what it cost, though the store has changed."""
_UNUSED_SECONDS = 60
_MOST_HELD, _MOST_WAITING = 64, 32
_PATIENCE_SECONDS = 0.5
"""A question that took longer is answered as before, while it is asked again."""


@dataclass
class Answer(Generic[Value]):
    """What a question gave, and what is needed to tell whether it still holds."""

    value: Value
    quoted: Collection[str]
    """The ids of the reviews whose text it has. It is dropped as soon as one changes."""
    version: int
    seconds: float
    made_at: float
    used_at: float


class Answers:
    """Asks each question once, however many visitors wait for it."""

    def __init__(self, budget: Budget) -> None:
        self.version = 0
        """Rises with each change of the store."""
        self._budget = budget
        self._threads = {lane: ThreadPoolExecutor(1) for lane in get_args(Lane)}
        self._held: dict[Hashable, Answer[Any]] = {}
        self._running: dict[Hashable, asyncio.Task[Answer[Any]]] = {}
        self._changed_meanwhile: dict[Hashable, set[str]] = {}

    def note_changes(self, keys: list[bytes] | None) -> None:
        self.version += 1
        self._drop_unused()
        if keys is None:
            self.forget()
        elif self._held or self._running:
            ids = set(map(review_id, keys))
            self._held = {k: held for k, held in self._held.items() if ids.isdisjoint(held.quoted)}
            for changed in self._changed_meanwhile.values():
                changed |= ids

    async def get(
        self,
        key: Hashable,
        store: ReviewStore,
        question: Callable[[Questions], Value],
        quoted: Callable[[Value], Collection[str]] = lambda _: (),
        *,
        lane: Lane = "quick",
    ) -> Answer[Value]:
        self._drop_unused()
        now = time.time()
        if held := self._held.get(key):
            held.used_at = now
            is_due = now - held.made_at > _REUSE * held.seconds and not self._budget.wait_seconds()
            if held.version == self.version or not is_due:
                return held
        if key not in self._running:
            if len(self._running) >= _MOST_WAITING:
                raise Refusal(429, "busy", "Too many questions are waiting. Ask again.", 2)
            self._changed_meanwhile[key] = set()
            job = asyncio.create_task(self._answer(key, store, question, quoted, lane))
            job.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._running[key] = job
        if held and held.seconds > _PATIENCE_SECONDS:
            return held
        return await asyncio.shield(self._running[key])

    async def once(
        self, store: ReviewStore, question: Callable[[Questions], Value], *, lane: Lane = "quick"
    ) -> tuple[Value, float]:
        """The answer, and the CPU time that it took."""

        def timed() -> tuple[Value, float]:
            started = time.thread_time()
            with store.reading() as ask:
                return question(ask), time.thread_time() - started

        value, seconds = await asyncio.wrap_future(self._threads[lane].submit(timed))
        self._budget.spend(seconds)
        return value, seconds

    def forget(self) -> None:
        self._held, self._changed_meanwhile = {}, {}

    async def stop(self) -> None:
        for thread in self._threads.values():
            await asyncio.to_thread(thread.shutdown, cancel_futures=True)

    async def _answer(
        self,
        key: Hashable,
        store: ReviewStore,
        question: Callable[[Questions], Value],
        quoted: Callable[[Value], Collection[str]],
        lane: Lane,
    ) -> Answer[Value]:
        version = self.version
        try:
            value, seconds = await self.once(store, question, lane=lane)
        finally:
            del self._running[key]
            self._held.pop(key, None)
            changed = self._changed_meanwhile.pop(key, None)
        answer = Answer(value, set(quoted(value)), version, seconds, time.time(), time.time())
        if changed is not None and changed.isdisjoint(answer.quoted):
            self._held[key] = answer
        return answer

    def _drop_unused(self) -> None:
        used = sorted(self._held.items(), key=lambda item: -item[1].used_at)[:_MOST_HELD]
        now = time.time()
        self._held = {
            key: held
            for key, held in used
            if now - held.used_at < _UNUSED_SECONDS + _REUSE * held.seconds
        }
