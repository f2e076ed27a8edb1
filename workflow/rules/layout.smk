# What a sample gets, by its number of bands. A rule with outputs from here is written once, in a loop over the shapes.
from copulf.pipeline.configuration.effects import SHAPES

FITTED = ANALYSIS.samples_of("pair", "vine")
PAIRS = ANALYSIS.samples_of("pair")

# Each JSON result by its role, which is how the steps know it.
STEMS = {
    **{
        role: dict.fromkeys(SHAPES, role)
        for role in ("marginals", "functions", "relations", "smooth", "physical")
    },
    "fixed": {"pair": "blf", "vine": "vine"},
    "joint": {"pair": "joint", "vine": "vine_joint"},
    "families": {"pair": "families", "vine": "vine_selected"},
    "goodness": {"pair": "goodness", "vine": "vine_goodness"},
}
# The roles that the figures and the summary always read, and those that hold a fit to test.
DEFAULT_ROLES = ("smooth", "physical", "fixed", "joint")
TESTED_ROLES = ("fixed", "joint", "families")

PREFIXES = {"pair": "", "vine": "vine_"}


def result(role, shape):
    return f"{SAMPLE}/{STEMS[role][shape]}.json"


def results_of(samples, role):
    """Return the files of those of the samples that have this result."""

    def has_it(sample):
        vine = ANALYSIS.samples[sample].get("vine")
        # Where nothing fixes a vine's structure, the first fit is already the selected vine.
        return ANALYSIS.shape(sample) in STEMS[role] and not (
            role == "families" and vine and "order" not in vine
        )

    return [result(role, ANALYSIS.shape(sample)).format(sample=sample) for sample in filter(has_it, samples)]


def files_by_role(samples, *roles):
    files = {role: results_of(samples, role) for role in roles}
    return {"sample": expand(f"{SAMPLE}/sample.fits", sample=samples), **files}


def sample_with(*roles):
    """Ask for the job's sample, and these of its results."""

    def for_sample(wildcards):
        return files_by_role([wildcards.sample], *roles)

    return unpack(for_sample)


def fit_it_may_repeat(wildcards):
    return results_of([wildcards.sample], "fixed") if ANALYSIS.may_repeat_its_fit(wildcards.sample) else []


def only_for_pairs(shape, **outputs):
    return outputs if shape == "pair" else {}
