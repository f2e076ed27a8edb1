include: "marginals_inputs.smk"


rule marginals:
    input:
        sample=f"{SAMPLE}/sample.fits",
        published=published_paths,
    output:
        result=f"{SAMPLE}/marginals.json",
        table=f"{SAMPLE}/marginals.ecsv",
    log:
        f"{LOGS}/{{sample}}/marginals.log",
    conda:
        ENVIRONMENT
    params:
        **step("marginals", marginals_settings),
        contents=published_digests,
    shell:
        RUN_STEP


rule functions:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        **{role: f"{SAMPLE}/{role}.json" for role in ("functions", "relations", "smooth", "physical")},
        grid=f"{SAMPLE}/blf_grid.fits",
    log:
        f"{LOGS}/{{sample}}/functions.log",
    # It is the longest job of a large sample, so the others should run beside it.
    priority: 1
    conda:
        ENVIRONMENT
    params:
        **step("functions", settings_without_floor),
        forms=form_digests,
    shell:
        RUN_STEP


TARGETS += expand(f"{SAMPLE}/marginals.json", sample=ANALYSIS.samples)
