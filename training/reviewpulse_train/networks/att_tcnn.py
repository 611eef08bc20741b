"""ATT-TCNN: a TextCNN whose feature maps are gated by their own averages."""

import torch
from torch import Tensor, nn

from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout


class AttTCNN(Exportable):
    """The convolutional network that predicts a review's category."""

    outputs = ("rows",)

    def __init__(
        self, words: int, embedding: int, kernels: list[int], filters: int, classes: int, gate: bool
    ) -> None:
        """Without `gate` this is a plain TextCNN."""
        super().__init__(
            words=words,
            embedding=embedding,
            kernels=kernels,
            filters=filters,
            classes=classes,
            gate=gate,
        )
        self.word_embedding = ForgetfulEmbedding(words, embedding, forget=0.1)
        self.dropout = SequenceDropout(0.2)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(embedding, filters, kernel, padding=kernel - 1) for kernel in kernels
        )
        self.gate = gate
        self.classify = nn.Linear(filters * len(kernels), classes)

    def widen(self, classes: int) -> None:
        """Add new classes after the known ones."""
        known, self.design["classes"] = self.classify, classes
        self.classify = nn.Linear(known.in_features, classes)
        with torch.no_grad():
            self.classify.weight[: known.out_features] = known.weight
            self.classify.bias[: known.out_features] = known.bias

    def forward(self, word_ids: Tensor) -> Tensor:
        words = self.dropout(self.word_embedding(word_ids)).transpose(1, 2)
        maps = [nn.functional.relu6(convolution(words)) for convolution in self.convolutions]
        # The gate is positive and the same all along the text, so it may follow the max pooling.
        features = torch.cat([map_.amax(2) for map_ in maps], 1)
        if self.gate:
            features = features * torch.cat([map_.mean(2) for map_ in maps], 1).sigmoid()
        logits: Tensor = self.classify(nn.functional.dropout(features, 0.3, self.training))
        return logits
