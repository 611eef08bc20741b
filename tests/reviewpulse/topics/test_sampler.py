from dataclasses import replace

import numpy as np
import pytest

from reviewpulse.topics import polarity
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.corpus import by_language
from reviewpulse.topics.report import report
from reviewpulse.topics.sampling.sampler import Sampler
from reviewpulse.topics.sampling.settings import SamplerSettings
from reviewpulse.topics.survey import SurveyPlan, sampler_for, survey
from tests.reviewpulse.topics.made_up import SUBJECTS, corpus, documents, planted, subject_of

METHODS = ["sws", "lda", "jst", "asum"]


def surveyed(batches, method="sws", size=10, by_category=False, threads=1):
    plan = SurveyPlan(by_language(batches), by_category=by_category)
    return survey(
        plan,
        {},
        method,
        SamplerSettings(size),
        sweeps=200,
        seed=0,
        threads=threads,
        on_sweep=lambda: None,
    )


@pytest.mark.parametrize(("method", "threads"), [*((name, 1) for name in METHODS), ("sws", 2)])
def test_planted_topics_are_recovered_with_their_polarity(method, threads):
    topics = surveyed([documents(planted(600))], method, threads=threads).topics
    found = set()
    for topic in (topic for topic in topics if topic.share > 0.02):
        subject = subject_of(topic.words[0].word)
        assert sum(word.weight for word in topic.words if subject_of(word.word) == subject) > 0.95
        if topic.opinions:  # A spare topic can take one aspect for itself.
            aspects, opinions, intensity = SUBJECTS[subject]
            assert topic.polarity == ("positive" if intensity > 0 else "negative")
            assert (topic.aspects[0].word in aspects) and (topic.opinions[0].word in opinions)
            assert topic.pairs[0].intensity == pytest.approx(intensity, abs=0.01)
            found.add(subject)
    assert found == set(SUBJECTS)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("size", [1, 15, 16, 33])
def test_counts_equal_a_recount(size, threads):
    text = corpus([*planted(50), "", "屏幕 " + "清晰:1 " * 500])
    sampler = Sampler(
        text, Associations(global_aspects=["屏幕"]), SamplerSettings(size), 0, None, threads
    )
    sampler.sweep(12)
    recount = np.zeros_like(sampler.chain.counts)
    np.add.at(recount, (text.words, sampler.topics), 1)
    assert sampler.topics.max() < size
    assert np.array_equal(sampler.chain.counts, recount)
    assert np.array_equal(sampler.chain.totals, recount.sum(axis=0))


@pytest.mark.parametrize("method", METHODS)
def test_a_seed_fixes_the_chain(method):
    def topics(seed, reviews):
        sampler = sampler_for(method, corpus(reviews), Associations(), SamplerSettings(), seed)
        sampler.sweep(3)
        return sampler.topics.tolist()

    assert topics(1, planted(50)) == topics(1, planted(50)) != topics(2, planted(50))
    assert topics(1, ["", ""]) == topics(1, []) == []


def sampled(reviews, associations, **weights):
    settings = replace(SamplerSettings(10, alpha=1.0).unconstrained(), **weights)
    sampler = Sampler(corpus(reviews), associations, settings, seed=0)
    sampler.sweep(50)
    return sampler.topics


@pytest.mark.parametrize("table", ["implied_aspects", "own_opinions", "sub_aspects"])
def test_a_mined_pair_shares_a_topic_within_a_sentence_only(table):
    mined = Associations(**{table: {f"a{i}": {f"b{i}": 1.0} for i in range(200)}})

    def together(gap):
        topics = sampled([f"a{i} {gap} b{i}" for i in range(200)], mined, link=100)
        return np.mean(topics[::2] == topics[1::2])

    assert together(",") > 0.85
    assert together(".") < 0.3


def test_global_aspects_gather():
    words = [f"g{i}" for i in range(400)]

    def largest_share(gather):
        topics = sampled(words, Associations(global_aspects=words), gather=gather, beta=10)
        return np.bincount(topics).max() / len(words)

    assert largest_share(0) < 0.2
    assert largest_share(2) > 0.4


def test_membership_parts_praise_from_complaint():
    reviews = [f"w{i}:{1 if i % 2 else -1}" for i in range(600)]

    def one_sidedness(member):
        topics = sampled(reviews, Associations(), member=member, beta=10)
        masses = polarity.opinion_masses(topics, corpus(reviews).intensities, 10)
        return masses.max(axis=0).sum() / masses.sum()

    assert one_sidedness(0) < 0.6
    assert one_sidedness(2) > 0.9


def test_levels():
    assert polarity.level(0.54) == 4  # The paper's example.
    for levels in range(1, 10):
        middles = [(step + 0.5) / levels for step in range(levels)]
        assert [polarity.level(value, levels) for value in middles] == [*range(1, levels + 1)]
        assert (polarity.level(0, levels), polarity.level(1, levels)) == (1, levels)


def test_a_topic_is_not_negative_for_being_the_least_praised():
    topics = surveyed([documents(planted(300, subjects=["screen", "price"]))], size=2).topics
    assert [topic.level for topic in topics] == [6, 6]
    assert sorted(topic.relative_level for topic in topics) == [1, 6]


def test_stray_categories_and_languages_get_no_model():
    batches = [
        documents(planted(150), "phone"),
        documents(planted(150), "tablet"),
        documents(planted(2), "kettle"),
        documents(["battery bad:-1"], language="en"),
    ]
    found = surveyed(batches, by_category=True)
    assert {topic.category for topic in found.topics} == {"phone", "tablet", "other"}
    assert found.tokens == sum(len(batch.words) for batch in batches[:3])
    assert SurveyPlan(by_language(batches), by_category=False).left_out == {"en": 1}


def test_the_report_keeps_words_as_text():
    batch = documents(["<script> <img>:-1"] * 5, "<iframe>")
    page = report(surveyed([batch], by_category=True).topics, "<svg>")
    for tag in ("script", "img", "iframe", "svg"):
        assert f"<{tag}>" not in page
        assert f"&lt;{tag}&gt;" in page
