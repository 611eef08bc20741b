"""The names of problems and groups: all that a report needs of a taxonomy."""

import re
from typing import TYPE_CHECKING

import msgspec

from reviewpulse.records.result import OTHER
from reviewpulse.reporting.records import Names

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy


class Catalogue(msgspec.Struct, frozen=True):
    """Names in both languages. A kept store holds one, so that a report on it loads no model."""

    problems: dict[str, tuple[str, Names]] = {}
    """Each one's group and names."""
    groups: dict[str, Names] = {}

    @classmethod
    def of(cls, taxonomy: "Taxonomy") -> "Catalogue":
        return cls(
            {key: (p.group, {"en": p.en, "zh": p.zh}) for key, p in taxonomy.problems.items()},
            {key: _halves(group.name) for key, group in taxonomy.groups.items() if group.name}
            | {OTHER: _halves("Other 其他")},
        )

    def problem(self, key: str) -> tuple[str, Names]:
        return self.problems.get(key) or (OTHER, _spelled_out(key))

    def group(self, key: str) -> Names:
        return self.groups.get(key) or _spelled_out(key)


def _halves(label: str) -> Names:
    """A label such as "Price 价格" gives each language its half."""
    halves = re.fullmatch(r"([ -~]+) ([^ -~].*)", label)
    return {"en": halves[1], "zh": halves[2]} if halves else {"en": label, "zh": label}


def _spelled_out(key: str) -> Names:
    """For an id that the taxonomy no longer has."""
    name = key.replace("_", " ").capitalize()
    return {"en": name, "zh": name}
