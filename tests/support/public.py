"""The real samples of the `public` analysis."""

from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.recipe.build import build_with_variants

ANALYSIS = load_analysis({"analysis": "public"})


def build_public(shared, name):
    """The sample and its variants."""
    files = {key: source["saved_as"] for key, source in ANALYSIS.sources.items() if "saved_as" in source}
    paths = {key: shared / "catalogs" / file for key, file in files.items()}
    return build_with_variants(ANALYSIS.settings(name, "recipe"), paths, ANALYSIS.sources)
