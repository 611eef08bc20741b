"""The sizes and schedules of the papers' networks: the defaults, and as published."""

from typing import Literal

from reviewpulse_train.fitting.classifiers.task import SENTIMENT_LABELS
from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import AttentionBiLSTM, ReviewBiLSTM, SentenceLSTM

Preset = Literal["default", "paper"]

SENTIMENT_SCHEDULES = {
    "default": Schedule(epochs=6, learning_rate=4e-3, batch_size=96, weight_decay=0.05),
    "paper": Schedule(epochs=5, learning_rate=1e-3, batch_size=50, rmsprop=True),
}
CATEGORY_SCHEDULES = {
    "default": Schedule(epochs=6, learning_rate=4e-3, batch_size=128, weight_decay=0.05),
    "paper": Schedule(epochs=5, learning_rate=1e-3, batch_size=128, weight_decay=0),
}


def attention_bilstm(words: int, preset: Preset, attention: bool = True) -> AttentionBiLSTM:
    embedding, width, review_width = (100, 200, 200) if preset == "paper" else (64, 64, 48)
    return AttentionBiLSTM(
        SentenceLSTM(words, embedding, width, pooled=preset != "paper"),
        ReviewBiLSTM(width, review_width, len(SENTIMENT_LABELS), attention),
    )


def att_tcnn(words: int, classes: int, preset: Preset, gate: bool = True) -> AttTCNN:
    if preset == "paper":
        return AttTCNN(words, 100, [3, 4, 5], 100, classes, gate)
    return AttTCNN(words, 32, [1, 2, 3], 40, classes, gate)
