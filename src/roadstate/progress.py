"""Progress bars on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, description: str, **options: Any) -> tqdm:
    """A bar that shows only once the work has proved long, and seldom when it goes to a log."""
    pace = 0.2 if sys.stderr.isatty() else 10.0
    return tqdm(items, desc=description, delay=max(pace, 1.0), mininterval=pace, leave=False, **options)
