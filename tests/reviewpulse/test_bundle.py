import json

import pytest

from reviewpulse import Analyzer, ReviewPulseError
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import STARTER, Bundle

SMALL = Bundle("small-1", {"zh/a.json": b"{}", "topics.bin": b"\0"})


@pytest.fixture
def folder(tmp_path):
    SMALL.save(tmp_path / "bundle")
    return tmp_path / "bundle"


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_saved_bundle_loads_whole_and_is_never_overwritten(folder):
    assert Bundle.load(folder) == SMALL
    with pytest.raises(ReviewPulseError, match="already exists"):
        SMALL.save(folder)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "zh/a.json").write_bytes(b"{"), "a.json is damaged"),
        (lambda folder: (folder / "topics.bin").unlink(), "not a whole model bundle.*topics.bin"),
        (lambda folder: (folder / "manifest.json").write_bytes(b"{"), "manifest.json"),
        (lambda folder: edit_manifest(folder, format=2, files=3), "has format 2"),
        (lambda folder: edit_manifest(folder, files={"../secret": "0"}), "manifest.json"),
    ],
)
def test_damage_is_refused_with_its_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(ReviewPulseError, match=message):
        Bundle.load(folder)


def test_the_starter_is_small_and_holds_only_listed_data():
    on_disk = [path for path in STARTER.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in on_disk) <= 60_000_000
    names = {path.relative_to(STARTER).as_posix() for path in on_disk}
    assert names == {*Bundle.load().files, "manifest.json"}
    assert "MODEL_CARD.md" in names
    assert {path.suffix for path in on_disk} <= {".onnx", ".npz", ".npy", ".json", ".bin", ".md"}


def test_a_bundles_taxonomy_outranks_a_workers_but_not_one_given_for_a_file(tmp_path):
    for name in ("lid", "handle"):
        (tmp_path / name).write_text(f'[groups.{name}]\nterms = ["{name}"]')
    lid, handle = Taxonomy.load(tmp_path / "lid"), Taxonomy.load(tmp_path / "handle")
    plain = Bundle.load()
    bundle = plain.with_taxonomy(lid)
    assert bundle == plain.with_taxonomy(handle).with_taxonomy(lid) == bundle.with_taxonomy(lid)
    assert len({plain.version, bundle.version, plain.with_taxonomy(handle).version}) == 3
    assert list(plain.taxonomy(tmp_path / "handle").groups) == ["handle"]
    assert list(bundle.taxonomy(tmp_path / "handle").groups) == ["lid"]
    bundle.save(folder := tmp_path / "bundle")
    assert list(Analyzer.load(folder).taxonomy.groups) == ["lid"]
    assert list(Analyzer.load(folder, tmp_path / "handle").taxonomy.groups) == ["handle"]
