"""The analyser that a worker has in service."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer


class Serving:
    def __init__(self, analyzer: "Analyzer") -> None:
        self.analyzer = analyzer
        """Used and replaced only in the analyse stage's thread, so a batch sees one bundle."""
