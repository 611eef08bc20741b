"""Load a bundle from its folder, and save one."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.manifest import FORMAT, Manifest, Versioned, digests, sha256
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError
from reviewpulse.topics.associations import Associations

STARTER = Path(__file__).with_name("starter")
LANGUAGES = ("zh", "en")
MAX_BYTES, MAX_MANIFEST_BYTES = 1 << 30, 1 << 20
"""A worker holds a bundle in memory, and two of them during a swap."""
_TAXONOMY_MARK = ".taxonomy-"


@dataclass(frozen=True)
class Bundle:
    """A model's version and the content of all its files."""

    version: str
    files: dict[str, bytes]

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle. Without a folder it is the starter."""
        root = Path(folder or STARTER)
        return cls.read(
            str(root),
            lambda name: (root / name).stat().st_size,
            lambda name: (root / name).read_bytes(),
        )

    @classmethod
    def read(
        cls,
        place: str,
        size_of: Callable[[str], int],
        content_of: Callable[[str], bytes],
        digest: str | None = None,
    ) -> "Bundle":
        """The same from any source. With a `digest`, only that very bundle is accepted."""

        def fetch(name: str, room: int) -> bytes:
            try:
                if size_of(name) <= room:
                    return content_of(name)
            except OSError as error:
                cause = "missing" if isinstance(error, FileNotFoundError) else error.strerror
                raise ReviewPulseError(
                    f"{place} is not a whole model bundle: {name}: {cause or error}"
                ) from None
            raise ReviewPulseError(
                f"{place}/{name} is too large: a bundle may have {MAX_BYTES >> 20:,} MB, "
                f"and its manifest {MAX_MANIFEST_BYTES >> 20} MB"
            )

        content = fetch(BundleFiles.MANIFEST, MAX_MANIFEST_BYTES)
        if digest not in (None, sha256(content)):
            raise ReviewPulseError(f"{place} does not have the digest that was published")
        manifest, files, room = _decode(content, place), {}, MAX_BYTES
        for name, expected in manifest.files.items():
            files[name] = fetch(name, room)
            room -= len(files[name])
            if sha256(files[name]) != expected:
                raise ReviewPulseError(f"{place}/{name} is damaged: it differs from the manifest")
        return cls(manifest.version, files)

    def save(self, folder: Path) -> None:
        """Write a new folder, which appears whole or not at all."""
        check_free(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "bundle"
            for name, content in (self.files | {BundleFiles.MANIFEST: self.manifest()}).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            draft.replace(folder)

    def manifest(self) -> bytes:
        manifest = Manifest(FORMAT, self.version, digests(self.files))
        return msgspec.json.format(msgspec.json.encode(manifest))

    @cached_property
    def digest(self) -> str:
        return sha256(self.manifest())

    def taxonomy(self, fallback: Path | str | None = None) -> Taxonomy:
        """Its own if it holds one, or else the one in this file, or else the default."""
        if BundleFiles.TAXONOMY in self.files:
            return Taxonomy.parse(
                self.files[BundleFiles.TAXONOMY], f"the taxonomy of {self.version}"
            )
        return Taxonomy.load(fallback)

    def with_taxonomy(self, taxonomy: Taxonomy) -> "Bundle":
        """The same models, under a version that names the taxonomy."""
        if self.files.get(BundleFiles.TAXONOMY) == taxonomy.source:
            return self
        version = self.version.partition(_TAXONOMY_MARK)[0] + _TAXONOMY_MARK + taxonomy.digest
        return Bundle(version, self.files | {BundleFiles.TAXONOMY: taxonomy.source})

    def files_of(self, language: str) -> dict[str, bytes]:
        prefix = f"{language}/"
        return {
            name.removeprefix(prefix): content
            for name, content in self.files.items()
            if name.startswith(prefix)
        }

    @property
    def reader_files(self) -> dict[str, bytes]:
        """Its own reader, or the starter's if it was built before there was one."""
        files = self.files if BundleFiles.READER_LABELS in self.files else Bundle.load().files
        return {name: files[name] for name in files if name.startswith(BundleFiles.READER_FOLDER)}

    @property
    def topics(self) -> bytes:
        return self.files.get(BundleFiles.TOPICS, b"")

    @cached_property
    def associations(self) -> dict[str, Associations]:
        return {
            language: msgspec.json.decode(
                self.files.get(f"{language}/{BundleFiles.ASSOCIATIONS}", b"{}"), type=Associations
            )
            for language in LANGUAGES
        }


def _decode(content: bytes, place: str) -> Manifest:
    try:
        if (found := msgspec.json.decode(content, type=Versioned).format) != FORMAT:
            raise ReviewPulseError(
                f"{place}: the bundle has format {found}, and this release reads {FORMAT}"
            )
        return msgspec.json.decode(content, type=Manifest)
    except (ValueError, RecursionError) as error:
        raise ReviewPulseError(f"{place}/{BundleFiles.MANIFEST}: {error}") from None


def check_free(folder: Path) -> None:
    """Bundles never change, so that a version always means the same model."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ReviewPulseError(f"{folder} already exists; a bundle needs a new or empty folder")
