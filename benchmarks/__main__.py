"""Runs every benchmark, or those named: `python -m benchmarks peers scale`. Use a quiet machine."""

import subprocess
import sys

NAMES = (
    *("peers", "scale", "history", "waiting", "targets", "page", "kills"),
    *("dagster_overhead", "dagster_shards", "airflow_overhead", "airflow_shards"),
)

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)!r}. There are: {', '.join(NAMES)}.")
    for name in sys.argv[1:] or NAMES:
        print(f"\n{name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
