"""What more labels give: the small reader, trained on so many of the labelled sentences alone.

python -m tests.benchmarks.learning_curve DATA WORK COUNT...

WORK is the recipe's folder of stages. The stage `pieces` is built if it is not there.
"""

import random
import sys
from pathlib import Path

from reviewpulse_train.fitting.loop import Schedule
from reviewpulse_train.fitting.reading.neural import fit_reader, measure
from reviewpulse_train.starter.reader_recipe import ReaderRecipe

SCHEDULE = Schedule(epochs=3, learning_rate=5e-3, batch_size=1024, weight_decay=0.05)

if __name__ == "__main__":
    recipe = ReaderRecipe(*map(Path, sys.argv[1:3]))
    texts = recipe.labelled("train", written=False)
    for count in (min(int(each), len(texts)) for each in sys.argv[3:]):
        network, train = recipe.new_small(), recipe.targets(random.Random(0).sample(texts, count))
        fit_reader(f"{count:,}", network, recipe.labels, train, recipe.held_out, SCHEDULE)
        figures = measure(network, recipe.labels, recipe.held_out)
        print(
            f"{count:,}:", *(f"{name} {value:.3f}" for name, value in figures.items()), flush=True
        )
