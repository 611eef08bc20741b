"""A taxonomy file: its entries, their checks, and how it combines with the default."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from reviewpulse.records.result import OTHER
from reviewpulse.text.normalise import normalise

DEFAULT_TAXONOMY = Path(__file__).with_name("taxonomy.toml")
MAX_GROUPS = 200
"""Each group is a key of every product's aggregates, and a label of metrics."""
MAX_PROBLEMS, MAX_EXAMPLES, MAX_EXAMPLE_LENGTH, MAX_TERM_LENGTH = 2_000, 50, 500, 60

_ID = re.compile(r"[a-z][a-z0-9_-]{0,39}")
Entry = TypeVar("Entry")
Example = Annotated[str, msgspec.Meta(min_length=2, max_length=MAX_EXAMPLE_LENGTH)]
Examples = Annotated[list[Example], msgspec.Meta(max_length=MAX_EXAMPLES)]


class Implied(msgspec.Struct, forbid_unknown_fields=True):
    """Opinions that mean a group without naming it, and the aspect to report for them."""

    aspect: str
    opinions: list[str]


class Group(msgspec.Struct, forbid_unknown_fields=True):
    """A kind of thing that customers give a verdict on, such as the battery or the price."""

    name: str = ""
    terms: list[str] = []
    weak_terms: list[str] = []
    implied: dict[Literal["zh", "en"], Implied] = {}
    examples: Examples = []


class Problem(msgspec.Struct, forbid_unknown_fields=True):
    """One specific thing that can be wrong, with its name in each language."""

    group: str = OTHER
    en: str = ""
    zh: str = ""
    examples: Examples = []


class PolarityRule(msgspec.Struct, forbid_unknown_fields=True):
    """Words whose sign a user has fixed, for one category or group or for all."""

    category: str | None = None
    group: str | None = None
    positive: list[str] = []
    negative: list[str] = []


class TaxonomyFile(msgspec.Struct):
    """The checked entries of a file. Its terms are normalised, as the text of reviews is."""

    groups: dict[str, Group]
    problems: dict[str, Problem]
    polarity: list[PolarityRule]
    safety: list[str]


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """A file as written. Entries are converted one by one, so that an error can name its own."""

    version: Literal[1, 2] | None = None
    extends: bool | None = None
    groups: dict[str, Any] = {}
    problems: dict[str, Any] = {}
    safety: list[str] = []
    polarity: list[Any] = []


@cache
def default_file() -> TaxonomyFile:
    return read_file(DEFAULT_TAXONOMY.read_bytes())


def read_file(source: bytes) -> TaxonomyFile:
    """Raises a ValueError that names the entry at fault."""
    document = _convert(tomllib.loads(source.decode("utf-8-sig")), _Document, "the file")
    groups = {name: _group(name, entry) for name, entry in document.groups.items()}
    has_examples = document.problems or any(group.examples for group in groups.values())
    version = document.version or (2 if has_examples or document.extends is not None else 1)
    safety, problems = _normalised(document.safety, "safety"), {}
    if document.extends if document.extends is not None else version == 2:
        groups, problems = _extended(default_file().groups, groups), dict(default_file().problems)
    elif version == 1:
        # It knew no problems, and its copy of the safety words of its time is not the user's own.
        problems = {name: p for name, p in default_file().problems.items() if p.group in groups}
        copied = DEFAULT_TAXONOMY.with_name("version_1_safety.txt").read_text("utf-8").splitlines()
        safety = [word for word in safety if word not in copied]
    for name, entry in document.problems.items():
        problems[name] = _problem(name, entry, problems.get(name), groups)
    if not groups:
        raise ValueError("the file has no groups; write `version = 2` to extend the default")
    for kind, entries, limit in (
        ("groups", groups, MAX_GROUPS),
        ("problems", problems, MAX_PROBLEMS),
    ):
        if len(entries) > limit:
            raise ValueError(f"{len(entries)} {kind} are more than the limit of {limit}")
    rules = [
        _polarity_rule(entry, f"polarity entry {number}", groups)
        for number, entry in enumerate(document.polarity, 1)
    ]
    return TaxonomyFile(groups, problems, rules, safety)


def _group(name: str, entry: Any) -> Group:
    place = _checked_place("groups", name)
    group = _convert(entry, Group, place)
    group.terms = _normalised(group.terms, f"{place}.terms")
    group.weak_terms = _normalised(group.weak_terms, f"{place}.weak_terms")
    for language, implied in group.implied.items():
        implied.opinions = _normalised(implied.opinions, f"{place}.implied.{language}")
    return group


def _problem(name: str, entry: Any, base: Problem | None, groups: dict[str, Group]) -> Problem:
    place = _checked_place("problems", name)
    problem = _convert(entry, Problem, place)
    problem = replace(base, **entry) if base else problem
    _check_group(problem.group, groups, place)
    plain = problem.en or problem.zh or name.replace("_", " ").capitalize()
    return replace(problem, en=problem.en or plain, zh=problem.zh or plain)


def _polarity_rule(entry: Any, place: str, groups: dict[str, Group]) -> PolarityRule:
    rule = _convert(entry, PolarityRule, place)
    _check_group(rule.group or OTHER, groups, place)
    positive, negative = _normalised(rule.positive, place), _normalised(rule.negative, place)
    if both := set(positive) & set(negative):
        raise ValueError(f"{place}: {min(both)!r} is both positive and negative")
    return replace(rule, positive=positive, negative=negative)


def _extended(default: dict[str, Group], own: dict[str, Group]) -> dict[str, Group]:
    """Both sets of groups. A word that the user lists leaves its default group."""
    terms = {term for group in own.values() for term in group.terms + group.weak_terms}
    opinions = {o for g in own.values() for each in g.implied.values() for o in each.opinions}
    groups = {}
    for name in default | own:
        old, new = default.get(name, Group()), own.get(name, Group())
        implied = dict(new.implied)
        for language, each in old.implied.items():
            added = implied.get(language, Implied(each.aspect, []))
            kept = [opinion for opinion in each.opinions if opinion not in opinions]
            implied[language] = Implied(added.aspect, kept + added.opinions)
        groups[name] = Group(
            new.name or old.name,
            [term for term in old.terms if term not in terms] + new.terms,
            [term for term in old.weak_terms if term not in terms] + new.weak_terms,
            implied,
            new.examples,
        )
    return groups


def _checked_place(table: str, name: str) -> str:
    if name == OTHER or not _ID.fullmatch(name):
        raise ValueError(
            f"{table}.{name}: an id is up to 40 lower-case letters, digits, _ or -, not {OTHER}"
        )
    return f"{table}.{name}"


def _check_group(name: str, groups: dict[str, Group], place: str) -> None:
    if name != OTHER and name not in groups:
        raise ValueError(f"{place}: there is no group {name!r}")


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
