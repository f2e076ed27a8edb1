"""Which samples each key has an effect on. A key with none is refused, so that no setting is silently ignored."""

from collections.abc import Iterator
from typing import Any

from copulf.core.settings import Settings, merge

SHAPES = {
    "single": "one band",
    "plain": "two or more bands",
    "pair": "two bands with `marginals` for each",
    "vine": "three or more bands with `marginals` for each",
}

_JOINED, _FITTED, _PAIR = ("plain", "pair", "vine"), ("pair", "vine"), ("pair",)
# A key that is not listed has an effect on every sample.
_AFFECTS = {
    **dict.fromkeys(("given", "relations", "sfr_per_luminosity"), _JOINED),
    **dict.fromkeys(("n0", "joint", "posterior_max_steps", "evolution_test"), _FITTED),
    **dict.fromkeys(("bootstrap", "n0_scan", "families", "paper_rho"), _PAIR),
    **dict.fromkeys(("joint.family", "joint.rotation"), _PAIR),
    "vine": ("vine",),
}
# These name bands, and have no effect on a sample that has none of them.
_NAMING_BANDS = ("given", "joint.hold", "joint.priors")
_NOT_SIMULATED_IN = {"gas": ("rho", "agn", "flux_error", "position_error"), "others": ("vine",)}


def shape_of(sample: Settings) -> str:
    """Only a sample with a marginal for every band gets a copula or a vine. With no `bands`, its table has them."""
    bands, marginals = list(sample.get("bands", ())), sample.get("marginals")
    if len(bands) == 1:
        return "single"
    if not marginals or (isinstance(marginals, dict) and len(marginals) < len(bands)):
        return "plain"
    return "pair" if len(bands) == 2 else "vine"


def _get(settings: Any, key: str) -> Any:
    for part in key.split("."):
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def idle_keys(settings: Settings, sample: Settings) -> dict[str, str]:
    """Return the settings that have no effect on a sample with these complete settings, and why."""
    bands, survey = set(sample.get("bands", ())), _get(sample, "simulation.survey")
    idle = {
        key: f"it needs {' or '.join(SHAPES[shape] for shape in (shapes[:1] if shapes == _JOINED else shapes))}"
        for key, shapes in _AFFECTS.items()
        if shape_of(sample) not in shapes
    }
    for key in _NOT_SIMULATED_IN["gas" if survey == "gas" else "others"]:
        idle[f"simulation.{key}"] = f"the survey {survey} has no use for it"
    for key in _NAMING_BANDS:
        named = [value] if isinstance(value := _get(settings, key), str) else value or ()
        if named and bands and bands.isdisjoint(name.split(".")[0] for name in named):
            idle.setdefault(key, "it names none of the bands")
    idle = {key: why for key, why in idle.items() if _get(settings, key) is not None}
    # A key inside one that is idle goes without saying.
    return {key: why for key, why in idle.items() if key.rpartition(".")[0] not in idle}


def idle_problems(own: Settings, sample: Settings, prefix: str) -> Iterator[str]:
    bands = list(sample.get("bands", ()))
    for key, why in idle_keys(own, sample).items():
        instead = "; for a vine, use `vine.pairs` or `vine.families`" * ("famil" in key and len(bands) > 2)
        named = ", ".join(bands) or "these bands"
        yield f"{prefix}.{key} has no effect on a sample of {named}: {why}. Remove it{instead}"
    if _get(own, "vine.helium") and not {"hi", "h2"} <= set(bands):
        yield f"{prefix}.vine.helium has no effect without bands named hi and h2. Remove it"
    for band in own.get("sfr_per_luminosity", {}).keys() - {*bands, "fuv", "tir"} if bands else ():
        yield f"{prefix}.sfr_per_luminosity.{band} has no effect, since it is not one of the bands. Remove it"


def in_effect(settings: Settings) -> Settings:
    """Return the settings without the defaults and top-level keys that are for other samples."""
    for key in idle_keys(settings, settings):
        outer, _, inner = key.partition(".")
        settings = merge(settings, {outer: {inner: None} if inner else None})
    if "vine" in settings:
        settings = merge({"vine": {"predict": list(settings["bands"])[-1]}}, settings)
    return settings
