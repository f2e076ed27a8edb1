"""The vine fit that users call, on a file, a table or a Sample."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from copulf.copulas.structure import Structure
from copulf.errors import InputError
from copulf.fitting.api import as_sample
from copulf.fitting.likelihood import has_errors
from copulf.fitting.starting_values import Priors, set_up_marginals
from copulf.fitting.vine_candidates import Choices
from copulf.fitting.vine_search import select_vine
from copulf.marginals.literature import MarginalsSetting
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit

log = logging.getLogger(__name__)


def fit_vine(
    sample: Any,
    marginals: MarginalsSetting,
    n0: float = 0.1,
    joint: bool = False,
    *,
    given: str | None = None,
    order: Sequence[str] | None = None,
    kind: str | None = None,
    pairs: Mapping[str, str | Mapping[str, Any]] | None = None,
    families: Sequence[str] | None = None,
    criterion: str = "aic",
    hold: Sequence[str] | None = None,
    priors: Priors | None = None,
    ignore_errors: bool = False,
) -> VineFit:
    """Fit a vine to three or more bands, selecting whatever `order` and `pairs` leave open.

    `given` names the band that the sample was chosen on, if its cuts do not describe the selection.
    `joint` frees the marginals, except those in `hold`: by default the given band's, or the first's.
    """
    observations = Observations(as_sample(sample), given)
    observations.check()
    sample, bands = observations.sample, observations.bands
    if not ignore_errors and (uncertain := [name for name in bands if has_errors(sample.bands[name])]):
        raise InputError(
            f"{sample.name} has measurement errors in {', '.join(uncertain)}, which only a fit of two bands can "
            "fold in. To fit a vine to the measured values, whose dependence is a little weaker than the true "
            "one, set `ignore_errors` (in a config, `vine: {ignore_errors: true}`)."
        )
    choices = Choices(order, kind, pairs or {}, families, criterion)
    choices.check(bands)
    if order is not None:
        observations.require(Structure(tuple(order), kind or "C"))
    options: dict[str, Any] = {} if joint else {"hold": hold or (), "priors": priors}
    free = set_up_marginals(sample, marginals, n0, **options)
    if given is None and (given := observations.evident_selection(free)):
        log.warning(
            "%s has no cuts but lacks galaxies of low %s, so the vine is conditioned on it.",
            sample.name,
            given,
        )
        observations = Observations(sample, given)
    if joint:
        if hold is None:
            fitted = {name.rpartition(".")[0] for name in free.names}
            hold = [band for band in [observations.reference] if band not in fitted]
        free = set_up_marginals(sample, marginals, n0, True, hold=hold, priors=priors)
    if given and any(name.rpartition(".")[0] == given for name in free.names):
        raise InputError(
            f"A sample that is conditioned on {given} says nothing about that band's own function. Give it a "
            "published or complete marginal, and keep it in `hold`."
        )
    return select_vine(observations, free, choices)
