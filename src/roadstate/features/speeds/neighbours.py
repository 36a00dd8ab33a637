"""The sites that move with each site."""

import numpy as np

NEIGHBOURS = 10


def _unit(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0) + 1e-6
    return centred


def find_neighbours(ratio: np.ndarray, usual: np.ndarray, ahead: int) -> np.ndarray:
    """[S, NEIGHBOURS]: the sites that best foretell each site, then those most like it. Both inputs are [T, S].

    A site foretells another if its departure from the usual explains what the other's own does not, `ahead`
    steps later. A site is its own neighbour where there are too few others.
    """
    departure = np.nan_to_num(ratio - usual)
    level = _unit(usual + departure)
    now = _unit(departure[:-ahead])
    later = _unit(departure[ahead:])
    sites = ratio.shape[1]
    half = NEIGHBOURS // 2
    chosen = np.tile(np.arange(sites)[:, None], NEIGHBOURS)
    for block in np.array_split(np.arange(sites), -(-sites // 256)):
        together = now[:, block].T @ now
        lagged = later[:, block].T @ now
        own = lagged[np.arange(len(block)), block, None]
        foretells = (lagged - own * together) / np.sqrt(np.maximum(1 - together**2, 1e-3))
        for site, first, second in zip(block, foretells, level[:, block].T @ level, strict=True):
            leading = [other for other in np.argsort(-first, kind="stable")[: half + 1] if other != site][:half]
            alike = [other for other in np.argsort(-second, kind="stable")[: NEIGHBOURS + 1] if other != site]
            ranked = list(dict.fromkeys(leading + alike))[:NEIGHBOURS]
            chosen[site, : len(ranked)] = ranked
    return chosen
