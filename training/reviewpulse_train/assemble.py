"""Finish a bundle whose networks are fitted: associations, topics and the model card."""

import hashlib
from collections.abc import Mapping, Sequence

import msgspec

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.associations import Associations
from reviewpulse.aspects.mining import mine_associations
from reviewpulse.bundle.folder import ASSOCIATIONS, LANGUAGES, TOPICS, Bundle
from reviewpulse.bundle.manifest import digests
from reviewpulse.records.review import Review
from reviewpulse.topics.fitting import fit_bundle_topics
from reviewpulse_train.progress import say


def with_topics(
    files: Mapping[str, bytes], reviews: Sequence[Review], seed: int
) -> dict[str, bytes]:
    """Mine associations and fit topics on what the new networks read in `reviews`."""
    say("associations and topics")
    draft = Bundle("draft", dict(files))
    _, documents = Analyzer(draft, draft.taxonomy()).analyze_for_learning(reviews)
    associations: dict[str, Associations] = {}
    for language in LANGUAGES:
        its_documents = [part for part in documents if part.language == language]
        associations[language] = mine_associations(its_documents, draft.associations[language])
    topics = fit_bundle_topics(documents, associations, base=draft.topics or None, seed=seed)
    encoded = {f"{lang}/{ASSOCIATIONS}": msgspec.json.encode(a) for lang, a in associations.items()}
    return draft.files | encoded | {TOPICS: topics}


def content_version(name: str, files: Mapping[str, bytes]) -> str:
    """A version that differs whenever the models do."""
    return f"{name}-{hashlib.sha256(msgspec.json.encode(digests(files))).hexdigest()[:12]}"
