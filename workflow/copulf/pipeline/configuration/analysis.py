"""From what the user wrote to the complete, validated settings of each sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from copulf.core.errors import InputError, raise_if_any, suggestion
from copulf.core.files import files_in
from copulf.core.paths import WORKFLOW_ROOT
from copulf.core.settings import (
    Settings,
    defaults,
    merge,
    problems,
    read_yaml,
    sample_keys,
    schema,
    stage_names,
)
from copulf.marginals.forms import Form
from copulf.marginals.literature import resolve_marginals, stated_marginals
from copulf.pipeline.configuration.effects import idle_keys, idle_problems, in_effect, shape_of
from copulf.pipeline.configuration.quantities import quantity_problems, with_open_values
from copulf.pipeline.configuration.user_config import as_meant
from copulf.samples.inputs import bin_suffix, fields_of, files_of, in_bin, key_problems, only_keys, whole_of

BUILT_IN = ("simulated", "public", "populations", "paper")
MAX_SAMPLES = 1000

_RESERVED_NAMES = ("sources", "summary", "logs")
# A name becomes a folder, and part of Snakemake's patterns.
_VALID_NAME = re.compile(r"[^./\\{}\s\x00-\x1f-]([^/\\{}\x00-\x1f]{0,98}[^/\\{}\s\x00-\x1f])?")
_PATH_VARIABLE = re.compile(r"<\w+>")


@dataclass(frozen=True)
class Analysis:
    name: str
    samples: dict[str, Settings]
    sources: dict[str, Settings]
    mirror: str | None
    bins: dict[str, list[str]]
    """The bins of each sample that has `redshift_bins`. Both they and the whole sample are among the `samples`."""

    def settings(self, sample: str, *stages: str) -> Settings:
        """Return only the keys that these stages read, so that changing another key reruns nothing."""
        keys = {key for stage in stages for key in schema(stage)["properties"]}
        return {"name": sample} | {key: value for key, value in self.samples[sample].items() if key in keys}

    def shape(self, sample: str) -> str:
        """Return `single`, `plain`, `pair` or `vine`. A copula does not evolve, so it is fitted only bin by bin."""
        shape = shape_of(self.samples[sample])
        return "plain" if sample in self.bins and shape != "single" else shape

    def samples_of(self, *shapes: str) -> list[str]:
        return [name for name in self.samples if self.shape(name) in shapes]

    def may_repeat_its_fit(self, sample: str) -> bool:
        """Tell whether the joint fit might free nothing more than the first does. Only the sample can settle it."""
        settings = self.samples[sample]
        forms = resolve_marginals(settings["marginals"], list(settings["bands"]))
        held = {label.split(".")[0] for label in settings["joint"].get("hold", [])}
        freed = [band for band, form in forms.items() if isinstance(form, Form) and band not in held]
        # With no `hold`, one band may be held by default.
        return len(freed) <= ("hold" not in settings["joint"])


def load_analysis(config: Settings, config_files: Sequence[str | Path] = ()) -> Analysis:
    """`config` is the user's config, merged from `config_files` and the command line."""
    files = [Path(file) for file in config_files]
    where = f"The config ({', '.join(map(str, files)) or 'command line'}) has problems"
    config = as_meant(config, files)
    raise_if_any(_top_level_problems(config), where)

    name = config.get("analysis", BUILT_IN[0])
    built_in = _built_in(name) if name in BUILT_IN else {}
    catalogue = read_yaml(WORKFLOW_ROOT / "config" / "sources.yaml")
    sources = merge(merge(catalogue, built_in.get("sources", {})), config.get("sources", {}))
    listed = built_in.get("samples") or config["samples"]
    overrides = config.get("override", {})

    found = list(problems(config, _top_level_schema()))
    for key in overrides.keys() - listed:
        found.append(f"override: there is no sample '{key}'; {suggestion(key, listed)}")
    stage_defaults = {key: value for stage in stage_names() for key, value in defaults(schema(stage)).items()}
    samples: dict[str, Settings] = {}
    bins: dict[str, list[str]] = {}
    for sample, own in listed.items():
        # What the user sets for all samples beats a built-in sample's own setting, but not theirs.
        layers = [_shared(built_in), own, _shared(config)] if built_in else [_shared(config), own]
        settings: Settings = {}
        for layer in [*layers, overrides.get(sample, {})]:
            settings = merge(settings, with_open_values(layer))
        # Last, so that a key left blank falls back on its default.
        settings = merge(stage_defaults, settings)
        if bands := _default_bands(settings):
            settings.setdefault("bands", bands)
        if invalid := list(_sample_problems(settings, sources, f"samples.{sample}")):
            found += invalid
            continue
        settings = _with_forms_apart(settings)
        if "evolve" in settings:
            settings = merge({"joint": {"evolve": settings["evolve"]}}, settings)
        written = merge({} if built_in else own, overrides.get(sample, {}))
        found += idle_problems(written, settings, f"{'override' if built_in else 'samples'}.{sample}")
        parts = _with_bins(sample, in_effect(settings))
        found += [f"two samples or bins are both named '{key}'; rename one" for key in parts.keys() & samples]
        samples |= parts
        bins |= {sample: list(parts)[1:]} if len(parts) > 1 else {}
    for source, settings in sources.items():
        found += problems(settings, schema("source"), f"sources.{source}")
    found += [] if found else _idle_at_top_level(_shared(config), samples)
    found += _name_problems(name, list(samples))
    analysis = Analysis(name, samples, sources, config.get("mirror"), bins)
    raise_if_any(found or _inputs_among_results(analysis, files), where)
    return analysis


def _inputs_among_results(analysis: Analysis, config_files: Sequence[Path]) -> Iterator[str]:
    """A run deletes and rewrites its results, so nothing that it reads may lie among them, by any path or link."""
    results = Path("results", analysis.name)
    folders = {(results / name).resolve() for name in ("", *_RESERVED_NAMES, *analysis.samples)}
    paths = [*config_files, analysis.mirror, *(source.get("file") for source in analysis.sources.values())]
    for own in analysis.samples.values():
        paths += [file for path in files_of(own) for file in (path, *files_in(Path(path)))]
        paths += [form["form"].rpartition(":")[0] for form in own.get("forms", {}).values()]
    for path in filter(None, paths):
        real = Path(path).resolve()
        if folders.intersection([real, *real.parents]):
            yield f"{path} is in {results}, where a run deletes and rewrites files; move it, or rename the analysis"


def _built_in(name: str) -> Settings:
    file = WORKFLOW_ROOT / "config" / f"{name}.yaml"
    content = as_meant(read_yaml(file), [file])
    return merge(_built_in(content["extends"]), content) if "extends" in content else content


def _top_level_schema() -> dict[str, Any]:
    return only_keys([*sample_keys(), *schema("config")["properties"]])


def _shared(config: Settings) -> Settings:
    return {key: value for key, value in config.items() if key in sample_keys()}


def _default_bands(settings: Settings) -> list[str]:
    """Return None, if only the sample's table can tell."""
    for field in fields_of(settings).values():
        if isinstance(field.get("bands"), dict | list) and "table" not in field:
            return list(field["bands"])
    marginals = settings.get("marginals", {})
    if isinstance(marginals, dict):
        return list(marginals)
    return ["mstar", "hi", "h2"] if marginals == "masses" else ["fuv", "tir"]


def _with_forms_apart(settings: Settings) -> Settings:
    """Move to `forms` what a band's own function can take and a copula's marginal cannot: `knees`, or a user's form."""
    marginals = settings.get("marginals")
    forms = {
        band: entry
        for band, entry in (marginals.items() if isinstance(marginals, dict) else ())
        if isinstance(entry, dict) and (entry.keys() & {"knees", "start"} or ".py:" in entry["form"])
    }
    left = {band: {"knees": None} if "knees" in entry else None for band, entry in forms.items()}
    return merge(settings, {"marginals": left, "forms": forms}) if forms else settings


def _top_level_problems(config: Settings) -> Iterator[str]:
    """Yield the problems that leave no way to go on to the samples."""
    fatal = list(problems(config, schema("config")))
    name = config.get("analysis", BUILT_IN[0])
    if "samples" in config and name in BUILT_IN:
        fatal.append(
            f"a config with its own samples needs an analysis name other than {', '.join(BUILT_IN)}: "
            "add `analysis: mine`. To change a built-in sample, use `override:` in place of `samples:`"
        )
    elif "samples" not in config and name not in BUILT_IN:
        fatal.append(f"analysis '{name}' is not built in and lists no samples; {suggestion(name, BUILT_IN)}")
    if fatal:
        yield from [*problems(config, _top_level_schema()), *fatal]


def _idle_at_top_level(shared: Settings, samples: dict[str, Settings]) -> Iterator[str]:
    idle = [idle_keys(shared, settings) for settings in samples.values()]
    for key, why in {key: why for own in idle for key, why in own.items()}.items():
        if all(key in own or key.split(".")[0] in own for own in idle):
            yield f"top level: {key} has no effect on any sample: {why}. Remove it"


def _sample_problems(settings: Settings, sources: Settings, prefix: str) -> Iterator[str]:
    yield from problems(settings, only_keys(sample_keys()), prefix)
    stages = [stage for stage in stage_names() if stage != "recipe"]
    invalid = list(key_problems(settings, prefix))
    invalid += [problem for stage in stages for problem in problems(settings, schema(stage), prefix)]
    yield from invalid
    if invalid:
        return
    apart, bands = _with_forms_apart(settings), list(settings.get("bands", ()))
    try:
        stated_marginals(apart.get("marginals"), bands)
    except InputError as error:
        yield f"{prefix}: {error}"
    for band, entry in apart.get("forms", {}).items():
        if ("start" in entry) != (".py:" in entry["form"]) or ("start" in entry and len(entry) > 2):
            yield f"{prefix}.marginals.{band}: a form of your own has just `form: FILE.py:NAME` and `start`"
        elif "knees" in entry and entry["form"] != "double_schechter":
            yield f"{prefix}.marginals.{band}: only a double_schechter has `knees`. Remove it"
    published = settings.get("published", {})
    named = [("published", band) for band in published] + [("vine.predict", settings["vine"].get("predict"))]
    named += [("marginals", band) for band in apart.get("forms", {})]
    named += [("relations", line[axis]) for line in settings.get("relations", []) for axis in "yx"]
    for key, band in named:
        if band and band not in bands:
            yield f"{prefix}.{key}: '{band}' is not one of the sample's `bands`; {suggestion(band, bands)}"
    for source in {entry["source"] for entry in published.values()} - sources.keys():
        yield f"{prefix}.published: there is no source '{source}'; {suggestion(source, sources)}"
    rising = {key: settings.get(key) for key in ("redshift_bins", "z_range")}
    rising |= {
        f"fields.{name}.z_range": own.get("z_range") for name, own in settings.get("fields", {}).items()
    }
    for key, redshifts in rising.items():
        if any(low >= high for low, high in pairwise(redshifts or ())):
            yield f"{prefix}.{key}: the redshifts must increase"
    edges, z_range = settings.get("redshift_bins"), settings.get("z_range")
    covered = [edges[0], edges[-1]] if edges else z_range
    yield from (f"{prefix}.{each}" for each in quantity_problems(settings, bands, covered))
    if edges and z_range and (edges[0] < z_range[0] or edges[-1] > z_range[1]):
        yield f"{prefix}: `redshift_bins` reach beyond `z_range`; remove one, as with `z_range: null`"


def _name_problems(analysis: str, samples: list[str]) -> Iterator[str]:
    if len(samples) > MAX_SAMPLES:
        yield f"{len(samples)} samples and bins are past the limit of {MAX_SAMPLES}; split the analysis"
    for name in [analysis, *samples]:
        if not _VALID_NAME.fullmatch(name) or _PATH_VARIABLE.search(name):
            yield (
                f"the name {name!r} becomes a folder: use at most 100 characters, none of / \\ {{ }}, "
                "no <word>, no space at either end, and no leading dot or hyphen"
            )
    for name in set(samples).intersection(_RESERVED_NAMES):
        yield f"the sample name '{name}' is taken by a folder of results; choose another"


def _with_bins(name: str, settings: Settings) -> dict[str, Settings]:
    """Return the whole sample, and then any bins of it. Only the whole has the `quantities`."""
    whole = whole_of(settings)
    bins = pairwise(settings.get("redshift_bins", ()))
    return {name: whole} | {
        name + bin_suffix(*ends): in_bin(merge(whole, {"quantities": None}), *ends) for ends in bins
    }
