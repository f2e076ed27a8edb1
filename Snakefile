import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# In a checkout the library beside this file is the one that runs, whatever else is installed.
sys.path.insert(0, str(Path(workflow.snakefile).parent / "workflow"))

# Each stage adds what it builds by default.
TARGETS = []


include: "workflow/rules/common.smk"
include: "workflow/rules/layout.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/samples.smk"
include: "workflow/rules/marginals.smk"
include: "workflow/rules/fits.smk"
include: "workflow/rules/checks_inputs.smk"
include: "workflow/rules/checks.smk"
include: "workflow/rules/history.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/failures.smk"


onstart:
    start_fork_server()


onerror:
    after_failure()


rule all:
    default_target: True
    input:
        TARGETS,
