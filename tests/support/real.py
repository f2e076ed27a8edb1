"""The real samples of the `populations` analysis, and the 3D-HST files as plain columns."""

from functools import cache

import numpy as np
from astropy.table import Table, vstack

from copulf.core.settings import merge
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.recipe.build import build_with_variants

ANALYSIS = load_analysis({"analysis": "populations"})
SFR_PER_LUMINOSITY = {"fuv": 1.71e-10, "tir": 1.49e-10}
DEEP_AREA_DEG2 = 0.1444


def build_population(shared, name, **changes):
    """Build a sample from its shipped recipe, with any changes to that."""
    files = {key: source["saved_as"] for key, source in ANALYSIS.sources.items() if "saved_as" in source}
    paths = {key: shared / "catalogs" / file for key, file in files.items()}
    return build_with_variants(merge(ANALYSIS.settings(name, "recipe"), changes), paths, ANALYSIS.sources)[0]


@cache
def forced_photometry(shared):
    """Read every 3D-HST galaxy without copulf. Its SFRs are of the 24 µm flux as measured, even if that is negative."""
    tables = []
    for field, stem in ("goods_s", "GOODSS"), ("goods_n", "GOODSN"), ("uds", "UDS"):
        table, masses = (
            Table.read(shared / f"catalogs/3dhst/{stem}_td_new.{suffix}", format="ascii.commented_header")
            for suffix in ("dat", "fout")
        )
        assert (table["phot_id"] == masses["id"]).all()
        table["field"], table["mstar"] = [field] * len(table), masses["lmass"]
        table["id"] = [f"{field}:{number}" for number in table["phot_id"]]
        tables.append(table["id", "field", "mstar", "z_best", "uvj", "L_1600", "f24tot"])
    table = vstack(tables)
    table.rename_column("z_best", "z")
    per_mjy = np.interp(table["z"], *np.loadtxt(shared / "catalogs/3dhst/Wuyts08_conversion.txt").T[:2])
    table["hidden"] = SFR_PER_LUMINOSITY["tir"] * 1.07 * per_mjy * 0.3631e-3 * table["f24tot"]
    table["sfr"] = table["hidden"] + SFR_PER_LUMINOSITY["fuv"] * table["L_1600"]
    table["is_observed"] = np.isfinite(table["sfr"]) & (table["L_1600"] > 0)
    return table
