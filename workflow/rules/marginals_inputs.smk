def published_paths(wildcards):
    published = ANALYSIS.samples[wildcards.sample].get("published", {})
    return [source_path(entry["source"]) for entry in published.values()]


def marginals_settings(wildcards):
    """With the definition of each published function's source."""
    settings = ANALYSIS.settings(wildcards.sample, "marginals", "random")
    settings["marginals"] = ANALYSIS.samples[wildcards.sample]["marginals"]
    settings["published"] = {
        band: entry | {"definition": ANALYSIS.sources[entry["source"]]}
        for band, entry in settings.get("published", {}).items()
    }
    return as_json(settings)
