"""Each sampler's chain against its posterior, enumerated from the model's joint probability."""

from collections import Counter
from itertools import pairwise, product
from math import exp, lgamma, log

import numpy as np
import pytest

from reviewpulse.topics.associations import Associations
from reviewpulse.topics.sampling.baselines import JointSampler
from reviewpulse.topics.sampling.sampler import History, Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings
from tests.reviewpulse.topics.made_up import corpus

DRAWS = 40_000


def log_urn(draws, priors):
    """The log probability of a sequence under a Dirichlet-multinomial."""
    counts = Counter(draws)
    each = sum(lgamma(priors[value] + n) - lgamma(priors[value]) for value, n in counts.items())
    return each - lgamma(sum(priors) + len(draws)) + lgamma(sum(priors))


def log_words(words, topics, priors):
    """`priors` is word by topic."""
    return sum(
        log_urn([w for w, z in zip(words, topics, strict=True) if z == k], priors[:, k].tolist())
        for k in set(topics)
    )


def distance(log_joints, step):
    """The total variation between the chain's states and the posterior."""
    seen = Counter(step() for _ in range(DRAWS))
    total = sum(map(exp, log_joints.values()))
    assert seen.keys() <= log_joints.keys()
    return sum(abs(seen[state] / DRAWS - exp(p) / total) for state, p in log_joints.items()) / 2


def chain_step(sampler, reviews):
    """A sweep with the pulls held still, as they are between their updates."""
    sampler.sweep()

    def step():
        sampler.sweep_reviews(sampler.chain, 0, reviews)
        return (*sampler.chain.topics.tolist(), *sampler.chain.sentiments.tolist())

    return step


@pytest.mark.parametrize(
    ("reviews", "size"),
    [(["a a b", "", "b c"], 2), (["a b"], 16), (["a"], 37)],
    ids=["several reviews", "one full vector", "three vectors"],
)
def test_lda_with_a_history(reviews, size):
    text, settings = corpus(reviews), SamplerSettings(size, alpha=0.2, beta=0.1).unconstrained()
    earlier = np.random.default_rng(0).gamma(0.3, 2, (len(text.vocabulary) + 1, size))
    earlier = earlier.astype(np.float32)
    nothing = np.zeros((2, size), np.float32)
    history = History(earlier[:-1], earlier.sum(axis=0), len(earlier), nothing, nothing[0])
    log_joints = {
        topics + (0,) * len(topics): log_words(text.words, topics, earlier + 0.1)
        + sum(log_urn(topics[a:b], [0.2] * size) for a, b in pairwise(text.bounds))
        for topics in product(range(size), repeat=len(text.words))
    }
    step = chain_step(Sampler(text, Associations(), settings, 1, history), len(text))
    assert distance(log_joints, step) < 0.03


def test_sws_with_every_constraint():
    text = corpus(["相机 , 镜头 +灰尘 差:-0.1", "差:0.2"])
    mined = Associations(sub_aspects={"镜头": {"灰尘": 1.0}}, global_aspects=["相机"])
    settings = SamplerSettings(
        2, alpha=0.4, beta=0.3, gamma=0.7, link=2, parsed_strength=0.5, phrase=4
    )
    sampler = Sampler(text, mined, settings, seed=2)
    step = chain_step(sampler, len(text))
    member, gather = np.array([[0.8, 0.3], [0.2, 0.7]]), np.array([1.5, 0.5])
    sampler.priors.pulls[:, :2] = np.concatenate([member, member * gather])

    def log_joint(topics, clauses):
        sides = [clauses[c] for c in (0, 1, 1, 1, 2)]
        p = log_words(text.words, topics, np.full((4, 2), 0.3))
        p += log_urn(clauses[:2], [0.7] * 2) + log_urn(clauses[2:], [0.7] * 2)
        for review, side in product((range(4), [4]), (0, 1)):
            p += log_urn([topics[i] for i in review if sides[i] == side], [0.4] * 2)
        crowding = settings.balance * 2 / 6
        p -= sum(log(1 + crowding * n) for k in (0, 1) for n in range(topics.count(k)))
        p += log(3) * (topics[1] == topics[2]) + log(2) * (topics[1] == topics[3])
        p += log(gather[topics[0]]) + np.log(member[sides, topics]).sum()
        return (*topics, *sides), p + 4 * 0.1 * clauses[1] - 4 * 0.2 * clauses[2]

    states = product(product((0, 1), repeat=5), product((0, 1), repeat=3))
    assert distance(dict(log_joint(*state) for state in states), step) < 0.035


@pytest.mark.parametrize(
    ("by_sentence", "units"), [(False, [0, 1, 2, 3]), (True, [0, 0, 1, 2])], ids=["jst", "asum"]
)
def test_rivals(by_sentence, units):
    text = corpus(["a a . b", "a"])
    settings = SamplerSettings(3, alpha=0.4, beta=0.3, gamma=0.7)
    sampler = JointSampler(text, settings, seed=3, by_sentence=by_sentence)

    def log_joint(chosen):
        topics = tuple(chosen[unit] for unit in units)
        p = log_words(text.words, topics, np.full((2, 3), 0.3))
        for review in (chosen[:-1], chosen[-1:]):
            p += log_urn([k // 2 for k in review], [0.7] * 2)
            p += log_urn([k for k in review if k < 2], [0.4] * 2)
        return topics, p

    def step():
        sampler.sweep()
        return tuple(sampler.topics.tolist())

    assert distance(dict(map(log_joint, product(range(3), repeat=units[-1] + 1))), step) < 0.03
