"""Builds a bundle whose Chinese models never saw a hotel review, for retrain_domain.py.

Every stage of the starter recipe is run again, the vocabulary and word2vec too. The tagger goes
without the teacher, which has seen hotels. It needs the `starter` extra.
"""

import re
from dataclasses import replace

from reviewpulse.bundle.folder import Bundle
from reviewpulse_train.starter.recipe import Recipe
from reviewpulse_train.starter.sources import Sources

DOMAIN = "hotel"
_HOTEL_WORDS = re.compile("酒店|宾馆|旅馆|旅店|民宿|入住|客房|房间|前台|退房|携程")


class WithoutHotels(Sources):
    def read(self, corpus, split):
        return [
            review
            for review in super().read(corpus, split)
            if review.category != DOMAIN and not _HOTEL_WORDS.search(review.text)
        ]


def base_bundle(data, work):
    """Its folder. Finished stages are kept in `work`."""
    folder = work / "base"
    if not folder.exists():
        recipe = Recipe(data, work, "zh")
        recipe.sources = WithoutHotels(data, "zh")
        schedule = replace(recipe.plan.tagger_schedule, epochs=3)
        recipe.plan = replace(recipe.plan, taught={}, tagger_schedule=schedule)
        english = {name: file for name, file in Bundle.load().files.items() if name[:3] == "en/"}
        chinese = {f"zh/{name}": file for name, file in recipe.files().items()}
        Bundle("without-hotels", english | chinese).save(folder)
    return folder
