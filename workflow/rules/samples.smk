include: "samples_inputs.smk"


rule simulate:
    output:
        catalogues=f"{SAMPLE}/catalogues.fits",
    log:
        f"{LOGS}/{{sample}}/simulate.log",
    wildcard_constraints:
        sample=one_of(SIMULATED),
    conda:
        ENVIRONMENT
    params:
        step="simulate",
        command=launch_with_files,
        settings=settings_of("simulation", "random"),
        code=digest_of("simulate"),
    shell:
        RUN_STEP


rule select:
    input:
        files=recipe_files,
        sources=recipe_sources,
    output:
        sample=f"{SAMPLE}/selected.fits",
        variants=f"{SAMPLE}/selected_variants.fits",
        export=f"{SAMPLE}/sample.ecsv",
        ledger=f"{SAMPLE}/ledger.ecsv",
        dropped=f"{SAMPLE}/dropped.ecsv",
    log:
        f"{LOGS}/{{sample}}/select.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=4000,
    params:
        step="select",
        command=launch_with_files,
        settings=recipe_settings,
        content=recipe_content,
        code=digest_of("select"),
    shell:
        RUN_STEP


rule mark_outliers:
    input:
        sample=rules.select.output.sample,
        variants=rules.select.output.variants,
    output:
        sample=f"{SAMPLE}/sample.fits",
        variants=f"{SAMPLE}/variants.fits",
    log:
        f"{LOGS}/{{sample}}/mark_outliers.log",
    conda:
        ENVIRONMENT
    params:
        **step("mark_outliers", settings_of()),
    shell:
        RUN_STEP


TARGETS += expand(
    f"{SAMPLE}/{{file}}", sample=ANALYSIS.samples, file=["sample.ecsv", "ledger.ecsv", "dropped.ecsv"]
)
