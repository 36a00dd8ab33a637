"""The measures that every task is judged by, from a confusion matrix."""

import numpy as np

MEASURES = ("accuracy", "macro_precision", "macro_recall", "macro_f1")
VALUE_MEASURES = ("mae", "rmse", "coverage")
"""Of a forecast value, in mph or °C; `coverage` is the share of readings within its 80% interval."""
ONSET_MEASURES = ("onset_share", "onset_average_precision", "onset_recall", "onset_false_alarms")


def confusion(labels: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """[K, K] counts, a row for each true class. Labels of -1 are left out."""
    scored = labels >= 0
    cells = labels[scored].astype(np.int64) * classes + predicted[scored]
    return np.bincount(cells, minlength=classes * classes).reshape(classes, classes)


def per_class(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F1, each [..., K], for confusion matrices [..., K, K]. 0/0 is 0."""
    right, called, true = np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-2), counts.sum(axis=-1)
    return (
        right / np.maximum(called, 1),
        right / np.maximum(true, 1),
        2 * right / np.maximum(called + true, 1),
    )


def measures(counts: np.ndarray) -> dict[str, np.ndarray]:
    """MEASURES for confusion matrices [..., K, K]. Macro means are over the classes that occur or are predicted."""
    occurring = np.maximum((counts.sum(axis=-2) + counts.sum(axis=-1) > 0).sum(axis=-1), 1)
    accuracy = np.trace(counts, axis1=-2, axis2=-1) / np.maximum(counts.sum(axis=(-2, -1)), 1)
    return dict(zip(MEASURES, (accuracy, *(part.sum(axis=-1) / occurring for part in per_class(counts))), strict=True))
