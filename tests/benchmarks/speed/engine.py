"""The library: batch sizes, and where the time goes."""

import time
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

from reviewpulse import analyzer, pipeline
from reviewpulse.aspects import extractor
from reviewpulse.scoring import network
from reviewpulse.scoring.ngrams import NgramModel
from tests.benchmarks.speed.measure import CORPORA, SHOP, rate, repeated, texts_of, warm_analyzer

SIZES = (1, 10, 100, 1_000, 10_000, 100_000)
MOST_CHARACTERS = 15_000_000

STEPS = {
    "normalising and cutting": [
        (analyzer, "normalise"),
        (analyzer, "find_languages"),
        (analyzer, "segment"),
        (pipeline.Vocabulary, "encode"),
    ],
    "networks": [(network.Network, "run")],
    "n-grams": [(pipeline, "find_ngrams"), (NgramModel, "logits")],
    "parsing and pairing": [(extractor, "read_mentions")],
    "writing mentions": [(pipeline, "find_phrases"), (pipeline.MentionWriter, "write")],
    "topics": [(pipeline, "topic_documents"), (analyzer.TopicIndex, "assign")],
}


def batch_sizes(run):
    print("ms for a batch, and in brackets reviews a CPU-second")
    for kind, corpus in CORPORA.items():
        texts, cells = texts_of(run.data, corpus), []
        loaded = warm_analyzer()
        for size in SIZES:
            reviews = repeated(texts, max(size, 300))
            if sum(map(len, reviews)) <= MOST_CHARACTERS:
                batches = [reviews[start : start + size] for start in range(0, len(reviews), size)]
                each = rate(lambda all_, one=loaded.analyze: list(map(one, all_)), batches)
                cells.append(f"{size:,}: {1000 / each:,.1f} ({each * size:,.0f})")
        print(f"{kind}: {'; '.join(cells)}")


def profile(run):
    texts, loaded = texts_of(run.data, SHOP)[:20_000], warm_analyzer()
    spent = Counter()

    def timed(step, function):
        def call(*arguments):
            started = time.process_time()
            outcome = function(*arguments)
            spent[step] += time.process_time() - started
            return outcome

        return call

    with ExitStack() as patches:
        for step, places in STEPS.items():
            for owner, name in places:
                patches.enter_context(patch.object(owner, name, timed(step, getattr(owner, name))))
        whole = len(texts) / rate(loaded.analyze, texts)
    spent["the rest"] = whole - spent.total()
    for step, seconds in spent.most_common():
        print(f"{step}: {seconds / len(texts) * 1e6:.0f} µs, {seconds / whole:.0%}")
