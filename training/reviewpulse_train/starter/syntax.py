"""Tags and arcs from spaCy's parser, on this product's own words, for the tagger to learn."""

from itertools import pairwise

import numpy as np
import spacy
from spacy.tokens import Doc, Token

from reviewpulse.arrays import Ints
from reviewpulse.aspects.parse import Parse
from reviewpulse.scoring import heads
from reviewpulse.text.vocabulary import Encoded
from reviewpulse_train.fitting.tagging.targets import syntax_targets
from reviewpulse_train.progress import steps
from reviewpulse_train.starter.pretrained import PARSERS

# By the start of a Penn tag, Chinese or English. The first match wins.
_TAGS = {
    ("VA", "JJ"): heads.ADJECTIVE,
    ("NN", "NR"): heads.NOUN,
    ("V",): heads.VERB,
    ("AD", "RB"): heads.ADVERB,
}
_RELATIONS = {
    **dict.fromkeys(["nsubj", "nsubjpass", "nmod:topic"], heads.SBV),
    **dict.fromkeys(["advmod", "neg"], heads.ADV),
    **dict.fromkeys(["compound", "compound:nn", "nmod", "nmod:assmod", "amod", "poss"], heads.ATT),
    "dobj": heads.VOB,
    "conj": heads.COO,
}


def parsed_syntax(encoded: Encoded) -> Ints:
    """The `syntax` of `Targets`."""
    text = encoded.text
    parser = spacy.load(PARSERS[text.language], exclude=["ner", "lemmatizer", "attribute_ruler"])
    # The Chinese parser learned from full-width commas.
    commas = {",": "，", " ": "，"} if text.language == "zh" else {}
    words = [commas.get(word, word) for word in text.words]
    sentences = list(pairwise(text.sentence_bounds.tolist()))
    documents = parser.pipe((Doc(parser.vocab, words[a:b]) for a, b in sentences), batch_size=128)
    clauses = text.clauses.tolist()
    rows = []
    for (start, _), document in zip(steps(sentences, "parsing"), documents, strict=True):
        for word, token in enumerate(document, start):
            tag = next((tag for names, tag in _TAGS.items() if token.tag_.startswith(names)), None)
            relation, head = _RELATIONS.get(token.dep_), start + _head(token).i
            # The Chinese parser names no relation for the subject of 有: 镜头有灰尘.
            if (
                token.dep_ == "dep"
                and tag == heads.NOUN
                and token.head.tag_ == "VE"
                and word < head
            ):
                relation = heads.SBV
            if relation is None or clauses[head] != clauses[word]:
                relation, head = heads.OTHER_RELATION, word
            rows.append((heads.OTHER_TAG if tag is None else tag, relation, head))
    return syntax_targets(encoded.units, Parse(*np.array(rows).T))


def _head(token: Token) -> Token:
    """In "the screen is not bright" the adjective governs, as it does in Chinese."""
    complements = (child for child in token.head.children if child.dep_ == "acomp")
    return next(complements, token.head)
