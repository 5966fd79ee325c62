"""The loads of scale.py. Each has `configure(parser)`, and `run(...)`, which gives its misses."""

from collections.abc import Sequence
from statistics import median


def grew(name: str, samples: Sequence[float], share: float, slack: float) -> list[str]:
    """A miss if the last third's median passes the first third's by this share plus the slack."""
    third = max(len(samples) // 3, 1)
    before, after = median(samples[:third]), median(samples[-third:])
    if after <= before * (1 + share) + slack:
        return []
    return [f"{name} grew from {before:.1f} to {after:.1f}"]
