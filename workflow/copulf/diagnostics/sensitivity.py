"""The fit of one sample, repeated under other assumptions."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from copulf.diagnostics.comparisons import as_in_the_paper, detections_only
from copulf.errors import CopulfError, attempt
from copulf.fitting.configured import Settings, gaussian_fit
from copulf.fitting.estimation import fit_gaussian
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample


def brief(fit: Callable[[], Fit]) -> dict[str, Any]:
    """ρ with its context, or why that fit cannot be made."""

    def summary() -> dict[str, Any]:
        found = fit()
        keys = ("rho", "rho_err", "n0", "n_galaxies", "log_likelihood")
        floors = {band: marginal.floor for band, marginal in found.model.marginals.items()}
        return {key: getattr(found, key) for key in keys} | {"log_l_floors": floors}

    return attempt(summary, (CopulfError,))


def other_readings(
    sample: Sample, fit: Fit, settings: Settings, variants: Mapping[str, Sample]
) -> dict[str, Any]:
    def on_same_marginals(change: Callable[[Sample], Sample]) -> dict[str, Any]:
        return brief(lambda: fit_gaussian(PairLikelihood(change(sample)), fit.free.fixed()))

    selecting = [name for name, band in sample.bands.items() if band.selected.any()]
    parts = selecting if len(selecting) == 2 and sample.selection == "either" else []
    scan = []
    for n0 in sorted({*settings["n0_scan"], fit.n0}):
        again = partial(gaussian_fit, sample, {**settings, "n0": n0})
        scan.append({"n0": n0} | brief((lambda: fit) if n0 == fit.n0 else again))
    return {
        "selected_in": {name: on_same_marginals(partial(Sample.selected_in, name=name)) for name in parts},
        "paper_likelihood": on_same_marginals(as_in_the_paper),
        "limits_ignored": on_same_marginals(detections_only),
        "n0_scan": scan,
        "variants": {
            label: brief(partial(gaussian_fit, other, settings)) for label, other in variants.items()
        },
    }
