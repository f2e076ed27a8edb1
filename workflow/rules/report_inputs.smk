# The samples' pages link to figures and tables, so their paths are listed here once, for the rules and the pages.
SAMPLE_FIGURES = {
    "single": {"goodness": "goodness"},
    "plain": {"goodness": "goodness", "relation": "relation"},
    "pair": {"goodness": "goodness", "relation": "relation", "blf": "blf"},
    "vine": {"goodness": "vine_goodness", "relation": "relation", "trees": "vine_trees"},
}
FIGURES_WHEN_NAMED = {
    "plain": {name: name for name in ("ratio", "sfr")},
    "pair": {name: name for name in ("ratio", "sfr", "surveyed", "floor")},
    "vine": {"surveyed": "vine_pairs", "ratio": "vine_ratios"}
    | {name: f"vine_{name}" for name in ("slices", "sums", "prediction")},
}
SMOOTH_TABLES = [f"smooth_{key}" for key in ("relations", "functions", "overlap", "sums", "sfr_function")]
SAMPLE_TABLES = {
    "single": {name: name for name in ("smooth_functions", "smooth_sums")},
    **dict.fromkeys(("plain", "pair"), {name: name for name in SMOOTH_TABLES}),
    "vine": {
        **{name: name for name in SMOOTH_TABLES},
        "parameters": "vine_parameters",
        "models": "vine_models",
    },
}
SUMMARY_FIGURES = ["overlay", "schematic"] + ["rho"] * bool(PAIRS) + ["history"] * bool(IN_HISTORY)
SUMMARY_TABLES = {
    f"{stem}_table": stem
    for stem in ("samples", "functions", "smooth", "fits", "floors", "joint", "ratios", "sfr", "history")
}
REPORTED_ROLES = ("marginals", "functions", "relations", *DEFAULT_ROLES)


def figures_of(shape):
    return {
        name: f"figures/{stem}" for name, stem in ({"marginals": "marginals"} | SAMPLE_FIGURES[shape]).items()
    }


def sample_outputs(shape):
    figures = {name: figure(f"{SAMPLE}/{stem}", name) for name, stem in figures_of(shape).items()}
    return figures | {name: table(f"{SAMPLE}/{stem}", name) for name, stem in SAMPLE_TABLES[shape].items()}


def summary_outputs():
    outputs = {name: figure(f"{SUMMARY}/{name}", name, "Summary") for name in SUMMARY_FIGURES}
    return outputs | {
        name: table(f"{SUMMARY}/{stem}", name, "Summary") for name, stem in SUMMARY_TABLES.items()
    }


def made_elsewhere(sample):
    """Return the files that a sample's page links to and other rules make, by name."""
    shape = ANALYSIS.shape(sample)
    files = {
        "columns": ("figures/columns.png", "compare_columns" in ANALYSIS.samples[sample]),
        "families": ("families.ecsv", shape == "pair" and ranked_families([sample])["families"]),
    }
    return {name: path for name, (path, is_made) in files.items() if is_made}


def page_inputs(wildcards):
    sample = wildcards.sample
    return {
        **files_by_role([sample], *REPORTED_ROLES),
        **ranked_families([sample]),
        "history": [f"{RESULTS}/{sample}/history.json"] * (sample in IN_HISTORY),
        "quantities": [
            f"{RESULTS}/{sample}/quantities/{name}.json"
            for name in ANALYSIS.samples[sample].get("quantities", ())
        ],
        "linked": [f"{RESULTS}/{sample}/{path}" for path in made_elsewhere(sample).values()],
    }


def summary_inputs(wildcards):
    first_quantities = [
        f"{RESULTS}/{sample}/quantities/{name}.json"
        for sample, own in ANALYSIS.samples.items()
        for name in list(own.get("quantities", ()))[:1]
    ]
    files = files_by_role(ANALYSIS.samples, *REPORTED_ROLES) | ranked_families(FITTED)
    return files | {"quantities": first_quantities}


def citations_of(sources):
    texts = (ANALYSIS.sources.get(source, {}).get("citation", "") for source in sources)
    return list(dict.fromkeys(citation for text in texts for citation in text.split("; ") if citation))


def credits(sample):
    """Return the citations of a sample's catalogues, and of the published functions that are drawn beside it."""
    settings = ANALYSIS.samples[sample]
    curves = [own["published"] for own in settings.get("quantities", {}).values() if "published" in own]
    return {
        "catalogues": [] if sample in SIMULATED else citations_of(sources_of(settings)),
        "plotted": citations_of(entry["source"] for entry in settings.get("published", {}).values())
        + list(dict.fromkeys(curve["citation"] for curve in curves)),
    }


def all_citations():
    return sorted(
        {citation for name in ANALYSIS.samples for own in credits(name).values() for citation in own}
    )


def page_settings(wildcards):
    sample, shape = wildcards.sample, ANALYSIS.shape(wildcards.sample)
    files = figures_of(shape) | SAMPLE_TABLES[shape]
    files |= {name: os.path.splitext(path)[0] for name, path in made_elsewhere(sample).items()}
    files |= {name: f"../summary/{stem}" for name, stem in SUMMARY_TABLES.items()}
    files |= {"history": "../summary/history"} if sample in IN_HISTORY else {}
    own = {key: value for key, value in ANALYSIS.samples[sample].items() if key in ("marginals", "relations")}
    own["whole"] = WHOLE_OF.get(sample) if WHOLE_OF.get(sample) in TESTED_ACROSS_BINS else None
    own["related"] = [WHOLE_OF[sample]] if sample in WHOLE_OF else ANALYSIS.bins.get(sample, [])
    shared = {"analysis": ANALYSIS.name, "name": sample, "files": files, "citations": all_citations()}
    return as_json(own | credits(sample) | shared)


def quantity_settings(wildcards):
    quantities = ANALYSIS.samples[wildcards.sample]["quantities"]
    return as_json({"quantity_name": wildcards.quantity, "quantity": quantities[wildcards.quantity]})


def figure_settings(name=None):
    """Return the settings of a job that draws one figure. With no name, the file's stem gives it."""

    def for_sample(wildcards):
        stems = FIGURES_WHEN_NAMED.get(ANALYSIS.shape(wildcards.sample), {})
        shown = name or next(key for key, stem in stems.items() if stem == wildcards.figure)
        return as_json(ANALYSIS.settings(wildcards.sample, "vine", "summary") | {"figure": shown})

    return for_sample


def summary_settings(wildcards):
    samples = [ANALYSIS.settings(name, *stage_names()) | credits(name) for name in ANALYSIS.samples]
    files = {name: name for name in SUMMARY_FIGURES} | SUMMARY_TABLES
    return as_json(
        {"analysis": ANALYSIS.name, "samples": samples, "files": files, "citations": all_citations()}
    )
