"""Importing this does the slow part of a scripted worker's start."""

import gc
import inspect

import apprise
import faust.web.drivers.aiohttp  # noqa: F401

import reviewpulse.analyzer  # noqa: F401
import reviewpulse_stream.app
import reviewpulse_stream.notify.channel  # noqa: F401
from tests.integration.scripted import ScriptedAnalyzer

apprise.Apprise.instantiate("json://127.0.0.1")  # It loads all its plugins.
ScriptedAnalyzer().analyze_for_learning(["word"])  # And numba its compiler.
inspect.getmodule(inspect.currentframe())  # Faust has it index all modules.
gc.freeze()
