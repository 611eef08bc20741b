"""Train one language's part of the starter bundle, in stages that are kept for a later run."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import safetensors.torch
import torch

from reviewpulse.arrays import Floats
from reviewpulse.aspects.extractor import Extractor
from reviewpulse.aspects.parse import parse
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.result import OTHER
from reviewpulse.records.review import Review
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Vocabulary
from reviewpulse_train.data.corpus import LabelledCorpus, build_vocabulary, segment_reviews
from reviewpulse_train.fitting import parts
from reviewpulse_train.fitting.classifiers import presets
from reviewpulse_train.fitting.classifiers.task import (
    ClassificationTask,
    category_task,
    sentiment_task,
)
from reviewpulse_train.fitting.tagging.calibration import UNFITTED, calibrate
from reviewpulse_train.fitting.tagging.targets import (
    Targets,
    labelled_targets,
    syntax_targets,
    taught_targets,
)
from reviewpulse_train.fitting.work import Files, WorkFolder, array_bytes, read_array
from reviewpulse_train.networks.embeddings import initialise, train_word2vec
from reviewpulse_train.networks.export import export, restore
from reviewpulse_train.networks.tagger import Tagger
from reviewpulse_train.progress import say
from reviewpulse_train.starter.augment import augment, one_sided
from reviewpulse_train.starter.plans import FURTHER_SCHEDULE, FURTHER_SHARE, PLANS
from reviewpulse_train.starter.pretrained import pretrained_vectors
from reviewpulse_train.starter.sources import Sources
from reviewpulse_train.starter.syntax import parsed_syntax
from reviewpulse_train.starter.teacher import Teacher

SEED = 0
VOCABULARY_SIZE = 26_000
_TEACHER_HELD_OUT = 250
"""Reviews of each corpus: the teacher is slow."""


class Recipe:
    """The steps that train one language of the starter bundle."""

    def __init__(self, data: Path, work: Path, language: str, share: float = 1) -> None:
        self.language, self.plan, self._share = language, PLANS[language], share
        self.sources, self._work = Sources(data, language, share), WorkFolder(work / language)

    def files(self) -> Files:
        files = {BundleFiles.VOCABULARY: msgspec.json.encode(self.vocabulary)}
        files |= self.stage("sentiment", self._sentiment)
        files |= self.stage("category", self._category)
        files |= self.stage("tagger", self._tagger)
        if self.plan.further:
            further = self.stage("tagger-further", lambda: self.further_tagger(files))
            files |= self.stage("tagger-mean", lambda: self.mean_tagger(files, further))
        return files | parts.blend_sentiment(files, self._sentiment_held_out())

    def stage(self, name: str, build: Callable[[], Files]) -> Files:
        def seeded() -> Files:
            say(f"{self.language}: {name}")
            torch.manual_seed(SEED)
            return build()

        return self._work.stage(name, seeded)

    def array_stage(self, name: str, build: Callable[[], np.ndarray]) -> np.ndarray:
        content = self.stage(name, lambda: {"array.npy": array_bytes(build())})["array.npy"]
        return read_array(content)

    def corpus(self, reviews: list[Review]) -> LabelledCorpus:
        return LabelledCorpus.of(reviews, self.language, self.vocabulary)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return msgspec.json.decode(self._words[BundleFiles.VOCABULARY], type=Vocabulary)

    def vectors(self, kind: str) -> Floats:
        return read_array(self._words[f"{kind}.npy"])

    @cached_property
    def _words(self) -> Files:
        def build() -> Files:
            text = segment_reviews(self.sources.mix(self.plan.words), self.language)
            vocabulary = build_vocabulary(text, VOCABULARY_SIZE)
            word2vec = train_word2vec(text, vocabulary, self.plan.word2vec_epochs, SEED)
            words, pieces = pretrained_vectors(vocabulary, word2vec, self.language)
            return {
                BundleFiles.VOCABULARY: msgspec.json.encode(vocabulary),
                "words.npy": array_bytes(words),
                "pieces.npy": array_bytes(pieces),
            }

        return self.stage("words", build)

    def _sentiment_held_out(self) -> ClassificationTask:
        return sentiment_task(self.corpus(self.sources.mix(self.plan.sentiment_held_out, "dev")))

    def _sentiment(self) -> Files:
        network = presets.attention_bilstm(self.vocabulary.word_count, "default")
        initialise(network.sentences.word_embedding, self.vectors("words"))
        reviews = self.sources.mix(self.plan.sentiment)
        reviews += one_sided(self.sources.mix(self.plan.one_sided))
        train = sentiment_task(self.corpus(reviews))
        schedule = presets.SENTIMENT_SCHEDULES["default"].scaled(self._share)
        return parts.fit_sentiment({}, network, train, self._sentiment_held_out(), schedule)

    def _category(self) -> Files:
        def reviews(split: str) -> list[Review]:
            others = self.sources.mix(self.plan.no_category, split)
            own = self.sources.read(self.plan.categories, split)
            return own + [Review(text=review.text, category=OTHER) for review in others]

        labels = sorted({review.category or OTHER for review in reviews("train")} - {OTHER})
        train, held_out = (category_task(self.corpus(reviews(s)), labels) for s in ("train", "dev"))
        network = presets.att_tcnn(self.vocabulary.word_count, len(labels), "default")
        initialise(network.word_embedding, self.vectors("words"))
        schedule = presets.CATEGORY_SCHEDULES["default"].scaled(self._share)
        return parts.fit_category({}, network, train, held_out, schedule)

    @cached_property
    def teacher(self) -> Teacher:
        def build() -> Files:
            held_out = [
                review
                for corpus in self.plan.labelled
                for review in self.sources.read(corpus, "dev")[:_TEACHER_HELD_OUT]
            ]
            train = self.corpus(self.sources.mix(self.plan.teacher))
            learner = Teacher(self.language)
            learner.learn(
                train, self.corpus(held_out), self.plan.teacher_schedule.scaled(self._share)
            )
            return {"weights.safetensors": safetensors.torch.save(learner.state_dict())}

        weights = safetensors.torch.load(self.stage("teacher", build)["weights.safetensors"])
        teacher = Teacher(self.language)
        teacher.load_state_dict(weights)
        return teacher

    def taught(self, name: str) -> Targets:
        encoded = self.corpus(self.sources.mix({name: self.plan.taught[name]})).encoded
        outputs = self.array_stage(
            f"taught-{name}",
            lambda: self.teacher.answer(encoded)[:, : heads.TAG].astype(np.float16),
        )
        targets = taught_targets(encoded, outputs.astype(np.float32))
        if name in self.plan.parsed:
            targets.syntax = self.array_stage(f"parsed-{name}", lambda: parsed_syntax(encoded))
        return targets

    def labelled(self) -> Targets:
        reviews = self.sources.mix(self.plan.labelled)
        for name, share in self.plan.augmented.items():
            reviews += augment(self.sources.mix({name: share}), self.language, SEED)
        return labelled_targets(self.corpus(reviews))

    def new_tagger(self) -> Tagger:
        vocabulary = self.vocabulary
        network = Tagger(
            vocabulary.word_count, vocabulary.piece_count, 64, 128, self.plan.tagger_layers
        )
        initialise(network.word_embedding, self.vectors("words"))
        initialise(network.piece_embedding, self.vectors("pieces"))
        return network

    def tagger_held_out(self) -> LabelledCorpus:
        return self.corpus(self.sources.mix(self.plan.tagger_held_out, "dev"))

    def _tagger(self) -> Files:
        targets = Targets.joined([self.labelled(), *map(self.taught, self.plan.taught)])
        schedule = self.plan.tagger_schedule.scaled(self._share)
        return parts.fit_tagger({}, self.new_tagger(), targets, self.tagger_held_out(), schedule)

    def further_tagger(self, files: Files) -> Files:
        """Go on with whole reviews. The tagger's own parses keep its syntax from drifting."""
        corpus = self.corpus(self.sources.mix(self.plan.further))
        targets, encoded = labelled_targets(corpus), corpus.encoded
        targets.syntax = syntax_targets(
            encoded.units, parse(encoded, Extractor(files).tag(encoded))
        )
        held_out = self.corpus(self.sources.mix(self.plan.further_held_out, "dev"))
        network = restore(Tagger, files[BundleFiles.TAGGER])
        return parts.fit_tagger(
            files, network, targets, held_out, FURTHER_SCHEDULE.scaled(self._share)
        )

    def mean_tagger(self, first: Files, further: Files) -> Files:
        """The corpora label differently, and a mean of the weights serves both kinds best."""
        one, other = (restore(Tagger, files[BundleFiles.TAGGER]) for files in (first, further))
        one.move_toward(other, FURTHER_SHARE)
        mean = further | {BundleFiles.TAGGER: export(one)}
        held_out = self.tagger_held_out()
        calibration = calibrate(held_out, Extractor(mean).tag(held_out.encoded), UNFITTED)
        return mean | {BundleFiles.CALIBRATION: msgspec.json.encode(calibration)}
