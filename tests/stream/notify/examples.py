from reviewpulse.records.alert import Alert, Quote, Signal
from tests.stream.memory_pipeline import START


def alert(name="a1", quotes=("It stopped charging after a week.",), **fields):
    """The record that wakes someone, unless the fields say otherwise."""
    usual = {
        "wake": True,
        "kind": "shift",
        "product_id": "sku_1",
        "product_name": "Aurora Phone",
        "category": "phone",
        "group": "battery",
        "summary": "Aurora Phone: will not charge in 9 of 40 reviews, usually 2%",
        "summary_zh": "Aurora Phone：40 条评论中有 9 条反映无法充电，平时为 2%",
        "signals": [
            Signal(measure="problem", name="Will not charge", name_zh="无法充电", since=START)
        ],
        "quotes": [Quote("r1", "sku_1", START, text, None) for text in quotes],
    }
    return Alert(id=name, timestamp=START, since=START, **usual | fields)
