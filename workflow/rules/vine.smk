include: "vine_inputs.smk"


rule vine_fit:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        vine=f"{SAMPLE}/vine.json",
    log:
        f"{LOGS}/{{sample}}/vine_fit.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step="vine_fit",
        command=launch_with_files,
        settings=settings_of("model", "vine"),
        code=digest_of("vine_fit"),
    shell:
        RUN_STEP


rule vine_joint:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        joint=f"{SAMPLE}/vine_joint.json",
    log:
        f"{LOGS}/{{sample}}/vine_joint.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step="vine_joint",
        command=launch_with_files,
        settings=settings_of("model", "vine", "random"),
        code=digest_of("vine_joint"),
    shell:
        RUN_STEP


rule vine_figures:
    input:
        sample=f"{SAMPLE}/sample.fits",
        vine=f"{SAMPLE}/vine.json",
        joint=f"{SAMPLE}/vine_joint.json",
    output:
        trees=figure(f"{SAMPLE}/figures/vine_trees", "vine_trees"),
        pairs=figure(f"{SAMPLE}/figures/vine_pairs", "vine_pairs"),
        slices=figure(f"{SAMPLE}/figures/vine_slices", "vine_slices"),
        ratios=figure(f"{SAMPLE}/figures/vine_ratios", "vine_ratios"),
        sums=figure(f"{SAMPLE}/figures/vine_sums", "vine_sums"),
        prediction=figure(f"{SAMPLE}/figures/vine_prediction", "vine_prediction"),
        parameters=table(f"{SAMPLE}/vine_parameters", "vine_parameters"),
        models=table(f"{SAMPLE}/vine_models", "vine_models"),
    log:
        f"{LOGS}/{{sample}}/vine_figures.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="vine_figures",
        command=launch_with_files,
        settings=settings_of("vine"),
        code=digest_of("vine_figures"),
    shell:
        RUN_STEP


rule vine_select:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        selected=f"{SAMPLE}/vine_selected.json",
    log:
        f"{LOGS}/{{sample}}/vine_select.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step="vine_select",
        command=launch_with_files,
        settings=settings_of("model", "vine"),
        code=digest_of("vine_select"),
    shell:
        RUN_STEP


rule vine_predict:
    input:
        sample=f"{SAMPLE}/sample.fits",
        joint=f"{SAMPLE}/vine_joint.json",
    output:
        predictions=f"{SAMPLE}/vine_predictions.ecsv",
    log:
        f"{LOGS}/{{sample}}/vine_predict.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=120,
    params:
        step="vine_predict",
        command=launch_with_files,
        settings=settings_of("vine"),
        code=digest_of("vine_predict"),
    shell:
        RUN_STEP


rule vine_goodness_batch:
    input:
        sample=f"{SAMPLE}/sample.fits",
        vine=f"{SAMPLE}/vine.json",
        joint=f"{SAMPLE}/vine_joint.json",
    output:
        batch=f"{SAMPLE}/vine_goodness_batches/{{batch}}.json",
    log:
        f"{LOGS}/{{sample}}/vine_goodness_{{batch}}.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
        batch=r"\d+",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=240,
    params:
        step="vine_goodness_batch",
        command=launch_with_files,
        settings=batch_settings,
        code=digest_of("vine_goodness_batch"),
    shell:
        RUN_STEP


rule vine_goodness:
    input:
        sample=f"{SAMPLE}/sample.fits",
        vine=f"{SAMPLE}/vine.json",
        joint=f"{SAMPLE}/vine_joint.json",
        batches=vine_goodness_batches,
    output:
        goodness=f"{SAMPLE}/vine_goodness.json",
    log:
        f"{LOGS}/{{sample}}/vine_goodness.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="vine_goodness",
        command=launch_with_files,
        settings=settings_of("random"),
        code=digest_of("vine_goodness"),
    shell:
        RUN_STEP


rule vine_goodness_figure:
    input:
        sample=f"{SAMPLE}/sample.fits",
        goodness=f"{SAMPLE}/vine_goodness.json",
    output:
        figure=figure(f"{SAMPLE}/figures/vine_goodness", "vine_goodness"),
    log:
        f"{LOGS}/{{sample}}/vine_goodness_figure.log",
    wildcard_constraints:
        sample=one_of(MULTIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="vine_goodness_figure",
        command=launch_with_files,
        settings=settings_of(),
        code=digest_of("vine_goodness_figure"),
    shell:
        RUN_STEP


TARGETS += expand(f"{SAMPLE}/figures/vine_trees.png", sample=MULTIVARIATE)
TARGETS += [
    path for path in expand(f"{SAMPLE}/vine_predictions.ecsv", sample=MULTIVARIATE) if Path(path).exists()
]
