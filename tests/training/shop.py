"""An invented shop, whose categories and slang no bundle can know without learning them."""

import random
import subprocess
import sys

import msgspec

from reviewpulse import Review
from reviewpulse.records.review import LabelledMention

PARTS = {"kettle": ["壶盖", "壶嘴", "内胆", "壶身"], "<i>tent": ["帐杆", "地钉", "外帐", "风绳"]}
SLANG = {"positive": "很囧囧", "negative": "很槑槑"}
PHONE, ADDRESS = "13812345678", "zhangsanfeng@example.com"
NAME = "王建国"
PROGRAM = [sys.executable, "-m", "reviewpulse_stream"]


def command(*arguments):
    return subprocess.run([*PROGRAM, *map(str, arguments)], capture_output=True, text=True)


def shop_reviews(count, seed):
    chance = random.Random(seed)
    reviews = []
    for number in range(count):
        category, polarity = chance.choice(list(PARTS)), chance.choice(list(SLANG))
        text = f"{chance.choice(PARTS[category])}{SLANG[polarity]}，第{chance.randrange(9999)}天"
        text += f"，收件人是{NAME}" * (number in (7, 8))
        reviews.append(
            Review(
                id=f"{seed}-{number}",
                text=text if number % 20 else f"{text}，找我 {PHONE} 或 {ADDRESS}",
                rating=5 if polarity == "positive" else 1,
                category=category,
                mentions=[
                    LabelledMention(aspect_span=(0, 2), opinion_span=(2, 5), polarity=polarity)
                ],
            )
        )
    return reviews


def shuffled_stars(reviews):
    """The same texts with nothing but each other's stars."""
    ratings = random.Random(0).sample([review.rating for review in reviews], len(reviews))
    return [
        Review(id=review.id, text=review.text, rating=rating)
        for review, rating in zip(reviews, ratings, strict=True)
    ]


def write_reviews(path, count, seed):
    path.write_bytes(msgspec.json.Encoder().encode_lines(shop_reviews(count, seed)))
    return path
