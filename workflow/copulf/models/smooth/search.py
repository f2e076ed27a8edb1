"""Fitting the smooth model: the sizes of its mixtures, the climb to each one's maximum, and its errors there.

Nothing here is random, so a sample always gives the same fit.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.progress import progress
from copulf.fitting.likelihood import Likelihood, effective_weights
from copulf.fitting.optimise import Evaluation, climb, summarise
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.requirements import abrupt_bands, check_measurements, require_enough_galaxies
from copulf.fitting.result import Fit
from copulf.fitting.structure import with_patches
from copulf.models.smooth.averaging import SmoothFit, averaged, given_band_alone
from copulf.models.smooth.frame import Frame, likeliest_scale
from copulf.models.smooth.mixture import Mixture
from copulf.models.smooth.model import SmoothModel
from copulf.models.smooth.starting_values import most_components, starting_mixtures
from copulf.samples.sample import Sample

# A Gaussian copula with its marginals has so many, and no fit is simpler.
_FEWEST_PARAMETERS = 5
_FEWEST_DETECTIONS = 20
_MOST_BANDS = 6
_MIXTURES = 4
# However simple a part of the sample looks, the largest mixture has this share of the components that it could bear.
_LEAST_SHARE = 0.7
# The climb starts on at most so many galaxies, and goes on with so many times more.
_FIRST_GALAXIES, _GROWTH = 4000, 6
# The allocator can be made to keep up to so much memory, and the scores of a block of galaxies stay well within it.
_KEPT_BYTES = 32_000_000
# A sample that is conditioned on a band says nothing of that band's distribution, which errors in the band need and
# which the mixtures must share if they are to be averaged. It is taken to be like the sample's own, with this weight,
# or in full if the band has errors.
_GIVEN_BAND_WEIGHT = 0.2
# A few normal distributions miss a real population by about 0.01 dex, which more galaxies do not cure. So the errors of
# the shape never fall below those of so many galaxies (the coarsened posterior of Miller & Dunson 2019).
_MOST_EFFECTIVE_GALAXIES = 15_000


def smooth_fit_of(
    sample: Sample, given: str | None = None, ignore_errors: bool = False, evolve: bool | None = None
) -> SmoothFit:
    """Fit every galaxy of the sample, outliers too."""
    sample = prepared(sample, given, ignore_errors)
    return fit_mixtures(sample, Frame.of(sample, evolve))


def prepared(sample: Sample, given: str | None = None, ignore_errors: bool = False) -> Sample:
    """Return the sample as the fit sees it. Whatever would stop the fit before it starts is raised here."""
    if len(sample.bands) > _MOST_BANDS:
        raise MissingInput(
            f"{sample.name} has {len(sample.bands)} bands, and a smooth fit takes at most {_MOST_BANDS}. Name "
            "fewer in `bands`."
        )
    sample = conditioned_on(sample.without_errors() if ignore_errors else sample, given)
    check_measurements(sample)
    if sample.given and len(sample.bands) == 1:
        raise MissingInput(f"{sample.name} is conditioned on its only band, which leaves nothing to fit.")
    for name, band in sample.bands.items():
        if (count := len(np.unique(band.log_l[band.detected]))) < _FEWEST_DETECTIONS:
            raise MissingInput(
                f"{sample.name} has {count} different detected values of {name}, and a smooth fit needs "
                f"{_FEWEST_DETECTIONS}."
            )
    require_enough_galaxies(sample, _FEWEST_PARAMETERS)
    if any(True for _ in sample.selection.events(sample)):
        return sample
    if len(sample.bands) == 1 and abrupt_bands(sample):
        raise MissingInput(f"{sample.name} ends abruptly at low {sample.reference_band}; state that cut.")
    return conditioned_on(sample, next(iter(abrupt_bands(sample)), None))


def fit_mixtures(sample: Sample, frame: Frame) -> SmoothFit:
    """Fit mixtures of a few sizes to every galaxy of a sample, and average them."""
    # The allocator keeps as much memory as the largest array that it has freed. Otherwise every step would fetch its
    # working arrays from the system anew, which takes up to half the time.
    np.empty(_KEPT_BYTES, np.uint8)
    first, *larger = _growing_parts(sample)
    starts = list(starting_mixtures(first, frame.for_shape, most_components(sample, frame.for_shape)))
    posterior = _Posterior(first, SmoothModel(tuple(starts[-_MIXTURES:]), 1 / len(sample), sample.given))
    peaks = posterior.peaks(starts[: _largest_size(posterior, starts, len(sample) / len(first))][-_MIXTURES:])
    for part in larger:
        shape = _with_likeliest_priors(peaks)
        mixtures = tuple(replace(peak.mixture, frame=shape) for peak in peaks)
        posterior = _Posterior(part, replace(posterior.model, mixtures=mixtures))
        peaks = posterior.peaks(mixtures)
    return averaged([*map(posterior.fit_at, peaks)], sample, frame.density_priors)


def refitted(sample: Sample, model: SmoothModel) -> SmoothFit:
    """Fit the mixtures of a model to a sample that differs from its own by a few galaxies."""
    shape = model.frame.for_shape
    mixtures = tuple(
        Mixture.of(shape, each.size, **each.arrays | {"density": np.zeros(1)}) for each in model.mixtures
    )
    posterior = _Posterior(sample, SmoothModel(mixtures, 1 / len(sample), sample.given))
    return averaged([*map(posterior.fit_at, posterior.peaks(mixtures))], sample, model.frame.density_priors)


def _growing_parts(sample: Sample) -> list[Sample]:
    """The long walk to a maximum is cheap on a part of the sample, and leaves few steps for the whole."""
    # The whole is climbed twice if that is all, since the first climb sets the priors and the nodes of any errors.
    parts = [sample] * (1 + (len(sample) <= _FIRST_GALAXIES))
    while len(parts[0]) > _FIRST_GALAXIES:
        parts.insert(0, sample.thinned(max(len(parts[0]) // _GROWTH, _FIRST_GALAXIES // 2)))
    return parts


class _Peak(NamedTuple):
    """One mixture at the maximum of its posterior."""

    mixture: Mixture
    posterior: Evaluation
    prior: Evaluation

    def ln_evidence(self, growth: float) -> float:
        """Return Laplace's approximation, for a sample like this one but so many times as large."""
        volumes = np.linalg.slogdet(np.array([self.posterior.scatter, self.prior.scatter]))[1]
        return growth * self.posterior.value - (growth - 1) * self.prior.value - (volumes[0] - volumes[1]) / 2


def _largest_size(posterior: "_Posterior", starts: list[Mixture], growth: float) -> int:
    """The evidence chooses a mixture as small as the data allow. Averages predict best with up to three times that."""
    best, largest = -np.inf, 0
    for size, start in enumerate(starts, 1):
        # One more component may only take up a few strays, so two more are tried.
        if 3 * largest - 1 >= len(starts) or size > largest + 2:
            break
        with suppress(ConvergenceError):
            if (evidence := posterior.peaks([start])[0].ln_evidence(growth)) > best:
                best, largest = evidence, size
    return max(3 * largest - 1, _MIXTURES, round(_LEAST_SHARE * len(starts)))


def _with_likeliest_priors(peaks: list[_Peak]) -> Frame:
    """Let the data say how freely the components drift, and how high the waves of the shift are."""
    frame, drifts, waves = peaks[0].mixture.frame, [], []
    for mixture, posterior, prior in peaks:
        rows, own = (
            mixture.split(np.arange(len(mixture.values))),
            (mixture.values, posterior.scatter, prior.scatter),
        )
        drifts.append((*own, np.append(rows["ln_weight"][:, 1:], rows["mean"][:, 1:])))
        waves.append((*own, rows["shift"][:, 1:].ravel()))
    drift, wave_priors = frame.drift * likeliest_scale(drifts), frame.wave_priors * likeliest_scale(waves)
    return replace(frame, drift=drift, wave_priors=wave_priors)


class _Posterior:
    """The posterior of any one of a model's mixtures. It sums over blocks of galaxies, to bound the memory."""

    def __init__(self, sample: Sample, model: SmoothModel):
        self._sample, self.model, weights = sample, model, effective_weights(sample)
        self._peaks: dict[Mixture, _Peak] = {}
        terms = [(sample, 1.0)]
        if sample.given:
            terms.append((alone := given_band_alone(sample), 1.0 if alone.has_errors else _GIVEN_BAND_WEIGHT))
        step = _KEPT_BYTES // (10 * len(model.mixtures[-1].values))
        self._blocks = [
            (Likelihood(each.take(rows), model), None if weights is None else weights[rows], factor)
            for each, factor in terms
            for rows in (slice(start, start + step) for start in range(0, len(sample), step))
        ]

    def __call__(self, model: SmoothModel, weight_power: float = 1) -> Evaluation | None:
        total = model.prior()
        for likelihood, weights, factor in self._blocks:
            with np.errstate(all="ignore"):
                terms, scores = likelihood.gradient_per_galaxy(model)
            if not (found := summarise(terms, scores, None if weights is None else weights**weight_power)):
                return None
            total = total.plus(found, factor)
        return total

    def peaks(self, starts: Sequence[Mixture]) -> list[_Peak]:
        """Climb from each of these mixtures. One that finds no maximum is left out of the average."""
        found = []
        for mixture in progress(starts, f"Mixtures of {len(self._sample):,} galaxies"):
            with suppress(ConvergenceError):
                found.append(
                    self._peaks.get(mixture) or self._peaks.setdefault(mixture, self._climbed(mixture))
                )
        if not found:
            raise ConvergenceError(f"{self._sample.name}, smooth model: the search found no maximum.")
        return found

    def _climbed(self, mixture: Mixture) -> _Peak:
        start = replace(self.model, mixtures=(mixture,))
        # What is left to gain lies along the many axes that exchange one component for another.
        tolerance = 1 + len(self._sample) / _FIRST_GALAXIES
        values, found = climb(
            lambda x: self(start.with_values(x)), start.values, start.prior().scatter, tolerance
        )
        model = start.with_values(values)
        return _Peak(model.mixtures[0], found, model.prior())

    def fit_at(self, peak: _Peak) -> SmoothFit:
        """Give one of the maxima its errors, by the sandwich formula (White 1982)."""
        model = replace(self.model, mixtures=(peak.mixture,))
        scatter = peak.posterior.scatter
        # The scatter holds the squares of any weights, and the curvature only the weights.
        curvature = self(model, 0.5) if self._blocks[0][1] is not None else None
        inverse = np.linalg.inv(curvature.scatter if curvature else scatter)
        covariance = inverse @ scatter @ inverse * (1 + len(self._sample) / _MOST_EFFECTIVE_GALAXIES)
        ln_likelihood, size = peak.posterior.value - peak.prior.value, len(self._sample)
        fit = Fit(model, covariance, (), ln_likelihood, size, self._sample.simulated)
        freedom = len(scatter) - np.linalg.solve(scatter, peak.prior.scatter).trace()
        return with_patches(replace(fit, effective_parameters=float(freedom)), self._sample)
