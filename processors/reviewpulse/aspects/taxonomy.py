"""The taxonomy of groups and problems, ready for matching."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from reviewpulse.aspects.taxonomy_file import (
    DEFAULT_TAXONOMY,
    Group,
    PolarityRule,
    Problem,
    default_file,
    read_file,
)
from reviewpulse.aspects.terms import FINAL, OWN, WEAK, Terms
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import OTHER
from reviewpulse.text.normalise import normalise

OVERALL = "overall"


class Listed(NamedTuple):
    """What a listed term or implied opinion stands for."""

    group: str
    aspect: str | None = None
    """The aspect to report for an implied opinion."""
    weak: bool = False
    own: bool = False
    """The user added or moved it, so it decides the group. Others are only hints."""


@dataclass(frozen=True)
class Taxonomy:
    """The groups and problems in use, and the user's own words and rules."""

    groups: dict[str, Group]
    problems: dict[str, Problem]
    aspects: Terms
    listed_aspects: list[Listed]
    """One for each of `aspects`, and last `other`, where index -1 finds it."""
    opinions: Terms
    listed_opinions: list[Listed]
    safety: Terms | None
    polarity_rules: list[tuple[PolarityRule, Terms]]
    """Each rule, with its positive words and then its negative ones."""
    source: bytes
    """The file that it was read from."""

    @classmethod
    def load(cls, path: Path | str | None = None) -> "Taxonomy":
        path = Path(path or DEFAULT_TAXONOMY)
        try:
            return cls.parse(path.read_bytes(), str(path))
        except OSError as error:
            raise ReviewPulseError(f"{path}: {error.strerror}") from None

    @classmethod
    def parse(cls, source: bytes, name: str) -> "Taxonomy":
        try:
            return _build(source)
        except UnicodeDecodeError:
            raise ReviewPulseError(f"{name}: not UTF-8; save it as UTF-8") from None
        except ValueError as error:
            raise ReviewPulseError(f"{name}: {error}") from None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()[:8]

    def groups_of(self, aspects: list[str]) -> list[str]:
        """The group that the lists alone give each aspect."""
        source = normalise(aspects)
        found = self.aspects.best_in(source, source.spans())
        return [self.listed_aspects[term].group for term in found[:, 0].tolist()]


def _build(source: bytes) -> Taxonomy:
    file = default_file() if source == DEFAULT_TAXONOMY.read_bytes() else read_file(source)
    aspects, opinions = lists = _lists(file.groups)
    for own, default in zip(lists, _lists(default_file().groups), strict=True):
        for term, listed in own.items():
            if term not in default or default[term].group != listed.group:
                own[term] = listed._replace(own=True)
    return Taxonomy(
        groups=file.groups,
        problems=file.problems,
        aspects=Terms(
            list(aspects), [_traits(each) | FINAL * (len(t) == 1) for t, each in aspects.items()]
        ),
        listed_aspects=[*aspects.values(), Listed(OTHER)],
        opinions=Terms(list(opinions), list(map(_traits, opinions.values()))),
        listed_opinions=[*opinions.values(), Listed(OTHER)],
        safety=Terms(file.safety) if file.safety else None,
        polarity_rules=[(rule, Terms(rule.positive + rule.negative)) for rule in file.polarity],
        source=source,
    )


def _traits(listed: Listed) -> int:
    return WEAK if listed.weak else OWN * listed.own


def _lists(groups: dict[str, Group]) -> tuple[dict[str, Listed], dict[str, Listed]]:
    """The aspect terms and the implied opinions."""
    aspects: dict[str, Listed] = {}
    opinions: dict[str, Listed] = {}
    for name, group in groups.items():
        entries = [(aspects, group.terms, Listed(name))]
        entries += [(aspects, group.weak_terms, Listed(name, weak=True))]
        entries += [(opinions, i.opinions, Listed(name, i.aspect)) for i in group.implied.values()]
        for owners, terms, listed in entries:
            for term in terms:
                if (first := owners.setdefault(term, listed).group) != name:
                    raise ValueError(f"groups.{name}: {term!r} is already in groups.{first}")
    return aspects, opinions
