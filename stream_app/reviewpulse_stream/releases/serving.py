"""The analyser that a worker has in service."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer


class Serving:
    """Holds the analyser in service, which a new bundle replaces."""

    def __init__(self, analyzer: "Analyzer") -> None:
        self.analyzer = analyzer
        """It analyses and is replaced only in the analyse stage's thread, so a batch sees one
        bundle. Other threads may read its bundle and taxonomy, and must not keep it."""

    def replace(self, analyzer: "Analyzer") -> None:
        """What the stream has learnt passes on, so topic ids keep their meaning."""
        analyzer.topics.updates_from(self.analyzer.topics)
        self.analyzer = analyzer
