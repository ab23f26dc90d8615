"""The deconfounder's diagnosis, and its fits without expert actions or with a continuous latent.

Every seed draws its own data as well as its own training, and is scored on other episodes.
"""

import time
from collections import defaultdict

import numpy as np

from bco_core.confounding import (
    LoadedPendulum,
    WindyCart,
    bandit,
    conditional,
    fit_deconfounded,
    fit_naive,
    icy_road,
    interventional,
    sample_family,
    simulate,
)
from bco_core.confounding.cartpole import SwappedCartPole
from bco_core.labs.hidden_and_unlabelled.three_learners import sample_bco_labels
from tests.benchmarks import Measurement
from tests.benchmarks.confounding import (
    EPISODE_COUNT,
    SEEDS,
    compute_score,
    format_values,
    get_trajectories,
    simulate_training_data,
)
from tests.core.confounding.pendulum import ReversedPendulum

EVALUATION_SEED = 10**6
PLANT_SEEDS = range(100, 105)


def sample_families(count, first_seed, **options):
    return [sample_family(np.random.default_rng(first_seed + n), **options) for n in range(count)]


def get_check_statuses(task, seed, explorer, episodes=EPISODE_COUNT):
    rng = np.random.default_rng(seed)
    demonstrations = simulate(task, "expert", episodes, seed=rng).trajectories()
    exploration = explorer and simulate(task, explorer, episodes, seed=rng).trajectories()
    imitator = fit_deconfounded(demonstrations, exploration, seed=seed, strict=False)
    return {check.status for check in imitator.checks}


def measure_diagnosis():
    ten_arm_bandit = bandit(arms=10)
    fits = [
        fit_deconfounded(*get_trajectories(simulate_training_data(ten_arm_bandit, seed)), seed=seed)
        for seed in SEEDS
    ]
    yield Measurement(
        "Ten arms: minimum latent count", min(fit.latents for fit in fits), at_least=10
    )
    exact = compute_score(ten_arm_bandit, interventional(ten_arm_bandit), 1000)
    percentages = [100 * compute_score(ten_arm_bandit, fit, 1000) / exact for fit in fits]
    yield Measurement("Ten arms: worst share of the exact score", min(percentages), "%", 95)
    flawless, silent = bandit(skill=1), bandit(right=0.5, wrong=0.5)
    faults = (flawless, None), (flawless, "expert"), (silent, "random")
    raised = [
        "problem" in get_check_statuses(task, seed, explorer)
        for task, explorer in faults
        for seed in SEEDS
    ]
    yield Measurement(
        f"Useless fits that raise, of {len(raised)}", sum(raised), at_least=len(raised)
    )
    identifiable_tasks = [bandit()] * 10 + [icy_road()] * 10 + sample_families(30, 7000)
    status_sets = [
        get_check_statuses(task, seed, explorer, episodes)
        for seed, task in enumerate(identifiable_tasks)
        for explorer, episodes in (("random", EPISODE_COUNT), ("random", 32), (None, 100))
    ]
    for status, max_value in (("problem", 3), ("warning", None)):
        count = sum(status in statuses for statuses in status_sets)
        yield Measurement(
            f"Sound fits with a {status}, of {len(status_sets)}", count, at_most=max_value
        )


def simulate_unlabelled_data(task, seed, horizon=100):
    demonstrations, exploration = simulate_training_data(task, seed, horizon=horizon)
    return demonstrations.demonstrations(), exploration.trajectories()


def fit_bco(task, demonstrations, exploration, seed):
    labelled = sample_bco_labels(
        demonstrations, exploration, task.spaces, np.random.default_rng(seed)
    )
    return fit_deconfounded(labelled, latents=1, spaces=task.spaces, strict=False)


def measure_without_actions():
    task, results_by_seed, bco_results = bandit(), [], []
    for seed in range(100, 110):
        data = simulate_unlabelled_data(task, seed)
        results_by_seed.append(compute_score(task, fit_deconfounded(*data, seed=seed), 5000))
        bco_results.append(compute_score(task, fit_bco(task, *data, seed), 1000))
    yield Measurement(
        "No actions, the bandit: mean",
        np.mean(results_by_seed),
        "pulls",
        53,
        note=format_values(results_by_seed),
    )
    yield Measurement("  BCO", np.mean(bco_results), "pulls")
    for name, tasks, max_value in [
        (
            "deterministic experts",
            sample_families(50, 5000, sizes=(3, 6, 3), deterministic_expert=True),
            5,
        ),
        ("stochastic experts", sample_families(50, 5000, sizes=(3, 6, 3)), None),
        ("any sizes", sample_families(20, 5000), None),
    ]:
        gaps = []
        for seed, task in enumerate(tasks):
            data, exact = (
                simulate_unlabelled_data(task, seed),
                compute_score(task, interventional(task), 500),
            )
            fits = fit_deconfounded(*data, seed=seed, strict=False), fit_bco(task, *data, seed)
            gaps.append([100 * (1 - compute_score(task, fit, 500) / exact) for fit in fits])
        results_by_seed, bco_results = np.transpose(gaps)
        note = (
            f"mean {results_by_seed.mean():.1f}, over 5%: {(results_by_seed > 5).sum()}; "
            f"BCO's mean {bco_results.mean():.1f}"
        )
        title = f"No actions, {len(tasks)} families, {name}: worst gap"
        yield Measurement(title, results_by_seed.max(), "%", at_most=max_value, note=note)
    task, returns = SwappedCartPole(), []
    for seed in SEEDS:
        imitator = fit_deconfounded(*simulate_unlabelled_data(task, seed, 500), seed=seed)
        returns.append(simulate(task, imitator, 50, 500, EVALUATION_SEED).lengths.mean())
    percentages = (
        100 * np.array(returns) / simulate(task, "expert", 50, 500, EVALUATION_SEED).lengths.mean()
    )
    yield Measurement(
        "No actions, the cart-pole: worst seed",
        percentages.min(),
        "%",
        90,
        note=format_values(percentages),
    )


def evaluate_learners(task, size, evaluate_policy):
    """Return each learner's score for each seed, and the deconfounder's longest training time."""
    results, seconds = defaultdict(list), []
    for seed in PLANT_SEEDS:
        demonstrations, exploration = get_trajectories(simulate_training_data(task, seed))
        start_time = time.process_time()
        imitator = fit_deconfounded(demonstrations, exploration, latent_size=size, seed=seed)
        seconds.append(time.process_time() - start_time)
        results["Gaussian latent"].append(evaluate_policy(imitator))
        results["Naive cloning"].append(
            evaluate_policy(fit_naive(demonstrations, latent_size=size, seed=seed))
        )
        finite = fit_deconfounded(
            demonstrations, exploration, latents=5, latent_size=size, seed=seed
        )
        results["Five latents"].append(evaluate_policy(finite))
    return results, max(seconds)


def measure_continuous_latent():
    cart, pendulum = WindyCart(), LoadedPendulum()

    def compute_rmse(policy):
        return np.sqrt(simulate(cart, policy, 1000, seed=EVALUATION_SEED).squared_errors.mean())

    exact = compute_rmse(interventional(cart))
    yield Measurement(
        "Wind, exact: RMSE", exact, note=f"conditional {compute_rmse(conditional(cart)):.3f}"
    )
    errors, seconds = evaluate_learners(cart, 1, compute_rmse)
    for name, values in errors.items():
        max_value = 1.1 if name == "Gaussian latent" else None
        ratio, note = max(values) / exact, f"mean RMSE {np.mean(values):.3f}"
        yield Measurement(
            f"Wind, {name}: worst ratio to exact", ratio, at_most=max_value, note=note
        )
    yield Measurement("Wind: longest training", seconds, "s", at_most=10)

    def compute_cost(actor):
        return pendulum.cost(simulate(pendulum, actor, 200, seed=EVALUATION_SEED).states)

    random, expert = compute_cost("random"), compute_cost("expert")
    scores, seconds = evaluate_learners(
        pendulum, 2, lambda policy: (random - compute_cost(policy)) / (random - expert)
    )
    results_by_seed = np.array(scores.pop("Gaussian latent"))
    yield Measurement(
        "Pendulum, Gaussian latent: worst seed",
        results_by_seed.min(),
        "",
        0.9,
        note=format_values(results_by_seed),
    )
    for name, values in scores.items():
        yield Measurement(
            f"  least lead over {name}",
            (results_by_seed - values).min(),
            "",
            0,
            note=format_values(values),
        )
    yield Measurement("Pendulum: longest training", seconds, "s", at_most=10)


def measure_model_selection():
    for name, task in [
        ("swing-up", ReversedPendulum()),
        ("uneven motor", ReversedPendulum(1.2, 3.1, torque_ripple=0.8, is_wrapped=False)),
    ]:
        errors = []
        for seed in PLANT_SEEDS:
            rng = np.random.default_rng(seed)
            runs = [simulate(task, actor, 60, seed=rng) for actor in ("expert", "random")]
            errors.append(task.measure_error(fit_deconfounded(*get_trajectories(runs), seed=seed)))
        expert_error = task.measure_error("expert")
        title = f"Reversed pendulum, {name}: median error over the expert's"
        note = f"expert {expert_error:.2f}; {format_values(errors)}"
        yield Measurement(title, np.median(errors) - expert_error, "rad", at_most=0.1, note=note)


def measure_overclaims():
    task, statuses = SwappedCartPole(), []
    for seed in range(100, 120):
        rng = np.random.default_rng(seed)
        runs = [simulate(task, "expert", 2, 200, rng), simulate(task, "random", 16, 200, rng)]
        (check, *_) = fit_deconfounded(*get_trajectories(runs), seed=seed, strict=False).checks
        if np.ptp(runs[0].latents) == 0:
            statuses.append(check.status)
    title = f"Two cart-pole demonstrations with one θ that pass, of {len(statuses)}"
    yield Measurement(title, statuses.count("ok"), at_most=0)

    gaps, warnings = [], []
    tasks = [icy_road()] * 10 + sample_families(40, 9100)
    for seed, task in enumerate(tasks, 100):
        imitator = fit_deconfounded(*simulate_unlabelled_data(task, seed), seed=seed, strict=False)
        exact = compute_score(task, interventional(task), 300)
        gaps.append(1 - compute_score(task, imitator, 300) / exact)
        warnings.append(any(check.status != "ok" for check in imitator.checks))
    gaps, warnings = np.array(gaps), np.array(warnings)
    yield Measurement("No actions, the icy road: warnings, of 10", warnings[:10].sum(), at_least=10)
    for name, mask in (("over 15%", gaps[10:] > 0.15), ("under 5%", gaps[10:] < 0.05)):
        title = f"No actions, {mask.sum()} families with a gap {name}: warnings"
        yield Measurement(title, warnings[10:][mask].sum())


def run_benchmark(options):
    yield from measure_diagnosis()
    yield from measure_without_actions()
    yield from measure_continuous_latent()
    yield from measure_model_selection()
    yield from measure_overclaims()
