from tests.stream.command import write_lines


def review(review_id, text, timestamp="2015-03-01T02:30:00Z", **more):
    return {"id": review_id, "product_id": "p", "text": text, "timestamp": timestamp, **more}


def product_counts(done):
    return {
        (row["group"], row["window_start"]): (row["negative"], row["positive"])
        for row in done.records
        if row["scope"] == "product"
    }


def test_edits_deletions_and_repeats_across_files(command, tmp_path):
    first = write_lines(
        tmp_path / "a.jsonl", *(review(name, "battery=-0.5") for name in ("r1", "r2", "r3"))
    )
    second = write_lines(
        tmp_path / "b.jsonl",
        {"id": "r1", "deleted": True},
        review("r2", "battery=0.5"),
        review("r3", "battery=-0.5"),
    )
    done = command("aggregate", first, second)
    assert product_counts(done) == {("battery", "2015-03-01T02:00:00Z"): (1, 1)}


def test_counts_give_reviews_ratings_and_problems(command, tmp_path):
    reviews = review(1, "battery/drains=-1", rating=1), review(2, "", rating=4), review(3, "a=1")
    _, row = command("aggregate", "--counts", write_lines(tmp_path / "a.jsonl", *reviews)).records
    assert (row["product_id"], row["reviews"], row["mean_rating"]) == ("p", 3, 2.5)
    assert (row["ratings"], row["problems"]) == ({"1": 1, "4": 1}, {"drains": 1})


def test_spellings_of_an_hour_share_a_window_and_2099_is_left_out(command, tmp_path):
    times = ["2024-01-02T10:05+08:00", "2024-01-02T02:40Z", 1704162000, 1704162000123, "2099-01-01"]
    reviews = (review(n, "battery=-1", time) for n, time in enumerate(times))
    done = command("aggregate", write_lines(tmp_path / "a.jsonl", *reviews))
    assert product_counts(done) == {("battery", "2024-01-02T02:00:00Z"): (4, 0)}
    assert "left out 1 review dated in the future" in done.err


def test_reviews_without_ids_all_count(command, tmp_path):
    paths = []
    for folder in ("mon", "tue"):
        (tmp_path / folder).mkdir()
        paths.append(write_lines(tmp_path / folder / "a.txt", "size=1", "size=1"))
    assert [row["positive"] for row in command("aggregate", *paths).records] == [4]


def test_a_terminal_gets_the_story(command, tmp_path):
    reviews = (
        review(n, f"battery={1 if n < 30 else -1}", 1704153600 + 600 * n, product_id="[/p]")
        for n in range(60)
    )
    shown = command("aggregate", write_lines(tmp_path / "a.jsonl", *reviews), terminal=True).out
    assert "[/p]: battery complaints rose" in shown
    assert "from 0% (0 of 30) to 100% (30 of 30)" in shown


def test_alerts_come_in_order_of_time_from_unsorted_files(command, tmp_path):
    texts = ["battery=1"] * 100 + ["battery=-1"] * 10 + ["fire"]
    reviews = [review(n, text, 1425168000 + 600 * n) for n, text in enumerate(texts)]
    files = [write_lines(tmp_path / f"{n}.jsonl", *reviews[n::2][::-1]) for n in range(2)]
    shift, safety = (r for r in command("aggregate", "--alerts", *files).records if r["wake"])
    assert (shift["kind"], shift["state"], shift["usual_total"]) == ("shift", "firing", 100)
    assert (safety["timestamp"], safety["quotes"][0]["id"]) == ("2015-03-01T18:20:00Z", "110")
    assert "battery" in command("aggregate", "--alerts", *files, terminal=True).out

    undo = write_lines(tmp_path / "undo.jsonl", {"id": 110, "deleted": True})
    records = command("aggregate", "--alerts", *files, undo).records
    assert [one["reason"] for one in records if one["kind"] == "safety"][-1] == "withdrawn"
