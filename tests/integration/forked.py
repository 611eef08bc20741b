"""Starts scripted workers by forking a server that has imported them, which saves seconds."""

import multiprocessing
import os
import sys

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["pytest", "tests.integration.preloaded"])


def _run(arguments, variables, log_file):
    log = os.open(log_file, os.O_WRONLY | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    os.environ.clear()
    os.environ.update(variables)
    from tests.integration import scripted

    scripted.main(arguments)


class ForkedWorker:
    """A scripted worker's process, with as much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, variables, log_file):
        self._process = _context.Process(target=_run, args=(arguments, variables, log_file))
        self._process.start()
        self.pid = self._process.pid
        self.terminate, self.kill = self._process.terminate, self._process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)
