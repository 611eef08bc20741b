import pytest

from reviewpulse.topics.fitting import fit_bundle_topics
from tests.reviewpulse.topics.made_up import documents, planted


@pytest.fixture(scope="session")
def bundle_topics():
    """Models for `phone` and `other`."""
    return fit_bundle_topics([documents(planted(2000))], {}, base=None, seed=0)
