"""`uncertain`: the sentences that are most worth correcting, as a spreadsheet."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, say

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


@options.with_settings(**options.ANALYSIS, **options.FILE_INPUT)
def uncertain(
    settings: "Settings",
    files: options.Files,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.xlsx", help="A new file.")],
    count: Annotated[
        int, typer.Option("-n", metavar="N", min=1, max=10_000, help="How many sentences.")
    ] = 300,
) -> None:
    """Write the least certain sentences to a spreadsheet, for `train` to read once corrected."""
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.cli.writing import open_output
    from reviewpulse_train.data.sheet import write_sheet
    from reviewpulse_train.data.uncertain import least_certain

    if output.suffix.lower() != ".xlsx":
        raise ReviewPulseError(f"{output}: the name must end in .xlsx")
    if output.exists():
        raise ReviewPulseError(f"{output} already exists, and may hold corrections; use a new name")
    analyzer = settings.load_analyzer()
    with (
        ReviewFiles(files, settings, need_times=False) as reviews,
        open_output(output, files) as stream,
    ):
        sentences = least_certain(analyzer, reviews.batches(), count)
        if not sentences:
            raise ReviewPulseError("no sentences were found, so there is nothing to correct")
        write_sheet(sentences, analyzer.taxonomy, stream)
        say(
            f"wrote {counted(len(sentences), 'sentence')} to {output}; correct their rows, put yes "
            "under `checked`, and give the file to `train`"
        )
