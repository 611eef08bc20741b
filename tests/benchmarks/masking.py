"""What masking hides in real reviews, and its CPU time.

python tests/benchmarks/masking.py [--show] REVIEWS.jsonl.gz...
"""

import gzip
import json
import re
import sys
import time

from reviewpulse.privacy import mask


def main(paths, show):
    reviews = masked = characters = hidden = 0
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            texts = [json.loads(line)["text"] for line in lines]
        started = time.process_time()
        results = [mask(text) for text in texts]
        cost = (time.process_time() - started) / len(texts) * 1e6
        changed = [(old, new) for old, new in zip(texts, results, strict=True) if old != new]
        print(f"{path}: {len(changed)} of {len(texts):,} reviews, {cost:.1f} µs each")
        reviews, masked = reviews + len(texts), masked + len(changed)
        characters += sum(map(len, texts))
        for old, new in changed:
            for start, end in (found.span() for found in re.finditer(r"\*+", new)):
                if old[start:end] != new[start:end]:
                    hidden += end - start
                    if show:
                        before = old[max(0, start - 14) : start]
                        print("   ", repr(f"{before}«{old[start:end]}»{old[end : end + 8]}"))
    print(f"{masked:,} of {reviews:,} reviews; {hidden:,} of {characters:,} characters")


if __name__ == "__main__":
    main([path for path in sys.argv[1:] if path != "--show"], "--show" in sys.argv)
