"""Fetch the last frame of each 20 minutes from the cameras' 24-hour histories."""

import hashlib
import time
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from roadstate.data.digitraffic import replies
from roadstate.data.digitraffic.client import Client, RequestError
from roadstate.data.digitraffic.columns import grid_point
from roadstate.data.digitraffic.stations import Site
from roadstate.data.digitraffic.store import Store
from roadstate.errors import RoadstateError
from roadstate.progress import progress

RUNS_PER_FRAME = 3
DIGESTS_KEPT = 8
SAVE_EVERY_S = 60
REFUSALS_TO_FAIL = 3


@dataclass(frozen=True, order=True)
class _Wanted:
    time: datetime
    site: str
    address: str


def collect_frames(client: Client, store: Store, sites: list[Site], times: list[datetime], notes: list[str]) -> int:
    """Fill the rows that lack a frame, oldest first, since those are the next to expire. Count them."""
    memory = store.memory
    memory.frame_tries = {moment: memory.frame_tries.get(moment, {}) for moment in times}
    wanted: list[_Wanted] = []
    for site in progress(sites, "Listing frames", unit="camera"):
        try:
            wanted += _missing(client, store, site, times, notes)
        except RequestError as error:
            notes.append(f"{site.id}: {error}")
    stored = 0
    refusals = []
    saved_at = time.monotonic()
    for frame in progress(sorted(wanted), "Fetching frames", unit="frame"):
        try:
            stored += _fetch(client, store, frame, notes)
        except RequestError as error:
            tries = memory.frame_tries[frame.time]
            tries[frame.site] = tries.get(frame.site, 0) + (not error.passing)
            notes.append(f"{frame.site}: {error}")
            if error.refused:
                refusals.append(error)
        if time.monotonic() - saved_at > SAVE_EVERY_S:
            store.save()
            saved_at = time.monotonic()
    if len(refusals) == len(wanted) >= REFUSALS_TO_FAIL:
        raise RoadstateError(
            f"None of {len(wanted):,} frames could be fetched. {refusals[-1]} "
            "The readings are kept: check --image-url, and run again."
        )
    return stored


def _missing(client: Client, store: Store, site: Site, times: list[datetime], notes: list[str]) -> list[_Wanted]:
    tries = store.memory.frame_tries
    empty = [
        moment
        for moment in times
        if not store.row(site.id, moment).get("frame") and tries[moment].get(site.id, 0) < RUNS_PER_FRAME
    ]
    if not empty:
        return []
    history = client.get(replies.CameraHistory, f"{replies.CAMERAS}/{quote(site.camera, safe='')}/history")
    shots = [shot for view in history.presets if view.id == site.view for shot in view.history]
    shots.sort(key=lambda shot: shot.last_modified)
    latest = {grid_point(shot.last_modified): shot.image_url for shot in shots}
    if not latest.keys() & set(times[-3:]):
        notes.append(f"{site.id}: the camera has taken no frame in the last hour.")
    return [_Wanted(moment, site.id, latest[moment]) for moment in empty if moment in latest]


def _fetch(client: Client, store: Store, frame: _Wanted, notes: list[str]) -> bool:
    tries = store.memory.frame_tries[frame.time]
    jpeg = client.image(frame.address)
    if jpeg is None:
        tries[frame.site] = tries.get(frame.site, 0) + 1
        notes.append(f'{frame.site}: the service sent "image not available" for some frames, which are left out.')
        return False
    digest = hashlib.sha256(jpeg).hexdigest()[:16]
    digests = store.memory.frame_digests.get(frame.site, [])
    if digest in digests:
        tries[frame.site] = RUNS_PER_FRAME
        notes.append(f"{frame.site}: the camera is frozen, and its repeated frames are left out.")
        return False
    store.add_frame(frame.site, frame.time, jpeg)
    store.memory.frame_digests[frame.site] = [*digests, digest][-DIGESTS_KEPT:]
    return True
