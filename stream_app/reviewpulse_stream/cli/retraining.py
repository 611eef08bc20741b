"""`retrain`: train from the active bundle on the latest reviews, and publish the result."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import say
from reviewpulse_stream.cli.publishing import REFUSED_STATUS
from reviewpulse_stream.cli.training import MAX_REVIEWS, MaxReviews, Seed, need_extra

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


LEAST_NEW_REVIEWS = 200


@options.with_settings(
    broker=options.Broker,
    store=options.Store,
    model=options.WorkersModel,
    fields=options.Fields,
    effort=options.Effort,
)
def retrain(
    settings: "Settings",
    files: options.OptionalFiles = None,
    days: Annotated[
        int, typer.Option(metavar="N", min=1, max=36_500, help="Read this many days of input.")
    ] = 30,
    work: Annotated[
        Path, typer.Option(metavar="DIR", help="Keeps a stopped run, and a refused bundle.")
    ] = Path("reviewpulse-retrain"),
    seed: Seed = 0,
    rating_scale: options.RatingScale = 5,
    max_reviews: MaxReviews = MAX_REVIEWS,
) -> None:
    """Train on the latest reviews and any FILE, and publish unless the result is worse.

    For a scheduled job. The status is 0 if it published or had too little new data, and 3 if the
    gate refused the bundle.
    """
    need_extra("retrain")
    import shutil

    from reviewpulse.analyzer import Analyzer
    from reviewpulse_stream.cli.training_data import from_files, from_topic
    from reviewpulse_stream.cli.training_run import resumable
    from reviewpulse_stream.releases.publishing import BundleRefused, find_active, publish_bundle
    from reviewpulse_train.data.plan import TooLittleData, make_plan

    active = find_active(settings)
    say(f"The new bundle is for {active.store.url}.")
    base = Analyzer(active.bundle, active.bundle.taxonomy(settings.taxonomy), settings.effort)
    own, _ = from_files(files or [], settings, rating_scale, max_reviews, base.taxonomy)
    since = datetime.now(UTC) - timedelta(days=days)
    read = partial(from_topic, settings, since, None, rating_scale, max_reviews)
    choices = days, seed, rating_scale, max_reviews, base.taxonomy.digest
    report, refused = partial(_report, base=base.bundle.version), work / "refused"
    try:
        with resumable(work, settings, base.bundle, choices, own, read) as (run, reviews):
            plan = make_plan(reviews, base, LEAST_NEW_REVIEWS)
            from reviewpulse_train.finetune import retrain as training

            candidate = training.retrain(plan, base, "default", seed, run)
            shutil.rmtree(refused, ignore_errors=True)
            try:
                version = publish_bundle(settings, candidate, active, say, reviews=plan.all_reviews)
            except BundleRefused as refusal:
                candidate.save(refused)
                say(f"{refusal}. It is in {refused}, with its report; `publish --force` takes it")
                report("refused", version=candidate.version, reason=str(refusal))
            else:
                return report("published", version=version)
    except TooLittleData as lack:
        say(f"Nothing was trained: {lack}")
        return report("too_little_data", reason=str(lack))
    raise typer.Exit(REFUSED_STATUS)


def _report(outcome: str, **facts: str) -> None:
    import msgspec

    print(msgspec.json.encode({"outcome": outcome} | facts).decode())
