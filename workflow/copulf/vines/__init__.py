"""Vine copulas: three or more quantities, with upper limits and selection."""
