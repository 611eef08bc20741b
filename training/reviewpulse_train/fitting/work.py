"""A folder that keeps a run's finished stages and epochs, so that a stopped run goes on."""

import io
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle.manifest import sha256
from reviewpulse.errors import ReviewPulseError
from reviewpulse_train.progress import say

Files = dict[str, bytes]
_FORMAT = 1
_PREFIX = "reviewpulse-run-"


@dataclass(frozen=True)
class WorkFolder:
    """The folder where a training run keeps its finished steps."""

    folder: Path

    @classmethod
    def of_run(cls, root: Path, inputs: object, lifetime: float = float("inf")) -> "WorkFolder":
        """The folder for these inputs. What other runs left in `root` is removed."""
        folder = root / (_PREFIX + sha256(msgspec.json.encode([_FORMAT, inputs]))[:16])
        for old in root.glob(_PREFIX + "*"):
            started = min(path.stat().st_mtime for path in (old, *old.iterdir()))
            if old != folder or time.time() - started > lifetime:
                shutil.rmtree(old)
        if folder.exists():
            say(f"going on with the run in {root}")
        root.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)  # It may hold reviews.
        return cls(folder)

    def stage(self, name: str, build: Callable[[], Files]) -> Files:
        folder = self.folder / name
        with suppress(ReviewPulseError):  # Not there yet, or cut short by a power cut.
            return Bundle.load(folder).files
        files = build()
        shutil.rmtree(folder, ignore_errors=True)
        Bundle(name, files).save(folder)
        return files

    def keep(self, name: str, arrays: dict[str, np.ndarray]) -> None:
        draft = self.folder / "draft.npz"
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.folder / f"{name}.npz")

    def kept(self, name: str) -> dict[str, np.ndarray]:
        path = self.folder / f"{name}.npz"
        if not path.exists():
            return {}
        with np.load(path, allow_pickle=False) as arrays:
            return dict(arrays)

    def remove(self) -> None:
        shutil.rmtree(self.folder)


def array_bytes(array: np.ndarray) -> bytes:
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


def read_array(content: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(content), allow_pickle=False)
    return array
