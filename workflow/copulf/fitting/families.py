"""Which copula family fits best."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from copulf.copulas.families import candidates
from copulf.errors import ConvergenceError
from copulf.fitting.estimation import fit_family, fit_gaussian
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.result import Fit
from copulf.models.free_marginals import FreeMarginals

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ranking:
    fits: list[Fit]
    """In order of AIC, the best first."""
    failures: dict[tuple[str, int], str]
    """Why each other (family, rotation) has no fit."""

    @property
    def best(self) -> Fit:
        return self.fits[0]

    def rows(self) -> list[dict[str, Any]]:
        """One mapping for each family; `pandas.DataFrame(ranking.rows())` makes the table."""
        rows: list[dict[str, Any]] = []
        for fit in self.fits:
            copula = fit.model.copula
            faint, bright = copula.tail_dependence
            values = [f"{name}={fit.parameters[name]:.4g}" for name in copula.parameter_names]
            rows.append(
                {
                    "family": copula.family,
                    "rotation": copula.rotation,
                    "parameters": ", ".join(values),
                    "log_likelihood": fit.log_likelihood,
                    "aic": fit.aic,
                    "delta_aic": fit.aic - self.best.aic,
                    "bic": fit.bic,
                    "tau": copula.tau,
                    "tail_faint": faint,
                    "tail_bright": bright,
                    "n0": fit.n0,
                    "note": "undetermined: " + ", ".join(fit.undetermined) if fit.undetermined else "",
                }
            )
        failed = self.failures.items()
        return rows + [{"family": name, "rotation": turn, "note": why} for (name, turn), why in failed]


def rank_families(
    likelihood: PairLikelihood, free: FreeMarginals, families: Sequence[str] | None = None
) -> Ranking:
    gaussian = fit_gaussian(likelihood, free)
    fits, failures = [], {}
    for family, rotation in candidates(families, gaussian.tau):
        log.debug("%s: fitting %s, rotated by %d", likelihood.sample.name, family.family, rotation)
        try:
            fits.append(fit_family(likelihood, family, rotation, free, gaussian))
        except ConvergenceError as error:
            failures[family.family, rotation] = str(error)
    if not fits:
        raise ConvergenceError("No family could be fitted. " + " ".join(failures.values()))
    return Ranking(sorted(fits, key=lambda fit: fit.aic), failures)
