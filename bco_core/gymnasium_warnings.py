"""Filters for warnings that Gymnasium's own code causes and that no caller can act on."""

import warnings


def ignore_acrobot_warning() -> None:
    """Ignore NumPy 2.6's `FutureWarning` about the dtype of `np.append` in Acrobot's `step`."""
    module = r"gymnasium\.envs\.classic_control\.acrobot"
    warnings.filterwarnings("ignore", "np.append converted", FutureWarning, module)
