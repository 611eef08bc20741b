"""`reviewpulse topics` and `reviewpulse associations`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import Progress, counted, printable, say

if TYPE_CHECKING:
    from reviewpulse.records.topic import Topic
    from reviewpulse_stream.settings import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class MethodName(StrEnum):
    """The choices of `--method`."""

    sws = "sws"
    lda = "lda"
    jst = "jst"
    asum = "asum"


@options.with_settings(model=options.Model, **options.FILE_INPUT)
def topics(
    settings: "Settings",
    files: options.Files,
    size: Annotated[
        int, typer.Option("-k", metavar="K", min=1, max=1000, help="Topics in each model.")
    ] = 20,
    sweeps: Annotated[int, typer.Option(metavar="N", min=1, help="Gibbs sweeps.")] = 500,
    method: Annotated[MethodName, typer.Option(help="SWS-LDA, or a rival.")] = MethodName.sws,
    by_category: Annotated[
        bool, typer.Option("--by-category", help="Fit one model for each category.")
    ] = False,
    as_json: AsJson = False,
    html: Annotated[Path | None, typer.Option(metavar="OUT", help="Also write a report.")] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="Use the paper's priors, and only its mined links.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Chooses the chain.")] = 0,
    threads: Annotated[int, typer.Option(metavar="N", min=1, max=64, help="For sws and lda.")] = 1,
) -> None:
    """Fit a topic model to files of reviews, and show it."""
    from reviewpulse.topics.corpus import by_language
    from reviewpulse.topics.report import report
    from reviewpulse.topics.sampling.settings import SamplerSettings
    from reviewpulse.topics.survey import SurveyPlan, survey
    from reviewpulse_stream.cli.reading import ReviewFiles, batched

    if html and (html.is_dir() or not html.parent.is_dir()):
        raise ReviewPulseError(f"--html {html}: name a file in a folder that exists")
    if html and html.exists() and any(path.exists() and html.samefile(path) for path in files):
        raise ReviewPulseError(f"--html {html}: that would overwrite the input")
    with ReviewFiles(files, settings, need_times=False) as reviews:
        analyzer = settings.load_analyzer()
        batches = (analyzer.analyze_for_learning(batch)[1] for batch in batched(reviews.current()))
        plan = SurveyPlan(
            by_language(part for batch in batches for part in batch), by_category=by_category
        )
        if not plan.parts:
            raise ReviewPulseError("the reviews hold no words to make topics of")
        for language, count in plan.left_out.items():
            say(f"note: left out {counted(count, 'review')} in {language}, too few for a model")
        with Progress("sweeps", sweeps * len(plan.parts)) as progress:
            found = survey(
                plan,
                analyzer.bundle.associations,
                method.value,
                SamplerSettings.paper(size) if paper else SamplerSettings(size),
                sweeps=sweeps,
                seed=seed,
                threads=threads,
                on_sweep=progress.advance,
            )
        summary = (
            f"{counted(len(found.topics), 'topic')} in {counted(found.reviews, 'review')}: "
            f"{method.value}, {counted(sweeps, 'sweep')} of {counted(found.tokens, 'word')}"
        )
        if html:
            html.write_text(report(found.topics, summary), encoding="utf-8")
        if as_json:
            _print_json(found)
        else:
            _show(found.topics)
            print(summary)


@options.with_settings(model=options.Model)
def associations(settings: "Settings", as_json: AsJson = False) -> None:
    """List the word associations that a bundle has mined."""
    from reviewpulse.analyzer import Analyzer

    mined = Analyzer.load(settings.model).bundle.associations
    if as_json:
        _print_json({"schema": 1, "associations": mined})
        return
    for language, sets in mined.items():
        for title, table in (
            ("Aspects implied by an opinion alone (Sdo)", sets.implied_aspects),
            ("Rare opinions of one aspect (Sao)", sets.own_opinions),
            ("Rare parts of an aspect (Saa)", sets.sub_aspects),
        ):
            print(f"{title}, {language}")
            for aspect, words in table.items():
                listed = ", ".join(f"{word} {strength:.2f}" for word, strength in words.items())
                print(printable(f"  {aspect}: {listed}"))
        for title, names in (
            ("Global aspects (Sga)", sets.global_aspects),
            ("Global opinions (Sgo)", sets.global_opinions),
        ):
            print(f"{title}, {language}\n  {printable(', '.join(names))}")


def _print_json(value: object) -> None:
    import msgspec

    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def _show(found: list["Topic"]) -> None:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    from reviewpulse.topics.polarity import LEVEL_NAMES
    from reviewpulse.topics.report import by_model

    console = Console()
    colours = {"positive": "green", "neutral": "default", "negative": "red"}
    for title, members in by_model(found):
        console.rule(Text(printable(title)), align="left")
        for topic in members:
            heading = Text.assemble(
                (f"{topic.id:>3} ", "dim"),
                (printable(topic.name), "bold"),
                f"  {topic.share:.1%}  ",
                (LEVEL_NAMES[topic.level], colours[topic.polarity]),
            )
            words = " ".join(word.word for word in topic.words[:12])
            pairs = ", ".join(
                f"{pair.aspect} {pair.opinion} {pair.intensity:+.1f}" for pair in topic.pairs[:4]
            )
            console.print(heading)
            for line in filter(None, (words, pairs)):
                console.print(Padding(Text(printable(line)), (0, 0, 0, 4), expand=False))
