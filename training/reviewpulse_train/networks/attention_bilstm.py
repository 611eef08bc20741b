"""Attention-BiLSTM: an LSTM reads each sentence, and a BiLSTM with attention reads those."""

import torch
from torch import Tensor, nn

from reviewpulse.arrays import Ints
from reviewpulse.scoring.batching import length_batches
from reviewpulse_train.networks.base import Exportable, ForgetfulEmbedding, SequenceDropout
from reviewpulse_train.networks.devices import to_device


class SentenceLSTM(Exportable):
    """Reads the words of a sentence into one vector."""

    outputs = ("rows",)

    def __init__(self, words: int, embedding: int, width: int, pooled: bool) -> None:
        """The paper keeps the last state. `pooled` adds the greatest value of each feature."""
        super().__init__(words=words, embedding=embedding, width=width, pooled=pooled)
        self.word_embedding = ForgetfulEmbedding(words, embedding, forget=0.1)
        self.dropout = SequenceDropout(0.25)
        self.lstm = nn.LSTM(embedding, width, batch_first=True)
        self.pooled = pooled

    def forward(self, word_ids: Tensor) -> Tensor:
        states: Tensor = self.lstm(self.dropout(self.word_embedding(word_ids)))[0]
        return states[:, -1] + states.amax(1) if self.pooled else states[:, -1]


class ReviewBiLSTM(Exportable):
    """Reads a review's sentence vectors, with attention, into its sentiment."""

    outputs = ("rows", "items")

    def __init__(self, sentence_width: int, width: int, classes: int, attention: bool) -> None:
        super().__init__(
            sentence_width=sentence_width, width=width, classes=classes, attention=attention
        )
        self.lstm = nn.LSTM(sentence_width, width, batch_first=True, bidirectional=True)
        self.attend = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
        )
        self.attention = attention
        self.classify = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, classes))

    def example(self) -> Tensor:
        return torch.ones(2, 3, self.lstm.input_size)

    def forward(self, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and each sentence's weight."""
        states = self.lstm(sentences)[0]
        scores = self.attend(states) if self.attention else torch.zeros_like(states[..., :1])
        weights = scores.softmax(1)
        return self.classify((weights * states).sum(1)), weights


class AttentionBiLSTM(nn.Module):
    """The whole sentiment network: `SentenceLSTM`, and then `ReviewBiLSTM`."""

    def __init__(self, sentences: SentenceLSTM, reviews: ReviewBiLSTM) -> None:
        super().__init__()
        self.sentences, self.reviews = sentences, reviews

    def forward(self, word_ids: Ints, sentence_bounds: Ints, sentences: Ints) -> Tensor:
        """Logits for reviews given as a matrix of sentence numbers, with -1 for padding.

        `word_ids` ends with its padding item.
        """
        real = sentences >= 0
        starts = sentence_bounds[sentences[real]]
        lengths = sentence_bounds[sentences[real] + 1] - starts
        places = to_device(self, real.ravel().nonzero()[0])
        vectors = torch.zeros(sentences.size, self.reviews.lstm.input_size, device=places.device)
        for rows, indexes in length_batches(starts, lengths, budget=1 << 20):
            vectors[places[to_device(self, rows)]] = self.sentences(
                to_device(self, word_ids[indexes])
            ).float()
        logits: Tensor = self.reviews(vectors.view(*sentences.shape, -1))[0]
        return logits
