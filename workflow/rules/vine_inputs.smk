# Where nothing fixes the structure, vine.json is already the selected vine.
STATED_VINES = [name for name in MULTIVARIATE if "order" in ANALYSIS.samples[name]["vine"]]
VINE_CHECKS = {
    "families": expand(f"{SAMPLE}/vine_selected.json", sample=STATED_VINES),
    "goodness": expand(f"{SAMPLE}/figures/vine_goodness.png", sample=MULTIVARIATE),
}


def vine_goodness_batches(wildcards):
    batches = range(batch_count(wildcards.sample))
    return expand(f"{SAMPLE}/vine_goodness_batches/{{batch}}.json", sample=wildcards.sample, batch=batches)
