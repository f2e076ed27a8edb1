"""A user's files are judged by their content, and their config is read as they wrote it."""

import json
import os
import shutil

import pytest
from astropy.table import Table

from copulf import read_sample
from support.projects import write_eight_columns

CONFIG = """\
analysis: 2025_1
notes: see </script><b>
sources: {own: {file: data/b.csv}}
samples:
  2024_01: {table: data/a.csv, marginals: z0, area_deg2: 1e3}
  listed: {source: own, marginals: masses, bands: {mstar: {column: log_l_fuv, unit: log Msun}}}
"""
EXPORTS = ["results/2025_1/2024_01/sample.ecsv", "results/2025_1/listed/sample.ecsv"]
ARGUMENTS = [*EXPORTS, "--configfile", "mine.yaml", "--config", "z_range=[1e-4,5]"]


@pytest.fixture(scope="module")
def built(tmp_path_factory, snakemake):
    folder = tmp_path_factory.mktemp("project")
    (folder / "data").mkdir()
    for name in "ab":
        write_eight_columns(folder / f"data/{name}.csv", n=40)
    (folder / "mine.yaml").write_text(CONFIG)
    snakemake(folder, *ARGUMENTS)
    return folder


@pytest.fixture
def copy(built, tmp_path):
    return shutil.copytree(built, tmp_path / "elsewhere")


def test_names_and_numbers_are_as_written(built):
    sample = read_sample(built / EXPORTS[0])
    assert (sample.name, sample.area_deg2, sample.z_range) == ("2024_01", 1000, (1e-4, 5))


def test_a_copy_with_new_dates_reruns_nothing_however_large_its_files(copy, snakemake):
    for path in copy.glob("data/*"):
        path.touch()
    assert "Nothing to be done" in snakemake(copy, *ARGUMENTS, "--max-checksum-file-size", "1").stdout


@pytest.mark.slow
def test_a_corrected_file_with_an_older_date_is_read_again(copy, snakemake):
    for path in copy.glob("data/*"):
        write_eight_columns(path, n=30)
        os.utime(path, (1e9, 1e9))
    snakemake(copy, *ARGUMENTS)
    assert [len(Table.read(copy / path)) for path in EXPORTS] == [30, 30]
    assert "Nothing to be done" in snakemake(copy, *ARGUMENTS).stdout


def test_an_edit_is_seen_without_snakemakes_records(copy, snakemake):
    shutil.rmtree(copy / ".snakemake")
    write_eight_columns(copy / "data/a.csv", n=30)
    planned = snakemake(copy, *ARGUMENTS, "--dry-run").stdout
    assert [f"sample={name}" in planned for name in ("2024_01", "listed")] == [True, False]


def test_a_note_cannot_end_a_script_of_the_report(built):
    """Snakemake copies the params that it recorded into the report."""
    records = [json.loads(path.read_text()) for path in (built / ".snakemake/metadata").iterdir()]
    params = json.dumps([record["params"] for record in records])
    assert "/script>" in params
    assert "</script>" not in params
    assert read_sample(built / EXPORTS[0]).notes[0] == "see </script><b>"


def test_results_that_cannot_be_written_are_named(copy, snakemake):
    shutil.rmtree(copy / "results")
    (copy / "results").write_text("a file, in which even root can make no folder")
    done = snakemake(copy, *ARGUMENTS, check=False)
    assert f"Nothing can be written in the folder {copy / 'results'}" in done.stdout
    assert "Traceback" not in done.stdout
