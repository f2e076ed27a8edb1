# The costly steps, which run only when named, and the last files that each one makes.
CHECKS = {
    "families": results_of(FITTED, "families"),
    "goodness": results_of(FITTED, "goodness"),
    "posterior": expand(f"{SAMPLE}/figures/posterior.png", sample=FITTED),
    "systematics": [f"{SUMMARY}/systematics.ecsv"] if PAIRS else [],
}


def default_targets(wildcards):
    return TARGETS


def wanted(check, sample):
    """Once made, a check is kept up to date, so that no stale result stands beside a new fit."""
    # A parent workflow puts a prefix on the rules' names.
    named = any(target.endswith(check) for target in workflow.dag_settings.targets)
    return named or any(map(os.path.exists, results_of([sample], check)))


def ranked_families(samples):
    ranked = [sample for sample in samples if wanted("goodness", sample) or wanted("families", sample)]
    return {"families": results_of(ranked, "families")}
