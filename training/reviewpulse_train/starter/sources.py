"""The corpora that the starter bundle learns from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.files import read_reviews
from reviewpulse.intake.options import InputOptions
from reviewpulse.records.review import Review
from reviewpulse_train.data.labels import checked
from reviewpulse_train.data.splits import SeenTexts
from reviewpulse_train.data.written import is_dev, read_written

WRITTEN = "written"
Item = TypeVar("Item")
_LEAST_ITEMS = 10


@dataclass(frozen=True)
class Sources:
    """A folder of `CORPUS/SPLIT.jsonl.gz` files, seen for one language."""

    folder: Path
    language: str
    share: float = 1
    """How much of each split is used, for a trial of the recipe."""

    def corpora(self) -> list[str]:
        """Those that have a test split."""
        tests = self.folder.glob(f"{self.language}-*/test.jsonl.gz")
        return sorted(path.parent.name.partition("-")[2] for path in tests)

    def thinned(self, items: list[Item]) -> list[Item]:
        """An evenly spaced `share` of them."""
        count = min(len(items), max(_LEAST_ITEMS, round(len(items) * self.share)))
        return [items[n * len(items) // count] for n in range(count)]

    def mix(self, shares: Mapping[str, float], split: str = "train") -> list[Review]:
        """Evenly spaced reviews of each corpus. A share above 1 repeats them."""
        mixed = []
        for corpus, share in shares.items():
            reviews = self.read(corpus, split)
            count = int(len(reviews) * share) or min(1, len(reviews))
            mixed += [reviews[int(n / share)] for n in range(count)]
        return mixed

    def training_texts(self, corpus: str) -> list[str]:
        return [r.text for r in _read(self.folder / f"{self.language}-{corpus}/train.jsonl.gz")]

    def read(self, corpus: str, split: str) -> list[Review]:
        if corpus == WRITTEN:
            return self.thinned(read_written(self.language, split))
        folder = self.folder / f"{self.language}-{corpus}"
        if split == "test" or (folder / "dev.jsonl.gz").exists():
            reviews = _read(folder / f"{split}.jsonl.gz")
        else:
            reviews = [
                review
                for review in _read(folder / "train.jsonl.gz")
                if is_dev(review.text) == (split == "dev")
            ]
        return [checked(review, 10 if corpus == "imdb" else 5) for review in self.thinned(reviews)]


def training_texts(folder: Path) -> SeenTexts:
    seen = SeenTexts()
    for path in folder.glob("*/train.jsonl.gz"):
        seen.add(review.text for review in _read(path))
    return seen


@cache
def _read(path: Path) -> list[Review]:
    reviews = []
    for review in read_reviews(path, InputOptions()):
        if isinstance(review, BadRecord):
            raise review
        reviews.append(review)
    return reviews
