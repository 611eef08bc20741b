"""A report for a person at a terminal. Review text only ever goes into rich's `Text`."""

from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from reviewpulse.reporting.records import Comparison, Quote, Report
from reviewpulse.reporting.wording import ARROWS, Wording, percent
from reviewpulse_stream.cli.view import plain

_STYLES = {"higher": "bold red", "lower": "green"}
_DANGERS = _PRAISED = 3
_SIDE_WIDTH = 14


def show_report(console: Console, report: Report, top: int) -> None:
    say = Wording(report)
    facts = [say.dates(report.period), say.reviews(report.reviews)]
    if report.rating is not None:
        facts.append(f"{say('mean_rating')} {report.rating:.2f}")
    console.print(plain(say.scope(), "bold"), plain(" · ".join(facts), "dim"), "", sep="\n")
    show_problems(console, report, top)
    if report.comparison:
        console.print(plain(say("comparison", say.term(report.comparison.by)), "bold"))
        _show_sides(console, say, report.comparison, top)

    console.print(Text(say("dangers"), "bold red" if report.dangers.reviews else "bold"))
    lines = [plain(say.dangers())]
    if len(report.dangers.products) > 1:
        worst = list(report.dangers.products.items())[:_DANGERS]
        lines += [plain(f"{say.value('product', product)}: {count:,}") for product, count in worst]
    for one in report.dangers.newest[:_DANGERS]:
        lines.append(_quote(one.quote, "red") + plain(f"  {say.day(one.quote.timestamp)}", "dim"))
    console.print(Padding(Text("\n").join(lines), (0, 0, 1, 3), expand=False))

    if report.praise:
        console.print(Text(say("praise"), "bold"))
        table = Table.grid(Column(no_wrap=True), Column(no_wrap=True), padding=(0, 2))
        for each in report.praise[:_PRAISED]:
            quotes = [_quote(quote, "green") for quote in each.quotes[:1]]
            table.add_row(plain(say.group(each.group), "cyan"), percent(each.share), *quotes)
        console.print(Padding(table, (0, 0, 0, 3), expand=False))


def show_problems(console: Console, report: Report, top: int) -> None:
    say = Wording(report)
    console.print(Text(say("problems" if report.problems else "no_problems"), "bold"))
    table = Table.grid(Column(justify="right", style="dim", min_width=2), padding=(0, 1))
    for rank, problem in enumerate(report.problems[:top], 1):
        name = plain(say.name(problem), "bold cyan")
        counts = f"  {say.reviews(problem.reviews)}, {percent(problem.share)}"
        cluster = f"  {problem.id}" if problem.source == "cluster" else ""
        table.add_row(str(rank), Text.assemble(name, counts, (cluster, "dim")))
        style = _STYLES.get(problem.change.verdict if problem.change else "", "dim")
        facts = [plain(say.change(problem), style), plain(say.cost(problem))]
        lines = [Text(" · ").join(filter(None, facts)), plain(say.segment(problem), "yellow")]
        for line in filter(None, lines + [_quote(quote, "red") for quote in problem.quotes[:1]]):
            table.add_row("", line)
    if rest := report.problems[top:]:
        table.add_row("", Text(f"… {say('more_problems', len(rest))}", "dim"))
    console.print(table, Text(f"{say.coverage()} {say.compared()}", "dim"), "", sep="\n")


def _show_sides(console: Console, say: Wording, comparison: Comparison, top: int) -> None:
    sides = comparison.first(max(2, (console.width - 30) // _SIDE_WIDTH))
    headings = [plain(say.value(comparison.by, side.value)) for side in sides]
    columns = [Column(heading, justify="right", overflow="fold") for heading in headings]
    table = Table("", *columns, box=None, header_style="dim")
    table.add_row(say("reviews"), *(f"{side.reviews:,}" for side in sides))
    if say.report.rating is not None:
        ratings = ("" if side.rating is None else f"{side.rating:.2f}" for side in sides)
        table.add_row(say("mean_rating"), *ratings)
    for problem in say.report.problems[:top]:
        cells = []
        for side in sides:
            count, verdict = side.problems.get(problem.id, 0), side.verdicts.get(problem.id, "")
            share = f"{ARROWS.get(verdict, '')} {percent(count / side.reviews)}"
            cells.append(Text.assemble((share, _STYLES.get(verdict, "")), (f" {count:,}", "dim")))
        table.add_row(plain(say.name(problem), "cyan"), *cells)
    console.print(table, Text(say.differs(len(sides)), "dim"), "", sep="\n")


def _quote(quote: Quote, colour: str) -> Text:
    text = plain(quote.text)
    text.stylize(colour, *quote.span)
    return Text.assemble(("> ", "dim"), text)
