"""How far an answer can be trusted."""

STATUSES = ("ok", "short_history", "stale", "suspect")
OK, SHORT_HISTORY, STALE, SUSPECT = range(len(STATUSES))
UNANSWERED = (STALE, SUSPECT)
"""A sample with one of these gets no label."""
