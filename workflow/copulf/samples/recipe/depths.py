"""Detection limits for a catalogue that publishes them only for its non-detections."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from copulf.samples.sample import Band

_NEIGHBOURS = 9


def with_estimated_depth(band: Band, guide: Band) -> Band:
    """A detection takes the median limit of the non-detections nearest in `guide`, or its own value if lower."""
    known = np.flatnonzero(band.is_limit & guide.detected)
    if not len(known):
        return band
    known = known[np.argsort(guide.log_l[known])]
    width = min(_NEIGHBOURS, len(known))
    centres, limits = (
        np.median(sliding_window_view(each.log_l[known], width), axis=1) for each in (guide, band)
    )
    estimate = np.fmin(np.interp(guide.log_l, centres, limits), band.log_l)
    return replace(band, depth=np.where(band.is_limit, band.log_l, estimate))
