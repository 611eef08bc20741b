"""Run a bundle under a taxonomy that was written for a later one."""

from dataclasses import replace

import msgspec

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.taxonomy_file import default_file
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.effort import Effort
from reviewpulse.reading.labels import ReaderLabels


def baseline(bundle: Bundle, taxonomy: Taxonomy, effort: Effort) -> Analyzer:
    """An analyser that leaves out the user's problems which it has no way to recognise."""
    labels = msgspec.json.decode(bundle.reader_files[BundleFiles.READER_LABELS], type=ReaderLabels)
    known = labels.problems | default_file().problems
    problems = {name: p for name, p in taxonomy.problems.items() if p.examples or name in known}
    return Analyzer(bundle, replace(taxonomy, problems=problems), effort)


def at_fast_effort(analyzer: Analyzer) -> Analyzer:
    """For sentiment and category, which the effort hardly changes."""
    if analyzer.effort == "fast":
        return analyzer
    return Analyzer(analyzer.bundle, analyzer.taxonomy, "fast")
