"""The editable taxonomy of aspect groups: its file, its checks and its dictionaries."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from reviewpulse.aspects.terms import FINAL, WEAK, Terms
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import OTHER
from reviewpulse.text.normalise import normalise

DEFAULT_TAXONOMY = Path(__file__).with_name("taxonomy.toml")
OVERALL = "overall"
MAX_GROUPS = 200
"""Each group is a key of every product's aggregates, and a label of metrics."""
MAX_TERM_LENGTH = 60

_GROUP_ID = re.compile(r"[a-z][a-z0-9_-]{0,39}")
Entry = TypeVar("Entry")


class Implied(msgspec.Struct, forbid_unknown_fields=True):
    aspect: str
    opinions: list[str]


class Group(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    terms: list[str] = []
    weak_terms: list[str] = []
    implied: dict[Literal["zh", "en"], Implied] = {}


class PolarityRule(msgspec.Struct, forbid_unknown_fields=True):
    category: str | None = None
    group: str | None = None
    positive: list[str] = []
    negative: list[str] = []


class _File(msgspec.Struct, forbid_unknown_fields=True):
    groups: dict[str, Any]
    version: Literal[1] = 1
    safety: list[str] = []
    polarity: list[Any] = []


@dataclass(frozen=True)
class Taxonomy:
    groups: dict[str, Group]
    aspects: Terms
    aspect_groups: list[str]
    """The group of each of `aspects`, and last `other`, where index -1 finds it."""
    opinions: Terms
    implications: list[tuple[str, str]]
    """The group and the aspect that each of `opinions` implies."""
    safety: Terms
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
        source = normalise(aspects)
        found = self.aspects.best_in(source, source.spans())
        return [self.aspect_groups[term] for term in found[:, 0].tolist()]


def _build(source: bytes) -> Taxonomy:
    file = _convert(tomllib.loads(source.decode("utf-8-sig")), _File, "the file")
    if len(file.groups) > MAX_GROUPS:
        raise ValueError(f"{len(file.groups)} groups are more than the limit of {MAX_GROUPS}")
    groups = {name: _convert(group, Group, f"groups.{name}") for name, group in file.groups.items()}
    aspects: dict[str, tuple[str, int]] = {}
    opinions: dict[str, tuple[str, str]] = {}
    for name, group in groups.items():
        if name == OTHER or not _GROUP_ID.fullmatch(name):
            raise ValueError(
                f"groups.{name}: an id is up to 40 lower-case letters, digits, _ or -, not {OTHER}"
            )
        for key, terms, trait in (
            ("terms", group.terms, 0),
            ("weak_terms", group.weak_terms, WEAK),
        ):
            for term in _normalised(terms, f"groups.{name}.{key}"):
                _claim(aspects, term, (name, trait | (FINAL if len(term) == 1 else 0)))
        for language, implied in group.implied.items():
            for term in _normalised(implied.opinions, f"groups.{name}.implied.{language}"):
                _claim(opinions, term, (name, implied.aspect))
    return Taxonomy(
        groups=groups,
        aspects=Terms(list(aspects), [traits for _, traits in aspects.values()]),
        aspect_groups=[*(name for name, _ in aspects.values()), OTHER],
        opinions=Terms(list(opinions)),
        implications=list(opinions.values()),
        safety=Terms(_normalised(file.safety, "safety")),
        polarity_rules=[
            _polarity_rule(entry, f"polarity entry {number}", groups)
            for number, entry in enumerate(file.polarity, 1)
        ],
        source=source,
    )


def _polarity_rule(entry: Any, place: str, groups: dict[str, Group]) -> tuple[PolarityRule, Terms]:
    rule = _convert(entry, PolarityRule, place)
    if rule.group not in (None, OTHER, *groups):
        raise ValueError(f"{place}: there is no group {rule.group!r}")
    positive, negative = _normalised(rule.positive, place), _normalised(rule.negative, place)
    if both := set(positive) & set(negative):
        raise ValueError(f"{place}: {min(both)!r} is both positive and negative")
    return rule, Terms(positive + negative)


def _convert(entry: Any, kind: type[Entry], place: str) -> Entry:
    try:
        return msgspec.convert(entry, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{place}: {error}") from None


def _normalised(terms: list[str], place: str) -> list[str]:
    plain = [" ".join(term.split()) for term in normalise(terms).texts()]
    for term, written in zip(plain, terms, strict=True):
        if not 0 < len(term) <= MAX_TERM_LENGTH:
            raise ValueError(f"{place}: {written!r} must have 1 to {MAX_TERM_LENGTH} characters")
    return plain


def _claim(owners: dict[str, tuple[str, Entry]], term: str, owner: tuple[str, Entry]) -> None:
    first = owners.setdefault(term, owner)[0]
    if first != owner[0]:
        raise ValueError(f"groups.{owner[0]}: {term!r} is already in groups.{first}")
