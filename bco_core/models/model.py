"""The model interface: a `FitFunction` fits a `Model` to `Examples`; a `Predictor` applies it."""

from __future__ import annotations  # Evaluating them would import numpy.random at start-up.

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from bco_core.actions import ActionSpace, Distribution
from bco_core.arrays import Floats, Integers, as_float_array, compute_rms
from bco_core.episodes import Transitions, Window
from bco_core.models.scaling import Scaler
from bco_core.progress import Progress, ProgressGenerator

MIN_NOISE = 1e-6  # A floor on standard deviations and probabilities, so that their logs are finite.
BATCH_ROW_COUNT = 5000  # Rows predicted at a time, which bounds the memory for their windows.


class ModelKind(StrEnum):
    """The family of a model. The values appear in reports, so they must not change."""

    LINEAR = "linear"
    KERNEL = "kernel"
    NETWORK = "network"
    MIXTURE = "mixture"
    CUSTOM = "your own"


class Examples(NamedTuple):
    """The training set of a model.

    Attributes:
        inputs: Shape `(row_count, input_count)`.
        targets: The actions as `space` encodes them, of shape `(row_count, column_count)`.
        weights: The weight of each row. None means equal weights.
        queries: Unlabelled inputs that the model will be applied to, used only for input scaling.
    """

    inputs: Floats
    targets: Floats
    space: ActionSpace
    rng: np.random.Generator
    weights: Floats | None = None
    queries: Floats | None = None


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """A fitted map from rows of inputs to encoded actions.

    Attributes:
        noise: The standard deviation of each output's error, of shape `(column_count,)`.
    """

    kind: ClassVar[ModelKind]
    space: ActionSpace
    noise: Floats

    @abstractmethod
    def __call__(self, inputs: Floats) -> Floats:
        """Return the mean of each continuous actuator and the logits of each discrete one."""

    def predict_distribution(self, inputs: Floats) -> Distribution:
        """Return p(action | inputs) for each row."""
        outputs = self(inputs)
        return Distribution(self.space, outputs, np.broadcast_to(self.noise, outputs.shape))

    def get_kinds(self) -> list[ModelKind]:
        """Return the kind of model that predicts each actuator."""
        return [self.kind] * len(self.space.actuators)


type FitFunction = Callable[[Examples], ProgressGenerator[Model]]


def estimate_noise(outputs: Floats, targets: Floats) -> Floats:
    """Return each column's RMS error, with a floor of `MIN_NOISE`."""
    noise: Floats = compute_rms(outputs - targets, axis=0).clip(MIN_NOISE)
    return noise


class Estimator(Protocol):
    """A custom model, such as any scikit-learn regressor that supports multiple targets."""

    def fit(self, inputs: Floats, targets: Floats, /) -> object:
        """Fit to standardised inputs. A discrete action's targets are one-hot."""

    def predict(self, inputs: Floats, /) -> Any:
        """Return the estimated targets for each row of `inputs`."""


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    """Adapts a fitted `Estimator` to the `Model` interface."""

    kind = ModelKind.CUSTOM
    scaler: Scaler
    estimator: Estimator

    def __call__(self, inputs: Floats) -> Floats:
        predictions = self.estimator.predict(self.scaler(inputs))
        validated = as_float_array("the output of model.predict", predictions, 1, 2)
        outputs = validated.reshape(len(inputs), -1).copy()
        for columns in self.space.discrete_slices:
            outputs[:, columns] = np.log(outputs[:, columns].clip(MIN_NOISE))
        return outputs


def iter_fit_estimator(estimator: Estimator, examples: Examples) -> ProgressGenerator[Model]:
    """Fit a copy of `estimator`."""
    inputs, targets, space, *_ = examples
    estimator = deepcopy(estimator)
    scaler = Scaler.fit(inputs)
    estimator.fit(scaler(inputs), targets[:, 0] if targets.shape[1] == 1 else targets)
    yield Progress(1)
    outputs = np.reshape(estimator.predict(scaler(inputs)), targets.shape)
    return EstimatorModel(space, estimate_noise(outputs, targets), scaler, estimator)


class Predictor(NamedTuple):
    """A model, and the window that defines its inputs."""

    window: Window
    model: Model

    def __call__(self, data: Transitions, rows: Integers) -> Floats:
        """Return the most probable actions of `rows`, of shape `(len(rows), action_count)`."""
        batches = np.split(rows, range(BATCH_ROW_COUNT, len(rows), BATCH_ROW_COUNT))
        outputs = [self.model(data.build_windows(self.window, batch)) for batch in batches]
        return self.model.space.decode(np.vstack(outputs))
