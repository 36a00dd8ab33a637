"""An ensemble's settings: those of all its members, side by side.

A key belongs to the first member that has it. A later member's key of the same name takes that member's name in
front, as in `gradient_boosting_lr`. What they are shown and trained on is set once for all, where their defaults agree.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import create_model, model_validator

from roadstate.errors import RoadstateError
from roadstate.features.blocks import InputSettings
from roadstate.models.predictor import PredictorSettings
from roadstate.models.registry import model_settings, predictor_type, task_defaults

SHARED = (*InputSettings.model_fields, "max_samples", "per_class", "correct_prior", "calibrate", "supplements")


@dataclass(frozen=True)
class Member:
    """One model of an ensemble."""

    name: str
    keys: dict[str, str]
    """The ensemble's key for each of the member's own."""

    def settings(self, whole: PredictorSettings) -> PredictorSettings:
        """The member's part of the ensemble's settings."""
        return predictor_type(self.name).Settings.parse({own: getattr(whole, key) for own, key in self.keys.items()})

    def as_whole(self, own: Mapping[str, Any]) -> dict[str, Any]:
        """The member's values under the ensemble's keys."""
        return {self.keys[key]: value for key, value in own.items()}


def common_tasks(names: tuple[str, ...]) -> list[str]:
    """The tasks that all the models run on."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise RoadstateError(f"The ensemble {'+'.join(names)} has {repeated[0]} twice. Name each model once.")
    tasks = [task for task in task_defaults(names[0]) if all(task in task_defaults(name) for name in names)]
    if not tasks:
        each = ", ".join(f"{name} is for {' and '.join(task_defaults(name))}" for name in names)
        raise RoadstateError(f"The models of {'+'.join(names)} share no task: {each}. Join models of one task.")
    return tasks


@cache
def members_of(names: tuple[str, ...]) -> tuple[Member, ...]:
    """Each model with its keys."""
    tasks = common_tasks(names)
    defaults = {name: [model_settings(name, task) for task in tasks] for name in names}
    taken: set[str] = set()
    members = []
    for name in names:
        pairs = list(zip(defaults[name], defaults[names[0]], strict=True))
        shared = {key for key in SHARED if all(getattr(own, key) == getattr(first, key) for own, first in pairs)}
        prefix = re.sub(r"\W", "_", name)
        keys = {
            key: f"{prefix}_{key}" if key in taken - shared else key
            for key in predictor_type(name).Settings.model_fields
        }
        taken.update(keys.values())
        members.append(Member(name, keys))
    return tuple(members)


def ensemble_defaults(names: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """By task, the members' own defaults."""
    defaults: dict[str, dict[str, Any]] = {task: {} for task in common_tasks(names)}
    for task, values in defaults.items():
        for member in members_of(names):
            values |= member.as_whole(model_settings(member.name, task).model_dump())
    return defaults


def _restore(names: tuple[str, ...], values: dict[str, Any]) -> PredictorSettings:
    return settings_type(names).parse(values)


@cache
def settings_type(names: tuple[str, ...]) -> type[PredictorSettings]:
    """The first member's settings, with the further keys of the others."""
    first = predictor_type(names[0]).Settings
    further: dict[str, Any] = {}
    for member in members_of(names)[1:]:
        for key, declared in predictor_type(member.name).Settings.model_fields.items():
            if member.keys[key] not in first.model_fields:
                further[member.keys[key]] = (declared.annotation, declared)

    def suit_every_member(settings: PredictorSettings) -> PredictorSettings:
        for member in members_of(names):
            member.settings(settings)
        return settings

    validators: dict[str, Any] = {"_suit_every_member": model_validator(mode="after")(suit_every_member)}
    kind: Any = create_model("EnsembleSettings", __base__=first, __validators__=validators, **further)
    kind.__reduce__ = lambda settings: (_restore, (names, settings.model_dump()))  # It has no name to be imported by.
    return kind
