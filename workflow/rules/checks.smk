for shape, prefix in PREFIXES.items():

    rule:
        name:
            f"{prefix}rank_families"
        input:
            sample=f"{SAMPLE}/sample.fits",
        output:
            **only_for_pairs(shape, table=table(f"{SAMPLE}/families", "families")),
            families=result("families", shape),
        log:
            f"{LOGS}/{{sample}}/rank_families.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        conda:
            ENVIRONMENT
        params:
            **step("rank_families", settings_of("model", "joint", "vine", "families", "goodness", "random")),
        shell:
            RUN_STEP

    rule:
        name:
            f"{prefix}judge_goodness"
        input:
            sample_with(*TESTED_ROLES),
        output:
            goodness=result("goodness", shape),
        log:
            f"{LOGS}/{{sample}}/judge_goodness.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        conda:
            ENVIRONMENT
        params:
            **step("judge_goodness", settings_of()),
        shell:
            RUN_STEP


rule sample_posterior:
    input:
        sample_with("joint"),
    output:
        draws=f"{SAMPLE}/posterior.ecsv",
    log:
        f"{LOGS}/{{sample}}/sample_posterior.log",
    wildcard_constraints:
        sample=one_of(FITTED),
    conda:
        ENVIRONMENT
    resources:
        runtime=480,
    params:
        **step("sample_posterior", settings_of("posterior", "random")),
    shell:
        RUN_STEP


rule vary_assumptions:
    input:
        **files_by_role(PAIRS, "fixed", "joint"),
        variants=expand(f"{SAMPLE}/variants.fits", sample=PAIRS),
    output:
        systematics=f"{SUMMARY}/systematics.json",
        table=table(f"{SUMMARY}/systematics", "systematics", "Summary"),
    log:
        f"{LOGS}/vary_assumptions.log",
    conda:
        ENVIRONMENT
    resources:
        runtime=240,
    params:
        **step(
            "vary_assumptions",
            settings_of_all(PAIRS, "model", "fit", "joint", "summary", "goodness", "random"),
        ),
    shell:
        RUN_STEP


# Each also builds the default targets, so that the summary and the figures are as new as the check.
for check, files in CHECKS.items():

    rule:
        name:
            check
        input:
            files,
            default_targets,


TARGETS += [path for files in CHECKS.values() for path in files if Path(path).exists()]
