"""A corpus as a shop would send it: with products, and times over the last week."""

import gzip
import json
import random
import time


def as_records(path, products=2000):
    choose, now = random.Random(1), int(time.time())
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            review = json.loads(line)
            review["product_id"] = f"{review['category']}-{choose.randrange(products // 10)}"
            review["timestamp"] = now - choose.randrange(7 * 86_400)
            yield {"key": review["id"], "value": json.dumps(review, ensure_ascii=False)}
