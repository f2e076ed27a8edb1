"""A methods paragraph for a paper, written from what the run did, and the works that it rests on."""

from collections.abc import Iterator, Mapping, Sequence

from copulf import __version__
from copulf.core.errors import some_of
from copulf.core.settings import defaults, schema
from copulf.reporting.record import Record
from copulf.reporting.references import METHODS, short
from copulf.samples.sample import Sample
from copulf.samples.selection import ByField, Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut

_ESTIMATORS = {
    "vmax": "the 1/Vmax method",
    "swml": "stepwise maximum likelihood",
    "bivariate_swml": "bivariate stepwise maximum likelihood",
    "c_minus": "the C⁻ method",
}
_MOST_DESCRIBED = 12
_ACROSS_BINS = (
    "To test for evolution, we fitted one joint function to all of a sample's bins, with the density and each band's "
    "luminosity free at every redshift, and made a score test of a drift in its shape. Its variance is scaled to any "
    "scatter between fields."
)


class Methods:
    def __init__(
        self,
        records: Sequence[Record],
        catalogues: Mapping[str, Sequence[str]],
        binned: Mapping[str, Sequence[str]],
    ):
        """`catalogues` has the citations of each sample's sources, and `binned` the bins of each that was split."""
        self.citations = [citation for record in records for citation in catalogues.get(record.name, ())]
        wholes = {name: whole for whole, names in binned.items() for name in names}
        groups: dict[str, list[Record]] = {}
        for record in records:
            groups.setdefault(wholes.get(record.name, record.name), []).append(record)
        described = [
            _described(name, bins, catalogues.get(bins[0].name, ())) for name, bins in groups.items()
        ]
        if len(described) > _MOST_DESCRIBED:
            described[_MOST_DESCRIBED:] = [f"There are {len(described) - _MOST_DESCRIBED} more samples."]
        self.paragraph = " ".join([*described, *self._analysis(records), *[_ACROSS_BINS] * bool(binned)])

    def _cite(self, method: str) -> str:
        self.citations.append(METHODS[method])
        return f"({short(METHODS[method])})"

    def _analysis(self, records: Sequence[Record]) -> Iterator[str]:
        samples = [record.sample for record in records]
        for cosmology in dict.fromkeys(sample.cosmology for sample in samples):
            yield f"The cosmology is flat, with H0 = {cosmology.h0:g} km/s/Mpc and Ωm = {cosmology.omega_m:g}."
        yield (
            f"We used copulf {__version__}, whose likelihood is conditional on each galaxy's redshift and includes its "
            "upper limits and its chance of selection."
        )
        if any(
            fit.error_nodes > 1
            for record in records
            for fit in (*record.functions.values(), *record.smooth.values())
        ):
            yield "It is averaged over the measurement errors, which allows for Eddington bias."
        if any(sample.rival_odds is not None for sample in samples):
            yield (
                "Catalogues were matched by probability, from their position errors and the local density of sources, "
                "and the likelihood sums over the possible counterparts of each doubtful match."
            )
        if aside := sum(len(record.whole) - len(record.sample) for record in records):
            yield f"We set aside {aside} {'galaxy' if aside == 1 else 'galaxies'} that the rest could not explain."
        made = {
            key: None
            for record in records
            for band in record.result("marginals").get("bands", {}).values()
            for key in band["estimators"]
        }
        if listed := [f"{words} {self._cite(key)}" for key, words in _ESTIMATORS.items() if key in made]:
            summed = (
                f", with volumes summed over fields {self._cite('fields')}"
                if any(s.fields for s in samples)
                else ""
            )
            yield f"Binned functions are by {_joined(listed)}{summed}."
        if any(record.functions for record in records):
            yield f"Each selecting band's own function is a maximum-likelihood fit {self._cite('function')}."
        if any(record.smooth for record in records):
            yield (
                "Joint functions are penalised splines in the bands' normal scores, with the smoothing chosen by the "
                "evidence, and results are quoted only where the data constrain them."
            )
        yield from self._star_formation(records)
        for method, words, is_pair in (("copula", "copula", True), ("vine", "vine copula", False)):
            if n0 := sorted(
                {each.fit.n0 for r in records if r.is_pair == is_pair for each in r.distinct_fits}
            ):
                yield (
                    f"We also fitted {words} models {self._cite(method)}, with each marginal cut at a cumulative "
                    f"density of {_joined([f'{each:g}' for each in n0], 'or')} Mpc⁻³."
                )
        yield "Each model was tested against mock samples under the same selection, and is called rejected at p ≤ 0.05."

    def _star_formation(self, records: Sequence[Record]) -> Iterator[str]:
        sums = {}
        for record in records:
            if found := record.sfr_density or record.result("physical").get("sfr_function"):
                terms = (f"{a:.3g} {record.sample.symbol(band)}" for band, a in found["calibration"].items())
                is_default = found["calibration"] == defaults(schema("joint"))["sfr_per_luminosity"]
                sums[" + ".join(terms)] = f" {self._cite('sfr')}" if is_default else ""
        yield from (
            f"Star-formation rates are {terms}, in M☉/yr and L☉{cited}." for terms, cited in sums.items()
        )
        if any(record.result("history") for record in records):
            yield (
                "Their total densities extrapolate each band's function below its limit, and are compared with a "
                f"compilation {self._cite('history')} on Kroupa's IMF."
            )


def _joined(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]


def with_limits(*parts: Sample) -> str:
    """The end of a sentence about a sample, or about all of its bins."""
    counts = {name: sum(part.bands[name].is_limit.sum() for part in parts) for name in parts[0].bands}
    limits = [f"{count:,} in {parts[0].symbol(name)}" for name, count in counts.items() if count]
    return f", with upper limits for {_joined(limits)}" if limits else ""


def _described(name: str, bins: Sequence[Record], citations: Sequence[str]) -> str:
    parts = [record.whole for record in bins]
    sample, edges = parts[0], sorted({edge for record in bins for edge in record.z_range})
    origin = (
        " (simulated)" if sample.simulated else f" ({'; '.join(map(short, citations))})" * bool(citations)
    )
    area = f" over {float(f'{sample.area_deg2:.4g}'):,g} deg²" if sample.area_deg2 else ""
    area += f" in the fields {some_of(field.name for field in sample.fields)}" * bool(sample.fields)
    split = f" It is split at z = {_joined([f'{edge:g}' for edge in edges[1:-1]])}." if len(edges) > 2 else ""
    return (
        f"The sample {name}{origin} has {sum(map(len, parts)):,} galaxies at z = {edges[0]:.3g} to {edges[-1]:.3g}"
        f"{area}, {_selected(sample)}{with_limits(*parts)}.{split}"
    )


def _selected(sample: Sample) -> str:
    selection = sample.selection
    if sample.given:
        return f"chosen on {sample.symbol(sample.given)}"
    if not (names := [sample.symbol(name) for name in sample.selecting_bands]):
        return "taken as a fair draw"
    match selection:
        case FollowingCut():
            band, followed = (sample.symbol(name) for name in (selection.band, selection.follows))
            return f"above a limit in {band} that depends on {followed}"
        case ByField():
            return f"selected in {_joined(names)} by each field's own rule"
    limit = "a completeness curve" if isinstance(selection, Completeness) else "a cut"
    is_either = getattr(selection, "rule", selection) is Cuts.EITHER
    return f"selected by {limit} in {_joined(names, 'or' if is_either else 'and')}"
