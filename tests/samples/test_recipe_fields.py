"""Several fields in one sample."""

from pathlib import Path

import numpy as np
import pytest

import copulf
from copulf.core.errors import InputError
from copulf.pipeline.commands.check import check
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.inputs import files_of
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.sample import Field
from copulf.samples.selection import ByField, Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut
from support.surveys import FOLLOWS, HI, WIDTH, assert_same, hi_sky

SOUTH, NORTH = hi_sky(600, 1), hi_sky(400, 2)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SOUTH.write("south.csv")
    NORTH.write("north.csv")


def recipe(north=(), **changes):
    return {
        "bands": {"hi": HI | {"cut": 1}, "w50": WIDTH},
        "fields": {
            "south": {"file": "south.csv", "area_deg2": 30},
            "north": {"file": "north.csv", "area_deg2": 20, **dict(north)},
        },
    } | changes


def analysis(settings):
    marginals = {band: {"form": "schechter"} for band in ("hi", "w50")}
    return load_analysis({"analysis": "mine", "samples": {"s": settings | {"marginals": marginals}}})


DEEP = {"bands": {"hi": {"cut": 0.2}}}


def test_each_field_is_what_it_would_be_alone():
    sample = copulf.build_sample(recipe(DEEP | {"z_range": [0, 0.04]}, z_range=[0.01, 0.05]))
    assert sample.fields == (Field("south", 30, (0.01, 0.05)), Field("north", 20, (0, 0.04)))
    assert (sample.area_deg2, sample.z_range, sample.selection) == (50, (0, 0.05), Cuts.EITHER)
    wanted = (
        SOUTH[(SOUTH["flux"] >= 1) & (SOUTH["z"] >= 0.01)],
        NORTH[(NORTH["flux"] >= 0.2) & (NORTH["z"] < 0.04)],
    )
    for part, name, rows, cut in zip(sample.by_field(), ("south", "north"), wanted, (1, 0.2), strict=True):
        assert part.id.tolist() == [f"{name}:{number}" for number in rows["id"]]
        assert part.bands["hi"].cut == pytest.approx(rows["log_m"] + np.log10(cut / rows["flux"]), abs=1e-3)
    ledger = sample.provenance["ledger"]
    for name, table, rows in zip(("south", "north"), (SOUTH, NORTH), wanted, strict=True):
        assert sum(row["n_dropped"] for row in ledger if row["field"] == name) == len(table) - len(rows)
    assert ledger[-1]["n_out"] == len(sample)
    assert set(sample.provenance["input_sha256"]) == {"south.csv", "north.csv"}


def test_ids_that_differ_are_kept():
    sample = copulf.build_sample(recipe({"columns": {"number": "id + 1000"}, "id": "number"}))
    assert not np.strings.startswith(sample.id, "south").any()


def test_what_only_one_field_has_is_neutral_in_the_other():
    north = {"weight": "1 + z", "redshift_error": 0.001, "flags": {"wide": "w50 > 200"}}
    south, north = copulf.build_sample(recipe(north | {"bands": {"hi": {"error": "flux / 10"}}})).by_field()
    assert (set(south.weight), set(south.z_err), set(south.bands["hi"].err)) == ({1}, {0}, {0})
    assert not south.extra["wide"].any() and north.extra["wide"].any()
    assert north.bands["hi"].err == pytest.approx(0.1 / np.log(10))


def test_selections_part_only_where_their_curves_differ():
    following = {"hi": HI | {"cut": FOLLOWS}, "w50": WIDTH}
    deeper = {"bands": {"hi": {"cut": {"points": [[w, s / 4] for w, s in FOLLOWS["points"]]}}}}
    assert isinstance(copulf.build_sample(recipe(deeper, bands=following)).selection, FollowingCut)
    mixed = copulf.build_sample(recipe({"bands": {"hi": {"cut": 2}}}, bands=following))
    assert [type(each) for each in mixed.selection.selections] == [FollowingCut, Cuts]
    assert mixed.passes_cuts.all()


SOFT = {"bands": {"hi": {"cut": None, "completeness": [[0.2, 0], [0.6, 0.9]]}}}


def test_a_config_keeps_a_fields_nulls_and_counts_by_field():
    mine = analysis(recipe(SOFT))
    sample = copulf.build_sample(mine.settings("s", "recipe"))
    selection = sample.selection
    assert isinstance(selection, ByField) and isinstance(selection.selections[1], Completeness)
    (report,) = check(mine)
    assert "north: cuts" in report and "the completeness is 0" in report


def test_variants_change_or_drop_a_field():
    variants = {
        "south only": {"fields": {"north": None}},
        "brighter": {"bands": {"hi": {"cut": 2}}},
        "other file": {"fields": {"north": {"file": "other.csv"}}},
    }
    hi_sky(100, 3).write("other.csv")
    settings = analysis(recipe(DEEP, variants=variants)).settings("s", "recipe")
    assert sorted(files_of(settings)) == ["north.csv", "other.csv", "south.csv"]
    sample, built = build_with_variants(settings)
    assert (built["south only"].area_deg2, len(built["south only"])) == (30, (SOUTH["flux"] >= 1).sum())
    assert np.bincount(built["brighter"].field_index).tolist() == [
        (SOUTH["flux"] >= 2).sum(),
        (sample.field_index == 1).sum(),
    ]


def test_a_bin_has_only_its_share_of_a_fields_redshifts():
    mine = analysis(recipe({"z_range": [0, 0.03]}, redshift_bins=[0, 0.02, 0.04, 0.05]))
    samples = [
        copulf.build_sample(mine.settings(name, "recipe")) for name in mine.bins[next(iter(mine.samples))]
    ]
    assert [[field.z_range for field in sample.fields] for sample in samples] == [
        [(0, 0.02), (0, 0.02)],
        [(0.02, 0.04), (0.02, 0.03)],
        [(0.04, 0.05)],
    ]
    assert [sample.area_deg2 for sample in samples] == [50, 50, 30]
    assert (
        sum(map(len, samples))
        == (SOUTH["flux"] >= 1).sum() + ((NORTH["flux"] >= 1) & (NORTH["z"] < 0.03)).sum()
    )


def test_an_empty_field_counts_with_one_of_the_same_limits():
    sample = copulf.build_sample(recipe({"where": "z < 0"}))
    assert sample.fields == (Field("south + north", 50),)
    shallow = copulf.build_sample(recipe({"bands": {"hi": {"cut": 1e5}}}))
    assert [(len(part), part.area_deg2) for part in shallow.by_field()][1] == (0, 20)
    assert "north holds no galaxy" in shallow.notes[-1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (recipe({"area_deg2": None}), "no `area_deg2` for north"),
        (recipe({"area_deg2": 41250}), "at most the whole sky"),
        (recipe({"file": "south.csv"}), "south and north both hold"),
        (recipe({"file": "absent.csv"}), "fields.north: .*absent.csv"),
        (recipe({"area": 3}), "fields.north: unknown key 'area'"),
        (recipe({"cosmology": {"h0": 50}}), "fields.north.cosmology: this belongs to the whole sample"),
        (recipe({"bands": {"w50": None}}), "not add or remove"),
        (recipe({"bands": {"w50": {"unit": "m/s"}}}), "w50 differs in kind, unit"),
        (recipe({"bands": {"hi": {"column": "flax"}}}), "fields.north: bands.hi: .*flax"),
        (recipe(z_range=[1, 2]), "(?s)the sample is empty.*north: z_range"),
        (recipe(fields={"south": None}), "fields.south: None should be a mapping"),
        (
            recipe(area_deg2=5, fields={"a": {"file": "south.csv"}, "b": {"file": "north.csv"}}),
            "or their sum",
        ),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        copulf.build_sample(settings)


@pytest.mark.parametrize("north", [DEEP, SOFT, {"bands": {"hi": {"cut": FOLLOWS}}}])
def test_an_export_is_the_same_sample(north):
    sample = copulf.build_sample(recipe(north, redshift_error="0.001 * (1 + z)", z_range=[0, 0.05]))
    copulf.write_sample(sample, "sample.ecsv")
    assert_same(sample, copulf.read_sample("sample.ecsv"))
    assert_same(sample, copulf.build_sample({"table": "sample.ecsv"}))
    near = copulf.build_sample({"table": "sample.ecsv", "z_range": [0, 0.03]})
    assert {field.z_range for field in near.fields} == {(0, 0.03)}
    north = copulf.build_sample({"table": "sample.ecsv", "fields": {"north": {}}})
    assert (north.area_deg2, north.selection) == (20, sample.by_field()[1].selection)
    with pytest.raises(InputError, match="give each its own area_deg2"):
        copulf.read_sample("sample.ecsv", area_deg2=3)


def test_a_standard_table_names_its_fields():
    header = "id,z,log_l_hi,hi_is_limit,log_l_hi_cut,Field\n"
    Path("all.csv").write_text(header + "a,0.01,9,0,8,007\nb,0.02,9,0,7,deep\nc,0.03,9,0,8.5,007\n")
    areas = {"deep": 1, "007": 9}
    read = copulf.read_sample("all.csv", area_deg2=areas)
    fields = {name: {"area_deg2": area} for name, area in areas.items()}
    for sample in (read, copulf.build_sample({"table": "all.csv", "fields": fields})):
        assert [(part.id.tolist(), part.area_deg2) for part in sample.by_field()] == [
            (["b"], 1),
            (["a", "c"], 9),
        ]
    with pytest.raises(InputError, match="'007', but only deep"):
        copulf.read_sample("all.csv", area_deg2={"deep": 1})
    with pytest.raises(InputError, match="no row has the field 'depe'"):
        copulf.build_sample({"table": "all.csv", "fields": {"depe": {}}})


def test_check_asks_for_a_power_of_the_distance_only_when_it_is_needed():
    bands = {"hi": HI | {"cut": 1}, "w50": WIDTH | {"unit": "Angstrom"}}
    assert list(check(analysis(recipe(bands=bands))))
    with pytest.raises(InputError, match="say how w50 depends on the distance"):
        list(check(analysis(recipe(bands=bands, redshift_error=0.001))))
