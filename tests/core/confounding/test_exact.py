from itertools import product

import numpy as np
import pytest

from bco_core.confounding import (
    Agent,
    Family,
    Trajectory,
    bandit,
    conditional,
    icy_road,
    interventional,
    sample_family,
    simulate,
)


def enumerate_histories(family, step_count):
    for states in product(range(family.spaces.states), repeat=step_count + 1):
        for actions in product(range(family.spaces.actions), repeat=step_count):
            yield states, actions


def compute_joint_probability(family, latent, states, actions, is_expert_acting):
    """The probability of θ and a whole history, when the expert or a uniform policy chooses."""
    probability = family.prior[latent] * family.start[latent, states[0]]
    for state, action, next_state in zip(states, actions, states[1:], strict=False):
        probability *= (
            family.expert[latent, state, action] if is_expert_acting else 1 / family.spaces.actions
        )
        probability *= family.dynamics[latent, state, action, next_state]
    return probability


@pytest.mark.parametrize(
    ("policy", "is_expert_acting"), [(conditional, True), (interventional, False)]
)
@pytest.mark.parametrize("seed", range(4))
def test_the_policies_match_enumeration_of_every_short_history(policy, is_expert_acting, seed):
    family = sample_family(np.random.default_rng(seed), largest=3)
    exact, latents = policy(family), range(len(family.prior))
    for step_count in range(3):
        total = 0
        for states, actions in enumerate_histories(family, step_count):
            probabilities = np.array(
                [
                    compute_joint_probability(family, latent, states, actions, is_expert_acting)
                    for latent in latents
                ]
            )
            expected = probabilities @ family.expert[:, states[-1]] / probabilities.sum()
            actual = exact.action_probabilities(Trajectory(states, actions))
            assert actual == pytest.approx(expected, abs=1e-12)
            total += probabilities.sum()
        assert total == pytest.approx(1)


@pytest.mark.parametrize("policy", [conditional, interventional])
def test_simulated_agreement_matches_enumeration_of_the_policys_own_histories(policy):
    family = sample_family(np.random.default_rng(5), largest=3)
    exact, expected = policy(family), 0
    for states, actions in enumerate_histories(family, 2):
        distributions = [
            exact.action_probabilities(Trajectory(states[: t + 1], actions[:t])) for t in range(3)
        ]
        importance_weight = (
            distributions[0][actions[0]] * distributions[1][actions[1]] * family.spaces.actions**2
        )
        for latent, expert in enumerate(family.expert):
            probability = importance_weight * compute_joint_probability(
                family, latent, states, actions, is_expert_acting=False
            )
            expected += probability * distributions[2][expert[states[-1]].argmax()]
    simulated = simulate(family, exact, 50_000, horizon=3).agreement[:, 2]
    assert simulated.mean() == pytest.approx(expected, abs=4 * simulated.std() / 50_000**0.5)


@pytest.mark.parametrize("policy", [conditional, interventional])
def test_ten_thousand_steps_neither_underflow_nor_forget(policy):
    # 5,000 wins on arm 0 make arm 1 less likely than any float, and 5,000 on arm 1 undo that.
    history = Trajectory([0] + [1] * 10_000, [0] * 5000 + [1] * 5000)
    beliefs = policy(bandit()).beliefs(history)
    assert beliefs[5000] == pytest.approx([1, 0, 0, 0, 0])
    assert beliefs[-1] == pytest.approx([0.5, 0.5, 0, 0, 0])


@pytest.mark.parametrize(
    ("policy", "score", "acting_agreement", "watching_agreement"),
    [(interventional, 54.1, 0.385, 0.480), (conditional, 32.4, 0.308, 0.586)],
)
def test_the_bandit_gives_the_published_figures(
    policy, score, acting_agreement, watching_agreement
):
    task = bandit()
    rollouts = simulate(task, policy(task), 8000)
    assert rollouts.score == pytest.approx(score, abs=4 * rollouts.agreement.sum(1).std() / 89)
    assert rollouts.agreement[:, 10].mean() == pytest.approx(acting_agreement, abs=0.01)
    watched = simulate(task, "expert", 8000, horizon=11, watcher=policy(task))
    assert watched.agreement[:, 10].mean() == pytest.approx(watching_agreement, abs=0.01)


def test_uninformative_dynamics_leave_the_belief_at_the_prior():
    task = bandit(right=0.5, wrong=0.5)
    assert simulate(task, interventional(task), 50).agreement == pytest.approx(0.2)


def test_an_impossible_history_is_refused():
    with pytest.raises(ValueError, match="impossible"):
        interventional(icy_road()).action_probabilities(Trajectory([0, 3], [2]))


def test_the_conditional_policy_still_acts_after_what_no_expert_would_do():
    policy = conditional(bandit(arms=3, skill=1))
    after_two_arms = policy.action_probabilities(Trajectory([0, 1, 0], [0, 1]))
    assert after_two_arms == pytest.approx([0.9, 0.1, 0])


def test_the_naive_driver_is_too_fast_on_ice_and_too_slow_on_a_dry_road():
    road = icy_road()

    def compute_late_speeds(policy):
        rollouts = simulate(road, policy, 1000, horizon=40)
        late_states = np.ma.masked_equal(rollouts.states[:, 20:], 4)
        return [late_states[rollouts.latents == latent].mean() for latent in (0, 1)]

    naive_dry, naive_ice = compute_late_speeds(conditional(road))
    dry, ice = compute_late_speeds(interventional(road))
    assert naive_dry < dry
    assert naive_ice > ice


def test_an_agent_samples_from_the_policy_and_tracks_its_belief():
    policy, history = interventional(bandit()), Trajectory([0, 1, 0], [0, 1])
    agent = Agent(policy, 0, seed=0)
    agent.observe(0, 1)
    agent.observe(1, 0)
    assert agent.belief == pytest.approx(policy.beliefs(history)[-1])
    frequencies = np.bincount([agent.act() for _ in range(4000)]) / 4000
    assert frequencies == pytest.approx(policy.action_probabilities(history), abs=0.025)


def test_every_actor_gets_the_same_random_numbers():
    task = bandit()
    expert_rollouts, imitator_rollouts = (
        simulate(task, actor, 200) for actor in ("expert", conditional(task))
    )
    is_same_arm = expert_rollouts.actions == imitator_rollouts.actions
    assert (expert_rollouts.latents == imitator_rollouts.latents).all()
    assert (expert_rollouts.states[:, 1:] == imitator_rollouts.states[:, 1:])[is_same_arm].all()
    assert not is_same_arm.all()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"prior": [0.5, 0.6]}, "prior must hold probabilities"),
        ({"prior": [1.5, -0.5]}, "prior must hold probabilities"),
        ({"prior": [1.0]}, "prior needs shape"),
        ({"start": [[np.nan, 1], [0, 1]]}, "start must be finite"),
        ({"dynamics": np.ones((2, 2, 2))}, "dynamics must have 4"),
    ],
)
def test_a_malformed_family_is_refused(overrides, message):
    with pytest.raises(ValueError, match=message):
        Family(**vars(bandit(arms=2)) | overrides)
