"""The SWS-LDA paper's experiment: what the top 20 words of the topics recover of gold lists.

Models are fitted on a training split, and the gold lists come from another. Every method is read
the same way: a top word is an aspect or an opinion by its usual role in the corpus, and a topic
offers each of its aspects with each of its opinions as a pair. Repeats count once.
"""

import re
from collections import defaultdict
from itertools import product

import numpy as np

from reviewpulse.topics.documents import Role
from reviewpulse.topics.polarity import membership
from reviewpulse.topics.sampling.settings import SamplerSettings
from tests.benchmarks import topic_data as data

CORPORA = ["zh-cosmetics", "zh-produce", "zh-restaurant", "en-restaurant", "en-laptop"]
RIVALS = ["lda", "jst", "asum"]
VARIANTS = {
    **{name: (name, SamplerSettings) for name in [*RIVALS, "sws"]},
    "sws, no links": ("sws", lambda k: SamplerSettings(k, link=0)),
    "sws, mined links only": ("sws", lambda k: SamplerSettings(k, parsed_strength=0)),
    "sws, no gathering": ("sws", lambda k: SamplerSettings(k, gather=0)),
    "sws, no membership": ("sws", lambda k: SamplerSettings(k, member=0)),
    "sws, no balance": ("sws", lambda k: SamplerSettings(k, balance=0)),
    "sws, paper preset": ("sws", SamplerSettings.paper),
}
HEADINGS = ["aspect P", "R", "opinion P", "R", "pair P", "R", "polarity"]


class Gold:
    """Labelled spans as the words that a topic could hold. Spans of over two are left out."""

    def __init__(self, options, name, train):
        self.aspects, self.opinions, self.pairs, self.mentions = set(), set(), set(), []
        reviews = data.reviews_of(options, name, options.split)
        texts = data.texts(data.analysed(options, name, options.split))
        for review, words in zip(reviews, texts, strict=True):
            for mention in review.mentions:
                aspects, opinions = (
                    self._within(review.text[slice(*span)].lower(), words, name) if span else []
                    for span in (mention.aspect_span, mention.opinion_span)
                )
                self.aspects.update(aspects)
                self.opinions.update(opinions)
                self.pairs.update(product(aspects, opinions))
                if opinions and mention.polarity != "neutral":
                    self.mentions.append((aspects + opinions, mention.polarity == "positive"))
        as_aspect, as_opinion = (
            np.bincount(train.words, np.isin(train.roles, roles))
            for roles in ((Role.ASPECT, Role.SUB_ASPECT), (Role.OPINION, Role.BARE_OPINION))
        )
        vocabulary = np.array(train.vocabulary, object)
        self._usual_aspects = set(vocabulary[as_aspect > as_opinion])
        self._usual_opinions = set(vocabulary[as_opinion > as_aspect])

    @staticmethod
    def _within(phrase, words, name):
        searched = re.findall(r"[\w'-]+", phrase) if name.startswith("en") else phrase
        found = {word for word in words if word in searched}
        found = sorted(word for word in found if not any(word in w != word for w in found))
        return found if len(found) <= 2 else []

    def score(self, model, method):
        aspects, opinions, pairs = set(), set(), set()
        for words in map(set, data.top_words(model, 20)):
            aspects |= words & self._usual_aspects
            opinions |= words & self._usual_opinions
            pairs.update(product(words & self._usual_aspects, words & self._usual_opinions))
        lists = ((aspects, self.aspects), (opinions, self.opinions), (pairs, self.pairs))
        scores = [
            len(found & gold) / len(whole) for found, gold in lists for whole in (found, gold)
        ]
        return [*scores, self._polarity(model, method)]

    def _polarity(self, model, method):
        """The share of topics whose label is that of most gold mentions that fit them best."""
        positive = membership(model.opinion_masses) >= 0.5
        if method in ("jst", "asum"):
            positive = np.arange(model.topics) < model.topics / 2
        ids = {word: i for i, word in enumerate(model.words)}
        totals = model.counts.sum(axis=0) + SamplerSettings.beta * len(ids)
        logs, votes = np.log((model.counts + SamplerSettings.beta) / totals), defaultdict(list)
        for words, is_positive in self.mentions:
            if known := [ids[word] for word in words if word in ids]:
                votes[(logs[known].sum(axis=0) + np.log(totals)).argmax()].append(is_positive)
        judged = (k for k, cast in votes.items() if len(cast) >= 3)
        return np.mean([positive[k] == (np.mean(votes[k]) >= 0.5) for k in judged])


def main():
    options = data.arguments(
        __doc__, corpora=CORPORA, k=[20, 40, 60, 80, 100], sweeps=300, split="test"
    )
    scores = np.zeros((len(VARIANTS), len(options.corpora), len(options.k), len(HEADINGS)))
    for c, name in enumerate(options.corpora):
        corpus = data.analysed(options, name)
        gold, associations = Gold(options, name, corpus), data.mined(corpus)
        for (v, (method, settings)), (s, size) in product(
            enumerate(VARIANTS.values()), enumerate(options.k)
        ):
            model = data.fit(method, corpus, associations, settings(size), options.sweeps)
            scores[v, c, s] = gold.score(model, method)
    data.row("mean over corpora and K", *HEADINGS)
    for variant, means in zip(VARIANTS, scores.mean(axis=(1, 2)), strict=True):
        data.row(variant, *means)
    data.row("pair P / R", *RIVALS, "sws", "recall over the best rival")
    compared = scores[: len(RIVALS) + 1, :, :, 4:6]
    for labels, axis in (([f"K = {size}" for size in options.k], 1), (options.corpora, 2)):
        for label, pairs in zip(labels, compared.mean(axis=axis).swapaxes(0, 1), strict=True):
            cells = (f"{precision:.3f} / {recall:.3f}" for precision, recall in pairs)
            data.row(label, *cells, f"{pairs[-1, 1] / pairs[:-1, 1].max():.2f}×")


if __name__ == "__main__":
    main()
