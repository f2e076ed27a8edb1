"""Which samples each key has an effect on. A key with none is refused, so that no setting is silently ignored."""

from collections.abc import Iterator, Sequence
from typing import Any

from copulf.pipeline.configuration.user_config import Settings, merge

SHAPES = {"single": "one band", "pair": "two bands", "vine": "three or more bands"}

_FITTED, _PAIR = ("pair", "vine"), ("pair",)
# A key that is not listed has an effect on every sample.
_AFFECTS = {
    **dict.fromkeys(("n0", "given", "ignore_errors", "joint"), _FITTED),
    **dict.fromkeys(("goodness_replicates", "posterior_max_steps", "evolution_test"), _FITTED),
    **dict.fromkeys(("bootstrap", "n0_scan", "families", "sfr_per_luminosity", "paper_rho"), _PAIR),
    **dict.fromkeys(("joint.family", "joint.rotation"), _PAIR),
    "vine": ("vine",),
}
# These name bands, and have no effect on a sample that has none of them.
_NAMING_BANDS = ("given", "joint.hold", "joint.priors")
# A vine's own spelling of keys that every fit has.
_SYNONYMS = {
    "vine.given": "given",
    "vine.ignore_errors": "ignore_errors",
    "vine.hold": "joint.hold",
    "vine.priors": "joint.priors",
}


def shape_of(bands: Sequence[str]) -> str:
    return list(SHAPES)[min(len(bands), len(SHAPES)) - 1]


def _get(settings: Any, key: str) -> Any:
    for part in key.split("."):
        settings = settings.get(part) if isinstance(settings, dict) else None
    return settings


def _changed(settings: Settings, key: str, value: Any) -> Settings:
    """None removes the key."""
    for part in reversed(key.split(".")):
        value = {part: value}
    return merge(settings, value)


def idle_keys(settings: Settings, bands: Sequence[str]) -> dict[str, str]:
    """Those of the settings that have no effect on a sample with these bands, and why."""
    idle = {}
    for key, shapes in _AFFECTS.items():
        if (
            shape_of(bands) not in shapes
            and _get(settings, key) is not None
            and key.split(".")[0] not in idle
        ):
            idle[key] = f"it needs {' or '.join(SHAPES[shape] for shape in shapes)}"
    for key in _NAMING_BANDS:
        named = [value] if isinstance(value := _get(settings, key), str) else value
        if (
            named
            and key.split(".")[0] not in idle
            and not {name.split(".")[0] for name in named} & set(bands)
        ):
            idle[key] = "it names none of the bands"
    return idle


def idle_problems(own: Settings, bands: Sequence[str], prefix: str) -> Iterator[str]:
    for key, why in idle_keys(own, bands).items():
        instead = "; for a vine, use `vine.pairs` or `vine.families`" * ("famil" in key and len(bands) > 2)
        yield f"{prefix}.{key} has no effect on a sample of {', '.join(bands)}: {why}. Remove it{instead}"
    for synonym, key in _SYNONYMS.items():
        if None not in (_get(own, synonym), _get(own, key)):
            yield f"{prefix}: {synonym} is another name for {key}; give only one"
    if _get(own, "vine.helium") and not {"hi", "h2"} <= set(bands):
        yield f"{prefix}.vine.helium has no effect without bands named hi and h2. Remove it"


def in_effect(settings: Settings, own: Settings, bands: Sequence[str]) -> Settings:
    """Without the defaults and top-level keys that are for other samples, and with one name for each key."""
    for key in idle_keys(settings, bands):
        settings = _changed(settings, key, None)
    for synonym, key in _SYNONYMS.items():
        if (value := _get(settings, synonym)) is not None:
            settings = _changed(settings, synonym, None)
            if _get(own, key) is None:
                settings = _changed(_changed(settings, key, None), key, value)
    return merge({"vine": {"predict": bands[-1]}}, settings) if "vine" in settings else settings
