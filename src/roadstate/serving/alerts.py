"""The warnings in force, as the webhook is told them: those of `predict --warnings`, one for each site."""

import numpy as np

from roadstate.reporting.words import percent
from roadstate.serving.issues import CODE, REASON, WARNED
from roadstate.serving.outlook import Outlook
from roadstate.serving.webhook import announce


def announce_changes(outlook: Outlook, *, is_stale: bool) -> None:
    """Queue what has begun or ended since the last time. A stale feed ends every warning, but is no all-clear."""
    issue, warnings = outlook.issue, {}
    warned, risks, reasons = issue.grid(WARNED), issue.grid("risk"), issue.grid(REASON)
    for number in () if is_stale else np.flatnonzero(warned.any(axis=1)):
        site, first = outlook.sites[number], warned[number].argmax()
        name, minutes, reason = site.name or site.id, issue.horizons_min[first], reasons[number, first]
        risk = round(float(risks[number, first]), 3)
        text = f"{name}: {percent(risk)} risk of being {outlook.wording.trouble} in {minutes} min. {reason or ''}"
        warnings[site.id] = {
            "site": site.id,
            "name": name,
            "latitude": site.latitude,
            "longitude": site.longitude,
            "time": outlook.as_of,
            "horizon_min": minutes,
            "risk": risk,
            "reason": reason,
            "text": text.strip(),
        }

    def ending(site_id: str) -> str:
        number = outlook.past.catalogue.numbers[site_id]
        if is_stale or (issue.grid(CODE)[number] < 0).all():
            return "unknown"
        return "happened" if outlook.held.codes[-1, number] > 0 else "passed"

    announce(outlook.past.store, warnings, outlook.as_of, ending)
