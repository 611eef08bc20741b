"""Pair the proposed aspects and opinions, and gather the evidence for each pairing."""

from typing import NamedTuple

import numpy as np

from reviewpulse.arrays import Bytes, Floats, Ints
from reviewpulse.aspects.parse import Parse
from reviewpulse.aspects.proposals import CLAUSE, IS_MARK, WORD_END, WORD_START, propose
from reviewpulse.aspects.rules import COMPOUND, SUBJECT_OBJECT
from reviewpulse.aspects.spans import UnitSpan, inside_chances, mean_of, overlap, pair_score
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads
from reviewpulse.text.characters import SYMBOL
from reviewpulse.text.vocabulary import Encoded

ASPECT_START, ASPECT_END, OPINION_START, OPINION_END, POLARITY, KIND = range(6)
MAIN, FURTHER, IMPLIED = range(3)
"""Kinds: an aspect's likeliest opinion, another opinion about it, and an opinion alone."""

_EVIDENCE = 6
_ASPECT_SHARE = 0.5
"""The weight of the aspect's units in a pair's polarity, beside the opinion's."""
_SURE = 6.0
"""Log odds beyond this say nothing more."""


class Candidates(NamedTuple):
    """Possible mentions, each with the evidence for it."""

    table: Ints
    """A row for each candidate. Spans count units, and an implied aspect is -1."""
    evidence: Floats
    """Log odds of aspect, opinion, pairing and polarity; a rule agrees; the aspect cuts a word."""


def find_candidates(
    outputs: Floats, encoded: Encoded, parse: Parse, rule_pairs: Ints
) -> Candidates:
    units = encoded.units
    layout = _layout(units.word_bounds, units.clauses, units.starts, encoded.text.source.kinds)
    rules = _rule_spans(units.word_bounds, parse.heads, rule_pairs)
    rule_bounds = rules[:, OPINION_END].searchsorted(units.sentence_bounds, "right")
    return Candidates(*_candidates(outputs, layout, units.sentence_bounds, rules, rule_bounds))


@kernel
def _layout(word_bounds: Ints, clauses: Ints, starts: Ints, kinds: Bytes) -> Ints:
    layout = np.empty((IS_MARK + 1, len(starts)), np.int64)
    for word in range(len(word_bounds) - 1):
        first, end = word_bounds[word], word_bounds[word + 1]
        for unit in range(first, end):
            layout[WORD_START, unit], layout[WORD_END, unit] = first, end
            layout[CLAUSE, unit], layout[IS_MARK, unit] = (
                clauses[unit],
                kinds[starts[unit]] > SYMBOL,
            )
    return layout


@kernel
def _rule_spans(bounds: Ints, heads: Ints, rule_pairs: Ints) -> Ints:
    """The aspect and opinion of each rule pair, as spans of units."""
    spans, count = np.empty((len(rule_pairs), POLARITY), np.int64), 0
    for pair in rule_pairs:
        rule, aspect, opinion, span = pair[0], pair[1], pair[2], spans[count]
        span[ASPECT_START] = bounds[aspect] if aspect >= 0 else -1
        span[ASPECT_END] = bounds[aspect + 1] if aspect >= 0 else -1
        # An object is an opinion together with its verb: 有灰尘.
        first = min(heads[opinion], opinion) if rule == SUBJECT_OBJECT else opinion
        span[OPINION_START], span[OPINION_END] = bounds[first], bounds[opinion + 1]
        count += rule != COMPOUND
    return spans[:count]


@kernel
def _candidates(
    outputs: Floats, layout: Ints, sentence_bounds: Ints, all_rules: Ints, rule_bounds: Ints
) -> tuple[Ints, Floats]:
    in_aspect = inside_chances(outputs, heads.ASPECT)
    in_opinion = inside_chances(outputs, heads.OPINION)
    rows, evidence = [], []
    for number in range(len(sentence_bounds) - 1):
        sentence = (sentence_bounds[number], sentence_bounds[number + 1])
        rules = all_rules[rule_bounds[number] : rule_bounds[number + 1]]
        aspects, opinions = propose(outputs, in_aspect, in_opinion, layout, rules, sentence)
        aspects.append((-1, -1))
        for aspect in aspects:
            is_explicit = aspect[0] >= 0
            main = _main_opinion(outputs, in_opinion, layout, aspect, opinions)
            for index, opinion in enumerate(opinions):
                kind, pairing, aspect_odds, cuts_word = IMPLIED, 0.0, 0.0, False
                by_rule = _has_rule(rules, aspect, opinion)
                if is_explicit:
                    kind = MAIN if index == main else FURTHER
                    pairing = _pairing(outputs, layout, aspect, opinion)
                    if kind == FURTHER and pairing <= (-_SURE if by_rule else 0):
                        continue
                    aspect_odds = _log_odds(in_aspect, aspect)
                    cuts_word = aspect != (
                        layout[WORD_START, aspect[0]],
                        layout[WORD_END, aspect[1] - 1],
                    )
                polarity, lead = _polarity(outputs, aspect, opinion)
                opinion_odds = _log_odds(in_opinion, opinion)
                rows.append((aspect[0], aspect[1], opinion[0], opinion[1], polarity, kind))
                evidence.append(
                    (aspect_odds, opinion_odds, pairing, lead, 1.0 * by_rule, 1.0 * cuts_word)
                )
    table = np.empty((len(rows), KIND + 1), np.int64)
    weighed = np.empty((len(rows), _EVIDENCE), np.float32)
    for row in range(len(rows)):
        for column in range(KIND + 1):
            table[row, column] = rows[row][column]
        for column in range(_EVIDENCE):
            weighed[row, column] = evidence[row][column]
    return table, weighed


@kernel
def _main_opinion(
    outputs: Floats, in_opinion: Floats, layout: Ints, aspect: UnitSpan, opinions: list[UnitSpan]
) -> int:
    """The index of the opinion that is likeliest both to be one and to be about the aspect."""
    main, best = -1, -1e30
    for index in range(len(opinions) if aspect[0] >= 0 else 0):
        pairing = _pairing(outputs, layout, aspect, opinions[index])
        worth = -np.log(
            (1 + np.exp(-pairing)) * (1 + np.exp(-_log_odds(in_opinion, opinions[index])))
        )
        if pairing > -_SURE and worth > best:
            main, best = index, worth
    return main


@kernel
def _pairing(outputs: Floats, layout: Ints, aspect: UnitSpan, opinion: UnitSpan) -> float:
    if aspect[0] <= opinion[0] and opinion[1] <= aspect[1]:
        return -_SURE
    return min(max(pair_score(outputs, layout[CLAUSE], aspect, opinion), -_SURE), _SURE)


@kernel
def _has_rule(rules: Ints, aspect: UnitSpan, opinion: UnitSpan) -> bool:
    for rule in range(len(rules)):
        subject = (rules[rule, ASPECT_START], rules[rule, ASPECT_END])
        predicate = (rules[rule, OPINION_START], rules[rule, OPINION_END])
        if (subject == aspect or overlap(subject, aspect)) and overlap(predicate, opinion):
            return True
    return False


@kernel
def _log_odds(chances: Floats, span: UnitSpan) -> float:
    total = 0.0
    for unit in range(span[0], span[1]):
        total += chances[unit]
    chance = total / (span[1] - span[0])
    return float(np.log((chance + 0.005) / (1.005 - chance)))


@kernel
def _polarity(outputs: Floats, aspect: UnitSpan, opinion: UnitSpan) -> tuple[int, float]:
    """The likeliest polarity, and its log odds."""
    best, top, total = 0, -1e30, 0.0
    for polarity in range(3):
        logit = mean_of(outputs, opinion, heads.POLARITY + polarity)
        if aspect[0] >= 0:
            logit += _ASPECT_SHARE * mean_of(outputs, aspect, heads.POLARITY + polarity)
        total += np.exp(logit)
        if logit > top:
            best, top = polarity, logit
    return best, min(top - np.log(max(total - np.exp(top), 1e-30)), _SURE)
