"""The manifest that names a bundle's files and their digests."""

import hashlib
from collections.abc import Mapping
from typing import Annotated

import msgspec

FORMAT = 1
MANIFEST = "manifest.json"

# At most one folder deep, and never above the bundle.
FileName = Annotated[str, msgspec.Meta(pattern=r"^(?:[a-z]+/)?[A-Za-z][\w.-]*$")]


class Versioned(msgspec.Struct):
    """What a manifest of any format holds."""

    format: int


class Manifest(Versioned):
    version: str
    files: dict[FileName, str]
    """Each file's SHA-256."""


def digests(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
