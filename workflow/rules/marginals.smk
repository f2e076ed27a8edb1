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
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="marginals",
        command=launch_with_files,
        settings=marginals_settings,
        code=digest_of("marginals"),
    shell:
        RUN_STEP


TARGETS += expand(f"{SAMPLE}/marginals.json", sample=ANALYSIS.samples)
