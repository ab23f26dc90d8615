"""The labels that a writer adds to an expert's log."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bco_core.actions import ActionSpace
from bco_core.arrays import Booleans, Floats, Integers

RECORD_KEY = "label_record"


class LabelRecord(NamedTuple):
    """What a labelled copy records about its labels. It is empty for any other log.

    Attributes:
        states: The state columns that the labels were inferred from.
        actions: The actions that have values, in order.
        withheld: The actions that have no values.
        doubts: The reasons to doubt each action that has any. A text file stores no reason.
    """

    states: Sequence[str] = ()
    actions: Sequence[str] = ()
    withheld: Sequence[str] = ()
    doubts: Mapping[str, Sequence[str]] = {}

    @classmethod
    def from_json(cls, text: str | bytes | None) -> LabelRecord:
        """Parse the result of `to_json`. None gives an empty record.

        Raises:
            ValueError: If `text` is not such a record.
        """
        if text is None:
            return cls()
        try:
            fields = json.loads(text)
            return cls(
                list(map(str, fields["states"])),
                list(map(str, fields["actions"])),
                list(map(str, fields["withheld"])),
                {name: list(map(str, reasons)) for name, reasons in fields["doubts"].items()},
            )
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(
                f"{RECORD_KEY} lacks its states, actions, withheld or doubts"
            ) from error

    def to_json(self) -> str:
        """Return the record as a JSON object."""
        return json.dumps(self._asdict())


class RowLabels(NamedTuple):
    """The labels, with one row for each data row of the expert's log, in the file's order.

    Attributes:
        action_space: The actuators that the labels are for.
        values: Shape `(row_count, action_count)`, always finite: the label, or a fallback estimate
            where there is none.
        margins: Same shape: the half-width of a 90% interval, infinite for a fallback estimate.
        is_written: Same shape: True for the values to write in a format that allows empty cells.
            Those are the labels, including withheld ones if they were forced.
        is_labelled: Shape `(row_count,)`: True where every action that is not withheld has a label.
        is_outside_coverage: Shape `(row_count,)`: True where the row is outside the learner's data.
        record: What applies to every row.
    """

    action_space: ActionSpace
    values: Floats
    margins: Floats
    is_written: Booleans
    is_labelled: Booleans
    is_outside_coverage: Booleans
    record: LabelRecord = LabelRecord()

    def take_rows(self, rows: slice | Integers) -> RowLabels:
        """Return the labels of `rows`."""
        return self._replace(**{name: getattr(self, name)[rows] for name in ROW_FIELDS})

    def drop_withheld_actions(self) -> RowLabels:
        """Return the labels without `record.withheld`, for a format that has no empty cells."""
        if not self.record.withheld:
            return self
        space = self.action_space
        indices = [i for i, name in enumerate(space.names) if name not in self.record.withheld]
        actuators = tuple(space.actuators[index] for index in indices)
        return self._replace(
            action_space=replace(space, actuators=actuators, shape=(len(actuators),)),
            values=self.values[:, indices],
            margins=self.margins[:, indices],
            is_written=self.is_written[:, indices],
        )


ROW_FIELDS = "values", "margins", "is_written", "is_labelled", "is_outside_coverage"


def concatenate_labels(batches: Sequence[RowLabels]) -> RowLabels:
    """Join consecutive batches of one log's labels."""
    if len(batches) == 1:
        return batches[0]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(batch, name) for batch in batches]) for name in ROW_FIELDS
    }
    return batches[0]._replace(**arrays)
