import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from copulf.catalogs.archives import services
from copulf.catalogs.archives.connection import Connection
from copulf.catalogs.readers import read_catalogue
from support.archive import Archive


@pytest.fixture
def archive():
    with Archive() as running:
        yield running


@pytest.fixture
def galaxies():
    """More rows than VizieR's client asks for by default."""
    rng = np.random.default_rng(1)
    ra, dec = rng.uniform(10, 10.1, 120), rng.uniform(-0.05, 0.05, 120)
    return Table(
        {
            "Seq": np.arange(120),
            "RAJ2000": ra,
            "DEJ2000": dec,
            "S60": MaskedColumn(rng.uniform(0.2, 9, 120), mask=np.arange(120) % 9 == 0, unit="Jy"),
            "E(B-V)": rng.uniform(0, 0.1, 120),
            "Name": [f"A&B <{number}>" for number in range(120)],
        }
    )


@pytest.fixture
def obtain(tmp_path):
    """Fetches a source into `tmp_path` under the name `it`, and reads back what was stored."""

    def run(source, mirror=None, **parents):
        path = tmp_path / "it.fits"
        path.unlink(missing_ok=True)
        services.obtain(Connection("it", source, tmp_path, mirror), path, parents)
        return read_catalogue(path)

    return run
