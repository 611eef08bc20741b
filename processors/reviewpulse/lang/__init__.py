"""What is particular to each language: its tokens, degree words and stock texts."""

from reviewpulse.lang import en, zh

RULES = {"zh": zh.RULES, "en": en.RULES}
