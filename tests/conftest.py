from pathlib import Path

import pytest

from reviewpulse import Analyzer
from tests.programs import give_up

SHARED = Path(__file__).resolve().parents[2] / "shared"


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
