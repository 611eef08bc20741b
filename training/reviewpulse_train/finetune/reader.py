"""Teach both of the reader's networks a user's signs, groups, problems and dangers.

Each network also rehearses the packaged written text with its own earlier answers, so that it keeps
what it knew of other products.
"""

import random
from collections import Counter
from dataclasses import dataclass

import msgspec
import torch

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.reading.labels import ReaderLabels
from reviewpulse.records.review import Review
from reviewpulse.scoring.network import Network
from reviewpulse_train.data.clauses import read_written_clauses
from reviewpulse_train.data.plan import ReaderData
from reviewpulse_train.data.written import read_written
from reviewpulse_train.finetune.new_ids import WiderReader
from reviewpulse_train.finetune.reader_targets import answers_of, corrected_targets
from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.fitting.reading.neural import fit_reader
from reviewpulse_train.fitting.reading.targets import ReaderTargets
from reviewpulse_train.fitting.work import Files, WorkFolder, array_bytes
from reviewpulse_train.networks.export import export
from reviewpulse_train.networks.readers import EncoderReader, ReaderNetwork, SmallReader

READER_NETWORKS = {
    "small reader": BundleFiles.READER_SMALL,
    "reader's encoder": BundleFiles.READER_ENCODER,
}
_PIECES_A_TEXT = 16
_HELD_OUT_TEXTS = 60
_NEW_ID_REVIEWS = 25
_BASE_SHARE = 0.15
"""Of the final weights. More spares other sentences, but undoes corrected problems."""


@dataclass(frozen=True)
class _Course:
    """How one kind of network is fine-tuned. The counts are for one epoch."""

    schedule: Schedule
    own_pieces: int
    """The user's sentences are repeated up to about this many pieces."""
    most_repeats: int
    rehearsed_pieces: int
    """If the user's sentences are more than this, as many as those are rehearsed."""


# The encoder costs over ten times as much for a piece.
_COURSES: dict[type[ReaderNetwork], _Course] = {
    SmallReader: _Course(Schedule(2, 2e-3, 768, 0, keeps_last=True), 70_000, 8, 90_000),
    EncoderReader: _Course(Schedule(2, 2e-4, 320, 0, keeps_last=True), 28_000, 4, 16_000),
}


def teach_reader(plan: ReaderData, base: Analyzer, seed: int, work: WorkFolder) -> Files:
    """The files that change. They do not depend on the base's effort."""
    careful = Analyzer(base.bundle, base.taxonomy, "careful")
    reader, labels, graphs = careful.reader, plan.labels, base.bundle.reader_files
    answered, own = corrected_targets(_with_new_ids_repeated(plan, reader.labels), careful, labels)
    wider = WiderReader(reader, labels, answered, own, seed)
    files = {
        BundleFiles.READER_LABELS: msgspec.json.encode(labels),
        BundleFiles.READER_PROTOTYPES: array_bytes(wider.prototypes),
    }
    for name, file in READER_NETWORKS.items():
        torch.manual_seed(seed)
        network, teacher = wider.network(graphs[file]), Network(graphs[file], pad=False)
        course = _COURSES[type(network)]
        repeats = min(course.most_repeats, max(1, round(course.own_pieces / len(own.ids))))
        count = max(course.rehearsed_pieces, len(own.ids)) // _PIECES_A_TEXT
        rehearsed, held_out = (
            answers_of(_written(split, size, seed), reader, teacher, labels)
            for split, size in (("train", count), ("dev", _HELD_OUT_TEXTS))
        )
        train = ReaderTargets.joined([own] * repeats + [rehearsed])
        fit_reader(name, network, labels, train, held_out, course.schedule, work, rehearses=True)
        network.move_toward(wider.network(graphs[file]), _BASE_SHARE)
        files[file] = export(network)
    return files


def _with_new_ids_repeated(plan: ReaderData, known: ReaderLabels) -> dict[str, list[Review]]:
    """A new id has to be learned from nothing, so its reviews count several times if few."""
    labels = plan.labels
    new = {*labels.groups, *labels.problems} - {*known.groups, *known.problems}

    def ids(review: Review) -> set[str | None]:
        return {name for m in review.mentions or [] for name in (m.group, m.problem) if name in new}

    uses = Counter(name for own in plan.reviews.values() for r in own for name in ids(r))
    return {
        language: [
            review
            for review in own
            for _ in range(max([1, *(_NEW_ID_REVIEWS // uses[i] for i in ids(review))]))
        ]
        for language, own in plan.reviews.items()
    }


def _written(split: str, count: int, seed: int) -> dict[str, list[str]]:
    """About `count` texts, by language. Dangers are rare, so they get a share of their own."""
    chance, texts = random.Random(seed), {}
    for language in LANGUAGES:
        clauses: dict[bool, list[str]] = {True: [], False: []}
        for each in read_written_clauses(language, split):
            clauses[any(label.startswith("!") for _, label in each.labels)].append(each.text)
        reviews = [each.text for each in read_written(language, split)]
        texts[language] = [
            text
            for pool, share in ((clauses[True], 0.25), (clauses[False], 0.55), (reviews, 0.2))
            for text in chance.sample(pool, min(len(pool), round(share * count / len(LANGUAGES))))
        ]
    return texts
