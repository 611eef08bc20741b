"""What a corrected sheet does: `python -m tests.benchmarks.corrections DATA [COUNT]`.

The starter never trained on the held-out model-labelled sentences. Those of them that `uncertain`
picks are corrected by their labels, and the others show what became of the rest.
"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from reviewpulse import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse_train.data.uncertain import least_certain
from reviewpulse_train.evaluation.gate.check_set import as_review
from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.starter.sentence_labels import read_sentence_labels
from reviewpulse_train.starter.sources import Sources

MEASURES = ("complaint_f1", "problem_accuracy", "danger_recall", "false_flags")
COLUMNS = ("text", "aspect", "opinion", "polarity", "group", "problem", "danger", "checked")


def split(data, count):
    sentences = [
        as_review(each)
        for language in LANGUAGES
        for each in read_sentence_labels(Sources(data, language), "dev")
    ]
    picked = {each.text for each in least_certain(Analyzer.load(), [sentences], count)}
    return [[each for each in sentences if (each.text in picked) == side] for side in (True, False)]


def write_sheet(path, sentences):
    """The labels are for whole clauses, so the columns for words stay empty."""
    with path.open("w", newline="", encoding="utf-8") as file:
        sheet = csv.writer(file)
        sheet.writerow(COLUMNS)
        for each in sentences:
            for cells in [(m.polarity, m.group, m.problem) for m in each.mentions] or [("",) * 3]:
                sheet.writerow([each.text, "", "", *cells, each.danger, "yes"])


def show(model, sets):
    for effort in ("fast", "careful"):
        analyzer = Analyzer.load(model, effort=effort)
        for name, reviews in sets.items():
            figures = score(analyzer, reviews)
            shown = [
                f"{measure} {figures[measure].value:.3f} of {figures[measure].count}"
                for measure in MEASURES
                if measure in figures
            ]
            print(analyzer.bundle.version, effort, f"{len(reviews)} {name}", *shown, sep=", ")


def main(data, count=300):
    corrected, others = split(Path(data), int(count))
    with tempfile.TemporaryDirectory() as folder:
        sheet, model = Path(folder, "sheet.csv"), Path(folder, "model")
        write_sheet(sheet, corrected)
        command = [sys.executable, "-m", "reviewpulse_stream", "train", sheet, "-o", model]
        subprocess.run(command, check=True)
        print(f"train took {sum(os.times()[2:4]):.0f} CPU seconds")
        for each in (None, model):
            show(each, {"corrected": corrected, "others": others})


if __name__ == "__main__":
    main(*sys.argv[1:])
