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
body {{ max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
section {{ display: grid; gap: 1rem;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 22rem), 1fr)) }}
article {{ padding: .75rem 1rem; border: 1px solid #8884; border-radius: .75rem }}
h3, article p {{ margin: .25rem 0 }}
small {{ opacity: .7 }}
.positive {{ color: light-dark(#11683a, #6fd79b) }}
.negative {{ color: light-dark(#b3261e, #ff9a90) }}
</style>
<h1>Topics</h1>
<p>{summary}</p>
<p><small>A topic is a set of words that are used together. Its share is of the reviews, each
divided among its topics. Its tone goes by how many of its opinions are positive, where strong ones
count more. A pair's number runs from -1, a strong complaint, to +1, strong praise.</small></p>
{sections}
</html>
"""


def report(topics: list[Topic], summary: str) -> str:
    return _PAGE.format(summary=escape(summary), sections=sections(topics))


def sections(topics: list[Topic]) -> str:
    """A heading for each model, and a card for each of its topics."""
    return "\n".join(
        f"<h2>{escape(title)}</h2>\n<section>\n{''.join(map(_card, members))}</section>"
        for title, members in by_model(topics)
    )


def by_model(topics: list[Topic]) -> Iterable[tuple[str, list[Topic]]]:
    """Each model's title, and its topics from the largest to the smallest."""
    for title, members in groupby(topics, lambda topic: f"{topic.category} ({topic.language})"):
        yield title, sorted(members, key=lambda topic: -topic.share)


def _card(topic: Topic) -> str:
    pairs = ", ".join(
        f'<span class="{"negative" if pair.intensity < 0 else "positive"}">'
        f"{escape(pair.aspect)} {escape(pair.opinion)} <small>{pair.intensity:+.1f}</small></span>"
        for pair in topic.pairs[:6]
    )
    lines = {"Aspects": _words(topic.aspects), "Opinions": _words(topic.opinions), "Pairs": pairs}
    return (
        f"<article><h3><small>{topic.id}</small> {escape(topic.name)}</h3>"
        f'<p>{topic.share:.1%} of reviews · <b class="{topic.polarity}">{LEVEL_NAMES[topic.level]}'
        f"</b> <small>({topic.membership:.0%} of its opinions are positive)</small></p>"
        + "".join(f"<p><small>{name}</small> {line}</p>" for name, line in lines.items() if line)
        + "</article>\n"
    )


def _words(words: list[TopicWord]) -> str:
    return escape(", ".join(word.word for word in words))
