include: "fetch_inputs.smk"


rule download:
    output:
        file=f"{SOURCES}/{{download}}",
    log:
        f"{LOGS}/sources/{{download}}.log",
    wildcard_constraints:
        download=one_of(DOWNLOADS),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=500,
        runtime=60,
    params:
        step="download",
        command=launch_with_files,
        settings=fetch_settings,
        sha256=download_checksum,
    shell:
        RUN_STEP


# The raw replies go to SOURCES/NAME.replies/. That is no output, because Snakemake would delete it when a job fails.
rule query:
    input:
        around=parent_paths,
    output:
        file=f"{SOURCES}/{{source}}.fits",
    log:
        f"{LOGS}/sources/{{source}}.log",
    wildcard_constraints:
        source=one_of(QUERIES),
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        runtime=240,
    params:
        step="query",
        command=launch_with_files,
        settings=fetch_settings,
        request=query_request,
        content=query_content,
    shell:
        RUN_STEP


# It has no output, so it runs whenever it is asked for.
rule check_sources:
    log:
        f"{LOGS}/sources/check_sources.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=1000,
        runtime=30,
    params:
        step="check_sources",
        command=launch_with_files,
        settings=check_settings,
    shell:
        RUN_STEP
