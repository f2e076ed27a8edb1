"""Mistakes in a recipe that its schema cannot express. Finding them needs no data."""

from collections.abc import Iterator

from copulf.core.errors import suggestion
from copulf.core.settings import Settings, problems, schema, stage_names
from copulf.samples.inputs import (
    ORIGINS,
    bands_of,
    by_field,
    fields_of,
    key_problems,
    listed,
    only_keys,
)
from copulf.samples.recipe.curves import follows, has_limit

_NOT_FOR_TABLES = ("id", "redshift", "velocity", "distance")
_FOR_A_TABLES_BAND = {"cut", "completeness", "distance_power", "label", "signed"}
_FOR_A_SIGNED_BAND = {
    "signed",
    "column",
    "unit",
    "label",
    "error",
    "cut",
    "limit_if",
    "covered_if",
    "if_missing",
    "confirm",
}
_FOR_PROBABILITIES = ("brightness", "missed", "density_within_arcsec")
_NEEDS = (("rest_wavelength", "spectral_index"), ("rest_wavelength", "wavelength"), ("noise", "min_snr"))


def recipe_problems(recipe: Settings) -> list[str]:
    """Settings of other stages may stand beside the recipe's own, but not in a variant."""
    keys = [key for stage in stage_names() for key in schema(stage)["properties"]]
    return [*problems(recipe, only_keys(["name", *keys])), *key_problems(recipe)] or [
        *(_field_problems(recipe) if "fields" in recipe else _problems(recipe)),
        *(
            problem
            for label, changes in recipe.get("variants", {}).items()
            for problem in problems(changes, only_keys(schema("recipe")["properties"]), f"variants.{label}")
        ),
    ]


def idle_position_errors(recipe: Settings) -> Iterator[str]:
    """A field or variant may leave them unused, but the recipe as a whole may not."""
    stated = [
        (name, "within_arcsec" in catalogue.get("join", {}))
        for field in fields_of(recipe).values() or [recipe]
        for name, catalogue in field.get("catalogues", {}).items()
        if "position_error" in catalogue
    ]
    if stated and not any(is_used for _, is_used in stated):
        yield (
            f"catalogues.{stated[0][0]}: `position_error` has no effect until a catalogue that is joined "
            "`within_arcsec` has one too"
        )


def _field_problems(recipe: Settings) -> Iterator[str]:
    fields = fields_of(recipe)
    yield from by_field({name: list(_problems(field)) for name, field in fields.items()})
    if (
        "area_deg2" in recipe
        and len(fields) > 1
        and not any("area_deg2" in own for own in recipe["fields"].values())
    ):
        yield "an `area_deg2` beside `fields` could be each one's or their sum; give each field its own"
    for name, field in fields.items():
        if "bands" in recipe and set(field.get("bands", ())) != set(recipe["bands"]):
            yield f"fields.{name}: a field may change the sample's bands, but not add or remove one"
        if "z_range" in field and field["z_range"][0] > field["z_range"][1]:
            yield f"fields.{name}.z_range: the redshifts must increase"


def _problems(recipe: Settings) -> Iterator[str]:
    bands = bands_of(recipe)
    if sum(key in recipe for key in ORIGINS) != 1:
        yield "give exactly one of `table` (a standard sample table), `file`, `source` and `catalogues`"
    elif "table" in recipe:
        if any(
            band.keys() - _FOR_A_TABLES_BAND or ("cut" in band and not follows(band))
            for band in bands.values()
        ):
            yield (
                "a standard `table` takes its `bands` as a list, or with only `completeness`, a `cut` that follows, "
                "`distance_power`, `signed` and `label`; for a catalogue, write `file` in its place"
            )
        for key in filter(recipe.__contains__, _NOT_FOR_TABLES):
            yield f"`{key}` is for catalogues: a standard `table` has the columns id, z and distance"
    elif not isinstance(recipe.get("bands"), dict):
        yield (
            "a catalogue needs `bands`, each with its `column` and `unit`; "
            "for a standard sample table, write `table` in place of `file`"
        )
    if "redshift" in recipe and "velocity" in recipe:
        yield "give `redshift` or `velocity`, not both"
    if "distance_error" in recipe and not recipe.keys() & {"distance", "table"}:
        yield "`distance_error` needs `distance`; for a redshift, give `redshift_error`"
    yield from _redshift_problems(recipe)
    if sum("area_curve" in band for band in bands.values()) + ("area_deg2" in recipe) > 1:
        yield "an `area_curve` gives the area, so it cannot go with `area_deg2` or with another"
    for name in recipe.get("flags", {}).keys() & recipe.get("carry", {}).keys():
        yield f"'{name}' is under both `flags` and `carry`; rename one"
    catalogues = recipe.get("catalogues", {})
    for key in filter(recipe.__contains__, ("format", "hdu") if catalogues else ()):
        yield f"`{key}` has no effect beside `catalogues`; give it to the catalogue that it describes"
    for index, (name, catalogue) in enumerate(catalogues.items()):
        if index and "join" not in catalogue:
            yield f"catalogues.{name} needs a `join`, such as {{id: NAME}} or {{within_arcsec: 3}}"
        if not index and "join" in catalogue:
            yield f"catalogues.{name} comes first, so it lists the galaxies and has no `join`"
        join = catalogue.get("join", {})
        if not ("position_error" in catalogue and "within_arcsec" in join):
            for key in filter(join.__contains__, _FOR_PROBABILITIES):
                yield f"catalogues.{name}: `{key}` needs `within_arcsec`, and the catalogue's `position_error`"
        if join.keys() >= {"id", "to"}:
            yield f"catalogues.{name}: `to` has no effect on a join by `id`"
        if "diameter" in catalogue and "position_error" not in catalogue:
            yield f"catalogues.{name}: `diameter` needs `position_error`"
    for name, band in bands.items():
        if "depth_follows" in band and (
            "depth" in band or band["depth_follows"] not in bands.keys() - {name}
        ):
            yield f"bands.{name}: `depth_follows` must name another band, and cannot go with `depth`"
        found = [*_curve_problems(name, recipe), *(() if "table" in recipe else _band_problems(band))]
        yield from (f"bands.{name}: {problem}" for problem in found)


def _redshift_problems(recipe: Settings) -> Iterator[str]:
    if len(errors := recipe.keys() & {"redshift_error", "redshift_pdf"}) > 1:
        yield "give `redshift_error` or `redshift_pdf`, not both"
    for key in ("redshift_failures", "spectroscopic_if"):
        if key in recipe and not errors and "table" not in recipe:
            yield f"`{key}` needs `redshift_error` or `redshift_pdf`"
    if not isinstance(recipe.get("redshift_failures", {}), dict) and "z_range" not in recipe:
        yield "`redshift_failures` needs the `z_range` in which they land"


def _curve_problems(name: str, recipe: Settings) -> Iterator[str]:
    bands, band = recipe["bands"], recipe["bands"][name]
    if len(limits := [key for key in ("cut", "completeness", "area_curve") if key in band]) > 1:
        yield f"give `{limits[0]}` or `{limits[1]}`, not both; in a field or variant, `{limits[0]}: null` removes it"
    for curve in set(limits) - {"cut"}:
        yield from (f"`{curve}` cannot go with `{key}`" for key in ("akari", "depth_follows") if key in band)
    if (other := follows(band)) is None:
        return
    if other == name or other not in bands:
        yield f"`follows` must name another band; {suggestion(other, bands.keys() - {name})}"
        return
    for key, own in bands.items():
        clashes = [
            "completeness",
            "area_curve",
            *(["cut"] if key != name and (key != other or follows(own)) else []),
        ]
        clashes += ["selects_if", "selects_below_z", "akari"] * (key in (name, other))
        for clash in filter(own.__contains__, clashes):
            yield f"a cut that follows {other} cannot go with the `{clash}` of {key}"
    if "cut" in bands[other] and recipe.get("selection") == "either":
        yield f"a galaxy must pass this cut and that of {other}, which it follows; remove `selection: either`"


def _band_problems(band: Settings) -> Iterator[str]:
    columns = listed(band["column"])
    if band.get("signed"):
        yield from (f"`{key}` cannot go with `signed`" for key in band if key not in _FOR_A_SIGNED_BAND)
        if follows(band) or band.get("if_missing") == "limit":
            yield "a signed band takes neither a cut that follows another nor `if_missing: limit`"
    for key, needed in _NEEDS:
        if key in band and needed not in band:
            yield f"`{key}` needs `{needed}`"
    for key in ("selects_if", "selects_below_z"):
        if key in band and not has_limit(band):
            yield f"`{key}` needs `cut`"
    if "min_snr" in band and not band.keys() & {"error", "noise"}:
        yield "`min_snr` needs `error` or `noise`"
    if isinstance(band.get("error"), dict) and (
        len(columns) > 1 or ("min_snr" in band and "noise" not in band)
    ):
        yield "percentiles under `error` serve a single `column`, and with them `min_snr` needs `noise`"
    for key in ("error", "noise"):
        if isinstance(band.get(key), str | list) and len(listed(band[key])) != len(columns):
            yield f"`{key}` needs one column for each entry of `column`"
    if band.keys() >= {"zero_point", "ab_offset"}:
        yield "give `zero_point` or `ab_offset`, not both"
    if ("akari" in band) != band.get("formula", "").startswith("akari"):
        yield "`akari` and the formulae akari_two_band and akari_calibrated need each other"
    for column in listed(band.get("extinction", {}).get("already_in")):
        if column not in columns:
            yield f"extinction.already_in: '{column}' is not an entry of `column`"
