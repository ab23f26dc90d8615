import argparse
import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

# Every native figure is for one thread. This has to precede NumPy's import.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

modules = pkgutil.iter_modules([str(Path(__file__).parent)])
topics = [module.name for module in modules if not module.name.startswith("_")]

parser = argparse.ArgumentParser(prog="make bench ARGS=", description="Measure BCO Lab.")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(topics)} (default: all)")
parser.add_argument("--data", type=Path, help="directory with demonstrations/ and reference/")
parser.add_argument("--peer", type=Path, help="Python of an environment that has il-datasets")
options = parser.parse_args()
if unknown := set(options.topics) - set(topics):
    parser.error(f"no such topic: {', '.join(sorted(unknown))}")

if len(selected_topics := options.topics or topics) > 1:
    # A process for each, so that none inherits the peak memory of an earlier one.
    flags = [f"--{name}={path}" for name in ("data", "peer") if (path := getattr(options, name))]
    command = [sys.executable, "-m", __package__, *flags]
    failed_topics = [
        topic for topic in selected_topics if subprocess.run([*command, topic]).returncode
    ]
    sys.exit(
        f"\nA target was missed, or a run failed, in: {', '.join(failed_topics)}"
        if failed_topics
        else 0
    )

print(f"\n{selected_topics[0]}", flush=True)
are_targets_met = True
for measurement in importlib.import_module(f"{__package__}.{selected_topics[0]}").run_benchmark(
    options
):
    print(f"  {measurement}".rstrip(), flush=True)
    are_targets_met &= measurement.is_target_met
sys.exit(not are_targets_met)
