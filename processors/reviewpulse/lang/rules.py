"""The form in which a language states its rules."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LanguageRules:
    """One language's data. Word lists are parted by spaces, and match normalised text."""

    cut: Callable[[str], list[str]]
    """Returns tokens that join up to its whole input."""
    degrees: tuple[str, str, str, str]
    """Words that make an opinion slight, plain, strong or extreme."""
    negations: str
    false_negations: str = ""
    """Set phrases that open with a negation and negate nothing."""
    extreme_opinions: str
    softeners: str = ""
    """A pattern for what softens the opinion before it."""
    placeholders: str
    """A pattern for what shops put in the place of a review that was never written."""
    reply_heading: str
    """A pattern for the words that head a seller's reply, such as "Owner's response"."""
    reply_greeting: str
    follow_up_heading: str
    """A pattern for the words after which the customer speaks again."""
