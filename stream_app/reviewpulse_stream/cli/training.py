"""`train` and `evaluate`: make a model bundle, and score one."""

from contextlib import suppress
from enum import StrEnum
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import printable, say

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings
    from reviewpulse_train.evaluation.scores import Evaluation

Seed = Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Makes it repeatable.")]
MaxReviews = Annotated[int, typer.Option(metavar="N", min=50, help="More than this are sampled.")]
MAX_REVIEWS = 50_000
_SHOWN_CHARACTERS = 160


class Preset(StrEnum):
    """The choices of `--preset`."""

    DEFAULT = "default"
    PAPER = "paper"


def need_extra(command: str) -> None:
    if not all(map(find_spec, ["torch", "onnx", "gensim"])):
        raise ReviewPulseError(
            f'{command} needs the train extra: pip install ".[train]" in a clone'
        )


@options.with_settings(
    broker=options.Broker, taxonomy=options.Taxonomy, effort=options.Effort, **options.FILE_INPUT
)
def train(
    settings: "Settings",
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new folder.")],
    files: options.OptionalFiles = None,
    base: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Start from this bundle, not the starter.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Read the input topic from this time on.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="And up to this time.")] = None,
    broker: options.Broker = None,
    preset: Annotated[
        Preset,
        typer.Option(help="paper trains the papers' networks anew, at their published size."),
    ] = Preset.DEFAULT,
    seed: Seed = 0,
    rating_scale: options.RatingScale = 5,
    max_reviews: MaxReviews = MAX_REVIEWS,
) -> None:
    """Build a model bundle from whatever labels the files or the input topic have.

    If it is stopped, the same command goes on from the last finished epoch.
    """
    need_extra("train")
    if not (files or since) or ((until or broker) and not since):
        raise typer.BadParameter("give FILE, or --broker with --since TIME, or both")
    from reviewpulse.aspects.taxonomy import Taxonomy
    from reviewpulse.bundle.folder import Bundle, check_free
    from reviewpulse_stream.cli.training_data import from_files, from_topic, time_range
    from reviewpulse_stream.cli.training_run import resumable
    from reviewpulse_train.data.baseline import baseline
    from reviewpulse_train.data.plan import make_plan

    check_free(output)
    bundle = Bundle.load(base)
    taxonomy = Taxonomy.load(settings.taxonomy) if settings.taxonomy else bundle.taxonomy()
    analyzer, read = baseline(bundle, taxonomy, settings.effort), None
    if since:
        span = time_range(settings, since, until)
        read = partial(from_topic, settings, *span, rating_scale, max_reviews)
    own, is_faulty = from_files(files or [], settings, rating_scale, max_reviews, taxonomy)
    choices = since, until, preset, seed, rating_scale, max_reviews, taxonomy.digest
    folder = Path(f"{output.absolute()}.unfinished")
    try:
        with resumable(folder, settings, bundle, choices, own, read) as (work, reviews):
            plan = make_plan(reviews, analyzer, taxonomy=taxonomy)
            from reviewpulse_train.finetune.retrain import retrain

            trained = retrain(plan, analyzer, preset.value, seed, work)
            trained.save(output)
    finally:
        with suppress(OSError):  # It stays if it holds a stopped run.
            folder.rmdir()
    say(f"wrote {trained.version} to {output}, with report.html; use it with --model {output}")
    if is_faulty:
        raise typer.Exit(1)


@options.with_settings(**options.ANALYSIS, **options.FILE_INPUT)
def evaluate(
    settings: "Settings",
    files: options.Files,
    errors: Annotated[int, typer.Option(metavar="N", min=0, help="Worst errors of each kind.")] = 3,
    as_json: Annotated[bool, typer.Option("--json", help="One line of JSON a file.")] = False,
    rating_scale: options.RatingScale = 5,
) -> None:
    """Score a bundle on labelled files, through the serving code."""
    import msgspec

    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_train.data.corrections import is_corrections, read_corrections
    from reviewpulse_train.data.labels import checked
    from reviewpulse_train.evaluation.scores import Evaluation

    analyzer = settings.load_analyzer()
    readers = [ReviewFiles([path], settings, need_times=False) for path in files]
    for path, reviews in zip(files, readers, strict=True):
        evaluation = Evaluation(analyzer, errors)
        if is_corrections(path, settings.encoding):
            evaluation.add(read_corrections(path, settings.encoding, analyzer.taxonomy))
        else:
            for batch in reviews.batches():
                evaluation.add([checked(review, rating_scale) for review in batch])
        if not evaluation.figures():
            raise ReviewPulseError(
                f"{path}: nothing to score; no review has a sentiment, a rating, mentions, "
                "a danger or a category that the bundle knows"
            )
        if unknown := evaluation.finder.unknown:
            say(f"note: {path}: {unknown.total():,} labels are no group or problem of the taxonomy")
        if as_json:
            report = {"file": str(path), "model": analyzer.bundle.version}
            details = {
                "effort": analyzer.effort,
                "figures": evaluation.figures(),
                "groups": evaluation.by_group(),
                "errors": evaluation.mistakes(),
            }
            print(msgspec.json.encode(report | details).decode())
        else:
            _show(f"{path} ({analyzer.bundle.version}, {analyzer.effort})", evaluation)
    if any(reviews.refused for reviews in readers):
        raise typer.Exit(1)


def _show(title: str, evaluation: "Evaluation") -> None:
    lines = [title]
    for name, figure in evaluation.figures().items():
        lines.append(f"  {name.replace('_', ' '):<24} {figure.value:.3f}  of {figure.count:,}")
    lines += ["", "  Complaint F1 by group"] if (groups := evaluation.by_group()) else []
    for group, figure in groups.items():
        lines.append(f"    {group:<22} {figure.value:.3f}  of {figure.count:,}")
    for kind, mistakes in evaluation.mistakes().items():
        lines += ["", f"  Worst errors: {kind}"] if mistakes else []
        for mistake in mistakes:
            cut = "…" if len(mistake.text) > _SHOWN_CHARACTERS else ""
            lines.append(f"    {mistake.id}: {mistake.text[:_SHOWN_CHARACTERS]}{cut}")
            lines += [f"      expected {mistake.expected}", f"      found    {mistake.found}"]
    print(*map(printable, lines), "", sep="\n")
