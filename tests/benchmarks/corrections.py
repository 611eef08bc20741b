"""What a few hundred corrections do: `python -m tests.benchmarks.corrections DATA [BUNDLE]`.

The starter never trained on the held-out model-labelled sentences. Those of them that `uncertain`
picks are corrected by their labels, and the others show what became of the rest.
"""

import sys
import tempfile
import time
from pathlib import Path

from reviewpulse import Analyzer
from reviewpulse.bundle.folder import LANGUAGES, Bundle
from reviewpulse_train.data.plan import make_plan
from reviewpulse_train.data.uncertain import least_certain
from reviewpulse_train.evaluation.complaints import has_its_labels
from reviewpulse_train.evaluation.gate.check_set import as_review, check_sentences
from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.finetune.reader import teach_reader
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.starter.sentence_labels import read_sentence_labels
from reviewpulse_train.starter.sources import Sources

MEASURES = ("complaint_f1", "problem_accuracy", "danger_recall", "false_flags")


def split(data, base, count=300):
    sentences = [
        as_review(each)
        for language in LANGUAGES
        for each in read_sentence_labels(Sources(data, language), "dev")
    ]
    picked = {each.text for each in least_certain(base, [sentences], count)}
    return [[each for each in sentences if (each.text in picked) == side] for side in (True, False)]


def show(bundle, taxonomy, sets):
    for effort in ("careful", "fast"):
        analyzer = Analyzer(bundle, taxonomy, effort)
        for name, reviews in sets.items():
            figures = score(analyzer, reviews)
            right = sum(map(has_its_labels, reviews, analyzer.analyze(reviews)))
            shown = [f"{m} {figures[m].value:.3f}" for m in MEASURES if m in figures]
            print(
                bundle.version, effort, name, f"{right} of {len(reviews)} right", *shown, sep=", "
            )


def main(data, model=None):
    base = Analyzer.load(model)
    corrected, others = split(Path(data), base)
    plan, started = make_plan(corrected, base), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        files = teach_reader(plan.reader, base, 0, WorkFolder(Path(folder)))
    print(f"the reader took {time.process_time() - started:.0f} CPU seconds")
    sets = {"corrected": corrected, "others": others, "check set": check_sentences()}
    for bundle in (base.bundle, Bundle("corrected", base.bundle.files | files)):
        show(bundle, base.taxonomy, sets)


if __name__ == "__main__":
    main(*sys.argv[1:])
