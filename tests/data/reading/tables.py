"""Small tables for the readers' tests."""

import pandas as pd


def each_step(header, *rows, minutes=5, steps=12):
    """The same rows at each step, after a column of times."""
    times = pd.date_range("2024-01-20", periods=steps, freq=f"{minutes}min")
    return f"time,{header}\n" + "".join(f"{time},{row}\n" for time in times for row in rows)


def ids(data):
    return [site.id for site in data.sites]


def states(data):
    return data.state.ravel().tolist()
