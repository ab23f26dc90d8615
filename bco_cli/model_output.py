"""Validate the output path of `bco fit` and `bco clone`, and save the model there."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from bco_core.inverse import InverseDynamics
from bco_core.io.formats.exporters import get_format_suffix
from bco_core.io.writing import check_destination
from bco_core.logs import LogError
from bco_core.policy import Policy

MODEL_SUFFIX = ".bco"
ONNX_SUFFIX = ".onnx"


def check_model_path(output_path: Path, log_path: str, supported_suffixes: Sequence[str]) -> None:
    """Raise a `LogError` unless a model can be saved at `output_path`. Call it before the fit."""
    check_destination(output_path, [log_path])
    is_onnx = output_path.suffix.lower() == ONNX_SUFFIX
    if get_format_suffix(output_path.name) or (is_onnx and ONNX_SUFFIX not in supported_suffixes):
        raise LogError(
            f"{output_path} names a format that this model is not saved in. "
            f"Use {' or '.join(supported_suffixes)}."
        )
    if is_onnx and not find_spec("onnx"):
        raise LogError('ONNX needs an extra. In a clone: pip install ".[onnx]"')


def save_model(model: InverseDynamics | Policy, output_path: Path) -> None:
    """Save `model`, and convert a failure to a `LogError`."""
    try:
        model.save(output_path)
    except OSError as error:
        raise LogError(f"{output_path} cannot be written: {error.strerror or error}.") from error
    except ValueError as error:  # Not every kind of model can be exported to ONNX.
        raise LogError(str(error)) from error
