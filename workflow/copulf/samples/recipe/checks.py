"""Mistakes in a recipe that its schema cannot express. Finding them needs no data."""

from collections.abc import Iterator, Sequence

from copulf.pipeline.configuration.schema import problems, schema, stage_names
from copulf.pipeline.configuration.user_config import Settings
from copulf.samples.inputs import listed

_ORIGINS = ("table", "file", "source", "catalogues")
_NOT_FOR_TABLES = ("id", "redshift", "velocity", "distance")
_NEEDS = {
    "rest_wavelength": "spectral_index",
    "spectral_index": "wavelength",
    "selects_if": "cut",
    "selects_below_z": "cut",
    "noise": "min_snr",
}


def recipe_problems(recipe: Settings) -> list[str]:
    """Settings of other stages may stand beside the recipe's own, but not in a variant."""
    found = [
        *problems(recipe, _only_keys_of(*stage_names(), also=["name"])),
        *problems(recipe, schema("recipe")),
    ]
    return found or [
        *_problems(recipe),
        *(
            problem
            for label, changes in recipe.get("variants", {}).items()
            for problem in problems(changes, _only_keys_of("recipe"), f"variants.{label}")
        ),
    ]


def _only_keys_of(*stages: str, also: Sequence[str] = ()) -> Settings:
    keys = [*also, *(key for stage in stages for key in schema(stage)["properties"])]
    return {"properties": dict.fromkeys(keys, True), "additionalProperties": False}


def _problems(recipe: Settings) -> Iterator[str]:
    if sum(key in recipe for key in _ORIGINS) != 1:
        yield "give exactly one of `table` (a standard sample table), `file`, `source` and `catalogues`"
    elif "table" in recipe:
        if isinstance(recipe.get("bands"), dict):
            yield "a standard `table` takes its `bands` as a list; for a catalogue, write `file` in its place"
        for key in filter(recipe.__contains__, _NOT_FOR_TABLES):
            yield f"`{key}` is for catalogues: a standard `table` has the columns id, z and distance"
    elif not isinstance(recipe.get("bands"), dict):
        yield (
            "a catalogue needs `bands`, each with its `column` and `unit`; "
            "for a standard sample table, write `table` in place of `file`"
        )
    if "redshift" in recipe and "velocity" in recipe:
        yield "give `redshift` or `velocity`, not both"
    for index, (name, catalogue) in enumerate(recipe.get("catalogues", {}).items()):
        if index and "join" not in catalogue:
            yield f"catalogues.{name} needs a `join`, such as {{id: NAME}} or {{within_arcsec: 3}}"
        if not index and "join" in catalogue:
            yield f"catalogues.{name} comes first, so it lists the galaxies and has no `join`"
    if isinstance(recipe.get("bands"), dict):
        for name, band in recipe["bands"].items():
            if "depth_follows" in band and ("depth" in band or band["depth_follows"] not in recipe["bands"]):
                yield f"bands.{name}: `depth_follows` must name another band, and cannot go with `depth`"
            yield from (f"bands.{name}: {problem}" for problem in _band_problems(band))


def _band_problems(band: Settings) -> Iterator[str]:
    columns = listed(band["column"])
    for key, needed in _NEEDS.items():
        if key in band and needed not in band:
            yield f"`{key}` needs `{needed}`"
    if "min_snr" in band and not band.keys() & {"error", "noise"}:
        yield "`min_snr` needs `error` or `noise`"
    for key in ("error", "noise"):
        if key in band and len(listed(band[key])) != len(columns):
            yield f"`{key}` needs one column for each entry of `column`"
    if band.keys() >= {"zero_point", "ab_offset"}:
        yield "give `zero_point` or `ab_offset`, not both"
    if ("akari" in band) != band.get("formula", "").startswith("akari"):
        yield "`akari` and the formulae akari_two_band and akari_calibrated need each other"
    for column in listed(band.get("extinction", {}).get("already_in")):
        if column not in columns:
            yield f"extinction.already_in: '{column}' is not an entry of `column`"
