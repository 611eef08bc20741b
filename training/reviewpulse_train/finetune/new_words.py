"""Take the words of a user's products into a language's vocabulary and networks."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import msgspec
import numpy as np
import torch

from reviewpulse.arrays import Floats
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.privacy import mask
from reviewpulse.records.review import Review
from reviewpulse.text.segment import Segmented
from reviewpulse.text.vocabulary import UNKNOWN, Vocabulary
from reviewpulse.word_filter import is_public_word
from reviewpulse_train.data.corpus import segment_reviews
from reviewpulse_train.data.plan import Part
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import SentenceLSTM
from reviewpulse_train.networks.embeddings import centred_unit_rows, train_word2vec
from reviewpulse_train.networks.export import export, restore
from reviewpulse_train.networks.tagger import Tagger

LEAST_USES = 5
"""Different reviews that use a word. A rarer one may be someone's name, and cannot be learned."""
MOST_NEW_WORDS, MOST_WORDS = 2_000, 60_000
_NETWORKS: dict[Part, tuple[str, type[Tagger | SentenceLSTM | AttTCNN]]] = {
    "mentions": (BundleFiles.TAGGER, Tagger),
    "sentiment": (BundleFiles.SENTIMENT_SENTENCES, SentenceLSTM),
    "category": (BundleFiles.CATEGORY, AttTCNN),
}


def with_new_words(
    files: Mapping[str, bytes],
    reviews: Sequence[Review],
    language: str,
    taught: Collection[Part],
    seed: int,
) -> dict[str, bytes]:
    """The files that change. A part that is not `taught` reads the new words as it did before."""
    known = msgspec.json.decode(files[BundleFiles.VOCABULARY], type=Vocabulary)
    masked = dict.fromkeys(mask(review.text) for review in reviews)
    text = segment_reviews([Review(text=text) for text in masked], language)
    if not (added := _new_words(text, known)):
        return {}
    vocabulary = Vocabulary(known.words + added, known.characters)
    vectors = centred_unit_rows(train_word2vec(text, vocabulary, epochs=10, seed=seed))
    changed = {BundleFiles.VOCABULARY: msgspec.json.encode(vocabulary)}
    for part, (name, kind) in _NETWORKS.items():
        network = restore(kind, files[name])
        table = network.word_embedding.weight.detach().numpy()
        rows = np.tile(table[UNKNOWN], (len(added), 1))
        if part in taught:
            rows += _projected(vectors, table)
        network.word_embedding.append(torch.from_numpy(rows))
        network.design["words"] = vocabulary.word_count
        changed[name] = export(network)
    return changed


def _new_words(text: Segmented, known: Vocabulary) -> list[str]:
    uses = Counter(
        word
        for first, end in pairwise(text.review_word_bounds.tolist())
        for word in dict.fromkeys(text.words[first:end])
        if word not in known.ids and word.isalpha() and is_public_word(word)
    )
    room = min(MOST_NEW_WORDS, max(0, MOST_WORDS - len(known.words)))
    return [word for word, count in uses.most_common(room) if count >= LEAST_USES]


def _projected(vectors: Floats, table: Floats) -> Floats:
    """The new words' vectors in a network's own space, by ridge regression on the known words."""
    shared = vectors[: len(table)].any(axis=1)
    inputs, outputs = vectors[: len(table)][shared], table[shared]
    gram = inputs.T @ inputs + np.eye(inputs.shape[1], dtype=np.float32)
    mean = outputs.sum(0) / max(1, len(outputs))
    rows: Floats = vectors[len(table) :] @ np.linalg.solve(gram, inputs.T @ (outputs - mean))
    return rows
