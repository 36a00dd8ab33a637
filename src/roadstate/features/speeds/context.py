"""The window of a speed table and its context, block by block. B samples."""

import numpy as np

from roadstate.features.blocks import Block
from roadstate.features.encoding import soft_label_encode
from roadstate.features.speeds.history import HELD_STEPS, SpeedHistory
from roadstate.features.speeds.neighbours import NEIGHBOURS

NEIGHBOUR_LAGS = (0, 1, 3)
OLDER_STEPS = (12, 36)
"""The lengths of the moving means of a site's departure from its usual speed."""
HARMONICS = (1, 2, 3, 4)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
USUAL = ("speed", "moderate_share", "high_share")

SpeedBlock = Block[SpeedHistory]


def window_block(length: int) -> SpeedBlock:
    """The site's own speeds, oldest first."""

    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        return history.speed.take(history.padded.window(history.own_cells(cells), length))

    return Block(tuple(f"speed_lag{lag}" for lag in reversed(range(length))), length - 1 + HELD_STEPS, gather)


def _neighbour_speeds() -> SpeedBlock:
    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        now = history.neighbour_cells(cells)
        return np.concatenate([history.speed.take(history.padded.later(now, -lag)) for lag in NEIGHBOUR_LAGS], axis=1)

    names = tuple(f"neighbour{rank}_speed_lag{lag}" for lag in NEIGHBOUR_LAGS for rank in range(NEIGHBOURS))
    return Block(names, max(NEIGHBOUR_LAGS) + HELD_STEPS, gather)


def _neighbour_departures() -> SpeedBlock:
    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        return history.departure.take(history.neighbour_cells(cells))

    return Block(tuple(f"neighbour{rank}_departure" for rank in range(NEIGHBOURS)), HELD_STEPS, gather)


def _usual(ahead: tuple[int, ...]) -> SpeedBlock:
    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        step, site = history.grid.locate(cells)
        places = history.padded.cells(history.usual_rows[step], site[:, None])
        return history.usual.reshape(-1, len(USUAL)).take(places, axis=0)

    return Block(tuple(f"usual_{name}_ahead{steps}" for steps in (0, *ahead) for name in USUAL), 0, gather)


def _earlier_departures(days: int, ahead: tuple[int, ...], steps_per_day: float) -> SpeedBlock:
    """At each target's time, so many days before it. Before the record, or not yet past, there is no departure."""
    back = round(days * steps_per_day) - np.array(ahead)

    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        earlier = history.padded.later(history.own_cells(cells)[:, None], -back)
        return np.where((back >= 0) & (earlier >= 0), history.departure.take(earlier, mode="clip"), 0)

    names = tuple(f"departure_{days}d_before_ahead{steps}" for steps in ahead)
    return Block(names, int(back.max(initial=0)) + HELD_STEPS, gather)


def _mean_departure(steps: int) -> SpeedBlock:
    return Block(
        (f"mean_departure_{steps}",),
        steps - 1 + HELD_STEPS,
        lambda history, cells: history.mean_departure(steps).take(cells),
    )


def _missing_share(steps: int) -> SpeedBlock:
    return Block(
        (f"missing_share_{steps}",), steps - 1, lambda history, cells: history.missing_share(steps).take(cells)
    )


def _whole_network(soft_label: float) -> SpeedBlock:
    """What every site shares at one step: the clock, the network's departure and the weekday."""

    def gather(history: SpeedHistory, cells: np.ndarray) -> np.ndarray:
        steps, rows = np.unique(history.grid.step_of(cells), return_inverse=True)
        fraction = history.fraction[steps]
        angles = 2 * np.pi * fraction[:, None] * np.array(HARMONICS)
        weekday = soft_label_encode(history.weekday[steps], len(WEEKDAYS), soft_label)
        departure = 3 * history.network_departure[steps]
        return np.column_stack([2 * fraction - 1, departure, np.sin(angles), np.cos(angles), weekday])[rows]

    waves = (f"{wave}_day{harmonic}" for wave in ("sin", "cos") for harmonic in HARMONICS)
    return Block(("time_of_day", "network_departure", *waves, *WEEKDAYS), 0, gather)


def _site_character() -> SpeedBlock:
    return Block(
        tuple(f"site_{name}" for name in USUAL),
        0,
        lambda history, cells: history.character[history.grid.site_of(cells)],
    )


def context_blocks(ahead: tuple[int, ...], steps_per_day: float, soft_label: float) -> list[SpeedBlock]:
    """`ahead` holds the horizons as steps. Stored models depend on this order."""
    return [
        _neighbour_speeds(),
        _neighbour_departures(),
        _usual(ahead),
        _earlier_departures(1, ahead, steps_per_day),
        _earlier_departures(7, ahead, steps_per_day),
        *map(_mean_departure, OLDER_STEPS),
        _missing_share(OLDER_STEPS[0]),
        _whole_network(soft_label),
        _site_character(),
    ]
