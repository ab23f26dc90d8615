"""What causes what in an expert's episode, and in an imitator's."""

from dataclasses import dataclass

import numpy as np

from bco_core.labkit import Axis, Figure, Mark, Role, View, arrows, points, text, toggle

TITLE = "What causes what"
NODES = {
    "θ": (2, 2.5),
    "s₀": (0, 1.2),
    "s₁": (2, 1.2),
    "s₂": (4, 1.2),
    "a₀": (1, 0),
    "a₁": (3, 0),
}
ARROW_INSET = 0.36  # Between an arrow's end and its node's centre.
WORLD_EDGES = ["s₀ s₁", "s₁ s₂", "a₀ s₁", "a₁ s₂", "s₀ a₀", "s₁ a₁", "θ s₀", "θ s₁", "θ s₂"]
KNOWLEDGE_EDGES = ["θ a₀", "θ a₁"]
MEMORY_EDGES = ["a₀ a₁", "s₀ a₁"]


@dataclass(frozen=True)
class Settings:
    evidence: bool = toggle("Show only the arrows out of θ")


def _draw_edges(label: str, role: Role, edges: list[str]) -> Mark:
    """Return an arrow for each edge, which is written as "tail head"."""
    endpoints = np.array([[NODES[node] for node in edge.split()] for edge in edges])
    tails, heads = endpoints.swapaxes(0, 1)
    inset = ARROW_INSET * (heads - tails) / np.linalg.norm(heads - tails, axis=1, keepdims=True)
    return arrows(label, role, *(tails + inset).T, *(heads - inset).T, size=2.5 if label else 1.25)


def _plot_graph(title: str, description: str, edges: list[Mark]) -> Figure:
    x, y = np.transpose(list(NODES.values()))
    nodes = [points("", "ink", x, y, symbol="ring", size=15), text([*NODES], "ink", x, y, size=15)]
    x_axis, y_axis = Axis(range=(-0.4, 4.4)), Axis(range=(-0.4, 2.9))
    return Figure(title, description, x_axis, y_axis, [*edges, *nodes], height=210, equal=True)


def run(settings: Settings) -> View:
    world = _draw_edges(
        "", "ink", [edge for edge in WORLD_EDGES if "θ" in edge or not settings.evidence]
    )
    memory = [] if settings.evidence else [_draw_edges("It remembers", "learner", MEMORY_EDGES)]
    figures = [
        _plot_graph(
            "The expert's episode",
            "θ points at every state and at every action. Each state points at the next action "
            "and the next state, and each action at the next state.",
            [world, _draw_edges("It knows θ", "expert", KNOWLEDGE_EDGES)],
        ),
        _plot_graph(
            "The imitator's episode",
            "θ points at every state and at no action. An action depends on the earlier states "
            "and actions instead.",
            [world, *memory],
        ),
    ]
    reading = "θ reaches the expert's actions directly, and the imitator's only through the states."
    if settings.evidence:
        reading = "Only what θ points at is evidence about θ. For the imitator, that is the states."
    return View(reading, figures)
