"""Join the model-labelled sentences in `labels/` to their text, which the project does not hold.

A line of `labels/CORPUS.tsv` has a digest of the review's text, the sentence's span in it, and
labels such as `0-12:will_not_charge`, whose spans count from the start of the sentence.
"""

import zlib
from pathlib import Path

from reviewpulse.bundle.manifest import sha256
from reviewpulse.records.review import Span
from reviewpulse_train.data.clauses import LabelledText
from reviewpulse_train.starter.sources import Sources

FOLDER = Path(__file__).with_name("labels")
_HELD_OUT_EVERY = 25


def text_digest(text: str) -> str:
    return sha256(text.encode())[:10]


def read_sentence_labels(sources: Sources, split: str) -> list[LabelledText]:
    """All are from training splits. One review in 25 of those is kept back as `dev`."""
    labelled = []
    for path in sorted(FOLDER.glob(f"{sources.language}-*.tsv")):
        texts = {text_digest(text): text for text in sources.training_texts(path.stem[3:])}
        for line in path.read_text("ascii").splitlines():
            digest, sentence, *entries = line.split()
            held_out = zlib.crc32(digest.encode()) % _HELD_OUT_EVERY == 0
            if digest in texts and held_out == (split == "dev"):
                pairs = (entry.split(":") for entry in entries)
                labels = [(_span(span), label) for span, label in pairs]
                text = texts[digest][slice(*_span(sentence))]
                labelled.append(LabelledText(sources.language, text, labels))
    return labelled


def _span(written: str) -> Span:
    start, end = written.split("-")
    return int(start), int(end)
