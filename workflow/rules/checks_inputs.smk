# The costly steps, which run only when named, and the last files that each one makes.
CHECKS = {
    "families": results_of(FITTED, "families"),
    "goodness": results_of(FITTED, "goodness"),
    "posterior": expand(f"{SAMPLE}/figures/posterior.png", sample=FITTED),
    "systematics": [f"{SUMMARY}/systematics.ecsv"] if PAIRS else [],
}
REPLICATES_A_JOB = 50


def default_targets(wildcards):
    return TARGETS


def wanted(check, sample):
    """Once made, a check is kept up to date, so that no stale result stands beside a new fit."""
    # A parent workflow puts a prefix on the rules' names.
    named = any(target.endswith(check) for target in workflow.dag_settings.targets)
    return named or any(map(os.path.exists, results_of([sample], check)))


def summarised_results(wildcards):
    tested = [sample for sample in FITTED if wanted("goodness", sample)]
    ranked = [sample for sample in FITTED if sample in tested or wanted("families", sample)]
    checks = {"families": results_of(ranked, "families"), "goodness": results_of(tested, "goodness")}
    return files_by_role(ANALYSIS.samples, "marginals", "functions", "relations", *DEFAULT_ROLES) | checks


def batch_count(sample):
    return -(-ANALYSIS.samples[sample]["goodness_replicates"] // REPLICATES_A_JOB)


def goodness_batches(wildcards):
    batches = range(batch_count(wildcards.sample))
    return expand(f"{SAMPLE}/goodness_batches/{{batch}}.json", sample=wildcards.sample, batch=batches)


def batch_settings(wildcards):
    settings = ANALYSIS.settings(wildcards.sample, "goodness", "random")
    return as_json(settings | {"batch": int(wildcards.batch), "batches": batch_count(wildcards.sample)})
