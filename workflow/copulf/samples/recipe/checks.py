"""Mistakes in a recipe that its schema cannot express. Finding them needs no data."""

from collections.abc import Iterator

from copulf.core.errors import suggestion
from copulf.core.settings import Settings, problems, sample_keys, schema
from copulf.samples.inputs import ORIGINS, bands_of, by_field, fields_of, key_problems, listed, only_keys
from copulf.samples.recipe.curves import follows

_FOR_A_TABLES_BAND = {"cut", "completeness", "distance_power", "label", "signed"}
_FOR_A_SIGNED_BAND = {"signed", "column", "unit", "label", "error", "confirm"}
_FOR_A_SIGNED_BAND |= {"cut", "limit_if", "covered_if", "if_missing"}

# The first keys, of a sample, a catalogue with its `join`, or a band, have an effect only beside one of the second.
_NEEDS = [
    (("distance_error",), ("distance", "table")),
    (("brightness", "missed", "density_within_arcsec"), ("within_arcsec",)),
    (("brightness", "missed", "density_within_arcsec", "diameter"), ("position_error",)),
    (("to",), ("within_arcsec", "nearest_arcsec")),
    (("rest_wavelength",), ("wavelength",)),
    (("rest_wavelength",), ("spectral_index",)),
    (("selects_if", "selects_below_z"), ("cut", "completeness", "area_curve")),
    (("noise",), ("min_snr",)),
    (("min_snr",), ("error", "noise")),
]
# A key cannot go with any of these others.
_CLASHES = {
    "table": ("id", "redshift", "velocity", "distance"),
    "catalogues": ("format", "hdu"),
    "redshift": ("velocity",),
    "redshift_error": ("redshift_pdf",),
    "cut": ("completeness", "area_curve"),
    "completeness": ("area_curve", "akari", "depth_follows"),
    "area_curve": ("akari", "depth_follows"),
    "depth": ("depth_follows",),
    "zero_point": ("ab_offset",),
}


def recipe_problems(recipe: Settings, is_variant: bool = False) -> list[str]:
    """Settings of other stages may stand beside the recipe's own, but not in a variant."""
    if found := [*problems(recipe, only_keys(["name", *sample_keys()])), *key_problems(recipe)]:
        return found
    found = list(_field_problems(recipe) if "fields" in recipe else _problems(recipe))
    for label, changes in recipe.get("variants", {}).items():
        found += problems(changes, only_keys(schema("recipe")["properties"]), f"variants.{label}")
    # A field or variant may leave position errors unused, but the recipe as a whole may not.
    parts = fields_of(recipe).values() or [recipe]
    catalogues = [own for part in parts for own in part.get("catalogues", {}).values()]
    used = ["within_arcsec" in own.get("join", {}) for own in catalogues if "position_error" in own]
    if used and not (any(used) or is_variant or found):
        found.append("`position_error` has no effect until a catalogue joined `within_arcsec` has one too")
    return found


def _idle_keys(settings: Settings) -> Iterator[str]:
    for keys, needed in _NEEDS:
        if settings.keys().isdisjoint(needed):
            yield from (f"`{key}` needs `{'` or `'.join(needed)}`" for key in keys if key in settings)
    for key in filter(settings.__contains__, _CLASHES):
        for other in filter(settings.__contains__, _CLASHES[key]):
            yield f"give `{key}` or `{other}`, not both; in a field or variant, `{key}: null` removes it"


def _field_problems(recipe: Settings) -> Iterator[str]:
    fields, has_areas = fields_of(recipe), any("area_deg2" in own for own in recipe["fields"].values())
    yield from by_field({name: list(_problems(field)) for name, field in fields.items()})
    if "area_deg2" in recipe and len(fields) > 1 and not has_areas:
        yield "an `area_deg2` beside `fields` could be each one's or their sum; give each field its own"
    for name, field in fields.items():
        if "bands" in recipe and set(field.get("bands", ())) != set(recipe["bands"]):
            yield f"fields.{name}: a field may change the sample's bands, but not add or remove one"


def _problems(recipe: Settings) -> Iterator[str]:
    bands = bands_of(recipe)
    if sum(key in recipe for key in ORIGINS) != 1:
        yield "give exactly one of `table` (a standard sample table), `file`, `source` and `catalogues`"
    elif "table" not in recipe and not bands:
        yield "a catalogue needs `bands`, each with its `column` and `unit`; give a standard sample table as `table`"
    yield from _idle_keys(recipe)
    if "z_range" in recipe and recipe["z_range"][0] > recipe["z_range"][1]:
        yield "z_range: the redshifts must increase"
    if not isinstance(recipe.get("redshift_failures", {}), dict) and "z_range" not in recipe:
        yield "`redshift_failures` needs `redshift_error` or `redshift_pdf`, and the `z_range` in which they land"
    if sum("area_curve" in band for band in bands.values()) + ("area_deg2" in recipe) > 1:
        yield "an `area_curve` gives the area, so it cannot go with `area_deg2` or with another"
    for index, (name, own) in enumerate(recipe.get("catalogues", {}).items()):
        if index and "join" not in own:
            yield f"catalogues.{name} needs a `join`, such as {{id: NAME}} or {{within_arcsec: 3}}"
        if not index and "join" in own:
            yield f"catalogues.{name} comes first, so it lists the galaxies and has no `join`"
        yield from (f"catalogues.{name}: {problem}" for problem in _idle_keys(own | own.get("join", {})))
    for name, band in bands.items():
        found = [*_idle_keys(band), *_following_problems(name, recipe)]
        if "table" not in recipe:
            found += _band_problems(band)
        elif band.keys() - _FOR_A_TABLES_BAND or ("cut" in band and not follows(band)):
            found.append(
                "a band of a standard `table` takes only `completeness`, a `cut` that follows, `distance_power`, "
                "`signed` and `label`; for a catalogue, write `file` in its place"
            )
        yield from (f"bands.{name}: {problem}" for problem in found)


def _following_problems(name: str, recipe: Settings) -> Iterator[str]:
    bands, others = recipe["bands"], [key for key in recipe["bands"] if key != name]
    other = follows(bands[name])
    for key, named in (("follows", other), ("depth_follows", bands[name].get("depth_follows"))):
        if named is not None and named not in others:
            yield f"`{key}` must name another band; {suggestion(named, others)}"
    if other not in others:
        return
    for key, own in bands.items():
        clashes = ["completeness", "area_curve"]
        clashes += ["selects_if", "selects_below_z", "akari"] * (key in (name, other))
        clashes += ["cut"] * (key != name and (key != other or bool(follows(own))))
        for clash in filter(own.__contains__, clashes):
            yield f"a cut that follows {other} cannot go with the `{clash}` of {key}"
    if "cut" in bands[other] and recipe.get("selection") == "either":
        yield f"a galaxy must pass this cut and that of {other}, which it follows; remove `selection: either`"


def _band_problems(band: Settings) -> Iterator[str]:
    columns, error = listed(band["column"]), band.get("error")
    if band.get("signed"):
        yield from (f"`{key}` cannot go with `signed`" for key in band if key not in _FOR_A_SIGNED_BAND)
        if follows(band) or band.get("if_missing") == "limit":
            yield "a signed band takes neither a cut that follows another nor `if_missing: limit`"
    if isinstance(error, dict) and (len(columns) > 1 or ("min_snr" in band and "noise" not in band)):
        yield "percentiles under `error` serve a single `column`, and with them `min_snr` needs `noise`"
    for key in ("error", "noise"):
        if isinstance(band.get(key), str | list) and len(listed(band[key])) != len(columns):
            yield f"`{key}` needs one column for each entry of `column`"
    if ("akari" in band) != band.get("formula", "").startswith("akari"):
        yield "`akari` and the formulae akari_two_band and akari_calibrated need each other"
    if "s140_error" in band.get("akari", {}) and isinstance(error, dict | None):
        yield "`akari.s140_error` needs the band's own `error`"
    for column in listed(band.get("extinction", {}).get("already_in")):
        if column not in columns:
            yield f"extinction.already_in: '{column}' is not an entry of `column`"
