"""How good the forecasts of a span of days were, beside persistence and the usual day."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from roadstate.serving.issues import BASELINES
from roadstate.serving.scoring import ABSOLUTE, CONFUSION, COVERED, INTERVALS, SCORED, SQUARED, VALUES
from roadstate.serving.store import Store
from roadstate.serving.wording import ShownValue
from roadstate.tasks.scores import measures

LEAST_S = 6 * 3600
"""No model is judged on the forecasts of a shorter time than this."""
ERROR_MARGIN = 1.02
LEAST_ERROR = 0.05
"""Forecasts are kept to one decimal, so a smaller difference may be rounding."""
F1_MARGIN = 0.02
ACCURACY_MARGIN = 0.005
"""Where a class is rare, a few wrong answers move macro-F1 far. So accuracy must be lower too."""


def _scores(sums: np.ndarray, quantity: ShownValue) -> dict[str, Any] | None:
    counts = sums[CONFUSION].reshape(math.isqrt(len(sums[CONFUSION])), -1)
    classed, valued = int(counts.sum()), int(sums[VALUES])
    if not classed and not valued:
        return None
    by_class = measures(counts)
    return {
        "n": max(classed, valued),
        "accuracy": float(by_class["accuracy"]) if classed else None,
        "macro_f1": float(by_class["macro_f1"]) if classed else None,
        "mae": quantity.factor * sums[ABSOLUTE] / valued if valued else None,
        "rmse": quantity.factor * math.sqrt(sums[SQUARED] / valued) if valued else None,
        "coverage": sums[COVERED] / sums[INTERVALS] if sums[INTERVALS] else None,
    }


def _row(sums: np.ndarray, quantity: ShownValue) -> dict[str, Any] | None:
    """The model's scores, and `against` them each baseline's, with the `model`'s on just the same forecasts."""
    model, persistence, usual, beside_usual = (_scores(row, quantity) for row in sums)
    if model is None:
        return None
    against = {"persistence": persistence and persistence | {"model": model}}
    against["usual"] = usual and usual | {"model": beside_usual}
    return model | {"against": against}


def _shortfall(baseline: dict[str, Any], unit: str) -> str | None:
    model = baseline["model"]
    if baseline["mae"] is not None and model["mae"] > max(
        ERROR_MARGIN * baseline["mae"], baseline["mae"] + LEAST_ERROR
    ):
        return f"an error of {model['mae']:.2f} {unit} against {baseline['mae']:.2f}"
    if baseline["macro_f1"] is None or model["accuracy"] >= baseline["accuracy"] - ACCURACY_MARGIN:
        return None
    if model["macro_f1"] < baseline["macro_f1"] - F1_MARGIN:
        return f"a macro-F1 of {model['macro_f1']:.2f} against {baseline['macro_f1']:.2f}"
    return None


@dataclass(frozen=True)
class Scorecard:
    """Reads the sums that `scoring` has stored."""

    store: Store
    quantity: ShownValue
    step_s: int
    classes: int

    def between(self, first: date, last: date, *, daily: bool = True) -> dict[str, Any]:
        """The scores of the forecasts for these days, both included, by the sites' clock."""
        width = CONFUSION.start + self.classes**2
        by_horizon, by_day = defaultdict(list), defaultdict(list)
        query = "SELECT day, horizon_min, sums FROM scores WHERE day BETWEEN ? AND ? AND length(sums) = ?"
        for day, minutes, packed in self.store.rows(query, str(first), str(last), 8 * len(SCORED) * width):
            by_horizon[minutes].append(packed)
            if daily:
                by_day[day, minutes].append(packed)

        def stacked(parts: list[bytes]) -> np.ndarray:
            return np.frombuffer(b"".join(parts)).reshape(-1, len(SCORED), width)

        horizons, days, behind, is_judged = [], [], [], False
        for minutes in sorted(by_horizon):
            sums = stacked(by_horizon[minutes])
            if row := _row(sums.sum(axis=0), self.quantity):
                horizons.append({"horizon_min": minutes} | row)
                judged = [name for name in BASELINES if self._is_long_enough(sums[:, SCORED.index(name)])]
                is_judged = is_judged or bool(judged)
                for name in judged:
                    if shortfall := _shortfall(row["against"][name], self.quantity.unit):
                        behind.append({"horizon_min": minutes, "baseline": name, "by": shortfall})
        for day, minutes in sorted(by_day):
            if row := _row(stacked(by_day[day, minutes]).sum(axis=0), self.quantity):
                days.append({"day": day, "horizon_min": minutes} | row)
        span = {"from": str(first), "to": str(last), "unit": self.quantity.unit}
        verdict = _verdict(behind, is_scored=bool(horizons), is_judged=is_judged)
        return span | {"verdict": verdict, "behind": behind, "horizons": horizons, "days": days}

    def _is_long_enough(self, sums: np.ndarray) -> bool:
        return sums.any(axis=1).sum() * self.step_s >= LEAST_S


def _verdict(behind: list[dict[str, Any]], *, is_scored: bool, is_judged: bool) -> str:
    if behind:
        first = behind[0]
        baselines = " and ".join(dict.fromkeys(one["baseline"] for one in behind))
        return f"The model has fallen behind {baselines}: {first['horizon_min']} min ahead it has {first['by']}."
    if is_judged:
        return "The model has not fallen behind a baseline at any horizon."
    if is_scored:
        return f"Too early to judge the model: that takes the scored forecasts of {LEAST_S // 3600} hours."
    return "No forecast for these days has met its reading."
