"""Sites in groups of a bounded size. Neighbours are sought and mixed within a group, so cost is linear in the sites."""

from collections.abc import Sequence

import numpy as np

from roadstate.data.types import Site

GROUP = 256


def _halve(places: np.ndarray, members: np.ndarray, groups: int) -> list[np.ndarray]:
    if groups == 1:
        return [members]
    longest = np.ptp(places[members], axis=0).argmax()
    ranked = members[np.argsort(places[members, longest], kind="stable")]
    cut = len(members) * (groups // 2) // groups
    return _halve(places, ranked[:cut], groups // 2) + _halve(places, ranked[cut:], groups - groups // 2)


def group_sites(sites: Sequence[Site], columns: np.ndarray) -> list[np.ndarray]:
    """Split the `columns` of `sites`. Near sites stay together: by their coordinates, or failing those by their ids."""
    if len(columns) <= GROUP:
        return [columns] if len(columns) else []
    by_id = np.array(sorted(columns, key=lambda column: (len(sites[column].id), sites[column].id)))
    places = np.array([(sites[column].latitude, sites[column].longitude) for column in by_id], float)
    if np.isnan(places).any():
        places = np.arange(len(by_id))[:, None]
    return [np.sort(by_id[group]) for group in _halve(places, np.arange(len(by_id)), -(-len(by_id) // GROUP))]
