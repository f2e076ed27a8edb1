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


def judged_results(wildcards):
    """Every file that holds a fit of the job's sample, and its marginals."""
    files = files_by_role([wildcards.sample], "marginals", "functions", "relations", *DEFAULT_ROLES)
    return files | ranked_families([wildcards.sample])


def summarised_results(wildcards):
    return files_by_role(
        ANALYSIS.samples, "marginals", "functions", "relations", *DEFAULT_ROLES
    ) | ranked_families(FITTED)


def lead_figure(sample):
    return f"{RESULTS}/{sample}/figures/{'relation' if sample in JOINED else 'marginals'}.png"


def summary_settings(wildcards):
    """With the citations of each real sample's sources."""
    settings = json.loads(settings_of_all(ANALYSIS.samples, *stage_names())(wildcards))
    catalogues = {
        name: list(
            dict.fromkeys(
                citation
                for source in sources_of(own)
                for citation in ANALYSIS.sources.get(source, {}).get("citation", "").split("; ")
                if citation
            )
        )
        for name, own in ANALYSIS.samples.items()
        if name not in SIMULATED
    }
    return as_json(settings | {"catalogues": catalogues, "binned": BINS})
