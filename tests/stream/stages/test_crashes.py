import random
from types import SimpleNamespace

import pytest

from reviewpulse_stream.stages.crashes import CrashLog


def run_worker(path, records, fatal):
    """The offsets that were analysed and refused, or None if the worker died."""
    crashes, analysed, refused = CrashLog(path), [], []
    for batch in crashes.batches(records):
        offsets = [record.offset for record in batch]
        if crashes.is_fatal(batch):
            refused += offsets
            continue
        with crashes.watching(batch):
            left_behind = path.read_bytes()
        if fatal.intersection(offsets):
            path.write_bytes(left_behind)
            return None
        analysed += offsets
    return analysed, refused


def records(count, partition=3):
    return [SimpleNamespace(partition=partition, offset=10**12 + n) for n in range(count)]


@pytest.mark.parametrize("seed", range(20))
def test_only_the_fatal_records_are_refused(tmp_path, seed):
    chance = random.Random(seed)
    batch = records(chance.randint(3, 60))
    offsets = [record.offset for record in batch]
    fatal = set(chance.sample(offsets, chance.randint(0, 3)))
    deaths = 0
    while not (outcome := run_worker(tmp_path / "crashes", batch, fatal)):
        deaths += 1
        assert deaths <= 1 + 2 * len(fatal)
    assert outcome == ([offset for offset in offsets if offset not in fatal], sorted(fatal))


def test_a_death_beside_other_partitions_is_not_a_death_alone(tmp_path):
    path, (record,), others = tmp_path / "crashes", records(1), records(5, partition=0)
    with CrashLog(path).watching([record], others):
        left_behind = path.read_bytes()
    assert not CrashLog(path).suspects(others)
    path.write_bytes(left_behind)
    assert list(CrashLog(path).batches(others)) == [[other] for other in others]
    assert run_worker(path, [record], {record.offset}) is None
    assert run_worker(path, [record], set()) == ([record.offset], [])


def test_a_death_by_chance_blames_no_record(tmp_path):
    path, (record,) = tmp_path / "crashes", records(1)
    assert run_worker(path, [record], {record.offset}) is None
    assert run_worker(path, [record], set()) == ([record.offset], [])
    assert list(CrashLog(path).batches(records(5, partition=0))) == [records(5, partition=0)]
