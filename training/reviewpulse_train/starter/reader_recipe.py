"""Train the starter's reader: first the encoder, and then the small network that it teaches."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
import torch

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.reading.labels import ReaderLabels
from reviewpulse.reading.pieces import PieceVocabulary
from reviewpulse.reading.reader import Reader
from reviewpulse.records.result import OTHER
from reviewpulse.text.segment import Segmented
from reviewpulse_train.data.clauses import LabelledText, read_written_clauses
from reviewpulse_train.fitting.loop import shuffled_batches
from reviewpulse_train.fitting.reading.neural import fit_reader
from reviewpulse_train.fitting.reading.targets import (
    ReaderTargets,
    labelled_targets,
    segment_texts,
    taught_targets,
)
from reviewpulse_train.fitting.work import Files, WorkFolder, array_bytes, read_array
from reviewpulse_train.networks.embeddings import centred_unit_rows, initialise
from reviewpulse_train.networks.export import export, restore
from reviewpulse_train.networks.readers import EncoderReader, ReaderNetwork, SmallReader
from reviewpulse_train.starter.danger_frames import framed_dangers
from reviewpulse_train.starter.multilingual import Multilingual, count_pieces, weighted_meanings
from reviewpulse_train.starter.plans import READER
from reviewpulse_train.starter.sentence_labels import read_sentence_labels
from reviewpulse_train.starter.sources import Sources

SEED = 0
SMALL_WIDTH = 96
_NETWORKS: dict[str, tuple[type[ReaderNetwork], str]] = {
    "encoder": (EncoderReader, BundleFiles.READER_ENCODER),
    "small": (SmallReader, BundleFiles.READER_SMALL),
}


class ReaderRecipe:
    """The stages that build the reader. Each is kept, so that a stopped run goes on."""

    def __init__(self, data: Path, work: Path, share: float = 1) -> None:
        self._share = share
        self._sources = {language: Sources(data, language, share) for language in ("zh", "en")}
        self._work, self._pretrained = WorkFolder(work / "reader"), Multilingual()
        taxonomy = Taxonomy.load()
        problems = {name: problem.group for name, problem in taxonomy.problems.items()}
        self.labels = ReaderLabels([*taxonomy.groups, OTHER], problems)

    def files(self) -> Files:
        files = self.teacher_files | self._work.stage("small", self._small)
        return files | self.polished(files, "encoder") | self.polished(files, "small")

    def polished(self, files: Files, name: str) -> Files:
        """A last short pass, in which dangers and written sentences are far more common."""
        kind, file = _NETWORKS[name]

        def build() -> Files:
            real = self.labelled("train", written=False)
            written = [t for language in self._sources for t in self._written(language, "train")]
            framed = self._sources["zh"].thinned(framed_dangers(SEED))
            dangers = [t for t in real + written if any(label[0] == "!" for _, label in t.labels)]
            others = real[:: READER.polish_steps[name]]
            train = self.targets(others + written + dangers + 2 * framed)
            prototypes = torch.from_numpy(read_array(files[BundleFiles.READER_PROTOTYPES]))
            network = restore(kind, files[file], prototypes=prototypes)
            network.prototypes.requires_grad_(False)
            schedule = READER.polish_schedules[name].scaled(self._share)
            fit_reader(f"{name}, last pass", network, self.labels, train, self.held_out, schedule)
            return {file: export(network)}

        return self._work.stage(f"{name}-polished", build)

    @cached_property
    def teacher_files(self) -> Files:
        files = {name: content for name, content in self.pieces.items() if "/" in name}
        files[BundleFiles.READER_LABELS] = msgspec.json.encode(self.labels)
        return files | self._work.stage("encoder", self._encoder)

    @cached_property
    def pieces(self) -> Files:
        def build() -> Files:
            texts = [self._text(corpus, 0.5) for corpus in READER.taught]
            vocabulary = self._pretrained.vocabulary(texts)
            meanings = self._pretrained.meanings(vocabulary)
            embeddings = self._pretrained.embeddings(vocabulary)
            views = [centred_unit_rows(embeddings), centred_unit_rows(meanings)]
            short = weighted_meanings(meanings, count_pieces(vocabulary, texts))
            steps = np.rint(127 * (short / np.quantile(abs(short), 0.9999)).clip(-1, 1))
            return {
                BundleFiles.READER_PIECES: msgspec.json.encode(vocabulary),
                BundleFiles.READER_MEANINGS: array_bytes(steps.astype(np.int8)),
                "start.npy": array_bytes(np.hstack(views).astype(np.float16)),
            }

        return self._work.stage("pieces", build)

    @cached_property
    def vocabulary(self) -> PieceVocabulary:
        return msgspec.json.decode(self.pieces[BundleFiles.READER_PIECES], type=PieceVocabulary)

    def labelled(self, split: str, *, written: bool = True) -> list[LabelledText]:
        texts = []
        for language, sources in self._sources.items():
            texts += sources.thinned(read_sentence_labels(sources, split))
            texts += self._written(language, split) if written else []
        return texts

    def _written(self, language: str, split: str) -> list[LabelledText]:
        return self._sources[language].thinned(read_written_clauses(language, split))

    def targets(self, texts: list[LabelledText]) -> ReaderTargets:
        return labelled_targets(texts, self.vocabulary, self.labels)

    @cached_property
    def held_out(self) -> ReaderTargets:
        return self.targets(self.labelled("dev", written=False))

    def new_small(self) -> SmallReader:
        torch.manual_seed(SEED)
        labels = self.labels
        network = SmallReader(len(self.vocabulary), SMALL_WIDTH, labels.width, len(labels.classes))
        initialise(network.piece_embedding, read_array(self.pieces["start.npy"]).astype(np.float32))
        return network

    def _text(self, corpus: str, share: float) -> Segmented:
        language, name = corpus.split("-", 1)
        reviews = self._sources[language].mix({name: share})
        return segment_texts([review.text for review in reviews], language)

    def _encoder(self) -> Files:
        torch.manual_seed(SEED)
        train = self.targets(self.labelled("train"))
        rows, random = np.arange(len(train.piece_counts)), np.random.default_rng(SEED)
        batches = shuffled_batches(
            train.piece_bounds, rows, random, max_rows=256, max_items=256, pad=False
        )
        samples = [train.ids[pieces] for _, pieces in batches[:60]]
        network = self._pretrained.encoder(self.vocabulary, self.labels, samples)
        schedule = READER.encoder_schedule.scaled(self._share)
        fit_reader("encoder", network, self.labels, train, self.held_out, schedule, self._work)
        prototypes = torch.nn.functional.normalize(network.prototypes.detach())
        return {
            BundleFiles.READER_ENCODER: export(network),
            BundleFiles.READER_PROTOTYPES: array_bytes(prototypes.numpy()),
        }

    def _taught(self, corpus: str) -> ReaderTargets:
        if not (kept := self._work.kept(f"taught-{corpus}")):
            text = self._text(corpus, READER.taught[corpus])
            kept = asdict(taught_targets(text, self._teacher, self._teacher.encoder))
            self._work.keep(f"taught-{corpus}", kept)
        return ReaderTargets(**kept)

    @cached_property
    def _teacher(self) -> Reader:
        return Reader(self.teacher_files, "careful")

    def _small(self) -> Files:
        labelled = self.targets(self.labelled("train"))
        train = ReaderTargets.joined([labelled, *map(self._taught, READER.taught)])
        network = self.new_small()
        # Both networks share the prototypes, so that their vectors can be compared.
        network.prototypes.requires_grad_(False)[:] = torch.from_numpy(self._teacher.prototypes)
        schedule = READER.small_schedule.scaled(self._share)
        fit_reader("small", network, self.labels, train, self.held_out, schedule, self._work)
        return {BundleFiles.READER_SMALL: export(network)}
