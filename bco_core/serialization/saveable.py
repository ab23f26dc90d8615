"""The base class that gives a fitted model its `save` method."""

import os

from bco_core.serialization.archive import serialise_model


class Saveable:
    """An inverse model, a policy or an imitator, whose class is declared in the schema."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file that `bco_core.load` opens. A policy can also be written as `.onnx`."""
        # Imported here, because the browser downloads pathlib only on demand.
        from pathlib import Path

        from bco_core.atomic_write import write_atomically

        is_onnx = Path(path).suffix.lower() == ".onnx"
        write_atomically(Path(path), self.to_onnx() if is_onnx else self.to_bytes())

    def to_bytes(self) -> bytes:
        """Return the content of a file that `bco_core.load` opens."""
        return serialise_model(self)

    def to_onnx(self) -> bytes:
        """Return the content of an ONNX file. Only `Policy` implements this."""
        raise ValueError(f"only a policy can be exported to ONNX; got {type(self).__name__}")
