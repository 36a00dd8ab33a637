"""The models by name. A new one is a file and a line here, or a call of `register_model`."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from roadstate.errors import RoadstateError, unknown
from roadstate.plugins import load_plugins
from roadstate.tasks.registry import task_type

if TYPE_CHECKING:
    from roadstate.models.predictor import Predictor, PredictorSettings

PRETRAINED = "pretrained"
"""Stands for a model folder: speednet as it ships."""

# name: a `Predictor` or a `Network`, as "module:class" below `roadstate.models`;
# then any named configuration, which takes the place of the class's `defaults`.
MODELS: dict[str, tuple[str | type, str | None]] = {
    "speednet": ("networks.speednet.predictor:Speednet", None),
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
    "usual": ("rules.usual:Usual", None),
    "gradient-boosting": ("trees.gradient_boosting:GradientBoosting", None),
}


def register_model(name: str, kind: type) -> None:
    """Make a `Predictor` or a `Network` from outside the package known by a name."""
    MODELS[name] = (kind, None)


def member_names(name: str) -> tuple[str, ...]:
    """The models of an ensemble `A+B`, or the one model."""
    return tuple(member.strip() for member in name.split("+"))


def _entry(name: str) -> tuple[str | type, str | None]:
    if "+" in name:
        return resolve_name("roadstate.models.ensemble.predictor:Ensemble").of(member_names(name)), None
    if name not in MODELS:
        load_plugins()
    if name not in MODELS:
        raise unknown("model", name, MODELS)
    return MODELS[name]


def model_class(name: str) -> Any:
    """Import the class that is registered: a `Predictor` or a `Network`."""
    kind = _entry(name)[0]
    return resolve_name(f"roadstate.models.{kind}") if isinstance(kind, str) else kind


def predictor_type(name: str) -> "type[Predictor]":
    """What fits and loads a model. A `Network` gets the predictor that all networks share."""
    from roadstate.models.predictor import Predictor

    kind = model_class(name)
    if issubclass(kind, Predictor):
        return kind
    return resolve_name("roadstate.models.networks.predictor:NetworkPredictor").of(kind)


def task_defaults(name: str) -> dict[str, dict[str, Any]]:
    """The tasks that a model runs on, with its settings for each."""
    configuration = _entry(name)[1]
    return resolve_name(f"roadstate.models.{configuration}") if configuration else model_class(name).defaults


def model_settings(name: str, task: str, changes: Mapping[str, Any] | None = None) -> "PredictorSettings":
    """A model's settings for a task, with the user's changes."""
    defaults = task_defaults(name)
    if task not in defaults:
        raise RoadstateError(
            f"The model {name} is for {' and '.join(defaults)}, not for {task}. Use {task_type(task).default_model}."
        )
    return predictor_type(name).Settings.parse({**defaults[task], **(changes or {})})
