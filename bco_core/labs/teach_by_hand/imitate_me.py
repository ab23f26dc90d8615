"""The home page's lab: draw a path, and watch the arm imitate it."""

from dataclasses import dataclass

from bco_core.labkit import Pad, View, fixed
from bco_core.labs.teach_by_hand._figures import DRAWING_TEXT, draw_arm, draw_strokes, plot_scene
from bco_core.labs.teach_by_hand._paths import PATH_BOARD
from bco_core.labs.teach_by_hand._teaching import replay_path, train_arm
from bco_core.tasks.arm import angles_at

TITLE = "Imitate me"


@dataclass(frozen=True)
class Settings:
    path: str = PATH_BOARD.control("Path")


def run(settings: Settings) -> View:
    (path,), is_pen_down = PATH_BOARD.read(settings.path)
    naive = learner = angles_at(path[-1:])
    reading = DRAWING_TEXT
    if not is_pen_down:
        result = replay_path(train_arm(), path)
        naive, learner = result.naive, result.learner
        reading = (
            f"Sent your positions as commands, the arm is "
            f"{fixed(result.compute_tip_error(naive), 1)} cm off. "
            f"With inferred commands it is {fixed(result.compute_tip_error(learner), 1)} cm off."
        )
    marks = [
        draw_strokes("You", [] if is_pen_down else [path]),
        *draw_arm("Copied", "naive", naive, opacity=0.2),
        *draw_arm("Inferred", "learner", learner),
    ]
    description = "A two-joint arm replays the path, with copied and with inferred commands."
    pad = Pad("path", *path[-1])
    return View(reading, [plot_scene("Drag the ring", description, marks, pad, len(learner) - 1)])
