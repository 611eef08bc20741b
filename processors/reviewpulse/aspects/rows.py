"""The table of a batch's mentions, which each step of the analysis fills in further."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]
ROW = np.dtype(
    [
        # Set by `phrases`. Starts and ends are places in the normalised text.
        ("explicit", np.bool_),
        ("aspect_start", np.int64),
        ("aspect_end", np.int64),
        ("opinion_start", np.int64),
        ("opinion_end", np.int64),
        # The taxonomy's term in the aspect or, for an implied aspect, in the opinion's clause.
        ("aspect_term", np.int64),
        ("opinion_term", np.int64),
        # The row in the tagger's extraction, or -1 for a verdict of the reader alone.
        ("tagger_row", np.int64),
        ("polarity", np.int64),
        ("confidence", np.float32),
        # Set by `verdicts`. The sign and the group are the reader's.
        ("clause", np.int64),
        ("sign", np.int64),
        ("group", np.int64),
    ],
    align=True,
)
