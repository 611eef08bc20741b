"""`taxonomy` and `unknown`: start your own aspect groups, and see what they lack."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import printable, say

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


def taxonomy(
    active: Annotated[
        bool, typer.Option("--active", help="Print those that the workers use instead.")
    ] = False,
    broker: options.Broker = None,
    store: options.Store = None,
    config: options.Config = None,
) -> None:
    """Print the default aspect groups, to edit and pass to --taxonomy."""
    from reviewpulse.aspects.taxonomy import DEFAULT_TAXONOMY

    source = DEFAULT_TAXONOMY.read_bytes()
    if active or broker or store:
        from reviewpulse_stream.releases.publishing import find_active

        settings = options.settings_from(config, broker=broker, store=store)
        source = find_active(settings).bundle.taxonomy(settings.taxonomy).source
    typer.echo(source, nl=False)


@options.with_settings(**options.ANALYSIS, **options.FILE_INPUT)
def unknown(
    settings: "Settings",
    files: options.Files,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 30,
) -> None:
    """List the commonest aspects that are in no group, and suggest a group for each."""
    from rich.cells import set_cell_size

    from reviewpulse.analyzer import Analyzer
    from reviewpulse.aspects.unknown import UnknownAspects
    from reviewpulse_stream.cli.reading import ReviewFiles, batched

    with ReviewFiles(files, settings, need_times=False) as reviews:
        analyzer, aspects = Analyzer.load(settings.model, settings.taxonomy), UnknownAspects()
        for batch in batched(reviews.current()):
            aspects.add(analyzer.analyze(batch))
        found = aspects.commonest(top, analyzer.taxonomy)
        if not found:
            say("Every aspect is in a group.")
            return
        print(f"{'aspect':<24} {'mentions':>8}  {'suggested group':<16} said of it")
        for each in found:
            aspect, said = set_cell_size(each.aspect, 24), ", ".join(each.opinions)
            print(printable(f"{aspect} {each.mentions:>8,}  {each.group or '-':<16} {said}"))
