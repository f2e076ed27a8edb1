include: "history_inputs.smk"


rule history_point:
    input:
        sample_with("smooth"),
        variants=f"{SAMPLE}/variants.fits",
    output:
        history=f"{SAMPLE}/history.json",
    log:
        f"{LOGS}/{{sample}}/history_point.log",
    conda:
        ENVIRONMENT
    params:
        **step("history_point", history_settings),
    shell:
        RUN_STEP


rule across_bins:
    input:
        unpack(bins_of),
    output:
        across_bins=ACROSS_BINS,
    log:
        f"{LOGS}/across_bins/{{whole}}.log",
    wildcard_constraints:
        whole=one_of(TESTED_ACROSS_BINS),
    conda:
        ENVIRONMENT
    params:
        **step("across_bins", across_bins_settings),
    shell:
        RUN_STEP
