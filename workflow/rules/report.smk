include: "report_inputs.smk"


rule figures:
    input:
        sample=SAMPLE + "/sample.fits",
        blf=SAMPLE + "/blf.json",
        joint=SAMPLE + "/joint.json",
        physical=SAMPLE + "/physical.json",
    output:
        blf=figure(SAMPLE + "/figures/blf", "blf"),
        surveyed=figure(SAMPLE + "/figures/surveyed", "surveyed"),
        floor=figure(SAMPLE + "/figures/floor", "floor"),
        ratio=figure(SAMPLE + "/figures/ratio", "ratio"),
        sfr=figure(SAMPLE + "/figures/sfr", "sfr"),
    log:
        LOGS + "/{sample}/figures.log",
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
        files=named_files,
        settings=settings_of(),
        code=digest_of("figures"),
    shell:
        RUN_STEP


rule marginal_figure:
    input:
        marginals=SAMPLE + "/marginals.json",
        joint=joint_if_bivariate,
    output:
        figure=figure(SAMPLE + "/figures/marginals", "marginals"),
    log:
        LOGS + "/{sample}/marginal_figure.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="marginal_figure",
        files=named_files,
        settings=settings_of(),
        code=digest_of("marginal_figure"),
    shell:
        RUN_STEP


rule columns_figure:
    input:
        sample=SAMPLE + "/sample.fits",
    output:
        figure=figure(SAMPLE + "/figures/columns", "columns"),
    log:
        LOGS + "/{sample}/columns_figure.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="columns_figure",
        files=named_files,
        settings=settings_of("summary"),
        code=digest_of("columns_figure"),
    shell:
        RUN_STEP


rule summary:
    input:
        samples=expand(SAMPLE + "/sample.fits", sample=ANALYSIS.samples),
        results=summarised_results,
        evolution=SUMMARY + "/evolution.json",
    output:
        page=SUMMARY + "/summary.html",
        samples=table(SUMMARY + "/samples", "samples_table", "Summary"),
        fits=table(SUMMARY + "/fits", "fits_table", "Summary"),
        floors=table(SUMMARY + "/floors", "floors_table", "Summary"),
        joint=table(SUMMARY + "/joint", "joint_table", "Summary"),
        ratios=table(SUMMARY + "/ratios", "ratios_table", "Summary"),
        sfr=table(SUMMARY + "/sfr", "sfr_table", "Summary"),
        rho=figure(SUMMARY + "/rho", "rho", "Summary"),
        sfr_density=figure(SUMMARY + "/sfr_density", "sfr_density", "Summary"),
        schematic=figure(SUMMARY + "/schematic", "schematic", "Summary"),
    log:
        LOGS + "/summary.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=2000,
        runtime=10,
    params:
        step="summary",
        files=named_files,
        settings=settings_of_all([]),
        code=digest_of("summary"),
    shell:
        RUN_STEP


COMPARED = [name for name, settings in ANALYSIS.samples.items() if "compare_columns" in settings]

TARGETS += [SUMMARY + "/summary.html"]
TARGETS += expand(SAMPLE + "/figures/blf.png", sample=BIVARIATE)
TARGETS += expand(SAMPLE + "/figures/marginals.png", sample=ANALYSIS.samples)
TARGETS += expand(SAMPLE + "/figures/columns.png", sample=COMPARED)
TARGETS += [path for check in CHECKS for path in check_files(check) if Path(path).exists()]

if Path(SUMMARY, "summary.html").exists():

    report: "../report/workflow.rst"
