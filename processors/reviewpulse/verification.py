"""Puts every part of a bundle to use, so that none can first fail on a user's review."""

import math
from pathlib import Path

import msgspec

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES, Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.effort import DEFAULT_EFFORT, Effort
from reviewpulse.errors import ReviewPulseError
from reviewpulse.text.vocabulary import Vocabulary
from reviewpulse.topics import storage

_OPENINGS = {"zh": "屏幕很清晰，续航太差，", "en": "The screen is sharp, but the battery is poor, "}
_LAST_ENTRIES = 8


def load_verified(
    bundle: Bundle, fallback_taxonomy: Path | None = None, effort: Effort = DEFAULT_EFFORT
) -> Analyzer:
    """A warm analyser, or an error that says why the bundle cannot be served."""
    taxonomy = bundle.taxonomy(fallback_taxonomy)
    try:
        analyzer = Analyzer(bundle, taxonomy, effort)
        analyzer.warm_up()
        for result in analyzer.analyze(_probe(bundle, language) for language in LANGUAGES):
            if result.sentiment and not math.isfinite(result.sentiment.score):
                raise ValueError("its scores are not numbers")
        analyzer.reader.verify()
        for packed in storage.unpack_bundle(bundle.topics).values():
            storage.unpack_model(packed)
    except Exception as error:  # A file may be wrong in any way, whatever its digest.
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise ReviewPulseError(
            f"the bundle {bundle.version} cannot be served: {cause[:300] or type(error).__name__}"
        ) from None
    return analyzer


def _probe(bundle: Bundle, language: str) -> str:
    """The last words and characters have the highest ids, which a mismatched network lacks."""
    known = msgspec.json.decode(bundle.files_of(language)[BundleFiles.VOCABULARY], type=Vocabulary)
    last = [*known.words[-_LAST_ENTRIES:], *known.characters[-_LAST_ENTRIES:]]
    return _OPENINGS[language] * 4 + " ".join(last)
