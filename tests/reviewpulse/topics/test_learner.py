from datetime import UTC, datetime, timedelta
from itertools import product

import msgspec
import pytest

from reviewpulse.records.review import Review
from reviewpulse.records.topic import Topic
from reviewpulse.topics import categories, storage
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.online import learner, token_bucket
from reviewpulse.topics.online.index import TopicIndex
from reviewpulse.topics.online.learner import Learner
from reviewpulse.topics.online.messages import to_messages
from tests.reviewpulse.topics.made_up import SUBJECTS, documents, planted, subject_of


class Stream:
    """A learner with its compacted topics, and one analyser's index."""

    def __init__(self, bundle_topics, associations=None):
        self.bundle = (bundle_topics, associations or {})
        self.state, self.topics, self.now = {}, {}, datetime(2027, 1, 1, tzinfo=UTC)
        self.index = TopicIndex(bundle_topics)
        self.restart()

    def restart(self):
        self.learner = Learner(*self.bundle, dict(self.state))

    def step(self, values=(), seconds=1):
        self.now += timedelta(seconds=seconds)
        update = self.learner.learn(values, self.now)
        for table, changes in ((self.state, update.state.items()), (self.topics, update.topics)):
            for key, value in changes:
                table.pop(key, None) if value is None else table.update({key: value})
        for key, snapshot in update.snapshots.items():
            self.index.update(key, snapshot)
        return update

    def send(self, reviews, category="phone"):
        return self.step([value for _, value in to_messages(documents(reviews, category))])

    def learn(self, reviews, category="phone"):
        self.send(reviews, category)
        return self.step(seconds=learner.MAX_WAIT)

    def subjects(self):
        large = (topic for topic in self.topics.values() if topic.share > 0.02)
        return {topic.id: subject_of(topic.words[0].word) for topic in large}

    def emerging(self):
        return {word.word: word for topic in self.topics.values() for word in topic.emerging_words}


@pytest.fixture(params=["trained", "untrained"])
def stream(request, bundle_topics):
    return Stream(bundle_topics if request.param == "trained" else b"")


def test_an_unseen_word_reaches_a_topic_and_the_others_keep_their_ids(stream):
    stream.learn(planted(200, seed=1))
    before = stream.subjects()
    assert set(before.values()) == set(SUBJECTS)
    stream.learn([f"{review} , 电池 鼓包:-0.9" for review in planted(50, 2, ["battery"])])
    homes = {t.id for t in stream.topics.values() if "鼓包" in [word.word for word in t.words]}
    [[assigned, *_]] = stream.index.assign(documents(["鼓包:-1"]))
    assert assigned.id in homes
    after = stream.subjects()
    assert all(after.get(k, subject) == subject for k, subject in before.items() if k not in homes)
    assert {topic.generation for topic in stream.topics.values() if topic.id in before} == {1}


def test_a_word_in_two_percent_of_reviews_emerges_and_a_steady_stream_shows_none(stream):
    for seed in range(5):
        stream.learn(planted(1000, seed))
        assert not stream.emerging()
        assert not any(topic.emerging for topic in stream.topics.values() if topic.share > 0.05)
    for seed in range(5):
        stream.learn(planted(245, seed) + ["电池 鼓包:-0.9"] * 5)
    assert list(stream.emerging()) == ["鼓包"]
    word = stream.emerging()["鼓包"]
    assert word.tone == pytest.approx(-1, abs=0.01)
    assert word.recent_rate > 5 * word.usual_rate


def test_a_growing_topic_is_marked(bundle_topics):
    stream = Stream(bundle_topics)
    stream.learn(planted(1000, subjects=["battery"]))
    for topic in stream.topics.values():
        if topic.share > 0.03:
            grows = subject_of(topic.words[0].word) == "battery"
            assert (topic.emerging, topic.trend > 1) == (grows, grows)


def test_an_id_that_drifts_to_another_subject_is_announced():
    stream = Stream(b"")
    stream.learn([f"a{i % 40} b{i % 40}:1" for i in range(190)], "other")
    stream.learn([f"c{i % 90} d{i % 90}:1 e{i % 90}" for i in range(8000)], "other")
    renewed = [topic for topic in stream.topics.values() if topic.generation > 1]
    assert renewed
    assert all(topic.replaces[0] in "ab" and topic.name[0] in "cde" for topic in renewed)


def test_restarts_change_nothing(bundle_topics):
    steady, restarted = Stream(bundle_topics), Stream(bundle_topics)
    for seed in range(14):
        restarted.restart()
        reviews, labels = planted(120, seed), ["phone", "a/b", f"rare{seed}"] * 40
        assert steady.send(reviews, labels) == restarted.send(reviews, labels)
    assert {topic.category for topic in steady.topics.values()} == {"phone", "a/b", "other"}
    assert "zh/associations/" in steady.state


def test_one_review_then_silence_is_learnt_within_seconds(stream):
    stream.send(["电池 耐用:1"])
    assert sum(stream.step().learned for _ in range(3)) == 1
    assert not [key for key in stream.state if "/queue/" in key]
    assert stream.step(seconds=1000) == learner.LearnerUpdate()
    for key, topic in stream.topics.items():
        assert msgspec.json.decode(msgspec.json.encode(topic), type=Topic) == topic
        assert msgspec.json.decode(key) == ["zh", topic.category, topic.id]


def test_a_few_reviews_show_their_own_words_and_tone_and_no_trend(bundle_topics):
    stream = Stream(bundle_topics)
    stream.send(["电池 耐用:-0.8", "电池 鼓包:-0.9", "电池 耐用:-0.5"])
    published = [topic for _, topic in stream.step(seconds=learner.MAX_WAIT).topics]
    assert 0 < len(published) <= 3
    assert {word.word for topic in published for word in topic.words} == {"电池", "耐用", "鼓包"}
    assert {(t.trend, t.emerging, t.polarity != "positive") for t in published} == {
        (1, False, True)
    }


def test_empty_reviews_and_stray_messages_change_nothing(stream):
    stream.learn(["", "13812345678"])
    assert stream.step([b"ping from ops", b"", b"\1x"]).unreadable == 3
    assert stream.state == stream.topics == {}


def test_models_are_bounded_and_a_quiet_category_makes_room(monkeypatch):
    monkeypatch.setattr(categories, "MAX_MODELS", 2)
    monkeypatch.setattr(categories, "MAX_CANDIDATES", 10)
    stream = Stream(b"")

    def models():
        published = {topic.category for topic in stream.topics.values()}
        assert published == {key.split("/")[2] for key in stream.state if "/model/" in key}
        return published - {"other"}

    for name, reviews in (("a", 250), ("b", 300), ("c", 300)):
        stream.learn(planted(reviews), name)
    stream.learn(planted(3000), [f"shop {i}" for i in range(3000)])
    assert models() == {"a", "b"}
    assert len(stream.state["zh/progress/"]) < 500
    stream.learn(planted(600), "c")
    assert models() == {"b", "c"}
    assert stream.index.assign(documents(["电池"], "a"))[0][0].id >= 100


def test_a_new_category_keeps_its_own_words_and_none_of_the_bundles(bundle_topics):
    stream = Stream(bundle_topics)
    stream.learn(["壶盖 漏水:-1"] * 199, "kettle")
    stream.learn(["壶嘴 生锈:-1", "壶盖 漏水:-1"], "kettle")
    topics = [topic for topic in stream.topics.values() if topic.category == "kettle"]
    assert {word.word for topic in topics for word in topic.words} == {
        "壶盖",
        "漏水",
        "壶嘴",
        "生锈",
    }


def test_a_flood_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(token_bucket, "BURST", 100)
    stream = Stream(b"")
    assert stream.send(planted(250)).skipped == 150
    assert stream.step(seconds=5).learned == 100


def test_a_lasting_flood_is_learnt_at_a_bounded_rate(monkeypatch):
    monkeypatch.setattr(token_bucket, "BURST", 100)
    monkeypatch.setattr(token_bucket, "RATE", 20)
    stream, messages = Stream(b""), [v for _, v in to_messages(documents(planted(60), "phone"))]
    skipped = [stream.step(messages, seconds).skipped for seconds in (1, 1, 1, 0, 60)]
    assert skipped == [0, 0, 40, 60, 0]


def test_every_review_is_learnt_at_the_full_rate_in_few_updates():
    stream, messages = Stream(b""), [v for _, v in to_messages(documents(planted(300), "phone"))]
    updates = [stream.step(messages, seconds=0.1) for _ in range(100)]
    updates.append(stream.step(seconds=learner.MAX_WAIT))
    assert sum(update.learned for update in updates) == 30_000
    assert sum(bool(update.learned) for update in updates) <= 30_000 / learner.FULL_QUEUE + 1
    assert sum(storage.associations_key("zh") in update.snapshots for update in updates) == 2


def refreshed_implied_aspects(stream):
    snapshot = stream.state[storage.associations_key("zh")]
    return storage.unpack(snapshot, Associations).implied_by_opinion


def test_associations_are_refreshed_and_topics_outlast_a_swap():
    stream = Stream(b"", {"zh": Associations(implied_aspects={"价格": {"划算": 0.9}})})
    stream.learn(planted(300) + ["壶盖 松动:-1", "松动:-1"] * 20)
    swapped = TopicIndex(b"")
    swapped.updates_from(stream.index)
    implied = refreshed_implied_aspects(stream)
    assert (implied["松动"], implied["划算"]) == ("壶盖", "价格")
    assert swapped.assign(documents(["壶盖"])) == stream.index.assign(documents(["壶盖"])) != [[]]


def test_a_new_bundles_associations_replace_the_old_ones_and_the_streams_stay():
    stream = Stream(b"", {"zh": Associations(implied_aspects={"价格": {"划算": 0.9}})})
    stream.learn(planted(300) + ["壶盖 松动:-1", "松动:-1", "划算:1"] * 20)
    stream.bundle = b"", {"zh": Associations(implied_aspects={"物流": {"神速": 0.9}})}
    stream.restart()
    stream.step()
    implied = refreshed_implied_aspects(stream)
    assert (implied["松动"], implied["神速"], implied.get("划算")) == ("壶盖", "物流", None)
    stream.restart()
    assert not stream.step().snapshots


def test_the_starter_takes_in_a_defect_and_no_personal_details(analyzer):
    stream = Stream(analyzer.bundle.topics, analyzer.bundle.associations)

    def learn(*parts):
        reviews = [Review(text="，".join(text), category="phone") for text in product(*parts)]
        [batch] = analyzer.analyze_for_learning(reviews)[1]
        stream.step([value for _, value in to_messages(batch)])
        stream.step(seconds=5)

    contact = ["请联系13812345678", "邮箱zhangsan@example.com", "订单号SF1234567890123", "谢谢"]
    remarks = ["屏幕很清晰", "物流很快", "价格实惠", "拍照不错", "系统流畅"]
    learn(remarks, ["包装一般", "手感很好", "音质不错", "信号太差", "客服很热情"], contact * 2)
    names = {key: topic.words[0].word for key, topic in stream.topics.items()}
    when = ["用了一周", "才两个月", "昨天发现", "充了几次电", "刚过保修期"]
    learn(when, ["电池鼓包了", "后盖就鼓包"], ["很危险", "要求退货", "太差了", "不敢用了", "失望"])
    assert "鼓包" in stream.emerging()
    assert any("鼓包" in [word.word for word in topic.words] for topic in stream.topics.values())
    kept = [names[key] in [word.word for word in stream.topics[key].words] for key in names]
    assert all(kept)
    words = " ".join(storage.unpack_model(stream.state["zh/model/phone"]).words)
    assert not any(secret in words for secret in ("1381", "zhangsan", "example", "1234567890"))
