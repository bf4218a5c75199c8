"""How far each label is from what the other items say that it should be."""

from typing import Any

import numpy as np

from lamella.arrays import Floats
from lamella.verbs.predictors.blend import Blend
from lamella.verbs.predictors.training_set import TrainingSet

_MOST_DISTRUSTED = 0.1
_WILD = 4.0
_RIVAL = 0.2
"""Where classes overlap, another often scores high too. So the label's own low score counts for more."""


def label_errors(training: TrainingSet) -> tuple[Floats, list[Any]]:
    """A score for each labelled item, and its held-out prediction.

    A wrong label misleads its neighbours, so all is fitted a second time without the most doubtful ones.
    """
    scores, predicted = _error_scores(training, Blend(training))
    least = max(
        np.quantile(scores, 1 - _MOST_DISTRUSTED), _WILD if training.labels.scale == "numbers" else 0.75
    )
    trusted = ~training.testable | (scores <= least)
    if trusted.all() or len(np.unique(training.folds[trusted])) < 2:
        return scores, predicted
    return _error_scores(training, Blend(training, trusted))


def _error_scores(training: TrainingSet, blend: Blend) -> tuple[Floats, list[Any]]:
    """For a number, its error over the usual one. For a class 0 to 1, and above 1/2 it is likely wrong."""
    labels, scores = training.labels, blend.held_out
    if labels.scale == "numbers":
        errors = np.abs(training.targets - scores)[:, 0]
        return errors / blend.usual_errors(blend.around), blend.numbers(scores[:, 0]).tolist()
    rivals, rows = scores.copy(), np.arange(len(scores))
    rivals[rows, labels.codes] = -np.inf
    against = (1 - scores[rows, labels.codes] + _RIVAL * rivals.max(axis=1)) / (1 + _RIVAL)
    return (1 + np.tanh(2 * against - 1)) / 2, [labels.values[code] for code in scores.argmax(axis=1)]
