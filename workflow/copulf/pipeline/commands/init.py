"""`copulf init`: a commented config, and a simulated catalogue for it to run on."""

from pathlib import Path

import numpy as np
import pandas as pd

from copulf.copulas.gaussian import Gaussian
from copulf.core.errors import InputError
from copulf.core.files import require_writable
from copulf.core.paths import WORKFLOW_ROOT
from copulf.marginals.literature import LITERATURE
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel
from copulf.predictions.survey import mock_catalogue
from copulf.samples.flux_limit import flux_limit
from copulf.samples.survey import Survey

CATALOGUE = "simulated_example.csv"
_TRUE_RHO = 0.8


def initialise(config: Path) -> list[Path]:
    catalogue = config.with_name(CATALOGUE)
    for path in (config, catalogue):
        if path.exists():
            raise InputError(f"{path} exists already, and was left as it is. Name another folder, or move it")
    require_writable(config.parent)
    config.parent.mkdir(parents=True, exist_ok=True)
    _example_catalogue().to_csv(catalogue, index=False, float_format="%.6g")
    config.write_bytes((WORKFLOW_ROOT / "config" / "template.yaml").read_bytes())
    return [config, catalogue]


def _example_catalogue() -> pd.DataFrame:
    """Return the survey that config/template.yaml describes."""
    marginals = {band: Marginal(LITERATURE["z0"][band], 0.1) for band in ("fuv", "tir")}
    fuv_at = {magnitude: flux_limit(magnitude, "ABmag", "1530 Angstrom") for magnitude in (0, 17, 19.9)}
    tir_at = {jansky: flux_limit(jansky, "Jy", "60 um", "iras_60") for jansky in (1, 0.6, 0.2)}
    cuts, depths = {"fuv": fuv_at[17], "tir": tir_at[0.6]}, {"fuv": fuv_at[19.9], "tir": tir_at[0.2]}
    model = CopulaModel.of(marginals, Gaussian((_TRUE_RHO,)))
    sample = mock_catalogue(model, Survey(2000, (0.002, 0.05), cuts, depths))
    fuv, tir = sample.bands.values()
    return pd.DataFrame(
        {
            "name": np.strings.add("SIM-", sample.id),
            "z": sample.z,
            "fuv_mag": np.where(fuv.is_limit, np.nan, -2.5 * (fuv.log_l - fuv_at[0](sample.z))),
            "s60": 10 ** (tir.log_l - tir_at[1](sample.z)),
            "s60_quality": np.where(tir.is_limit, "limit", "good"),
        }
    )
