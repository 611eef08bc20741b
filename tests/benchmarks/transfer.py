"""Aspect F1 on a domain that the tagger never saw.

python tests/benchmarks/transfer.py DATA zh gadgets

It trains on the other labelled corpora of the starter recipe, without the teacher, which has seen
them all. It needs the `starter` extra, and shares the recipe's vocabulary stage.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch

from reviewpulse.aspects.extractor import Extractor
from reviewpulse_train.fitting import parts
from reviewpulse_train.fitting.tagging.calibration import aspect_f1
from reviewpulse_train.starter.recipe import Recipe


def main(data, language, left_out, work):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    recipe = Recipe(data, work, language)
    mixes = {
        name: {
            corpus: share
            for corpus, share in getattr(recipe.plan, name).items()
            if corpus != left_out
        }
        for name in ("labelled", "augmented", "tagger_held_out")
    }
    recipe.plan = replace(recipe.plan, **mixes)
    schedule = replace(recipe.plan.tagger_schedule, epochs=3)
    held_out = recipe.tagger_held_out()
    extractor = Extractor(
        parts.fit_tagger({}, recipe.new_tagger(), recipe.labelled(), held_out, schedule)
    )
    test = recipe.corpus(recipe.sources.read(left_out, "test"))
    f1 = aspect_f1(test, extractor.tag(test.encoded), extractor.calibration)
    print(f"{language}-{left_out}, left out of training: aspect F1 {f1:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("language")
    parser.add_argument("left_out")
    parser.add_argument("--work", type=Path, default=Path("build/starter"))
    main(**vars(parser.parse_args()))
