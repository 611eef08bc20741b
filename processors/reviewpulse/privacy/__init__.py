"""Hides the personal details that buyers write into reviews."""

from reviewpulse.privacy.masking import mask, mask_results

__all__ = ["mask", "mask_results"]
