"""The analysis of reviews in one language."""

from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.aspects.content import content_words, opinion_heads, topic_documents
from reviewpulse.aspects.dangers import find_dangers
from reviewpulse.aspects.extractor import Extractor
from reviewpulse.aspects.intensity import MODIFIERS
from reviewpulse.aspects.mentions import POLARITIES, MentionWriter
from reviewpulse.aspects.naming import Namer
from reviewpulse.aspects.phrases import find_phrases
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.verdicts import find_verdicts
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.privacy import mask_results
from reviewpulse.reading.reader import Reader, Reading
from reviewpulse.records.result import OTHER, Category, Result, Sentiment
from reviewpulse.records.review import Review
from reviewpulse.scoring.classifiers import CategoryModel, SentimentModel
from reviewpulse.scoring.ngrams import Ngrams, find_ngrams
from reviewpulse.text.segment import Segmented
from reviewpulse.text.vocabulary import UNKNOWN, Encoded, Vocabulary
from reviewpulse.topics.documents import Documents

SURE_CATEGORY = 0.9
"""High, because reviews of an unknown category often resemble a known one."""
SAFETY = "safety"


class Pipeline:
    """The networks load on first use, so a language that never turns up costs nothing."""

    def __init__(
        self, language: str, bundle: Bundle, taxonomy: Taxonomy, reader: Reader, namer: Namer
    ) -> None:
        self._files, self._taxonomy, self._reader = bundle.files_of(language), taxonomy, reader
        self.vocabulary = msgspec.json.decode(self._files[BundleFiles.VOCABULARY], type=Vocabulary)
        mined = bundle.associations[language].implied_by_opinion
        self._namer = namer
        self._writer = MentionWriter(language, taxonomy, reader, mined)

    @cached_property
    def _extractor(self) -> Extractor:
        return Extractor(self._files)

    @cached_property
    def _sentiment(self) -> SentimentModel:
        return SentimentModel(self._files)

    @cached_property
    def _category(self) -> CategoryModel:
        return CategoryModel(self._files)

    @property
    def categories(self) -> list[str]:
        return self._category.labels

    @cached_property
    def _is_modifier(self) -> np.ndarray:
        is_modifier = np.zeros(self.vocabulary.word_count, bool)
        ids = self.vocabulary.ids_of(list(MODIFIERS))
        is_modifier[ids] = ids != UNKNOWN
        return is_modifier

    def fill(self, text: Segmented, reviews: list[Review], results: list[Result]) -> Documents:
        """Fill in everything but the topics, and return the topic model's input."""
        encoded = self.vocabulary.encode(text)
        ngrams, reading = find_ngrams(encoded), self._reader.read(text)
        extraction = self._extractor.extract(encoded)
        mentioned = extraction.confidence_by_polarity(len(reviews))
        scores = self._fill_sentiment(encoded, ngrams, mentioned, reading, results)
        self._fill_category(encoded, ngrams, reviews, results)
        clauses = self._namer.weigh(text, reading, scores)
        dangers = find_dangers(
            text,
            reading,
            self._reader.labels.groups,
            scores,
            clauses.likeness,
            self._taxonomy.safety,
        )
        for review, danger in dangers.items():
            results[review].danger = danger
            if danger.severity != "ailment":
                results[review].flags.append(SAFETY)
                results[review].danger_span = danger.span

        content = content_words(encoded, extraction.parse.tags, self._is_modifier)
        head_words = opinion_heads(encoded, extraction, content)
        phrases = find_phrases(encoded, extraction, self._is_modifier, self._taxonomy)
        listed = self._writer.listed(phrases, text.words_at(head_words))
        hints = self._writer.hints(listed)
        verdicts = find_verdicts(text, reading, clauses.odds, phrases, hints, self._taxonomy)
        by_verdict = self._writer.listed_verdicts(verdicts, listed)
        names = self._namer.name(text, reading, clauses, verdicts, by_verdict)
        categories = [result.grouping_category for result in results]
        mentions, intensities = self._writer.write(
            text, verdicts, by_verdict, names, [review.text for review in reviews], categories
        )
        for result, its_mentions in zip(results, mentions, strict=True):
            result.mentions = its_mentions
        # Topics know only the tagger's rows. The spare last place takes the others.
        tagged = np.zeros(len(listed) + 1, np.float32)
        tagged[verdicts["tagger_row"]] = intensities
        return topic_documents(
            encoded,
            extraction,
            content,
            head_words,
            phrases["opinion_start"],
            tagged[:-1],
            categories,
            mask_results(reviews, results),
        )

    def _fill_sentiment(
        self,
        encoded: Encoded,
        ngrams: Ngrams,
        mentioned: Floats,
        reading: Reading,
        results: list[Result],
    ) -> Floats:
        text = encoded.text
        polarities, scores, stars, sentences = self._sentiment.predict(
            encoded, ngrams, mentioned, reading.leanings(text)
        )
        starts, ends = text.source.origins[text.spans(text.sentence_bounds)[sentences]].T.tolist()
        for result, polarity, score, rating, key_sentence in zip(
            results,
            polarities.tolist(),
            scores.astype(np.float64).round(3).tolist(),
            stars.tolist(),
            zip(starts, ends, strict=True),
            strict=True,
        ):
            result.sentiment = Sentiment(POLARITIES[polarity], score, rating, key_sentence)
        return scores

    def _fill_category(
        self, encoded: Encoded, ngrams: Ngrams, reviews: list[Review], results: list[Result]
    ) -> None:
        model = self._category
        best, chances = model.predict(encoded, ngrams)
        confidences = chances.astype(np.float64).round(2).tolist()
        for review, result, index, confidence in zip(
            reviews, results, best.tolist(), confidences, strict=True
        ):
            result.category = Category(model.labels[index], confidence)
            predicted = model.labels[index] if confidence >= SURE_CATEGORY else OTHER
            result.grouping_category = review.category or predicted
