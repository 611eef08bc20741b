"""Which words of a review may be kept on their own, in a vocabulary or a topic."""

from reviewpulse.privacy import mask

MAX_WORD_BYTES = 40
_LEAST_DIGITS = 5
"""Without its context, a short order number or a piece of a phone number passes `mask`."""


def is_public_word(word: str) -> bool:
    """False for what may identify somebody, and for what is too long to be a word."""
    if not word.isprintable() or not 0 < len(word.encode()) <= MAX_WORD_BYTES:
        return False
    if word.isalpha():  # Nearly every word: no phone number, address or code is all letters.
        return True
    return mask(word) == word and sum(map(str.isdecimal, word)) < _LEAST_DIGITS
