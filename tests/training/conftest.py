import msgspec
import pytest

from tests.training.shop import NAME, command, shop_reviews, write_reviews


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with `reviews.jsonl`, and the `model` that the command trained on them."""
    folder = tmp_path_factory.mktemp("trained")
    reviews = write_reviews(folder / "reviews.jsonl", 600, 0)
    # A buyer may post one text for each item. Its name must still count as rare.
    copies = [{"text": review.text} for review in shop_reviews(600, 0) if NAME in review.text] * 2
    with reviews.open("ab") as file:
        file.write(msgspec.json.Encoder().encode_lines(copies))
    run = command("train", reviews, "-o", folder / "model")
    assert run.returncode == 0, run.stderr
    return folder
