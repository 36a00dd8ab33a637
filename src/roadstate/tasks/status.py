"""How far an answer can be trusted."""

STATUSES = ("ok", "short_history", "stale")
OK, SHORT_HISTORY, STALE = range(len(STATUSES))
UNANSWERED = (STALE,)
"""A sample with one of these gets no label."""
