"""Words sampled a second beside tomotopy's LDA, and the likelihood that each reaches.

The samplers take turns, so that a change in the machine's load falls on all. One thread is timed
in CPU time, and several by the clock.
"""

import time
import warnings
from functools import partial

import numpy as np
from scipy.special import gammaln

from reviewpulse.topics.sampling.settings import SamplerSettings
from reviewpulse.topics.survey import sampler_for
from tests.benchmarks import topic_data as data

TURN = 20


def log_likelihood(corpus, topics, size):
    """LDA's joint log likelihood for each word, from the assignments alone."""

    def urns(rows, columns, width, prior):
        cells = np.unique(rows * width + columns, return_counts=True)[1]
        each = (gammaln(cells + prior) - gammaln(prior)).sum()
        return each - (gammaln(np.bincount(rows) + width * prior) - gammaln(width * prior)).sum()

    words = urns(topics, corpus.words, len(corpus.vocabulary), SamplerSettings.beta)
    return (words + urns(corpus.reviews, topics, size, SamplerSettings.alpha)) / len(topics)


def main():
    options = data.arguments(__doc__, corpus="zh-shop", k=[20, 50, 100], sweeps=200, threads=1)
    warnings.simplefilter("ignore", RuntimeWarning)  # tomotopy's threads are not reproducible.
    corpus, threads = data.analysed(options, options.corpus), options.threads
    associations = data.mined(corpus)
    clock = time.process_time if threads == 1 else time.perf_counter
    print(f"{len(corpus):,} reviews, {len(corpus.words):,} words; million words a second:")
    data.row("K", "tomotopy", "lda", "sws", "log likelihood, tomotopy", "log likelihood, lda")
    for size in options.k:
        theirs = data.tomotopy_lda(corpus, size)
        lda, sws = (
            sampler_for(method, corpus, associations, SamplerSettings(size), 0, threads)
            for method in ("lda", "sws")
        )
        runs, seconds = [partial(theirs.train, workers=threads), lda.sweep, sws.sweep], np.zeros(3)
        for run in runs:
            run(1)
        for _ in range(options.sweeps // TURN):
            for i, run in enumerate(runs):
                started = clock()
                run(TURN)
                seconds[i] += clock() - started
        rates = options.sweeps // TURN * TURN * len(corpus.words) / seconds / 1e6
        ours = (f"{rate:.1f} ({rate / rates[0]:.2f}×)" for rate in rates[1:])
        fits = (log_likelihood(corpus, z, size) for z in (data.tomotopy_topics(theirs), lda.topics))
        data.row(size, f"{rates[0]:.1f}", *ours, *fits)


if __name__ == "__main__":
    main()
