"""Adapt a bundle to a user's own reviews, from whatever labels they have."""

import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec
import torch
from torch import nn

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.extractor import Extractor
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import LANGUAGES, MODEL_CARD, Bundle
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import OTHER
from reviewpulse.records.review import Review
from reviewpulse.scoring.classifiers import Blend
from reviewpulse.text.parse import parse
from reviewpulse.text.vocabulary import Vocabulary
from reviewpulse_train import parts
from reviewpulse_train.assemble import content_version, with_topics
from reviewpulse_train.card import model_card
from reviewpulse_train.classifiers import presets
from reviewpulse_train.classifiers.task import category_task, sentiment_task
from reviewpulse_train.corpus import Corpus
from reviewpulse_train.embeddings import initialise, train_word2vec
from reviewpulse_train.evaluation import score
from reviewpulse_train.export import restore
from reviewpulse_train.labels import known_polarity
from reviewpulse_train.loop import Schedule
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import AttentionBiLSTM, ReviewBiLSTM, SentenceLSTM
from reviewpulse_train.networks.tagger import Tagger
from reviewpulse_train.progress import say
from reviewpulse_train.tagging.targets import labelled_targets, syntax_targets

LEAST_REVIEWS = 50
LEAST_OF_A_CLASS = 10
MOST_CATEGORIES = 100
_HELD_OUT = 7
"""One review in this many chooses the best epoch and fits the blends."""
_ADAPTING = Schedule(epochs=4, learning_rate=1.5e-3, batch_size=32)
_NEW_CLASSES = Schedule(epochs=6, learning_rate=4e-3, batch_size=32)


@dataclass(frozen=True)
class _Part:
    label_of: Callable[[Review], object]
    """None where the review teaches this part nothing."""
    needs_two_classes: bool = True


# In this order, because the sentiment blend reads the mentions.
_PARTS = {
    "mentions": _Part(lambda review: review.mentions is not None or None, needs_two_classes=False),
    "sentiment": _Part(known_polarity),
    "category": _Part(lambda review: review.category),
}


def retrain(reviews: list[Review], base: Bundle, preset: presets.Preset, seed: int) -> Bundle:
    base_analyzer = Analyzer(base, Taxonomy.load())
    by_language: dict[str, list[Review]] = {language: [] for language in LANGUAGES}
    for review, language in zip(reviews, base_analyzer.languages(reviews), strict=True):
        if language in by_language and not review.deleted:
            by_language[language].append(review)
    usable = [review for its_reviews in by_language.values() for review in its_reviews]
    if len(usable) < LEAST_REVIEWS:
        raise ReviewPulseError(
            f"training needs at least {LEAST_REVIEWS} reviews in Chinese or English; "
            f"the files have {len(usable)}"
        )
    lessons, notes = _choose_lessons(by_language)
    for note in notes:
        say(note)

    files = dict(base.files)
    for language, its_lessons in lessons.items():
        torch.manual_seed(seed)
        tutor = _Tutor(base.files_of(language), language, preset, seed)
        for part, labelled in its_lessons.items():
            tutor.teach(part, labelled)
        files |= {f"{language}/{name}": content for name, content in tutor.files.items()}
    files = with_topics(files, usable, seed)

    version = content_version("custom", files)
    held_out = [review for review in usable if _is_held_out(review)]
    scores = {
        "held out, base": score(base_analyzer, held_out),
        "held out, this bundle": score(Analyzer(Bundle(version, files), Taxonomy.load()), held_out),
    }
    for name, figure in scores["held out, this bundle"].items():
        before = scores["held out, base"].get(name)
        say(f"{name}: {figure.value:.3f}" + (f" (base {before.value:.3f})" if before else ""))
    provenance = (
        f"Trained from `{base.version}`, whose terms still apply, on {len(usable):,} reviews "
        f"with seed {seed}. The held-out reviews also chose the epoch and fitted the blends.\n\n"
    ) + "".join(f"- {note}\n" for note in notes)
    return Bundle(version, files | {MODEL_CARD: model_card(version, provenance, scores)})


def _is_held_out(review: Review) -> bool:
    # By text, so that copies of one review stay on one side.
    return zlib.crc32(review.text.encode()) % _HELD_OUT == 0


def _choose_lessons(
    by_language: dict[str, list[Review]],
) -> tuple[dict[str, dict[str, list[Review]]], list[str]]:
    """The reviews that each part will learn from, and a line on each choice."""
    lessons: dict[str, dict[str, list[Review]]] = {}
    notes = []
    for language, reviews in by_language.items():
        for name, part in _PARTS.items() if reviews else ():
            labelled = [review for review in reviews if part.label_of(review) is not None]
            classes = Counter(map(part.label_of, labelled))
            outcome = f"learning from {len(labelled):,} reviews"
            if len(labelled) < LEAST_REVIEWS:
                outcome = (
                    f"carried over; {len(labelled)} labelled reviews of {LEAST_REVIEWS} needed"
                )
            elif len(set(map(_is_held_out, labelled))) < 2:
                outcome = "carried over; too few different texts"
            elif (
                part.needs_two_classes and sum(n >= LEAST_OF_A_CLASS for n in classes.values()) < 2
            ):
                outcome = f"carried over; it needs two classes of {LEAST_OF_A_CLASS} reviews each"
            else:
                lessons.setdefault(language, {})[name] = labelled
            notes.append(f"{language} {name}: {outcome}")
    return lessons, notes


class _Tutor:
    """Retrains the parts of one language."""

    def __init__(
        self, files: dict[str, bytes], language: str, preset: presets.Preset, seed: int
    ) -> None:
        self.files, self._language, self._preset, self._seed = files, language, preset, seed
        self._vocabulary = msgspec.json.decode(files["vocabulary.json"], type=Vocabulary)

    def teach(self, part: str, reviews: list[Review]) -> None:
        train, held_out = (
            Corpus.of(
                [r for r in reviews if _is_held_out(r) == side], self._language, self._vocabulary
            )
            for side in (False, True)
        )
        lessons = {
            "mentions": self._teach_mentions,
            "sentiment": self._teach_sentiment,
            "category": self._teach_category,
        }
        lessons[part](train, held_out)

    def _teach_mentions(self, train: Corpus, held_out: Corpus) -> None:
        targets = labelled_targets(train)
        # The base's own parses keep the syntax from drifting.
        syntax = parse(train.encoded, Extractor(self.files).tag(train.encoded))
        targets.syntax = syntax_targets(train.encoded.units, syntax)
        network = restore(Tagger, self.files["tagger.onnx"])
        schedule = replace(_ADAPTING, learning_rate=5e-4, batch_size=512)
        self.files |= parts.fit_tagger(self.files, network, targets, held_out, schedule)

    def _teach_sentiment(self, train: Corpus, held_out: Corpus) -> None:
        if self._preset == "paper":
            network = presets.attention_bilstm(self._vocabulary.word_count, "paper")
            self._pretrain(network.sentences.word_embedding, train)
            schedule = presets.SENTIMENT_SCHEDULES["paper"]
        else:
            sentences = restore(SentenceLSTM, self.files["sentiment-sentences.onnx"])
            reviews = restore(ReviewBiLSTM, self.files["sentiment-reviews.onnx"])
            network, schedule = AttentionBiLSTM(sentences, reviews), _ADAPTING
        tasks = sentiment_task(train), sentiment_task(held_out)
        self.files |= parts.fit_sentiment(self.files, network, *tasks, schedule)
        self.files |= parts.blend_sentiment(self.files, tasks[1])

    def _teach_category(self, train: Corpus, held_out: Corpus) -> None:
        labels = msgspec.json.decode(self.files["category-blend.json"], type=Blend).labels
        counts = Counter(review.category or OTHER for review in [*train.reviews, *held_out.reviews])
        labels += [
            category
            for category, count in counts.most_common()
            if count >= LEAST_OF_A_CLASS and category not in (*labels, OTHER)
        ][: MOST_CATEGORIES - len(labels)]
        if self._preset == "paper":
            network = presets.att_tcnn(self._vocabulary.word_count, len(labels), "paper")
            self._pretrain(network.word_embedding, train)
            schedule = presets.CATEGORY_SCHEDULES["paper"]
        else:
            network, schedule = restore(AttTCNN, self.files["category.onnx"]), _NEW_CLASSES
            network.widen(len(labels))
        tasks = category_task(train, labels), category_task(held_out, labels)
        self.files |= parts.fit_category(self.files, network, *tasks, schedule)

    def _pretrain(self, embedding: nn.Embedding, train: Corpus) -> None:
        initialise(embedding, train_word2vec(train.encoded.text, self._vocabulary, 10, self._seed))
