"""What a trained bundle says about its own training."""

import msgspec

from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError


class TrainingRecord(msgspec.Struct, kw_only=True):
    """The base, seed and data that a bundle was trained with."""

    format: int = 1
    base: str
    seed: int
    reviews: int
    baseless_labels: list[str]
    """A sentence for each kind of label that agreed with the text no better than chance."""


def record_of(bundle: Bundle) -> TrainingRecord | None:
    if BundleFiles.TRAINING_RECORD not in bundle.files:
        return None
    try:
        return msgspec.json.decode(bundle.files[BundleFiles.TRAINING_RECORD], type=TrainingRecord)
    except msgspec.DecodeError as error:
        raise ReviewPulseError(
            f"{bundle.version}: {BundleFiles.TRAINING_RECORD}: {error}"
        ) from None
