"""Vines and samples for the tests."""

import numpy as np
import pyvinecopulib as pv
from astropy.table import Table, join

from copulf.copulas.families import make_copula
from copulf.copulas.vine import Structure, Vine, make_vine
from copulf.fitting.mocks import censor, draw_selected
from copulf.marginals.literature import LITERATURE
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Band, Sample
from support.exact_copulas import peer_copula

MASSES = {band: Marginal(form, 0.1) for band, form in LITERATURE["masses"].items()}
PAPER = {
    "order": ["h2", "mstar", "hi"],
    "pairs": {"h2,mstar": "bb8", "h2,hi": "frank", "mstar,hi": "student"},
}
GAS = CopulaModel.of(
    MASSES,
    make_vine(
        PAPER["order"],
        {
            "h2,mstar": make_copula("bb8", (6.0, 0.49)),
            "h2,hi": make_copula("frank", (8.8,)),
            "mstar,hi|h2": make_copula("student", (0.3, 5.0)),
        },
    ),
)
# The paper's BB8 pair has two parameters that a sample can hardly tell apart; here each one matters.
SHARP_PAIRS = {"h2,mstar": ("gumbel", (1.8,)), "h2,hi": ("frank", (8.8,)), "mstar,hi": ("gaussian", (0.3,))}
SHARP = CopulaModel.of(
    MASSES, make_vine(PAPER["order"], {k: make_copula(*v) for k, v in SHARP_PAIRS.items()})
)
_MIXED = [
    ("gumbel", (2.0,)),
    ("student", (0.6, 4.0)),
    ("clayton", (1.2,), 90),
    ("bb1", (0.5, 1.4), 180),
    ("frank", (3.0,)),
    ("joe", (1.4,), 270),
    ("gaussian", (0.3,)),
    ("bb7", (1.3, 0.4)),
    ("bb8", (2.0, 0.7)),
    ("gumbel", (1.2,), 180),
]


def mixed_model(dimension, kind="C"):
    """Bands a, b, c..., each with the HI mass function, joined by as many families as there are edges."""
    structure = Structure(tuple("abcdefg"[:dimension]), kind)
    copulas = [make_copula(*_MIXED[index % len(_MIXED)]) for index in range(len(structure.edges))]
    return CopulaModel.of(dict.fromkeys(structure.order, MASSES["hi"]), Vine(structure, tuple(copulas)))


def forms_of(model):
    return {band: marginal.form for band, marginal in model.marginals.items()}


def peer_vine(vine):
    """Its variables are numbered in the structure's order."""
    size = len(vine.structure.order)
    structure = (pv.CVineStructure if vine.structure.kind == "C" else pv.DVineStructure)(range(size, 0, -1))
    # The peer draws the variables in the opposite order, and so transposes each pair.
    turned = {90: 270, 270: 90}
    trees = [
        [
            peer_copula(type(copula)(copula.parameters, turned.get(copula.rotation, copula.rotation)))
            for edge, copula in reversed(vine.pairs.items())
            if len(edge.given) == tree
        ]
        for tree in range(size - 1)
    ]
    return pv.Vinecop.from_structure(structure=structure, pair_copulas=trees)


def sample_of(values, is_limit=None, cuts=None, depths=None, **fields):
    size = len(next(iter(values.values())))

    def column(entries, band, default):
        return np.broadcast_to((entries or {}).get(band, default), size).copy()

    bands = {
        band: Band(
            np.asarray(log_l, float),
            column(is_limit, band, False),
            column(cuts, band, np.nan),
            depth=column(depths, band, np.nan) if band in (depths or {}) else None,
            quantity="mass",
        )
        for band, log_l in values.items()
    }
    return Sample(np.arange(size).astype(str), np.full(size, 0.02), bands, simulated=True, **fields)


def survey(model, size, seed, cuts=None, depths=None, **fields):
    """A sample from the model, above the cuts, with values below the depths turned into upper limits."""
    template = sample_of(dict.fromkeys(model.bands, np.zeros(size)), None, cuts, depths, **fields)
    return censor(template, draw_selected(model, template, np.random.default_rng(seed))[1])


def columns_of(sample):
    patterns = {
        "log_l": "log_l_{}",
        "is_limit": "{}_is_limit",
        "cut": "log_l_{}_cut",
        "depth": "log_l_{}_depth",
    }
    columns = {
        p.format(name): getattr(band, key)
        for name, band in sample.bands.items()
        for key, p in patterns.items()
    }
    return {"id": sample.id, "z": sample.z} | {
        name: values for name, values in columns.items() if values is not None
    }


def read_xgass(shared):
    folder = shared / "catalogs" / "xgass"
    atomic = Table.read(folder / "xGASS_representative_sample.fits")["GASS", "lgMstar", "lgMHI", "HIsrc"]
    molecular = Table.read(folder / "xCOLDGASS_PubCat.fits")["ID", "LOGMH2", "LIM_LOGMH2", "FLAG_CO"]
    both = join(atomic, molecular, keys_left="GASS", keys_right="ID")
    no_co = np.asarray(both["FLAG_CO"] == 2)
    values = {
        "mstar": both["lgMstar"],
        "hi": both["lgMHI"],
        "h2": np.where(no_co, both["LIM_LOGMH2"], both["LOGMH2"]),
    }
    return sample_of(values, {"hi": np.asarray(both["HIsrc"] == 4), "h2": no_co}, name="xgass")
