"""Count the aspects that fall in no group, and suggest a group for each."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from reviewpulse.aspects.taxonomy import OVERALL, Taxonomy
from reviewpulse.privacy import mask
from reviewpulse.records.result import OTHER, Result
from reviewpulse.text.normalise import normalise

_LEAST_LIKENESS = 0.1


@dataclass(frozen=True)
class UnknownAspect:
    aspect: str
    mentions: int
    group: str | None
    """The group that people talk about in the most similar way, if any is close."""
    opinions: list[str]


class UnknownAspects:
    def __init__(self) -> None:
        self._opinions: dict[str, Counter[str]] = defaultdict(Counter)
        self._group_opinions: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, results: Iterable[Result]) -> None:
        mentions = [m for result in results for m in result.mentions if m.aspect and m.aspect_span]
        aspects = normalise([mention.aspect or "" for mention in mentions]).texts()
        opinions = normalise([mention.opinion for mention in mentions]).texts()
        for mention, aspect, opinion in zip(mentions, aspects, opinions, strict=True):
            if mention.group == OTHER:
                self._opinions[aspect][opinion] += 1
            else:
                self._group_opinions[mention.group].update(_pieces(opinion))

    def commonest(self, count: int, taxonomy: Taxonomy) -> list[UnknownAspect]:
        """A suggestion rests on the opinions, and on the pieces that the group's terms share."""
        said = {name: self._group_opinions[name] for name in taxonomy.groups if name != OVERALL}
        named = {
            name: Counter(piece for term in taxonomy.groups[name].terms for piece in _pieces(term))
            for name in said
        }
        ranked = sorted(self._opinions.items(), key=lambda item: -item[1].total())
        found = []
        for aspect, opinions in ranked[:count]:
            pieces = Counter(piece for opinion in opinions.elements() for piece in _pieces(opinion))
            likeness = _likeness(pieces, said) + _likeness(Counter(_pieces(aspect)), named)
            best = [name for name, value in likeness.most_common(1) if value >= _LEAST_LIKENESS]
            examples = [mask(opinion) for opinion, _ in opinions.most_common(3)]
            found.append(
                UnknownAspect(mask(aspect), opinions.total(), next(iter(best), None), examples)
            )
        return found


def _pieces(phrase: str) -> list[str]:
    return phrase.split() if phrase.isascii() else list(phrase)


def _likeness(pieces: Counter[str], groups: dict[str, Counter[str]]) -> Counter[str]:
    """The cosine with each group. A piece that every group uses counts for nothing."""
    spread = Counter(piece for group in groups.values() for piece in group)

    def unit_vector(counts: Counter[str]) -> dict[str, float]:
        weights = {
            piece: math.sqrt(count) * math.log((1 + len(groups)) / (1 + spread[piece]))
            for piece, count in counts.items()
        }
        length = math.hypot(*weights.values()) or 1.0
        return {piece: weight / length for piece, weight in weights.items()}

    own = unit_vector(pieces)
    return Counter(
        {
            name: sum(weight * own.get(piece, 0) for piece, weight in unit_vector(group).items())
            for name, group in groups.items()
        }
    )
