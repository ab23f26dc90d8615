"""Label errors compared with scikit-learn's, and the calibration of the stated errors."""

import time
import warnings

import gymnasium
import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bco_core import Trajectory, fit_inverse, read_episodes
from bco_core.control import experts, play
from bco_core.episodes import Transitions, Window
from bco_core.progress import drain
from bco_core.tasks.collector import BehaviourPolicy, Collector
from bco_core.tasks.simulators import SingleSimulator
from tests.benchmarks import Measurement
from tests.core.inverse.random_logs import HELD_OUT_PLANTS, evaluate_case, generate_case

ONE_STEP = Window(0, 1)
SEEDS = range(3000, 3055)
LEARNER_LOG_COUNT = 5  # Logs of each classic task. Every method depends on a log's coverage.
PENALTIES = np.logspace(-6, 5, 12)
CLASSIC_EXPERTS = {
    "CartPole-v1": experts.cart_pole,
    "MountainCar-v0": experts.mountain_car,
    "Acrobot-v1": experts.acrobot,
    "Pendulum-v1": experts.pendulum,
}
MUJOCO_FILES = {"Reacher-v5": "reacher", "Hopper-v5": "hopper", "HalfCheetah-v5": "halfcheetah"}


def run_benchmark(options):
    yield from measure_calibration()
    for name, expert in CLASSIC_EXPERTS.items():
        env = gymnasium.make(name)
        learners = [explore_randomly(env, 3000, seed) for seed in range(LEARNER_LOG_COUNT)]
        yield compare_with_sklearn(name, learners, [play(env, expert, seed) for seed in range(10)])
    if options.data is None:
        print("  Left out: the humanoid and MuJoCo, which need --data FOLDER.")
        return
    for name, file in MUJOCO_FILES.items():
        demonstrations = load_public_episodes(options.data / f"demonstrations/{file}.npz")
        yield compare_with_sklearn(
            name, [explore_randomly(gymnasium.make(name), 10_000, 0)], demonstrations[-3:]
        )
    yield from measure_humanoid(options.data / "robots/g1")


def measure_calibration():
    results = [
        evaluate_case(generate_case(plant, seed)) for plant in HELD_OUT_PLANTS for seed in SEEDS
    ]
    return score_results(results)


def score_results(results):
    unwarned_results = [result for result in results if result.status == "ok"]
    fixed, units = (
        [result for result in results if result.case.fault == fault] for fault in ("fixed", "units")
    )
    good = [result for result in results if result.case.fault not in ("fixed", "units")]

    def measure_percentage(name, results, predicate, **target):
        count = sum(map(predicate, results))
        return Measurement(
            name, 100 * count / len(results), "%", **target, note=f"{count} of {len(results)}"
        )

    def has_units_check(result):
        return any(check.name == "Units" for check in result.checks)

    yield measure_percentage(
        "No problem found, with twice the stated error",
        results,
        lambda result: result.status == "ok" and result.is_error_understated,
        at_most=1,
    )
    covered = 100 * np.mean([result.margin_coverage for result in unwarned_results])
    yield Measurement(
        "True actions within their margins, with no warning",
        covered,
        "%",
        85,
        95,
        f"{len(unwarned_results)} logs",
    )
    yield measure_percentage(
        "Good logs refused", good, lambda result: result.status == "problem", at_most=2
    )
    yield measure_percentage(
        "Fixed controllers labelled wrongly with no warning",
        fixed,
        lambda result: result.status == "ok" and result.is_error_understated,
        at_most=0,
    )
    yield measure_percentage(
        "Fixed controllers refused", fixed, lambda result: result.status == "problem"
    )
    yield measure_percentage("Wrong units named", units, has_units_check)
    yield measure_percentage("Right units accused", good + fixed, has_units_check, at_most=0)


def explore_randomly(env, steps, seed):
    collector = Collector(SingleSimulator(env), np.random.default_rng(seed))
    segments = drain(collector.iter_explore(steps, BehaviourPolicy()))
    return [segment.trajectory for segment in segments]


def load_public_episodes(path):
    with np.load(path) as file:
        episode_arrays = (
            np.split(file[key], np.flatnonzero(file["episode_starts"])[1:])
            for key in ("obs", "actions")
        )
        return [
            Trajectory(states, actions[:-1].reshape(len(states) - 1, -1).clip(-1, 1))
            for states, actions in zip(*episode_arrays, strict=True)
        ]


def compute_error(labels, true_actions):
    """Return the fraction of wrong labels, or the RMS error over every row and action."""
    residuals = np.reshape(labels, true_actions.shape) - true_actions
    return (
        (residuals != 0).mean()
        if true_actions.dtype.kind == "i"
        else np.sqrt((residuals**2).mean())
    )


def compare_with_sklearn(name, learners, expert, *windows):
    runs = [evaluate_models(learner, expert, *windows) for learner in learners]
    seconds, our_error, *peers = np.mean(runs, axis=0)
    note = "ridge {:.3g}, boosting {:.3g}, network {:.3g}".format(*peers)
    return Measurement(
        f"{name}: error", our_error, at_most=min(peers), note=f"{note}; ours in {seconds:.1f} s"
    )


def evaluate_models(learner, expert, wide_window=ONE_STEP, narrow_window=ONE_STEP):
    """Return our CPU seconds and label error, followed by each baseline's error."""
    learner_rows, expert_rows = (
        Transitions.from_episodes("learner", learner),
        Transitions.from_episodes("expert", expert),
    )
    mlp_options = {
        "hidden_layer_sizes": (128, 128),
        "max_iter": 100,
        "early_stopping": True,
        "random_state": 0,
    }
    if learner_rows.actions.dtype.kind == "i":
        peers = (
            RidgeClassifierCV(PENALTIES),
            HistGradientBoostingClassifier(),
            MLPClassifier(**mlp_options),
        )
    else:
        peers = (
            RidgeCV(PENALTIES),
            MultiOutputRegressor(HistGradientBoostingRegressor(random_state=0)),
            MLPRegressor(**mlp_options),
        )
    with warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        labelled = fit_inverse(learner).label(expert, force=True)
        seconds, errors = time.process_time() - start, []
        our_error = compute_error(
            np.concatenate([episode.actions for episode in labelled]), expert_rows.actions
        )
        for peer, window in zip(peers, (wide_window, narrow_window, wide_window), strict=True):
            fitted = make_pipeline(StandardScaler(), peer).fit(
                learner_rows.build_windows(window, np.arange(len(learner_rows))),
                learner_rows.actions,
            )
            errors.append(
                compute_error(
                    fitted.predict(expert_rows.build_windows(window, np.arange(len(expert_rows)))),
                    expert_rows.actions,
                )
            )
    return seconds, our_error, *errors


def measure_humanoid(directory):
    episodes = read_episodes(directory)
    learner, expert = episodes[:75], episodes[75:]
    expert_rows, start = Transitions.from_episodes("expert", expert), time.process_time()
    with warnings.catch_warnings(action="ignore"):
        labelled = Transitions.from_episodes("labels", fit_inverse(learner).label(expert))
    yield Measurement("G1: CPU time", time.process_time() - start, "s", at_most=20)
    our_error = compute_error(labelled.actions, expert_rows.actions)
    yield Measurement("G1: error", our_error, "rad", at_most=0.0175)
    yield Measurement(
        "G1: times better than the next state",
        compute_error(expert_rows.next_states, expert_rows.actions) / our_error,
        "×",
        at_least=2.5,
    )
    yield Measurement(
        "G1: true actions within their margins",
        100 * (np.abs(labelled.actions - expert_rows.actions) <= labelled.margins).mean(),
        "%",
    )
    # Boosting takes minutes on the wide window.
    yield compare_with_sklearn("G1", [learner], expert, Window(-8, 12), Window(-1, 4))
