"""The box to try a review. It shares the worker's analyser, so its size and rate are bounded."""

import time
from collections import deque
from collections.abc import Awaitable, Callable

from reviewpulse.errors import ReviewPulseError
from reviewpulse.privacy import mask
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_stream.page.access import Refusal
from reviewpulse_stream.page.tables import Reply

MAX_CHARACTERS = 5_000
MAX_TRIES = 30
_IN_SECONDS = 10


class Trial:
    """Analyses a text that a visitor types, within limits of size and rate."""

    def __init__(self, analyze: Callable[[list[Review]], Awaitable[list[Result]]]) -> None:
        self._analyze = analyze
        self._times = deque[float](maxlen=MAX_TRIES)

    async def run(self, text: str) -> Reply:
        if len(text) > MAX_CHARACTERS:
            raise Refusal(413, f"The box takes up to {MAX_CHARACTERS:,} characters.")
        now = time.monotonic()
        if len(self._times) == MAX_TRIES and now - self._times[0] < _IN_SECONDS:
            raise Refusal(429, "Too many tries. Wait a few seconds.")
        self._times.append(now)
        try:
            (result,) = await self._analyze([Review(text=text)])
        except ReviewPulseError as error:
            raise Refusal(503, f"Not now: {error}.") from None
        return {"text": mask(text), "result": result}
