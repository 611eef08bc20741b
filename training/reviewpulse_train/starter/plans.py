"""What each language's part of the starter bundle learns from, and for how long.

A mix maps a corpus to how much of it is used: 0.5 is half of it, and 2 is all of it twice.
"""

from dataclasses import dataclass, field

from reviewpulse_train.fitting.loop import Schedule

Mix = dict[str, float]


@dataclass(frozen=True)
class StarterPlan:
    """The corpora and schedules for one language of the starter bundle."""

    words: Mix
    """The vocabulary and word2vec."""
    word2vec_epochs: int
    teacher: Mix
    teacher_schedule: Schedule
    taught: Mix
    """Text that the teacher labels for the tagger."""
    parsed: list[str]
    """The part of `taught` that spaCy parses too."""
    labelled: Mix
    augmented: Mix
    tagger_held_out: Mix
    tagger_layers: list[tuple[str, int]]
    tagger_schedule: Schedule
    sentiment: Mix
    one_sided: Mix
    """Labelled clauses, from which the sentiment of short reviews is learned."""
    sentiment_held_out: Mix
    categories: str
    """The corpus whose categories are predicted, and whose topics are fitted."""
    no_category: Mix
    """Reviews of none of those categories."""
    further: Mix = field(default_factory=dict)
    """Labelled reviews that the finished tagger is trained further on."""
    further_held_out: Mix = field(default_factory=dict)


FURTHER_SHARE = 0.65
FURTHER_SCHEDULE = Schedule(epochs=5, learning_rate=1.5e-3, batch_size=1536, weight_decay=0.05)

PLANS = {
    "zh": StarterPlan(
        words=dict.fromkeys(
            ["shop", "jd-stars", "restaurant", "gadgets", "cosmetics", "produce", "written"], 1
        ),
        word2vec_epochs=10,
        teacher={"restaurant": 1, "gadgets": 2, "cosmetics": 1, "produce": 2, "written": 0.6},
        teacher_schedule=Schedule(epochs=2, learning_rate=1e-4, batch_size=768),
        taught={"shop": 0.5, "jd-stars": 0.25, "gadgets": 1, "cosmetics": 1, "produce": 1},
        parsed=["shop", "gadgets"],
        labelled={"restaurant": 1, "gadgets": 3, "cosmetics": 2, "produce": 2, "written": 3},
        augmented={"restaurant": 0.5, "gadgets": 3, "produce": 1, "written": 4},
        tagger_held_out={
            "restaurant": 0.3,
            "gadgets": 3,
            "cosmetics": 1,
            "produce": 1,
            "written": 3,
        },
        tagger_layers=[
            ("window", 1),
            ("window", 2),
            ("summary", 128),
            ("recurrence", 32),
            ("window", 1),
            ("window", 2),
        ],
        tagger_schedule=Schedule(epochs=5, learning_rate=3e-3, batch_size=2048, weight_decay=0.05),
        sentiment={"shop": 1, "jd-stars": 1, "produce": 1, "written": 2},
        one_sided={"restaurant": 0.2, "gadgets": 1, "cosmetics": 0.3, "written": 1},
        sentiment_held_out={"shop": 1, "jd-stars": 1, "written": 6},
        categories="shop",
        no_category={"restaurant": 0.05, "cosmetics": 0.05},
    ),
    "en": StarterPlan(
        words={"amazon": 1, "yelp": 1, "imdb": 0.3, "laptop": 1, "restaurant": 1, "written": 1},
        word2vec_epochs=6,
        teacher={"restaurant": 1.5, "laptop": 2, "written": 1},
        teacher_schedule=Schedule(epochs=3, learning_rate=6e-5, batch_size=400),
        taught={"amazon": 0.3, "yelp": 0.25},
        parsed=["amazon"],
        labelled={"restaurant": 4, "laptop": 4, "written": 3},
        augmented={"restaurant": 4, "laptop": 6, "written": 4},
        tagger_held_out={"restaurant": 1, "laptop": 1, "written": 1},
        tagger_layers=[("window", 1), ("recurrence", 64), ("window", 1), ("window", 2)],
        tagger_schedule=Schedule(epochs=10, learning_rate=3e-3, batch_size=1536, weight_decay=0.05),
        sentiment={"amazon": 1, "yelp": 1, "imdb": 0.2, "written": 2},
        one_sided={"restaurant": 1, "laptop": 1, "written": 1},
        sentiment_held_out={"amazon": 1, "yelp": 2, "written": 4},
        categories="amazon",
        no_category={"yelp": 0.2, "imdb": 0.02, "laptop": 1},
        further={"dmaste": 1, "restaurant": 2, "laptop": 3, "written": 0.7},
        further_held_out={"dmaste": 0.6, "restaurant": 1, "laptop": 1, "written": 0.5},
    ),
}


@dataclass(frozen=True)
class ReaderPlan:
    """What the reader learns from, besides its labelled sentences, and for how long."""

    encoder_schedule: Schedule
    taught: Mix
    """Text that the encoder labels for the small network. It also gives the pieces."""
    small_schedule: Schedule
    polish_steps: dict[str, int]
    """By network: its last pass rehearses one in this many of the real sentences."""
    polish_schedules: dict[str, Schedule]


READER = ReaderPlan(
    encoder_schedule=Schedule(epochs=3, learning_rate=2e-4, batch_size=640, keeps_last=True),
    taught={
        "zh-shop": 0.14,
        "zh-jd-stars": 0.12,
        "zh-food-safety": 0.15,
        "zh-restaurant": 0.04,
        "zh-cars": 0.03,
        "zh-cosmetics": 0.15,
        "zh-gadgets": 0.6,
        "zh-written": 1,
        "en-appliances": 0.04,
        "en-apps": 0.05,
        "en-dmaste-stars": 0.08,
        "en-yelp": 0.04,
        "en-amazon": 0.01,
        "en-harm-reports": 0.2,
        "en-written": 0.8,
    },
    small_schedule=Schedule(epochs=4, learning_rate=5e-3, batch_size=1536, weight_decay=0.05),
    polish_steps={"encoder": 10, "small": 1},
    polish_schedules={
        "encoder": Schedule(epochs=1, learning_rate=7e-5, batch_size=480, keeps_last=True),
        "small": Schedule(epochs=1, learning_rate=1e-3, batch_size=1024, keeps_last=True),
    },
)
