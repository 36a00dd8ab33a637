"""Put one of a checkout's presets into its params.yaml."""

import io
from collections import Counter
from itertools import product
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from roadstate.errors import RoadstateError, unknown
from roadstate.files import atomic_file
from roadstate.models.registry import predictor_type

PRESETS, EXPERIMENTS = "pipeline/presets", "pipeline/experiments.yaml"


def _load(path: Path) -> Any:
    try:
        return YAML().load(path)
    except YAMLError as error:
        raise RoadstateError(f"{path} is not valid YAML ({' '.join(str(error).split())[:200]}). Correct it.") from None


def _plans(preset: Any) -> dict[str, Any]:
    """By task."""
    return {task: plan for task, plan in preset.items() if isinstance(plan, dict) and "datasets" in plan}


def _covered(plan: Any, name: str, experiments: Any) -> dict[str, list[str]]:
    """The data sets and models on which a task runs an experiment."""
    ablate = plan["ablate"]
    own = {**experiments.get(name, {}), **(ablate["experiments"][name] or {})}
    return {part: [one for one in ablate[part] if one in own.get(part, [one])] for part in ("datasets", "models")}


def narrow(preset: Any, table: str, experiments: Any) -> None:
    """Keep what one table needs, under a name of its own so that the whole report stays."""
    plans = _plans(preset)
    tables = [name for task, plan in plans.items() for name in (task, *plan["datasets"]) if plan["datasets"]]
    tables += [name for plan in plans.values() for name in plan["ablate"].get("experiments", ())]
    if table not in tables:
        raise unknown("table", table, dict.fromkeys(tables))
    preset["name"] += f"-{table}"
    for task, plan in plans.items():
        ablate: dict[str, Any] = {"datasets": [], "models": []}
        if table in plan["ablate"].get("experiments", ()):
            plan.update(covered := _covered(plan, table, experiments))
            ablate = {part: list(names) for part, names in covered.items()}
            ablate["experiments"] = {table: plan["ablate"]["experiments"][table]}
        elif table != task:
            plan["datasets"] = [name for name in plan["datasets"] if name == table]
        plan["ablate"] = ablate


def estimate(preset: Any, minutes: Any, experiments: Any) -> str:
    """From the minutes that one fit takes on each data set. A variant that turns out to be idle is counted too."""
    fits: Counter[str] = Counter()
    for plan in _plans(preset).values():
        for dataset, model in product(plan["datasets"], plan["models"]):
            if not predictor_type(model).rule:
                fits[dataset] += plan["seeds"] * (1 + preset["folds"])
        for name, changes in plan["ablate"].get("experiments", {}).items():
            own, covered = {**experiments.get(name, {}), **(changes or {})}, _covered(plan, name, experiments)
            variants = len(own.get("variants", ())) + len(own.get("values", ()))
            for dataset in covered["datasets"]:
                fits[dataset] += variants * len(covered["models"]) * own.get("seeds", plan["seeds"])
    hours = sum(count * minutes.get(name, 0) for name, count in fits.items()) / 60
    return f"Estimate, not measured: at most {sum(fits.values()):,} fits, and about {hours:,.0f} hours on one GPU."


def replace_section(text: str, section: str) -> str:
    """YAML with other text for its top-level key `preset`. The rest, comments included, is kept to the letter."""
    lines, keys = text.splitlines(keepends=True), [key for key, _ in YAML().compose(text).value]
    section = section.replace("\n", "\r\n") if "\r\n" in text else section
    start = next((key.start_mark.line for key in keys if key.value == "preset"), None)
    if start is None:
        return section + text
    stop = min((key.start_mark.line for key in keys if key.start_mark.line > start), default=len(lines))
    while not lines[stop - 1].strip() or lines[stop - 1].startswith("#"):
        stop -= 1
    return "".join([*lines[:start], section, *lines[stop:]])


def use_preset(name: str, table: str | None = None) -> str:
    """Change params.yaml of the checkout around the working folder, and say what will run."""
    root = next((folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / PRESETS).is_dir()), None)
    if root is None:
        raise RoadstateError("Presets belong to a checkout of roadstate, and this folder is in none. Go to one.")
    known = {path.stem: path for path in sorted((root / PRESETS).glob("*.yaml"))}
    if name not in known:
        raise unknown("preset", name, known)
    chosen, experiments, params = _load(known[name]), _load(root / EXPERIMENTS), root / "params.yaml"
    if not isinstance(_load(params), dict):
        raise RoadstateError(f"{params} has no sections. Restore it with `git checkout params.yaml`.")
    preset = chosen["preset"]
    # dvc.yaml reads the lists of every task, also of one that this preset leaves out.
    for task in _plans(_load(params).get("preset") or {}):
        preset.setdefault(task, {"datasets": [], "models": [], "seeds": 1, "ablate": {"datasets": [], "models": []}})
    if table:
        narrow(preset, table, experiments)
    section, writer = io.StringIO(), YAML()
    writer.width = 1000
    writer.dump({"preset": preset}, section)
    with atomic_file(params) as draft:
        draft.write_bytes(replace_section(params.read_bytes().decode("utf-8-sig"), section.getvalue()).encode())
    lines = [chosen.get("about", "")]
    lines += [estimate(preset, chosen["gpu_minutes_a_fit"], experiments)] if "gpu_minutes_a_fit" in chosen else []
    return "\n".join([*filter(None, lines), f"`./run dvc repro` now writes reports/{preset['name']}/."])
