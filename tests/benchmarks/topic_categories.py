"""ATT-TCNN-LDA's comparison: one topic model for each category against one for them all.

Categories are the classifier's predictions. Coherence is measured on the test split as a whole.
"""

import msgspec
import numpy as np

from reviewpulse import Analyzer
from reviewpulse.topics.corpus import by_language
from reviewpulse.topics.identity import top
from reviewpulse.topics.sampling.settings import SamplerSettings
from reviewpulse.topics.survey import SurveyPlan
from tests.benchmarks import topic_data as data


def similarity(model):
    """The paper's measure: the mean cosine between two topics, over their top 100 words."""
    vectors = np.zeros_like(model.counts.T)
    for vector, column in zip(vectors, model.counts.T, strict=True):
        best = top(column, 100)
        vector[best] = column[best] / np.linalg.norm(column[best])
    return (vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean()


def diversity(model):
    words = [word for words in data.top_words(model, 25) for word in words]
    return len(set(words)) / len(words)


def main():
    options = data.arguments(__doc__, corpora=["zh-shop", "en-amazon"], sweeps=300)
    data.row("corpus", "models", "K", "similarity", "NPMI", "diversity")
    for name in options.corpora:
        reviews = data.reviews_of(options, name, "train")
        unlabelled = [msgspec.structs.replace(review, category=None) for review in reviews]
        corpora = by_language(Analyzer.load().analyze_for_learning(unlabelled)[1])
        whole, test = corpora[name[:2]], data.analysed(options, name, "test")
        associations = data.mined(whole)
        parts = [part for _, part in SurveyPlan(corpora, by_category=True).parts]
        size = SamplerSettings.topics
        for sets, topics in (([whole], size), ([whole], size * len(parts)), (parts, size)):
            settings, scores = SamplerSettings(topics), []
            for corpus in sets:
                model = data.fit("sws", corpus, associations, settings, options.sweeps)
                coherence = data.npmi(data.top_words(model, 10), test)
                scores.append([similarity(model), coherence, diversity(model)])
            means = np.average(scores, axis=0, weights=[len(corpus) for corpus in sets])
            data.row(name, len(sets), topics, *means)


if __name__ == "__main__":
    main()
