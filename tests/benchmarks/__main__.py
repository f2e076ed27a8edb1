"""The benchmark: `python tests/benchmarks [NAME ...]`. It prints Markdown tables."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.comparisons import COMPARISONS
from benchmarks.end_to_end import timings
from benchmarks.harness import Side, compare, make_inputs, measure
from benchmarks.inputs import NoMirror

SIZES = (1000, 10_000, 100_000, 1_000_000)
WITHOUT_PEER = {
    "one_band_fit": "Gaussian fit, one band selects",
    "either_band_fit": "Gaussian fit, either band selects",
    "either_band_joint_fit": "Joint fit, either band selects",
    "two_band_smooth_fit": "Smooth fit, two bands and redshift",
    "four_band_smooth_fit": "Smooth fit, four bands and redshift",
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


def times(ratio):
    return f"{ratio:,.{int(ratio < 20) + int(ratio < 2)}f}×"


def peers(names, seed):
    """Each row is of the input with the lower ratio, and has the larger difference between the answers."""
    results = ("Input", "Ours", "Theirs", "Ratio", "Goal", "Peak MB", "Answers differ by")
    heading("Name", "Work", "n", "Peer", *results)
    agreed = True
    for comparison in (each for each in COMPARISONS if each.name in names):
        label = (
            f"`{comparison.name}`",
            comparison.work,
            f"{comparison.n:,}" if comparison.n else "",
            comparison.peer,
        )
        try:
            runs = list(compare(comparison, seed))
        except NoMirror as reason:
            row(*label, f"not run: {reason}", *[""] * 6)
            continue
        worst, difference = min(runs, key=lambda run: run.ratio), max(run.difference for run in runs)
        ours, theirs, ratio, agrees = (
            worst.ours,
            worst.theirs,
            worst.ratio,
            difference <= comparison.tolerance,
        )
        agreed &= agrees
        row(
            *label,
            worst.kind,
            *(duration(side["seconds"]) for side in (ours, theirs)),
            times(ratio),
            f"{round(comparison.goal, 2):,}×" + " **missed**" * (ratio < comparison.goal),
            f"{ours['peak_mb']:.0f} / {theirs['peak_mb']:.0f}",
            f"{difference:.0e}" + " **too much**" * (not agrees) if ours["answer"] else "",
        )
    return agreed


def scaling(names, seed):
    heading("Work", *(f"{n:,}" for n in SIZES), "Growth from 10⁴ to 10⁶, over n log n's", "Peak MB")
    seconds = {}
    for function in names:
        found = [
            measure(Side(sys.executable, "ours", function), make_inputs("size_only", n, seed)[""], 1)
            for n in SIZES
        ]
        seconds[function] = taken = np.array([side["seconds"] for side in found])
        growth = taken[3] / taken[1] / 150
        row(WITHOUT_PEER[function], *map(duration, taken), f"{growth:.2f}", f"{found[-1]['peak_mb']:.0f}")
    if {"one_band_fit", "either_band_fit"} <= seconds.keys():
        ratios = seconds["either_band_fit"] / seconds["one_band_fit"]
        row("Either band over one band (goal: at most 6)", *(f"{ratio:.1f}" for ratio in ratios), "", "")
    return True


def workflow(names, seed):
    heading("Command, on two cores", "Wall time", "Peak MB")
    for label, seconds, peak_mb in timings():
        row(label, duration(seconds), f"{peak_mb:.0f}")
    return True


PARTS = {peers: [each.name for each in COMPARISONS], scaling: list(WITHOUT_PEER), workflow: ["workflow"]}


def chosen(part, words):
    """The rows of a part that these words name, in full or by their beginning."""
    return [
        name for name in PARTS[part] if not words or part.__name__ in words or name.startswith(tuple(words))
    ]


if __name__ == "__main__":
    listing = "; ".join(f"{part.__name__} ({', '.join(names)})" for part, names in PARTS.items())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", help=f"parts, or rows or their beginnings; all by default: {listing}"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for word in options.names:
        if not any(chosen(part, [word]) for part in PARTS):
            parser.error(f"no row is named {word}; choose from {listing}")
    agreed = [part(names, options.seed) for part in PARTS if (names := chosen(part, options.names))]
    sys.exit(not all(agreed))
