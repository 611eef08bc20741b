"""Write verdicts as mentions: their words, group, problem, polarity and intensity."""

from collections.abc import Iterator, Mapping

import numpy as np

from reviewpulse.arrays import Bytes, Floats, Ints, span_rows
from reviewpulse.aspects.intensity import PLAIN, is_negated, strength
from reviewpulse.aspects.rows import Rows
from reviewpulse.aspects.taxonomy import OVERALL, Listed, Taxonomy
from reviewpulse.jit import kernel
from reviewpulse.reading.reader import Reader
from reviewpulse.records.result import OTHER, Mention
from reviewpulse.records.review import Polarity
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.normalise import has_markup, without_markup
from reviewpulse.text.segment import Segmented, without_final_marks

POLARITIES: tuple[Polarity, ...] = ("negative", "neutral", "positive")


class MentionWriter:
    """Looks up a verdict's words in the taxonomy's lists, and writes it as a mention."""

    def __init__(
        self, language: str, taxonomy: Taxonomy, reader: Reader, mined: Mapping[str, str]
    ) -> None:
        """`mined` is the bundle's set Sdo, from an opinion's head word to its aspect."""
        self._taxonomy = taxonomy
        groups = taxonomy.groups_of(list(mined.values()))
        self._mined = dict(zip(mined, map(Listed, groups, mined.values()), strict=True))
        self._hints = {group: index for index, group in enumerate(reader.labels.groups)}
        del self._hints[OTHER]
        self._usual_aspects = {
            name: group.implied[language].aspect
            for name, group in taxonomy.groups.items()
            if language in group.implied
        }

    def listed(self, phrases: Rows, heads: list[str] | None = None) -> list[Listed]:
        """What the lists say of each phrase. Its aspect is None where the text names one."""
        taxonomy, found = self._taxonomy, []
        for explicit, term, opinion, head in zip(
            phrases["explicit"].tolist(),
            phrases["aspect_term"].tolist(),
            phrases["opinion_term"].tolist(),
            heads or [""] * len(phrases),
            strict=True,
        ):
            listed = taxonomy.listed_aspects[term]
            # 手机很耗电 is about the battery.
            if listed.group == OVERALL or (listed.group == OTHER and not explicit):
                if opinion >= 0:
                    listed = taxonomy.listed_opinions[opinion]
                elif not explicit:
                    listed = self._mined.get(head, listed)
            found.append(listed)
        return found

    def listed_verdicts(self, verdicts: Rows, tagged: list[Listed]) -> list[Listed]:
        """The same for each verdict, given the answers for the tagger's phrases."""
        rows = verdicts["tagger_row"]
        untagged = iter(self.listed(verdicts.compress(rows < 0)))
        return [tagged[row] if row >= 0 else next(untagged) for row in rows.tolist()]

    def hints(self, listed: list[Listed]) -> Ints:
        """By sign, each listed group's index among the reader's, or -1 if it is too vague."""
        hints = [
            (-1 if each.weak or each.group == OVERALL else index, -1 if each.weak else index)
            for each in listed
            for index in [self._hints.get(each.group, -1)]
        ]
        return np.array(hints, np.int64).reshape(-1, 2)

    def write(
        self,
        text: Segmented,
        verdicts: Rows,
        listed: list[Listed],
        names: tuple[list[str], list[str | None]],
        texts: list[str],
        categories: list[str],
    ) -> tuple[list[list[Mention]], Floats]:
        """Each review's mentions, and each verdict's intensity. `names` are the namer's."""
        source, (groups, problems) = text.source, names
        reviews = text.clause_reviews[verdicts["clause"]].tolist()
        opinions = span_rows(verdicts["opinion_start"], verdicts["opinion_end"])
        polarities = verdicts["polarity"].tolist()
        for row, polarity in self._ruled(text, opinions, groups, reviews, categories):
            polarities[row] = polarity
        intensities = [
            (strength(opinion) if row >= 0 else PLAIN) * (polarity - NEUTRAL)
            for opinion, row, polarity in zip(
                source.texts(opinions), verdicts["tagger_row"].tolist(), polarities, strict=True
            )
        ]
        words = text.starts, text.ends, text.clause_spans
        starts, ends = _original_spans(verdicts, words, source.kinds, source.origins).tolist()
        aspects, opinion_spans, clauses = map(zip, starts, ends)
        mentions: list[list[Mention]] = [[] for _ in texts]
        marked, written = list(map(has_markup, texts)), set()
        for review, explicit, aspect, opinion, clause, entry, group, problem, *sign, chance in zip(
            reviews,
            verdicts["explicit"].tolist(),
            aspects,
            opinion_spans,
            clauses,
            listed,
            groups,
            problems,
            polarities,
            intensities,
            verdicts["confidence"].astype(np.float64).round(2).tolist(),
            strict=True,
        ):
            original, (polarity, intensity) = texts[review], sign
            if marked[review]:
                aspect, opinion = (
                    without_markup(original, aspect),
                    without_markup(original, opinion),
                )
            # Widening can make two mentions one.
            if (identity := (review, explicit and aspect, opinion)) in written:
                continue
            written.add(identity)
            if explicit or (entry.group == group != OTHER and not entry.aspect):
                name: str | None = original[aspect[0] : aspect[1]]
            else:
                name = entry.aspect if entry.group == group else self._usual_aspects.get(group)
            mentions[review].append(
                Mention(
                    name,
                    aspect if explicit else None,
                    original[opinion[0] : opinion[1]],
                    opinion,
                    group,
                    POLARITIES[polarity],
                    intensity,
                    chance,
                    problem if polarity == NEGATIVE else None,
                    clause,
                )
            )
        return mentions, np.array(intensities, np.float32)

    def _ruled(
        self,
        text: Segmented,
        opinions: Ints,
        groups: list[str],
        reviews: list[int],
        categories: list[str],
    ) -> Iterator[tuple[int, int]]:
        """The row and polarity of each opinion that has a word of the taxonomy's rules."""
        for rule, words in self._taxonomy.polarity_rules:
            found = words.best_in(text.source, opinions)
            for row in (found[:, 0] >= 0).nonzero()[0].tolist():
                category = categories[reviews[row]]
                if rule.category in (None, category) and rule.group in (None, groups[row]):
                    praises = found[row, 0] < len(rule.positive)
                    negated = is_negated(text.source.text[opinions[row, 0] : found[row, 1]])
                    yield row, POSITIVE if praises != negated else NEGATIVE


@kernel
def _original_spans(
    verdicts: Rows, words: tuple[Ints, Ints, Ints], kinds: Bytes, origins: Ints
) -> Ints:
    """The starts and then the ends of the aspects, opinions and clauses, in the original texts."""
    (starts, ends, clause_spans), spans = words, np.empty((2, 3, len(verdicts)), np.int64)
    for index in range(len(verdicts)):
        row = verdicts[index]
        start, end = clause_spans[row["clause"], 0], clause_spans[row["clause"], 1]
        firsts = row["aspect_start"], row["opinion_start"], min(start, row["opinion_start"])
        end = without_final_marks(kinds, starts, ends, start, end)
        lasts = row["aspect_end"], row["opinion_end"], end
        for part in range(3):
            spans[0, part, index] = origins[firsts[part]]
            spans[1, part, index] = origins[lasts[part]]
    return spans
