"""The priors and constraint weights of the samplers."""

from dataclasses import dataclass, replace
from typing import Literal

Method = Literal["sws", "lda", "jst", "asum"]


@dataclass(frozen=True)
class SamplerSettings:
    """The number of topics, the priors and the weights of the constraints.

    The defaults are SWS-LDA as it measured best. A weight of 0 turns its constraint off.
    """

    topics: int = 20
    alpha: float = 0.1
    beta: float = 0.02
    gamma: float = 0.5
    link: float = 60.0
    """Linked words are `1 + link * strength` times as likely to share a topic."""
    parsed_strength: float = 0.5
    """The least strength of a pair that the parser found. At 0 only mined pairs are linked."""
    gather: float = 1.0
    """The power of a topic's count of global aspects by which it draws more of them."""
    member: float = 1.0
    """The power of a topic's membership of a sentiment. At 0 there is no sentiment layer."""
    phrase: float = 6.0
    """The log odds of a clause's sentiment for each unit of its opinions' intensity."""
    balance: float = 2.0
    """A topic is `1 + balance * size / mean size` times less likely. Not in the paper: without it,
    a topic that falls behind becomes a bin for rare words."""

    @classmethod
    def paper(cls, topics: int) -> "SamplerSettings":
        return cls(
            topics, alpha=50 / topics, beta=0.01, gamma=0.01, parsed_strength=0.0, balance=0.0
        )

    def unconstrained(self) -> "SamplerSettings":
        """Plain LDA with the same priors."""
        return replace(self, link=0.0, gather=0.0, member=0.0, balance=0.0)
