"""How closely reviews are read."""

from typing import Literal

Effort = Literal["careful", "fast"]
DEFAULT_EFFORT: Effort = "fast"
