"""Rebuild the starter bundle: `python -m reviewpulse_train.starter DATA -o DIR`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import LANGUAGES, Bundle, check_free
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.result import OTHER
from reviewpulse.verification import load_verified
from reviewpulse_train.evaluation.scores import score
from reviewpulse_train.finetune.assemble import with_topics
from reviewpulse_train.progress import say
from reviewpulse_train.reporting.card import model_card, scores_section
from reviewpulse_train.starter.reader_recipe import ReaderRecipe
from reviewpulse_train.starter.recipe import SEED, Recipe
from reviewpulse_train.starter.sources import training_texts

VERSION = "starter-3"


def rebuild(
    data: Annotated[Path, typer.Argument(help="A folder of CORPUS/SPLIT.jsonl.gz files.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The new bundle's folder.")],
    work: Annotated[Path, typer.Option(help="Keeps finished stages.")] = Path("build/starter"),
    share: Annotated[
        float, typer.Option(min=1e-6, max=1, help="Of each corpus and schedule, for a trial.")
    ] = 1,
) -> None:
    """Train the starter bundle. A stopped run goes on from its last finished stage."""
    check_free(output)
    version = VERSION
    if share < 1:
        # A trial's stages and version must never be taken for the real ones.
        version, work = f"{VERSION}-trial-{share:g}", work / f"trial-{share:g}"
    recipes = [Recipe(data, work, language, share) for language in LANGUAGES]
    files = {
        f"{recipe.language}/{name}": content
        for recipe in recipes
        for name, content in recipe.files().items()
    }
    files |= ReaderRecipe(data, work, share).files()
    reviews = [r for each in recipes for r in each.sources.read(each.plan.categories, "train")]
    files = with_topics(files, reviews, SEED)
    files |= _known_implied_aspects(Bundle(version, files))

    say("scoring")
    analyzer = load_verified(Bundle(version, files))
    scores = {
        f"`{recipe.language}-{corpus}` test": score(analyzer, recipe.sources.read(corpus, "test"))
        for recipe in recipes
        for corpus in recipe.sources.corpora()
    }
    provenance = Path(__file__).with_name("provenance.md").read_text("utf-8")
    card = model_card(version, provenance, scores_section(scores))
    Bundle(version, files | {BundleFiles.MODEL_CARD: card}).save(output)
    (work / BundleFiles.TRAINED_TEXTS).write_bytes(training_texts(data).to_bytes())
    say(f"wrote {version} to {output}")


def _known_implied_aspects(bundle: Bundle) -> dict[str, bytes]:
    """Keep only the taxonomy's aspects in Sdo: the rest are quirks of these corpora."""
    taxonomy, files = Taxonomy.load(), {}
    for language, associations in bundle.associations.items():
        implied = associations.implied_aspects
        for aspect, group in zip(list(implied), taxonomy.groups_of(list(implied)), strict=True):
            if group == OTHER:
                del implied[aspect]
        files[f"{language}/{BundleFiles.ASSOCIATIONS}"] = msgspec.json.encode(associations)
    return files


if __name__ == "__main__":
    typer.run(rebuild)
