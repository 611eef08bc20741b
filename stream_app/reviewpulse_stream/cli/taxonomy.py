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
    """Print the default groups and problems, to edit and pass to --taxonomy."""
    from reviewpulse.aspects.taxonomy_file import DEFAULT_TAXONOMY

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
    """List the commonest aspects that no group lists, and suggest a group for each."""
    from rich.cells import set_cell_size

    from reviewpulse.unknown import UnknownAspects
    from reviewpulse_stream.cli.reading import ReviewFiles, batched

    with ReviewFiles(files, settings, need_times=False) as reviews:
        aspects = UnknownAspects(settings.load_analyzer())
        for batch in batched(reviews.current()):
            aspects.add(batch)
        found = aspects.commonest(top)
        if not found:
            say("Every aspect is in a group.")
            return
        print(f"{'aspect':<24} {'mentions':>8}  {'suggested group and problem':<34} said of it")
        for each in found:
            aspect, said = set_cell_size(each.aspect, 24), ", ".join(each.opinions)
            suggestion = f"{each.group or '-'} {each.problem or ''}"
            print(printable(f"{aspect} {each.mentions:>8,}  {suggestion:<34} {said}"))
