"""One ONNX network, run over rows of any length."""

from functools import cache

import numpy as np
import onnxruntime

from reviewpulse.arrays import Floats, Ints, lengths_of
from reviewpulse.memory import return_free_memory
from reviewpulse.scoring.batching import length_batches, with_padding

# Small enough that a call's activations stay in the core's cache.
_ITEMS_PER_CALL = 768


class Network:
    """A graph whose one input is [rows, items, ...]."""

    def __init__(self, graph: bytes, *, pad: bool = True) -> None:
        self._pad = pad
        options = onnxruntime.SessionOptions()
        # The networks are small: more cores are better spent on more workers.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # A plan is kept for each shape, and there are hundreds.
        options.enable_mem_pattern = False
        _share_one_arena(options)
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._widths = {out.name: out.shape[-1] for out in self._session.get_outputs()}
        return_free_memory()  # Loading leaves several times the graph's size.

    def run(self, items: np.ndarray, bounds: Ints) -> dict[str, Floats]:
        """The output `rows` has a vector for each row, and `items` has one for each item."""
        counts = {"rows": len(bounds) - 1, "items": len(items)}
        # Every item is written, but no empty row. The spare last place takes the padding's.
        outputs = {
            name: (np.empty if name == "items" else np.zeros)((counts[name] + 1, width), np.float32)
            for name, width in self._widths.items()
        }
        padded = with_padding(items) if self._pad else items
        batches = length_batches(bounds[:-1], lengths_of(bounds), _ITEMS_PER_CALL, pad=self._pad)
        for rows, indexes in batches:
            values = self._session.run(list(outputs), {"input": padded.take(indexes, 0)})
            for (name, output), value in zip(outputs.items(), values, strict=True):
                output[rows if name == "rows" else indexes] = value
        return {name: output[:-1] for name, output in outputs.items()}


def _share_one_arena(options: onnxruntime.SessionOptions) -> None:
    """With an arena of its own, each network would keep the most memory that it ever needed."""
    _register_arena()
    options.add_session_config_entry("session.use_env_allocators", "1")
    # An arena never shrinks, and weights must be freed with their bundle.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")


@cache
def _register_arena() -> None:
    kind, memory = onnxruntime.OrtAllocatorType, onnxruntime.OrtMemType
    cpu = onnxruntime.OrtMemoryInfo("Cpu", kind.ORT_ARENA_ALLOCATOR, 0, memory.DEFAULT)
    onnxruntime.create_and_register_allocator(cpu, None)
