from pathlib import Path

import pytest

from reviewpulse import Analyzer
from tests.programs import give_up

SHARED = Path(__file__).resolve().parents[2] / "shared"

# Files are handed out in this order, and the quick ones come last to fill the gaps.
# Those that compute take turns with those that wait for Kafka, so that the cores stay busy.
SLOW_FILES = (
    "training/test_commands.py",
    "integration/test_faults.py",
    "integration/test_end_to_end.py",
    "test_installation.py",
    "integration/test_s",
    "training/test_retrain.py",
    "integration/test_m",
    "training/test_gate.py",
    "integration/",
    "training/",
    "stream/page/",
    "deploy/",
)


def pytest_collection_modifyitems(items):
    def place(item):
        name = item.nodeid.removeprefix("tests/")
        return [*map(name.startswith, SLOW_FILES), True].index(True)

    items.sort(key=place)


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer.load()


@pytest.fixture(scope="session")
def careful_analyzer():
    return Analyzer.load(effort="careful")


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, which are kept beside the checkout and not in it."""
    if not (SHARED / "data").is_dir():
        give_up(f"no corpora in {SHARED / 'data'}")
    return SHARED / "data"
