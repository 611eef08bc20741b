"""Turn a user's labels into the reader's targets. What they leave open, the base answers."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from reviewpulse.analyzer import Analyzer
from reviewpulse.arrays import Ints
from reviewpulse.reading.labels import AILMENT, COMPLAINT, PRAISE, SEVERITIES, ReaderLabels
from reviewpulse.reading.reader import Reader
from reviewpulse.records.result import Result
from reviewpulse.records.review import DangerLabel, LabelledMention, Review
from reviewpulse.scoring.network import Network
from reviewpulse.text.replies import customer_words
from reviewpulse.text.segment import Segmented
from reviewpulse_train.data.complaints import NO_PROBLEM
from reviewpulse_train.data.matching import overlap
from reviewpulse_train.fitting.reading.targets import ReaderTargets, segment_texts, taught_targets

_SIGNS = {"negative": COMPLAINT, "positive": PRAISE}
_COMPLAINT_BONUS = 0.05
"""Where the base sees no danger at all, it is put on a clause that complains."""


def answers_of(
    texts: Mapping[str, Sequence[str]], reader: Reader, network: Network, labels: ReaderLabels
) -> ReaderTargets:
    """What one of the reader's networks says of these texts, which are by language."""
    segmented = (segment_texts(own, language) for language, own in texts.items())
    return ReaderTargets.joined([_answers(text, reader, network, labels) for text in segmented])


def corrected_targets(
    reviews: Mapping[str, Sequence[Review]], base: Analyzer, labels: ReaderLabels
) -> tuple[ReaderTargets, ReaderTargets]:
    """The base's answers for these reviews, and the same answers overruled by their labels."""
    answered, corrected = [], []
    for language, own in reviews.items():
        text = segment_texts([customer_words(review.text) for review in own], language)
        targets = _answers(text, base.reader, base.reader.encoder, labels)
        answered.append(deepcopy(targets))
        spans, bounds = text.source.origins[text.clause_spans], text.review_clause_bounds
        for review, result, first, end in zip(
            own, base.analyze(own), bounds[:-1], bounds[1:], strict=True
        ):
            clauses = _Clauses(targets, labels, slice(first, end), spans[first:end])
            if review.mentions is not None:
                clauses.set_verdicts(review.mentions, result)
            if review.danger:
                clauses.set_danger(review.danger)
        corrected.append(targets)
    return ReaderTargets.joined(answered), ReaderTargets.joined(corrected)


def _answers(
    text: Segmented, reader: Reader, network: Network, labels: ReaderLabels
) -> ReaderTargets:
    """Laid out for `labels`, which may have more groups and problems than the reader."""
    targets = taught_targets(text, reader, network)
    added = len(labels.groups) - len(reader.labels.groups)
    targets.verdicts = np.pad(targets.verdicts, ((0, 0), (0, added), (0, 0)))
    places = np.array([*map(labels.classes.index, reader.labels.classes), -1])
    targets.classes = places[targets.classes]
    return targets


@dataclass(frozen=True)
class _Clauses:
    """One review's rows in the targets, which start as the base's answers."""

    targets: ReaderTargets
    labels: ReaderLabels
    rows: slice
    spans: Ints

    def set_verdicts(self, mentions: list[LabelledMention], served: Result) -> None:
        verdicts, classes = self.targets.verdicts[self.rows], self.targets.classes[self.rows]
        before = verdicts.astype(np.float32)
        places = [self._clauses_of(mention) for mention in mentions]
        # Those who mark only words seldom mark a complaint that has no opinion word.
        is_whole = not mentions or any(mention.group for mention in mentions)
        cleared = slice(None) if is_whole else np.concatenate(places)
        verdicts[cleared], classes[cleared] = 0, -1
        for mention, clauses in zip(mentions, places, strict=True):
            if (sign := _SIGNS.get(mention.polarity)) is None:
                continue
            group, known_class = self._cell(_completed(mention, served), sign)
            chances = before[clauses].sum(2)
            if group is None:
                group = int(chances.max(0).argmax())
            likeliest = chances[:, group] + 0.1 * before[clauses, :, sign].sum(1)
            clause = clauses[likeliest.argmax()]
            verdicts[clause, group, sign] = 1
            if known_class is not None:
                self.targets.add_class(self.rows.start + clause, known_class)

    def set_danger(self, label: DangerLabel) -> None:
        """The label is the review's gravest. The base chooses its clause and its kind."""
        dangers = self.targets.dangers[self.rows]
        before = dangers.astype(np.float32)
        if label == "none":
            dangers[:] = 0
            return
        complains = self.targets.verdicts[self.rows, :, COMPLAINT].max(1)
        clause = (before.sum((1, 2)) + _COMPLAINT_BONUS * complains).argmax()
        if label == "yes":
            severity = int(before[clause, :, :AILMENT].sum(0).argmax())
        else:
            severity = SEVERITIES.index(label)
            dangers[:, :, :severity] = 0
        dangers[clause] = 0
        dangers[clause, before[clause].sum(1).argmax(), severity] = 1

    def _clauses_of(self, mention: LabelledMention) -> Ints:
        """Those that its words touch, or all of them if it has no words."""
        start, end = mention.opinion_span or mention.aspect_span or (0, 0)
        touched = (self.spans[:, 0] < end) & (start < self.spans[:, 1])
        return np.flatnonzero(touched | (not touched.any()))

    def _cell(self, mention: LabelledMention, sign: int) -> tuple[int | None, int | None]:
        """The indexes of its group and its class, where they are known."""
        labels = self.labels
        if mention.problem in labels.problems:
            index = labels.classes.index(mention.problem)
            return int(labels.class_cells[index, 0]), index
        if mention.group not in labels.groups:
            return None, None
        is_open = sign == COMPLAINT and mention.problem != NO_PROBLEM
        if is_open and mention.group in labels.problems.values():
            return labels.groups.index(mention.group), None
        return labels.groups.index(mention.group), labels.classes.index(mention.group + "-+"[sign])


def _completed(mention: LabelledMention, served: Result) -> LabelledMention:
    """The group and the problem that a label leaves open are those that the base gave its words."""
    for found in served.mentions:
        pairs = (mention.opinion_span, found.opinion_span), (mention.aspect_span, found.aspect_span)
        if mention.group in (None, found.group) and any(
            one and other and overlap(one, other) > 0 for one, other in pairs
        ):
            problem = found.problem if mention.polarity == "negative" else None
            return replace(mention, group=found.group, problem=mention.problem or problem)
    return mention
