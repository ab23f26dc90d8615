"""Deconfounded imitation: the bandit, random families, the icy road and the swapped cart-pole.

Every seed draws its own data as well as its own training, and is scored on other episodes.
"""

import csv
import time
from collections import defaultdict

import numpy as np

from bco_core.confounding import (
    Family,
    bandit,
    conditional,
    expert_queries,
    fit_dagger,
    fit_deconfounded,
    fit_naive,
    icy_road,
    interventional,
    sample_family,
    simulate,
)
from bco_core.confounding.cartpole import SwappedCartPole
from tests.benchmarks import Measurement
from tests.benchmarks._browser import (
    SITE_DIRECTORY,
    TIME_CHANGE_SCRIPT,
    open_chromium,
    open_fresh_page,
    serve_site,
)
from tests.browser.page_actions import wait_for_live_lab

LESSON = "lessons/hidden-confounders/"
SEEDS = range(10)
EPISODE_COUNT = 320
REPORTED_STEPS = [10, 20, 50, 99]
BATCH_SIZE = 5000
SCORED_EPISODE_COUNT = 100_000

PAPER = "Demonstrations and exploration"
ORACLE = "  told θ and the true dynamics"
DEMONSTRATIONS_ONLY = "Demonstrations alone"
NAIVE = "Naive cloning, 3,200 demonstrations"
NAIVE_SMALL = "  320 demonstrations"
DAGGER = "DAgger, 1,600 labelled episodes"


def simulate_training_data(task, seed, demonstration_count=EPISODE_COUNT, horizon=100):
    rng = np.random.default_rng(seed)
    episode_counts = {"expert": demonstration_count, "random": EPISODE_COUNT}
    return [simulate(task, actor, count, horizon, rng) for actor, count in episode_counts.items()]


def get_trajectories(runs):
    return [run.trajectories() for run in runs]


def simulate_agreement(task, policy, episodes):
    """Return agreement with the expert, of shape (episodes, steps), on fixed random numbers."""
    batches = range(0, episodes, BATCH_SIZE)
    runs = (simulate(task, policy, min(BATCH_SIZE, episodes), seed=10**6 + n) for n in batches)
    return np.concatenate([run.agreement for run in runs])


def compute_score(task, policy, episodes):
    return simulate_agreement(task, policy, episodes).sum(axis=1).mean()


def fit_oracle(task, demonstrations):
    """Estimate the expert's policy by counting, given the true dynamics and each episode's θ."""
    counts = np.zeros_like(task.expert)
    np.add.at(
        counts,
        (demonstrations.latents[:, None], demonstrations.states[:, :-1], demonstrations.actions),
        1,
    )
    expert = counts / counts.sum(axis=-1, keepdims=True)
    return interventional(Family(task.prior, task.start, task.dynamics, expert))


def list_bandit_learners(task, seed):
    runs = simulate_training_data(task, seed)
    demonstrations, exploration = get_trajectories(runs)
    large_demonstrations = simulate(task, "expert", 10 * EPISODE_COUNT, seed=seed).trajectories()
    return {
        PAPER: lambda: fit_deconfounded(demonstrations, exploration, seed=seed),
        ORACLE: lambda: fit_oracle(task, runs[0]),
        "  joint=False": lambda: fit_deconfounded(
            demonstrations, exploration, seed=seed, joint=False
        ),
        DEMONSTRATIONS_ONLY: lambda: fit_deconfounded(demonstrations, seed=seed),
        NAIVE: lambda: fit_naive(large_demonstrations, seed=seed),
        NAIVE_SMALL: lambda: fit_naive(demonstrations, seed=seed),
        DAGGER: lambda: fit_dagger(expert_queries(task), seed=seed),
    }


def format_values(values):
    return f"mean {np.mean(values):.2f}; " + " ".join(f"{value:.2f}" for value in values)


def measure_bandit(options):
    task, curves = bandit(), {}
    for policy, expected in ((interventional, 54.1), (conditional, 32.4)):
        name, episodes = (
            f"Exact {policy.__name__}",
            simulate_agreement(task, policy(task), SCORED_EPISODE_COUNT),
        )
        curves[name], error = (
            episodes.mean(axis=0),
            episodes.sum(axis=1).std() / len(episodes) ** 0.5,
        )
        margin = round(3 * error + 0.05, 2)  # The expected figure is rounded, too.
        bounds = expected - margin, expected + margin
        yield Measurement(name, curves[name].sum(), "pulls", *bounds, f"standard error {error:.2f}")

    min_scores = {DEMONSTRATIONS_ONLY: 53.5}
    by_seed, seconds = defaultdict(list), defaultdict(list)
    for seed in SEEDS:
        for name, fit in list_bandit_learners(task, seed).items():
            start_time = time.process_time()
            imitator = fit()
            seconds[name].append(time.process_time() - start_time)
            episode_count = (
                SCORED_EPISODE_COUNT // 5
                if name in (NAIVE, NAIVE_SMALL, DAGGER)
                else SCORED_EPISODE_COUNT
            )  # Wide margins.
            by_seed[name].append(simulate_agreement(task, imitator, episode_count).mean(axis=0))
    limits = {NAIVE: ("Exact conditional", 2), DAGGER: ("Exact interventional", 1)}
    for name, runs in by_seed.items():
        scores, curves[name] = np.sum(runs, axis=1), np.mean(runs, axis=0)
        if name in limits:
            exact, max_value = limits[name]
            gap = np.abs(scores - curves[exact].sum()).max()
            yield Measurement(
                f"{name}: widest gap to exact", gap, "pulls", None, max_value, format_values(scores)
            )
        else:
            min_value = min_scores.get(name)
            yield Measurement(
                f"{name}: worst seed", scores.min(), "pulls", min_value, None, format_values(scores)
            )
    paper_scores, oracle_scores = (np.sum(by_seed[name], axis=1) for name in (PAPER, ORACLE))
    yield Measurement(f"{PAPER}: mean", paper_scores.mean(), "pulls", at_least=53.8)
    yield Measurement(
        "  widest gap to the imitator told θ",
        np.abs(paper_scores - oracle_scores).max(),
        "pulls",
        None,
        0.3,
    )
    data = get_trajectories(simulate_training_data(task, SEEDS[0]))
    refits = [compute_score(task, fit_deconfounded(*data, seed=seed), BATCH_SIZE) for seed in SEEDS]
    yield Measurement("The first data set, ten training seeds: range", np.ptp(refits), "pulls")
    for name in (PAPER, DEMONSTRATIONS_ONLY, NAIVE, DAGGER):
        yield Measurement(f"{name}: longest training", max(seconds[name]), "s", at_most=1)
    yield from compare_with_published(curves, options.data)


def compare_with_published(curves, directory):
    if directory is None:
        print("  Left out: the published curves, which need --data.")
        return
    with (directory / "reference" / "bandit_curves.csv").open(newline="") as file:
        published = list(csv.DictReader(file))
    columns = {
        "Exact interventional": "interventional",
        "Exact conditional": "conditional",
        PAPER: "ours_mean",
        NAIVE: "bc_mean",
    }
    for name, column in columns.items():
        curve, published_curve = curves[name], np.array([float(row[column]) for row in published])
        pairs = ", ".join(f"{t}: {curve[t]:.3f}/{published_curve[t]:.3f}" for t in REPORTED_STEPS)
        note = f"here/published at step {pairs}, sum: {curve.sum():.2f}/{published_curve.sum():.2f}"
        yield Measurement(
            f"{name}: widest gap to published", np.abs(curve - published_curve).max(), note=note
        )


def compute_shortfalls(task, seed):
    """How far each data setting is from the exact interventional policy's agreement, in %."""
    demonstrations, exploration = get_trajectories(simulate_training_data(task, seed))
    exact = compute_score(task, interventional(task), 2000)
    fits = (
        fit_deconfounded(demonstrations, data, seed=seed, spaces=task.spaces, strict=False)
        for data in (exploration, None)
    )
    return [100 * abs(compute_score(task, imitator, 2000) / exact - 1) for imitator in fits]


def measure_random_families():
    def sample_families(count, **options):
        return [sample_family(np.random.default_rng(5000 + n), **options) for n in range(count)]

    for name, tasks, max_value in [
        ("50 random families", sample_families(50), 3),
        ("Icy road, 10 seeds", [icy_road()] * 10, 3),
        ("20 with faint dynamics", sample_families(20, concentration=20), None),
    ]:
        gaps = np.transpose([compute_shortfalls(task, seed) for seed, task in enumerate(tasks)])
        for setting, setting_gaps in zip((PAPER, DEMONSTRATIONS_ONLY), gaps, strict=True):
            label, note = f"{name}, {setting.lower()}: worst", f"mean {setting_gaps.mean():.2f}"
            # Demonstrations alone need an expert who tries every action, and these may not.
            bound = max_value if setting == PAPER else None
            yield Measurement(label, setting_gaps.max(), "%", at_most=bound, note=note)


def measure_cart_pole():
    task, returns = SwappedCartPole(), defaultdict(list)

    def compute_mean_return(actor):
        return simulate(task, actor, 100, 500, seed=10**6).lengths.mean()

    for seed in SEEDS:
        demonstrations, exploration = get_trajectories(
            simulate_training_data(task, seed, demonstration_count=40, horizon=500)
        )
        for name, imitator in {
            PAPER: fit_deconfounded(demonstrations, exploration, seed=seed),
            DEMONSTRATIONS_ONLY: fit_deconfounded(demonstrations, seed=seed, strict=False),
            "Naive cloning": fit_naive(demonstrations, seed=seed),
            "DAgger": fit_dagger(expert_queries(task, 500), episodes=80, seed=seed),
        }.items():
            returns[name].append(compute_mean_return(imitator))
    expert = compute_mean_return("expert")
    yield Measurement("Cart-pole, the expert's return", expert)
    for name, values in returns.items():
        percentages, min_value = 100 * np.array(values) / expert, 90 if name == PAPER else None
        label = f"Cart-pole, {name}: worst seed"
        yield Measurement(label, percentages.min(), "%", min_value, note=format_values(percentages))


def measure_in_browser():
    """A whole run of the lab: gathering, the chosen learner, the naive clone, and their scores."""
    if not (SITE_DIRECTORY / LESSON).exists():
        print("  Left out: the browser, which needs `make site` first.")
        return
    with open_chromium() as browser, serve_site() as host, open_fresh_page(browser, host) as page:
        page.goto(LESSON)
        lab = wait_for_live_lab(page, "train-imitators")
        lab.scroll_into_view_if_needed()
        page.wait_for_timeout(3000)  # A reader looks first; the rest of the page starts meanwhile.
        for data, name in (
            ("explore", PAPER),
            ("alone", DEMONSTRATIONS_ONLY),
            ("queries", "DAgger"),
        ):
            runs = [
                lab.evaluate(TIME_CHANGE_SCRIPT, {"data": data, "seed": seed + 1}) for seed in SEEDS
            ]
            seconds = max(run["painted"] for run in runs) / 1000
            yield Measurement(f"{name}: longest run in the browser", seconds, "s", at_most=5)


def run_benchmark(options):
    yield from measure_bandit(options)
    yield from measure_random_families()
    yield from measure_cart_pole()
    yield from measure_in_browser()
