"""An example of every key of every schema.

Each entry ends with the settings that it starts from, and with changes to them by their dotted paths. A change must
alter the result, unless it is `Refused`. Settings that a `confirm` is tried on are refused without it.
"""

from support.changes import Refused, changed

FIRST = {"id": [1, 2, 3], "z": [0.1, 0.2, 0.3], "s": [1.0, 2, 4], "ra": [1.0, 2, 3], "dec": [0.0] * 3}
FIRST |= {"k": [0.1, 0.15, 0.4], "d": [400.0, 900, 1500], "cz": [3e4, 5e4, 9e4], "n": [2, 1, 3]}
FIRST |= {"pdf": [[1.0, 2, 1]] * 3, "flat": [[1.0, 1, 1]] * 3}
SECOND = {"id": [1, 2], "ra": [1.0, 2], "dec": [0.0, 0.0008], "t": [1.0, 2], "d2": [0.0002, 0.0]}
CATALOGUES = {"a": FIRST, "b": SECOND, "c": FIRST | {"z": [0.4] * 3}, "e": SECOND | {"t": [3.0, 4]}}
CATALOGUES["curve"] = {"x": [0.01, 2000], "y": [1.0, 3], "w": [0.02, 1000]}
CATALOGUES["other_curve"] = {"x": [0.01, 2000], "y": [2.0, 3]}

_X = {"column": "s", "unit": "mJy", "wavelength": "60 um"}
_Y = {"column": "k", "unit": "mJy", "wavelength": "90 um"}
_ONE = {"file": "both.fits", "hdu": 1, "bands": {"x": _X | {"cut": 0.5}, "y": _Y}}
_JOINED = {
    "catalogues": {"a": {"source": "a"}, "b": {"file": "both.fits", "hdu": 3, "join": {"within_arcsec": 5}}},
    "bands": {"x": _X, "y": _X | {"column": "t", "depth": 0.5, "if_missing": "limit"}},
}
_CURVE = {"file": "both.fits", "hdu": 5}
_AKARI = _X | {"wavelength": "90 um", "formula": "akari_two_band", "error": "k", "cut": 0.5}
_COLOURS = {"s140": "n", "s60": "s / 2", "s100": "1.1 * s", "s140_good_if": "k > 0.1"}
_RANGE = {"z_range": [0.05, 0.5]}

RECIPES = [
    (
        _ONE,
        {
            "file": "shifted.fits",
            "hdu": 2,
            "format": Refused("votable"),
            "id": "n",
            "redshift": "k",
            "velocity": "cz",
        }
        | {"units": Refused({"s": "Jy"}), "blank": {"z": 0.2}, "distance": "d"}
        | {
            "redshift_error": 0.01,
            "position": ["k", "k"],
            "weight": "k",
            "where": "k > 0.1",
            "exclude": "k > 0.1",
        }
        | {
            "flags": {"f": "k > 0.1"},
            "carry": {"c": "k"},
            "z_range": [0, 0.25],
            "redshift_bins": [0, 0.15, 0.25],
        }
        | {
            "area_deg2": 1,
            "cosmology.h0": 60,
            "cosmology.omega_m": 0.2,
            "outliers": "keep",
            "notes": "A note.",
        }
        | {"simulated": True, "paper_rho": [0.9, 0.1], "fields": {"f": {}}, "variants": {"v": {"id": "n"}}}
        | {"selection": "both", "bands.x.column": "n", "bands.x.unit": "Jy", "bands.x.label": "X"}
        | {
            "bands.x.wavelength": "70 um",
            "bands.x.spectral_index": 1,
            "bands.x.error": "k",
            "bands.x.scale": 2,
        }
        | {
            "bands.x.divide_by": 2,
            "bands.x.cut": 1.5,
            "bands.x.distance_power": 1,
            "bands.x.selects_if": "k > 0.1",
        }
        | {"bands.x.selects_below_z": 0.25, "bands.x.depth": 0.2, "bands.x.covered_if": "k > 0.1"}
        | {"bands.x.limit_if": "k > 0.3", "bands.x.sentinel": 2, "bands.x.formula": "iras_60"}
        | {"bands.y.completeness": [[0.1, 0.5], [0.3, 1]], "bands.y.signed": Refused(True)},
    ),
    (changed(_ONE, {"file": None, "hdu": None, "source": "a"}), {"source": "c"}),
    ({"table": "standard.csv"}, {"table": "other_standard.csv", "bands.hi.signed": True}),
    (changed(_ONE, {"weight": "9999 * k / k"}), {"confirm": "values"}),
    (changed(_ONE, {"bands.x.formula": "mips_15"}), {"bands.x.confirm": "formula"}),
    (changed(_ONE, {"bands.x.spectral_index": 1}), {"bands.x.rest_wavelength": "70 um"}),
    (changed(_ONE, {"bands.y.unit": "mag", "bands.y.ab_offset": 18}), {"bands.y.ab_offset": 19}),
    (changed(_ONE, {"bands.y.unit": "mag", "bands.y.zero_point": "1 mJy"}), {"bands.y.zero_point": "2 mJy"}),
    (
        changed(_ONE, {"bands.y.limit_if": "k > 0.3", "blank": {"n": 1}}),
        {"bands.y.limit": 0.5, "bands.y.depth_follows": "x"},
    ),
    (changed(_ONE, {"blank": {"k": 0.4}, "bands.y.if_missing": "drop"}), {"bands.y.if_missing": "keep"}),
    (
        changed(_ONE, {"bands.x.error": "k", "bands.y.error": 0.01, "bands.x.min_snr": 3}),
        {"error_correlations": {"x,y": 0.5}, "bands.x.min_snr": 5, "bands.x.noise": "k / 2"},
    ),
    (
        changed(_ONE, {"bands.x.error": {"p16": "0.9 * s", "p84": "1.1 * s"}}),
        {"bands.x.error.p16": "0.8 * s", "bands.x.error.p84": "1.2 * s"},
    ),
    (
        changed(_ONE, {"bands.x.extinction": {"ebv": 0.1, "per_ebv": 1}}),
        {
            f"bands.x.extinction.{key}": value
            for key, value in {"ebv": "k", "per_ebv": 2, "already_in": "s"}.items()
        },
    ),
    (
        changed(
            _ONE,
            {
                "bands.w": _Y | {"column": "n"},
                "bands.x.cut": {"follows": "y", "points": [[0.1, 0.2], [9, 0.5]]},
            },
        ),
        {"bands.x.cut.follows": "w", "bands.x.cut.points": [[0.1, 0.1], [9, 0.5]]},
    ),
    (
        changed(_ONE, {"bands.x.cut": None, "bands.x.area_curve": _CURVE | {"columns": ["x", "y"]}}),
        {"bands.x.area_curve.hdu": 6, "bands.x.area_curve.columns": ["w", "y"]}
        | {"bands.x.area_curve.file": "shifted.fits", "bands.x.area_curve.format": Refused("votable")},
    ),
    (
        changed(
            _ONE, {"bands.x.cut": None, "bands.x.area_curve": {"source": "curve", "columns": ["x", "y"]}}
        ),
        {"bands.x.area_curve.source": "other_curve"},
    ),
    (
        changed(_ONE, {"columns.c": _CURVE | {"x": "x", "y": "y", "at": "z"}, "carry": {"c": "c"}}),
        {"columns.c.file": "shifted.fits", "columns.c.hdu": 6, "columns.c.format": Refused("votable")}
        | {"columns.c.x": "w", "columns.c.y": "w", "columns.c.at": "d"},
    ),
    (
        changed(_ONE, {"columns.c": {"source": "curve", "x": "x", "y": "y", "at": "z"}, "carry": {"c": "c"}}),
        {"columns.c.source": "other_curve"},
    ),
    (
        changed(_ONE, {"footprints.f.file": "near.fits", "where": "inside f"}),
        {"footprints.f.file": "wide.fits"},
    ),
    (changed(_ONE, {"footprints.f.source": "near", "where": "inside f"}), {"footprints.f.source": "wide"}),
    (
        changed(_ONE, {"distance": {"column": "d"}}),
        {
            "distance.column": "cz / 70",
            "distance.unit": "kpc",
            "distance.kind": "comoving",
            "distance.h0": 100,
        }
        | {"distance_error": 1},
    ),
    (
        changed(_ONE, _RANGE | {"redshift_error": {"p16": "z - 0.01", "p84": "z + 0.01"}}),
        {"redshift_error.p16": "z - 0.02", "redshift_error.p84": "z + 0.02", "spectroscopic_if": "k > 0.1"},
    ),
    (
        changed(_ONE, {"redshift_error": 0.01, "redshift_failures": {"share": 0.1, **_RANGE}}),
        {"redshift_failures.share": 0.2, "redshift_failures.z_range": [0, 1]},
    ),
    (
        changed(_ONE, {"redshift_pdf": {"z": [0, 0.5], "density": "pdf"}}),
        {"redshift_pdf.z": [0, 0.6], "redshift_pdf.density": "flat", "redshift_pdf.prior": "pdf"},
    ),
    (
        changed(_ONE, {"bands.x": _AKARI | {"akari": _COLOURS}}),
        {
            f"bands.x.akari.{key}": value
            for key, value in (
                {"s140": "s", "s140_good_if": "k > 0.3", "s140_error": "k", "s60": "s / 3", "s100": "2 * s"}
                | {"s100_good_if": "k > 0.3", "s60_cut": 0.4, "one_colour": True}
            ).items()
        },
    ),
    (
        _JOINED,
        {"catalogues.a.source": "c", "catalogues.b.file": "shifted.fits", "catalogues.b.hdu": 4}
        | {"catalogues.b.format": Refused("votable"), "catalogues.b.position": ["ra", "d2"]}
        | {
            "catalogues.b.where": "t > 1",
            "catalogues.b.join.within_arcsec": 1,
            "catalogues.b.join.keep": "matched",
        }
        | {"catalogues.b.join.to": Refused("none"), "catalogues.b.position_error": Refused(1)},
    ),
    (changed(_JOINED, {"catalogues.b.join": {"id": "id"}}), {"catalogues.b.join.id": ["n", "id"]}),
    (changed(_JOINED, {"catalogues.b.join": {"nearest_arcsec": 5}}), {"catalogues.b.join.nearest_arcsec": 1}),
    (
        changed(_JOINED, {"catalogues.b.join": {"id": ["k", "id"]}}),
        {"catalogues.b.join.confirm": "few_matches"},
    ),
    (
        changed(_JOINED, {"catalogues.a.position_error": 1, "catalogues.b.position_error": 1}),
        {"catalogues.b.position_error": 2, "catalogues.b.diameter": 60, "catalogues.b.join.missed": 0.1}
        | {"catalogues.b.join.brightness": Refused("none"), "catalogues.b.join.density_within_arcsec": 60},
    ),
]

_SKY = {"survey": "iras_galex", "marginals": "z0", "rho": 0.9, "z_range": [0.002, 0.05], "area_deg2": 30}
_PAIRS = {pair: {"family": "gaussian", "parameters": [0.5]} for pair in ("h2,mstar", "h2,hi", "mstar,hi|h2")}
_GAS = {"survey": "gas", "marginals": "masses", "z_range": [0.01, 0.05], "area_deg2": 3}
_GAS["vine"] = {"order": ["h2", "mstar", "hi"], "pairs": _PAIRS}
SIMULATIONS = [
    (
        {"simulation": _SKY},
        {
            f"simulation.{key}": value
            for key, value in (
                {
                    "survey": "akari_galex",
                    "marginals": "z0.7",
                    "n0": 0.3,
                    "rho": 0.5,
                    "z_range": [0.002, 0.04],
                }
                | {"area_deg2": 20, "overdensity": 2, "flux_error": 2, "flux_noise": 0.1, "agn": 1}
                | {"lost_fraction": 0.5, "position_error": 2, "vine": Refused(_GAS["vine"])}
            ).items()
        }
        | {"seed": 1},
    ),
    (
        {"simulation": _GAS},
        {"simulation.vine.kind": Refused("D"), "simulation.vine.order": Refused(["hi", "mstar", "h2"])}
        | {"simulation.vine.pairs": _PAIRS | {"h2,hi": {"family": "frank", "parameters": [3]}}}
        | {f"simulation.{key}": Refused(0.5) for key in ("rho", "flux_error", "position_error")},
    ),
]

_SCHECHTER = {"form": "schechter", "log_l_star": 10, "log_phi_star": -2}
_DOUBLE = _SCHECHTER | {"form": "double_schechter", "log_l_star2": 9, "log_phi_star2": -2}
_FORMS = [
    (_SCHECHTER | {"slope": -1.2}, {"slope": -1.1, "log_l_star": 9, "log_phi_star": -3, "sigma": Refused(1)}),
    (_SCHECHTER | {"alpha": 1.2}, {"alpha": 1.1, "form": "saunders"}),
    (_SCHECHTER | {"form": "saunders", "alpha": 1.2, "sigma": 0.7}, {"sigma": 0.6}),
    (_SCHECHTER | {"form": "double_power_law", "alpha": 1.2, "beta": 3}, {"beta": 2.5}),
    (_DOUBLE | {"slope": -0.5, "slope2": -1.4}, {"slope2": -1.5, "log_l_star2": 8, "log_phi_star2": -3}),
    (_DOUBLE | {"alpha": 0.5, "alpha2": 1.4}, {"alpha2": 1.5}),
    ({"form": "double_schechter"}, {"knees": 2}),
    ({"form": "own.py:phi", "start": {"knee": 9}}, {"start": {"knee": 10}}),
]
FORMS = [
    (
        {"bands": ["x"], "marginals": {"x": form}},
        {f"marginals.x.{key}": value for key, value in changes.items()},
    )
    for form, changes in _FORMS
]

_QUICK = {"goodness_replicates": 19}
_PAIR = _QUICK | {"marginals": "z0", "bootstrap": 0, "n0_scan": []}
_ORDER, _GAUSSIAN = ["h2", "mstar", "hi"], ["gaussian"]
_VINE = _QUICK | {"marginals": "masses", "vine": {"order": _ORDER, "families": _GAUSSIAN}}
_STATED = {"h2,hi": {"family": "clayton"}}
_ASKED = {"of": "tir", "at": {"fuv": 9.8}, "published": {"curve": "fuv", "citation": "A 2000"}}
STEPS = [
    (
        ("pair", "fit"),
        _PAIR,
        {"bootstrap": 20, "n0_scan": [0.3], "n0": 0.3, "goodness_replicates": 29, "ignore_errors": True}
        | {"marginals": "z0.7"},
    ),
    (
        ("pair", "joint"),
        _PAIR | {"joint": {"family": "clayton", "hold": ["fuv"]}, "ignore_errors": True},
        {"joint.family": "frank", "joint.rotation": 180, "joint.hold": ["tir"], "joint.evolve": True}
        | {"joint.priors": {"tir.alpha": 0.01}},
    ),
    (("pair", "joint"), _PAIR | {"ignore_errors": True}, {"joint.anchor": "literature"}),
    (
        ("pair", "rank_families"),
        _PAIR | {"families": _GAUSSIAN, "joint": {"hold": ["fuv", "tir"]}},
        {"families": ["frank"]},
    ),
    (
        ("pair", "smooth"),
        _QUICK | {"ignore_errors": True, "evolve": False, "relations": [], "marginals": "z0"},
        {"sfr_per_luminosity": {"tir": 1e-10}},
    ),
    (
        ("masses", "functions"),
        _QUICK | {"relations": [{"y": "hi", "x": "mstar"}], "marginals": "masses", "evolve": False},
        {"relations.0.y": "h2", "relations.0.x": "h2", "relations.0.bend": True, "relations.0.pivot": 10.3}
        | {"evolve": True},
    ),
    (
        ("pair", "marginals"),
        {"published": {"tir": {"source": "rbgs"}}},
        {"nonparametric.bin_width": 0.5, "nonparametric.replicates": 30}
        | {"published.tir.source": "pscz", "published.tir.h0": 100},
    ),
    (
        ("pair", "sample_posterior"),
        _PAIR | {"joint": {"hold": ["fuv", "tir"]}},
        {"posterior_max_steps": Refused(100)},
    ),
    (("pair", "evolution"), _PAIR | {"joint": {"hold": ["fuv", "tir"]}}, {"evolution_test": False}),
    (("pair", "report_sample"), {"compare_columns": ["a", "b"]}, {"compare_columns": ["b", "a"]}),
    (
        ("pair", "quantity"),
        {"quantities": {"q": _ASKED}},
        {
            f"quantities.q.{key}": value
            for key, value in (
                {"of": "tir - fuv", "at": {"fuv": 10}, "z": 0.02, "label": "Q", "show": "mean"}
                | {"published.curve": "fuv + 1", "published.citation": "B 2001"}
            ).items()
        },
    ),
    (("pair", "quantity"), {"quantities": {"q": {"function": "tir"}}}, {"quantities.q.function": "fuv"}),
    (
        ("pair", "quantity"),
        {"quantities": {"q": {"correlate": ["fuv", "tir"]}}},
        {"quantities.q.correlate": ["fuv", "tir - fuv"]},
    ),
    (
        ("masses", "fit"),
        changed(_VINE, {"vine.pairs": _STATED}),
        {"vine.order": ["hi", "mstar", "h2"], "vine.families": ["frank"]}
        | {"vine.pairs.h2,hi.family": "frank", "vine.pairs.h2,hi.rotation": 180},
    ),
    (("masses", "fit"), _VINE, {"vine.kind": "D", "given": "mstar"}),
    (
        ("masses", "fit"),
        changed(_VINE, {"vine.families": ["gaussian", "student", "bb1"]}),
        {"vine.criterion": "bic"},
    ),
    (
        ("masses", "fit"),
        changed(_VINE, {"vine.compare.c": {"order": _ORDER, "families": _GAUSSIAN, "pairs": _STATED}}),
        {"vine.compare.c.order": ["hi", "mstar", "h2"], "vine.compare.c.families": ["frank"]}
        | {"vine.compare.c.pairs.h2,hi.family": "frank", "vine.compare.c.pairs.h2,hi.rotation": 180},
    ),
    (("masses", "fit"), changed(_VINE, {"vine.compare.c": _VINE["vine"]}), {"vine.compare.c.kind": "D"}),
    (
        ("masses", "predict"),
        _VINE | {"joint": {"hold": _ORDER}},
        {"vine.helium.hi": 1.0, "vine.helium.h2": 1.36, "vine.predict": "hi"},
    ),
]

_SAMPLES = {"analysis": "mine", "samples": {"a": {"table": "a.csv"}}}
CONFIGS = [
    (
        _SAMPLES,
        {"analysis": "other", "mirror": "copies", "samples.a.table": "b.csv", "override.a.id": "name"}
        | {"sources.rbgs.file": "mine.txt"},
    )
]

_CONE, _SPLIT = {"ra": 2, "dec": 0, "radius_deg": 3}, {"column": "n", "from": 0, "to": 4, "parts": 2}
_COLUMNS = {
    "z": {"names": ["z"]},
    "v": {"names": ["s"], "unit": "mJy"},
    "ra": {"sexagesimal": ["n", "n", "n"]},
}
SOURCES = [
    (
        "tap",
        {"split": _SPLIT},
        {
            "service": Refused("vizier"),
            "id": "other",
            "where": "n > 1",
            "rows": Refused(7),
            "url": Refused("/absent"),
        }
        | {"split.column": "id", "split.from": 2, "split.to": 6, "split.parts": 3, "order": Refused(3)},
    ),
    ("outage", {}, {"retries": 1, "retry_wait": 0.01, "timeout": 7}),
    ("xmatch", {"around": {"parent": 5}}, {"around": {"parent": 9}, "chunk_rows": 1, "rows": Refused(3)}),
    (
        "mast",
        {"cone": _CONE},
        {"cone.ra": 1, "cone.dec": 1, "cone.radius_deg": 20, "where": Refused("n > 1")},
    ),
    ("moc", {"order": 5}, {"order": 3, "sky_fraction": Refused([0.9, 1])}),
    (
        "file",
        {"hdu": 1, "columns": _COLUMNS},
        {
            "sha256": Refused("0" * 64),
            "saved_as": "x/y.fits",
            "file": "shifted.fits",
            "hdu": 2,
            "citation": "A 2000",
        }
        | {
            "format": Refused("votable"),
            "columns.v.names": ["k"],
            "columns.v.unit": "Jy",
            "columns.v.nulls": [2],
        }
        | {"columns.v.above": 1, "columns.v.below": 3, "columns.ra.sexagesimal": ["n", "id", "n"]}
        | {"columns.v.text": Refused(True), "id": Refused("table")},
    ),
]
