"""From a recipe and its catalogues to a sample."""

from copulf.samples.recipe.build import build_sample

__all__ = ["build_sample"]
