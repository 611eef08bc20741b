"""The one engine behind the library, the commands and the stream."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.aspects.naming import Namer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import LANGUAGES, Bundle
from reviewpulse.effort import DEFAULT_EFFORT, Effort
from reviewpulse.errors import ReviewPulseError
from reviewpulse.memory import return_free_memory
from reviewpulse.pipeline import Pipeline
from reviewpulse.reading.reader import Reader
from reviewpulse.records.result import FOLLOW_UP, OTHER, Result
from reviewpulse.records.review import Review
from reviewpulse.text.language import find_languages
from reviewpulse.text.normalise import normalise
from reviewpulse.text.replies import customer_words
from reviewpulse.text.segment import segment
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.online.index import TopicIndex

if TYPE_CHECKING:
    import pyarrow

DELETED = "deleted"
_CHUNK_CHARACTERS = 25_000
"""Working memory follows this, however large the batch is."""


class Analyzer:
    """Analysing changes no state, and a review's result does not depend on its batch."""

    def __init__(self, bundle: Bundle, taxonomy: Taxonomy, effort: Effort = DEFAULT_EFFORT) -> None:
        if effort not in get_args(Effort):
            raise ReviewPulseError(f"effort must be careful or fast, not {effort!r}")
        self.bundle, self.taxonomy, self.effort = bundle, taxonomy, effort
        self.topics = TopicIndex(bundle.topics)
        self.reader = Reader(bundle.reader_files, effort)
        namer = Namer(taxonomy, self.reader)
        self._pipelines = {
            language: Pipeline(language, bundle, taxonomy, self.reader, namer)
            for language in LANGUAGES
        }

    @classmethod
    def load(
        cls,
        model: Path | str | None = None,
        taxonomy: Path | str | None = None,
        effort: Effort = DEFAULT_EFFORT,
    ) -> "Analyzer":
        """Load a bundle's folder, or the starter. A taxonomy file replaces the bundle's."""
        bundle = Bundle.load(model)
        return cls(bundle, Taxonomy.load(taxonomy) if taxonomy else bundle.taxonomy(), effort)

    def analyze(self, reviews: Iterable[str | Review]) -> list[Result]:
        """One result for each review, in order."""
        return [result for chunk in _chunks(reviews) for result in self._analyze(chunk)[0]]

    def analyze_table(
        self,
        table: Any,
        text: str = "text",
        *,
        category: str | None = None,
        keep: Sequence[str] = (),
        flat: bool = False,
    ) -> "pyarrow.Table":
        """Analyse the column `text` of an Arrow table, or of a pandas or Polars frame.

        Gives one row for each of its rows, in order, or with `flat` one for each mention.
        The columns in `keep` are copied. `category` names a column of known categories.
        """
        from reviewpulse.tables import analyze_table

        return analyze_table(self.analyze, table, text, category, keep, flat)

    def analyze_for_learning(
        self, reviews: Iterable[str | Review]
    ) -> tuple[list[Result], list[Documents]]:
        """The results, and the same reviews as the topic model reads them."""
        parts = [self._analyze(chunk) for chunk in _chunks(reviews)]
        results = [result for results, _ in parts for result in results]
        return results, [documents for _, by_language in parts for documents in by_language]

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A unit vector of the meaning of each short text, such as a mention's clause."""
        parts = [self.reader.vectors([r.text for r in chunk]) for chunk in _chunks(texts)]
        return np.concatenate(parts or [self.reader.vectors([])])

    def word_vectors(self, texts: Sequence[str]) -> Floats:
        """The same from the words alone, with no network. Reports cluster by these."""
        return self.reader.word_vectors(texts)

    def languages(self, reviews: list[Review]) -> list[str]:
        """Each review's language, or the flag that says why it cannot be scored."""
        source = normalise([customer_words(review.text) for review in reviews])
        return find_languages(source, self._pipelines["en"].vocabulary.ids)

    @cached_property
    def categories(self) -> frozenset[str]:
        """The categories that the bundle can predict, in any language."""
        return frozenset().union(*(pipeline.categories for pipeline in self._pipelines.values()))

    def warm_up(self) -> None:
        """Load every network and compile every kernel now, so that no batch waits for it."""
        # First, since loading the encoder takes much memory for a moment.
        self.reader.verify()
        self.analyze(["屏幕很清晰，续航太差", "The screen is sharp, but the battery is poor."])
        self.topics.warm_up()
        return_free_memory()

    def _analyze(self, reviews: list[Review]) -> tuple[list[Result], list[Documents]]:
        source = normalise([customer_words(review.text) for review in reviews])
        languages = find_languages(source, self._pipelines["en"].vocabulary.ids)
        results, members = [], {language: list[int]() for language in LANGUAGES}
        for index, (review, language) in enumerate(zip(reviews, languages, strict=True)):
            result = Result(
                id=review.id,
                product_id=review.product_id,
                product_name=review.product_name,
                timestamp=review.timestamp,
                updated_at=review.updated_at,
                rating=review.rating,
                attributes=review.attributes,
                appended=review.appended,
                grouping_category=review.category or OTHER,
                model=self.bundle.version,
            )
            results.append(result)
            if review.deleted or language not in members:
                result.flags.append(DELETED if review.deleted else language)
            else:
                result.language = language
                members[language].append(index)

        all_documents = []
        for language, indexes in members.items():
            if not indexes:
                continue
            its_results = [results[index] for index in indexes]
            documents = self._pipelines[language].fill(
                segment(source, np.array(indexes), language),
                [reviews[index] for index in indexes],
                its_results,
            )
            for result, topics in zip(its_results, self.topics.assign(documents), strict=True):
                result.topics = topics
            all_documents.append(documents)
        for review, result in zip(reviews, results, strict=True):
            if review.follow_up:
                result.flags.append(FOLLOW_UP)
        return results, all_documents


def _chunks(reviews: Iterable[str | Review]) -> Iterator[list[Review]]:
    if isinstance(reviews, str | Review):
        raise TypeError("expected several reviews; put a single one in a list")
    chunk: list[Review] = []
    characters = 0
    for review in reviews:
        chunk.append(review if isinstance(review, Review) else Review(text=review))
        if not isinstance(chunk[-1].text, str):
            raise TypeError(f"a review's text must be a str, not {type(chunk[-1].text).__name__}")
        characters += len(chunk[-1].text) + 1
        if characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
