"""What the demo needs: an embedded broker, sample reviews and their replay."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("sample.jsonl")
