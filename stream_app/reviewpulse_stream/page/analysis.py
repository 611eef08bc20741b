"""Analyses texts that come over HTTP. It shares the worker's analyser, so its use is bounded."""

import math
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Literal

import msgspec

from reviewpulse.errors import ReviewPulseError
from reviewpulse.privacy import mask
from reviewpulse.records.result import Result
from reviewpulse_stream.page.budget import Budget
from reviewpulse_stream.page.follower import Reply
from reviewpulse_stream.page.refusal import Refusal
from reviewpulse_stream.worker import Worker

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

MAX_TEXTS = 500
MAX_TEXT_CHARACTERS = 20_000
MAX_BATCH_CHARACTERS = 100_000
MAX_BODY_BYTES = 2 << 20
MAX_WAITING = 8
SHARE = 0.03

MAX_TRIED_CHARACTERS = 5_000
MAX_TRIES = 30
_TRIES_SECONDS = 10
_TURN_CHARACTERS = 5_000
"""After so many, a batch of the stream may have its turn."""


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    """Texts to analyse."""

    texts: list[str]


class Analysed(msgspec.Struct, kw_only=True):
    """One result for each text, in the same order."""

    schema: Literal[1] = 1
    results: list[Result]


class TextAnalysis:
    """The batch endpoint, and the page's box to try a review. Nothing is published or counted."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._budget = Budget(SHARE, worker.is_behind)
        self._waiting = 0
        self._tries = deque[float](maxlen=MAX_TRIES)

    async def batch(self, texts: list[str]) -> Analysed:
        _check_size(texts)
        if self._waiting >= MAX_WAITING:
            raise Refusal(429, "busy", f"{MAX_WAITING} batches are waiting already.", 1)
        if seconds := math.ceil(self._budget.wait_seconds()):
            message = f"The stream has a backlog, and goes first. Try again in {seconds} s."
            raise Refusal(429, "busy", message, seconds)
        self._waiting += 1
        try:
            return Analysed(results=[r for part in _turns(texts) for r in await self._run(part)])
        finally:
            self._waiting -= 1

    async def attempt(self, text: str) -> Reply:
        if len(text) > MAX_TRIED_CHARACTERS:
            raise Refusal(
                413, "too_large", f"The box takes up to {MAX_TRIED_CHARACTERS:,} characters."
            )
        now = time.monotonic()
        if len(self._tries) == MAX_TRIES and now - self._tries[0] < _TRIES_SECONDS:
            raise Refusal(429, "busy", "Too many tries. Wait a few seconds.", _TRIES_SECONDS)
        self._tries.append(now)
        (result,) = await self._run([text])
        return {"text": mask(text), "result": result}

    async def _run(self, texts: list[str]) -> list[Result]:
        try:
            results, seconds = await self._worker.with_analyzer(partial(_timed, texts))
        except ReviewPulseError as error:
            raise Refusal(503, "starting", f"Not now: {error}.", 5) from None
        self._budget.spend(seconds)
        return results


def _timed(texts: list[str], analyzer: "Analyzer") -> tuple[list[Result], float]:
    started = time.monotonic()
    return analyzer.analyze(texts), time.monotonic() - started


def _check_size(texts: list[str]) -> None:
    sizes = [("the batch", len(texts), MAX_TEXTS, "texts")]
    sizes += [
        (f"texts[{at}]", len(t), MAX_TEXT_CHARACTERS, "characters")
        for at, t in enumerate(texts[:MAX_TEXTS])
    ]
    sizes.append(("the batch", sum(map(len, texts)), MAX_BATCH_CHARACTERS, "characters"))
    for what, size, limit, unit in sizes:
        if size > limit:
            raise Refusal(413, "too_large", f"{what} has {size:,} {unit}; the limit is {limit:,}")


def _turns(texts: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        if (size := size + len(text)) >= _TURN_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0
