"""Variants of the starter bundle, and the commands that publish them."""

import json
import uuid
from functools import cache

from reviewpulse.bundle.folder import Bundle
from tests.stream.command import run_command

starter = cache(Bundle.load)


def renamed(version, changes=None):
    return Bundle(version, starter().files | (changes or {}))


class Publisher:
    """Runs the commands in this process, against one pipeline and one store."""

    def __init__(self, stream, folder, store, capfd, monkeypatch):
        self.stream, self.folder, self.store, self.capfd = stream, folder, store, capfd
        monkeypatch.setenv("REVIEWPULSE_PIPELINE", stream.name)

    def run(self, *arguments):
        return run_command(self.capfd, *arguments, "--broker", self.stream.broker.address)

    def save(self, bundle):
        folder = self.folder / uuid.uuid4().hex
        bundle.save(folder)
        return folder

    def publish(self, bundle, *arguments):
        return self.run("publish", self.save(bundle), "--store", self.store, *arguments)

    def record(self):
        ours = [message for message in self.stream.read("models") if message.key() == b"active"]
        return json.loads(ours[-1].value())

    def write(self, value, key=b"active"):
        """A record that did not come through `publish`."""
        value = json.dumps(value).encode() if isinstance(value, dict) else value
        self.stream.broker.produce(f"{self.stream.name}.models", [{"key": key, "value": value}])
