import gymnasium
import numpy as np

from bco_core.labkit.exercises import MismatchError

FIELD_NAMES = ("state", "action", "next_state")


class TransitionRecorder(gymnasium.Wrapper):
    """Records each transition in `rows`, and raises MismatchError on an invalid reset or step."""

    def __init__(self, env, policy):
        super().__init__(env)
        self.policy, self.rows, self.needs_reset = policy, [], True

    def reset(self, **kwargs):
        if self.rows and not self.needs_reset:
            raise MismatchError(f"On {self.spec.id}, collect resets an episode that has not ended.")
        self.state, info = self.env.reset(**kwargs)
        self.needs_reset = False
        return self.state, info

    def step(self, action):
        message_prefix = f"On {self.spec.id}, step {len(self.rows) + 1}"
        if self.needs_reset:
            raise MismatchError(
                f"{message_prefix} is taken when no episode is under way. Reset first."
            )
        if action != self.policy(self.state):
            raise MismatchError(
                f"{message_prefix} is not the policy's action for the current state."
            )
        next_state, reward, terminated, truncated, info = self.env.step(action)
        self.rows.append((self.state, action, next_state))
        self.state, self.needs_reset = next_state, terminated or truncated
        return next_state, reward, terminated, truncated, info


def check(reader, solution):
    if not callable(reader.get("collect")):
        raise MismatchError("Your code has to define a function named collect.")
    for env_id, step_count in (("CartPole-v1", 100), ("MountainCar-v0", 210)):
        env = TransitionRecorder(gymnasium.make(env_id), lambda state: int(state[1] >= 0))
        rows = reader["collect"](env, env.policy, step_count)
        if len(env.rows) != step_count or not hasattr(rows, "__len__") or len(rows) != step_count:
            raise MismatchError(
                f"On {env_id}, collect should take {step_count} steps, with a row for each."
            )
        for row_number, (row, recorded_row) in enumerate(zip(rows, env.rows, strict=True), 1):
            if len(row) != 3:
                raise MismatchError("Each row should be (state, action, next_state).")
            for field_name, actual, expected in zip(FIELD_NAMES, row, recorded_row, strict=True):
                if not np.array_equal(actual, expected):
                    raise MismatchError(
                        f"On {env_id}, row {row_number} has {field_name} {np.round(actual, 3)}, "
                        f"but in that step it was {np.round(expected, 3)}."
                    )
