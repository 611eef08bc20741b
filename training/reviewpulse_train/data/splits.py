"""Which reviews are held out, and which a bundle has learned from. Both follow from the text."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np

from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError

Side = Literal["training", "tuning", "comparison"]
STARTER_SEEN = Path(__file__).parents[1] / "starter" / BundleFiles.TRAINED_TEXTS

_NOT_WORDS = re.compile(r"[\W_]+")
_SIDES: dict[int, Side] = {0: "comparison", 1: "tuning"}
_FORMAT = b"\x01"
_BITS = 1 << 23


def fingerprint(text: str) -> int:
    """Equal for texts that differ only in case, spacing or punctuation.

    Never change it: every generation of bundles must hold out the same reviews.
    """
    words = _NOT_WORDS.sub("", unicodedata.normalize("NFKC", text).casefold()) or text
    return int.from_bytes(hashlib.blake2b(words.encode(errors="replace"), digest_size=8).digest())


def side_of(text: str) -> Side:
    """A tenth chooses epochs and fits blends. Another tenth is never used in training at all."""
    return _SIDES.get(fingerprint(text) // _BITS % 10, "training")


class SeenTexts:
    """A set of texts, as one bit for each hash.

    Its size is fixed, so it may wrongly hold a text. That only leaves fewer to compare on.
    """

    def __init__(self) -> None:
        self._bits = np.zeros(_BITS, bool)

    @classmethod
    def by(cls, *bundles: Bundle) -> "SeenTexts":
        """What `train` gave these bundles and their ancestors."""
        seen = cls()
        for bundle in bundles:
            if BundleFiles.TRAINED_TEXTS in bundle.files:
                seen._bits |= _unpack(bundle.files[BundleFiles.TRAINED_TEXTS], bundle.version)
        return seen

    @classmethod
    def by_the_starter(cls) -> "SeenTexts":
        """The training splits of the public corpora. Every bundle descends from the starter."""
        seen = cls()
        seen._bits = _unpack(STARTER_SEEN.read_bytes(), str(STARTER_SEEN.parent))
        return seen

    def __contains__(self, text: str) -> bool:
        return bool(self._bits[fingerprint(text) % _BITS])

    def add(self, texts: Iterable[str]) -> None:
        self._bits[[fingerprint(text) % _BITS for text in texts]] = True

    def to_bytes(self) -> bytes:
        return _FORMAT + zlib.compress(np.packbits(self._bits).tobytes())


def _unpack(content: bytes, place: str) -> np.ndarray:
    try:
        packed = zlib.decompressobj().decompress(content[1:], _BITS // 8)
    except zlib.error:
        packed = b""
    if content[:1] != _FORMAT or len(packed) != _BITS // 8:
        raise ReviewPulseError(
            f"{place}: {BundleFiles.TRAINED_TEXTS} is damaged, or from a newer release"
        )
    return np.unpackbits(np.frombuffer(packed, np.uint8)).view(bool)
