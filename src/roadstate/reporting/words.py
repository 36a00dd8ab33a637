"""Numbers as people read them."""


def duration(seconds: float) -> str:
    """A length of time, in the unit that suits it."""
    for unit, size, least in (("days", 86_400, 2), ("h", 3600, 2), ("min", 60, 1)):
        if seconds >= least * size:
            return f"{round(seconds / size, 1):,g} {unit}"
    return f"{seconds:g} s"


def percent(share: float) -> str:
    """Never 0% or 100%, which no forecast can promise."""
    return "<1%" if share < 0.005 else ">99%" if share >= 0.995 else f"{share:.0%}"
