"""Adapt a bundle to a user's own reviews, from whatever labels they have."""

from collections import defaultdict
from functools import partial

import msgspec
import torch

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import MODEL_CARD, Bundle
from reviewpulse.records.review import Review
from reviewpulse_train.assemble import content_version, with_topics
from reviewpulse_train.chance import Answers, baseless
from reviewpulse_train.classifiers.presets import Preset
from reviewpulse_train.devices import best_device
from reviewpulse_train.evaluation import answers
from reviewpulse_train.gate import compare
from reviewpulse_train.lessons import Plan, learned_from
from reviewpulse_train.new_words import with_new_words
from reviewpulse_train.progress import say
from reviewpulse_train.record import RECORD, TrainingRecord
from reviewpulse_train.report import REPORT, Curve, html_report, trained_card
from reviewpulse_train.splits import SEEN, Seen, fingerprint, side_of
from reviewpulse_train.tutor import Tutor
from reviewpulse_train.work import Files, Work

_JUDGED_REVIEWS = 5_000


def retrain(plan: Plan, base: Analyzer, preset: Preset, seed: int, work: Work) -> Bundle:
    say(f"training on the {'CPU' if best_device().type == 'cpu' else 'GPU'}")
    learned = learned_from(plan.all_reviews)
    files = {
        name: content
        for name, content in base.bundle.files.items()
        if name not in (MODEL_CARD, REPORT, RECORD)
    }
    for language in plan.lessons:
        taught = _teach(plan, language, base.bundle.files_of(language), preset, seed, work)
        files |= {f"{language}/{name}": content for name, content in taught.items()}
    # Copies of one text must not make its rare words, such as a name, look common.
    distinct = list({fingerprint(review.text): review for review in learned}.values())
    files = work.stage("topics", partial(with_topics, files, distinct, seed))
    seen = Seen.by(base.bundle)
    seen.add(review.text for review in learned)
    return _documented(files | {SEEN: seen.to_bytes()}, plan, base, seed, work)


def _teach(plan: Plan, language: str, files: Files, preset: Preset, seed: int, work: Work) -> Files:
    lessons = plan.lessons[language]
    text = learned_from(plan.reviews[language])
    say(f"{language}: new words")
    words = partial(with_new_words, files, text, language, lessons, seed)
    files = files | work.stage(f"{language}-words", words)
    for part, reviews in lessons.items():
        torch.manual_seed(seed)
        tutor = Tutor(files, language, preset, seed, work)
        files = files | work.stage(f"{language}-{part}", partial(tutor.teach, part, reviews))
    return files


def _documented(files: Files, plan: Plan, base: Analyzer, seed: int, work: Work) -> Bundle:
    """Measure the new models, and add the record, the card and the report."""
    say("comparing with the base")
    draft = Analyzer(Bundle("draft", files), base.taxonomy)
    record = TrainingRecord(
        base=base.bundle.version,
        seed=seed,
        reviews=len(plan.all_reviews),
        baseless_labels=_baseless_labels(plan, draft, base),
    )
    files = files | {RECORD: msgspec.json.format(msgspec.json.encode(record))}
    bundle = Bundle(content_version("custom", files), files)
    held_out = [review for review in plan.all_reviews if side_of(review.text) == "comparison"]
    verdict = compare(Analyzer(bundle, base.taxonomy), base, held_out)
    for line in verdict.lines():
        say(line)
    for reason in verdict.reasons:
        say(f"warning: publish would refuse this bundle in place of its base: {reason}")

    curves = {}
    for name in (
        f"{language} {part}" for language in plan.lessons for part in plan.lessons[language]
    ):
        kept = work.kept(name)
        curves[name] = Curve(kept["scores"].tolist(), kept["losses"].tolist())
    card = trained_card(bundle.version, base.bundle, record, plan.notes, verdict)
    report = html_report(bundle, base.bundle, card, verdict, curves, _answers(draft, held_out))
    return Bundle(bundle.version, files | {MODEL_CARD: card, REPORT: report})


def _baseless_labels(plan: Plan, new: Analyzer, base: Analyzer) -> list[str]:
    """The base can be asked about every review, and the new models about those held out."""
    found = []
    for language, lessons in plan.lessons.items():
        for part in lessons.keys() - {"mentions"}:
            reviews, name = lessons[part][:_JUDGED_REVIEWS], f"{language} {part}"
            unseen = [review for review in lessons[part] if side_of(review.text) != "training"]
            attempts = [_answers(base, reviews), _answers(new, unseen[:_JUDGED_REVIEWS])]
            found.append(baseless(name, [attempt.get(name, []) for attempt in attempts]))
    return sorted(filter(None, found))


def _answers(analyzer: Analyzer, reviews: list[Review]) -> dict[str, Answers]:
    """By language and measure. Categories that the bundle does not know are left out."""
    pairs = defaultdict(list)
    for review, result in zip(reviews, analyzer.analyze(reviews), strict=True):
        for measure, pair in answers(review, result).items():
            if result.language and (measure != "category" or pair[0] in analyzer.categories):
                pairs[f"{result.language} {measure}"].append(pair)
    return dict(sorted(pairs.items()))
