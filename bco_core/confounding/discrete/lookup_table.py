"""A table with the interface of a `Network`, for finite states."""

from typing import Self

import numpy as np

from bco_core.arrays import Floats
from bco_core.models.network import Backward, Network


class LookupTable(Network):
    """A linear network on one-hot inputs. Each input is given as the index of its 1."""

    @classmethod
    def from_shape(cls, row_count: int, output_count: int) -> Self:
        """Create a table of zeros."""
        return cls((row_count, output_count), np.zeros((row_count + 1) * output_count))

    @property
    def table(self) -> Floats:
        """A writable view of the weights, of shape `(row_count, output_count)`."""
        return self.layers[0][0]

    def forward_with_parameter_gradient(self, inputs: Floats) -> tuple[Floats, Backward]:
        """Return the rows at the indices `inputs`, and the backward pass for the parameters."""
        rows = inputs.astype(np.intp)
        width = self.table.shape[1]

        def backward(upstream: Floats) -> Floats:
            flat_indices = (rows[:, None] * width + np.arange(width)).ravel()
            return np.bincount(flat_indices, upstream.ravel(), len(self.parameters))

        return self.table.take(rows, axis=0), backward
