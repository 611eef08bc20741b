"""The store of published bundles, as a folder and on a real S3 server."""

import uuid

import fsspec
import msgspec
import pytest

from reviewpulse import ReviewPulseError
from reviewpulse.bundle import folder
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle.store import BundleStore, locate, release_of
from tests.integration.s3 import isolate_from_aws

FIRST = Bundle("v1", {"zh/a.json": b"{}", "empty.bin": b"", "report.html": b"1 s"})
OTHER = Bundle("v1", FIRST.files | {"zh/a.json": b"[]"})


@pytest.fixture(params=["folder", "s3"])
def url(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "my [store]")
    return f"{request.getfixturevalue('bucket')}/{uuid.uuid4().hex}"


def overwrite(url, path, content):
    files, root = fsspec.url_to_fs(url, skip_instance_cache=True)
    files.pipe_file(f"{root}/{path}", content)


def test_a_bundle_comes_back_whole_and_its_version_never_changes(url):
    release = BundleStore(url).put(FIRST)
    store = BundleStore(url + "/")
    assert store.get(release) == FIRST
    assert store.put(FIRST) == release
    with pytest.raises(ReviewPulseError, match="already has v1, with other content"):
        store.put(OTHER)
    assert store.put(Bundle("v1", FIRST.files | {"report.html": b"2 s"})) == release
    assert store.put(Bundle("v10", OTHER.files)).version == "v10"
    assert store.get(release) == FIRST


@pytest.mark.parametrize(
    ("server", "start"),
    [
        ("https://oss-cn-hangzhou.aliyuncs.com", "https://models.oss-cn-hangzhou.aliyuncs.com/a?"),
        ("http://127.0.0.1:1", "http://127.0.0.1:1/models/a?"),
    ],
)
def test_each_server_gets_requests_in_the_form_that_it_takes(server, start, monkeypatch):
    """Signing a URL sends nothing."""
    isolate_from_aws(monkeypatch, server)
    files = BundleStore("s3://models")._files
    assert files.url("models/a").startswith(start)
    assert files.s3.meta.config.request_checksum_calculation == "when_required"


def test_a_damaged_copy_is_refused_until_it_is_published_again(url):
    store = BundleStore(url)
    release = store.put(FIRST)
    for name, message in (("zh/a.json", "a.json is damaged"), ("manifest.json", "the digest")):
        overwrite(url, f"{release.place}/{name}", b"{")
        with pytest.raises(ReviewPulseError, match=message):
            store.get(release)
        assert store.get(store.put(FIRST)) == FIRST


@pytest.mark.parametrize("written", range(len(FIRST.files) + 1))
def test_an_upload_that_died_leaves_no_bundle_and_blocks_nothing(url, written, monkeypatch):
    store = BundleStore(url)
    write, chances = store._files.pipe_file, iter(range(written))

    def dying(path, content):
        if next(chances, None) is None:
            raise KeyboardInterrupt
        write(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(store._files, "pipe_file", dying)
        store.put(FIRST)
    with pytest.raises(ReviewPulseError, match="not a whole model bundle"):
        store.get(release_of(FIRST))
    assert store.get(store.put(OTHER)) == OTHER


def test_sizes_are_bounded(url, monkeypatch):
    store = BundleStore(url)
    release = store.put(FIRST)
    monkeypatch.setattr(folder, "MAX_BYTES", 4)
    with pytest.raises(ReviewPulseError, match="too large"):
        store.get(release)


def test_only_the_named_bundle_in_this_store_is_loaded(tmp_path):
    release = BundleStore(str(tmp_path / "other")).put(FIRST)
    store = BundleStore(str(tmp_path / "store"))
    store.put(FIRST)
    outside = f"{tmp_path}/other/{release.place}"
    for place in (f"../other/{release.place}", outside, f"file://{outside}", "", None):
        with pytest.raises(ReviewPulseError, match="outside the store"):
            store.get(msgspec.structs.replace(release, place=place))
    for digest in ("0" * 64, "", None):
        with pytest.raises(ReviewPulseError, match="does not have the digest"):
            store.get(msgspec.structs.replace(release, digest=digest))
    with pytest.raises(ReviewPulseError, match="holds v1, not v2"):
        store.get(msgspec.structs.replace(release, version="v2"))
    with pytest.raises(ReviewPulseError, match="must be up to 120 letters"):
        store.put(Bundle("../v1", FIRST.files))


def test_a_store_may_be_mounted_anywhere_and_its_bundles_are_ordinary_folders(tmp_path):
    release = BundleStore(str(tmp_path / "here")).put(FIRST)
    moved = (tmp_path / "here").rename(tmp_path / "模型 there")
    assert BundleStore(moved.as_uri()).get(release) == Bundle.load(moved / release.place) == FIRST


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hunter2@bucket",
        "s3://key:hunter2/x@bucket",
        "s3://bucket/a?hunter2",
        "x://hunter2",
    ],
)
def test_a_url_that_may_hold_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(ReviewPulseError, match="store must be") as refusal:
        locate(url)
    assert "hunter2" not in str(refusal.value)


def test_a_wrong_key_is_named_and_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(ReviewPulseError, match=f"cannot read the store {bucket}") as refusal:
        BundleStore(bucket).put(FIRST)
    assert "hunter2" not in str(refusal.value)
