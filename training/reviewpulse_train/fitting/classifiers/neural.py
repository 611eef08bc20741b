"""Train a whole-review network on a task."""

import numpy as np
import torch
from torch import Tensor, nn

from reviewpulse.arrays import Floats, Ints
from reviewpulse.scoring.batching import length_batches, with_padding
from reviewpulse_train.fitting.classifiers.task import ClassificationTask
from reviewpulse_train.fitting.loop import Batch, Schedule, fit, shuffled_batches
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.networks.attention_bilstm import AttentionBiLSTM
from reviewpulse_train.networks.devices import to_device

_MAX_WORDS, _MAX_SENTENCES = 16_384, 512


class _NetworkFeeder:
    """Feeds a network its reviews: as sentences to Attention-BiLSTM, and as words to a CNN."""

    def __init__(self, network: nn.Module, task: ClassificationTask) -> None:
        self._network, self._text = network, task.corpus.encoded.text
        self._word_ids = with_padding(task.corpus.encoded.word_ids)
        self._by_sentence = isinstance(network, AttentionBiLSTM)
        self.bounds = (
            self._text.review_bounds if self._by_sentence else self._text.review_word_bounds
        )
        self.max_items = _MAX_SENTENCES if self._by_sentence else _MAX_WORDS

    def logits(self, indexes: Ints) -> Tensor:
        by_sentence = (self._word_ids, self._text.sentence_bounds, indexes)
        inputs = (
            by_sentence
            if self._by_sentence
            else (to_device(self._network, self._word_ids[indexes]),)
        )
        logits: Tensor = self._network(*inputs)
        return logits.cpu()


def predict(network: nn.Module, task: ClassificationTask) -> Floats:
    reader, logits = _NetworkFeeder(network.eval(), task), np.zeros_like(task.targets)
    bounds = reader.bounds
    with torch.no_grad():
        for rows, indexes in length_batches(bounds[:-1], np.diff(bounds), 4 * reader.max_items):
            logits[rows] = reader.logits(indexes).numpy()
    return logits


def fit_network(
    name: str,
    network: nn.Module,
    train: ClassificationTask,
    held_out: ClassificationTask,
    schedule: Schedule,
    work: WorkFolder | None = None,
) -> None:
    reader = _NetworkFeeder(network, train)

    def batches(random: np.random.Generator) -> list[Batch]:
        return shuffled_batches(
            reader.bounds,
            train.labelled,
            random,
            max_rows=schedule.batch_size,
            max_items=reader.max_items,
        )

    def loss(batch: Batch) -> Tensor:
        return train.loss(reader.logits(batch[1]), batch[0]) / schedule.batch_size

    def score() -> float:
        return held_out.accuracy(predict(network, held_out))

    fit(name, network, schedule, batches, loss, score, work)
