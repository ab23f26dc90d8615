from bco_core.confounding import bandit, icy_road
from bco_core.labkit.exercises import compare


def check(reader, solution):
    bandit_task, road_task = bandit(arms=3), icy_road()
    cases = [
        ("a win on a bandit with three arms", (bandit_task.dynamics, bandit_task.expert, 0, 1)),
        ("a loss on that bandit", (bandit_task.dynamics, bandit_task.expert, 1, 0)),
        ("a car that stays at speed 2", (road_task.dynamics, road_task.expert, 2, 2)),
        ("a car that skids at speed 3", (road_task.dynamics, road_task.expert, 3, 4)),
    ]
    compare(reader, "soft_labels", solution["soft_labels"], cases)
