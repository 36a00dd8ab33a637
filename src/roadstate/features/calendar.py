"""The time of day and the weekday."""

import numpy as np


def calendar(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fraction of the day that has passed, and the weekday from Monday as 0."""
    days, seconds = np.divmod(times.astype("datetime64[s]").astype(np.int64), 86_400)
    return (seconds / 86_400).astype(np.float32), (days + 3) % 7
