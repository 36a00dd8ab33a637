"""The state of the service as a whole: for the dashboard's header, and for `/health`."""

import hashlib
from dataclasses import asdict
from typing import Any

from roadstate.reporting.words import duration
from roadstate.serving import webhook
from roadstate.serving.freshness import Freshness
from roadstate.serving.outlook import JUDGED_DAYS, Outlook
from roadstate.serving.service import Service
from roadstate.serving.views.moments import timeline

MOST_PROBLEMS = 3


def _feed(freshness: Freshness) -> dict[str, Any]:
    if freshness.is_stale:
        return {"text": "Stale", "is_alarm": True}
    kind = "Replay" if freshness.is_replay else "Past record" if freshness.is_record else "Live"
    since = "" if freshness.silent_s < 60 else f", updated {duration(freshness.silent_s // 60 * 60)} ago"
    return {"text": kind + since, "is_alarm": False}


def _problems(service: Service) -> list[dict[str, Any]]:
    sentences = service.faults
    if len(sentences) > MOST_PROBLEMS:
        sentences[MOST_PROBLEMS:] = [f"/health lists {len(sentences) - MOST_PROBLEMS} more faults."]
    return [{"text": sentence, "is_alarm": False} for sentence in sentences]


def places_version(outlook: Outlook) -> str:
    """Changes when a site is added, named or moved."""
    facts = [(site.id, site.name, site.latitude, site.longitude) for site in outlook.sites]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def dashboard_state(service: Service) -> dict[str, Any]:
    """Small enough to be asked for every second. `version` changes when anything must be drawn again."""
    outlook, notices = service.outlook, _problems(service)
    if outlook is None:
        waiting = "No readings have come yet. POST them to /readings, or start with --watch PATH or --replay DATA."
        notices.append({"text": waiting, "is_alarm": False})
        feed = {"text": "Waiting", "is_alarm": True}
        return {"version": "", "title": "roadstate", "feed": feed, "notices": notices, "moments": []}
    freshness = service.freshness(outlook)
    is_stale = freshness.is_stale
    if is_stale:
        notices.insert(0, {"text": freshness.complaint, "is_alarm": True})
    if service.is_replay_over:
        notices.append({"text": "The replay has reached the end of its record.", "is_alarm": False})
    if outlook.last_week["behind"]:
        notices.append({"text": f"Last {JUDGED_DAYS} days: {outlook.last_week['verdict']}", "is_alarm": False})
    if service.model.training.about.simulated:
        notices.append({"text": "The model was fitted on simulated data.", "is_alarm": False})
    return {
        "version": f"{outlook.version} {is_stale}",
        "places_version": outlook.cached("places_version", lambda: places_version(outlook)),
        **asdict(outlook.wording),
        "as_of": outlook.as_of,
        "feed": _feed(freshness),
        "notices": notices,
        "moments": outlook.cached(("timeline", is_stale), lambda: timeline(outlook, is_stale)),
        "has_routes": bool(outlook.routes),
    }


def health(service: Service) -> dict[str, Any]:
    """`status` is `waiting` before the first readings, `stale` while there is no forecast, and else `ok`."""
    outlook = service.outlook
    freshness = service.freshness(outlook) if outlook else None
    return {
        "status": "waiting" if freshness is None else "stale" if freshness.is_stale else "ok",
        "model": service.model_name,
        "as_of": outlook and outlook.as_of,
        "data_age_s": freshness and round(freshness.age_s),
        "silent_s": freshness and round(freshness.silent_s),
        "sites": len(outlook.sites) if outlook else 0,
        "behind": outlook.last_week["behind"] if outlook else [],
        "webhook_waiting": webhook.waiting(service.store),
        "problems": service.faults,
        "notes": outlook.notes if outlook else [],
    }
