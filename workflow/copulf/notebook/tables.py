"""A fit's results as an astropy Table, and as HTML."""

from html import escape
from typing import Any

import numpy as np
from astropy.table import Table, vstack

from copulf.core.errors import InputError
from copulf.fitting.result import Fit
from copulf.models.smooth.model import SmoothModel
from copulf.predictions.coverage import Coverage
from copulf.predictions.physical_results import smooth_relations
from copulf.reporting.names import printed_label, printed_value
from copulf.samples.sample import Sample

_MOST_SHOWN = 16


def relations_of(fit: Fit[SmoothModel], sample: Sample | None) -> dict[str, Any]:
    """Return the relations by the band that each predicts. With no sample they are those that were saved."""
    found = fit.saved_relations if sample is None else smooth_relations(Coverage(sample, fit, None))
    if not found:
        raise InputError("This smooth fit was saved without its results; give its `sample`.")
    return {band: own for band, own in found.items() if own and "median" in own}


def as_table(fit: Fit[Any], sample: Sample | None) -> Table:
    table = _percentiles(fit, sample) if fit.effective_parameters else _parameters(fit)
    table.meta = fit.summary() | {key: getattr(fit, key) for key in ("n_galaxies", "given", "simulated")}
    table.meta |= {"context": list(fit.model.context), "outliers": list(fit.outliers)}
    for column in table.itercols():
        column.format = ".4g" if column.dtype.kind == "f" else None
    return table


def _parameters(fit: Fit[Any]) -> Table:
    errors = fit.errors | fit.implied_errors
    rows = [
        (printed_label(each), printed_value(each, value), errors[each.label])
        for each, value in zip(fit.model.parameters, fit.model.values, strict=True)
        if each.label not in fit.pinned
    ]
    rows += [(label, value, errors[label]) for label, value in fit.model.implied.items()]
    return Table(rows=rows, names=("parameter", "value", "error"), dtype=(str, float, float))


def _percentiles(fit: Fit[SmoothModel], sample: Sample | None) -> Table:
    parts = []
    for band, own in relations_of(fit, sample).items():
        part = Table({key: np.array(own[key], float) for key in own if key not in ("given", "z")})
        part.add_columns([band, own["given"]], [0, 0], ["band", "given"])
        parts.append(part[np.isfinite(part["median"])])
    return vstack(parts)


def as_html(fit: Fit[Any]) -> str:
    heading = f"<p><b>{escape(str(fit.model))}</b>: {escape(', '.join(fit.context))}</p>"
    if fit.effective_parameters and fit.sample is None and not fit.saved_relations:
        return heading
    table = as_table(fit, fit.sample)
    if fit.effective_parameters:
        table = table[:: -(-len(table) // _MOST_SHOWN) or 1]
        heading += "<p>Some rows of <code>to_table()</code>:</p>"
    return heading + "\n".join(table.pformat(html=True, max_lines=-1, max_width=-1, tableid="fit"))


def saved_results(fit: Fit[Any]) -> dict[str, Any]:
    """Return what a saved fit needs, beside its parameters, to show its results without its sample."""
    if fit.effective_parameters and (fit.sample is not None or fit.saved_relations):
        return {"relations": relations_of(fit, fit.sample)}
    return {}
