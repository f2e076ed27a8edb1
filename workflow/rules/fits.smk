for shape, prefix in PREFIXES.items():

    rule:
        name:
            f"{prefix}fit"
        input:
            sample=f"{SAMPLE}/sample.fits",
            variants=f"{SAMPLE}/variants.fits",
        output:
            fixed=result("fixed", shape),
        log:
            f"{LOGS}/{{sample}}/fit.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        conda:
            ENVIRONMENT
        params:
            **step("fit", settings_of("model", "fit", "vine", "goodness", "random")),
        shell:
            RUN_STEP

    rule:
        name:
            f"{prefix}joint"
        input:
            sample=f"{SAMPLE}/sample.fits",
            fixed=fit_it_may_repeat,
        output:
            joint=result("joint", shape),
        log:
            f"{LOGS}/{{sample}}/joint.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        conda:
            ENVIRONMENT
        params:
            **step("joint", settings_of("model", "joint", "vine", "goodness", "random")),
        shell:
            RUN_STEP


rule predict:
    input:
        sample_with("joint"),
    output:
        predictions=f"{SAMPLE}/vine_predictions.ecsv",
    log:
        f"{LOGS}/{{sample}}/predict.log",
    wildcard_constraints:
        sample=one_of(ANALYSIS.samples_of("vine")),
    conda:
        ENVIRONMENT
    params:
        **step("predict", settings_of("vine")),
    shell:
        RUN_STEP


rule evolution:
    input:
        **files_by_role(FITTED, "fixed", "joint"),
    output:
        evolution=f"{SUMMARY}/evolution.json",
    log:
        f"{LOGS}/evolution.log",
    conda:
        ENVIRONMENT
    params:
        **step(
            "evolution", settings_of_all(FITTED, "model", "joint", "vine", "summary", "goodness", "random")
        ),
    shell:
        RUN_STEP


TARGETS += filter(
    os.path.exists, expand(f"{SAMPLE}/vine_predictions.ecsv", sample=ANALYSIS.samples_of("vine"))
)
