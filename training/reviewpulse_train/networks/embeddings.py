"""CBOW word2vec, as the starting point of each network's word embeddings."""

from itertools import pairwise

import numpy as np
import torch
from gensim.models import Word2Vec
from torch import nn

from reviewpulse.arrays import Floats
from reviewpulse.text.segment import Segmented
from reviewpulse.text.vocabulary import PAD, Vocabulary

WIDTH = 100


def train_word2vec(text: Segmented, vocabulary: Vocabulary, epochs: int, seed: int) -> Floats:
    """One row for each word id. A word that `text` hardly uses gets zeros."""
    reviews = [text.words[a:b] for a, b in pairwise(text.review_word_bounds.tolist())]
    # One worker, since more would make the result depend on timing.
    model = Word2Vec(
        reviews, vector_size=WIDTH, window=4, min_count=3, epochs=epochs, workers=1, seed=seed
    )
    vectors = np.zeros((vocabulary.word_count, WIDTH), np.float32)
    for word in vocabulary.ids.keys() & model.wv.key_to_index.keys():
        vectors[vocabulary.ids[word]] = model.wv[word]
    return vectors


def centred_unit_rows(vectors: Floats) -> Floats:
    """Centre the rows that are not zero, and give them length 1."""
    known = np.count_nonzero(vectors, axis=1) > 0
    centred = (vectors - vectors[known].mean(axis=0)) * known[:, None]
    scaled: Floats = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    return scaled


def initialise(embedding: nn.Embedding, vectors: Floats) -> None:
    """Start from the principal components of `vectors`. Rows of zeros keep a small random start."""
    vectors = centred_unit_rows(vectors)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    reduced = vectors @ axes[:, ::-1][:, : embedding.embedding_dim]
    known = np.count_nonzero(vectors, axis=1) > 0
    with torch.no_grad():
        embedding.weight *= 0.3
        embedding.weight[known] = torch.from_numpy(0.4 * reduced[known] / reduced[known].std())
        embedding.weight[PAD] = 0
