"""`uncertain`: the mentions that are most worth correcting, as a spreadsheet."""

from pathlib import Path
from typing import Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, say


def uncertain(
    files: options.Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.xlsx", help="A new file.")],
    count: Annotated[
        int, typer.Option("-n", metavar="N", min=1, max=10_000, help="How many sentences.")
    ] = 300,
    model: options.Model = None,
    fields: options.Fields = None,
    encoding: options.Encoding = None,
    time_format: options.TimeFormat = None,
    config: options.Config = None,
) -> None:
    """Write the least certain mentions to a spreadsheet, for `train` to read once corrected."""
    from reviewpulse.analyzer import Analyzer
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.cli.writing import open_output
    from reviewpulse_train.data.uncertain import least_certain, write_sheet

    if output.suffix.lower() != ".xlsx":
        raise ReviewPulseError(f"{output}: the name must end in .xlsx")
    if output.exists():
        raise ReviewPulseError(f"{output} already exists, and may hold corrections; use a new name")
    settings = options.settings_from(
        config, fields, model=model, encoding=encoding, time_format=time_format
    )
    analyzer = Analyzer.load(settings.model, settings.taxonomy)
    with (
        ReviewFiles(files, settings, need_times=False) as reviews,
        open_output(output, files) as stream,
    ):
        sentences = least_certain(analyzer, reviews.batches(), count)
        if not sentences:
            raise ReviewPulseError("no mentions were found, so there is nothing to correct")
        write_sheet(sentences, stream)
        say(
            f"wrote {counted(len(sentences), 'sentence')} to {output}; correct their rows, put yes "
            "under `checked`, and give the file to `train`"
        )
