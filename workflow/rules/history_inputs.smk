def may_give_history(name):
    """It needs an area and two bands that trace star formation. A standard table's own header may state both."""
    settings = ANALYSIS.samples[name]
    has_area = any(key in settings for key in ("area_deg2", "fields", "table"))
    bands, calibrated = settings.get("bands", ()), settings.get("sfr_per_luminosity", {})
    return has_area and (not bands or len(calibrated.keys() & set(bands)) == 2)


WHOLE_OF = {name: whole for whole, bins in ANALYSIS.bins.items() for name in bins}
# The history comes from the fit across a sample's bins. A bin's own point is made only when it is named.
IN_HISTORY = [name for name in ANALYSIS.samples if may_give_history(name) and name not in WHOLE_OF]
TESTED_ACROSS_BINS = [
    whole
    for whole, bins in ANALYSIS.bins.items()
    if len(bins) > 1 and (len(ANALYSIS.samples[whole].get("bands", ())) in (0, 2) or whole in IN_HISTORY)
]
ACROSS_BINS = f"{SUMMARY}/across_bins/{{whole}}.json"
HISTORY_INPUTS = {
    "history": expand(f"{SAMPLE}/history.json", sample=IN_HISTORY),
    "across_bins": expand(ACROSS_BINS, whole=TESTED_ACROSS_BINS),
}


def bins_of(wildcards):
    return files_by_role(ANALYSIS.bins[wildcards.whole])


def history_settings(wildcards):
    settings = ANALYSIS.samples[wildcards.sample]
    bins = {name: ANALYSIS.samples[name]["z_range"] for name in ANALYSIS.bins.get(wildcards.sample, ())}
    return as_json(
        {key: settings.get(key) for key in ("sfr_per_luminosity", "ignore_errors", "evolve")} | {"bins": bins}
    )


def across_bins_settings(wildcards):
    settings = ANALYSIS.samples[wildcards.whole]
    own = {key: settings.get(key) for key in ("ignore_errors", "sfr_per_luminosity")}
    return as_json({"name": wildcards.whole} | own)
