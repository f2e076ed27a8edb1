"""Times one side of one comparison, in a process of its own: `measure.py MODULE FUNCTION DATA.npz SECONDS`.

The function prepares its inputs and returns the work. That returns the answer; or a mapping with the `answer` and
either its own `seconds`, or the number of units that the time is `per`; or a function that gives the answer untimed.
Peers' environments run this file too.
"""

import importlib
import json
import re
import resource
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def cpu_seconds():
    """With those of any worker processes that have ended."""
    workers = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + workers.ru_utime + workers.ru_stime


def main(module, function, path, budget):
    warnings.simplefilter("ignore")
    work = getattr(importlib.import_module(module), function)(dict(np.load(path)))
    times, first = [], time.perf_counter()
    while not times or (time.perf_counter() - first < float(budget) and len(times) < 50):
        start = cpu_seconds()
        found = work()
        found = {"seconds": cpu_seconds() - start, "per": 1} | (
            found if isinstance(found, dict) else {"answer": found}
        )
        times.append(found["seconds"] / found["per"])
    # Unlike getrusage, this does not start from the parent's peak.
    peak_mb = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    answer = found["answer"]() if callable(found["answer"]) else found["answer"]
    print(json.dumps({"seconds": min(times), "peak_mb": peak_mb, "answer": np.ravel(answer).tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
