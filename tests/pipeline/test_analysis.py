import re
from pathlib import Path

import pytest

from copulf.core.errors import InputError
from copulf.core.settings import read_yaml, schema, stage_names
from copulf.pipeline.configuration.analysis import BUILT_IN, load_analysis
from copulf.pipeline.configuration.user_config import read_config

ROOT = Path(__file__).parents[2]
MINE = "analysis: mine\nsamples:\n  a: {table: a.csv, marginals: z0}\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, *assignments):
        (path := tmp_path / "mine.yaml").write_text(text)
        return load_analysis(read_config([path], assignments), [path])

    return from_text


def test_a_users_config_has_only_their_samples_and_paths_beside_it(load, tmp_path):
    analysis = load(MINE, "mirror=copies")
    assert list(analysis.samples) == ["a"]
    assert analysis.samples["a"]["table"] == str(tmp_path / "a.csv")
    assert analysis.mirror == "copies"


def test_paths_inside_the_project_stay_relative(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    assert load(MINE).samples["a"]["table"] == f"{tmp_path.name}/a.csv"


@pytest.mark.parametrize("name", ["2024_01", "007", "0.50", "1e3", "no", "true", "2024-01-15", "12:30"])
def test_a_name_stays_as_written(load, name):
    assert list(load(MINE.replace("a:", f"{name}:")).samples) == [name]


def test_values_are_yaml_1_2(load):
    analysis = load(MINE.replace("mine", "2024_01") + "n0: 1e-2\nseed: 010\nnotes: [no, 2024-01-15, 12:30]")
    settings = analysis.samples["a"]
    assert (analysis.name, settings["n0"], settings["seed"]) == ("2024_01", 0.01, 10)
    assert settings["notes"] == ["no", "2024-01-15", "12:30"]
    assert load(MINE, "n0_scan=[1e-1,1]").samples["a"]["n0_scan"] == [0.1, 1]


def test_samples_may_share_settings_through_an_anchor(load):
    samples = load(MINE.replace("a: {", "a: &a {") + "  b: {<<: *a, table: b.csv}").samples
    assert (samples["b"]["marginals"], Path(samples["b"]["table"]).name) == ("z0", "b.csv")


def test_our_own_files_mean_the_same_in_yaml_1_1_and_1_2():
    for path in [*ROOT.glob("config/*.yaml"), *ROOT.glob("workflow/schemas/*.yaml")]:
        assert read_yaml(path) == read_config([path]), path


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_analysis_is_simulated_wholly_or_not_at_all(name):
    assert {"simulation" in s for s in load_analysis({"analysis": name}).samples.values()} == {
        name == "simulated"
    }


def test_the_nearest_setting_wins(load):
    samples = load(MINE + "  b: {table: b.csv, marginals: z0, n0: 3e-1}\nn0: 1\n").samples
    assert [samples[name]["n0"] for name in "ab"] == [1, 0.3]
    samples = load("n0: 1\noverride: {cdfs_z07: {n0: 2}}").samples
    assert [samples[name]["n0"] for name in ("cdfs_z10", "cdfs_z07")] == [1, 2]


def test_a_blank_setting_takes_its_default(load):
    assert load(MINE + "n0:\njoint: {family: }").samples == load(MINE).samples


def test_bins_become_samples(load):
    samples = load(MINE + "redshift_bins: [0.2, 0.5, 1]").samples
    assert {name: s["z_range"] for name, s in samples.items()} == {
        "a": [0.2, 1],
        "a_z0.2-0.5": [0.2, 0.5],
        "a_z0.5-1": [0.5, 1],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MINE + "N0: 1", "unknown key 'N0'; did you mean 'n0'"),
        (MINE + "n0: -1", "n0: -1 is less than"),
        (MINE + "n0: 0,1", "'0,1' should be a number"),
        (MINE + "n0: .nan", "'nan' should be a number"),
        (MINE + "joint: {family: Gumbel}", "did you mean 'gumbel'"),
        (MINE + "redshift_bins: [1, 0.5]", "must increase"),
        (MINE + "  a: {table: b.csv, marginals: z0}", "line 4: the key 'a' is already on line 3"),
        (MINE + "\tb: 1", "cannot be read"),
        (MINE + "distance: {column: D[0]}", "quote a value that holds brackets"),
        (MINE + "override: {b: {}}", "there is no sample 'b'"),
        (MINE.replace("mine", "public"), "analysis name other than"),
        (MINE.replace("analysis: mine", ""), "add `analysis: mine`"),
        (MINE.replace("a:", "../a:"), "becomes a folder"),
        (MINE.replace("a:", "a<b>:"), "no <word>"),
        (MINE.replace("a:", "summary:"), "taken by a folder"),
        (MINE.replace("z0", "z0.8"), "did you mean 'z0.7'"),
        (MINE.replace("marginals: z0", "n0: 1"), "n0 has no effect on a sample of these bands: it needs two"),
        (MINE + f"redshift_bins: {[k / 100 for k in range(1, 1100)]}", "1000"),
        ("analysis: pubic", "did you mean 'public'"),
        ("- a list", "should hold keys and values"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_names_its_key_and_fix(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


def test_all_mistakes_come_in_one_message(load):
    with pytest.raises(InputError) as caught:
        load(MINE + "  b: {tabel: b.csv, marginals: z0, seed: x}\nbootstap: 1")
    assert all(word in str(caught.value) for word in ("mine.yaml", "'table'", "seed", "'bootstrap'"))


def test_each_key_has_one_stage_and_is_in_the_reference():
    keys = [key for stage in stage_names() for key in schema(stage)["properties"]]
    assert len(keys) == len(set(keys))
    reference = (ROOT / "config/README.md").read_text()
    assert [key for key in keys if not re.search(rf"`{key}[`.]", reference)] == []


@pytest.mark.parametrize("setting", ["limit_if: flag in 1, 2", "cut: 1,5", "cut: 1,000 , depth: 3"])
def test_a_comma_inside_braces_never_shortens_a_value(load, setting):
    text = "analysis: mine\nsamples:\n  a:\n    file: a.csv\n    marginals: z0\n    bands:\n"
    text += "      l60: {column: s, unit: Lsun, %s}\n"
    with pytest.raises(InputError, match=r"line 7: '\d+' stands alone"):
        load(text % setting)
    band = load(text % 'limit_if: "flag in 1, 2", cut: null').samples["a"]["bands"]["l60"]
    assert band["limit_if"] == "flag in 1, 2"


VINE = "  v: {table: v.csv, marginals: masses%s}\n"
SINGLE = "  s: {table: s.csv, bands: [l60], marginals: z0%s}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            MINE.replace("z0", "z0, vine: {criterion: bic}"),
            "samples.a.vine has no effect on a sample of fuv, tir",
        ),
        (MINE + VINE % ", joint: {family: frank}", "samples.v.joint.family has no effect"),
        (MINE + VINE % ", families: [frank]", "use `vine.pairs` or `vine.families`"),
        (MINE + VINE % ", vine: {hold: [hi]}", "write it as the sample's `joint.hold`"),
        (MINE + VINE % ", vine: {predict: co}", "'co' is not one of"),
        (MINE + SINGLE % ", n0_scan: [1]", "samples.s.n0_scan has no effect"),
        (MINE + SINGLE % ", published: {tir: {source: rbgs}}", "'tir' is not one of"),
        (MINE + SINGLE % ", published: {l60: {source: rgbs}}", "did you mean 'rbgs'"),
        (MINE + "vine: {criterion: bic}", "top level: vine has no effect on any sample"),
        (MINE + SINGLE % "" + "given: mstar", "top level: given has no effect on any sample"),
        ("override: {gas: {bootstrap: 5}}", "override.gas.bootstrap has no effect"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_key_with_no_effect_is_refused(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


def test_a_top_level_key_goes_only_to_the_samples_that_it_affects(load):
    shared = "bootstrap: 7\ngiven: mstar\njoint: {family: frank, hold: [tir], evolve: true}\nvine: {criterion: bic}"
    pair, vine, single = load(MINE + VINE % "" + SINGLE % "" + shared).samples.values()
    assert (pair["bootstrap"], pair["joint"]["family"], pair["joint"]["hold"]) == (7, "frank", ["tir"])
    assert (vine["given"], vine["joint"]) == ("mstar", {"anchor": "auto", "priors": {}, "evolve": True})
    assert not ({"given", "vine"} & pair.keys() or "bootstrap" in vine or {"joint", "n0"} & single.keys())


@pytest.mark.parametrize(
    "path", ["results/mine/a/sample.ecsv", "link.ecsv", "data/../results/mine/b.csv", "disk/t"]
)
@pytest.mark.parametrize("key", ["table", "variant", "source", "mirror"])
def test_no_input_may_lie_among_the_results(tmp_path, monkeypatch, path, key):
    monkeypatch.chdir(tmp_path)
    for folder in ("results/mine", "data", "disk"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "results/mine/a").symlink_to(tmp_path / "disk")
    (tmp_path / "link.ecsv").symlink_to("results/mine/a/sample.ecsv")
    config = {"analysis": "mine", "samples": {"a": {"table": "data/t.csv"}}}
    load_analysis(config)
    change = {
        "table": {"samples": {"a": {"table": str(tmp_path / path)}}},
        "variant": {"variants": {"v": {"table": path}}},
        "source": {"sources": {"theirs": {"file": path}}},
        "mirror": {"mirror": path},
    }
    with pytest.raises(InputError, match="where a run deletes and rewrites files"):
        load_analysis(config | change[key])


def test_every_key_of_every_schema_has_a_description():
    def undescribed(node, place):
        if isinstance(node, dict):
            for key, own in node.get("properties", {}).items():
                # A key that only refers to a definition has that one's description.
                if isinstance(own, dict) and not own.keys() & {"description", "$ref"}:
                    yield f"{place}.{key}"
                yield from undescribed(own, f"{place}.{key}")
            for child in (node.get("additionalProperties"), node.get("items"), *node.get("anyOf", ())):
                yield from undescribed(child, place)

    assert [key for name in stage_names() for key in undescribed(schema(name), name)] == []
