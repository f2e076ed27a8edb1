include: "report_inputs.smk"


rule figures:
    input:
        sample=f"{SAMPLE}/sample.fits",
        blf=f"{SAMPLE}/blf.json",
        joint=f"{SAMPLE}/joint.json",
        physical=f"{SAMPLE}/physical.json",
    output:
        blf=figure(f"{SAMPLE}/figures/blf", "blf"),
        surveyed=figure(f"{SAMPLE}/figures/surveyed", "surveyed"),
        floor=figure(f"{SAMPLE}/figures/floor", "floor"),
        ratio=figure(f"{SAMPLE}/figures/ratio", "ratio"),
        sfr=figure(f"{SAMPLE}/figures/sfr", "sfr"),
    log:
        f"{LOGS}/{{sample}}/figures.log",
    wildcard_constraints:
        sample=one_of(BIVARIATE),
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="figures",
        command=launch_with_files,
        settings=settings_of(),
        code=digest_of("figures"),
    shell:
        RUN_STEP


rule marginal_figure:
    input:
        marginals=f"{SAMPLE}/marginals.json",
        joint=joint_if_bivariate,
    output:
        figure=figure(f"{SAMPLE}/figures/marginals", "marginals"),
    log:
        f"{LOGS}/{{sample}}/marginal_figure.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="marginal_figure",
        command=launch_with_files,
        settings=settings_of(),
        code=digest_of("marginal_figure"),
    shell:
        RUN_STEP


rule columns_figure:
    input:
        sample=f"{SAMPLE}/sample.fits",
    output:
        figure=figure(f"{SAMPLE}/figures/columns", "columns"),
    log:
        f"{LOGS}/{{sample}}/columns_figure.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="columns_figure",
        command=launch_with_files,
        settings=settings_of("summary"),
        code=digest_of("columns_figure"),
    shell:
        RUN_STEP


rule summary:
    input:
        samples=expand(f"{SAMPLE}/sample.fits", sample=ANALYSIS.samples),
        results=summarised_results,
        evolution=f"{SUMMARY}/evolution.json",
    output:
        page=f"{SUMMARY}/summary.html",
        record=f"{SUMMARY}/run.json",
        samples=table(f"{SUMMARY}/samples", "samples_table", "Summary"),
        fits=table(f"{SUMMARY}/fits", "fits_table", "Summary"),
        floors=table(f"{SUMMARY}/floors", "floors_table", "Summary"),
        joint=table(f"{SUMMARY}/joint", "joint_table", "Summary"),
        ratios=table(f"{SUMMARY}/ratios", "ratios_table", "Summary"),
        sfr=table(f"{SUMMARY}/sfr", "sfr_table", "Summary"),
        rho=figure(f"{SUMMARY}/rho", "rho", "Summary"),
        sfr_density=figure(f"{SUMMARY}/sfr_density", "sfr_density", "Summary"),
        schematic=figure(f"{SUMMARY}/schematic", "schematic", "Summary"),
    log:
        f"{LOGS}/summary.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="summary",
        command=launch_with_files,
        settings=settings_of_all(ANALYSIS.samples, *stage_names()),
        code=digest_of("summary"),
    shell:
        RUN_STEP


COMPARED = [name for name, settings in ANALYSIS.samples.items() if "compare_columns" in settings]

TARGETS += [f"{SUMMARY}/summary.html"]
TARGETS += expand(f"{SAMPLE}/figures/blf.png", sample=BIVARIATE)
TARGETS += expand(f"{SAMPLE}/figures/marginals.png", sample=ANALYSIS.samples)
TARGETS += expand(f"{SAMPLE}/figures/columns.png", sample=COMPARED)
TARGETS += [path for check in CHECKS for path in check_files(check) if Path(path).exists()]

if Path(SUMMARY, "summary.html").exists():

    report: "../report/workflow.rst"
