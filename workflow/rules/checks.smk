rule rank_families:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        families=f"{SAMPLE}/families.json",
        table=table(f"{SAMPLE}/families", "families"),
    log:
        f"{LOGS}/{{sample}}/rank_families.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step="rank_families",
        command=launch_with_files,
        settings=settings_of("model", "joint", "families"),
        code=digest_of("rank_families"),
    shell:
        RUN_STEP


rule goodness_batch:
    input:
        sample=f"{SAMPLE}/sample.fits",
        blf=f"{SAMPLE}/blf.json",
        joint=f"{SAMPLE}/joint.json",
        families=f"{SAMPLE}/families.json",
    output:
        batch=f"{SAMPLE}/goodness_batches/{{batch}}.json",
    log:
        f"{LOGS}/{{sample}}/goodness_{{batch}}.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
        batch=r"\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        step="goodness_batch",
        command=launch_with_files,
        settings=batch_settings,
        code=digest_of("goodness_batch"),
    shell:
        RUN_STEP


rule judge_goodness:
    input:
        sample=f"{SAMPLE}/sample.fits",
        blf=f"{SAMPLE}/blf.json",
        joint=f"{SAMPLE}/joint.json",
        families=f"{SAMPLE}/families.json",
        batches=goodness_batches,
    output:
        goodness=f"{SAMPLE}/goodness.json",
    log:
        f"{LOGS}/{{sample}}/judge_goodness.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="judge_goodness",
        command=launch_with_files,
        settings=settings_of("random"),
        code=digest_of("judge_goodness"),
    shell:
        RUN_STEP


rule goodness_figure:
    input:
        sample=f"{SAMPLE}/sample.fits",
        goodness=f"{SAMPLE}/goodness.json",
    output:
        figure=figure(f"{SAMPLE}/figures/goodness", "goodness"),
    log:
        f"{LOGS}/{{sample}}/goodness_figure.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="goodness_figure",
        command=launch_with_files,
        settings=settings_of(),
        code=digest_of("goodness_figure"),
    shell:
        RUN_STEP


rule sample_posterior:
    input:
        sample=f"{SAMPLE}/sample.fits",
        joint=f"{SAMPLE}/joint.json",
    output:
        draws=f"{SAMPLE}/posterior.ecsv",
    log:
        f"{LOGS}/{{sample}}/sample_posterior.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=480,
    params:
        step="sample_posterior",
        command=launch_with_files,
        settings=settings_of("posterior", "random"),
        code=digest_of("sample_posterior"),
    shell:
        RUN_STEP


rule posterior_figure:
    input:
        draws=f"{SAMPLE}/posterior.ecsv",
    output:
        figure=figure(f"{SAMPLE}/figures/posterior", "posterior"),
    log:
        f"{LOGS}/{{sample}}/posterior_figure.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="posterior_figure",
        command=launch_with_files,
        settings=settings_of(),
        code=digest_of("posterior_figure"),
    shell:
        RUN_STEP


rule vary_assumptions:
    input:
        samples=expand(f"{SAMPLE}/sample.fits", sample=BIVARIATE),
        variants=expand(f"{SAMPLE}/variants.fits", sample=BIVARIATE),
    output:
        systematics=f"{SUMMARY}/systematics.json",
        table=table(f"{SUMMARY}/systematics", "systematics", "Summary"),
    log:
        f"{LOGS}/vary_assumptions.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        step="vary_assumptions",
        command=launch_with_files,
        settings=settings_of_all(BIVARIATE, "model", "fit", "joint", "summary"),
        code=digest_of("vary_assumptions"),
    shell:
        RUN_STEP


rule families:
    input:
        check_files("families"),
        f"{SUMMARY}/summary.html",


rule goodness:
    input:
        check_files("goodness"),
        f"{SUMMARY}/summary.html",


rule posterior:
    input:
        check_files("posterior"),


rule systematics:
    input:
        check_files("systematics"),
