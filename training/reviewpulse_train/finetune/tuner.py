"""Teach one language's parts a user's labels, without losing what they knew of other products.

The public corpora are not at hand. So each part starts from the base's weights, and rehearses other
text beside the user's, with the base's own answers where that text has no label.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import msgspec
import numpy as np
from torch import nn

from reviewpulse.arrays import softmax
from reviewpulse.aspects.extractor import Extractor
from reviewpulse.aspects.parse import parse
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.result import OTHER
from reviewpulse.records.review import Review
from reviewpulse.scoring.classifiers import STAR_COLUMNS, CategoryModel, SentimentModel
from reviewpulse.text.vocabulary import Vocabulary
from reviewpulse_train.data.corpus import LabelledCorpus
from reviewpulse_train.data.plan import LEAST_OF_A_CLASS, Part
from reviewpulse_train.data.splits import side_of
from reviewpulse_train.finetune.stand_ins import KnownCategories, written
from reviewpulse_train.fitting import parts
from reviewpulse_train.fitting.classifiers import presets
from reviewpulse_train.fitting.classifiers.task import (
    ClassificationTask,
    category_task,
    sentiment_task,
)
from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.fitting.tagging.targets import (
    Targets,
    labelled_targets,
    syntax_targets,
    taught_targets,
)
from reviewpulse_train.fitting.work import Files, WorkFolder
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import AttentionBiLSTM, ReviewBiLSTM, SentenceLSTM
from reviewpulse_train.networks.embeddings import initialise, train_word2vec
from reviewpulse_train.networks.export import restore
from reviewpulse_train.networks.tagger import Tagger
from reviewpulse_train.progress import say

MOST_CATEGORIES = 100
_REHEARSED_SENTENCES, _LEAST_TO_TUNE_MENTIONS = 2_500, 100
_MOST_REPEATS = 3
"""Of a few corrections, so that the rehearsed reviews do not drown them."""
_SCHEDULES: dict[Part, Schedule] = {
    "mentions": Schedule(epochs=4, learning_rate=4e-4, batch_size=512, patience=2),
    "sentiment": Schedule(epochs=6, learning_rate=3e-3, batch_size=48, patience=3),
    "category": Schedule(epochs=5, learning_rate=2e-3, batch_size=48, patience=2),
}


class FineTuner:
    """Trains the parts of one language's model further, on a user's labels."""

    def __init__(
        self, files: Files, language: str, preset: presets.Preset, seed: int, work: WorkFolder
    ) -> None:
        self._files, self._language, self._preset = files, language, preset
        self._seed, self._work = seed, work
        self._vocabulary = msgspec.json.decode(files[BundleFiles.VOCABULARY], type=Vocabulary)

    def teach(self, part: Part, reviews: list[Review]) -> Files:
        """The files that change."""
        train, tuning = (
            [review for review in reviews if side_of(review.text) == side]
            for side in ("training", "tuning")
        )
        labelled_by_part: dict[Part, Callable[[list[Review], list[Review]], Files]] = {
            "mentions": self._teach_mentions,
            "sentiment": self._teach_sentiment,
            "category": self._teach_category,
        }
        return labelled_by_part[part](train, tuning)

    def _corpus(self, reviews: list[Review]) -> LabelledCorpus:
        return LabelledCorpus.of(reviews, self._language, self._vocabulary)

    def _written(self, split: str, count: int) -> list[Review]:
        return written(self._language, split, count, self._seed)

    def _teach_mentions(self, reviews: list[Review], tuning: list[Review]) -> Files:
        # A handful of hard sentences can neither choose an epoch nor calibrate the confidence.
        if are_few := len(tuning) < _LEAST_TO_TUNE_MENTIONS:
            reviews, tuning = reviews + tuning, self._written("dev", 0)
        rehearsed = self._written("train", _REHEARSED_SENTENCES)
        repeats = min(_MOST_REPEATS, max(1, len(rehearsed) // len(reviews)))
        own, others = self._corpus(reviews * repeats), self._corpus(rehearsed)
        base, both = Extractor(self._files), []
        for corpus in (own, others):
            encoded, outputs = corpus.encoded, base.tag(corpus.encoded)
            targets = labelled_targets(own) if corpus is own else taught_targets(encoded, outputs)
            # The base's own parses keep the syntax from drifting.
            targets.syntax = syntax_targets(encoded.units, parse(encoded, outputs))
            both.append(targets)
        schedule = _SCHEDULES["mentions"]
        fitted = parts.fit_tagger(
            self._files,
            restore(Tagger, self._files[BundleFiles.TAGGER]),
            Targets.joined(both),
            self._corpus(tuning),
            replace(schedule, patience=None, keeps_last=True) if are_few else schedule,
            self._work,
        )
        return {BundleFiles.TAGGER: fitted[BundleFiles.TAGGER]} if are_few else fitted

    def _teach_sentiment(self, reviews: list[Review], tuning: list[Review]) -> Files:
        base = SentimentModel(self._files)

        def task(own: list[Review], split: str) -> ClassificationTask:
            rehearsed = self._written(split, len(own))
            task = sentiment_task(self._corpus(own + rehearsed))
            branch_logits = parts.sentiment_logits(self._files, self._corpus(rehearsed))
            logits = base.blend.logits(branch_logits)
            task.targets[len(own) :, STAR_COLUMNS] = softmax(logits[:, STAR_COLUMNS])
            return task

        train, held_out = task(reviews, "train"), task(tuning, "dev")
        if self._preset == "paper":
            network = presets.attention_bilstm(self._vocabulary.word_count, "paper")
            self._pretrain(network.sentences.word_embedding, train.corpus)
            schedule = presets.SENTIMENT_SCHEDULES["paper"]
        else:
            sentences = restore(SentenceLSTM, self._files[BundleFiles.SENTIMENT_SENTENCES])
            whole = restore(ReviewBiLSTM, self._files[BundleFiles.SENTIMENT_REVIEWS])
            network, schedule = AttentionBiLSTM(sentences, whole), _SCHEDULES["sentiment"]
        fitted = parts.fit_sentiment(self._files, network, train, held_out, schedule, self._work)
        return fitted | parts.blend_sentiment(self._files | fitted, held_out)

    def _teach_category(self, reviews: list[Review], tuning: list[Review]) -> Files:
        base = KnownCategories(CategoryModel(self._files), self._language, self._vocabulary)
        labels, renamed = self._labels(base.labels, reviews + tuning), base.renamed(reviews)

        def task(own: list[Review], split: str) -> ClassificationTask:
            rehearsed = self._written(split, len(own)) + base.bags(split, 2 * len(own), self._seed)
            task = category_task(self._corpus(own + rehearsed), labels)
            chances = base.chances(rehearsed)
            chances[np.isin(chances.argmax(1), renamed)] = 0
            task.targets[len(own) :, : len(base.labels)] = chances
            # However few they are, the user's reviews weigh as much as all the others.
            task.targets[: len(own)] *= max(1, len(rehearsed) / len(own))
            return task

        train, held_out = task(reviews, "train"), task(tuning, "dev")
        if self._preset == "paper":
            network = presets.att_tcnn(self._vocabulary.word_count, len(labels), "paper")
            self._pretrain(network.word_embedding, train.corpus)
            schedule = presets.CATEGORY_SCHEDULES["paper"]
        else:
            network = restore(AttTCNN, self._files[BundleFiles.CATEGORY])
            network.widen(len(labels))
            schedule = _SCHEDULES["category"]
        return parts.fit_category(self._files, network, train, held_out, schedule, self._work)

    def _labels(self, known: list[str], reviews: list[Review]) -> list[str]:
        counts = Counter(review.category or OTHER for review in reviews)
        new = [
            category
            for category, count in counts.most_common()
            if count >= LEAST_OF_A_CLASS and category not in (*known, OTHER)
        ]
        room = max(0, MOST_CATEGORIES - len(known))
        if len(new) > room:
            say(f"{self._language} category: no room for the {len(new) - room:,} rarest categories")
        return known + new[:room]

    def _pretrain(self, embedding: nn.Embedding, train: LabelledCorpus) -> None:
        initialise(embedding, train_word2vec(train.encoded.text, self._vocabulary, 10, self._seed))
