"""Starting vectors for words and characters, from reviews and from public models."""

from functools import cache
from typing import Any

import numpy as np
import spacy
from transformers import AutoModel, AutoTokenizer

from reviewpulse.arrays import Floats
from reviewpulse.text.vocabulary import FIRST_CHARACTER, FIRST_WORD, Vocabulary
from reviewpulse_train.networks.embeddings import centred_unit_rows

ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "FacebookAI/roberta-base"}
PARSERS = {"zh": "zh_core_web_md", "en": "en_core_web_sm"}
SUBWORDS = 4


@cache
def tokenizer_for(language: str) -> Any:
    return AutoTokenizer.from_pretrained(ENCODERS[language])


def subword_ids(words: list[str], language: str) -> list[list[int]]:
    """At least one and at most SUBWORDS subwords for each word."""
    tokenizer = tokenizer_for(language)
    # BERT has no token for the space that ends a Chinese clause.
    spaced = [" " + ("," if word == " " else word) for word in words]
    encoded = tokenizer(spaced, add_special_tokens=False)["input_ids"]
    return [ids[:SUBWORDS] or [tokenizer.unk_token_id] for ids in encoded]


def pretrained_vectors(
    vocabulary: Vocabulary, word2vec: Floats, language: str
) -> tuple[Floats, Floats]:
    """Vectors by word id and by piece id."""
    table = AutoModel.from_pretrained(ENCODERS[language]).get_input_embeddings().weight.detach()
    unknown = [tokenizer_for(language).unk_token_id]

    def from_encoder(texts: list[str], first_id: int) -> Floats:
        vectors = np.zeros((first_id + len(texts), table.shape[1]), np.float32)
        for row, ids in enumerate(subword_ids(texts, language), first_id):
            if ids != unknown:
                vectors[row] = table[ids].mean(0).numpy()
        return vectors

    views = [word2vec, from_encoder(vocabulary.words, FIRST_WORD)]
    general = spacy.load(PARSERS[language]).vocab
    if general.vectors_length:
        views.append(np.zeros((vocabulary.word_count, general.vectors_length), np.float32))
        views[-1][FIRST_WORD:] = [general.get_vector(word) for word in vocabulary.words]
    words = np.hstack([centred_unit_rows(view) for view in views])
    return words, from_encoder(list(vocabulary.characters), FIRST_CHARACTER)
