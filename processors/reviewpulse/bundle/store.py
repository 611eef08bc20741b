"""Published bundles, in a folder or an S3 bucket.

A bundle's place is its version and its digest, so two writers never put different bytes in one
file. Its manifest is written last: until then the bundle does not exist.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.model import Release

if TYPE_CHECKING:
    from reviewpulse.bundle.folder import Bundle

_NAME = re.compile(r"\w[\w.+-]{0,119}")
_REPORTS = (".md", ".html")
_NO_PATH_STYLE = (".aliyuncs.com", ".myqcloud.com", ".myhuaweicloud.com", ".volces.com")
"""These clouds want the bucket in the host's name, where botocore would put it in the path."""


def locate(url: str) -> tuple[str, str]:
    """The protocol and the root. No error repeats the URL, which may hold a secret."""
    scheme, is_url, rest = url.partition("://")
    if not is_url:
        return "file", str(Path(url).expanduser().absolute())
    if scheme == "file" and (path := rest.removeprefix("localhost")).startswith("/"):
        return scheme, str(Path(unquote(path)))
    if scheme == "s3" and re.fullmatch(r"[\w.-]+(/[^@?]*)?", rest):
        return scheme, rest.rstrip("/")
    raise ReviewPulseError(
        "store must be a folder, file:///FOLDER or s3://BUCKET/PATH; for S3, put the keys and "
        "the server in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL"
    )


def release_of(bundle: "Bundle") -> Release:
    version, digest = bundle.version, bundle.digest
    return Release(version=version, place=f"{version}/{digest[:16]}", digest=digest)


class BundleStore:
    """The folder or S3 bucket that bundles are published to, and that workers load from."""

    def __init__(self, url: str) -> None:
        protocol, self._root = locate(url)
        self.url = f"s3://{self._root}" if protocol == "s3" else self._root
        self._files = _file_system(protocol)

    def get(self, release: Release) -> "Bundle":
        bundle = self._read(release.place or "", release.digest or "")
        if bundle.version != release.version:
            raise ReviewPulseError(
                f"{self.url}/{release.place} holds {bundle.version}, not {release.version}"
            )
        return bundle

    def admit(self, bundle: "Bundle") -> "Bundle":
        """The bundle, or the one of its version in the store if only their reports differ.

        A version that the store has with other models is refused.
        """
        version = bundle.version
        if not _NAME.fullmatch(version):
            raise ReviewPulseError(
                f"the version {version!r} must be up to 120 letters, digits and . _ + -"
            )
        places = self._places_of(version)
        if not places or release_of(bundle).place in places:
            return bundle
        stored = self._read(places[0], None)
        if _models(stored) != _models(bundle):
            raise ReviewPulseError(
                f"{self.url} already has {version}, with other content; a version never changes"
            )
        return stored

    def put(self, bundle: "Bundle") -> Release:
        """A sound copy is left alone. An unfinished or damaged one is written again."""
        bundle = self.admit(bundle)
        release = release_of(bundle)
        try:
            self.get(release)
        except ReviewPulseError:
            with self._explained("write"):
                for name, content in (
                    bundle.files | {BundleFiles.MANIFEST: bundle.manifest()}
                ).items():
                    self._files.pipe_file(f"{self._root}/{release.place}/{name}", content)
            self.get(release)
        return release

    def _places_of(self, version: str) -> list[str]:
        """Those of whole bundles. fsspec's `find` and `glob` would hide a failure to list."""
        with self._explained("read"):
            try:
                folders = self._files.ls(f"{self._root}/{version}", detail=False)
            except FileNotFoundError:
                return []
            whole = (
                path for path in folders if self._files.exists(f"{path}/{BundleFiles.MANIFEST}")
            )
            return sorted(f"{version}/{Path(path).name}" for path in whole)

    def _read(self, place: str, digest: str | None) -> "Bundle":
        from reviewpulse.bundle.folder import Bundle

        if not all(map(_NAME.fullmatch, place.split("/"))):
            raise ReviewPulseError(f"the bundle's place is outside the store {self.url}")
        with self._explained("read"):
            return Bundle.read(
                f"{self.url}/{place}",
                lambda name: self._files.size(f"{self._root}/{place}/{name}"),
                lambda name: self._files.cat_file(f"{self._root}/{place}/{name}"),
                digest,
            )

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except ReviewPulseError:
            raise
        except Exception as error:  # The S3 libraries' errors have no common base.
            raise ReviewPulseError(f"cannot {action} the store {self.url}: {error}") from None


def _models(bundle: "Bundle") -> dict[str, bytes]:
    """A report holds timings, so it differs even between two runs with one seed."""
    return {name: data for name, data in bundle.files.items() if not name.endswith(_REPORTS)}


def _s3_options() -> dict[str, object]:
    # Some servers refuse botocore's newer checksums. A bundle has a digest of its own.
    options: dict[str, object] = {
        "request_checksum_calculation": "when_required",
        "response_checksum_validation": "when_required",
    }
    server = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL", "")
    if (urlsplit(server).hostname or "").endswith(_NO_PATH_STYLE):
        options["s3"] = {"addressing_style": "virtual"}
    return options


def _file_system(protocol: str) -> Any:
    import fsspec

    if protocol == "file":
        return fsspec.filesystem("file", auto_mkdir=True)
    try:
        # Its own retries would hold up a rollback for minutes. Workers retry by themselves.
        files = fsspec.filesystem(
            "s3",
            use_listings_cache=False,
            skip_instance_cache=True,
            config_kwargs={"retries": {"total_max_attempts": 1}} | _s3_options(),
        )
    except ImportError:
        raise ReviewPulseError(
            'an s3:// store needs the s3 extra: pip install ".[s3]" in a clone'
        ) from None
    files.retries = 3
    return files
