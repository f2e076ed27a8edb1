from copulf.core.paths import SNAKEFILE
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


def own_files(sample):
    recipe = ANALYSIS.samples[sample]
    return files_of(recipe) + ([] if sample in SIMULATED else local_files(sources_of(recipe)))


def recipe_content(wildcards):
    return content_digests(own_files(wildcards.sample))


def undated(paths, sample):
    """The date of a file does not count while its checksum is the one in the sample's ledger."""
    ledger = Path(RESULTS, sample, "ledger.ecsv")
    # A parent workflow may be about to make the file anew, and `ancient` would hide that too.
    if not ledger.exists() or Path(workflow.main_snakefile).resolve() != Path(SNAKEFILE).resolve():
        return paths
    recorded = ledger.read_text(encoding="utf-8")
    same = [
        path for path in own_files(sample) if any(digest in recorded for digest in content_digests([path]))
    ]
    return [ancient(path) if path in same else path for path in paths]


def recipe_files(wildcards):
    return undated(files_of(ANALYSIS.samples[wildcards.sample]), wildcards.sample)


def recipe_sources(wildcards):
    if wildcards.sample in SIMULATED:
        return [f"{RESULTS}/{wildcards.sample}/catalogues.fits"]
    return undated(list(map(source_path, sources_of(ANALYSIS.samples[wildcards.sample]))), wildcards.sample)


def recipe_settings(wildcards):
    """With only what says how to read each source, so that a new address or timeout reruns nothing."""
    recipe = ANALYSIS.settings(wildcards.sample, "recipe", "simulation")
    # The exported table records the band that every fit is conditional on.
    recipe |= {key: value for key, value in ANALYSIS.samples[wildcards.sample].items() if key == "given"}
    reading = ("columns", "format", "hdu", "rows")
    definitions = {
        name: {key: value for key, value in ANALYSIS.sources.get(name, {}).items() if key in reading}
        for name in sources_of(recipe)
    }
    return as_json(recipe | {"sources": definitions})
