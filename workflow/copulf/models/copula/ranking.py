"""Which copula family fits best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from copulf.core.errors import Skipped
from copulf.fitting.outliers import if_kept, with_outliers
from copulf.models.copula.model import CopulaFit
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample


@dataclass(frozen=True)
class Ranking:
    """This is the outcome of `compare_families`.

    Attributes
    ----------
    best : Fit
    fits : list of Fit
        In order of AIC, the best first.
    failures : dict of (str, int) to str
        Why each other family and rotation has no fit.
    """

    fits: list[CopulaFit]
    failures: dict[tuple[str, int], str]

    @property
    def best(self) -> CopulaFit:
        return self.fits[0]

    def rows(self) -> list[dict[str, Any]]:
        """Return one mapping for each family; `pandas.DataFrame(ranking.rows())` makes the table."""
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


def ranking_both_ways(
    rank: Callable[[Sample], Ranking], sample: Sample, outliers: str = "set_aside"
) -> Ranking:
    """Rank the families without the outliers, and give each fit its counterpart with them kept."""
    sample = marked(sample, outliers)
    ranking, kept = rank(sample.without_outliers()), if_kept(rank, sample)

    def counterpart(fit: CopulaFit) -> CopulaFit | Skipped | None:
        if not isinstance(kept, Ranking):
            return kept
        key = fit.family, fit.model.copula.rotation
        same = (other for other in kept.fits if (other.family, other.model.copula.rotation) == key)
        return next(same, Skipped(kept.failures.get(key, "The dependence has the other sign.")))

    return replace(ranking, fits=[with_outliers(fit, sample, counterpart(fit)) for fit in ranking.fits])
