"""Times one side of one comparison, in a process of its own: `measure.py MODULE FUNCTION DATA.npz SECONDS`.

The function prepares its inputs and returns the work. Peers' environments run this file too.
"""

import importlib
import json
import re
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def main(module, function, path, budget):
    warnings.simplefilter("ignore")
    work = getattr(importlib.import_module(module), function)(dict(np.load(path)))
    times = []
    while not times or (sum(times) < float(budget) and len(times) < 50):
        start = time.process_time()
        answer = work()
        times.append(time.process_time() - start)
    # Unlike getrusage, this does not start from the parent's peak.
    peak_mb = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps({"seconds": min(times), "peak_mb": peak_mb, "answer": np.ravel(answer).tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
