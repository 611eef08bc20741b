"""Train either of the reader's networks from labels for whole clauses."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from reviewpulse.arrays import Ints, bounds_of
from reviewpulse.reading import labels as layout
from reviewpulse.reading.labels import AILMENT, COMPLAINT, ReaderLabels
from reviewpulse.scoring.batching import length_batches
from reviewpulse_train.fitting.loop import Batch, Schedule, fit, shuffled_batches
from reviewpulse_train.fitting.reading.targets import ReaderTargets
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.networks.devices import device_of
from reviewpulse_train.networks.readers import ReaderNetwork

_CLASS_WEIGHT, _FLAG_WEIGHT, _SIGN_WEIGHT = 0.6, 1.5, 0.5


class Answers(NamedTuple):
    """A network's answers for a batch, beside the right ones. Each starts [sentence, clause]."""

    verdict_odds: Tensor
    verdicts: Tensor
    danger_odds: Tensor
    dangers: Tensor
    class_logits: Tensor
    """One row for each labelled verdict."""
    classes: Tensor


def fit_reader(
    name: str,
    network: ReaderNetwork,
    labels: ReaderLabels,
    train: ReaderTargets,
    held_out: ReaderTargets,
    schedule: Schedule,
    work: WorkFolder | None = None,
    rehearses: bool = False,
) -> None:
    """With `rehearses`, the soft targets are earlier answers, which training must leave as is."""
    bounds, size = train.piece_bounds, schedule.batch_size
    first_clauses = bounds_of(train.clause_counts)

    def batches(random: np.random.Generator) -> list[Batch]:
        rows = np.flatnonzero(train.piece_counts > 1)
        return shuffled_batches(bounds, rows, random, max_rows=size, max_items=size, pad=False)

    def loss(batch: Batch) -> Tensor:
        return _loss(_answer(network, labels, train, first_clauses, batch), rehearses) / size

    def score() -> float:
        return measure(network, labels, held_out)["complaint_f1"]

    fit(name, network, schedule, batches, loss, score, work)


def measure(
    network: ReaderNetwork, labels: ReaderLabels, targets: ReaderTargets
) -> dict[str, float]:
    """F1 of each sentence's complaints, praise and danger, and the share of right prototypes."""
    bounds, first_clauses = targets.piece_bounds, bounds_of(targets.clause_counts)
    sums = {name: np.zeros(2) for name in ("complaint_f1", "praise_f1", "danger_f1", "class")}
    with torch.no_grad():
        for batch in length_batches(bounds[:-1], targets.piece_counts, 2048, pad=False):
            answers = _answer(network.eval(), labels, targets, first_clauses, batch)
            found, known = answers.verdict_odds.sum(1) > 0.6, answers.verdicts.sum(1) > 0.5
            flags = _flags(answers.danger_odds).sum(1) > 0.6, _flags(answers.dangers).sum(1) > 0.5
            for name, (one, other) in {
                "complaint_f1": (found[..., COMPLAINT], known[..., COMPLAINT]),
                "praise_f1": (found[..., 1 - COMPLAINT], known[..., 1 - COMPLAINT]),
                "danger_f1": flags,
            }.items():
                sums[name] += 2 * int((one & other).sum()), int(one.sum() + other.sum())
            right = answers.class_logits.argmax(1) == answers.classes
            sums["class"] += int(right.sum()), len(right)
    return {name: part / max(whole, 1) for name, (part, whole) in sums.items()}


def _answer(
    network: ReaderNetwork,
    labels: ReaderLabels,
    targets: ReaderTargets,
    first_clauses: Ints,
    batch: Batch,
) -> Answers:
    """A clause's odds are the sum of its pieces', so one piece is enough to state a verdict."""
    sentences, pieces = batch
    ids = torch.from_numpy(targets.ids[pieces]).to(device_of(network))
    outputs = network(ids).float().cpu()
    counts = targets.clause_counts[sentences]
    places = np.arange(counts.max())
    real = places < counts[:, None]
    clauses = np.where(real, first_clauses[sentences, None] + places, 0)
    members = torch.from_numpy(targets.clauses[pieces][:, None] == places[:, None]).float()
    odds = outputs.clamp(-2 * layout.LOGIT_LIMIT, layout.LOGIT_LIMIT).exp()

    def pooled(first: slice, second: slice, known: np.ndarray) -> tuple[Tensor, Tensor]:
        cells = odds[:, :, first, None] * odds[:, :, None, second]
        right = torch.from_numpy(known[clauses] * real[:, :, None, None]).float()
        return (members @ cells.flatten(2)).view(right.shape), right

    # A verdict's vector is the mean of its pieces', each weighed by how much it states it.
    row, clause, place = np.nonzero((targets.classes[clauses] >= 0) & real[:, :, None])
    classes = targets.classes[clauses[row, clause], place]
    groups, signs = labels.class_cells[classes].T
    with torch.no_grad():
        weights = (
            odds[row, :, layout.GROUP.start + groups] * odds[row, :, layout.SIGN.start + signs]
        )
        weights = functional.normalize(members[row, clause] * weights, p=1, eps=1e-30)
    with torch.autocast("cpu", enabled=False):
        vectors = functional.normalize(
            (weights[:, :, None] * outputs[row, :, layout.VECTOR]).sum(1)
        )
        return Answers(
            *pooled(layout.GROUP, layout.SIGN, targets.verdicts),
            *pooled(layout.KIND, layout.SEVERITY, targets.dangers),
            layout.COSINE_SCALE * vectors @ functional.normalize(network.prototypes.cpu()).T,
            torch.from_numpy(classes),
        )


def _flags(dangers: Tensor) -> Tensor:
    return dangers[..., :AILMENT].sum((-1, -2))


def _loss(answers: Answers, rehearses: bool) -> Tensor:
    verdicts, dangers = answers.verdicts, answers.dangers
    if rehearses:
        # The network adds up odds. A sum of its chances is higher, and would teach it to flag more.
        verdicts, dangers = (each / (1 - each).clamp(min=1e-6) for each in (verdicts, dangers))

    def chance(total: Tensor) -> Tensor:
        return total / (1 + total) if rehearses else total.clamp(max=1)

    def both(odds: Tensor, known: Tensor) -> Tensor:
        """By clause and by sentence, since a verdict on the next clause is only half wrong."""
        pairs = (odds, known), (odds.sum(1), known.sum(1))
        losses = [(o.log1p() - chance(k) * (o + 1e-20).log()).sum() for o, k in pairs]
        return (losses[0] + losses[1]) / 2

    return (
        both(answers.verdict_odds, verdicts)
        + _SIGN_WEIGHT * both(answers.verdict_odds.sum(2), verdicts.sum(2))
        + both(answers.danger_odds, dangers)
        + _FLAG_WEIGHT * both(_flags(answers.danger_odds), _flags(dangers))
        + _CLASS_WEIGHT
        * functional.cross_entropy(answers.class_logits, answers.classes, reduction="sum")
    )
