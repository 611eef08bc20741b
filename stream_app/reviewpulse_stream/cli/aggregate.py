"""`aggregate`: files to the aggregates, or the alerts, that the stream would publish."""

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, say

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


WindowMinutes = Annotated[
    int | None, typer.Option(metavar="N", help="The length of a window, in place of 60.")
]
Alerts = Annotated[
    bool, typer.Option("--alerts", help="Give the alerts that the stream would have published.")
]
Counts = Annotated[
    bool,
    typer.Option("--counts", help="Give the reviews, ratings and problems, in place of votes."),
]


@options.with_settings(window_minutes=WindowMinutes, **options.ANALYSIS, **options.FILE_INPUT)
def aggregate(
    settings: "Settings",
    files: options.Files,
    alerts: Alerts = False,
    counts: Counts = False,
    output: options.Output = None,
) -> None:
    """Count the votes in files by product, aspect and window, or find their alerts.

    Needs no broker, and takes any dates. Writes JSON Lines to a pipe or file, and a summary to
    a terminal.
    """
    import msgspec

    from reviewpulse.alerts.replay import AlertReplay
    from reviewpulse.counting.aggregator import Aggregator
    from reviewpulse.counting.excerpts import complaint_words
    from reviewpulse.counting.versions import FUTURE
    from reviewpulse.records.aggregate import Aggregate, Counts
    from reviewpulse.records.alert import Alert
    from reviewpulse.records.result import Result
    from reviewpulse.records.review import Review
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.cli.writing import TABLES, file_kind, open_output, to_terminal

    if alerts and counts:
        raise typer.BadParameter("give either --alerts or --counts")
    with ReviewFiles(files, settings) as reviews, open_output(output, files) as stream:
        analyzer = settings.load_analyzer()
        aggregator = Aggregator(settings.window_minutes)
        replay = AlertReplay(settings.false_alerts_per_million, taxonomy=analyzer.taxonomy)
        future = undated = 0

        def analyse(batch: list[Review]) -> tuple[list[Result], list[Sequence[str]]]:
            results, documents = analyzer.analyze_for_learning(batch)
            return results, complaint_words(results, documents) if alerts else []

        for batch, (results, words) in reviews.analysed(analyzer, analyse):
            if alerts:
                replay.add(batch, results, words)
            else:
                aggregator.add(batch, results)
            future += sum(FUTURE in result.flags for result in results)
            undated += sum(review.timestamp is None and not review.deleted for review in batch)
        if future:
            say(f"note: left out {counted(future, 'review')} dated in the future")
        if undated:
            place = "at the present time" if alerts else "in the current window"
            say(f"note: put {counted(undated, 'review')} without a timestamp {place}")

        if to_terminal(output) and not counts:
            from rich.console import Console

            from reviewpulse_stream.cli import summary

            if alerts:
                summary.show_alerts(Console(), list(replay.alerts()))
            else:
                summary.show_summary(Console(), aggregator.aggregates())
            what = "alert" if alerts else "aggregate"
            say(f"For every {what} as JSON Lines, use -o FILE or a pipe.")
        else:
            found = aggregator.counts() if counts else aggregator.aggregates()
            records = replay.alerts() if alerts else found
            batches = iter(lambda: list(islice(records, 1_000)), [])
            if file_kind(output) in TABLES:
                from reviewpulse.tables import record_table, write_tables

                kind = Alert if alerts else Counts if counts else Aggregate
                name = "alerts" if alerts else "counts" if counts else "aggregates"
                tables = (record_table(each, kind) for each in batches)
                write_tables(stream, file_kind(output), name, record_table([], kind).schema, tables)
            else:
                stream.writelines(map(msgspec.json.Encoder().encode_lines, batches))
