"""`copulf check` shows what it understood, and passes nothing that the run would refuse."""

import os
import subprocess
import sys

import pytest

from copulf.core.errors import InputError
from copulf.pipeline.commands.check import check
from copulf.pipeline.configuration.analysis import load_analysis


def checked(folder, **settings):
    (folder / "m.csv").write_text("z,ra,dec,m,w,g\n0.01,1,2,9,1,<8\n0.02,3,4,10,2,9\n0.04,5,6,10.5,4,9.5\n")
    bands = {
        "mstar": {"column": "m", "unit": "log Msun", "error": 0.1},
        "hi": {"column": "g", "unit": "log Msun"},
    }
    sample = {"file": str(folder / "m.csv"), "weight": "w", "bands": bands, **settings}
    (report,) = check(load_analysis({"analysis": "mine", "samples": {"s": sample}}))
    return [" ".join(line.split()) for line in report.splitlines()]


def test_it_shows_the_columns_and_their_ranges(tmp_path):
    assert set(checked(tmp_path)) >= {
        "redshift 0.01 0.02 0.04 z",
        "RA (deg) 1 3 5 ra, dec",
        "mstar (log Msun) 9 10 10.5 m, in log Msun",
        "mstar error (dex) 0.1 0.1 0.1 0.1",
        "hi upper limits 8 8 8",
        "weight 1 2 4 w",
    }


def test_it_refuses_a_given_band_with_limits(tmp_path):
    with pytest.raises(InputError, match="hi must be measured for every galaxy"):
        checked(tmp_path, given="hi")


def test_it_ends_quietly_on_a_closed_pipe(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [
        sys.executable,
        "-c",
        "from copulf.pipeline.cli import main; main()",
        "check",
        "-C",
        "analysis=paper",
    ]
    done = subprocess.run(command, cwd=tmp_path, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""
