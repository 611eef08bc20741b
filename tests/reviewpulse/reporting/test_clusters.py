"""Clusters and quotes, with the starter's own vectors."""

import pytest

from reviewpulse import Analyzer, Mention, Result
from reviewpulse.reporting.filling import StoreFiller
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from tests.reviewpulse.reporting.made_up import NOW, review

COMPLAINTS = {
    "blank_screen": ["屏幕一直黑屏", "今天天气不好", "开机就黑屏了", "突然黑屏了"],
    None: [
        *("又黑屏了", "黑屏进不去", "怎么老是黑屏"),
        *("服务太差了", "服务很差", "服务真差", "please fix it", "please fix", "fix it please"),
        "but the language pack will not load",
        "the language pack does not load",
        "cannot load my language pack",
        "my language pack never loads",
    ],
}


@pytest.fixture(scope="module")
def problems():
    """Each text is one complaint, filed as `COMPLAINTS` says."""
    analyzer, reviews, results = Analyzer.load(), [], []
    for problem, texts in COMPLAINTS.items():
        for text in texts:
            reviews.append(one := review(len(reviews), text))
            said = Mention(None, None, text, (0, len(text)), "screen", "negative", -1, 1, problem)
            results.append(Result(id=one.id, timestamp=one.timestamp, mentions=[said], model="m"))
    with ReviewStore.temporary() as store:
        filler = StoreFiller(store, NOW)
        filler.add(filler.versions(reviews, results, analyzer))
        filler.flush()
        with store.reading() as ask:
            return build_report(ask, Selection(), analyzer.taxonomy).problems


def test_a_cluster_is_listed_unless_it_is_vague_or_repeats_an_entry(problems):
    assert [(p.source, p.reviews) for p in problems] == [("catalogue", 4), ("cluster", 4)]
    assert "language pack" in problems[1].name and not problems[1].name.startswith("but")


def test_a_misfiled_complaint_is_not_quoted(problems):
    assert ["黑屏" in quote.text for quote in problems[0].quotes] == [True] * 3
