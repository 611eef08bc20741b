"""The manifest that names a bundle's files and their digests."""

import hashlib
from collections.abc import Mapping
from typing import Annotated

import msgspec

FORMAT = 1
MAX_FILES = 1_000

# At most one folder deep, and never above the bundle.
FileName = Annotated[str, msgspec.Meta(pattern=r"^(?:[a-z]+/)?[A-Za-z][\w.-]*$")]


class Versioned(msgspec.Struct):
    """What a manifest of any format holds."""

    format: int


class Manifest(Versioned):
    """A bundle's version and the digest of each of its files."""

    version: str
    files: Annotated[dict[FileName, str], msgspec.Meta(max_length=MAX_FILES)]
    """Each file's SHA-256."""


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: sha256(files[name]) for name in sorted(files)}
