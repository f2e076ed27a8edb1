include: "report_inputs.smk"


for shape in SHAPES:

    rule:
        name:
            f"report_{shape}"
        input:
            unpack(page_inputs),
        output:
            **sample_outputs(shape),
            page=f"{SAMPLE}/index.html",
            methods=f"{SAMPLE}/methods.tex",
            binned=f"{SAMPLE}/marginals.tex",
            selection=f"{SAMPLE}/ledger.tex",
        log:
            f"{LOGS}/{{sample}}/report.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
        # Only the summary waits for a page, so pages fill the cores while the last fits and tests run.
        priority: -1
        conda:
            ENVIRONMENT
        params:
            **step("report_sample", page_settings),
            templates=digest_of_templates,
        shell:
            RUN_STEP


for shape, stems in FIGURES_WHEN_NAMED.items():

    rule:
        name:
            f"named_figure_{shape}"
        input:
            sample_with(*DEFAULT_ROLES),
        output:
            figure=[f"{SAMPLE}/figures/{{figure}}.{suffix}" for suffix in ("png", "pdf")],
        log:
            f"{LOGS}/{{sample}}/figure_{{figure}}.log",
        wildcard_constraints:
            sample=one_of(ANALYSIS.samples_of(shape)),
            figure=one_of(stems.values()),
        conda:
            ENVIRONMENT
        params:
            **step("report_sample", figure_settings()),
        shell:
            RUN_STEP

    # Once made, a figure is kept up to date.
    named = expand(
        f"{SAMPLE}/figures/{{stem}}.png", sample=ANALYSIS.samples_of(shape), stem=stems.values()
    )
    TARGETS += filter(os.path.exists, named)


rule quantity:
    input:
        sample_with("smooth", "physical"),
    output:
        table=table(f"{SAMPLE}/quantities/{{quantity}}", "quantity"),
        figure=figure(f"{SAMPLE}/quantities/{{quantity}}", "quantity"),
        page=f"{SAMPLE}/quantities/{{quantity}}.json",
    log:
        f"{LOGS}/{{sample}}/quantity_{{quantity}}.log",
    wildcard_constraints:
        quantity=one_of(name for own in ANALYSIS.samples.values() for name in own.get("quantities", ())),
    conda:
        ENVIRONMENT
    params:
        **step("quantity", quantity_settings),
        templates=digest_of_templates,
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
        **step("report_sample", figure_settings("columns")),
    shell:
        RUN_STEP


rule posterior_figure:
    input:
        sample_with("joint"),
        draws=f"{SAMPLE}/posterior.ecsv",
    output:
        figure=figure(f"{SAMPLE}/figures/posterior", "posterior"),
    log:
        f"{LOGS}/{{sample}}/posterior_figure.log",
    conda:
        ENVIRONMENT
    params:
        **step("report_sample", figure_settings("posterior")),
    shell:
        RUN_STEP


rule summary:
    input:
        unpack(summary_inputs),
        **HISTORY_INPUTS,
        evolution=f"{SUMMARY}/evolution.json",
        pages=expand(f"{SAMPLE}/index.html", sample=ANALYSIS.samples),
    output:
        **summary_outputs(),
        page=f"{SUMMARY}/summary.html",
        numbers=f"{SUMMARY}/numbers.tex",
        references=f"{SUMMARY}/references.bib",
        record=f"{SUMMARY}/run.json",
    log:
        f"{LOGS}/summary.log",
    conda:
        ENVIRONMENT
    params:
        **step("summary", summary_settings),
        templates=digest_of_templates,
    shell:
        RUN_STEP


TARGETS += [f"{SUMMARY}/summary.html", f"{SUMMARY}/run.json"]
TARGETS += expand(f"{SAMPLE}/index.html", sample=ANALYSIS.samples)

if Path(SUMMARY, "summary.html").exists():

    report: "../report/workflow.rst"
