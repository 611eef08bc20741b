"""One product's votes on one group, in order of event time, in bounded space.

The newest are kept one by one, those before in ever larger blocks, and the rest as the base.
A late vote goes where it belongs, so a test depends on the votes and not on their arrival.
"""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.review_keys import NAME, SIZE, TIME, ReviewKey, time_of
from reviewpulse.epoch import DAY

BLOCK = 32
_MOST_SINGLE = 4 * BLOCK
_MOST_BLOCKS = 8
_MOST_TESTED = 2000
_HALF_LIFE = 90 * DAY


class SeriesTail(NamedTuple):
    """The votes of a series from some review on."""

    negative: int
    total: int
    first: ReviewKey


class PooledCounts(NamedTuple):
    """The votes that a series has added to its category's pool."""

    category: str
    negative: int
    total: int


class Block(msgspec.Struct, array_like=True, gc=False):
    """Older votes of a series, kept only as counts."""

    first: ReviewKey
    negative: int
    total: int


class Series(msgspec.Struct, array_like=True, gc=False):
    """The votes of one product or category on one aspect group, in order of time."""

    review_keys: bytes = b""
    signs: bytes = b""
    """1 for each single vote that is negative, else 0."""
    blocks: tuple[Block, ...] = ()
    negative: int = 0
    total: int = 0
    """Of the single votes and the blocks. A change may have begun at any of them."""
    base_negative: int = 0
    base_total: int = 0
    floor: bytes = b""
    """Votes before this time belong to the base."""
    sealed: bool = False
    """The base is no longer a plain count, so it takes no late votes and no withdrawals."""
    faded: int | None = None
    alert: str | None = None
    """While there is one, the base is the time before the shift and the rest is the shift."""
    newcomer: bool = False
    pooled: PooledCounts | None = None

    def add(self, review_key: ReviewKey, negative: bool) -> int:
        """Returns how many single votes there are up to and with it, or 0 if it is not one."""
        review_keys, time = self.review_keys, review_key[:TIME]
        if time < self.floor or (self.blocks and time < review_keys[:TIME]):
            self._change_past(time, negative, 1)
            return 0
        if len(self.signs) == _MOST_SINGLE:
            self._cut_block()
            return self.add(review_key, negative)
        self.negative += negative
        self.total += 1
        sign, signs = b"\1" if negative else b"\0", self.signs
        if time >= review_keys[-SIZE : TIME - SIZE]:
            self.review_keys, self.signs = review_keys + review_key, signs + sign
            return len(signs) + 1
        at = bisect_right(
            range(len(signs)), time, key=lambda i: review_keys[i * SIZE : i * SIZE + TIME]
        )
        self.review_keys = review_keys[: at * SIZE] + review_key + review_keys[at * SIZE :]
        self.signs = signs[:at] + sign + signs[at:]
        return at + 1

    def remove(self, review_key: ReviewKey, negative: bool, *, certain: bool = True) -> None:
        """Unless it is certain that the vote was added, only a single vote is looked for."""
        review_keys, signs = self.review_keys, self.signs
        at = review_keys.find(review_key[:NAME])
        if at >= 0 and at % SIZE == 0:
            index = at // SIZE
            self.negative -= signs[index]
            self.total -= 1
            self.review_keys = review_keys[:at] + review_keys[at + SIZE :]
            self.signs = signs[:index] + signs[index + 1 :]
        elif certain:
            self._change_past(review_key[:TIME], negative, -1)

    def key_at(self, index: int) -> bytes:
        return self.review_keys[index * SIZE : (index + 1) * SIZE]

    def negative_tails(self, end: int) -> Iterator[SeriesTail]:
        """From each single negative vote up to `end`, newest first."""
        index, negative = end, 0
        while (index := self.signs.rfind(1, 0, index)) >= 0:
            negative += 1
            yield SeriesTail(negative, end - index, self.key_at(index))

    def block_tails(self, end: int) -> Iterator[SeriesTail]:
        """From the start of each block up to `end`, newest first."""
        negative, total = self.signs.count(1, 0, end), end
        for block in reversed(self.blocks):
            negative, total = negative + block.negative, total + block.total
            yield SeriesTail(negative, total, block.first)

    def counts(self, end: int) -> tuple[int, int]:
        """The negative votes and all votes, from the base up to `end`."""
        negative = self.base_negative + self.negative - self.signs.count(1, end)
        return negative, self.base_total + self.total - len(self.signs) + end

    def begin_at(self, tail: SeriesTail, end: int) -> None:
        """Move all that is before this tail into the base."""
        negative, total, first = tail
        all_negative, all_total = self.counts(end)
        self.negative -= all_negative - negative - self.base_negative
        self.total -= all_total - total - self.base_total
        self.base_negative, self.base_total = all_negative - negative, all_total - total
        self.floor = first[:TIME]
        start = max(0, end - total)
        self.review_keys, self.signs = self.review_keys[start * SIZE :], self.signs[start:]
        blocks, room = list(self.blocks), self.total - len(self.signs)
        while blocks and (sum(block.total for block in blocks) > room or not room):
            del blocks[0]
        self.blocks = tuple(blocks)

    def end_episode(self, now: bytes, *, as_usual: bool) -> None:
        """Forget the votes since the base, or make them the base."""
        if as_usual:
            self.base_negative, self.base_total = self.negative, self.total
        self.floor = max(self.floor, min(self.review_keys[-SIZE:], now)[:TIME])
        self.review_keys, self.signs, self.blocks = b"", b"", ()
        self.negative = self.total = 0
        self.sealed, self.newcomer = True, False

    def _change_past(self, time: bytes, negative: bool, times: int) -> None:
        for block in reversed(self.blocks):
            if block.first[:TIME] <= time:
                if 0 <= block.negative + negative * times <= block.total + times:
                    block.negative += negative * times
                    block.total += times
                    self.negative += negative * times
                    self.total += times
                return
        base_negative, base_total = self.base_negative + negative * times, self.base_total + times
        if not self.sealed and 0 <= base_negative <= base_total:
            self.base_negative, self.base_total = base_negative, base_total

    def _cut_block(self) -> None:
        blocks = [*self.blocks, Block(self.key_at(0), self.signs.count(1, 0, BLOCK), BLOCK)]
        self.review_keys, self.signs = self.review_keys[BLOCK * SIZE :], self.signs[BLOCK:]
        if self.total > _MOST_TESTED and self.alert is None and len(blocks) > 1:
            self._settle(blocks.pop(0))
            self.floor = max(self.floor, blocks[0].first[:TIME])
        if len(blocks) > _MOST_BLOCKS:
            # The pair that is smallest for its age, so that sizes grow with age.
            after, sizes = len(self.signs), []
            for index in range(len(blocks) - 1, 0, -1):
                sizes.append(((blocks[index - 1].total + blocks[index].total) / (after + 1), index))
                after += blocks[index].total
            _, index = min(sizes)
            newer = blocks.pop(index)
            blocks[index - 1].negative += newer.negative
            blocks[index - 1].total += newer.total
        self.blocks = tuple(blocks)

    def _settle(self, block: Block) -> None:
        """The base fades by time, not by count, so a slow rise in a busy product still shows."""
        time = time_of(block.first)
        if self.faded is None:
            self.faded = time
        elif time - self.faded > _HALF_LIFE:
            self.base_negative //= 2
            self.base_total //= 2
            self.faded, self.sealed = time, True
        self.negative -= block.negative
        self.total -= block.total
        self.base_negative += block.negative
        self.base_total += block.total
