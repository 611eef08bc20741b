"""The whole analysis beside other tools, each of which does only a part of it."""

import statistics
import tempfile
from pathlib import Path

from reviewpulse import Analyzer
from tests.benchmarks.speed.measure import CORPORA, SHOP, command, path_of, rate, texts_of

ROUNDS = 3
PEER_CHARACTERS = 60_000


def one_by_one(work):
    return lambda texts: [work(text) for text in texts]


def snownlp():
    from snownlp import SnowNLP

    return one_by_one(lambda text: SnowNLP(text).sentiments)


def spacy_parser(name):
    import spacy

    parser = spacy.load(name, exclude=["ner", "lemmatizer"])
    return lambda texts: list(parser.pipe(texts))


def sample_of(texts):
    """Spread over the corpus, and small enough for the slowest peer."""
    return texts[:: max(1, sum(map(len, texts)) // PEER_CHARACTERS)]


def file_to_file(data):
    texts, polarity = texts_of(data, SHOP), snownlp()
    polarity(texts[:10])
    for cores in (1, 2):
        rounds = []
        for _ in range(ROUNDS):
            with tempfile.TemporaryDirectory() as folder:
                output = Path(folder) / "results.jsonl"
                cost = command("analyze", path_of(data, SHOP), "-o", output, cores=cores)
            ours, theirs = len(texts) / cost.cpu_seconds, rate(polarity, sample_of(texts))
            rounds.append((ours / theirs, ours, theirs))
        ratio, ours, theirs = statistics.median_low(rounds)
        print(
            f"on {cores} of the cores, for each CPU-second: analyze {ours:,.0f}, SnowNLP "
            f"{theirs:,.0f}: {ratio:.1f} times ({min(rounds)[0]:.1f} to {max(rounds)[0]:.1f})"
        )


def by_corpus(data):
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    from tests.benchmarks.speed.plain import Assembly

    peers = {
        "zh": {
            "SnowNLP": snownlp(),
            "spaCy": spacy_parser("zh_core_web_md"),
            "plain assembly": one_by_one(Assembly(data).analyze),
        },
        "en": {
            "VADER": one_by_one(SentimentIntensityAnalyzer().polarity_scores),
            "spaCy": spacy_parser("en_core_web_sm"),
        },
    }
    for kind, corpus in CORPORA.items():
        texts, ratios = texts_of(data, corpus), []
        analyzer = Analyzer.load()
        analyzer.warm_up()
        ours = rate(analyzer.analyze, texts)
        for name, work in peers[corpus[:2]].items():
            work(texts[:5])
            ratios.append(f"{ours / rate(work, sample_of(texts)):.1f} times {name}")
        size = statistics.mean(map(len, texts))
        print(
            f"{kind} ({corpus}, {size:.0f} characters): {ours:,.0f} a second, {', '.join(ratios)}"
        )
