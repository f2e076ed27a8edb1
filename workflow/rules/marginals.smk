include: "marginals_inputs.smk"


rule marginals:
    input:
        sample=SAMPLE + "/sample.fits",
        published=published_paths,
    output:
        result=SAMPLE + "/marginals.json",
        table=SAMPLE + "/marginals.ecsv",
    log:
        LOGS + "/{sample}/marginals.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="marginals",
        files=named_files,
        settings=marginals_settings,
        code=digest_of("marginals"),
    shell:
        RUN_STEP


TARGETS += expand(SAMPLE + "/marginals.json", sample=ANALYSIS.samples)
