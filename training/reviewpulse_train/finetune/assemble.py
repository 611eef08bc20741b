"""Finish a bundle whose networks are fitted: associations, topics and the version."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise

import msgspec
import numpy as np

from reviewpulse.analyzer import Analyzer
from reviewpulse.arrays import bounds_of
from reviewpulse.bundle.folder import LANGUAGES, Bundle
from reviewpulse.bundle.manifest import digests, sha256
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.records.review import Review
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.documents import Documents
from reviewpulse.topics.fitting import fit_bundle_topics
from reviewpulse.topics.mining import mine_associations
from reviewpulse_train.progress import say

_LEAST_USES = 3


def with_topics(
    files: Mapping[str, bytes], reviews: Sequence[Review], seed: int
) -> dict[str, bytes]:
    """Mine associations and fit topics on what the new networks read in `reviews`."""
    say("associations and topics")
    draft = Bundle("draft", dict(files))
    _, documents = Analyzer(draft, draft.taxonomy(), "fast").analyze_for_learning(reviews)
    documents = _without_rare_words(documents)
    associations: dict[str, Associations] = {}
    for language in LANGUAGES:
        its_documents = [part for part in documents if part.language == language]
        associations[language] = mine_associations(its_documents, draft.associations[language])
    topics = fit_bundle_topics(documents, associations, base=draft.topics or None, seed=seed)
    encoded = {
        f"{lang}/{BundleFiles.ASSOCIATIONS}": msgspec.json.encode(a)
        for lang, a in associations.items()
    }
    return draft.files | encoded | {BundleFiles.TOPICS: topics}


def _without_rare_words(documents: list[Documents]) -> list[Documents]:
    """A bundle is passed around, and a word of one or two reviews may be someone's name."""
    uses = Counter(
        word
        for part in documents
        for first, end in pairwise(part.bounds.tolist())
        for word in set(part.words[first:end])
    )
    cleared = []
    for part in documents:
        kept = np.array([uses[word] >= _LEAST_USES for word in part.words], bool)
        places, partners = bounds_of(kept), part.partners
        cleared.append(
            replace(
                part,
                bounds=places[part.bounds],
                words=list(compress(part.words, kept.tolist())),
                roles=part.roles[kept],
                partners=np.where((partners >= 0) & kept[partners], places[partners], -1)[kept],
                intensities=part.intensities[kept],
                sentences=part.sentences[kept],
                clauses=part.clauses[kept],
                negated={int(places[at]): word for at, word in part.negated.items() if kept[at]},
            )
        )
    return cleared


def content_version(name: str, files: Mapping[str, bytes]) -> str:
    """A version that differs whenever the models do."""
    return f"{name}-{sha256(msgspec.json.encode(digests(files)))[:12]}"
