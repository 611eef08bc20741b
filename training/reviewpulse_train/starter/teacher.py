"""A large pretrained encoder that learns the span corpora, and then teaches the small tagger."""

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from reviewpulse.arrays import Floats, Ints
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Encoded
from reviewpulse_train.data.corpus import LabelledCorpus
from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.fitting.tagging.calibration import UNFITTED, aspect_f1
from reviewpulse_train.fitting.tagging.neural import fit_tagging, tag
from reviewpulse_train.fitting.tagging.targets import labelled_targets
from reviewpulse_train.starter.pretrained import ENCODERS, SUBWORDS, subword_ids, tokenizer_for

# Layers kept and, of those, layers frozen: what two CPU cores can train within the hour.
_DEPTHS = {"zh": (8, 2), "en": (10, 2)}
_HEAD_GAIN = 3.0
"""The heads start from nothing, at a learning rate that is meant for pretrained weights."""


class Teacher(nn.Module):
    """A large pretrained tagger whose answers the small one learns from."""

    def __init__(self, language: str) -> None:
        super().__init__()
        layers, frozen = _DEPTHS[language]
        self.language = language
        self.encoder = AutoModel.from_pretrained(
            ENCODERS[language],
            num_hidden_layers=layers,
            add_pooling_layer=False,
            attn_implementation="eager",
            # Dropout is slow on a CPU, and training is too short to need much.
            attention_probs_dropout_prob=0.0,
            hidden_dropout_prob=0.0,
        )
        for module in (self.encoder.embeddings, *self.encoder.encoder.layer[:frozen]):
            module.requires_grad_(False)
        self.heads = nn.Linear(self.encoder.config.hidden_size, heads.WIDTH)
        nn.init.normal_(self.heads.weight, std=0.004)

    def features(self, encoded: Encoded) -> Ints:
        """Each unit's subword ids, filled up with zeros."""
        text, units = encoded.text.source.text, encoded.units
        pieces = [
            text[a:b] for a, b in zip(units.starts.tolist(), units.ends.tolist(), strict=True)
        ]
        rows = {piece: row for row, piece in enumerate(dict.fromkeys(pieces))}
        ids = [(ids + [0] * SUBWORDS)[:SUBWORDS] for ids in subword_ids(list(rows), self.language)]
        return np.array(ids)[[rows[piece] for piece in pieces]]

    def forward(self, features: Tensor) -> Tensor:
        tokenizer, subwords = tokenizer_for(self.language), features.flatten(1)
        places = (subwords > 0).cumsum(1)
        ids = subwords.new_full((len(subwords), int(places.max()) + 2), tokenizer.pad_token_id)
        ids.scatter_(1, places * (subwords > 0), subwords)
        ids.scatter_(1, places[:, -1:] + 1, tokenizer.sep_token_id)
        ids[:, 0] = tokenizer.cls_token_id
        states = self.encoder(ids, ids != tokenizer.pad_token_id).last_hidden_state
        outputs: Tensor = _HEAD_GAIN * self.heads(states)
        return outputs[torch.arange(len(ids), device=ids.device)[:, None], places[:, ::SUBWORDS]]

    def learn(self, train: LabelledCorpus, held_out: LabelledCorpus, schedule: Schedule) -> None:
        targets = labelled_targets(train)
        targets.features = self.features(train.encoded)

        def score() -> float:
            return aspect_f1(held_out, self.answer(held_out.encoded), UNFITTED)

        fit_tagging(f"{self.language} teacher", self, targets, schedule, score)

    def answer(self, encoded: Encoded) -> Floats:
        return tag(self, self.features(encoded), encoded.units.sentence_bounds)
