"""Labels of groups, problems and dangers, which the reader learns from and is scored on."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reading.labels import ReaderLabels
from reviewpulse.records.result import OTHER
from reviewpulse.records.review import LabelledMention, Review

NO_PROBLEM = "none"
"""As a mention's problem: none of the catalogue fits. A mention without one leaves that open."""
LEAST_OF_AN_ID = 5
"""The labelled mentions that a new group or problem needs."""


class IdFinder:
    """Turns the groups and problems that people write into the taxonomy's ids."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.unknown: Counter[str] = Counter()
        """The labels that `resolved` could not place."""
        self._groups = {_key(group.name): name for name, group in taxonomy.groups.items()}
        self._groups |= {_key(name): name for name in (*taxonomy.groups, OTHER)}
        self._problems = {
            _key(written): name
            for name, problem in taxonomy.problems.items()
            for written in (problem.en, problem.zh)
        }
        self._problems |= {"无": NO_PROBLEM}
        self._problems |= {_key(name): name for name in (NO_PROBLEM, *taxonomy.problems)}
        self._group_of_term = cache(lambda term: taxonomy.groups_of([term])[0])

    def group(self, label: str) -> str | None:
        """From its id, its name or one of its terms."""
        if found := self._groups.get(_key(label)):
            return found
        return None if (found := self._group_of_term(label)) == OTHER else found

    def problem(self, label: str) -> str | None:
        """From its id, or its name in either language."""
        return self._problems.get(_key(label))

    def resolved(self, review: Review) -> Review:
        """The review with ids for labels, and without those that the taxonomy lacks."""
        if not review.mentions:
            return review
        return replace(review, mentions=list(map(self._resolved, review.mentions)))

    def _resolved(self, mention: LabelledMention) -> LabelledMention:
        group = self.group(mention.group) if mention.group else None
        problem = self.problem(mention.problem) if mention.problem else None
        pairs = (mention.group, group), (mention.problem, problem)
        self.unknown.update(label for label, found in pairs if label and not found)
        if problem in self.taxonomy.problems:
            group = self.taxonomy.problems[problem].group
        is_complaint = mention.polarity == "negative"
        return replace(mention, group=group, problem=problem if is_complaint else None)


def _key(label: str) -> str:
    return " ".join(label.casefold().replace("_", " ").split())


def with_own_ids(
    base: ReaderLabels, reviews: Iterable[Review], taxonomy: Taxonomy
) -> tuple[ReaderLabels, list[str]]:
    """The reader's labels, then the new ids that the reviews name often enough. And the others."""
    mentions = [m for review in reviews for m in review.mentions or [] if m.polarity != "neutral"]
    groups = Counter(m.group for m in mentions if m.group and m.group not in base.groups)
    problems = Counter(
        m.problem
        for m in mentions
        if m.problem in taxonomy.problems and m.problem not in base.problems
    )
    new_groups, new_problems = (
        sorted(name for name, count in counts.items() if count >= LEAST_OF_AN_ID)
        for counts in (groups, problems)
    )
    labels = ReaderLabels(
        base.groups + new_groups,
        base.problems | {name: taxonomy.problems[name].group for name in new_problems},
    )
    return labels, sorted({*groups, *problems} - {*new_groups, *new_problems})


def check_learned(unlearned: Iterable[str], labels: ReaderLabels) -> None:
    """A problem without examples can be served only by a reader that has learned it."""
    if missing := sorted(set(unlearned) - labels.problems.keys()):
        raise ReviewPulseError(
            f"problems.{missing[0]}: the model has not learned it, so give it 3 to 5 `examples` "
            f"in the taxonomy, or label at least {LEAST_OF_AN_ID} mentions with it"
        )
