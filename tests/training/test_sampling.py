import random
from datetime import UTC, datetime

import msgspec
import pytest

from reviewpulse import Review
from reviewpulse_stream.cli.training_data import from_files
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.sampling import ReviewSample
from tests.training.shop import write_reviews


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("limit", [20, 1000])
def test_only_last_versions_are_kept_whatever_their_order(seed, limit):
    chance, records, last = random.Random(seed), [], {}
    for second in range(600):
        name = f"r{chance.randrange(150)}"
        time = datetime.fromtimestamp(1_700_000_000 + second, UTC)
        last[name] = Review(
            id=name, text=str(second), updated_at=time, deleted=chance.random() < 0.2
        )
        records += [last[name]] * chance.choice([1, 2])
    samples = []
    for _ in range(2):
        sample = ReviewSample(limit)
        for review in chance.sample(records, len(records)):
            sample.add(review, chance.randrange(4), chance.randrange(1000))
        samples.append(sample.reviews())
    alive = [review for review in last.values() if not review.deleted]
    assert samples[0] == samples[1] and all(review in alive for review in samples[0])
    assert len(samples[0]) == len(alive) if sample.is_whole else 10 < len(samples[0]) <= limit


def test_long_reviews_make_a_smaller_sample():
    sample = ReviewSample(1000)
    for number in range(1000):
        sample.add(Review(id=str(number), text="长" * 50_000))
    assert len(sample.reviews()) == 19


def test_a_follow_up_stands_beside_its_review_and_goes_with_it():
    sample = ReviewSample(10)
    sample.add(Review(id="a", text="好"))
    sample.add(Review(id="a", text="坏了", follow_up=True))
    assert [review.text for review in sample.reviews()] == ["好", "坏了"]
    sample.add(Review(id="a", text="", deleted=True))
    assert sample.reviews() == []


def test_reviews_with_mentions_are_not_sampled_away(tmp_path):
    plain = [Review(id=str(number), text=f"好{number}", rating=5) for number in range(3000)]
    plain.append(Review(id="0-3", text="", deleted=True))
    (tmp_path / "b.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(plain))
    files = [write_reviews(tmp_path / "a.jsonl", 60, 0), tmp_path / "b.jsonl"]
    reviews, _ = from_files(files, Settings(), 5, 100)
    assert sum(review.mentions is not None for review in reviews) == 59
    assert 150 < len(reviews) < 160
