"""How predicted mentions are matched with known ones."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from reviewpulse.records.review import Polarity, Span

Key = TypeVar("Key", bound=Hashable)
AspectKey = tuple[Span, Polarity]


class AnyMention(Protocol):
    """What predicted and labelled mentions have in common."""

    @property
    def aspect_span(self) -> Span | None: ...
    @property
    def opinion_span(self) -> Span | None: ...
    @property
    def polarity(self) -> Polarity: ...


def overlap(one: Span, other: Span) -> int:
    return min(one[1], other[1]) - max(one[0], other[0])


def same_aspect(one: AspectKey, other: AspectKey) -> bool:
    """Equal polarity, and an overlap of at least half of the longer span."""
    longer = max(end - start for start, end in (one[0], other[0]))
    return one[1] == other[1] and 2 * overlap(one[0], other[0]) >= longer


def aspect_keys(mentions: Iterable[AnyMention]) -> list[AspectKey]:
    """The distinct pairs of aspect span and polarity, without implied aspects."""
    return sorted({(m.aspect_span, m.polarity) for m in mentions if m.aspect_span})


def is_right(found: AnyMention, known: Iterable[AnyMention]) -> bool:
    """What a mention's confidence is the probability of."""
    for mention in known:
        if found.aspect_span:
            agrees = mention.aspect_span is not None and same_aspect(
                (found.aspect_span, found.polarity), (mention.aspect_span, mention.polarity)
            )
        else:
            agrees = mention.opinion_span is not None and mention.polarity == found.polarity
        opinions = found.opinion_span, mention.opinion_span
        if agrees and (not (opinions[0] and opinions[1]) or overlap(opinions[0], opinions[1]) > 0):
            return True
    return False


@dataclass
class F1:
    """The counts behind an F1 score."""

    matched: int = 0
    found: int = 0
    known: int = 0

    def add(self, found: list[Key], known: list[Key], same: Callable[[Key, Key], bool]) -> int:
        """Match one review's answers one to one, and return how many on both sides are left."""
        unmatched = list(known)
        for key in found:
            match = next((other for other in unmatched if same(key, other)), None)
            if match is not None:
                unmatched.remove(match)
        matched = len(known) - len(unmatched)
        self.matched += matched
        self.found += len(found)
        self.known += len(known)
        return len(found) + len(known) - 2 * matched

    @property
    def value(self) -> float:
        return 2 * self.matched / max(1, self.found + self.known)
