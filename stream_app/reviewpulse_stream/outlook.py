"""How long work will take, as a worker with a backlog and a command on large files both say it."""

import math


def about(seconds: float) -> str:
    """A duration, as precisely as an estimate deserves.

    >>> about(42), about(1000), about(20_000), about(400_000)
    ('about 42 s', 'about 17 min', 'about 5.6 h', 'about 4.6 days')
    """
    if seconds < 100:
        return f"about {math.ceil(seconds)} s"
    if seconds < 6000:
        return f"about {seconds / 60:.0f} min"
    hours = seconds / 3600
    return f"about {hours:.1f} h" if hours < 48 else f"about {hours / 24:.1f} days"


def fast_gain(careful_seconds: float, cpu_seconds: float) -> float | None:
    """How many times as fast `fast` effort would be, or None if it would change little.

    The first of the two times is the part of the second that it would have saved.
    """
    if not 0.1 * cpu_seconds < careful_seconds < cpu_seconds:
        return None
    return cpu_seconds / (cpu_seconds - careful_seconds)
