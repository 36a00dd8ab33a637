"""How far an answer can be trusted."""

STATUSES = ("ok", "short_history", "stale", "suspect", "no_view", "unreadable")
OK, SHORT_HISTORY, STALE, SUSPECT, NO_VIEW, UNREADABLE = range(len(STATUSES))
UNANSWERED = (STALE, SUSPECT, NO_VIEW, UNREADABLE)
"""A sample with one of these gets no label."""
