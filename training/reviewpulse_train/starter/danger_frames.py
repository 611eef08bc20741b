"""Sentences that differ only in whether a danger really happened, from `danger_frames.txt`."""

import random
import re
from collections import defaultdict
from itertools import product
from pathlib import Path

from reviewpulse_train.data.clauses import LabelledText, parse_clauses


def framed_dangers(seed: int) -> list[LabelledText]:
    """Every event in every frame, each time of a thing drawn at random."""
    parts: dict[tuple[str, str], list[str]] = defaultdict(list)
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            language, kind, content = line.split(" ", 2)
            parts[language, kind].append(content)
    chance, texts = random.Random(seed), []
    for language in "zh", "en":
        things = parts[language, "thing"][0].split()
        frames = parts[language, "report"] + parts[language, "other"]
        for event, frame in product(parts[language, "event"], frames):
            slots = dict(zip("LEP", event.split("|"), strict=False), T=chance.choice(things))
            pieces = re.split("([LEPT](?![a-z]))", frame)
            texts.append(parse_clauses(language, "".join(slots.get(p, p) for p in pieces)))
    return texts
