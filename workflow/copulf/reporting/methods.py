"""A methods paragraph for a paper, written from what the run did, and the works that it rests on."""

from collections.abc import Iterator, Mapping, Sequence

from copulf import __version__
from copulf.errors import some_of
from copulf.pipeline.configuration.schema import defaults, schema
from copulf.reporting.conventions import quantity_name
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


class Methods:
    def __init__(self, records: Sequence[Record], catalogues: Mapping[str, Sequence[str]]):
        """`catalogues` has the citations of each sample's sources."""
        self.citations = [citation for record in records for citation in catalogues.get(record.name, ())]
        described = [
            _described(record, catalogues.get(record.name, ())) for record in records[:_MOST_DESCRIBED]
        ]
        described += [f"There are {len(records) - _MOST_DESCRIBED} more samples."] * (
            len(records) > _MOST_DESCRIBED
        )
        self.paragraph = " ".join([*described, *self._analysis(records)])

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
                terms = (
                    f"{a:.3g} {quantity_name(record.sample, band)}"
                    for band, a in found["calibration"].items()
                )
                is_default = found["calibration"] == defaults(schema("joint"))["sfr_per_luminosity"]
                sums[" + ".join(terms)] = f" {self._cite('sfr')}" if is_default else ""
        yield from (
            f"Star-formation rates are {terms}, in M☉/yr and L☉{cited}." for terms, cited in sums.items()
        )


def _joined(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else items[0]


def _described(record: Record, citations: Sequence[str]) -> str:
    sample, (low, high) = record.whole, record.z_range
    origin = (
        " (simulated)" if sample.simulated else f" ({'; '.join(map(short, citations))})" * bool(citations)
    )
    area = f" over {sample.area_deg2:.4g} deg²" if sample.area_deg2 else ""
    area += f" in the fields {some_of(field.name for field in sample.fields)}" * bool(sample.fields)
    limits = [
        f"{band.is_limit.sum():,} in {quantity_name(sample, name)}"
        for name, band in sample.bands.items()
        if band.is_limit.any()
    ]
    with_limits = f", with upper limits for {_joined(limits)}" if limits else ""
    return (
        f"The sample {sample.name}{origin} has {len(sample):,} galaxies at z = {low:.3g} to {high:.3g}{area}, "
        f"{_selected(sample)}{with_limits}."
    )


def _selected(sample: Sample) -> str:
    selection = sample.selection
    if sample.given:
        return f"chosen on {quantity_name(sample, sample.given)}"
    if not (names := [quantity_name(sample, name) for name in sample.selecting_bands]):
        return "taken as a fair draw"
    match selection:
        case FollowingCut():
            band, followed = (quantity_name(sample, name) for name in (selection.band, selection.follows))
            return f"above a limit in {band} that depends on {followed}"
        case ByField():
            return f"selected in {_joined(names)} by each field's own rule"
    limit = "a completeness curve" if isinstance(selection, Completeness) else "a cut"
    is_either = getattr(selection, "rule", selection) is Cuts.EITHER
    return f"selected by {limit} in {_joined(names, 'or' if is_either else 'and')}"
