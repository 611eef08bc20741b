"""Fit each part of a language's model, and return the files that a bundle keeps of it.

`files` holds the parts fitted so far. A part that is already there is the starting point.
"""

from collections.abc import Mapping

import msgspec

from reviewpulse.arrays import Floats
from reviewpulse.aspects.extractor import Calibration, Extractor
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.scoring.classifiers import Blend, CategoryModel, SentimentModel
from reviewpulse.scoring.ngrams import NgramModel
from reviewpulse_train.data.corpus import LabelledCorpus
from reviewpulse_train.fitting.classifiers.linear import even_blend, fit_blend, fit_ngrams
from reviewpulse_train.fitting.classifiers.neural import fit_network
from reviewpulse_train.fitting.classifiers.task import ClassificationTask
from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.fitting.tagging.calibration import UNFITTED, aspect_f1, calibrate
from reviewpulse_train.fitting.tagging.neural import fit_tagging, tag
from reviewpulse_train.fitting.tagging.targets import Targets
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import AttentionBiLSTM
from reviewpulse_train.networks.export import export
from reviewpulse_train.networks.tagger import Tagger

Files = Mapping[str, bytes]
_NGRAM_PENALTY = 0.1


def fit_tagger(
    files: Files,
    network: Tagger,
    targets: Targets,
    held_out: LabelledCorpus,
    schedule: Schedule,
    work: WorkFolder | None = None,
) -> dict[str, bytes]:
    start = UNFITTED
    if BundleFiles.CALIBRATION in files:
        start = msgspec.json.decode(files[BundleFiles.CALIBRATION], type=Calibration)
    units = held_out.encoded.units

    def score() -> float:
        return aspect_f1(held_out, tag(network, units.features, units.sentence_bounds), start)

    fit_tagging(f"{held_out.language} mentions", network, targets, schedule, score, work)
    fitted = {
        BundleFiles.TAGGER: export(network),
        BundleFiles.CALIBRATION: msgspec.json.encode(start),
    }
    calibration = calibrate(held_out, Extractor(fitted).tag(held_out.encoded), start)
    return fitted | {BundleFiles.CALIBRATION: msgspec.json.encode(calibration)}


def fit_sentiment(
    files: Files,
    network: AttentionBiLSTM,
    train: ClassificationTask,
    held_out: ClassificationTask,
    schedule: Schedule,
    work: WorkFolder | None = None,
) -> dict[str, bytes]:
    """The blend reads the tagger's mentions, so `blend_sentiment` follows once that is fitted."""
    fit_network(f"{train.corpus.language} sentiment", network, train, held_out, schedule, work)
    return {
        BundleFiles.SENTIMENT_SENTENCES: export(network.sentences),
        BundleFiles.SENTIMENT_REVIEWS: export(network.reviews),
        **_ngram_files(
            BundleFiles.SENTIMENT_NGRAMS, BundleFiles.SENTIMENT_BLEND, files, train, branches=3
        ),
    }


def sentiment_logits(files: Files, corpus: LabelledCorpus) -> list[Floats]:
    extraction = Extractor(files).extract(corpus.encoded)
    mentioned = extraction.confidence_by_polarity(len(corpus.reviews))
    return SentimentModel(files).branch_logits(corpus.encoded, corpus.ngrams, mentioned)[0]


def blend_sentiment(files: Files, held_out: ClassificationTask) -> dict[str, bytes]:
    start = msgspec.json.decode(files[BundleFiles.SENTIMENT_BLEND], type=Blend)
    blend = fit_blend(held_out, sentiment_logits(files, held_out.corpus), start)
    return {BundleFiles.SENTIMENT_BLEND: msgspec.json.encode(blend)}


def fit_category(
    files: Files,
    network: AttTCNN,
    train: ClassificationTask,
    held_out: ClassificationTask,
    schedule: Schedule,
    work: WorkFolder | None = None,
) -> dict[str, bytes]:
    fit_network(f"{train.corpus.language} category", network, train, held_out, schedule, work)
    fitted = _ngram_files(
        BundleFiles.CATEGORY_NGRAMS, BundleFiles.CATEGORY_BLEND, files, train, branches=2
    )
    fitted[BundleFiles.CATEGORY] = export(network)
    model = CategoryModel(fitted)
    branch_logits = model.branch_logits(held_out.corpus.encoded, held_out.corpus.ngrams)
    blend = fit_blend(held_out, branch_logits, model.blend)
    return fitted | {BundleFiles.CATEGORY_BLEND: msgspec.json.encode(blend)}


def _ngram_files(
    ngram_file: str, blend_file: str, files: Files, train: ClassificationTask, branches: int
) -> dict[str, bytes]:
    """The n-gram branch, and the blend to start from."""
    base, blend = None, even_blend(train.labels, branches)
    if ngram_file in files:
        base = NgramModel.from_bytes(files[ngram_file])
        base_blend = msgspec.json.decode(files[blend_file], type=Blend)
        blend = base_blend if base_blend.labels == train.labels else blend
    ngrams = fit_ngrams(train, _NGRAM_PENALTY, base)
    return {ngram_file: ngrams.to_bytes(), blend_file: msgspec.json.encode(blend)}
