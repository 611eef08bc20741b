"""Documents written by hand or drawn from planted topics, so that no analyzer is needed."""

import random

import numpy as np

from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.documents import Documents, Role

SUBJECTS = {
    "battery": (["电池", "续航", "充电"], ["耐用", "持久"], -0.8),
    "screen": (["屏幕", "画面", "色彩"], ["清晰", "鲜艳"], 0.8),
    "price": (["价格", "性价比", "活动"], ["便宜", "实惠"], 0.6),
    "delivery": (["物流", "快递", "包装"], ["快", "严实"], 0.7),
    "service": (["客服", "售后", "态度"], ["冷淡", "敷衍"], -0.7),
}


def documents(reviews, category="phone", language="zh"):
    """Each review is words and punctuation between spaces.

    `差:-0.8` is an opinion of the clause's last noun, if any. `+灰尘` is a part of that noun.
    """
    bounds, rows, sentence, clause = [0], [], 0, 0
    for review in reviews:
        for token in [".", *review.split()]:
            word, _, intensity = token.lstrip("+").partition(":")
            if token in ",.":
                clause, sentence, noun = clause + 1, sentence + (token == "."), -1
            elif intensity or token.startswith("+"):
                opinion = Role.OPINION if noun >= 0 else Role.BARE_OPINION
                role = opinion if intensity else Role.SUB_ASPECT
                if noun >= 0:
                    rows[noun][1] = Role.ASPECT
                rows.append([word, role, noun, float(intensity or 0), sentence, clause])
            else:
                noun = len(rows)
                rows.append([word, Role.PLAIN, -1, 0.0, sentence, clause])
        bounds.append(len(rows))
    kinds = (np.uint8, np.int64, np.float32, np.int64, np.int64)
    arrays = [np.array([row[i] for row in rows], kind) for i, kind in enumerate(kinds, 1)]
    categories = [category] * len(reviews) if isinstance(category, str) else category
    return Documents(language, categories, np.array(bounds), [row[0] for row in rows], *arrays)


def corpus(reviews, category="phone"):
    return Corpus.of(documents(reviews, category))


def planted(count, seed=0, subjects=tuple(SUBJECTS)):
    """Reviews that each make two or three remarks on one subject."""
    chance, reviews = random.Random(seed), []
    for _ in range(count):
        aspects, opinions, intensity = SUBJECTS[chance.choice(subjects)]
        remarks = range(chance.randint(2, 3))
        said = (f"{chance.choice(aspects)} {chance.choice(opinions)}:{intensity}" for _ in remarks)
        reviews.append(" , ".join(said))
    return reviews


def subject_of(word):
    found = (
        name for name, (aspects, opinions, _) in SUBJECTS.items() if word in aspects + opinions
    )
    return next(found, None)
