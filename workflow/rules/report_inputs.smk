def joint_if_bivariate(wildcards):
    return [f"{SAMPLE}/joint.json"] if wildcards.sample in BIVARIATE else []


def summarised_results(wildcards):
    files = expand(f"{SAMPLE}/marginals.json", sample=ANALYSIS.samples)
    files += expand(f"{SAMPLE}/{{stem}}.json", sample=BIVARIATE, stem=["blf", "joint", "physical"])
    files += expand(f"{SAMPLE}/{{stem}}.json", sample=MULTIVARIATE, stem=["vine", "vine_joint"])
    tests = expand(f"{SAMPLE}/vine_goodness.json", sample=MULTIVARIATE)
    files += [test for test in tests if wanted("goodness", test)]
    for sample in BIVARIATE:
        ranking, test = (f"{RESULTS}/{sample}/{stem}.json" for stem in ("families", "goodness"))
        if wanted("goodness", test):
            files += [ranking, test]
        elif wanted("families", ranking):
            files += [ranking]
    return files
