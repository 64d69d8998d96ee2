"""Runs each timing benchmark in turn, or those named. `make bench` calls this."""

import os
import platform
import subprocess
import sys

TIMINGS = (
    "throughput",
    "latency",
    "capacity",
    "interfaces",
    "monitor",
    "console",
    "ranking",
    "lifecycle",
    "memory",
    "failover",
    "chaos",
)

print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}. Every model here is scripted."
)
failed = []
for name in sys.argv[1:] or TIMINGS:
    print(f"\n## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
