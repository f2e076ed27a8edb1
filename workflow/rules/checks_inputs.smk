# The costly steps, which run only when named, and the last file that each one makes.
CHECKS = {
    "families": f"{SAMPLE}/families.json",
    "goodness": f"{SAMPLE}/figures/goodness.png",
    "posterior": f"{SAMPLE}/figures/posterior.png",
    "systematics": f"{SUMMARY}/systematics.ecsv",
}
REPLICATES_A_JOB = 50


def check_files(check):
    bivariate = dict.fromkeys(CHECKS[check].format(sample=sample) for sample in BIVARIATE)
    return [*bivariate, *VINE_CHECKS.get(check, [])]


def wanted(target, path):
    """Once made, a check is kept up to date, so that no stale result stands beside a new fit."""
    return target in workflow.dag_settings.targets or Path(path).exists()


def batch_count(sample):
    return -(-ANALYSIS.samples[sample]["goodness_replicates"] // REPLICATES_A_JOB)


def goodness_batches(wildcards):
    batches = range(batch_count(wildcards.sample))
    return expand(f"{SAMPLE}/goodness_batches/{{batch}}.json", sample=wildcards.sample, batch=batches)


def batch_settings(wildcards):
    settings = ANALYSIS.settings(wildcards.sample, "goodness", "random")
    return json.dumps(settings | {"batch": int(wildcards.batch), "batches": batch_count(wildcards.sample)})
