from bco_core.confounding import bandit, icy_road
from bco_core.labkit.exercises import compare, compare_for_underflow


def get_tables(family):
    return family.prior, family.dynamics, family.expert


def check(reader, solution):
    bandit_tables, road_tables = get_tables(bandit()), get_tables(icy_road(ice=0.2))
    cases = [
        ("three losses on the first arm", (*bandit_tables, [0, 0, 0, 0], [0, 0, 0])),
        ("a win on the first arm and a loss on the second", (*bandit_tables, [0, 1, 0], [0, 1])),
        ("a road that is seldom icy, before any action", (*road_tables, [1], [])),
        ("a drive that begins with a skid", (*road_tables, [2, 4, 0, 0, 1], [1, 0, 2, 2])),
    ]
    compare(reader, "next_action", solution["next_action"], cases)
    # The arms alternate: 1,000 consecutive wins on one would round the other's posterior to 0.
    long_case = "2,000 wins on two arms in turn", (*bandit_tables, [0] + [1] * 2000, [0, 1] * 1000)
    compare_for_underflow(reader, "next_action", solution["next_action"], long_case)
