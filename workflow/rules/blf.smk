rule fit:
    input:
        sample=f"{SAMPLE}/sample.fits",
        variants=f"{SAMPLE}/variants.fits",
    output:
        blf=f"{SAMPLE}/blf.json",
    log:
        f"{LOGS}/{{sample}}/fit.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        step="fit",
        command=launch_with_files,
        settings=settings_of("model", "fit", "random"),
        code=digest_of("fit"),
    shell:
        RUN_STEP


rule joint:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        joint=f"{SAMPLE}/joint.json",
        physical=f"{SAMPLE}/physical.json",
        grid=f"{SAMPLE}/blf_grid.fits",
    log:
        f"{LOGS}/{{sample}}/joint.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        step="joint",
        command=launch_with_files,
        settings=settings_of("model", "joint"),
        code=digest_of("joint"),
    shell:
        RUN_STEP


rule evolution:
    input:
        samples=expand(f"{SAMPLE}/sample.fits", sample=BIVARIATE),
        fixed=expand(f"{SAMPLE}/blf.json", sample=BIVARIATE),
        joint=expand(f"{SAMPLE}/joint.json", sample=BIVARIATE),
    output:
        evolution=f"{SUMMARY}/evolution.json",
    log:
        f"{LOGS}/evolution.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        step="evolution",
        command=launch_with_files,
        settings=settings_of_all(BIVARIATE, "model", "joint", "summary"),
        code=digest_of("evolution"),
    shell:
        RUN_STEP
