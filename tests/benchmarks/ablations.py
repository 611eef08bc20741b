"""The two papers' networks against their papers' rivals, on one corpus, over three seeds.

python tests/benchmarks/ablations.py DATA stars en-yelp [--preset paper]
python tests/benchmarks/ablations.py DATA category zh-shop [--preset paper]

Every network starts from CBOW vectors of the training split, and has no n-gram branch. The dev
split chooses the epoch, and the test split is reported.
"""

import argparse
import statistics
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from gensim.models.doc2vec import Doc2Vec, TaggedDocument

from reviewpulse.scoring.classifiers import STAR_COLUMNS
from reviewpulse_train.data.corpus import LabelledCorpus, build_vocabulary, segment_reviews
from reviewpulse_train.fitting.classifiers import presets
from reviewpulse_train.fitting.classifiers.neural import fit_network, predict
from reviewpulse_train.fitting.classifiers.task import (
    SENTIMENT_LABELS,
    category_task,
    sentiment_task,
)
from reviewpulse_train.fitting.convex import minimise
from reviewpulse_train.networks.embeddings import initialise, train_word2vec
from reviewpulse_train.starter.sources import Sources

SEEDS = (0, 1, 2)


def paragraph_vector(train, test, seed):
    """Distributed bag of words, then softmax regression."""

    def documents(task):
        text = task.corpus.encoded.text
        return [text.words[a:b] for a, b in pairwise(text.review_word_bounds)]

    tagged = [TaggedDocument(words, [index]) for index, words in enumerate(documents(train))]
    model = Doc2Vec(tagged, dm=0, vector_size=100, epochs=15, sample=1e-4, workers=1, seed=seed)
    known = torch.tensor(model.dv.vectors)
    weights = torch.zeros(101, len(train.labels), requires_grad=True)

    def loss():
        logits = known @ weights[1:] + weights[0]
        value = train.loss(logits, np.arange(len(known))) + weights[1:].square().sum()
        value.backward()
        return value

    minimise(weights, loss, iterations=200)
    unseen = torch.tensor(np.array([model.infer_vector(words) for words in documents(test)]))
    return (unseen @ weights[1:] + weights[0]).detach().numpy()


def main(data, measure, corpus, preset):
    torch.set_num_threads(1)
    language, name = corpus.split("-", 1)
    splits = [Sources(data, language).read(name, split) for split in ("train", "dev", "test")]
    text = segment_reviews(splits[0], language)
    vocabulary = build_vocabulary(text, 26_000)
    vectors, words = train_word2vec(text, vocabulary, epochs=15, seed=0), vocabulary.word_count
    corpora = [LabelledCorpus.of(reviews, language, vocabulary) for reviews in splits]
    if measure == "stars":
        train, dev, test = map(sentiment_task, corpora)
        columns, schedule = STAR_COLUMNS, presets.SENTIMENT_SCHEDULES[preset]
        rivals = {
            "Attention-BiLSTM": lambda: presets.attention_bilstm(words, preset),
            "no attention": lambda: presets.attention_bilstm(words, preset, attention=False),
            "CNN": lambda: presets.att_tcnn(words, len(SENTIMENT_LABELS), preset, gate=False),
            "Paragraph Vector": None,
        }
    else:
        labels = sorted({review.category for review in splits[0]})
        train, dev, test = (category_task(each, labels) for each in corpora)
        columns, schedule = slice(None), presets.CATEGORY_SCHEDULES[preset]
        rivals = {
            "ATT-TCNN": lambda: presets.att_tcnn(words, len(labels), preset),
            "TextCNN": lambda: presets.att_tcnn(words, len(labels), preset, gate=False),
        }

    for rival, build in rivals.items():
        accuracies = []
        for seed in SEEDS:
            torch.manual_seed(seed)
            if build:
                network = build()
                initialise(getattr(network, "sentences", network).word_embedding, vectors)
                fit_network(f"{rival}, seed {seed}", network, train, dev, schedule)
            logits = predict(network, test) if build else paragraph_vector(train, test, seed)
            right = logits[:, columns].argmax(1) == test.targets[:, columns].argmax(1)
            accuracies.append(float(right.mean()))
        mean, spread = statistics.mean(accuracies), statistics.stdev(accuracies)
        print(f"{corpus} {measure}, {preset}: {rival} {mean:.3f} ± {spread:.3f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("measure", choices=["stars", "category"])
    parser.add_argument("corpus")
    parser.add_argument("--preset", choices=["default", "paper"], default="default")
    main(**vars(parser.parse_args()))
