"""Adapt a bundle to a user's own reviews, from whatever labels they have."""

from collections import defaultdict
from functools import partial

import msgspec
import torch

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.review import Review
from reviewpulse_train.data.baseline import at_fast_effort
from reviewpulse_train.data.plan import TrainingPlan, learned_from
from reviewpulse_train.data.record import TrainingRecord
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.evaluation.chance import Answers, labels_at_chance
from reviewpulse_train.evaluation.complaints import has_its_labels
from reviewpulse_train.evaluation.gate import compare
from reviewpulse_train.evaluation.scores import answers
from reviewpulse_train.finetune.assemble import content_version, with_topics
from reviewpulse_train.finetune.new_words import with_new_words
from reviewpulse_train.finetune.reader import READER_NETWORKS, teach_reader
from reviewpulse_train.finetune.tuner import FineTuner
from reviewpulse_train.fitting.classifiers.presets import Preset
from reviewpulse_train.fitting.work import Files, WorkFolder
from reviewpulse_train.networks.devices import best_device
from reviewpulse_train.progress import say
from reviewpulse_train.reporting.report import Curve, html_report, trained_card

_JUDGED_REVIEWS, _SHOWN_UPTAKE = 5_000, 500


def retrain(
    plan: TrainingPlan, base: Analyzer, preset: Preset, seed: int, work: WorkFolder
) -> Bundle:
    say(f"training on the {'CPU' if best_device().type == 'cpu' else 'GPU'}")
    learned = learned_from(plan.all_reviews)
    files = {
        name: content
        for name, content in (base.bundle.files | base.bundle.reader_files).items()
        if name not in (BundleFiles.MODEL_CARD, BundleFiles.REPORT, BundleFiles.TRAINING_RECORD)
    }
    for language in plan.labelled_by_part:
        taught = _teach(plan, language, base.bundle.files_of(language), preset, seed, work)
        files |= {f"{language}/{name}": content for name, content in taught.items()}
    if plan.reader:
        files |= work.stage("reader", partial(teach_reader, plan.reader, base, seed, work))
    # The reader's own ids mean nothing without the taxonomy that names them.
    if BundleFiles.TAXONOMY in files or (plan.reader and plan.reader.labels != base.reader.labels):
        files[BundleFiles.TAXONOMY] = plan.taxonomy.source
    # Copies of one text must not make its rare words, such as a name, look common.
    distinct = list({fingerprint(review.text): review for review in learned}.values())
    files = work.stage("topics", partial(with_topics, files, distinct, seed))
    seen = SeenTexts.by(base.bundle)
    seen.add(review.text for review in learned)
    return _documented(files | {BundleFiles.TRAINED_TEXTS: seen.to_bytes()}, plan, base, seed, work)


def _teach(
    plan: TrainingPlan, language: str, files: Files, preset: Preset, seed: int, work: WorkFolder
) -> Files:
    labelled_by_part = plan.labelled_by_part[language]
    text = learned_from(plan.reviews[language])
    say(f"{language}: new words")
    words = partial(with_new_words, files, text, language, labelled_by_part, seed)
    files = files | work.stage(f"{language}-words", words)
    for part, reviews in labelled_by_part.items():
        torch.manual_seed(seed)
        tuner = FineTuner(files, language, preset, seed, work)
        files = files | work.stage(f"{language}-{part}", partial(tuner.teach, part, reviews))
    return files


def _documented(
    files: Files, plan: TrainingPlan, base: Analyzer, seed: int, work: WorkFolder
) -> Bundle:
    """Measure the new models, and add the record, the card and the report."""
    say("comparing with the base")
    draft = Analyzer(Bundle("draft", files), plan.taxonomy, "fast")
    record = TrainingRecord(
        base=base.bundle.version,
        seed=seed,
        reviews=len(plan.all_reviews),
        baseless_labels=_baseless_labels(plan, draft, at_fast_effort(base)),
    )
    files = files | {BundleFiles.TRAINING_RECORD: msgspec.json.format(msgspec.json.encode(record))}
    bundle = Bundle(content_version("custom", files), files)
    held_out = [review for review in plan.all_reviews if side_of(review.text) == "comparison"]
    trained = Analyzer(bundle, plan.taxonomy, base.effort)
    verdict, notes = compare(trained, base, held_out), _uptake(plan, trained, base)
    for line in verdict.lines() + notes:
        say(line)
    for reason in verdict.reasons:
        say(f"warning: publish would refuse this bundle in place of its base: {reason}")

    curves = {}
    names = [f"{lang} {part}" for lang, parts in plan.labelled_by_part.items() for part in parts]
    for name in names + list(READER_NETWORKS if plan.reader else ()):
        kept = work.kept(name)
        curves[name] = Curve(kept["scores"].tolist(), kept["losses"].tolist())
    card = trained_card(bundle.version, base.bundle, record, plan.notes + notes, verdict)
    report = html_report(bundle, base.bundle, card, verdict, curves, _answers(draft, held_out))
    return Bundle(
        bundle.version, files | {BundleFiles.MODEL_CARD: card, BundleFiles.REPORT: report}
    )


def _uptake(plan: TrainingPlan, trained: Analyzer, base: Analyzer) -> list[str]:
    """A line on whether the corrections took effect. It says nothing of other reviews."""
    by_language = plan.reader.reviews.values() if plan.reader else ()
    reviews = [
        review
        for own in by_language
        for review in own[:_SHOWN_UPTAKE]
        if review.danger or any(mention.group for mention in review.mentions or [])
    ]
    if not reviews:
        return []
    after, before = (sum(map(has_its_labels, reviews, a.analyze(reviews))) for a in (trained, base))
    return [
        f"reader: of {len(reviews):,} reviews that it learned from, {after:,} now get their "
        f"labelled complaints, problems and flag; {before:,} did before"
    ]


def _baseless_labels(plan: TrainingPlan, new: Analyzer, base: Analyzer) -> list[str]:
    """The base can be asked about every review, and the new models about those held out."""
    found = []
    for language, labelled_by_part in plan.labelled_by_part.items():
        for part in labelled_by_part.keys() - {"mentions"}:
            reviews, name = labelled_by_part[part][:_JUDGED_REVIEWS], f"{language} {part}"
            unseen = [
                review for review in labelled_by_part[part] if side_of(review.text) != "training"
            ]
            attempts = [_answers(base, reviews), _answers(new, unseen[:_JUDGED_REVIEWS])]
            found.append(labels_at_chance(name, [attempt.get(name, []) for attempt in attempts]))
    return sorted(filter(None, found))


def _answers(analyzer: Analyzer, reviews: list[Review]) -> dict[str, Answers]:
    """By language and measure. Categories that the bundle does not know are left out."""
    pairs = defaultdict(list)
    for review, result in zip(reviews, analyzer.analyze(reviews), strict=True):
        for measure, pair in answers(review, result).items():
            if result.language and (measure != "category" or pair[0] in analyzer.categories):
                pairs[f"{result.language} {measure}"].append(pair)
    return dict(sorted(pairs.items()))
