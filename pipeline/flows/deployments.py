"""Register each flow's `default` deployment, with the schedules of schedules.yaml, and run what is asked of them."""

import inspect
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from prefect import Flow, get_client, serve
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType
from ruamel.yaml import YAML, YAMLError

from pipeline.flows.reproduce import reproduce
from pipeline.flows.service import collect, retrain, score
from roadstate.errors import RoadstateError, one_line, unknown
from roadstate.settings import Settings

SCHEDULES = Path("schedules.yaml")
FLOWS: dict[str, Flow] = {flow.name: flow for flow in (reproduce, retrain, score, collect)}
TAG = "roadstate"
ENTRY = "schedules-yaml-"


class Scheduled(Settings):
    """An entry of schedules.yaml."""

    flow: str
    cron: str
    timezone: str = "UTC"
    parameters: dict[str, Any] = {}  # noqa: RUF012

    def schedule(self, number: int) -> Schedule:
        """A fault in it shows now, and not at the first run."""
        if self.flow not in FLOWS:
            raise unknown("flow", self.flow, FLOWS)
        DeploymentScheduleCreate.from_schedule(Schedule(cron=self.cron, timezone=self.timezone))
        inspect.signature(FLOWS[self.flow].fn).bind(**self.parameters)
        return Schedule(cron=self.cron, timezone=self.timezone, parameters=self.parameters, slug=f"{ENTRY}{number}")


def read_schedules() -> dict[str, list[Schedule]]:
    """By flow."""
    found: dict[str, list[Schedule]] = {name: [] for name in FLOWS}
    try:
        entries = YAML(typ="safe").load(SCHEDULES) if SCHEDULES.exists() else None
        for number, entry in enumerate(map(Scheduled.parse, entries or ()), start=1):
            schedule = entry.schedule(number)
            found[entry.flow].append(schedule)
    except (YAMLError, TypeError, ValueError) as error:
        raise RoadstateError(
            f"{SCHEDULES} cannot be used: {one_line(error).rstrip('.')}. It is a list of flow, cron and parameters."
        ) from None
    return found


def end_abandoned() -> None:
    """This server has only now started, so a run of ours that it takes to be under way was lost with the last one."""
    states = {"type": {"any_": ["RUNNING", "PENDING", "CANCELLING"]}}
    lost = FlowRunFilter.model_validate({"state": states, "tags": {"all_": [TAG]}})
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=lost):
            client.set_flow_run_state(run.id, Crashed(message="`roadstate up` ended during this run."), force=True)


def take_schedules(flow: str) -> list[DeploymentScheduleCreate]:
    """Clear a deployment's schedules, and return those made in Prefect itself, which registering would lose."""
    kept = []
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        deployment = client.read_deployment_by_name(f"{flow}/default")
        for one in deployment.schedules:
            if not (one.slug or "").startswith(ENTRY):
                own: dict[str, Any] = {
                    "active": one.active,
                    "parameters": one.parameters,
                    "slug": one.slug or str(one.id),
                }
                kept.append(DeploymentScheduleCreate(schedule=one.schedule, **own))
            client.delete_deployment_schedule(deployment.id, one.id)
    return kept


def main() -> None:
    try:
        listed = read_schedules()
    except RoadstateError as error:
        sys.exit(str(error))
    shared: dict[str, Any] = {"tags": [TAG], "entrypoint_type": EntrypointType.MODULE_PATH}
    deployments: list[Any] = [
        flow.to_deployment("default", schedules=[*take_schedules(name), *listed[name]], **shared)
        for name, flow in FLOWS.items()
    ]
    end_abandoned()
    serve(*deployments, pause_on_shutdown=False, print_starting_message=False)


if __name__ == "__main__":
    main()
