"""The benchmark: `python tests/benchmarks [peers] [scaling] [workflow]`. It prints Markdown tables."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.end_to_end import timings
from benchmarks.harness import COMPARISONS, compare, make_input, measure

SIZES = (1000, 10_000, 100_000, 1_000_000)
WITHOUT_PEER = {
    "one_band_fit": "Gaussian fit, one band selects",
    "either_band_fit": "Gaussian fit, either band selects",
    "either_band_joint_fit": "Joint fit, either band selects",
    "swml": "SWML",
    "goodness": "Goodness of fit",
    "censored_vine": "A stated 3-d vine with limits and a cut",
}


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def duration(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def peers(options):
    heading(
        "Work", "n", "Peer", "Ours", "Theirs", "Ratio", "Goal", "Peak MB, ours / theirs", "Answers differ by"
    )
    agreed = True
    for comparison in (c for c in COMPARISONS if options.only in f"{c.peer} {c.ours} {c.make}"):
        ours, theirs, difference = compare(comparison, options.seed)
        ratio, agrees = theirs["seconds"] / ours["seconds"], difference <= comparison.tolerance
        agreed &= agrees
        row(
            comparison.work,
            f"{comparison.n:,}",
            comparison.peer,
            *(duration(side["seconds"]) for side in (ours, theirs)),
            f"{ratio:,.{int(ratio < 20)}f}×",
            f"{comparison.goal:,}×" + " **missed**" * (ratio < comparison.goal),
            f"{ours['peak_mb']:.0f} / {theirs['peak_mb']:.0f}",
            f"{difference:.0e}" + " **too much**" * (not agrees),
        )
    return agreed


def scaling(options):
    heading("Work", *(f"{n:,}" for n in SIZES), "Growth from 10⁴ to 10⁶, over n log n's", "Peak MB")
    seconds = {}
    for function in (name for name in WITHOUT_PEER if options.only in name):
        found = [
            measure(sys.executable, "ours", function, make_input("size_only", n, options.seed), 1)
            for n in SIZES
        ]
        seconds[function] = times = np.array([side["seconds"] for side in found])
        growth = times[3] / times[1] / 150
        row(WITHOUT_PEER[function], *map(duration, times), f"{growth:.2f}", f"{found[-1]['peak_mb']:.0f}")
    if {"one_band_fit", "either_band_fit"} <= seconds.keys():
        ratios = seconds["either_band_fit"] / seconds["one_band_fit"]
        row("Either band over one band (goal: at most 6)", *(f"{ratio:.1f}" for ratio in ratios), "", "")
    return True


def workflow(options):
    heading("Command, on two cores", "Wall time", "Peak MB")
    for label, seconds, peak_mb in timings():
        row(label, duration(seconds), f"{peak_mb:.0f}")
    return True


if __name__ == "__main__":
    parts = {"peers": peers, "scaling": scaling, "workflow": workflow}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument(
        "--only", default="", help="only the rows whose peer or function has this in its name"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    agreed = [parts[name](options) for name in options.parts or parts]
    sys.exit(not all(agreed))
