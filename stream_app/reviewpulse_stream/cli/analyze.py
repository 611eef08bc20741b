"""`analyze`: files to results, with no broker."""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse_stream.cli import options

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer
    from reviewpulse_stream.settings import Settings

Analysed = Callable[["Analyzer", Callable[[list[Review]], Any]], Iterable[tuple[list[Review], Any]]]
"""Gives each batch of the input with what a function makes of it."""


@options.with_settings(**options.ANALYSIS, **options.FILE_INPUT)
def analyze(
    settings: "Settings",
    files: options.OptionalFiles = None,
    texts: Annotated[
        list[str] | None,
        typer.Option("--text", metavar="TEXT", help="A review, in place of files. Repeatable."),
    ] = None,
    output: options.Output = None,
) -> None:
    """Find the aspects and sentiment of each review in files.

    Writes JSON Lines in input order to a pipe or file, and a readable view to a terminal.
    A .csv, .xlsx or .parquet file gets one row for each mention.
    """
    from reviewpulse.intake.values import read_text
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.cli.writing import to_terminal

    if bool(texts) == bool(files):
        raise typer.BadParameter("give either FILE... (- for standard input) or --text")
    if texts:
        if any(text.encode(errors="replace").decode() != text for text in texts):
            raise ReviewPulseError(f"--text is not valid {sys.getfilesystemencoding()} text")
        batch = [Review(text=read_text(text)) for text in texts]
        _write(lambda _, work: [(batch, work(batch))], settings, output, [])
    elif files:
        progress = not to_terminal(output)
        with ReviewFiles(files, settings, progress=progress, need_times=False) as reviews:
            _write(reviews.analysed, settings, output, files)


def _write(
    analysed: Analysed, settings: "Settings", output: Path | None, inputs: list[Path]
) -> None:
    import msgspec

    from reviewpulse_stream.cli.writing import TABLES, file_kind, open_output, to_terminal

    with open_output(output, inputs) as stream:
        analyzer = settings.load_analyzer()
        if to_terminal(output):
            from rich.console import Console

            from reviewpulse_stream.cli.view import show_results

            for batch, results in analysed(analyzer, analyzer.analyze):
                show_results(Console(), zip(batch, results, strict=True))
        elif file_kind(output) in TABLES:
            from reviewpulse.tables import mention_table, write_tables

            attributes = settings.attribute_names()

            def tables() -> Iterator[Any]:
                first = 1
                for batch, results in analysed(analyzer, analyzer.analyze):
                    yield mention_table(batch, results, attributes, first)
                    first += len(batch)

            schema = mention_table([], [], attributes, 1).schema
            write_tables(stream, file_kind(output), "mentions", schema, tables())
        else:
            encode = msgspec.json.Encoder().encode_lines
            for _, lines in analysed(analyzer, lambda batch: encode(analyzer.analyze(batch))):
                stream.write(lines)
                stream.flush()
