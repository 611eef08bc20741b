"""Topics as a page of HTML that loads nothing and runs nothing."""

from collections.abc import Iterable
from html import escape
from itertools import groupby

from reviewpulse.records.topic import Topic, TopicWord
from reviewpulse.topics.polarity import LEVEL_NAMES

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>ReviewPulse topics</title>
<style>
:root {{ color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }}
body {{ max-width: 76rem; margin: 2rem auto; padding: 0 1rem }}
table {{ border-collapse: collapse; width: 100% }}
th, td {{ padding: .5rem; text-align: left; vertical-align: top; border-top: 1px solid #8884 }}
td:nth-child(-n+3), span {{ white-space: nowrap }}
small {{ opacity: .7 }}
meter {{ display: block; width: 6rem }}
.positive {{ color: light-dark(#11683a, #6fd79b) }}
.negative {{ color: light-dark(#b3261e, #ff9a90) }}
</style>
<h1>Topics</h1>
<p>{summary}</p>
{tables}
</html>
"""
_HEADINGS = ("Topic", "Share", "Polarity", "Aspects", "Opinions", "Pairs")


def report(topics: list[Topic], summary: str) -> str:
    return _PAGE.format(summary=escape(summary), tables=tables(topics))


def tables(topics: list[Topic]) -> str:
    """A heading and a table for each model."""
    head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
    return "\n".join(
        f"<h2>{escape(title)}</h2>\n<table><tr>{head}</tr>\n{''.join(map(_row, members))}</table>"
        for title, members in by_model(topics)
    )


def by_model(topics: list[Topic]) -> Iterable[tuple[str, list[Topic]]]:
    """Each model's title, and its topics from the largest to the smallest."""
    for title, members in groupby(topics, lambda topic: f"{topic.category} ({topic.language})"):
        yield title, sorted(members, key=lambda topic: -topic.share)


def _row(topic: Topic) -> str:
    pairs = ", ".join(
        f'<span class="{"negative" if pair.intensity < 0 else "positive"}">'
        f"{escape(pair.aspect)} {escape(pair.opinion)} <small>{pair.intensity:+.1f}</small></span>"
        for pair in topic.pairs[:6]
    )
    cells = (
        f"<small>{topic.id}</small> <b>{escape(topic.name)}</b>",
        f"{topic.share:.1%}",
        f'<span class="{topic.polarity}">{LEVEL_NAMES[topic.level]}</span>'
        f'<meter value="{topic.membership}"></meter>'
        f"<small>level {topic.level}, relative {topic.relative_level}</small>",
        _words(topic.aspects),
        _words(topic.opinions),
        pairs,
    )
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"


def _words(words: list[TopicWord]) -> str:
    return escape(", ".join(word.word for word in words))
