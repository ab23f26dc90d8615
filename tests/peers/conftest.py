"""`make peers`: our files against the real packages, in an environment of their own."""

import os
from importlib.metadata import version

import torch

os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1")

# LeRobot imports torchvision, whose compiled operators do not load beside every CPU build of torch.
# Nothing here calls one, so it is enough for the two that it looks up to have names.
if "+cpu" in torch.__version__:
    for operator in ("nms", "qnms"):
        torch.library.define(f"torchvision::{operator}", "(Tensor a, Tensor b, float c) -> Tensor")

# LeRobot's v2.1 release needs datasets 3, whose override of this method has the signature from
# before Python 3.14. The override only sorts keys for cache fingerprints.
if version("datasets").startswith("3."):
    from datasets.utils._dill import Pickler

    del Pickler._batch_setitems
