"""Join the learned spans and the rules' pairs into one list of candidate mentions."""

from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.rules import COMPOUND, SUBJECT_OBJECT
from reviewpulse.aspects.spans import find_spans, inside_chances, mean_of, pair_score
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads
from reviewpulse.text.parse import Parse
from reviewpulse.text.vocabulary import Units

UnitSpan = tuple[int, int]

ASPECT_START, ASPECT_END, OPINION_START, OPINION_END, POLARITY = range(5)
EVIDENCE = ("aspect", "opinion", "pair", "polarity", "rule", "unpaired")
_ASPECT_SHARE = 0.5
"""The weight of the aspect's units in a pair's polarity, beside the opinion's."""


class Candidates(NamedTuple):
    table: Ints
    """A row for each candidate. Spans count units, and an implied aspect is -1."""
    evidence: Floats
    """A row for each candidate, with the columns named in EVIDENCE."""


def find_candidates(outputs: Floats, units: Units, parse: Parse, rule_pairs: Ints) -> Candidates:
    rows = _candidates(
        outputs,
        units.clauses,
        units.sentence_bounds,
        np.repeat(units.word_bounds[:-1], np.diff(units.word_bounds)),
        _rule_spans(units, parse, rule_pairs),
    )
    return Candidates(rows[:, :5].astype(np.int64), rows[:, 5:].astype(np.float32))


def _rule_spans(units: Units, parse: Parse, rule_pairs: Ints) -> Ints:
    """The aspect and opinion of each rule pair, as spans of units."""
    rules, aspects, opinions = rule_pairs[rule_pairs[:, 0] != COMPOUND].T
    # An object is an opinion together with its verb: 有灰尘.
    firsts = np.where(
        rules == SUBJECT_OBJECT, np.minimum(parse.heads[opinions], opinions), opinions
    )
    bounds = units.word_bounds
    spans = np.column_stack(
        [bounds[aspects], bounds[aspects + 1], bounds[firsts], bounds[opinions + 1]]
    )
    spans[aspects < 0, :2] = -1
    return spans


@kernel
def _candidates(
    outputs: Floats, clauses: Ints, sentence_bounds: Ints, word_starts: Ints, rules: Ints
) -> np.ndarray:
    in_aspect = inside_chances(outputs, heads.ASPECT)
    in_opinion = inside_chances(outputs, heads.OPINION)
    rows, next_rule = [], 0
    for sentence in range(len(sentence_bounds) - 1):
        start, end = sentence_bounds[sentence], sentence_bounds[sentence + 1]
        aspects = find_spans(outputs, heads.ASPECT, in_aspect, start, end)
        opinions = find_spans(outputs, heads.OPINION, in_opinion, start, end)
        learned_aspects, first_rule = len(aspects), next_rule
        while next_rule < len(rules) and rules[next_rule, OPINION_START] < end:
            rule = rules[next_rule]
            _add_if_free(aspects, (rule[ASPECT_START], rule[ASPECT_END]))
            _add_if_free(opinions, (rule[OPINION_START], rule[OPINION_END]))
            next_rule += 1
        for index in range(learned_aspects):
            word = _likeliest_opinion(in_opinion, clauses, word_starts, aspects[index], start, end)
            _add_if_free(opinions, word)

        scores = np.empty((len(aspects), len(opinions)))
        best_scores = np.empty(len(aspects))
        for a in range(len(aspects)):
            best_scores[a] = -6.0
            for o in range(len(opinions)):
                scores[a, o] = pair_score(outputs, clauses, aspects[a], opinions[o])
                # An aspect that pairs with nothing takes the opinion that is likeliest overall.
                worth = scores[a, o] + min(0.0, _log_odds(in_opinion, opinions[o]))
                best_scores[a] = max(best_scores[a], worth)

        for o, opinion in enumerate(opinions):
            strength = _log_odds(in_opinion, opinion)
            for a in range(-1, len(aspects)):
                aspect = aspects[a] if a >= 0 else (-1, -1)
                by_rule = _has_rule(rules, first_rule, next_rule, aspect, opinion)
                score, aspect_strength = 0.0, 0.0
                if a >= 0:
                    score, aspect_strength = scores[a, o], _log_odds(in_aspect, aspect)
                    is_best = score + min(0.0, strength) >= best_scores[a] - 1e-6
                    if not (by_rule or is_best or min(score, strength + 1) > 0):
                        continue
                polarity, sureness = _polarity(outputs, aspect, opinion)
                rows.append(
                    (
                        *(float(aspect[0]), float(aspect[1])),
                        *(float(opinion[0]), float(opinion[1]), float(polarity)),
                        *(aspect_strength, strength, min(max(score, -6.0), 6.0), sureness),
                        *(1.0 * by_rule, 1.0 * (score < 0)),
                    )
                )
    table = np.empty((len(rows), 11))
    for index, row in enumerate(rows):
        for column in range(11):
            table[index, column] = row[column]
    return table


@kernel
def _overlap(one: UnitSpan, other: UnitSpan) -> bool:
    return one[0] < other[1] and other[0] < one[1]


@kernel
def _add_if_free(spans: list[UnitSpan], span: UnitSpan) -> None:
    for other in spans:
        if _overlap(span, other):
            return
    if span[0] >= 0:
        spans.append(span)


@kernel
def _has_rule(rules: Ints, first: int, end: int, aspect: UnitSpan, opinion: UnitSpan) -> bool:
    for index in range(first, end):
        subject = (rules[index, ASPECT_START], rules[index, ASPECT_END])
        if (subject == aspect or _overlap(subject, aspect)) and _overlap(
            (rules[index, OPINION_START], rules[index, OPINION_END]), opinion
        ):
            return True
    return False


@kernel
def _likeliest_opinion(
    chances: Floats, clauses: Ints, word_starts: Ints, aspect: UnitSpan, start: int, end: int
) -> UnitSpan:
    """The word of the aspect's clause that is most like an opinion."""
    best = -1
    for unit in range(start, end):
        beside = clauses[unit] == clauses[aspect[0]] and not aspect[0] <= unit < aspect[1]
        if beside and (best < 0 or chances[unit] > chances[best]):
            best = unit
    if best < 0:
        return -1, -1
    last = best + 1
    while last < end and word_starts[last] == word_starts[best]:
        last += 1
    if best < aspect[0]:
        return word_starts[best], min(last, aspect[0])
    return max(word_starts[best], aspect[1]), last


@kernel
def _log_odds(chances: Floats, span: UnitSpan) -> float:
    total = 0.0
    for unit in range(span[0], span[1]):
        total += chances[unit]
    chance = total / (span[1] - span[0])
    return float(np.log((chance + 0.005) / (1.005 - chance)))


@kernel
def _polarity(outputs: Floats, aspect: UnitSpan, opinion: UnitSpan) -> tuple[int, float]:
    """The likeliest polarity, and its lead over the next."""
    best, top, second = 0, -1e30, -1e30
    for polarity in range(3):
        logit = mean_of(outputs, opinion, heads.POLARITY + polarity)
        if aspect[0] >= 0:
            logit += _ASPECT_SHARE * mean_of(outputs, aspect, heads.POLARITY + polarity)
        if logit > top:
            best, top, second = polarity, logit, top
        else:
            second = max(second, logit)
    return best, min(top - second, 6.0)
