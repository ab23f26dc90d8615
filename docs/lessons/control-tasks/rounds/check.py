from bco_core.labkit.exercises import MismatchError

DEMONSTRATIONS = ["the expert's transitions"]


class MockOperations:
    """Mocks the operations that `bco` calls, and raises MismatchError on a wrong argument."""

    def __init__(self):
        self.rows, self.round_number = [], 0

    def require_condition(self, condition, message):
        if not condition:
            raise MismatchError(f"In round {self.round_number}, {message}.")

    def collect(self, policy):
        self.round_number += 1
        expected_policy = (
            f"the policy of round {self.round_number - 1}" if self.round_number > 1 else None
        )
        self.require_condition(
            policy == expected_policy, f"collect should be given {expected_policy}"
        )
        self.rows.append(f"a row of round {self.round_number}")
        return self.rows[-1:]

    def fit_inverse(self, rows):
        has_all_rows = sorted(map(str, rows)) == self.rows
        self.require_condition(
            has_all_rows, "fit_inverse should be given one list of every row so far, each once"
        )
        labels = [f"a label of round {self.round_number}"]

        def predict_labels(transitions):
            self.require_condition(
                transitions == DEMONSTRATIONS, "it is the expert's transitions that need labels"
            )
            return labels

        return predict_labels

    def fit_policy(self, transitions, labels):
        self.require_condition(
            transitions == DEMONSTRATIONS, "the policy should be fitted to the expert's transitions"
        )
        has_current_labels = labels == [f"a label of round {self.round_number}"]
        self.require_condition(
            has_current_labels, "the labels should come from an inverse model fitted in this round"
        )
        return f"the policy of round {self.round_number}"


def check(reader, solution):
    if not callable(reader.get("bco")):
        raise MismatchError("Your code has to define a function named bco.")
    for rounds in (3, 1, 4):
        mock = MockOperations()
        policy = reader["bco"](
            mock.collect, mock.fit_inverse, mock.fit_policy, [*DEMONSTRATIONS], rounds
        )
        if mock.round_number != rounds:
            raise MismatchError(f"With rounds={rounds}, bco made {mock.round_number}.")
        if policy != f"the policy of round {rounds}":
            raise MismatchError(f"With rounds={rounds}, bco should return the last round's policy.")
