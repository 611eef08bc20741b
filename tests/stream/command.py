"""Runs `reviewpulse` in this process, as a user would from a shell."""

import json
import logging
import sys
from dataclasses import dataclass

import pytest

from reviewpulse import Analyzer
from reviewpulse_stream.cli import main
from tests.integration.scripted import ScriptedAnalyzer


class _Scripted(ScriptedAnalyzer):
    def analyze(self, reviews):
        return self.analyze_for_learning(reviews)[0]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


def write_lines(path, *records):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def run_command(capfd, *arguments, terminal=False, scripted=True):
    """The analysis is scripted unless told otherwise, so that tests know every vote."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        if scripted:
            patch.setattr(Analyzer, "load", lambda *_, **__: _Scripted())
        patch.setattr(sys, "argv", ["reviewpulse", *map(str, arguments)])
        patch.setattr(sys.stdout, "isatty", lambda: terminal)
        patch.setattr(logging.getLogger("reviewpulse.intake"), "handlers", [])
        patch.setenv("COLUMNS", "100")
        main()
    return Outcome(ended.value.code, *capfd.readouterr())
