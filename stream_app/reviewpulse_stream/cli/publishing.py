"""`publish`, `rollback` and `history`: which bundle the workers serve."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import printable, say
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from reviewpulse.records.model import Release
    from reviewpulse_stream.settings import Settings

REFUSED_STATUS = 3


@options.with_settings(
    broker=options.Broker,
    store=options.Store,
    model=options.WorkersModel,
    fields=options.Fields,
    effort=options.Effort,
)
def publish(
    settings: "Settings",
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="The bundle. Leave it out to change only the taxonomy."),
    ] = None,
    taxonomy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Ship these aspect groups with it.")
    ] = None,
    data: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Compare on these, not the newest input. Repeatable."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Publish it even if it is worse or slower.")
    ] = False,
    rating_scale: options.RatingScale = 5,
) -> None:
    """Switch running workers to a bundle, unless it is worse than the active one."""
    from reviewpulse.aspects.taxonomy import Taxonomy
    from reviewpulse.bundle.folder import Bundle
    from reviewpulse_stream.cli.training_data import gate_reviews
    from reviewpulse_stream.releases.publishing import BundleRefused, find_active, publish_bundle

    if not (folder or taxonomy):
        raise ReviewPulseError("nothing to publish; give a bundle's folder, or --taxonomy FILE")
    groups = Taxonomy.load(taxonomy) if taxonomy else None
    candidate = Bundle.load(folder) if folder else None
    active = find_active(settings)
    reviews = gate_reviews(settings, data or [], rating_scale) if candidate else []
    try:
        publish_bundle(
            settings,
            candidate or active.bundle,
            active,
            say,
            reviews=reviews,
            taxonomy=groups,
            force=force,
        )
    except BundleRefused as refusal:
        say(f"error: {refusal}. --force overrides this")
        raise typer.Exit(REFUSED_STATUS) from None


@options.with_settings(broker=options.Broker)
def rollback(
    settings: "Settings",
    to: Annotated[
        str | None, typer.Option(metavar="VERSION", help="Any version that `history` lists.")
    ] = None,
) -> None:
    """Switch running workers to the bundle before. Run it again to go further back."""
    from reviewpulse_stream.releases.announcements import announce, read_announced

    announced = run_on_kafka(read_announced(settings))
    if to and to == announced.model.version and not announced.unreadable:
        return say(f"{to} is already active.")
    model = announced.rolled_back(to)
    run_on_kafka(announce(settings, announced, model))
    say(f"Rolled back to {_name(model)}. Workers switch within seconds.")


@options.with_settings(broker=options.Broker)
def history(
    settings: "Settings",
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON a change.")] = False,
) -> None:
    """List what was published and rolled back, newest first."""
    import msgspec

    from reviewpulse_stream.releases.announcements import read_announced

    model, unreadable = run_on_kafka(read_announced(settings))
    if unreadable:
        say("note: the last record cannot be read; upgrade, or replace it with `rollback`")
    elif not model.history:
        say("Nothing has been published, so each worker serves its --model or the starter.")
    for number, change in enumerate(model.history):
        if as_json:
            print(msgspec.json.encode(change).decode())
            continue
        action = "forced" if change.forced else change.action
        digest, mark = (change.release.digest or "")[:16], "" if number else "  (active)"
        when = f"{change.timestamp:%Y-%m-%dT%H:%M:%SZ}"
        print(printable(f"{when}  {action:8}  {digest:16}  {_name(change.release)}{mark}"))


def _name(release: "Release") -> str:
    return release.version or "each worker's --model, or the starter"
