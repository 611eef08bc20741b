"""Write verdicts as mentions: their words, group, problem, polarity and intensity."""

from collections.abc import Mapping

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.aspects.intensity import PLAIN, is_negated, strength
from reviewpulse.aspects.phrases import Phrases
from reviewpulse.aspects.taxonomy import OVERALL, Listed, Taxonomy
from reviewpulse.aspects.verdicts import Verdicts, without_final_marks
from reviewpulse.reading.reader import Reader
from reviewpulse.records.result import OTHER, Mention
from reviewpulse.records.review import Polarity
from reviewpulse.scoring.heads import NEGATIVE, NEUTRAL, POSITIVE
from reviewpulse.text.normalise import has_markup, without_markup
from reviewpulse.text.segment import Segmented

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

    def listed(self, phrases: Phrases, heads: list[str] | None = None) -> list[Listed]:
        """What the lists say of each phrase. Its aspect is None where the text names one."""
        taxonomy, found = self._taxonomy, []
        for explicit, term, opinion, head in zip(
            phrases.explicit.tolist(),
            phrases.aspect_terms.tolist(),
            phrases.opinion_terms.tolist(),
            heads or [""] * len(phrases.explicit),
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

    def listed_verdicts(self, verdicts: Verdicts, tagged: list[Listed]) -> list[Listed]:
        """The same for each verdict, given the answers for the tagger's phrases."""
        untagged = iter(self.listed(verdicts.phrases.rows(verdicts.tagger_rows < 0)))
        return [tagged[r] if r >= 0 else next(untagged) for r in verdicts.tagger_rows.tolist()]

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
        verdicts: Verdicts,
        listed: list[Listed],
        names: tuple[list[str], list[str | None]],
        texts: list[str],
        categories: list[str],
    ) -> tuple[list[list[Mention]], Floats]:
        """Each review's mentions, and each verdict's intensity. `names` are the namer's."""
        source, phrases = text.source, verdicts.phrases
        reviews = text.clause_reviews[verdicts.clauses]
        groups, problems = names
        polarities = self._polarities(text, verdicts, groups, [categories[r] for r in reviews])
        sizes = np.full(len(groups), PLAIN)
        tagged = verdicts.tagger_rows >= 0
        sizes[tagged] = list(map(strength, source.texts(phrases.opinions[tagged])))
        intensities = sizes * (polarities - NEUTRAL)
        clauses = without_final_marks(text, text.clause_spans[verdicts.clauses])
        clauses[:, 0] = np.minimum(clauses[:, 0], phrases.opinions[:, 0])
        aspects, opinions, clause_spans = (
            zip(*source.origins[spans].T.tolist(), strict=True)
            for spans in (phrases.aspects, phrases.opinions, clauses)
        )
        mentions: list[list[Mention]] = [[] for _ in texts]
        marked, written = list(map(has_markup, texts)), set()
        for review, explicit, aspect, opinion, clause, entry, group, problem, *sign, chance in zip(
            reviews.tolist(),
            phrases.explicit.tolist(),
            aspects,
            opinions,
            clause_spans,
            listed,
            groups,
            problems,
            polarities.tolist(),
            intensities.tolist(),
            verdicts.confidences.astype(np.float64).round(2).tolist(),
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
        return mentions, intensities.astype(np.float32)

    def _polarities(
        self, text: Segmented, verdicts: Verdicts, groups: list[str], categories: list[str]
    ) -> Ints:
        """The models', unless one of the taxonomy's rules names a word of the opinion."""
        polarities, opinions = verdicts.polarities.copy(), verdicts.phrases.opinions
        for rule, words in self._taxonomy.polarity_rules:
            found = words.best_in(text.source, opinions)
            for row in np.flatnonzero(found[:, 0] >= 0):
                if rule.category in (None, categories[row]) and rule.group in (None, groups[row]):
                    praises = found[row, 0] < len(rule.positive)
                    negated = is_negated(text.source.text[opinions[row, 0] : found[row, 1]])
                    polarities[row] = POSITIVE if praises != negated else NEGATIVE
        return polarities
