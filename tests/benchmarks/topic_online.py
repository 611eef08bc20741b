"""The online learner: its fit beside batch training, how soon it shows a new word, and its cost."""

import mmap
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np

from reviewpulse.topics import storage
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.fitting import SWEEPS, fit_bundle_topics
from reviewpulse.topics.model import AVERAGED_SWEEPS, TopicModel
from reviewpulse.topics.online import messages
from reviewpulse.topics.online.index import TopicIndex
from reviewpulse.topics.online.learner import MAX_WAIT, Learner, warm_up
from reviewpulse.topics.sampling.sampler import Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings
from tests.benchmarks import topic_data as data

DEFECT = "新故障"


class Feed:
    """A learner on a clock that moves by `seconds` with each batch."""

    def __init__(self, bundle_topics, associations, seconds):
        self._learner = Learner(bundle_topics, associations, {})
        self._now, self._step = datetime.now(UTC), timedelta(seconds=seconds)
        self.state, self.topics = {}, {}

    def send(self, values):
        self._now += self._step
        update = self._learner.learn(values, self._now)
        self.state = {key: value for key, value in (self.state | update.state).items() if value}
        self.topics |= dict(update.topics)

    def send_corpus(self, corpus):
        self.send([messages.encode(part) for part in messages.split(corpus.trimmed())])

    def emerging(self):
        return {
            word.word for topic in self.topics.values() if topic for word in topic.emerging_words
        }


def batches(corpus, size):
    return [
        corpus.select(np.arange(start, min(start + size, len(corpus))))
        for start in range(0, len(corpus), size)
    ]


def documents_of(corpus, words=None):
    fields = {
        name: getattr(corpus, name)
        for name in Documents.__dataclass_fields__
        if hasattr(corpus, name)
    }
    return Documents(**fields | {"words": words or [corpus.vocabulary[i] for i in corpus.words]})


def fit_quality(train, test, associations):
    """Each category's model, from nothing, in one pass."""
    feed, tests = Feed(b"", {}, MAX_WAIT), test.trimmed().by_category(test.categories)
    for batch in batches(train, 2000):
        feed.send_corpus(batch)
    feed.send([])
    logs, coherences = {}, {}
    for category, corpus in train.trimmed().by_category(train.categories).items():
        theirs = data.tomotopy_lda(corpus, SamplerSettings.topics)
        theirs.train(SWEEPS, workers=1)
        sampler = Sampler(corpus, associations, SamplerSettings(), seed=0)
        sampler.sweep(SWEEPS)
        batch = TopicModel.of(corpus, sampler.topics, SamplerSettings.topics)
        online = feed.state[storage.model_key(train.language, category)]
        for name, model in {
            "sws, one online pass": storage.unpack_model(online),
            "sws, batch": batch,
            "sws, batch, averaged": replace(batch, counts=sampler.mean_counts(AVERAGED_SWEEPS)),
            "tomotopy LDA, batch": TopicModel.of(corpus, data.tomotopy_topics(theirs), theirs.k),
        }.items():
            chances = data.held_out_log_chances(model, tests[category], corpus.vocabulary)
            logs.setdefault(name, []).append(chances)
            lists, references = data.top_words(model, 10), (corpus, tests[category])
            coherences.setdefault(name, []).append([data.npmi(lists, each) for each in references])
    data.row("training", "held-out perplexity", "NPMI in training reviews", "in held-out reviews")
    for name, chances in logs.items():
        perplexity = np.exp(-np.concatenate(chances).mean())
        means = np.average(coherences[name], axis=0, weights=list(map(len, chances)))
        data.row(name, f"{perplexity:.0f}", *means)


def detection(train, associations):
    """Plant a word in every 50th review of a category."""
    data.row("category", "start", "mentions until marked", "other words marked")
    for category, corpus in sorted(train.trimmed().by_category(train.categories).items()):
        if len(corpus) < 6000:
            continue
        past, calm, planted = (
            corpus.select(reviews) for reviews in np.split(np.arange(len(corpus)), [1500, 3500])
        )
        known = {train.language: associations}
        bundle = fit_bundle_topics([documents_of(past)], known, base=None, seed=0)
        for start, feed, ordinary in (
            ("bundle", Feed(bundle, known, 10), []),
            ("bundle, then 2,000 reviews", Feed(bundle, known, 10), batches(calm, 50)),
            ("untrained, then 2,000 reviews", Feed(b"", {}, 10), batches(calm, 50)),
        ):
            false, found = set(), "never"
            for batch in ordinary:
                feed.send_corpus(batch)
                false |= feed.emerging()
            for mentions, batch in enumerate(batches(planted, 50), 1):
                words = batch.words.copy()
                words[0] = len(batch.vocabulary)
                feed.send_corpus(
                    replace(batch, words=words, vocabulary=[*batch.vocabulary, DEFECT])
                )
                false |= feed.emerging() - {DEFECT}
                if DEFECT in feed.emerging():
                    found = mentions
                    break
            data.row(category, start, found, len(false))


@patch("reviewpulse.topics.online.token_bucket.RATE", 4000)  # So that it learns from every review.
def endurance(train, associations, reviews):
    """Replay the corpus. On each pass a tenth of its words are replaced by new ones."""
    known, parts = {train.language: associations}, batches(train, 1000)
    bundle = fit_bundle_topics([documents_of(train)], known, base=None, seed=0)
    feed, index = Feed(bundle, known, 0.25), TopicIndex(bundle)
    index.warm_up()
    names, random = {word: word for word in train.vocabulary}, np.random.default_rng(0)
    seconds = np.zeros(3)
    data.row(
        "reviews", "resident memory, MB", "state, MB", "µs a review: fold-in", "encode", "learn"
    )
    for lap in range(1, reviews // len(train) + 2):
        for word in random.choice(train.vocabulary, len(names) // 10).tolist():
            names[word] = f"{word}-{lap}"
        for part in parts:
            documents = documents_of(part, [names[part.vocabulary[i]] for i in part.words])
            times = [time.process_time()]
            index.assign(documents)
            times.append(time.process_time())
            values = [value for _, value in messages.to_messages(documents)]
            times.append(time.process_time())
            feed.send(values)
            seconds += np.diff([*times, time.process_time()])
        if lap % 4 == 0:
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            state = sum(map(len, feed.state.values())) / 1e6
            costs = (f"{cost:.1f}" for cost in seconds / lap / len(train) * 1e6)
            data.row(f"{lap * len(train):,}", pages * mmap.PAGESIZE >> 20, f"{state:.1f}", *costs)


def main():
    options = data.arguments(
        __doc__, corpus="zh-shop", split="test", parts=["endurance", "fit", "detection"]
    )
    train = data.analysed(options, options.corpus)
    train = train.select(np.random.default_rng(0).permutation(len(train)))
    associations = data.mined(train)
    warm_up()
    if "endurance" in options.parts:
        endurance(train, associations, 1_000_000)
    if "fit" in options.parts:
        fit_quality(train, data.analysed(options, options.corpus, options.split), associations)
    if "detection" in options.parts:
        detection(train, associations)


if __name__ == "__main__":
    main()
