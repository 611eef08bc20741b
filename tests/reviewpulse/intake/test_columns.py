"""Columns are chosen by names and contents, in the layouts of real exports."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from reviewpulse import Review
from reviewpulse.intake.files import ReviewReader
from reviewpulse.intake.options import InputOptions

LINES = (Path(__file__).parent / "layouts.txt").read_text("utf-8").splitlines()
LAYOUTS = dict(line.split(": ", 1) for line in LINES if not line.startswith("#"))

PARTS = ["screen", "battery", "lid", "strap", "cable", "box", "manual", "handle", "motor"]
VERDICTS = ["is far too weak", "broke after a week", "works very well", "looks cheap to me"]
CHINESE = ["屏幕很清晰", "续航太差", "物流很快", "包装破了", "客服不理人", "味道一般", "还会再买"]


def cell(kind, row, rng):
    product = row // 10 % 3
    time = datetime(2026, 8, 20, 9, 30) + timedelta(hours=29 * row)
    sentence = f"The {rng.choice(PARTS)} {rng.choice(VERDICTS)}"
    return {
        "text": f"{sentence}, and the {rng.choice(PARTS)} {rng.choice(VERDICTS)}.",
        "中文": "，".join(rng.sample(CHINESE, 3)),
        "追评": "" if row % 4 else "用了一周，" + rng.choice(CHINESE),
        "title": f"{rng.choice(['Nice', 'Poor', 'Odd', 'Solid', 'Weak'])} {PARTS[row % 9]}",
        "reply": f"Dear customer {row}, we are sorry to hear that, please write to our team soon.",
        "product": ["Aero Hair Dryer Pro 1800W with Diffuser", "Kettle One", "Desk Lamp"][product],
        "asin": f"B0TEST000{product}",
        "product_number": 5501 + product,
        "code": f"{rng.getrandbits(64):x}0",
        "number": 20_200_000_000 + 37 * row,
        "user_number": rng.randrange(10**7, 10**8),
        "row": row + 1,
        "person": f"{rng.choice(['Ann', 'Bo', 'Cy', 'Di'])} {chr(65 + row % 26)}.",
        "email": f"user{row}@example.com",
        "link": f"https://example.com/r/{row}",
        "stars": [5, 1, 4, 2, 3][row % 5],
        "wordy_stars": f"Rated {row % 5 + 1} out of 5 stars",
        "star_class": f"sml-str{row % 5 + 1}0",
        "count": rng.choice([0, 0, 0, 7, 31]),
        "vote": row % 2,
        "flag": row % 3 == 0,
        "price": f"{rng.random() * 5:.2f}",
        "time": time,
        "date": time.date(),
        "epoch": 1_790_000_000 + 3_600 * row,
        "spaced_date": f"{time:%m %d, %Y}",
        "wordy_date": f"{time:%B %d, %Y}",
        "relative": f"{row + 2} days ago",
        "version": f"5.{row % 3}.1",
        "country": ["US", "CA"][row % 2],
        "colour": ["Black", "White"][row % 2],
        "option": ["颜色分类:白色", "颜色分类:黑色;尺码:L"][row % 2],
        "category": "Kitchen",
        "shop": ["North Street Store", "Harbour Store", "Hill Store"][product],
        "label": ["Normal", "Not Recommended"][row % 2],
        "sentiment": ["Positive", "Negative"][row % 2],
    }[kind]


@pytest.mark.parametrize("rows", [4, 60])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_real_layout(tmp_path, name, rows):
    header, kinds, expected = [], [], {}
    for column in LAYOUTS[name].split(", "):
        key, _, rest = column.partition("=")
        kind, _, fields = rest.partition(">")
        header.append(key)
        kinds.append(kind)
        for field in filter(None, fields.split("+")):
            expected.setdefault(field, set()).add(key)
    rng = random.Random(name)
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as out:
        csv.writer(out).writerows(
            [header, *([cell(kind, row, rng) for kind in kinds] for row in range(rows))]
        )
    reader = ReviewReader(InputOptions())
    reviews = list(reader.reviews(tmp_path / "a.csv"))
    assert all(isinstance(review, Review) for review in reviews), reviews[0]
    taken = {field.rpartition(".")[2]: set(keys) for field, keys in reader.decoder.columns.items()}
    assert taken == expected
    assert len({review.id for review in reviews}) == rows


def test_a_usual_name_holds_the_text_even_if_its_few_reviews_look_like_codes(tmp_path):
    (path := tmp_path / "a.csv").write_text("sku,评论\na,100fen\nb,No.1\n", "utf-8")
    reviews = ReviewReader(InputOptions()).reviews(path)
    assert [review.text for review in reviews] == ["100fen", "No.1"]
