"""The plain assembly that a user would write: jieba.posseg, eager torch and tomotopy in Faust.

It has the same networks, but no rules, taxonomy, edits, alerts or transactions.
As a worker: python -m tests.benchmarks.speed.plain BROKER FOLDER DATA
"""

import re
import sys
from pathlib import Path

import faust
import jieba.posseg
import msgspec
import tomotopy
import torch

from reviewpulse.bundle.folder import Bundle
from reviewpulse.scoring import heads
from reviewpulse.text import vocabulary
from reviewpulse_train.networks.att_tcnn import AttTCNN
from reviewpulse_train.networks.attention_bilstm import ReviewBiLSTM, SentenceLSTM
from reviewpulse_train.networks.export import restore
from reviewpulse_train.networks.tagger import Tagger
from tests.benchmarks.speed.measure import SHOP, texts_of

INPUT, OUTPUT = "plain", "plain-results"
_SENTENCE = re.compile(r"[^。！？!?\n]+[。！？!?]?")


class Assembly:
    def __init__(self, data):
        torch.set_num_threads(1)
        files = Bundle.load().files_of("zh")
        known = msgspec.json.decode(files["vocabulary.json"], type=vocabulary.Vocabulary)
        self.words = known.ids
        self.characters = {c: n for n, c in enumerate(known.characters, vocabulary.FIRST_CHARACTER)}
        self.tagger = restore(Tagger, files["tagger.onnx"])
        self.sentences = restore(SentenceLSTM, files["sentiment-sentences.onnx"])
        self.reviews = restore(ReviewBiLSTM, files["sentiment-reviews.onnx"])
        self.category = restore(AttTCNN, files["category.onnx"])
        self.topics = tomotopy.LDAModel(k=20, seed=1)
        for text in texts_of(data, SHOP)[-500:]:
            self.topics.add_doc(jieba.lcut(text))
        self.topics.train(20, workers=1)

    @torch.inference_mode()
    def analyze(self, text):
        sentences = [jieba.posseg.lcut(sentence) for sentence in _SENTENCE.findall(text) or [text]]
        ids = [[self.words.get(pair.word, vocabulary.UNKNOWN) for pair in s] for s in sentences]
        vectors = torch.cat([self.sentences(torch.tensor([own])) for own in ids])
        aspects = [
            found for pairs in zip(sentences, ids, strict=True) for found in self._tag(*pairs)
        ]
        content = [pair.word for own in sentences for pair in own if pair.flag[0] in "nav"]
        topics = []
        if content:
            topics = self.topics.infer(self.topics.make_doc(content), 20, workers=1)[0].tolist()
        return {
            "sentiment": int(self.reviews(vectors[None])[0][0, :3].argmax()),
            "category": int(
                self.category(torch.tensor([[n for own in ids for n in own]])).argmax()
            ),
            "aspects": aspects,
            "topics": topics,
        }

    def _tag(self, sentence, ids):
        features = [
            # Pieces 2 to 5 say that a character stands alone, or begins, continues or ends a word.
            [word_id, self.characters.get(character, vocabulary.UNKNOWN), place]
            for pair, word_id in zip(sentence, ids, strict=True)
            for character, place in zip(
                pair.word,
                [3, *[4] * (len(pair.word) - 2), 5] if pair.word[1:] else [2],
                strict=True,
            )
        ]
        outputs = self.tagger(torch.tensor([features]))[0]
        marks = "".join(map(str, outputs[:, heads.ASPECT : heads.OPINION].argmax(1).tolist()))
        text = "".join(pair.word for pair in sentence)
        return [text[slice(*found.span())] for found in re.finditer("12*", marks)]


def serve(broker, folder, data):
    assembly = Assembly(Path(data))
    app = faust.App(
        INPUT, broker=f"kafka://{broker}", datadir=folder, web_enabled=False, topic_partitions=4
    )
    results = app.topic(OUTPUT)
    counts = app.Table("counts", default=int)

    @app.agent(app.topic(INPUT, key_type=str))
    async def analyse(reviews):
        async for review in reviews:
            result = assembly.analyze(review["text"])
            for aspect in result["aspects"]:
                counts[f"{review['product_id']} {aspect} {result['sentiment']}"] += 1
            await results.send(key=review["id"], value=result)

    faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()


if __name__ == "__main__":
    serve(*sys.argv[1:])
