"""The aspect and opinion spans of one sentence, from the tagger and from the rules."""

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.spans import UnitSpan, find_spans, mean_of, overlap
from reviewpulse.jit import kernel
from reviewpulse.scoring import heads

# The rows of a sentence's `layout`, which has a column for each unit.
CLAUSE, WORD_START, WORD_END, IS_MARK = range(4)


@kernel
def propose(
    outputs: Floats,
    in_aspect: Floats,
    in_opinion: Floats,
    layout: Ints,
    rules: Ints,
    sentence: UnitSpan,
) -> tuple[list[UnitSpan], list[UnitSpan]]:
    """No two aspects overlap, and no two opinions. The tagger's spans come first."""
    aspects = find_spans(outputs, heads.ASPECT, in_aspect, sentence[0], sentence[1])
    learned_aspects = len(aspects)
    opinions = [(0, 0) for _ in range(0)]
    for found in find_spans(outputs, heads.OPINION, in_opinion, sentence[0], sentence[1]):
        span = _whole_words(found, aspects, layout)
        if span[0] >= span[1]:
            continue
        if len(opinions) and _continues(outputs, layout, opinions[-1], span):
            opinions[-1] = (opinions[-1][0], span[1])
        else:
            opinions.append(span)
    for rule in range(len(rules)):
        _add_if_free(aspects, (rules[rule, 0], rules[rule, 1]))
        _add_if_free(opinions, _whole_words((rules[rule, 2], rules[rule, 3]), aspects, layout))
    # An aspect needs an opinion, even where the tagger marked none.
    for index in range(learned_aspects):
        unit = _likeliest_beside(in_opinion, layout, aspects[index], sentence)
        if unit >= 0:
            _add_if_free(opinions, _whole_words((unit, unit + 1), aspects, layout))
    return aspects, opinions


@kernel
def _whole_words(span: UnitSpan, aspects: list[UnitSpan], layout: Ints) -> UnitSpan:
    """Grow to the edges of words, but not into an aspect, and shed punctuation at the ends."""
    start, end = layout[WORD_START, span[0]], layout[WORD_END, span[1] - 1]
    for aspect in aspects:
        if start < aspect[1] <= span[0]:
            start = aspect[1]
        if span[1] <= aspect[0] < end:
            end = aspect[0]
    while start < end and layout[IS_MARK, start]:
        start += 1
    while start < end and layout[IS_MARK, end - 1]:
        end -= 1
    return start, end


@kernel
def _continues(outputs: Floats, layout: Ints, first: UnitSpan, second: UnitSpan) -> bool:
    """Opinions that touch and agree are one: 缩水 and 严重."""
    if second[0] != first[1] or layout[CLAUSE, second[0]] != layout[CLAUSE, first[0]]:
        return second[0] < first[1]
    return _leaning(outputs, first) * _leaning(outputs, second) > 0


@kernel
def _leaning(outputs: Floats, span: UnitSpan) -> float:
    praise = mean_of(outputs, span, heads.POLARITY + heads.POSITIVE)
    return praise - mean_of(outputs, span, heads.POLARITY + heads.NEGATIVE)


@kernel
def _add_if_free(spans: list[UnitSpan], span: UnitSpan) -> None:
    for other in spans:
        if overlap(span, other):
            return
    if 0 <= span[0] < span[1]:
        spans.append(span)


@kernel
def _likeliest_beside(chances: Floats, layout: Ints, aspect: UnitSpan, sentence: UnitSpan) -> int:
    """The unit of the aspect's clause that is most like an opinion, or -1."""
    best = -1
    for unit in range(sentence[0], sentence[1]):
        if layout[CLAUSE, unit] != layout[CLAUSE, aspect[0]] or layout[IS_MARK, unit]:
            continue
        if not aspect[0] <= unit < aspect[1] and (best < 0 or chances[unit] > chances[best]):
            best = unit
    return best
