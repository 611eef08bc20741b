"""The word associations of SWS-LDA, as a bundle stores them."""

from functools import cached_property

import msgspec

Strengths = dict[str, dict[str, float]]
"""Aspect, then the associated word, then a strength in [0, 1]."""


class Associations(msgspec.Struct, kw_only=True, dict=True):
    """Which words go with which aspects in one language, as mined from reviews."""

    implied_aspects: Strengths = {}
    """Sdo: opinions used without a subject, each under the aspect that it implies."""
    own_opinions: Strengths = {}
    """Sao: rare opinions that belong to one aspect."""
    sub_aspects: Strengths = {}
    """Saa: rare parts and properties of an aspect."""
    global_aspects: list[str] = []
    """Sga: words for the product as a whole."""
    global_opinions: list[str] = []
    """Sgo: opinions that fit any aspect."""

    @cached_property
    def implied_by_opinion(self) -> dict[str, str]:
        """Sdo, from each opinion to its aspect."""
        return {word: aspect for aspect, words in self.implied_aspects.items() for word in words}
