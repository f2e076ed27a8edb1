"""Whether a fitted model could have given its sample: one p-value, and the place of the worst misfit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.core.progress import progress
from copulf.diagnostics.cells import Counts, Misfit
from copulf.diagnostics.depths import bands_without_depths, followed_band, with_inferred_depths
from copulf.diagnostics.discrepancy import Discrepancy
from copulf.diagnostics.offsets import APPROXIMATE_DEX, Offsets, counts_trend
from copulf.diagnostics.replicates import Twins
from copulf.fitting.mocks import with_doubts_settled
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource, as_fitted_sample, conditioned_on
from copulf.fitting.result import Fit
from copulf.samples.plausibility import doubts
from copulf.samples.sample import Sample

REJECT_BELOW = 0.05
_MOST_GALAXIES = 40_000
_BATCH = 33
# The counts against redshift get this share of the test's false alarms.
_COUNTS_SHARE = 0.1
_OTHER_DOUBTS = ("values", "duplicates")
# The replicates stop once this share of the most allowed has done worse than the sample (Besag and Clifford 1991),
_WORSE_SHARE, _FEWEST_WORSE = 0.1, 10
# or once so many have all done better by this margin, in the standard deviations of `Discrepancy`.
_CLEAR_REPLICATES, _CLEAR_MARGIN = 99, 2.0
# The twins' own luck seldom moves a p-value by more than this factor. New twins are drawn while it could matter.
_LUCK, _MOST_ROUNDS = 3.0, 8


@dataclass(frozen=True)
class Goodness:
    """The outcome of `goodness_of_fit`. `str` gives it in words.

    Attributes
    ----------
    verdict : {"holds", "approximate", "wrong"}
        A model that is not `rejected` holds. One that is rejected is approximate if `misfit_dex` is under 0.1
        and there is no `hidden_selection`, and is otherwise wrong.
    misfit_dex : float
        The largest offset of a quoted function or percentile from the galaxies, beyond what chance explains. That
        of a rejected model is at least the smallest that its sample could show.
    fit : Fit
        The fit to quote. It is the one that was tested, with errors that allow for the misfit if it is approximate.
    hidden_selection : bool
        Whether the galaxies' cuts depend on their values. A fit can then be far off and still follow its galaxies.
    p_value : float
        The share of replicates that fit worse than the sample; never below 1/(their number + 1).
    rejected : bool
        Whether it is 0.05 or less.
    worst : Misfit
        The size and place of the worst misfit.
    trend : str or None
        A misfit that runs through the whole sample, if the model is rejected and it is plainer than the `worst`.
    counts : Counts
        The galaxies `observed` and `predicted` in each cell.
    discrepancy : float
        The sample's distance from the model.
    replicates : ndarray
        That of each replicate that was needed.
    notes : tuple of str
        What the test had to assume or leave out.
    """

    p_value: float
    worst: Misfit
    trend: str | None
    counts: Counts
    discrepancy: float
    replicates: Floats
    notes: tuple[str, ...]
    misfit_dex: float
    hidden_selection: bool
    fit: Fit[Model]

    @property
    def verdict(self) -> str:
        if not self.rejected:
            return "holds"
        return "approximate" if self.misfit_dex < APPROXIMATE_DEX and not self.hidden_selection else "wrong"

    @property
    def rejected(self) -> bool:
        return self.p_value <= REJECT_BELOW

    def __str__(self) -> str:
        return " ".join([verdict_text(self.to_dict()), *self.notes])

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "misfit_dex": self.misfit_dex,
            "hidden_selection": self.hidden_selection,
            "p_value": self.p_value,
            "rejected": self.rejected,
            "worst": self.worst.to_dict(),
            "trend": self.trend,
            "discrepancy": self.discrepancy,
            "median_replicate": np.median(self.replicates),
            "n_replicates": len(self.replicates),
            "notes": self.notes,
            "counts": self.counts.to_dict(),
        }


def p_value_text(saved: dict[str, Any]) -> str:
    """Write p as `= 0.31`, or as a bound when no replicate was as bad as the sample."""
    is_bound = saved["p_value"] * (saved["n_replicates"] + 1) < 1.5
    return f"{'≤' if is_bound else '='} {saved['p_value']:.2g}"


def verdict_text(saved: dict[str, Any]) -> str:
    p_value, worst = p_value_text(saved), saved["worst"]["description"]
    if not saved["rejected"]:
        return f"Not rejected: p {p_value}. At worst, and within chance, the model has {worst}."
    trend = f" Overall it has {saved['trend']}." * bool(saved["trend"])
    return f"Rejected: p {p_value}.{_size_text(saved)} At worst the model has {worst}.{trend}"


def _size_text(saved: dict[str, Any]) -> str:
    if "verdict" not in saved:
        return ""
    if saved["hidden_selection"]:
        return " The fit is wrong: the cuts depend on the galaxies' own values, which biases it by an unknown amount."
    # Rounding down keeps the number on the same side of the limit as the verdict.
    dex = max(np.floor(100 * saved["misfit_dex"]) / 100, 0.01)
    size = f" The fit is {saved['verdict']}: its curves are off by up to {dex:.2f} dex"
    return size + (
        ", which the errors of the test's `fit` allow for." if saved["verdict"] == "approximate" else "."
    )


def goodness_of_fit(
    sample: SampleSource, fit: Fit[Model], replicates: int = 199, seed: int | list[int] = 0
) -> Goodness:
    """Test whether a fitted model could have given its sample.

    The sample is ranked among replicates, drawn from the fit under its own selection, by how far it lies from the
    model: in each band, in each pair of bands, and along redshift. The test allows for what was fitted.
    Where the counts set the model's density, they are tested against redshift too, with allowance for structure.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The fit's own. Where a band has upper limits but no depths, they are inferred from the limits. Of over
        40,000 galaxies, so many are taken at random.
    fit : Fit
        Of any model.
    replicates : int, default 199
        The most that are drawn in one round. They stop as soon as the answer is clear. A p-value near 0.05 gets up
        to eight rounds, so that it depends little on the seed.
    seed : int or list of int, default 0
        The source of chance.

    Returns
    -------
    Goodness

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gumbel", [2.0]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.0}), n=1000)
    >>> test = copulf.goodness_of_fit(sample, copulf.fit_blf(sample, "z0", "frank"))
    >>> test.rejected, abs(test.worst.sigma) > 5
    (True, True)
    """
    if replicates < 1:
        raise InputError(f"A p-value needs one or more replicates, not {replicates}.")
    # A stream of its own, lest the twins of a mock that was made with this seed repeat it.
    rng = np.random.default_rng(seed).spawn(1)[0]
    fitted = as_fitted_sample(sample, fit)
    tested, notes = _as_tested(with_doubts_settled(fit.model, fitted, rng), rng)
    discrepancy = Discrepancy(twins := Twins(tested, fit, rng), rng)
    own = discrepancy.of_sample()
    p_value, drawn = _ranked(own, discrepancy, replicates)
    for rounds in range(1, _MOST_ROUNDS):
        if p_value < REJECT_BELOW * _LUCK ** (rounds**-0.5) and own < drawn.max() + _CLEAR_MARGIN / rounds**2:
            again = Discrepancy(Twins(tested, fit, rng), rng)
            drawn = np.append(drawn, again.of_replicates(replicates) - again.of_sample() + own)
            p_value = (1 + int((drawn >= own).sum())) / (1 + len(drawn))
    worst, (words, sigma) = discrepancy.worst_misfit(), discrepancy.worst_trend()
    # The worst of thousands of places is about 1 σ higher by chance than the worst of a few trends.
    is_plainer = p_value <= REJECT_BELOW and sigma > max(abs(worst.sigma) - 1, 2)
    trend = f"{words} than the sample ({sigma:.1f} σ)" if is_plainer else None
    counted, offsets = counts_trend(fitted, fit), Offsets.of(twins, fit.model)
    dex = max(offsets.largest, offsets.least_if_rejected if p_value <= REJECT_BELOW else 0)
    if counted.p_value / _COUNTS_SHARE <= REJECT_BELOW:
        p_value = min(p_value, max(counted.p_value / _COUNTS_SHARE, 1 / (len(drawn) + 1)))
        trend, dex = trend or counted.words, max(dex, counted.misfit_dex)
    is_hidden = p_value <= REJECT_BELOW and bool(doubts(fitted, confirmed=_OTHER_DOUBTS))
    test = Goodness(
        p_value, worst, trend, discrepancy.cells.counts(), own, drawn, tuple(notes), dex, is_hidden, fit
    )
    return replace(test, fit=offsets.allowed_for(fit, dex)) if test.verdict == "approximate" else test


def _as_tested(sample: Sample, rng: np.random.Generator) -> tuple[Sample, list[str]]:
    notes = []
    if len(sample) > _MOST_GALAXIES:
        notes.append(f"The test counts {_MOST_GALAXIES:,} of the {len(sample):,} galaxies, taken at random.")
        sample = sample.take(np.sort(rng.choice(len(sample), _MOST_GALAXIES, replace=False)))
    if lacking := bands_without_depths(sample):
        notes.append(
            f"The test infers how faint each detection in {' and '.join(lacking)} could have been from the upper "
            f"limits. If you know, give {' and '.join(f'log_l_{name}_depth' for name in lacking)}."
        )
        sample = with_inferred_depths(sample, rng)
    if not sample.given and (followed := followed_band(sample)):
        notes.append(
            f"The depths follow {followed}, so the test takes its values as given, and not its function."
        )
        sample = conditioned_on(sample, followed)
    return sample, notes


def _ranked(own: float, discrepancy: Discrepancy, most: int) -> tuple[float, Floats]:
    """Return the p-value, and the replicates that it took."""
    enough, drawn = max(round(_WORSE_SHARE * most), _FEWEST_WORSE), np.empty(0)
    for _ in progress(range(0, most, _BATCH), "Batches of replicates"):
        drawn = np.append(drawn, discrepancy.of_replicates(min(_BATCH, most - len(drawn))))
        if len(worse := np.flatnonzero(drawn >= own)) >= enough:
            needed = int(worse[enough - 1]) + 1
            return enough / needed, drawn[:needed]
        if len(drawn) >= _CLEAR_REPLICATES and own > drawn.max() + _CLEAR_MARGIN:
            break
    return (1 + int((drawn >= own).sum())) / (1 + len(drawn)), drawn
