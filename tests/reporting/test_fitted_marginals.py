"""What the summary and figures say when the marginals were fitted, and never cut."""

import numpy as np
import pandas as pd
import pytest

from copulf.figures.floor import draw_floor
from copulf.figures.physical import draw_ratios
from copulf.figures.redshift import draw_rho
from copulf.figures.style import symbol
from copulf.reporting.record import Record
from copulf.reporting.verdicts import caveats, verdicts
from support.projects import copulf

CONFIG = """\
analysis: mine
samples:
  plain: {table: plain.csv, bootstrap: 0, marginals: {a: {form: log_normal}, b: {form: log_normal}}}
"""


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    draws = np.random.default_rng(0).multivariate_normal([9, 10], [[0.2, 0.1], [0.1, 0.2]], 200)
    columns = {"id": range(200), "z": 0.1}
    for name, log_l in zip("ab", draws.T, strict=True):
        columns |= {f"log_l_{name}": log_l, f"{name}_is_limit": False, f"log_l_{name}_cut": np.nan}
    pd.DataFrame(columns).to_csv(folder / "plain.csv", index=False)
    (folder / "copulf.yaml").write_text(CONFIG)
    results = [
        folder / f"results/mine/plain/{stem}.json" for stem in ("blf", "joint", "physical", "marginals")
    ]
    copulf(folder, "run", *(path.relative_to(folder) for path in results), "--cores", "1")
    return Record.gather([results[0].with_name("sample.fits")], results)[0]


def test_the_summary_claims_no_floor_and_no_density(record):
    text = " ".join([*caveats(record), *(verdict.answer for verdict in verdicts(record))])
    assert "depends on the floor" not in text and "log_phi_star" not in text
    assert "are not measured" in text
    figure = draw_floor(record.sample, record.result("blf"))
    assert "No marginal is cut" in figure.texts[-1].get_text()


def test_fitted_marginals_are_not_called_given(record):
    ratios = draw_ratios(record.sample, *map(record.result, ("blf", "joint", "physical")))
    for figure in (ratios, draw_rho("mine", [record])):
        assert figure.axes[0].get_legend_handles_labels()[1][0] == "fitted marginals"


def test_one_sample_is_drawn_at_one_redshift(record):
    (axes,) = draw_rho("mine", [record]).axes
    drawn = [points[0].get_xdata()[0] for points in axes.containers]
    assert np.ptp(drawn) < 0.1 * np.ptp(axes.get_xlim())


def test_usual_band_names_get_their_usual_symbols():
    assert [symbol(name)[11:-2] for name in ("l60", "l12", "lya", "halpha")] == [
        "60",
        "12",
        "lya",
        r"H\alpha",
    ]
