"""A classification task: reviews, their targets, and the loss that every learner shares."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from reviewpulse.arrays import Floats, Ints
from reviewpulse.records.result import OTHER
from reviewpulse.scoring.classifiers import POLARITY_COLUMNS, STAR_COLUMNS
from reviewpulse_train.data.corpus import LabelledCorpus

SENTIMENT_LABELS = ["negative", "neutral", "positive", "1", "2", "3", "4", "5"]
# Three stars are as often a complaint as they are indifference.
_POLARITY_OF_STARS = [(1, 0, 0), (1, 0, 0), (0.4, 0.4, 0.2), (0, 0, 1), (0, 0, 1)]


@dataclass(frozen=True)
class ClassificationTask:
    """Reviews and the class that each should get, for sentiment or for category."""

    corpus: LabelledCorpus
    labels: list[str]
    heads: list[slice]
    """The columns of each softmax."""
    targets: Floats
    """A distribution for each review and head, or zeros where the answer is unknown."""

    @property
    def labelled(self) -> Ints:
        return np.flatnonzero(self.targets.any(axis=1))

    def loss(self, logits: Tensor, rows: Ints) -> Tensor:
        """The summed cross-entropy of `rows`."""
        logs = torch.cat([logits[:, head].float().log_softmax(1) for head in self.heads], 1)
        return -(logs * torch.from_numpy(self.targets[rows])).sum()

    def accuracy(self, logits: Floats) -> float:
        """The mean over the heads that have answers. Reviews with a split answer are left out."""
        accuracies = []
        for head in self.heads:
            known = self.targets[:, head].max(1) > 0.5
            if known.any():
                right = logits[known, head].argmax(1) == self.targets[known, head].argmax(1)
                accuracies.append(right.mean())
        return float(np.mean(accuracies))


def sentiment_task(corpus: LabelledCorpus) -> ClassificationTask:
    targets = np.zeros((len(corpus.reviews), len(SENTIMENT_LABELS)), np.float32)
    for target, review in zip(targets, corpus.reviews, strict=True):
        if stars := int(review.rating or 0):
            target[STAR_COLUMNS][stars - 1] = 1
        if review.sentiment:
            target[SENTIMENT_LABELS.index(review.sentiment)] = 1
        elif stars:
            target[POLARITY_COLUMNS] = _POLARITY_OF_STARS[stars - 1]
    return ClassificationTask(corpus, SENTIMENT_LABELS, [POLARITY_COLUMNS, STAR_COLUMNS], targets)


def category_task(corpus: LabelledCorpus, labels: list[str]) -> ClassificationTask:
    """Reviews of the category `other` teach the model to be unsure."""
    targets = np.zeros((len(corpus.reviews), len(labels)), np.float32)
    for target, review in zip(targets, corpus.reviews, strict=True):
        if review.category == OTHER:
            target[:] = 1 / len(labels)
        elif review.category in labels:
            target[labels.index(review.category)] = 1
    return ClassificationTask(corpus, labels, [slice(0, len(labels))], targets)
