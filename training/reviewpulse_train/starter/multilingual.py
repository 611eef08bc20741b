"""What the reader takes from a pretrained multilingual encoder: pieces, meanings and layers."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from transformers import AutoModel

from reviewpulse.arrays import Floats, Ints
from reviewpulse.reading.labels import VECTOR_WIDTH, ReaderLabels
from reviewpulse.reading.pieces import FIRST_PIECE, MAX_PIECES, PieceVocabulary
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented
from reviewpulse_train.networks.readers import EncoderReader

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LAYERS, INNER = 6, 768
"""Of 12 and 1,536: what `careful` can afford. Half-wide layers cost two thirds of whole ones."""
_FROZEN = 1
_START, _PAD, _END, _UNKNOWN = range(4)
_CHINESE = re.compile("[\u4e00-\u9fff]{1,4}")
_OTHER = re.compile(" ?(?:[!-~]+|[\u2010-\u3011\U0001f300-\U0001faff])")
_LEAST_USES = 3
_COMMON = 3e-4
"""A piece that is this share of all text counts half in a vector (Arora et al. 2017)."""


class Multilingual:
    """The pretrained encoder, downloaded on first use."""

    @cached_property
    def _model(self) -> Any:
        return AutoModel.from_pretrained(ENCODER, add_pooling_layer=False).eval()

    @cached_property
    def _pieces(self) -> dict[str, tuple[int, float]]:
        with open(hf_hub_download(ENCODER, "tokenizer.json"), "rb") as file:  # noqa: PTH123
            entries = json.load(file)["model"]["vocab"]
        return {
            piece.replace("▁", " "): (row, score)
            for row, (piece, score) in enumerate(entries)
            if row > _UNKNOWN and score < 0
        }

    def vocabulary(self, texts: Sequence[Segmented]) -> PieceVocabulary:
        """The pieces that these texts use, and all single characters and Chinese words."""

        def of(pieces: list[str]) -> PieceVocabulary:
            return PieceVocabulary(pieces, [round(self._pieces[p][1], 2) for p in pieces])

        fitting = [p for p in self._pieces if _CHINESE.fullmatch(p) or _OTHER.fullmatch(p)]
        plain = [p for p, n in zip(fitting, normalise(fitting).texts(), strict=True) if p == n]
        uses = count_pieces(of(plain), texts)[FIRST_PIECE:]
        return of(
            [
                piece
                for piece, count in zip(plain, uses, strict=True)
                if count >= _LEAST_USES or len(piece.strip()) == 1 or _CHINESE.fullmatch(piece)
            ]
        )

    def _rows(self, vocabulary: PieceVocabulary) -> Tensor:
        own = [self._pieces[piece][0] for piece in vocabulary.pieces]
        return torch.tensor([_PAD, _UNKNOWN, _START, *own])

    @torch.no_grad()
    def embeddings(self, vocabulary: PieceVocabulary) -> Floats:
        return np.array(self._model.embeddings.word_embeddings(self._rows(vocabulary)).numpy())

    @torch.no_grad()
    def meanings(self, vocabulary: PieceVocabulary) -> Floats:
        """What the whole encoder makes of each piece alone, as model2vec does."""
        ids = nn.functional.pad(self._rows(vocabulary)[:, None], (1, 0), value=_START)
        ids = nn.functional.pad(ids, (0, 1), value=_END)
        return torch.cat([self._model(i).last_hidden_state.mean(1) for i in ids.split(256)]).numpy()

    @torch.no_grad()
    def encoder(
        self, vocabulary: PieceVocabulary, labels: ReaderLabels, samples: list[Ints]
    ) -> EncoderReader:
        """The lower layers, narrowed and given their 8-bit ranges on these batches of pieces."""
        source = self._model.embeddings
        limits = [[float("inf")] * 4 for _ in range(LAYERS)]
        width = source.word_embeddings.embedding_dim
        network = EncoderReader(
            len(vocabulary), width, labels.width, len(labels.classes), INNER, limits
        )
        network.piece_embedding.weight[:] = torch.from_numpy(self.embeddings(vocabulary))
        network.positions[:] = source.position_embeddings.weight[:MAX_PIECES]
        network.positions.add_(source.token_type_embeddings.weight[0])
        network.norm.load_state_dict(source.LayerNorm.state_dict())
        batches = [
            network.norm(network.piece_embedding(torch.from_numpy(ids)) + network.positions[:n])
            for ids in samples
            for n in [ids.shape[1]]
        ]
        for layer, whole in zip(network.layers, self._model.encoder.layer, strict=False):
            batches = _copy_layer(layer, whole, batches)
        network.layers[:_FROZEN].requires_grad_(False)
        return network


def _copy_layer(layer: Any, whole: Any, batches: list[Tensor]) -> list[Tensor]:
    """Keep the inner units that matter most, and refit their output to stand for all."""
    attention = whole.attention
    parts = attention.self.query, attention.self.key, attention.self.value
    layer.attend.weight[:] = torch.cat([part.weight for part in parts])
    layer.attend.bias[:] = torch.cat([part.bias for part in parts])
    layer.merge.load_state_dict(attention.output.dense.state_dict())
    layer.first_norm.load_state_dict(attention.output.LayerNorm.state_dict())
    layer.last_norm.load_state_dict(whole.output.LayerNorm.state_dict())

    inputs: dict[nn.Module, list[Tensor]] = {layer.merge: [], layer.widen: []}
    hooks = [
        linear.register_forward_pre_hook(lambda own, given: inputs[own].append(given[0]))
        for linear in inputs
    ]
    for batch in batches:
        layer(batch)
    for hook in hooks:
        hook.remove()
    states, attended, mixed = (
        torch.cat([batch.flatten(0, 1) for batch in each]) for each in (batches, *inputs.values())
    )
    inner = whole.intermediate(mixed)
    kept = (inner.std(0) * whole.output.dense.weight.norm(dim=0)).topk(INNER).indices
    sizes = mixed.abs().amax(0)
    layer.smoothing[:] = (1.5 * sizes.median() / sizes).clamp(max=1)
    layer.widen.weight[:] = whole.intermediate.dense.weight[kept] / layer.smoothing
    layer.widen.bias[:] = whole.intermediate.dense.bias[kept]
    given = nn.functional.pad(inner[:, kept], (0, 1), value=1)
    gram = (given.T @ given).double() + torch.eye(INNER + 1)
    solution = torch.linalg.solve(gram, (given.T @ whole.output.dense(inner)).double())
    layer.narrow.weight[:], layer.narrow.bias[:] = solution[:-1].T, solution[-1]
    layer.limits[:] = [
        round(1.2 * float(np.quantile(each.abs().numpy(), 0.9999)), 1)
        for each in (states, attended, mixed * layer.smoothing, given)
    ]
    return [layer(batch) for batch in batches]


def count_pieces(vocabulary: PieceVocabulary, texts: Sequence[Segmented]) -> Ints:
    ids = np.concatenate([vocabulary.cut(text).ids for text in texts])
    return np.bincount(ids, minlength=len(vocabulary))


def weighted_meanings(meanings: Floats, uses: Ints) -> Floats:
    """Short vectors whose sum stands for a phrase. Common pieces count little."""
    weights = (_COMMON / (_COMMON + uses / uses.sum()))[:, None]
    weights[:FIRST_PIECE] = 0
    centred = meanings - np.average(meanings, 0, uses * weights[:, 0])
    _, axes = np.linalg.eigh((centred * weights * uses[:, None]).T @ centred)
    return np.array(centred @ axes[:, ::-1][:, :VECTOR_WIDTH] * weights, np.float32)
