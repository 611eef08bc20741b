import pytest

from tests.training.shop import command, write_reviews


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with `reviews.jsonl`, and the `model` that the command trained on them."""
    folder = tmp_path_factory.mktemp("trained")
    reviews = write_reviews(folder / "reviews.jsonl", 600, 0)
    run = command("train", reviews, "-o", folder / "model")
    assert run.returncode == 0, run.stderr
    return folder
