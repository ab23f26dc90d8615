"""The tasks with a continuous latent and a continuous action: a cart in a wind, and a pendulum."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bco_core.arrays import Booleans, Floats, Numbers
from bco_core.confounding.gaussian.belief import (
    GaussianPolicy,
    compute_linear_evidence,
    make_standard_prior,
)
from bco_core.confounding.spaces import Spaces

CART_DECAY = 0.9
CART_GAIN = 0.1
# The pendulum:
TIME_STEP = 0.05  # s
GRAVITY = 10  # m/s²
ROTOR_INERTIA = 0.5  # kg·m²
DAMPING = 0.2  # N·m·s
# The pendulum's expert:
PROPORTIONAL_GAIN = 3  # 1/s²
DERIVATIVE_GAIN = 2  # 1/s


class Plant(ABC):
    """A task whose expert adds Gaussian noise to its commands.

    Attributes:
        expert_noise: The standard deviation of that noise.
        max_random_command: Random commands are uniform between its negative and itself.
    """

    spaces: Spaces
    expert_noise: float
    max_random_command: float

    @abstractmethod
    def sample_initial_conditions(
        self, episode_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return each episode's θ and initial state."""

    @abstractmethod
    def compute_expert_commands(self, states: Floats, latents: Floats) -> Floats:
        """Return the expert's mean command, of shape `(n, 1)`."""

    @abstractmethod
    def compute_next_states(
        self, states: Floats, commands: Floats, latents: Floats, normals: Floats
    ) -> Floats:
        """Advance one step, given standard normal noise `normals` of shape `(n, 1)`."""

    def begin(self, episodes: int, rng: np.random.Generator) -> _PlantBatch:
        """Start a batch of episodes."""
        return _PlantBatch(self, rng, *self.sample_initial_conditions(episodes, rng))


@dataclass
class _PlantBatch:
    plant: Plant
    rng: np.random.Generator
    latents: Numbers
    states: Numbers

    def query_expert(self) -> Floats:
        return self.plant.compute_expert_commands(self.states, self.latents)

    def step(self, actions: Numbers) -> Booleans:
        normals = self.rng.normal(size=(len(actions), 1))
        self.states = self.plant.compute_next_states(self.states, actions, self.latents, normals)
        return np.zeros(len(actions), bool)


@dataclass(frozen=True)
class WindyCart(Plant):
    """A cart in a steady wind θ ~ N(0, 1), whose expert cancels the wind and returns to 0.

    x′ = 0.9 x + 0.1 (u + θ) + noise, and the expert's command is u = −θ − x + noise.

    Args:
        noise: The standard deviation of the noise in x′.
        expert_noise: The standard deviation of the noise in the expert's command.
    """

    noise: float = 0.1
    expert_noise: float = 0.2
    spaces = Spaces(states=1, actions=1, continuous=True, action_shape=(1,))
    max_random_command = 3

    def __post_init__(self) -> None:
        if not (self.noise > 0 and self.expert_noise >= 0):
            raise ValueError(
                "noise must be above 0, and expert_noise at least 0; "
                f"got noise={self.noise}, expert_noise={self.expert_noise}"
            )

    def sample_initial_conditions(
        self, episode_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return each episode's θ and initial state."""
        return rng.normal(size=(episode_count, 1)), rng.uniform(-1, 1, (episode_count, 1))

    def compute_expert_commands(self, states: Floats, latents: Floats) -> Floats:
        """Return the expert's mean command, of shape `(n, 1)`."""
        return -latents - states

    def compute_next_states(
        self, states: Floats, commands: Floats, latents: Floats, normals: Floats
    ) -> Floats:
        """Advance one step, given standard normal noise `normals` of shape `(n, 1)`."""
        next_states: Floats = (
            CART_DECAY * states + CART_GAIN * (commands + latents) + self.noise * normals
        )
        return next_states

    def exact(self, *, actions_are_evidence: bool) -> KalmanPolicy:
        """Return the policy that applies Bayes' rule to the true equations."""
        if actions_are_evidence and not self.expert_noise:
            raise ValueError("the conditional belief needs expert_noise above 0; got 0")
        return KalmanPolicy(self, actions_are_evidence=actions_are_evidence)


class KalmanPolicy(GaussianPolicy):
    """The exact belief about the wind, and the expert's command averaged over it."""

    def __init__(self, cart: WindyCart, *, actions_are_evidence: bool) -> None:
        self.spaces = cart.spaces
        self.prior = make_standard_prior(1)
        self._cart = cart
        self._actions_are_evidence = actions_are_evidence

    def compute_evidence(self, states: Numbers, actions: Numbers, next_states: Numbers) -> Floats:
        """Return each transition's term of [Λ | h], of shape `(n, 1, 2)`."""
        cart = self._cart
        ones = np.ones((len(states), 1, 1))
        # x′ − 0.9 x − 0.1 u = 0.1 θ + noise
        residuals = next_states - CART_DECAY * states - CART_GAIN * actions
        evidence = compute_linear_evidence(CART_GAIN * ones, residuals, cart.noise**2)
        if self._actions_are_evidence:
            # u + x = −θ + noise
            evidence += compute_linear_evidence(-ones, actions + states, cart.expert_noise**2)
        return evidence

    def evaluate_policy(self, states: Floats, latents: Floats) -> Floats:
        """Return the expert's mean command."""
        return self._cart.compute_expert_commands(states, latents)


@dataclass(frozen=True)
class LoadedPendulum(Plant):
    """A pendulum 1 m long, to be raised from hanging and held at a `target` angle.

    θ is the mass at its tip and the gain of its motor, each uniform in a range. The state is the
    angle φ from hanging and its velocity ω, and the command u gives the torque gain · u:

        (0.5 + mass) ω̇ = gain · u − 10 mass sin φ − 0.2 ω

    The expert cancels the weight, and so needs only gentle feedback.

    Args:
        masses: In kg.
        gains: In N·m for a unit of command.
        target: In radians.
        noise: The standard deviation of a step's random change in ω.
        expert_noise: The standard deviation of the noise in the expert's command.
    """

    masses: tuple[float, float] = (0.5, 1.5)
    gains: tuple[float, float] = (5, 15)
    target: float = 1.2
    noise: float = 0.05
    expert_noise: float = 0.05
    spaces = Spaces(states=2, actions=1, continuous=True, action_shape=(1,))
    max_random_command = 3

    def sample_initial_conditions(
        self, episode_count: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return each episode's θ and initial state."""
        lows, highs = np.transpose([self.masses, self.gains])
        return rng.uniform(lows, highs, (episode_count, 2)), rng.uniform(
            -0.5, 0.5, (episode_count, 2)
        )

    def compute_expert_commands(self, states: Floats, latents: Floats) -> Floats:
        """Return the expert's mean command, of shape `(n, 1)`."""
        angle, velocity = states.T
        mass, gain = latents.T
        target_acceleration = PROPORTIONAL_GAIN * (self.target - angle) - DERIVATIVE_GAIN * velocity
        torque = (ROTOR_INERTIA + mass) * target_acceleration + GRAVITY * mass * np.sin(angle)
        return np.reshape(torque / gain, (-1, 1))

    def compute_next_states(
        self, states: Floats, commands: Floats, latents: Floats, normals: Floats
    ) -> Floats:
        """Advance one step, given standard normal noise `normals` of shape `(n, 1)`."""
        angle, velocity = states.T
        mass, gain = latents.T
        torque = gain * commands[:, 0] - GRAVITY * mass * np.sin(angle) - DAMPING * velocity
        velocity = (
            velocity + TIME_STEP * torque / (ROTOR_INERTIA + mass) + self.noise * normals[:, 0]
        )
        return np.column_stack([angle + TIME_STEP * velocity, velocity])

    def cost(self, states: Floats) -> float:
        """Return the mean absolute angle from the target in radians, wrapped to [0, π]."""
        phasors = np.exp(1j * (states[..., 0] - self.target))
        errors = np.angle(phasors)
        return float(np.abs(errors).mean())
