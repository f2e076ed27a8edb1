"""Draw selection.png, which explains limits and selection with simulated galaxies."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

CUT, DEPTH, SLOPE = 10.0, 9.5, 0.7
X_RANGE, Y_RANGE = (9.2, 11.7), (8.0, 11.7)
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "0.75"


def true_relation(x):
    return 9.4 + SLOPE * (x - CUT)


rng = np.random.default_rng(1)
x = X_RANGE[0] + rng.exponential(0.6, 700)
y = rng.normal(true_relation(x), 0.4)
selected = x > CUT
detected, limited = selected & (y > DEPTH), selected & (y <= DEPTH)
ends, seen = np.array(X_RANGE), np.array([CUT, X_RANGE[1]])

figure, panels = plt.subplots(1, 3, figsize=(11, 4.3), sharex=True, sharey=True, layout="constrained")
sky, catalogue, regions = panels

sky.set(title="What is in the sky", ylabel="log L in the second band")
sky.plot(x[~selected], y[~selected], ".", color=GREY, label="never listed")
sky.plot(x[limited], y[limited], ".", color=ORANGE, label="listed, but not detected")
sky.plot(x[detected], y[detected], ".", color=BLUE, label="detected in both bands")

catalogue.set(title="What is in the catalogue")
catalogue.plot(x[detected], y[detected], ".", color=BLUE)
catalogue.plot(
    x[limited], np.full(limited.sum(), DEPTH), "v", color=ORANGE, fillstyle="none", label="upper limits"
)
catalogue.plot(ends, true_relation(ends), "k", label="the true relation")
naive = np.polyval(np.polyfit(x[detected], y[detected], 1), seen)
catalogue.plot(seen, naive, "--", color=BLUE, label="a line through the detections")

regions.set(title="What the likelihood integrates")
regions.axvspan(*seen, color="#e3f1ea", label="S: where it would be selected")
regions.plot(11.0, 10.2, "o", color=BLUE, label="M of a detection: a point")
regions.plot(
    [10.5, 10.5], [DEPTH, Y_RANGE[0]], color=ORANGE, linewidth=3, label="M of an upper limit: a line"
)

for axes in panels:
    axes.set(xlim=X_RANGE, ylim=Y_RANGE, xlabel="log L in the band that selects")
    axes.axvline(CUT, color="k", linewidth=0.8)
    axes.axhline(DEPTH, color="k", linewidth=0.8, linestyle=":")
    axes.text(CUT + 0.03, Y_RANGE[0] + 0.05, "cut")
    axes.text(X_RANGE[1] - 0.03, DEPTH - 0.1, "depth", ha="right", va="top")
    axes.legend(loc="upper left", framealpha=1, fontsize="small")
figure.suptitle("SIMULATED galaxies, all at one distance", color=ORANGE)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=130)
