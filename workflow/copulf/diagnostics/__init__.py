"""Whether a fit is acceptable, and how it moves with the assumptions."""
