"""Every key of every schema changes the result or is refused. A new key fails here until it is given an example."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from astropy import units as u
from astropy.io import fits
from astropy.table import Table
from mocpy import MOC

from copulf.catalogs.archives import connection, plan, services
from copulf.catalogs.sources import read_source
from copulf.core.errors import CopulfError
from copulf.core.paths import WORKFLOW_ROOT
from copulf.core.settings import schema
from copulf.marginals.literature import stated_marginals
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.job import Job
from copulf.pipeline.steps import simulate
from copulf.pipeline.steps.marginals import read_published
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.standard_columns import columns_of
from copulf.samples.storage import describe, labels_of
from support import key_examples as examples
from support import mocks, vines
from support.archive import Archive
from support.changes import Refused, changed
from support.steps import Steps

SCHEMAS = [path.name.split(".")[0] for path in sorted((WORKFLOW_ROOT / "workflow/schemas").glob("*.yaml"))]
OUTPUTS = {
    "fit": ["fixed"],
    "joint": ["joint"],
    "functions": ["functions", "relations"],
    "marginals": ["result", "table.ecsv"],
    "rank_families": ["families", "table.ecsv"],
    "sample_posterior": ["draws.ecsv"],
    "evolution": ["evolution"],
    "predict": ["predictions.ecsv"],
    "quantity": ["table.ecsv", "figure.png", "page"],
    "report_sample": ["columns.png"],
}


def keys_in(node, root, path=()):
    """Yield the path and the definition of each key below a node. A name that the user chooses is `*`."""
    if not isinstance(node, dict):
        return
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]] | node
    for key, child in node.get("properties", {}).items():
        yield (*path, key), child
        yield from keys_in(child, root, (*path, key))
    for keyword in ("additionalProperties", "items"):
        yield from keys_in(node.get(keyword), root, (*path, "*"))
    for choice in [*node.get("anyOf", ()), *[node.get("then")] * (node.get("if") == {"type": "object"})]:
        yield from keys_in(choice, root, path)


@pytest.fixture(scope="module", autouse=True)
def folder(tmp_path_factory):
    """This holds the files that the examples name. The first FITS file has the catalogues in their order."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("keys"))
        for name, order in (("both", "a c b e curve other_curve"), ("shifted", "c a e b other_curve curve")):
            tables = [fits.BinTableHDU(Table(examples.CATALOGUES[key])) for key in order.split()]
            fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(f"{name}.fits")
        for name, value in (("standard", 9), ("other_standard", 10)):
            Path(f"{name}.csv").write_text(f"id,z,log_l_hi,hi_is_limit\n1,0.1,{value},0\n")
        for name, radius in (("near", 1.5), ("wide", 5)):
            MOC.from_cone(lon=0 * u.deg, lat=0 * u.deg, radius=radius * u.deg, max_depth=8).save(
                f"{name}.fits"
            )
        for name, phi in (("rbgs", 0.01), ("pscz", 0.02)):
            Path(f"{name}.csv").write_text(f"luminosity,phi,phi_err\n1e10,{phi},0.001\n")
        yield


def configured(settings):
    analysis = load_analysis({"analysis": "mine", "samples": {"s": {"table": "t.csv"} | settings}})
    return analysis.samples["s"] | {"name": "s"}


def of_recipe(recipe):
    sources = examples.CATALOGUES | {name: f"{name}.fits" for name in ("near", "wide")}
    sample, variants = build_with_variants(recipe, sources)
    description = describe(sample)
    for echo in ("settings", "input_sha256", "chosen_columns"):
        del description["provenance"][echo]
    return (
        description,
        columns_of(sample),
        list(map(labels_of, sample.bands.values())),
        sample.is_outlier,
        [*variants],
    )


def of_simulation(settings):
    simulate.run(Job({}, {"catalogues": [path := Path("sky.fits")]}, configured(settings)))
    return path.read_bytes()


def of_form(settings):
    own = configured(settings)
    return repr(stated_marginals(own["marginals"], own["bands"])), own.get("forms")


def of_config(config):
    return repr(load_analysis(config))


@cache
def sample_of(kind):
    if kind == "masses":
        return replace(
            vines.survey(vines.GAS, 120, 0, cuts={"mstar": 9}),
            name="s",
            area_deg2=10,
            is_outlier=np.zeros(120, bool),
        )
    sample = mocks.mock(n=150, errors={"tir": 0.1})
    extra = {"a": sample.bands["tir"].log_l, "b": sample.bands["fuv"].log_l}
    return replace(sample, name="s", area_deg2=200, extra=extra, is_outlier=np.zeros(150, bool))


@cache
def smoothed():
    return Steps(Path(mkdtemp(dir=".")), sample_of("pair"), goodness_replicates=19).smoothed().files


def of_step(kind, step, settings):
    """Run a step on a small sample, after those that it needs, and return the files that were written."""
    steps = Steps(Path(mkdtemp(dir=".")), sample_of(kind), **settings)
    own, more = steps.settings, {}
    if step in ("sample_posterior", "evolution", "predict"):
        steps.fitted()
    if step == "quantity":
        steps.files |= smoothed()
        more = {"quantity_name": "q", "quantity": own["quantities"]["q"]}
    elif step == "evolution":
        second = replace(mocks.mock(n=100, seed=1), name="t", id=np.arange(-100, 0).astype(str))
        other = Steps(Path(mkdtemp(dir=".")), second, **settings).fitted()
        steps.files = {key: steps.files[key] + other.files[key] for key in steps.files}
        more = {"samples": [own, other.settings]}
    elif step == "marginals":
        steps.files["published"] = [Path(f"{entry['source']}.csv") for entry in own["published"].values()]
        published = {band: entry | {"definition": {}} for band, entry in own["published"].items()}
        more = {"published": published, "marginals": None}
    elif step == "joint":
        steps.files["fixed"] = []
    if step == "smooth":
        steps.smoothed()
    else:
        steps.run(step, *OUTPUTS[step], **more)
    return [without_provenance(path) for path in sorted(steps.folder.iterdir()) if path.suffix != ".fits"]


def without_provenance(path):
    if path.suffix == ".json":
        return json.loads(path.read_text()) | {"provenance": None}
    return [line for line in path.read_bytes().splitlines() if not line.startswith(b"#")]


def of_source(kind, settings):
    """Obtain a source from a server on loopback, and return what was asked, what arrived, and how it was waited for."""
    table = Table({key: examples.FIRST[key] for key in ("id", "s", "n", "ra", "dec")})
    table["ra"][1] = 1.002
    if kind != "mast":
        table.rename_columns(["ra", "dec"], ["RAJ2000", "DEJ2000"])
    content = {"moc": MOC.from_str("5/1-40"), "file": Path("both.fits").read_bytes()}.get(kind, table)
    waits, timeouts, folder = [], [], Path(mkdtemp(dir="."))
    with Archive() as archive, pytest.MonkeyPatch.context() as patch:
        archive.offer("tap", "other", table[:2])
        source = archive.offer("tap" if kind == "outage" else kind, "Galex", content)
        source |= settings | {"url": source["url"] + settings.get("url", "")}
        plan.check_plan(sources := {"it": source, "parent": {"file": "parent.csv"}})
        if kind == "outage":
            archive.tamper = lambda answer: vars(answer).update(status=503)
            patch.setattr(connection.time, "sleep", waits.append)
            start = connection._Adapter.__init__
            patch.setattr(
                connection._Adapter,
                "__init__",
                lambda self, limit: timeouts.append(limit) or start(self, limit),
            )
            with pytest.raises(connection.ArchiveError):
                services.obtain(connection.Connection("it", source, folder), folder / "it")
            return [wait for wait in waits if wait in (0, 0.01, 0.02)], timeouts
        parents = {"parent": Table({"ra": [1.0, 3], "dec": [0.0, 0]})}
        services.obtain(connection.Connection("it", source, folder), path := folder / "it", parents)
    if kind == "moc":
        return archive.answers, path.read_bytes()
    label = read_published(
        {"source": "it", "definition": {key: source[key] for key in source.keys() & {"citation"}}},
        Path("rbgs.csv"),
        70,
    )["label"]
    arrived = read_source("it", source, Path(source.get("file", path)))
    # Astroquery asks MAST for its columns only once in a process.
    asked = [answer for answer in archive.answers if answer[0] != "columns"]
    return asked, str(arrived), "file" in source or plan.saved_as("it", sources["it"]), label


GROUPS = [
    *(("recipe", of_recipe, (), *each) for each in examples.RECIPES),
    *(("stage", of_simulation, (), *each) for each in examples.SIMULATIONS),
    *(("stage", of_form, (), *each) for each in examples.FORMS),
    *(("stage", of_step, *each) for each in examples.STEPS),
    *(("config", of_config, (), *each) for each in examples.CONFIGS),
    *(("source", of_source, (kind,), *rest) for kind, *rest in examples.SOURCES),
]


def outcome(result_of, arguments, settings):
    """Return the result as text, or None if the settings are refused."""
    try:
        return json.dumps(
            result_of(*arguments, settings), default=lambda own: repr(getattr(own, "tolist", lambda: own)())
        )
    except CopulfError as error:
        print(error)
        return None


@pytest.mark.parametrize("group", GROUPS, ids=lambda group: next(iter(group[-1])))
def test_each_change_alters_the_result_or_is_refused(group):
    _, result_of, arguments, base, changes = group
    before, wrong = outcome(result_of, arguments, base), []
    assert before is not None or all(path.endswith("confirm") for path in changes)
    # A result that never repeats would make every change seem to matter.
    assert outcome(result_of, arguments, base) == before
    for path, value in changes.items():
        is_refused = isinstance(value, Refused)
        after = outcome(result_of, arguments, changed(base, {path: value.value if is_refused else value}))
        if (after is None) != is_refused or after == before:
            wrong.append(
                f"{path}: {'refused' if after is None else 'no effect' if after == before else 'accepted'}"
            )
    assert not wrong


@pytest.mark.parametrize("name", SCHEMAS)
def test_every_key_has_an_example(name):
    kinds = (name,) if name in ("source", "config") else ("recipe", "stage")
    tried = [path.split(".") for kind, *_, changes in GROUPS if kind in kinds for path in changes]

    def is_tried(key):
        return any(
            len(own) >= len(key) and all(a in ("*", b) for a, b in zip(key, own, strict=False))
            for own in tried
        )

    assert [".".join(key) for key, _ in keys_in(schema(name), schema(name)) if not is_tried(key)] == []


@pytest.mark.parametrize("name", ["recipe", "source", "simulation", "config"])
def test_every_key_has_a_description(name):
    assert [key for key, own in keys_in(schema(name), schema(name)) if not own.get("description")] == []
