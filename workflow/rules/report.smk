for shape, prefix in (PREFIXES | {"plain": "plain_"}).items():

    rule:
        name:
            f"{prefix}figures"
        input:
            sample_with(*DEFAULT_ROLES),
        output:
            **figures_and_tables(shape),
        log:
            f"{LOGS}/{{sample}}/figures.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        conda:
            ENVIRONMENT
        params:
            **step("figures", settings_of("vine")),
        shell:
            RUN_STEP

    rule:
        name:
            f"{prefix}named_figure"
        input:
            sample_with(*DEFAULT_ROLES),
        output:
            figure=[f"{SAMPLE}/figures/{{figure}}.{suffix}" for suffix in ("png", "pdf")],
        log:
            f"{LOGS}/{{sample}}/figure_{{figure}}.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
            figure=one_of(FIGURES_WHEN_NAMED[shape].values()),
        conda:
            ENVIRONMENT
        params:
            **step("figures", settings_of_figure),
        shell:
            RUN_STEP


for prefix, shapes in {"": ("single", "plain", "pair"), "vine_": ("vine",)}.items():

    rule:
        name:
            f"{prefix}marginal_figure"
        input:
            unpack(judged_results),
        output:
            figure=figure(f"{SAMPLE}/figures/marginals", "marginals"),
            goodness=figure(f"{SAMPLE}/figures/{prefix}goodness", "goodness"),
        log:
            f"{LOGS}/{{sample}}/marginal_figure.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(*shapes)),
        conda:
            ENVIRONMENT
        params:
            **step("marginal_figure", settings_of()),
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
    params:
        **step("columns_figure", settings_of("summary")),
    shell:
        RUN_STEP


rule summary:
    input:
        unpack(summarised_results),
        **HISTORY_INPUTS,
        evolution=f"{SUMMARY}/evolution.json",
        pictures=[lead_figure(sample) for sample in ANALYSIS.samples],
    output:
        **summary_figures(),
        page=f"{SUMMARY}/summary.html",
        numbers=f"{SUMMARY}/numbers.tex",
        references=f"{SUMMARY}/references.bib",
        record=f"{SUMMARY}/run.json",
        samples=table(f"{SUMMARY}/samples", "samples_table", "Summary"),
        functions=table(f"{SUMMARY}/functions", "functions_table", "Summary"),
        smooth=table(f"{SUMMARY}/smooth", "smooth_table", "Summary"),
        fits=table(f"{SUMMARY}/fits", "fits_table", "Summary"),
        floors=table(f"{SUMMARY}/floors", "floors_table", "Summary"),
        joint=table(f"{SUMMARY}/joint", "joint_table", "Summary"),
        ratios=table(f"{SUMMARY}/ratios", "ratios_table", "Summary"),
        sfr=table(f"{SUMMARY}/sfr", "sfr_table", "Summary"),
        history=table(f"{SUMMARY}/history", "history_table", "Summary"),
        schematic=figure(f"{SUMMARY}/schematic", "schematic", "Summary"),
    log:
        f"{LOGS}/summary.log",
    conda:
        ENVIRONMENT
    params:
        **step("summary", summary_settings),
    shell:
        RUN_STEP


COMPARED = [name for name, settings in ANALYSIS.samples.items() if "compare_columns" in settings]

TARGETS += [f"{SUMMARY}/summary.html", f"{SUMMARY}/run.json"]
TARGETS += expand(f"{SAMPLE}/figures/relation.png", sample=JOINED)
# Once made, a figure is kept up to date.
for shape, stems in FIGURES_WHEN_NAMED.items():
    named = expand(f"{SAMPLE}/figures/{{stem}}.png", sample=ANALYSIS.samples_of(shape), stem=stems.values())
    TARGETS += filter(os.path.exists, named)
TARGETS += expand(f"{SAMPLE}/figures/marginals.png", sample=ANALYSIS.samples)
TARGETS += expand(f"{SAMPLE}/figures/columns.png", sample=COMPARED)

if Path(SUMMARY, "summary.html").exists():

    report: "../report/workflow.rst"
