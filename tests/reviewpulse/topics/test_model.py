import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reviewpulse.topics import storage
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.corpus import MAX_REPEATS, MAX_REVIEW_WORDS, Corpus
from reviewpulse.topics.describe import describe
from reviewpulse.topics.model import HALF_LIFE, MAX_PAIRS, MAX_WORDS, TopicModel
from reviewpulse.topics.online import messages
from reviewpulse.topics.sampling.settings import SamplerSettings
from tests.reviewpulse.topics.made_up import corpus, documents, planted

TOKENS = st.sampled_from(["a", "b", "c", "d", "+e", "f:0.5", "g:-0.5", "a:1", ",", "."])
REVIEWS = st.lists(st.lists(TOKENS, max_size=12).map(" ".join), max_size=6)
STEPS = st.lists(REVIEWS | st.integers(0, 100) | st.just("restore"), max_size=8)
quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def learn(model, text):
    model.learn(text, Associations(), SamplerSettings(model.topics))


def content(text):
    """What a corpus says, whatever its numbering."""
    words = [text.vocabulary[i] for i in text.words]
    arrays = (text.bounds, text.roles, text.partners, text.intensities)
    opens = (text.opens(text.sentences), text.opens(text.clauses))
    return [text.categories, words, *(array.tolist() for array in (*arrays, *opens))]


@quick
@given(STEPS)
def test_counts_stay_consistent_through_updates_fading_and_restores(steps):
    model, restored, expected, opinions = TopicModel.empty(3), TopicModel.empty(3), {}, 0.0
    for step in steps:
        if step == "restore":
            restored = storage.unpack_model(storage.pack_model(restored))
            continue
        text = corpus(step if isinstance(step, list) else []).trimmed()
        weight = model.weight
        for each in (model, restored):
            each.fade(step) if isinstance(step, int) else learn(each, text)
        fading = (model.weight - len(text)) / weight if weight else 0
        assert fading <= 0.5 ** ((step if isinstance(step, int) else len(text)) / HALF_LIFE) + 1e-9
        expected = {word: count * fading for word, count in expected.items()}
        for word in text.words:
            expected[text.vocabulary[word]] = expected.get(text.vocabulary[word], 0) + 1
        opinions = opinions * fading + np.abs(text.intensities).sum()
    assert storage.pack_model(restored) == storage.pack_model(model)
    assert (model.counts >= 0).all()
    uses = dict(zip(model.words, model.counts.sum(axis=1), strict=True))
    assert uses.keys() <= expected.keys()
    for word, count in expected.items():
        assert uses.get(word, 0) == pytest.approx(count, rel=1e-4, abs=0.03)  # Dust is dropped.
        said = model.pairs["count"][[model.words[i] == word for i in model.pairs["word"]]]
        assert said.sum() <= count + 1e-3
    assert model.opinion_masses.sum() == pytest.approx(opinions, rel=1e-4)
    topics = describe(model, "zh", "phone", Associations())
    assert sum(topic.share for topic in topics) <= 1.001
    assert bool(topics) == bool(uses)


def test_new_words_enter_a_full_vocabulary_and_dead_ones_leave():
    model = TopicModel.empty(4)
    for era in range(4):
        reviews = [f"电池 {era}x{i:x} {era}y{i:x}:-1" for i in range(4000)]
        learn(model, corpus(reviews))
        assert len(model.words) <= MAX_WORDS
        assert len(model.pairs) <= MAX_PAIRS
    learn(model, corpus(["电池 鼓包:-1"]))
    assert {"电池", "鼓包", "3x0"} <= set(model.words)
    assert "0x0" not in model.words
    pairs = {(model.words[a], model.words[w]) for a, w in model.pairs[["aspect", "word"]].tolist()}
    assert ("电池", "鼓包") in pairs
    assert all(word == aspect.replace("x", "y") for aspect, word in pairs if aspect != "电池")


@quick
@given(REVIEWS, REVIEWS)
def test_messages_carry_everything(first, second):
    sent = [messages.to_messages(documents(reviews)) for reviews in (first, second)]
    received = [messages.decode(value) for batch in sent for _, value in batch]
    whole = corpus(first + second).trimmed()
    assert content(Corpus.join([corpus([]), *received])) == content(whole)


def test_the_largest_batch_fits_the_default_kafka_limit():
    reviews = [" ".join(chr(0x20000 + 30 * i + j) * 10 for j in range(30)) for i in range(1200)]
    categories = [chr(0x20000 + i) * 100 for i in range(len(reviews))]
    sent = messages.to_messages(documents(reviews, categories))
    assert max(len(value) for _, value in sent) < 1_000_000
    assert sum(len(messages.decode(value).words) for _, value in sent) == 36_000


def test_one_review_cannot_own_a_topic():
    text = corpus(["电池 差:-1 , " * 400, " ".join(f"w{i}" for i in range(3000))]).trimmed()
    assert np.diff(text.bounds).tolist() == [2 * MAX_REPEATS, MAX_REVIEW_WORDS]


@pytest.mark.parametrize(
    "private",
    ["13812345678", "li@example.com", "sf1234567890", "a12345", "5678", "\x1b[2J", "\ud800"],
)
def test_private_and_unprintable_words_never_enter(private):
    text = corpus([f"{private} 差:-1 , usb3.0 好:1"])
    assert sorted(text.vocabulary) == ["usb3.0", "好", "差"]
    assert text.partners.tolist() == [-1, -1, 1]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"\2" + data[1:], lambda _: b""]
)
def test_damaged_or_newer_data_is_refused(damage):
    model = TopicModel.empty(3)
    learn(model, corpus(planted(20)))
    with pytest.raises(storage.UnreadableTopicsError):
        storage.unpack_model(damage(storage.pack_model(model)))
