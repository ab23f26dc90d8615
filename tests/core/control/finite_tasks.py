"""Experts for Gymnasium's tasks with finitely many states."""

import numpy as np


def solve_finite_task(env, discount=0.99, iteration_count=300):
    """Return the optimal policy, by value iteration on the environment's transition table."""
    state_count, action_count = env.observation_space.n, env.action_space.n
    outcomes = [
        (state * action_count + action, probability, next_state, reward, is_terminal)
        for state, actions in env.unwrapped.P.items()
        for action, entries in actions.items()
        for probability, next_state, reward, is_terminal in entries
    ]
    rows, probabilities, next_states, rewards, is_terminal = map(
        np.array, zip(*outcomes, strict=True)
    )
    values = np.zeros(state_count)
    for _ in range(iteration_count):
        returns = rewards + discount * ~is_terminal * values[next_states]
        action_values = np.bincount(rows, probabilities * returns).reshape(state_count, -1)
        values = action_values.max(axis=1)
    best_actions = action_values.argmax(axis=1)
    return lambda state: int(best_actions[state])
