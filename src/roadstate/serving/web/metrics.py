"""The service's figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from roadstate.serving.issues import WARNED
from roadstate.serving.service import Service
from roadstate.serving.views.state import health
from roadstate.tasks.status import STATUSES


class Metrics(Collector):
    """Counts of requests, and gauges that are read from the service at each scrape."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.registry = CollectorRegistry()
        self.refusals = Counter("roadstate_refused_posts", "POSTs that were not stored.", registry=self.registry)
        self.seconds = Histogram("roadstate_post_seconds", "To store and forecast a body.", registry=self.registry)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        facts, outlook = health(self.service), self.service.outlook
        gauges = {
            "stale": ("1 while there is no current forecast.", facts["status"] != "ok"),
            "data_age_seconds": ("From the time of the forecasts to now.", facts["data_age_s"]),
            "silent_seconds": ("Since a new reading last came.", facts["silent_s"]),
            "behind": ("1 while the model is behind a baseline over the last week.", bool(facts["behind"])),
            "problems": ("The faults that /health lists.", len(facts["problems"])),
            "webhook_waiting": ("The messages that the webhook has yet to take.", facts["webhook_waiting"]),
        }
        for name, (meaning, value) in gauges.items():
            if value is not None:
                yield GaugeMetricFamily(f"roadstate_{name}", meaning, value=float(value))
        if outlook is None:
            return
        is_stale = facts["status"] == "stale"
        warned = 0 if is_stale else int(outlook.issue.grid(WARNED).any(axis=1).sum())
        yield GaugeMetricFamily("roadstate_warnings", "The sites with a warning in force.", value=warned)
        table = outlook.issue.stale_table if is_stale else outlook.issue.table
        sites = GaugeMetricFamily("roadstate_sites", "The sites, by status.", labels=["status"])
        for status in STATUSES:
            sites.add_metric([status], int((table["status"] == status).sum()) // len(outlook.issue.horizons_min))
        yield sites
        for measure in ("mae", "macro_f1"):
            scores = GaugeMetricFamily(f"roadstate_{measure}", "Over the last week.", labels=["of", "horizon_min"])
            for row in outlook.last_week["horizons"]:
                for name, scored in {"model": row, **row["against"]}.items():
                    if scored and scored[measure] is not None:
                        scores.add_metric([name, str(row["horizon_min"])], scored[measure])
            yield scores
