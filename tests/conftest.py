import os
from pathlib import Path

import pytest

from reviewpulse import Analyzer

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer.load()


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, which are kept beside the checkout and not in it."""
    if not (SHARED / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no corpora in {SHARED / 'data'}")
    return SHARED / "data"
