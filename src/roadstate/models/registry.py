"""The models by name. A new one is a file and a line here."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from roadstate.errors import RoadstateError, unknown

if TYPE_CHECKING:
    from roadstate.models.network import ModelSettings, Network

# name: "module:class", then any named configuration in that module, which takes the place of `defaults`.
MODELS = {
    "mtp": ("mtp.network:MTP", None),
    "mtp-paper": ("mtp.network:MTP", "mtp.settings:PAPER"),
    "mmtransformer": ("mmtransformer.network:MMTransformer", None),
    "mmtransformer-paper": ("mmtransformer.network:MMTransformer", "mmtransformer.settings:PAPER"),
    "concatenation": ("mmtransformer.network:MMTransformer", "mmtransformer.settings:CONCATENATION"),
    "tst": ("baselines.tst:TST", None),
    "shapenet": ("baselines.shapenet:ShapeNet", None),
    "patchtst": ("baselines.patchtst:PatchTST", None),
    "svp-t": ("baselines.svp_t:SVPT", None),
    "lightts": ("baselines.lightts:LightTS", None),
    "moderntcn": ("baselines.moderntcn:ModernTCN", None),
    "cafo": ("baselines.cafo:CAFO", None),
    "interpgn": ("baselines.interpgn:InterpGN", None),
    "persistence": ("baselines.persistence:Persistence", None),
    "gradient-boosting": ("baselines.gradient_boosting:GradientBoosting", None),
}
DEFAULT_MODELS = {"series": "mtp", "congestion": "mtp", "surface": "mmtransformer"}


def network_type(name: str) -> "type[Network]":
    """Import a model's architecture."""
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return resolve_name(f"roadstate.models.{MODELS[name][0]}")


def task_defaults(name: str) -> dict[str, dict[str, Any]]:
    """The tasks that a model runs on, with its settings for each."""
    network, configuration = network_type(name), MODELS[name][1]
    return resolve_name(f"roadstate.models.{configuration}") if configuration else network.defaults


def model_settings(name: str, task: str, changes: Mapping[str, Any] | None = None) -> "ModelSettings":
    """A model's settings for a task, with the user's changes."""
    defaults = task_defaults(name)
    if task not in defaults:
        raise RoadstateError(
            f"The model {name} is for {' and '.join(defaults)}, not for {task}. Use {DEFAULT_MODELS[task]}."
        )
    return network_type(name).Settings.parse({**defaults[task], **(changes or {})})
