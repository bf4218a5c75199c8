"""Weighs the experts by their held-out scores, and turns the sum into chances or intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import log_softmax, softmax

from lamella.arrays import Floats, Floats32, Ints, Mask
from lamella.queries import Query
from lamella.verbs.predictors.experts import Kernel, Neighbours, Trees, Vote, held_out_neighbours, neighbours
from lamella.verbs.predictors.training_set import TrainingSet

LEVEL = 0.9
"""The share of the true values that intervals are to hold."""
_USUAL_WEIGHTS = {Kernel: 0.85, Trees: 0.13, Vote: 0.02}
_USUAL_EVIDENCE = 10.0
"""The weights leave the usual ones as far as it saves this many items' squared error."""
_CALIBRATION_SCORES = 2_000_000
_SHARPNESS, _USUAL_SHARPNESS = (0.1, 300.0), 7.0


class Blend:
    def __init__(self, training: TrainingSet, trusted: Mask | None = None) -> None:
        self._training = training
        self._trusted = trusted = np.ones(len(training.folds), np.bool_) if trusted is None else trusted
        self.around = held_out_neighbours(training, trusted)
        self._experts: list[Vote | Kernel | Trees] = [Vote(training, self.around)]
        kinds: list[type[Kernel | Trees]] = [Kernel, Trees]
        for done, kind in enumerate(kinds, 1):
            training.progress("Fitting", done, 3)
            if kind.affordable(training):
                self._experts.append(kind(training, trusted))
        training.progress("Fitting", 3, 3)
        targets, calibration = training.targets, np.flatnonzero(training.scored & trusted)
        self._calibration = calibration = calibration[
            :: len(calibration) * targets.shape[1] // _CALIBRATION_SCORES + 1
        ]
        self._weights = self._weigh(targets[calibration].ravel())
        self.held_out = np.tensordot(self._weights, [expert.held_out for expert in self._experts], 1)
        self._sharpness = 1.0
        if training.labels.scale != "numbers":
            self._sharpness = _sharpness(self.held_out[calibration], training.labels.codes[calibration])
        self._errors = np.abs(targets - self.held_out)[:, 0]

    def scores(self, queries: Sequence[Query]) -> tuple[Floats, Neighbours]:
        around = neighbours(self._training, queries, self._trusted)
        weighed = zip(self._weights, self._experts, strict=True)
        return np.asarray(sum(w * expert.scores(queries, around) for w, expert in weighed if w)), around

    def chances(self, scores: Floats) -> Floats:
        """Of each class or level."""
        return np.asarray(softmax(scores * self._sharpness, axis=1))

    def numbers(self, scores: Floats) -> Floats:
        """In the labels' own unit, and not below 0 if none of them is."""
        given = self._training.labels.numbers
        assert given is not None
        return np.asarray(scores * given.std() + given.mean()).clip(0 if given.min() >= 0 else -np.inf)

    def usual_errors(self, around: Neighbours) -> Floats:
        """Of standardised numbers: half from the neighbours' held-out errors, and half from everyone's."""
        return np.asarray((around.mean(self._errors) + self._errors[self._trusted].mean() + 1e-12) / 2)

    def margins(self, around: Neighbours) -> Floats:
        """Half the width of a conformal interval (Papadopoulos et al. 2002). NaN from under nine labels."""
        ratios = np.sort((self._errors / self.usual_errors(self.around))[self._calibration])
        rank = int(np.ceil(LEVEL * (len(ratios) + 1) - 1e-9))
        return self.usual_errors(around) * (ratios[rank - 1] if rank <= len(ratios) else np.nan)

    def _weigh(self, wanted: Floats32) -> Floats:
        usual = np.array([_USUAL_WEIGHTS[type(expert)] for expert in self._experts])
        if not any(isinstance(expert, Kernel) for expert in self._experts):
            usual[0] = _USUAL_WEIGHTS[Kernel]
        scores = np.column_stack([expert.held_out[self._calibration].ravel() for expert in self._experts])
        errors = scores - wanted[:, None]
        tie = np.sqrt(
            _USUAL_EVIDENCE * np.square(errors).sum(axis=0).min() / max(len(self._calibration), 1) + 1e-12
        )
        # The last row holds the sum at 1.
        system = np.vstack([errors, tie * np.eye(len(usual)), np.full(len(usual), 1e5)])
        return np.asarray(nnls(system, np.r_[np.zeros(len(errors)), tie * usual / usual.sum(), 1e5])[0])


def _sharpness(scores: Floats, codes: Ints) -> float:
    """The factor under which a softmax gives the labels the highest likelihood.

    As in Platt's scaling, each label is doubted by 1 / (n + 2), so that a few successes make nothing certain.
    """
    doubt, rows = 1 / (len(codes) + 2), np.arange(len(codes))

    def loss(exponent: float) -> float:
        logs = log_softmax(scores * np.exp(exponent), axis=1)
        prior = (exponent - np.log(_USUAL_SHARPNESS)) ** 2 / 2
        return float(prior - (1 - doubt) * logs[rows, codes].sum() - doubt * logs.mean(axis=1).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_SHARPNESS), options={"xatol": 0.02}).x))
