"""English, and how it is told from other languages in Latin letters."""

import re

from reviewpulse.lang.rules import LanguageRules

_SELLER = "(?:seller|owner|vendor|shop|store|manufacturer|developer|business|management|host)"

RULES = LanguageRules(
    # Clitics stand alone, so "isn't" and "is n't" read alike.
    cut=re.compile(r"[a-z]+(?=n't)|n't|[a-z0-9]+|'(?:s|m|d|re|ve|ll)\b|.", re.DOTALL).findall,
    degrees=(
        "slightly somewhat bit little tad kinda fairly mildly",
        "pretty rather",
        "very really so quite truly",
        "extremely incredibly absolutely totally completely super too way terribly insanely highly",
    ),
    negations="not n't never no hardly barely without",
    extreme_opinions="awful terrible horrible worst useless garbage junk disgusting amazing "
    "excellent perfect fantastic outstanding superb best incredible",
    placeholders=(
        r"no (?:review|comment|feedback)s?(?: text)?(?: (?:provided|given|left))?|n/a|null|nan"
        r"|(?:this |the )?(?:user|buyer|customer|reviewer) (?:did not|didn't|has not|hasn't) "
        r"(?:leave|left|write|written) (?:a|any) (?:written )?(?:review|comment|feedback)s?"
    ),
    reply_heading=(
        f"{_SELLER}(?:['’]s)? (?:response|reply)|(?:response|reply) from (?:the )?{_SELLER}"
    ),
    reply_greeting=r"(?:dear|hi|hello|thanks|thank you)\b",
    follow_up_heading="update|edit",
)

COMMON_WORDS = frozenset(
    "the and is it this was to of for but not very with my i you are they have".split()  # noqa: SIM905
)
# Common in reviews in other languages that use Latin letters, and not English words.
OTHER_LATIN_WORDS = frozenset(
    "el la los las es muy que de del y una por pero le les est et tres une des je pas du der das "  # noqa: SIM905
    "und ist nicht sehr ein ich il di che molto muito nao uma het een niet bagus sangat dan "
    "yang tidak rat khong cok bardzo nie jest bueno buena buen bon bom schlecht producto "
    "produit produkt prodotto produto calidad".split()
)
