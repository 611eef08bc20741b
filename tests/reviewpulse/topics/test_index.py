import pytest

from reviewpulse.topics import storage
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.describe import describe
from reviewpulse.topics.fitting import fit_bundle_topics
from reviewpulse.topics.online.index import TopicIndex
from tests.reviewpulse.topics.made_up import documents, planted, subject_of


def topics_of(bundle_topics, category="phone"):
    model = storage.unpack_model(storage.unpack_bundle(bundle_topics)[f"zh/model/{category}"])
    return {topic.id: topic for topic in describe(model, "zh", category, Associations())}


def subjects_of(bundle_topics):
    topics = topics_of(bundle_topics).values()
    return {topic.id: subject_of(topic.words[0].word) for topic in topics if topic.share > 0.01}


@pytest.mark.parametrize(("category", "model"), [("phone", "phone"), ("kettle", "other")])
def test_a_review_gets_the_topics_of_its_words(bundle_topics, category, model):
    batch = documents(["电池 耐用:-1 , 电池 , 屏幕 清晰:1 , 画面 鲜艳:1 , 屏幕"], category)
    [found] = TopicIndex(bundle_topics).assign(batch)
    topics = topics_of(bundle_topics, model)
    subjects = [subject_of(topics[topic.id].words[0].word) for topic in found]
    assert found == sorted(found, key=lambda topic: -topic.weight)
    assert set(subjects) == {"screen", "battery"}
    assert 0.5 < sum(topic.weight for topic in found) <= 1.01
    assert all((topic.id >= 100) == (model == "other") for topic in found)


def test_no_words_unknown_words_and_no_model_give_no_topics(bundle_topics):
    index = TopicIndex(bundle_topics)
    assert index.assign(documents(["", "生僻 词语"])) == [[], []]
    assert index.assign(documents([])) == []
    assert index.assign(documents(["电池"], language="en")) == [[]]
    assert TopicIndex(b"").assign(documents(["电池"])) == [[]]
    assert TopicIndex(fit_bundle_topics([documents([""])], {}, base=None, seed=0)).assign(
        documents(["电池"])
    ) == [[]]


def test_a_review_does_not_depend_on_its_neighbours(bundle_topics):
    index, reviews = TopicIndex(bundle_topics), planted(60, seed=5)
    categories = ["phone", "kettle", "other"] * 20
    alone = [index.assign(documents([r], c))[0] for r, c in zip(reviews, categories, strict=True)]
    assert index.assign(documents(reviews, categories)) == alone


def test_a_newer_releases_snapshot_does_not_stop_the_analysis(bundle_topics, caplog):
    index, batch = TopicIndex(bundle_topics), documents(planted(5))
    index.update("zh/model/phone", b"\2future")
    assert index.assign(batch) == TopicIndex(bundle_topics).assign(batch)
    assert "cannot read" in caplog.text


def test_a_retrained_model_keeps_the_old_ids(bundle_topics):
    batches = [documents(planted(2000, seed=1))]
    before = subjects_of(bundle_topics)

    def kept(base):
        after = subjects_of(fit_bundle_topics(batches, {}, base=base, seed=1))
        return sum(before.get(topic) == subject for topic, subject in after.items()) / len(after)

    assert kept(bundle_topics) > 0.7
    assert kept(None) < 0.4


def test_a_reused_id_is_announced(bundle_topics):
    batches = [documents(["壶盖 漏水:-1 , 壶嘴 生锈:-1"] * 300)]
    before = topics_of(bundle_topics)
    after = topics_of(fit_bundle_topics(batches, {}, base=bundle_topics, seed=0))
    reused = [topic for topic in after.values() if topic.id in before]
    assert reused
    for topic in reused:
        assert topic.generation == 2
        assert topic.replaces.startswith(before[topic.id].words[0].word)


def test_models_with_no_new_reviews_are_carried_over(bundle_topics):
    batches = [documents(planted(300), "tablet"), documents(planted(20), "phone")]
    old = storage.unpack_bundle(bundle_topics)
    new = storage.unpack_bundle(fit_bundle_topics(batches, {}, base=bundle_topics, seed=0))
    assert new.keys() - old.keys() == {"zh/model/tablet"}
    assert new["zh/model/phone"] == old["zh/model/phone"]
