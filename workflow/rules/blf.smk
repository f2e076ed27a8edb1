rule fit:
    input:
        sample=SAMPLE + "/sample.fits",
        variants=SAMPLE + "/variants.fits",
    output:
        blf=SAMPLE + "/blf.json",
    log:
        LOGS + "/{sample}/fit.log",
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
        files=named_files,
        settings=settings_of("model", "fit", "random"),
        code=digest_of("fit"),
    shell:
        RUN_STEP


rule joint:
    input:
        sample=SAMPLE + "/sample.fits",
    output:
        joint=SAMPLE + "/joint.json",
        physical=SAMPLE + "/physical.json",
        grid=SAMPLE + "/blf_grid.fits",
    log:
        LOGS + "/{sample}/joint.log",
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
        files=named_files,
        settings=settings_of("model", "joint"),
        code=digest_of("joint"),
    shell:
        RUN_STEP


rule evolution:
    input:
        samples=expand(SAMPLE + "/sample.fits", sample=BIVARIATE),
        fixed=expand(SAMPLE + "/blf.json", sample=BIVARIATE),
        joint=expand(SAMPLE + "/joint.json", sample=BIVARIATE),
    output:
        evolution=SUMMARY + "/evolution.json",
    log:
        LOGS + "/evolution.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        step="evolution",
        files=named_files,
        settings=settings_of_all(BIVARIATE, "model", "joint", "summary"),
        code=digest_of("evolution"),
    shell:
        RUN_STEP
