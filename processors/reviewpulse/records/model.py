"""The one record of `reviews.models`: the bundle that every worker should serve."""

from datetime import datetime
from typing import Literal

import msgspec


class Release(msgspec.Struct, kw_only=True):
    """A bundle in the store. Nulls stand for each worker's own: its `model`, or the starter."""

    version: str | None
    place: str | None
    """Its folder within the store, which each machine may reach by another path."""
    digest: str | None
    """The SHA-256 of its manifest, which holds that of every file."""


class Change(msgspec.Struct, kw_only=True):
    """One publish or rollback."""

    action: Literal["publish", "rollback"]
    release: Release
    timestamp: datetime
    forced: bool = False
    """It was published in spite of the gate."""


class Model(Release, kw_only=True):
    """The active bundle, and the history of changes.

    Each record repeats the past, since compaction keeps only the last one.
    """

    schema: Literal[1]
    store: str | None = None
    """Where the last bundle was published to. Workers use only their own setting."""
    previous: list[Release] = []
    """Where rollbacks lead, nearest first. After these comes each worker's own bundle."""
    history: list[Change] = []
    """Newest first."""
