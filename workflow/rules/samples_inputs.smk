from copulf.samples.inputs import files_of, sources_of

SIMULATED = [name for name, settings in ANALYSIS.samples.items() if "simulation" in settings]
USED_SOURCES = sorted(
    {
        source
        for name, settings in ANALYSIS.samples.items()
        if name not in SIMULATED
        for source in sources_of(settings)
    }
)


def recipe_files(wildcards):
    return files_of(ANALYSIS.samples[wildcards.sample])


def recipe_sources(wildcards):
    if wildcards.sample in SIMULATED:
        return [f"{RESULTS}/{wildcards.sample}/catalogues.fits"]
    return [source_path(source) for source in sources_of(ANALYSIS.samples[wildcards.sample])]


def recipe_settings(wildcards):
    """With only what says how to read each source, so that a new address or timeout reruns nothing."""
    recipe = ANALYSIS.settings(wildcards.sample, "recipe", "simulation")
    reading = ("columns", "format", "hdu", "rows")
    definitions = {
        name: {key: value for key, value in ANALYSIS.sources.get(name, {}).items() if key in reading}
        for name in sources_of(recipe)
    }
    return json.dumps(recipe | {"sources": definitions})
