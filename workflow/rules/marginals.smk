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
    shell:
        RUN_STEP


TARGETS += expand(f"{SAMPLE}/marginals.json", sample=ANALYSIS.samples)
