from copulf.samples.inputs import bin_suffix


def may_be_a_pair(name):
    """A standard table's own header may name its bands."""
    return len(ANALYSIS.samples[name].get("bands", ())) in (0, 2)


def may_give_history(name):
    """A standard table may state its area in its own header."""
    settings = ANALYSIS.samples[name]
    has_area = any(key in settings for key in ("area_deg2", "fields", "table"))
    return has_area and set(settings.get("bands", ())) <= set(settings.get("sfr_per_luminosity", ()))


def bins_by_sample():
    """Return the bins of each sample of two bands that `redshift_bins` split."""
    found = {}
    for name in TWO_BANDS:
        settings = ANALYSIS.samples[name]
        if "z_range" in settings:
            whole = name.removesuffix(bin_suffix(*settings["z_range"]))
            found.setdefault(whole, []).append(name)
    return {whole: bins for whole, bins in found.items() if len(bins) > 1}


TWO_BANDS = list(filter(may_be_a_pair, ANALYSIS.samples_of("plain", "pair")))
IN_HISTORY = list(filter(may_give_history, TWO_BANDS))
BINS = bins_by_sample()
ACROSS_BINS = f"{SUMMARY}/across_bins/{{whole}}.json"
HISTORY_INPUTS = {
    "history": expand(f"{SAMPLE}/history.json", sample=IN_HISTORY),
    "across_bins": expand(ACROSS_BINS, whole=BINS),
}


def bins_of(wildcards):
    return files_by_role(BINS[wildcards.whole])


def history_settings(wildcards):
    settings = ANALYSIS.samples[wildcards.sample]
    return as_json({key: settings.get(key) for key in ("sfr_per_luminosity", "ignore_errors")})


def across_bins_settings(wildcards):
    ignored = [bool(ANALYSIS.samples[name].get("ignore_errors")) for name in BINS[wildcards.whole]]
    return as_json({"name": wildcards.whole, "ignore_errors": any(ignored)})
