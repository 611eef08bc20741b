"""The whole analysis beside other tools, each of which does only a part of it."""

import random
import statistics
import time

from tests.benchmarks.speed import bert
from tests.benchmarks.speed.measure import (
    CORPORA,
    EFFORTS,
    rate,
    reviews_of,
    texts_of,
    warm_analyzer,
)

ROUNDS = 5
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


def side_by_side(run, texts, works):
    """The reviews a CPU-second of each warm function, with its share of a second in each round.

    They take turns, and none sees a text twice. A slow one reads fewer texts, so its rate is
    corrected for their length.
    """
    texts = random.Random(1).sample(texts, len(texts))
    warming, texts = texts[:20], texts[20:]
    mean_length, rates = statistics.mean(map(len, texts)), {name: [] for name in works}
    sizes = {name: max(3, int(rate(work, warming) * run.scale)) for name, work in works.items()}
    for turn in range(ROUNDS):
        for name, work in works.items():
            own = texts[turn::ROUNDS][: sizes[name]]
            rates[name].append(rate(work, own) * statistics.mean(map(len, own)) / mean_length)
    return {name: statistics.median(found) for name, found in rates.items()}


def by_effort(run):
    ours = {effort: warm_analyzer(effort).analyze for effort in EFFORTS}
    polarity = snownlp()
    for corpus, peers in (
        ("zh-shop/test", {"SnowNLP": polarity, "BERT": bert.classifier()}),
        (CORPORA["short Chinese"], {"SnowNLP": polarity}),
    ):
        rates = side_by_side(run, texts_of(run.data, corpus), ours | peers)
        print(f"{corpus}, a CPU-second:", ", ".join(f"{k} {v:,.0f}" for k, v in rates.items()))
        for effort in EFFORTS:
            ratios = (f"{rates[effort] / rates[peer]:.1f} times {peer}" for peer in peers)
            print(f"  {effort}:", ", ".join(ratios))

    shop, appliances = run.shop[:6000], reviews_of(run.data, "en-appliances/test")
    for name, reviews in {
        "zh-cosmetics": reviews_of(run.data, "zh-cosmetics/train"),
        "zh-shop, positive": [one for one in shop if one["sentiment"] == "positive"],
        "zh-shop, negative": [one for one in shop if one["sentiment"] == "negative"],
        "en-appliances": appliances,
        "en-appliances, 1 or 2 stars": [one for one in appliances if one["rating"] <= 2],
    }.items():
        texts = [review["text"] for review in reviews]
        (found,) = side_by_side(run, texts, {name: ours["careful"]}).values()
        length = statistics.mean(map(len, texts))
        print(f"careful on {name} ({length:.0f} characters): {found:,.0f} a CPU-second")


def single_review(run):
    texts = [review["text"] for review in run.shop[: max(20, round(500 * run.scale))]]
    for effort in EFFORTS:
        analyze, times = warm_analyzer(effort).analyze, []
        for text in texts:
            started = time.perf_counter()
            analyze([text])
            times.append((time.perf_counter() - started) * 1000)
        median, mean = statistics.median(times), statistics.mean(times)
        print(f"one review of zh-shop, {effort}: median {median:.1f} ms, mean {mean:.1f}")


def by_corpus(run):
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    from tests.benchmarks.speed.plain import Assembly

    peers = {
        "zh": {
            "SnowNLP": snownlp(),
            "spaCy": spacy_parser("zh_core_web_md"),
            "plain assembly": one_by_one(Assembly(run.data).analyze),
        },
        "en": {
            "VADER": one_by_one(SentimentIntensityAnalyzer().polarity_scores),
            "spaCy": spacy_parser("en_core_web_sm"),
        },
    }
    for kind, corpus in CORPORA.items():
        texts, ratios = texts_of(run.data, corpus), []
        ours = rate(warm_analyzer().analyze, texts)
        for name, work in peers[corpus[:2]].items():
            work(texts[:5])
            ratios.append(f"{ours / rate(work, sample_of(texts)):.1f} times {name}")
        size = statistics.mean(map(len, texts))
        print(
            f"{kind} ({corpus}, {size:.0f} characters): {ours:,.0f} a second, {', '.join(ratios)}"
        )
