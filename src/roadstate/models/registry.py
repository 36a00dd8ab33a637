"""The models by name. A new one is a file and a line here."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from roadstate.errors import RoadstateError, unknown

if TYPE_CHECKING:
    from roadstate.models.network import ModelSettings, Network

# name: "module:class", then any named configuration in that module, which takes the place of `defaults`.
MODELS = {
    "mtp": ("networks.mtp.network:MTP", None),
    "mtp-paper": ("networks.mtp.network:MTP", "networks.mtp.settings:PAPER"),
    "mmtransformer": ("networks.mmtransformer.network:MMTransformer", None),
    "mmtransformer-paper": ("networks.mmtransformer.network:MMTransformer", "networks.mmtransformer.settings:PAPER"),
    "concatenation": ("networks.mmtransformer.network:MMTransformer", "networks.mmtransformer.settings:CONCATENATION"),
    "tst": ("networks.baselines.tst:TST", None),
    "shapenet": ("networks.baselines.shapenet:ShapeNet", None),
    "patchtst": ("networks.baselines.patchtst:PatchTST", None),
    "svp-t": ("networks.baselines.svp_t:SVPT", None),
    "lightts": ("networks.baselines.lightts:LightTS", None),
    "moderntcn": ("networks.baselines.moderntcn:ModernTCN", None),
    "cafo": ("networks.baselines.cafo:CAFO", None),
    "interpgn": ("networks.baselines.interpgn:InterpGN", None),
    "persistence": ("rules.persistence:Persistence", None),
    "gradient-boosting": ("trees.gradient_boosting:GradientBoosting", None),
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
