"""python -m bench [NAME ...]"""

import sys
from importlib import import_module

BENCHMARKS = (
    "startup",
    "assistants",
    "agents",
    "records",
    "analysis",
    "realistic",
    "engine",
    "backtest",
    "loading",
    "suites",
    "server",
    "serving",
    "tables",
    "scaling",
)

missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    for ratio in import_module(f"bench.{name}").measure():
        print(ratio, flush=True)
        missed += not ratio.holds
sys.exit(1 if missed else 0)
