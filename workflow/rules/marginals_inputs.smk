def published_paths(wildcards):
    published = ANALYSIS.samples[wildcards.sample].get("published", {})
    return [source_path(entry["source"]) for entry in published.values()]


def marginals_settings(wildcards):
    """With the definition of each published function's source."""
    settings = ANALYSIS.settings(wildcards.sample, "marginals", "random")
    settings["marginals"] = ANALYSIS.samples[wildcards.sample].get("marginals")
    settings["published"] = {
        band: entry | {"definition": ANALYSIS.sources[entry["source"]]}
        for band, entry in settings.get("published", {}).items()
    }
    return as_json(settings)


def published_digests(wildcards):
    published = ANALYSIS.samples[wildcards.sample].get("published", {})
    return content_digests(local_files([entry["source"] for entry in published.values()]))


def form_digests(wildcards):
    """An edit to the file of a user's own form fits it again."""
    forms = ANALYSIS.samples[wildcards.sample].get("forms", {}).values()
    return content_digests(entry["form"].rpartition(":")[0] for entry in forms if "start" in entry)


def settings_without_floor(wildcards):
    settings = ANALYSIS.settings(wildcards.sample, "model", "relations", "goodness", "random")
    own = ANALYSIS.samples[wildcards.sample]
    settings |= {key: own[key] for key in ("sfr_per_luminosity", "forms") if key in own}
    return as_json({key: value for key, value in settings.items() if key != "n0"})
