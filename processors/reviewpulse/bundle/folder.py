"""Load a bundle from its folder, and save one."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from reviewpulse.aspects.associations import Associations
from reviewpulse.bundle.manifest import FORMAT, MANIFEST, Manifest, Versioned, digests
from reviewpulse.errors import ReviewPulseError

STARTER = Path(__file__).with_name("starter")
LANGUAGES = ("zh", "en")
TOPICS, MODEL_CARD, ASSOCIATIONS = "topics.bin", "MODEL_CARD.md", "associations.json"


@dataclass(frozen=True)
class Bundle:
    version: str
    files: dict[str, bytes]

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle. Without a folder it is the starter."""
        folder = Path(folder or STARTER)
        try:
            content = (folder / MANIFEST).read_bytes()
            if (found := msgspec.json.decode(content, type=Versioned).format) != FORMAT:
                raise ReviewPulseError(
                    f"{folder}: the bundle has format {found}, and this release reads {FORMAT}"
                )
            manifest = msgspec.json.decode(content, type=Manifest)
            files = {name: (folder / name).read_bytes() for name in manifest.files}
        except OSError as error:
            raise ReviewPulseError(
                f"{folder} is not a whole model bundle: {error.filename}: {error.strerror}"
            ) from None
        except msgspec.DecodeError as error:
            raise ReviewPulseError(f"{folder / MANIFEST}: {error}") from None
        for name, digest in digests(files).items():
            if digest != manifest.files[name]:
                raise ReviewPulseError(f"{folder / name} is damaged: it differs from the manifest")
        return cls(manifest.version, files)

    def save(self, folder: Path) -> None:
        """Write a new folder, which appears whole or not at all."""
        check_free(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        manifest = msgspec.json.encode(Manifest(FORMAT, self.version, digests(self.files)))
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "bundle"
            for name, content in (self.files | {MANIFEST: msgspec.json.format(manifest)}).items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            draft.replace(folder)

    def files_of(self, language: str) -> dict[str, bytes]:
        prefix = f"{language}/"
        return {
            name.removeprefix(prefix): content
            for name, content in self.files.items()
            if name.startswith(prefix)
        }

    @property
    def topics(self) -> bytes:
        return self.files.get(TOPICS, b"")

    @cached_property
    def associations(self) -> dict[str, Associations]:
        return {
            language: msgspec.json.decode(
                self.files.get(f"{language}/{ASSOCIATIONS}", b"{}"), type=Associations
            )
            for language in LANGUAGES
        }


def check_free(folder: Path) -> None:
    """Bundles never change, so that a version always means the same model."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ReviewPulseError(f"{folder} already exists; a bundle needs a new or empty folder")
