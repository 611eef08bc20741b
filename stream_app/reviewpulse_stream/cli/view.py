"""A review and its result, for a person at a terminal.

Review text only ever goes into rich's `Text`, which reads no markup.
"""

from collections.abc import Iterable

from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from reviewpulse.records.result import OTHER, Mention, Result
from reviewpulse.records.review import Polarity, Review
from reviewpulse_stream.cli.output import printable

COLOURS: dict[Polarity, str] = {"positive": "green", "neutral": "yellow", "negative": "red"}
_SIGNS: dict[Polarity, str] = {"positive": "+", "neutral": "=", "negative": "-"}
_SHOWN_CHARACTERS = 2_000
_SHOWN_MENTIONS = 40
_BAR = 5


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def highlighted(text: str, mentions: list[Mention]) -> Text:
    """The text with its aspects underlined, and its opinions in their polarity's colour."""
    shown = plain(text[:_SHOWN_CHARACTERS])
    for mention in mentions:
        shown.stylize(COLOURS[mention.polarity], *mention.opinion_span)
        if mention.aspect_span:
            shown.stylize("bold underline", *mention.aspect_span)
    if len(text) > _SHOWN_CHARACTERS:
        shown.append(f" … {len(text) - _SHOWN_CHARACTERS:,} more characters", "dim")
    return shown


def show_results(console: Console, pairs: Iterable[tuple[Review, Result]]) -> None:
    for review, result in pairs:
        console.print(_headline(result), _details(review, result))


def _details(review: Review, result: Result) -> Padding:
    body: list[RenderableType] = [highlighted(review.text, result.mentions)] if review.text else []
    if result.mentions:
        body.append(_mentions(result.mentions[:_SHOWN_MENTIONS]))
    if len(result.mentions) > _SHOWN_MENTIONS:
        body.append(Text(f"… {len(result.mentions) - _SHOWN_MENTIONS:,} more mentions", "dim"))
    return Padding(Group(*body), (0, 0, 1, 2), expand=False)


def _headline(result: Result) -> Text:
    line = Text()
    if sentiment := result.sentiment:
        colour = COLOURS[sentiment.label]
        line.append(f"● {sentiment.label} {sentiment.score:+.2f}  ", f"bold {colour}")
        line.append("★" * sentiment.stars + "☆" * (5 - sentiment.stars), "yellow")
    else:
        line.append("○ not scored", "bold")
    category = None if result.grouping_category == OTHER else result.grouping_category
    danger = f"{result.danger.severity}: {result.danger.kind}" if result.danger else None
    details = [*result.flags, danger, category, result.product_id, result.id]
    return line + plain("  " + " · ".join(filter(None, details)), "dim")


def _mentions(mentions: list[Mention]) -> Table:
    table = Table.grid(padding=(0, 2))
    for mention in mentions:
        colour = COLOURS[mention.polarity]
        filled = max(1, round(abs(mention.intensity) * _BAR))
        aspect = mention.aspect or ""
        table.add_row(
            Text.assemble(
                (f"{_SIGNS[mention.polarity]} {'━' * filled}", colour),
                ("─" * (_BAR - filled), "dim"),
            ),
            plain(" · ".join(filter(None, [mention.group, mention.problem])), "cyan"),
            plain(aspect, "bold")
            if mention.aspect_span
            else plain(aspect and f"({aspect})", "dim"),
            plain(mention.opinion, colour),
        )
    return table
